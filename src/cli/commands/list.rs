//! `retake list`: prints the stories in dependency order.

use std::process::ExitCode;

use console::style;
use serde_json::json;

use crate::{
    cli::support::{ProjectArgs, print_line},
    diagnostics::{format_count, format_json, sanitize_line},
    suite::Story,
};

/// Validate every story and action file, and list the stories
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  retake list\n  retake list --json | jq -r '.[].file'")]
pub(crate) struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run_command(args: &Args, project: &ProjectArgs) -> miette::Result<ExitCode> {
    let (_, suite) = project.load_config_and_suite()?;
    let stories = suite.sort_topologically();
    if args.json {
        print_line!("{}", format_json(&stories.iter().map(|story| story_to_json(story)).collect::<Vec<_>>()));
        return Ok(ExitCode::SUCCESS);
    }
    for story in &stories {
        print_line!("{}  {}", style(story.name.file_name()).bold(), sanitize_line(&story.title));
        print_line!("  {}", style(sanitize_line(&format_details(story))).dim());
    }
    print_line!(
        "\n{}, {}, {}",
        format_count(stories.len(), "story", "stories"),
        format_count(suite.actions.len(), "action", "actions"),
        format_count(suite.list_captured_cases().len(), "capture", "captures")
    );
    Ok(ExitCode::SUCCESS)
}

fn format_details(story: &Story) -> String {
    let variants: Vec<_> = story.variants.iter().map(|variant| variant.name.as_str()).collect();
    let mut parts =
        vec![format!("{} at {}", format_count(story.calls.len(), "action", "actions"), variants.join(", "))];
    for (key, values) in [("needs", &story.needs), ("produces", &story.produces), ("fixtures", &story.fixtures)] {
        parts.extend((!values.is_empty()).then(|| format!("{key} {}", values.join(", "))));
    }
    parts.join("; ")
}

fn story_to_json(story: &Story) -> serde_json::Value {
    json!({
        "file": story.name.file_name(),
        "story": story.title,
        "actions": story.calls.iter().map(|call| &call.action.name).collect::<Vec<_>>(),
        "breakpoints": story.variants.iter().map(|variant| &variant.breakpoint).collect::<Vec<_>>(),
        "needs": story.needs,
        "produces": story.produces,
        "fixtures": story.fixtures,
    })
}
