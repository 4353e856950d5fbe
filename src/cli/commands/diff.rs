//! `retake diff`: compares two images with the same algorithm as a run.

use std::{path::PathBuf, process::ExitCode};

use miette::Result;

use crate::{
    cli::{EXIT_FAILED, support::print_line},
    diagnostics::format_json,
    model::Status,
    pipeline::diff_image_files,
};

/// Compare two PNG images with the same algorithm as a run. Exits 0 if they are identical or differ only by noise, and 1 otherwise.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  retake diff before.png after.png\n  retake diff a.png b.png --out diff.png --json"
)]
pub(crate) struct Args {
    /// The baseline image.
    #[arg(value_name = "A")]
    baseline: PathBuf,
    /// The actual image.
    #[arg(value_name = "B")]
    actual: PathBuf,
    /// If the images differ, write the diff image to this PNG file.
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print the result as JSON.
    #[arg(long)]
    json: bool,
}

pub(crate) fn run_command(args: &Args) -> Result<ExitCode> {
    let report = diff_image_files(&args.baseline, &args.actual, args.out.as_deref())?;
    if args.json {
        print_line!("{}", format_json(&report));
    } else {
        print_line!("{}", report.to_text());
    }
    Ok(if report.status == Status::Pass { ExitCode::SUCCESS } else { ExitCode::from(EXIT_FAILED) })
}
