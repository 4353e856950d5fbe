//! `retake demo`: records baselines for a small built-in app, edits it, and shows the changes.

use std::{path::PathBuf, process::ExitCode};

use console::style;
use miette::Result;

use super::{
    run,
    workstation::{DisplayArgs, can_open_workstation, load_config_and_redirect_log, open_workstation},
};
use crate::{
    cli::support::{ProjectArgs, print_line},
    config,
    setup::{apply_demo_edits, create_demo_project},
};

/// Try Retake on a small built-in app: record it, edit it, and review the changes
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  retake demo\n  retake demo --ci my-demo")]
pub(crate) struct Args {
    /// Write a report instead of opening the workstation
    #[arg(long)]
    ci: bool,
    /// A new or empty directory to write the app into [default: a temporary directory]
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
    #[command(flatten)]
    display: DisplayArgs,
}

pub(crate) fn run_command(args: &Args) -> Result<ExitCode> {
    let demo_directory = create_demo_project(args.directory.as_deref())?;
    let project = ProjectArgs { config: Some(demo_directory.join(config::FILE_NAME)) };
    let run_args = run::Args { ci: args.ci, ..run::Args::default() };
    // Loaded before the first run, so that one log file covers the entire demo.
    let workstation_config =
        can_open_workstation(&run_args).then(|| load_config_and_redirect_log(&project)).transpose()?;

    print_line!("{}", style(format!("Recording the demo app in {}", demo_directory.display())).bold());
    let baseline_exit_code = run::run_command(&run_args, &project)?;
    if baseline_exit_code != ExitCode::SUCCESS {
        return Ok(baseline_exit_code);
    }
    print_line!("\n{}", style("Editing it").bold());
    apply_demo_edits(&demo_directory, |description| print_line!("  {description}"))?;
    print_line!("");
    let exit_code = match workstation_config {
        Some(config) => open_workstation(config, &run_args, &args.display)?,
        None => run::run_command(&run_args, &project)?,
    };
    print_line!("\nThe demo is in {}. Run `retake` there, and edit its files.", demo_directory.display());
    Ok(exit_code)
}
