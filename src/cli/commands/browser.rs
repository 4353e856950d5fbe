//! `retake browser install`: downloads the pinned headless shell.

use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressStyle};
use miette::{IntoDiagnostic, Result};
use url::Url;

use crate::{
    cli::{
        block_on,
        support::{print_line, print_note},
    },
    setup::{DEFAULT_MIRROR, InstalledBrowser, Installer, PINNED_VERSION, Version},
};

const EXAMPLES: &str =
    "Examples:\n  retake browser install\n  retake browser install --mirror https://mirror.example/chrome-for-testing";

/// Manage the browser that takes the captures
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Download a pinned headless shell and make it the default, so that a team renders identically
    #[command(after_help = EXAMPLES)]
    Install {
        /// A version of Chrome for Testing
        #[arg(default_value = PINNED_VERSION)]
        version: Version,
        /// A server that hosts VERSION/PLATFORM/chrome-headless-shell-PLATFORM.zip
        #[arg(long, env = "RETAKE_BROWSER_MIRROR", hide_env_values = true, value_name = "URL", default_value = DEFAULT_MIRROR)]
        mirror: Url,
        /// The expected SHA-256 of the archive, verified before extraction
        #[arg(long, value_name = "HEX")]
        sha256: Option<String>,
    },
}

pub(crate) fn run_command(args: &Args) -> Result<ExitCode> {
    let Command::Install { version, mirror, sha256 } = &args.command;
    let progress_style =
        ProgressStyle::with_template("Downloading {wide_bar} {bytes}/{total_bytes}, {eta} left").into_diagnostic()?;
    let progress = &ProgressBar::no_length().with_style(progress_style);
    let install_result =
        block_on(Installer { version, mirror, expected_sha256: sha256.as_deref(), progress }.install_browser());
    progress.finish_and_clear();
    match install_result? {
        InstalledBrowser { executable, sha256: Some(sha256) } => {
            print_line!("Installed {}\nSHA-256 {sha256}", executable.display())
        }
        InstalledBrowser { executable, sha256: None } => print_line!("Already installed: {}", executable.display()),
    }
    if std::env::var_os("RETAKE_BROWSER").is_some_and(|value| !value.is_empty()) {
        print_note("RETAKE_BROWSER is set, and takes precedence; unset it to use this browser");
    }
    Ok(ExitCode::SUCCESS)
}
