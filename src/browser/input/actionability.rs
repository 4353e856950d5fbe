//! Retries a step until its element is actionable. After the timeout, returns the last failure as a `PageError`.

use std::{fmt::Display, time::Duration};

use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;
use tracing::debug;

use crate::{
    browser::{driver::PageError, page::Page},
    diagnostics::sanitize_line,
    model::RefusalCode,
    suite::Hint,
};

/// The longest wait inside the page. A navigation restarts such a wait, so the step's deadline is enforced here.
const MAX_WAIT_SLICE: Duration = Duration::from_millis(500);

/// The result of a page script's actionability check.
pub(crate) type ActionabilityResult<T> = Result<T, ActionabilityFailure>;

#[derive(Debug, Deserialize)]
pub(crate) struct ActionabilityFailure {
    cause: FailureCause,
    element: String,
    detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum FailureCause {
    NotFound,
    Hidden,
    Disabled,
    ReadOnly,
    Covered,
    Unstable,
    OutsideViewport,
    OptionNotFound,
    /// The element's type does not support the step.
    UnsupportedElement,
    InvalidSelector,
}

/// Waits until the first match of any of `hints` is visible.
pub async fn wait_for_visible(page: &Page, hints: &[Hint], timeout: Duration) -> Result<(), PageError> {
    ActionabilityPoller::new(Hint::format_alternatives(hints), timeout)
        .poll_until_actionable(|timeout_ms| page.call_script("waitUntilVisible", json!([hints, timeout_ms])))
        .await
}

/// Fails unless `hint` matches an element now.
pub(crate) async fn ensure_exists(page: &Page, hint: &Hint) -> Result<(), PageError> {
    let poller = ActionabilityPoller::new(hint, Duration::ZERO);
    poller.poll_until_actionable(|_| page.call_script("checkExists", json!([hint]))).await
}

/// Returns a poller for `hint` with the page's step timeout.
pub(crate) fn create_poller(page: &Page, hint: &Hint) -> ActionabilityPoller {
    ActionabilityPoller::new(hint, page.setup().default_timeout)
}

pub(crate) struct ActionabilityPoller {
    target: String,
    timeout: Duration,
    started_at: Instant,
}

impl ActionabilityPoller {
    fn new(target: impl Display, timeout: Duration) -> Self {
        Self { target: target.to_string(), timeout, started_at: Instant::now() }
    }

    /// Calls `attempt` at least once, and retries until the timeout. Its argument is the milliseconds that it may wait.
    pub(crate) async fn poll_until_actionable<T, F>(&self, attempt: impl Fn(u64) -> F) -> Result<T, PageError>
    where
        F: Future<Output = Result<ActionabilityResult<T>, PageError>>,
    {
        loop {
            let wait_slice = self.timeout.saturating_sub(self.started_at.elapsed()).min(MAX_WAIT_SLICE);
            match attempt(wait_slice.as_millis() as u64).await? {
                Ok(value) => return Ok(value),
                Err(failure) if failure.is_permanent() || self.started_at.elapsed() >= self.timeout => {
                    return Err(self.build_error(&failure));
                }
                Err(failure) => debug!(cause = ?failure.cause, "the element is not actionable; retrying"),
            }
        }
    }

    fn build_error(&self, ActionabilityFailure { cause, element, detail }: &ActionabilityFailure) -> PageError {
        let target = sanitize_line(&self.target);
        let element = if element.is_empty() { target.clone() } else { sanitize_line(element) };
        let detail = sanitize_line(detail);
        let add_timeout_prefix = |message: String| match self.timeout.as_millis() {
            0 => message,
            timeout_ms => format!("timed out after {timeout_ms} ms: {message}"),
        };
        let build_refusal = |cause, state: &str| PageError::Refused {
            cause,
            message: add_timeout_prefix(format!("{element} is {state}")),
        };
        match cause {
            FailureCause::NotFound => PageError::NotFound(add_timeout_prefix(format!("{target} was not found"))),
            FailureCause::Hidden => build_refusal(RefusalCode::Hidden, "hidden"),
            FailureCause::OutsideViewport => {
                build_refusal(RefusalCode::Hidden, "outside the viewport, and cannot be scrolled into view")
            }
            FailureCause::Disabled => build_refusal(RefusalCode::Disabled, "disabled"),
            FailureCause::ReadOnly => build_refusal(RefusalCode::ReadOnly, "read-only"),
            FailureCause::Covered => build_refusal(RefusalCode::Covered, &format!("covered by {detail}")),
            FailureCause::Unstable => PageError::Timeout(add_timeout_prefix(format!("{element} keeps moving"))),
            FailureCause::OptionNotFound => {
                PageError::Timeout(add_timeout_prefix(format!("{element} has no such option; it has {detail}")))
            }
            FailureCause::UnsupportedElement => PageError::Other(format!("{element} {detail}")),
            FailureCause::InvalidSelector => PageError::Other(detail),
        }
    }
}

impl ActionabilityFailure {
    fn is_permanent(&self) -> bool {
        matches!(self.cause, FailureCause::UnsupportedElement | FailureCause::InvalidSelector)
    }
}
