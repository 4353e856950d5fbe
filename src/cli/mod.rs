//! The command-line interface: parses arguments, calls the other layers, and prints their results.

mod commands;
mod support;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, error::ErrorKind, parser::ValueSource};
use console::style;

use self::{
    commands::{Command, WorkstationArgs},
    support::{ProjectArgs, ensure_output_written, print_stderr},
};
use crate::diagnostics::{format_error, logging};

/// A story failed, an image differs, or a finding is critical.
const EXIT_FAILED: u8 = 1;
/// The command could not run.
const EXIT_ERROR: u8 = 2;
/// A capture has a status listed in `--fail-on`.
const EXIT_GATED: u8 = 3;

const AFTER_HELP: &str = "\
Environment:
  RETAKE_LOG  A log filter, such as `debug` or `info,retake::browser=trace`. The log is written to
              standard error, or to .retake/retake.log in the workstation

Examples:
  retake demo
  retake init --crawl
  retake
  retake run --ci";

/// Visual regression testing in the terminal.
///
/// With no command, Retake opens the workstation: it runs the stories, reruns them as files
/// change, and shows each change to approve or reject.
#[derive(Debug, Parser)]
#[command(name = "retake", version, max_term_width = 100)]
#[command(after_help = AFTER_HELP)]
struct Cli {
    #[command(flatten)]
    project: ProjectArgs,
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    workstation: WorkstationArgs,
}

/// Parses the process's arguments and runs the command.
pub fn main() -> ExitCode {
    let Cli { project, command, workstation: workstation_args } = parse_arguments();
    let result = logging::init().and_then(|()| match command {
        Some(command) => command.run_command(&project),
        None => workstation_args.run_command(&project),
    });
    let result = result.and_then(|exit_code| {
        if exit_code == ExitCode::SUCCESS { ensure_output_written().map(|()| exit_code) } else { Ok(exit_code) }
    });
    result.unwrap_or_else(|error| {
        print_stderr(style("error:").red().bold(), format_error(&error));
        ExitCode::from(EXIT_ERROR)
    })
}

/// Rejects workstation options that precede a subcommand. Clap accepts them, but the subcommand would not
/// receive them: `retake --story checkout approve` would approve every story.
fn parse_arguments() -> Cli {
    let mut cli = Cli::command();
    let matches = cli.get_matches_mut();
    let is_misplaced = |option: &&clap::Arg| {
        !option.is_global_set()
            && matches.ids().any(|id| id == option.get_id())
            && matches.value_source(option.get_id().as_str()) == Some(ValueSource::CommandLine)
    };
    let misplaced_option = cli.get_arguments().filter(is_misplaced).find_map(clap::Arg::get_long);
    if let Some((option, command)) = misplaced_option.zip(matches.subcommand_name()) {
        let message = format!("`--{option}` is before the command; write `retake {command} --{option}`");
        cli.error(ErrorKind::ArgumentConflict, message).exit();
    }
    Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

/// Runs `future` on a new Tokio runtime. Synchronous commands do not start one.
fn block_on<T>(future: impl Future<Output = miette::Result<T>>) -> miette::Result<T> {
    let runtime =
        tokio::runtime::Runtime::new().map_err(|error| miette::miette!("cannot start the async runtime: {error}"))?;
    let result = runtime.block_on(future);
    runtime.shutdown_background();
    result
}
