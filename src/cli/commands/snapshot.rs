//! `retake snapshot`: records the contract that `retake check` verifies.

use std::process::ExitCode;

use console::style;

use crate::{
    check::RecordResult,
    cli::support::{ProjectArgs, ServerArgs, run_with_checker},
    diagnostics::{format_count, sanitize_line},
    store::get_contract_path,
};

/// Record each route's status, shape and timing, and the test counts
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  retake snapshot && git add retake/baselines/snapshot.json")]
pub(crate) struct Args {
    #[command(flatten)]
    servers: ServerArgs,
}

pub(crate) fn run_command(args: &Args, project: &ProjectArgs) -> miette::Result<ExitCode> {
    run_with_checker(project, &args.servers, async |checker| {
        let RecordResult { snapshot, failed_stories } = checker.record_snapshot().await?;
        let mut warnings: Vec<_> =
            failed_stories.iter().map(|story| format!("the story {story} failed, so calls may be missing")).collect();
        for (name, contract) in snapshot.routes.iter().filter(|(_, contract)| contract.min_status_code() >= 400) {
            warnings.push(format!("{name} was recorded with status {}", contract.min_status_code()));
        }
        let mut parts = vec![format_count(snapshot.routes.len(), "route", "routes")];
        parts.extend(
            snapshot.tests.map(|tests| format!("the tests ({} passed, {} failed)", tests.passed, tests.failed)),
        );
        let mut lines: Vec<_> =
            warnings.iter().map(|text| format!("{} {}", style("!").yellow().bold(), sanitize_line(text))).collect();
        let path = get_contract_path(checker.config);
        let path = sanitize_line(&checker.config.to_relative_path(&path).to_string_lossy());
        lines.push(format!("{} Recorded {} in {path}. Commit it.", style("✓").green().bold(), parts.join(" and ")));
        Ok((lines.join("\n"), 0))
    })
}
