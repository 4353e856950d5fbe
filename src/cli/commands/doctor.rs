//! `retake doctor`: checks the machine and the project.

use std::process::ExitCode;

use clap::ValueEnum;
use console::style;
use miette::Result;

use super::workstation::has_terminal;
use crate::{
    cli::{
        EXIT_FAILED, block_on,
        support::{ProjectArgs, print_line},
    },
    diagnostics::{format_count, sanitize_text},
    setup::{Finding, Severity, check_machine, check_project},
    workstation::{Protocol, inline::detect_terminal_protocol},
};

/// Check the browser, fonts, terminal, ffmpeg, app and baselines, and suggest fixes
///
/// Exits 1 if a run would fail.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  retake doctor\n  RETAKE_BROWSER=/usr/bin/chromium retake doctor")]
pub(crate) struct Args {}

pub(crate) fn run_command(project: &ProjectArgs) -> Result<ExitCode> {
    let mut error_count = 0;
    let mut report_finding = |finding: Finding| {
        error_count += usize::from(finding.severity == Severity::Error);
        print_finding(&finding);
    };
    report_finding(check_terminal()?);
    block_on(async {
        let browser_identity = check_machine(&mut report_finding).await;
        let config = project.find_config_path().is_ok().then(|| project.load_config());
        check_project(config, browser_identity).await.into_iter().for_each(&mut report_finding);
        Ok(())
    })?;
    if error_count > 0 {
        print_line!("\n{} to fix", format_count(error_count, "problem", "problems"));
    }
    Ok(ExitCode::from(if error_count > 0 { EXIT_FAILED } else { 0 }))
}

fn check_terminal() -> Result<Finding> {
    const TOPIC: &str = "terminal";
    if !has_terminal() {
        return Ok(Finding::warning(
            TOPIC,
            "there is none, so graphics were not checked",
            "run this in the terminal that you review in",
        ));
    }
    Ok(match detect_terminal_protocol()? {
        Protocol::Blocks => Finding::warning(
            TOPIC,
            "no graphics, so images are drawn with half blocks",
            "use kitty, Ghostty, WezTerm, iTerm2 or a sixel terminal, outside tmux; or set RETAKE_GRAPHICS",
        ),
        protocol => {
            let name = protocol.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
            Finding::ok(TOPIC, format!("{name} graphics"))
        }
    })
}

fn print_finding(Finding { topic, severity, message, suggested_fix }: &Finding) {
    const LINE_BREAK_WITH_INDENT: &str = "\n             ";
    let symbol = match severity {
        Severity::Ok => style("✓").green(),
        Severity::Warning => style("!").yellow(),
        Severity::Error => style("✗").red(),
    };
    let indent_lines = |message: &str| sanitize_text(message).replace('\n', LINE_BREAK_WITH_INDENT);
    let suggested_fix = suggested_fix.iter().map(|suggested_fix| {
        format!("{LINE_BREAK_WITH_INDENT}{}", style(format!("→ {}", indent_lines(suggested_fix))).dim())
    });
    print_line!("{symbol} {:<10} {}{}", style(topic).bold(), indent_lines(message), suggested_fix.collect::<String>());
}
