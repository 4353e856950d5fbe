//! `retake review`: opens a finished report in the workstation.

use std::{path::PathBuf, process::ExitCode};

use miette::{IntoDiagnostic, Result, ensure};

use super::workstation::{DisplayArgs, has_terminal, report_exit_state};
use crate::{
    artifacts::ReportLayout,
    cli::{
        block_on,
        support::{ProjectArgs, redirect_log_to_file},
    },
    diagnostics::logging,
    workstation,
};

/// Approve and reject the changes in a finished report, with no browser
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  retake review\n  retake review ~/Downloads/report")]
pub(crate) struct Args {
    /// A report directory or its results.json, such as one from CI [default: the project's]
    report: Option<PathBuf>,
    #[command(flatten)]
    display: DisplayArgs,
}

pub(crate) fn run_command(args: &Args, project: &ProjectArgs) -> Result<ExitCode> {
    let help = "`retake show` prints the changes, and `retake approve` decides from a script";
    ensure!(has_terminal(), help = help, "`retake review` needs a terminal");
    logging::buffer_output();
    let (config, suite) = project.load_for_review()?;
    redirect_log_to_file(&config)?;
    let report = args
        .report
        .as_deref()
        .map_or_else(|| Ok(ReportLayout::from_config(&config)), ReportLayout::from_path)
        .into_diagnostic()?;
    block_on(workstation::run_review(config, suite, report, &args.display.to_preferences())).map(report_exit_state)
}
