//! `retake supervise`: keeps the dev servers running between runs.

use std::{process::ExitCode, time::Duration};

use console::style;
use miette::Result;

use crate::{
    cli::{
        EXIT_FAILED, block_on,
        support::{ProjectArgs, print_line},
    },
    diagnostics::{format_count, sanitize_text},
    pipeline::{Completion, StopReason, SupervisorEvent, SupervisorOptions, supervise_servers},
};

/// Keep the dev servers running between runs, and restart them when they fail
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  retake supervise\n  retake supervise --idle-limit 1800000 --max-respawns 10")]
pub(crate) struct Args {
    /// The interval between health checks, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = 30_000, value_parser = clap::value_parser!(u64).range(1..))]
    healthcheck_interval: u64,
    /// Stop when no story has run for this many milliseconds
    #[arg(long, value_name = "MS", default_value_t = 600_000, value_parser = clap::value_parser!(u64).range(1..))]
    idle_limit: u64,
    /// Stop after this many milliseconds
    #[arg(long, value_name = "MS", default_value_t = 3_600_000, value_parser = clap::value_parser!(u64).range(1..))]
    max_runtime: u64,
    /// The maximum number of restarts
    #[arg(long, value_name = "N", default_value_t = 3)]
    max_respawns: usize,
}

pub(crate) fn run_command(args: &Args, project: &ProjectArgs) -> Result<ExitCode> {
    let config = project.load_config()?;
    let options = SupervisorOptions {
        health_check_interval: Duration::from_millis(args.healthcheck_interval),
        idle_timeout: Duration::from_millis(args.idle_limit),
        max_runtime: Duration::from_millis(args.max_runtime),
        max_restarts: args.max_respawns,
    };
    let (exit_code, reason) = match block_on(supervise_servers(&config, options, print_event))? {
        Completion::Interrupted { exit_code } => (exit_code, "interrupted".into()),
        Completion::Finished(StopReason::MaxRuntime) => (0, "--max-runtime is reached".into()),
        Completion::Finished(StopReason::IdleTimeout) => (0, "--idle-limit is reached".into()),
        Completion::Finished(StopReason::MaxRestarts) => {
            let restarts = format_count(options.max_restarts, "restart", "restarts");
            (EXIT_FAILED, format!("the dev servers still fail after {restarts}"))
        }
    };
    print_line!("Stopped: {reason}");
    Ok(exit_code.into())
}

fn print_event(event: SupervisorEvent<'_>) {
    match event {
        SupervisorEvent::ServerOutput(line) => print_line!("{} {line}", style("│").dim()),
        SupervisorEvent::AlreadyRunning => {
            print_line!("The dev servers are already running; they will be started if a health check fails");
        }
        SupervisorEvent::Ready => print_line!("The dev servers are ready"),
        SupervisorEvent::Failed { reason } => print_line!("{}", style(sanitize_text(reason)).yellow()),
        SupervisorEvent::Restarting { restart_count, max_restarts } => {
            print_line!("Restarting the dev servers ({restart_count} of {max_restarts})");
        }
    }
}
