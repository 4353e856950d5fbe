//! Collects diagnostics for a failed action from the page.

use std::{collections::HashSet, sync::Arc};

use crate::{
    artifacts::{Artifact, replace_artifacts},
    browser::{NetworkErrorKind, Page, Request, screenshot_viewport},
    model::{CaseId, Failure},
    run::{context::RunContext, redact::Redactor},
    suite::Hint,
};

/// The limit for each diagnostic list. The most recent lines are retained.
const MAX_LINES: usize = 20;
const MAX_LINE_CHARS: usize = 500;

/// An action's failure, before diagnostics are collected from the page.
pub(crate) struct ActionError {
    pub failure: Box<Failure>,
    /// The hints that matched nothing.
    pub unmatched_hints: Vec<Hint>,
}

impl ActionError {
    pub(crate) fn new(message: impl ToString) -> Self {
        Self { failure: Failure::new(message.to_string()).into(), unmatched_hints: Vec::new() }
    }

    pub(crate) fn with_step(mut self, step_index: usize, step: String) -> Self {
        (self.failure.step_index, self.failure.step) = (Some(step_index), Some(step));
        self
    }
}

/// Adds diagnostics to the failure. If `case_id` is set, also writes a screenshot of the page to the report.
pub(crate) async fn collect_failure_details(
    context: &Arc<RunContext>,
    page: &Page,
    ActionError { failure, unmatched_hints }: ActionError,
    case_id: Option<CaseId>,
    redactor: &Redactor,
) -> Failure {
    let mut near_matches = Vec::new();
    if let Some(case_id) = case_id {
        let png = screenshot_viewport(page).await.ok();
        for hint in unmatched_hints.iter().filter(|_| png.is_some()) {
            near_matches.extend(page.find_near_matches(hint).await);
        }
        let write_screenshot = move |context: &RunContext| {
            replace_artifacts(&context.request.report, &case_id, &[(Artifact::Failure, png.as_deref())])
        };
        // A write error must not mask the action's failure.
        let _ = context.run_blocking(write_screenshot).await;
    }
    let log = page.read_log();
    let console_errors =
        log.console.iter().filter(|line| line.is_uncaught || line.level == "error").map(|line| line.text.clone());
    let take_latest_lines = |lines: Vec<String>| {
        let mut seen_lines = HashSet::new();
        let distinct_lines = lines.iter().rev().filter(|line| seen_lines.insert(*line)).take(MAX_LINES);
        let mut latest_lines: Vec<String> =
            distinct_lines.map(|line| redactor.redact_text(line).chars().take(MAX_LINE_CHARS).collect()).collect();
        latest_lines.reverse();
        latest_lines
    };
    Failure {
        message: redactor.redact_text(&failure.message),
        step: failure.step.as_deref().map(|step| redactor.redact_text(step)),
        near_matches: take_latest_lines(near_matches),
        console_errors: take_latest_lines(console_errors.collect()),
        network_errors: take_latest_lines(log.requests.iter().filter_map(format_network_error).collect()),
        ..*failure
    }
}

/// Describes a failed request. The query string is omitted, because it often contains a token.
fn format_network_error(request: &Request) -> Option<String> {
    let status = request.response.as_ref().map(|response| response.status).filter(|status| *status >= 400);
    let error = request.error.as_ref().and_then(|error| match error.kind {
        NetworkErrorKind::Aborted => None,
        NetworkErrorKind::Blocked => Some("blocked".to_owned()),
        _ => Some(error.to_string()),
    });
    let reason = status.map(|status| status.to_string()).or(error)?;
    let url = request.url.split(['?', '#']).next().unwrap_or_default();
    (!url.ends_with("/favicon.ico")).then(|| format!("{} {url}: {reason}", request.method))
}
