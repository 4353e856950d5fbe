//! `retake summary`: validates a report's evidence, and prints its summary as Markdown.

use std::{path::PathBuf, process::ExitCode};

use miette::{IntoDiagnostic, Result};
use url::Url;

use crate::{
    artifacts::ReportLayout,
    cli::support::{ProjectArgs, outcome_to_exit_code, print_line},
    pipeline::summarize_report,
};

/// Validate a report's evidence, and print its summary as Markdown
///
/// Exits 0 if every case passed, 1 if any did not, and 2 if the evidence is invalid.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  retake summary\n  retake summary report --archive-url \"$ARTIFACT_URL\"")]
pub(crate) struct Args {
    /// A report directory [default: the project's]
    report: Option<PathBuf>,
    /// The download URL of the report; each case's evidence links to it
    #[arg(long, env = "RETAKE_ARCHIVE_URL", value_name = "URL", value_parser = parse_http_url)]
    archive_url: Option<Url>,
}

fn parse_http_url(text: &str) -> Result<Url, &'static str> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or("expected an http or https URL")
}

pub(crate) fn run_command(args: &Args, project: &ProjectArgs) -> Result<ExitCode> {
    let report = match &args.report {
        Some(path) => ReportLayout::from_path(path).into_diagnostic()?,
        None => ReportLayout::from_config(&project.load_config()?),
    };
    summarize_report(&report, args.archive_url.as_ref(), |markdown| print_line!("{}", markdown.trim_end()))
        .map(outcome_to_exit_code)
}
