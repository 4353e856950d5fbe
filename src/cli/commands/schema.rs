//! `retake schema`: prints a JSON Schema for editors.

use std::process::ExitCode;

use crate::{cli::support::print_line, setup::SchemaKind};

/// Print the JSON Schema of an action, a story or the config
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  retake schema action > retake/schemas/action.schema.json")]
pub(crate) struct Args {
    kind: SchemaKind,
}

pub(crate) fn run_command(args: &Args) -> ExitCode {
    print_line!("{}", args.kind.generate_json().trim_end());
    ExitCode::SUCCESS
}
