//! Merges shard reports into the project's report directory and publishes the result, while holding the run lock.

use std::path::PathBuf;

use miette::{IntoDiagnostic, Result};
use tracing::info;

use super::{
    event::{EventHandler, PipelineEvent},
    gate::RunOutcome,
    publish::publish_results,
};
use crate::{
    artifacts::{ReportLayout, RunLock, remove_result_files},
    config::Config,
    report::{FailOn, Shards},
    store::Reviewer,
    suite::Suite,
    sys::fs::paths::is_same_file,
};

/// Fails if one of the shards at `shard_paths` is missing, duplicated, mismatched or invalid.
pub(crate) async fn merge_shards(
    config: &Config,
    shard_paths: &[PathBuf],
    fail_on: &[FailOn],
    on_event: EventHandler,
) -> Result<RunOutcome> {
    let _lock = RunLock::acquire(config, |text| on_event(PipelineEvent::Notice(text))).await?;
    let report = ReportLayout::from_config(config);
    let shard_reports = shard_paths
        .iter()
        .map(|path| ReportLayout::from_path(path))
        .collect::<Result<Vec<_>, _>>()
        .into_diagnostic()?;
    if !shard_reports.iter().any(|shard_report| is_same_file(shard_report.root(), report.root())) {
        // If the merge fails, an earlier report must not be mistaken for its result.
        remove_result_files(&report)?;
    }
    let mut run = Shards::read(shard_reports)?.merge_into(&report, fail_on)?;

    let suite = Suite::load(config);
    Reviewer::from_run(config, &suite, &run).update_baseline_paths(&mut run)?;
    for unused_baseline in &mut run.unused_baselines {
        unused_baseline.baseline_path = config.paths.baselines.join(unused_baseline.relative_path());
    }
    info!(shard_count = shard_paths.len(), story_count = run.stories.len(), "merged the shards");
    on_event(PipelineEvent::ShardsMerged { shard_count: shard_paths.len() });
    publish_results(config, &suite, &run, fail_on, &on_event)
}
