//! `retake mcp serve`: exposes the check as MCP tools for a coding agent.

use std::process::ExitCode;

use crate::cli::{block_on, support::ProjectArgs};

/// Expose the check to a coding agent, over the Model Context Protocol
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  retake mcp serve")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Serve the tools on standard input and output. None of them writes a baseline
    #[command(
        after_help = "Examples:\n  retake mcp serve\n  retake mcp serve --base origin/main --config web/retake.toml"
    )]
    Serve {
        /// Use the baselines committed at this git ref for every check, overriding the agent's arguments
        #[arg(long, value_name = "REF")]
        base: Option<String>,
    },
}

pub(crate) fn run_command(args: &Args, project: &ProjectArgs) -> miette::Result<ExitCode> {
    let (Command::Serve { base }, project) = (&args.command, project.clone());
    block_on(crate::mcp::serve(move || project.load_config(), base.clone())).map(ExitCode::from)
}
