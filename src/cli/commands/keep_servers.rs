//! `retake keep-servers`: a hidden command that only Retake starts. It runs the dev server watchdog.

use std::{process::ExitCode, time::Duration};

use miette::IntoDiagnostic;

use crate::{app::watchdog, cli::block_on, sys::process::Signal};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    signal: Signal,
    grace_ms: u64,
    command: String,
}

pub(crate) fn run_command(args: &Args) -> miette::Result<ExitCode> {
    let watchdog_task = watchdog::run_watchdog(&args.command, args.signal, Duration::from_millis(args.grace_ms));
    block_on(async { watchdog_task.await.map(ExitCode::from).into_diagnostic() })
}
