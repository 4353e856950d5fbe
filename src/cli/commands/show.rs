//! `retake show`: prints the last run's images inline.

use std::process::ExitCode;

use console::style;
use miette::{Result, ensure};

use crate::{
    artifacts::ReportLayout,
    cli::support::{GraphicsArgs, output::print_line, project::ProjectArgs},
    diagnostics::sanitize_line,
    model::Status,
    report::{self, format_action_details},
    review::{ItemKind, ReportSource, ReviewSource},
    workstation::inline::InlinePrinter,
};

/// Print the baseline, actual and diff of each change in the last run
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  retake show\n  retake show checkout")]
pub(crate) struct Args {
    /// Only this story, even if it passed: its file name or title, or part of one
    story: Option<String>,
    #[command(flatten)]
    graphics: GraphicsArgs,
}

pub(crate) fn run_command(args: &Args, project: &ProjectArgs) -> Result<ExitCode> {
    let (config, suite) = project.load_for_review()?;
    let source = ReportSource::open(&config, &suite, ReportLayout::from_config(&config), report::write_report)?;
    let items = source.load_items()?;
    let requested_stories = args.story.as_deref().map(|query| suite.find_stories(query)).transpose()?;
    let mut actions: Vec<_> = items
        .iter()
        .filter_map(|item| Some((item, item.result.as_deref()?)))
        .filter(|(_, action)| requested_stories.as_ref().is_none_or(|names| names.contains(&action.case_id.story)))
        .collect();
    ensure!(requested_stories.is_none() || !actions.is_empty(), "that story was not part of the last run");
    if requested_stories.is_none() || actions.iter().any(|(_, action)| action.status() != Status::Pass) {
        actions.retain(|(_, action)| action.status() != Status::Pass);
    }
    if actions.is_empty() {
        print_line!("Every story passed. Specify a story to see its captures.");
        return Ok(ExitCode::SUCCESS);
    }
    actions.sort_by_key(|(_, action)| &action.case_id.story);
    let printer = InlinePrinter::new(args.graphics.protocol)?;
    for (item, action) in actions {
        print_line!(
            "{} {}  {}",
            action.status().symbol(),
            style(sanitize_line(&action.case_id.to_string())).bold(),
            action.status()
        );
        format_action_details(action).iter().for_each(|line| print_line!("  {}", sanitize_line(line)));
        match printer.print_item(item) {
            // A failed action may have no screenshot.
            Err(_) if item.kind == ItemKind::Failed => {}
            result => result?,
        }
        print_line!("");
    }
    Ok(ExitCode::SUCCESS)
}
