//! `retake call`: runs a database function of a Tuffgal config. `[database]` commands use it.

use std::{path::PathBuf, process::ExitCode};

use crate::{cli::EXIT_FAILED, config::tuffgal};

/// Call a function of a Tuffgal config
#[derive(Debug, clap::Args)]
#[command(hide = true, after_help = "Examples:\n  retake call tuffgal.config.ts database reset")]
pub(crate) struct Args {
    file: PathBuf,
    /// The property path of the function
    #[arg(required = true, allow_hyphen_values = true)]
    keys: Vec<String>,
}

pub(crate) fn run_command(Args { file, keys }: &Args) -> miette::Result<ExitCode> {
    Ok(ExitCode::from(if tuffgal::call_config_function(file, keys)? { 0 } else { EXIT_FAILED }))
}
