//! `retake merge`: merges shard reports into the project's report directory.

use std::{path::PathBuf, process::ExitCode, sync::Arc};

use miette::Result;

use crate::{
    cli::{
        block_on,
        support::{GateArgs, ProjectArgs, create_event_printer, outcome_to_exit_code},
    },
    pipeline::merge_shards,
};

/// Merge the reports of all shards into the project's report directory
///
/// Exits as an unsharded run would, or 2 if a shard is missing, duplicated, mismatched or invalid.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  retake merge shards/*\n  retake merge shards/* --fail-on changed,new")]
pub(crate) struct Args {
    /// The report directory of each `retake run --shard`
    #[arg(required = true, value_name = "REPORT")]
    reports: Vec<PathBuf>,
    #[command(flatten)]
    gate: GateArgs,
}

pub(crate) fn run_command(args: &Args, project: &ProjectArgs) -> Result<ExitCode> {
    let config = Arc::new(project.load_config_for_new_report()?);
    let event_printer = create_event_printer(config.clone(), false);
    block_on(merge_shards(&config, &args.reports, &args.gate.fail_on, event_printer)).map(outcome_to_exit_code)
}
