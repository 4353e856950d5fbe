//! Verifies that the page refuses a step, for an allowed reason and without side effects.

use jiff::Timestamp;

use super::failure::ActionError;
use crate::{
    browser::{FocusState, Page},
    model::{Behavior, ObservedBehavior, Oracle, RefusalCode},
};

/// Holds the state of the page just before the step.
pub(crate) struct RefusalCheck<'a> {
    page: &'a Page,
    allowed_codes: &'a [RefusalCode],
    initial_state: FocusState,
    started_at: Timestamp,
}

impl<'a> RefusalCheck<'a> {
    pub(crate) async fn start(page: &'a Page, allowed_codes: &'a [RefusalCode]) -> Result<Self, ActionError> {
        // This response arrives after the request events of earlier steps, so `started_at` excludes those.
        let initial_state = page.get_focus_state().await.map_err(ActionError::new)?;
        Ok(Self { page, allowed_codes, initial_state, started_at: Timestamp::now() })
    }

    /// Converts `step_result` to the action's result, and records the oracles that passed in `behavior`.
    pub(crate) async fn verify_refusal(
        self,
        step_result: Result<(), ActionError>,
        behavior: &mut Behavior,
    ) -> Result<(), ActionError> {
        let expected_codes = self.allowed_codes.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or ");
        let Err(mut error) = step_result else {
            behavior.observed = ObservedBehavior::Delivered;
            return Err(ActionError::new(format!(
                "the page should have refused this step as {expected_codes}, but allowed it"
            )));
        };
        let Some(code) = behavior.refusal else { return Err(error) };
        if !self.allowed_codes.contains(&code) {
            error.failure.message = format!("refused as {code}, not as {expected_codes}: {}", error.failure.message);
            return Err(error);
        }
        behavior.passed_oracles.push(Oracle::Steps);
        let mut side_effects = Vec::new();
        for (oracle, side_effect) in self.detect_side_effects().await? {
            match side_effect {
                None => behavior.passed_oracles.push(oracle),
                Some(side_effect) => side_effects.push(format!("{side_effect} ({oracle})")),
            }
        }
        if side_effects.is_empty() {
            Ok(())
        } else {
            Err(ActionError::new(format!("refused as {code}, but {}", side_effects.join(", and "))))
        }
    }

    async fn detect_side_effects(&self) -> Result<[(Oracle, Option<String>); 3], ActionError> {
        let FocusState { url, focus_id } = self.page.get_focus_state().await.map_err(ActionError::new)?;
        Ok([
            (Oracle::SameUrl, (url != self.initial_state.url).then(|| format!("the URL changed to {url}"))),
            (Oracle::SameFocus, (focus_id != self.initial_state.focus_id).then(|| "the focus moved".into())),
            (Oracle::NoWrite, self.detect_write_request()),
        ])
    }

    fn detect_write_request(&self) -> Option<String> {
        let log = self.page.read_log();
        let mut recent_requests = log.requests.iter().filter(|request| request.started_at >= self.started_at);
        if let Some(request) = recent_requests.find(|request| !matches!(&*request.method, "GET" | "HEAD" | "OPTIONS")) {
            return Some(format!("the page sent {} {}", request.method, request.url));
        }
        let is_log_truncated = log.has_dropped_requests
            && log.requests.front().is_some_and(|oldest_request| oldest_request.started_at >= self.started_at);
        is_log_truncated.then(|| "the page sent more requests than can be checked for writes".into())
    }
}
