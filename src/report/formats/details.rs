//! Formats the details of action results for a terminal, a summary or a CI system.

use crate::{
    diagnostics::{format_count, sanitize_text},
    model::{ActionResult, Decision, Outcome, StoryResult, Verdict},
};

/// The limit for each of an action's lists of causes, near matches and errors.
const MAX_DETAILS: usize = 3;

/// Formats the details of each action in `story`, sanitized for a terminal.
pub(crate) fn format_story_details(story: &StoryResult) -> String {
    let mut lines = Vec::new();
    let mut previous: Option<&ActionResult> = None;
    for action in &story.actions {
        // All actions after a failure at the same breakpoint are skipped for the same reason, so they are omitted.
        let follows_failure = previous.is_some_and(|previous| {
            previous.status().is_failure() && previous.case_id.variant == action.case_id.variant
        });
        if let Some((headline, detail_lines)) = format_action_details(action).split_first().filter(|_| !follows_failure)
        {
            let case_id = &action.case_id;
            lines.push(format!("{} ({}): {}", case_id.call_name(), case_id.variant, indent_lines(headline)));
            lines.extend(detail_lines.iter().map(|line| format!("  · {}", indent_lines(line))));
        }
        previous = Some(action);
    }
    lines.join("\n")
}

/// Prefixes each continuation line, so that page text cannot start a line and be run as a CI workflow command.
fn indent_lines(text: &str) -> String {
    sanitize_text(text).replace('\n', "\n  │ ")
}

/// Returns the detail lines of `action`, headline first. The text is not sanitized for a terminal.
pub(crate) fn format_action_details(action: &ActionResult) -> Vec<String> {
    let mut lines = match &action.outcome {
        Outcome::Executed => Vec::new(),
        Outcome::Skipped(reason) => vec![format!("skipped: {reason}")],
        Outcome::Failed(failure) => {
            let step = failure
                .step
                .as_ref()
                .zip(failure.step_index)
                .map(|(step, index)| format!("at step {}: {step}", index + 1));
            [failure.message.clone()].into_iter().chain(step).chain(failure.format_details(MAX_DETAILS)).collect()
        }
        Outcome::Captured(capture) => match &capture.verdict {
            Verdict::Pass(_) if capture.aria_changed => vec!["looks the same, but its aria snapshot changed".into()],
            Verdict::Pass(_) | Verdict::New { recorded: true } => Vec::new(),
            Verdict::New { recorded: false } => vec!["new, and not recorded".into()],
            Verdict::Changed(change) => {
                let headline = change.describe_mismatch().unwrap_or_else(|| {
                    format!("{} changed", format_count(change.difference.regions.len(), "region", "regions"))
                });
                [headline].into_iter().chain(change.causes.iter().take(MAX_DETAILS).map(ToString::to_string)).collect()
            }
        },
    };
    if let Some(review) = action.review.as_ref().filter(|review| review.decision == Decision::Rejected) {
        lines.push(review.note.as_ref().map_or("rejected".into(), |note| format!("rejected: {note}")));
    }
    lines
}
