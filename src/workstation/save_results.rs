//! Writes the report when the workstation exits. The decisions are already in the store.

use std::{collections::HashMap, time::Duration};

use jiff::Timestamp;
use miette::Result;

use super::state::ProjectState;
use crate::{
    artifacts::{ReportLayout, RunLock, create_report_directory, read_results},
    config::Config,
    model::{Coverage, Mode, RunResult, StoryResult, TimeRange},
    report,
    review::{ReviewSource, Reviews},
    store::compute_screen_coverage,
    suite::compute_flow_coverage,
    sys::fs::paths::is_same_file,
};

/// Long enough for the workstation's own run to release the lock.
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) enum SaveResult {
    /// The current contents of `results.json`.
    Saved(Box<RunResult>),
    /// Another Retake process is writing the report directory, and its results are newer.
    Skipped,
}

async fn acquire_run_lock(config: &Config) -> Result<Option<RunLock>> {
    tokio::time::timeout(LOCK_TIMEOUT, RunLock::acquire(config, |_| {})).await.ok().transpose()
}

pub(crate) async fn save_session(project: &ProjectState, start_time: Timestamp) -> Result<SaveResult> {
    let (config, suite, environment) = (project.config(), project.suite(), project.get_environment());
    let Some(_lock) = acquire_run_lock(config).await? else { return Ok(SaveResult::Skipped) };
    let mut run = RunResult {
        time_range: TimeRange::since(start_time),
        mode: Mode::Workstation,
        coverage: Coverage {
            screens: compute_screen_coverage(config, suite, &environment),
            flows: compute_flow_coverage(suite, config)?,
        },
        environment,
        stories: Vec::new(),
        not_run: Vec::new(),
        unused_baselines: Vec::new(),
    };
    let (layout, reviewer) = (ReportLayout::from_config(config), project.create_reviewer());
    project.fill_run_result(&mut run);
    merge_newer_results(&layout, &mut run);
    let mut reviews = Reviews::from_run(&run);
    reviews.refresh_from_store(&reviewer)?;
    reviews.copy_to_run(&mut run);
    reviewer.update_baseline_paths(&mut run)?;
    create_report_directory(&layout)?;
    report::write_report(&layout, &run)?;
    Ok(SaveResult::Saved(run.into()))
}

/// Uses the results of stories that another process ran later, since the report's images are from that run.
fn merge_newer_results(layout: &ReportLayout, run: &mut RunResult) {
    let Ok(other_run) = read_results(layout) else { return };
    let mut other_stories: HashMap<_, _> =
        other_run.stories.into_iter().map(|story| (story.name.clone(), story)).collect();
    let get_outcomes = |story: &StoryResult| -> Vec<_> {
        story.actions.iter().map(|action| (action.status(), action.capture().map(|capture| capture.actual))).collect()
    };
    for current in &mut run.stories {
        // If the outcomes are equal, keep `current`, which also has the decision.
        let supersedes_current = |other_story: &StoryResult| {
            other_story.time_range.finished > current.time_range.finished
                && get_outcomes(other_story) != get_outcomes(current)
        };
        if let Some(other_story) = other_stories.remove(&current.name).filter(supersedes_current) {
            *current = other_story;
        }
    }
    run.stories.sort_by_key(|story| story.time_range.finished);
}

/// Saves the reviews to `source`, whose report is at `layout`. Holds the run lock if that is the project's own report.
pub(crate) async fn save_review(
    project: &ProjectState,
    source: &dyn ReviewSource,
    layout: &ReportLayout,
) -> Result<SaveResult> {
    let is_project_report = is_same_file(layout.root(), &project.config().paths.report);
    let lock = if is_project_report { acquire_run_lock(project.config()).await? } else { None };
    if is_project_report && lock.is_none() {
        return Ok(SaveResult::Skipped);
    }
    source.save_reviews(project.catalog().reviews())?;
    Ok(SaveResult::Saved(read_results(layout)?.into()))
}
