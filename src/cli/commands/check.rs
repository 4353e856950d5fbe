//! `retake check`: reports a single verdict for the routes, the tests and the stories.

use std::process::ExitCode;

use console::style;
use miette::Result;

use crate::{
    check::{CheckResult, FieldAction, Finding, Severity, Verdict},
    cli::{
        EXIT_FAILED,
        support::{ProjectArgs, ServerArgs, run_with_checker},
    },
    diagnostics::{format_count, sanitize_line},
    model::Status,
};

/// The maximum number of detail lines per finding, without `--verbose`.
const MAX_DETAIL_LINES: usize = 6;

/// Check the routes, tests and stories against their baselines, without modifying any baseline
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Exits 1 if a finding is critical.\n\nExamples:\n  retake check\n  retake check --json --base origin/main"
)]
pub(crate) struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Show all details of each finding, and the routes that passed
    #[arg(long, short)]
    verbose: bool,
    /// Use the baselines committed at this git ref, and report any change to them
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    #[command(flatten)]
    servers: ServerArgs,
}

pub(crate) fn run_command(args: &Args, project: &ProjectArgs) -> Result<ExitCode> {
    run_with_checker(project, &args.servers, async |checker| {
        let check_result = checker.run_check(args.base.as_deref()).await?;
        let text =
            if args.json { check_result.report.to_json() } else { format_check_result(&check_result, args.verbose) };
        let exit_code = if check_result.report.status == Verdict::Critical { EXIT_FAILED } else { 0 };
        Ok((text, exit_code))
    })
}

fn format_check_result(check_result: &CheckResult, verbose: bool) -> String {
    let report = &check_result.report;
    let mut lines = Vec::new();
    for (name, status, duration_ms) in check_result.passed_routes.iter().filter(|_| verbose) {
        lines.push(format!(
            "{} {}  {}",
            style("✓").green(),
            sanitize_line(&name.to_string()),
            style(format!("{status}, {duration_ms} ms")).dim()
        ));
    }
    lines.extend(report.results.iter().flat_map(|finding| format_finding(finding, verbose)));
    lines.extend((!lines.is_empty()).then(String::new));

    let summary = &report.summary;
    let verdict = match report.status {
        Verdict::Pass => style("pass").green(),
        Verdict::Warning => style("warning").yellow(),
        Verdict::Critical => style("critical").red(),
    };
    let passed_story_count =
        check_result.run.as_ref().map(|run| run.stories.iter().filter(|story| story.status() == Status::Pass).count());
    let mut passed_counts = vec![format_count(summary.passed, "route", "routes")];
    passed_counts.extend(passed_story_count.map(|count| format_count(count, "story", "stories")));
    passed_counts.extend(check_result.tests_passed.map(|count| format_count(count as usize, "test", "tests")));
    let warnings = format_count(summary.warnings, "warning", "warnings");
    lines.push(format!(
        "{}: {} critical, {warnings}; passed: {}",
        verdict.bold(),
        summary.critical,
        passed_counts.join(", ")
    ));
    if !verbose || report.status == Verdict::Pass {
        lines.push(format!("{} {}", style("next:").dim(), sanitize_line(&report.next)));
    }
    lines.join("\n")
}

fn format_finding(finding: &Finding, verbose: bool) -> Vec<String> {
    let label = match finding.severity {
        Severity::Critical => style("✗ CRITICAL").red(),
        Severity::Warning => style("! WARNING ").yellow(),
    };
    let field_lines = finding.schema_diff.iter().map(|change| {
        let line = style(sanitize_line(&change.to_string()));
        match change.action {
            FieldAction::Added => line.green(),
            FieldAction::Removed => line.red(),
            FieldAction::Changed => line.yellow(),
        }
    });
    // The first cause is already the finding's message.
    let causes = finding.causes.iter().skip(1).map(|cause| &cause.message);
    let mut detail_lines: Vec<_> =
        field_lines.chain(causes.chain(&finding.details).map(|line| style(sanitize_line(line)))).collect();
    if !verbose && detail_lines.len() > MAX_DETAIL_LINES + 1 {
        let omitted_count = detail_lines.split_off(MAX_DETAIL_LINES).len();
        detail_lines.push(style(format!("and {omitted_count} more")).dim());
    }
    let source = finding.causes.iter().find_map(|cause| cause.source.as_ref()).map(|source| format!("set at {source}"));
    detail_lines.extend(source.iter().chain(&finding.hint).map(|line| style(sanitize_line(line)).dim()));
    let heading = format!("{} {}", label.bold(), sanitize_line(&finding.message));
    [heading].into_iter().chain(detail_lines.iter().map(|line| format!("    {line}"))).collect()
}
