//! `retake completions`: prints a shell completion script.

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::{Cli, support::print_line};

/// Print the completion script for a shell
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  source <(retake completions bash)\n  retake completions zsh > \"${fpath[1]}/_retake\"\n  retake completions fish > ~/.config/fish/completions/retake.fish"
)]
pub(crate) struct Args {
    shell: Shell,
}

pub(crate) fn run_command(args: &Args) -> ExitCode {
    // The generator would also include hidden commands.
    let full_command = Cli::command();
    let visible_subcommands = full_command.get_subcommands().filter(|command| !command.is_hide_set());
    let mut command = clap::Command::new("retake")
        .version(env!("CARGO_PKG_VERSION"))
        .args(full_command.get_arguments())
        .subcommands(visible_subcommands);
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "retake", &mut script);
    print_line!("{}", String::from_utf8_lossy(&script).trim_end());
    ExitCode::SUCCESS
}
