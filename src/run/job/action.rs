//! Executes one action's steps and its `expect`, and records the page's behavior.

use std::time::Duration;

use jiff::Timestamp;
use tracing::{debug, level_filters::LevelFilter};

use super::{failure::ActionError, refusal::RefusalCheck};
use crate::{
    browser::{self, Page, PageError},
    diagnostics::REDACTED,
    model::{Behavior, Failure, ObservedBehavior, Oracle, RefusalCode},
    run::{
        context::RunContext,
        step_log::{ExecutedStep, StepLog},
        video::VideoRecorder,
    },
    suite::{Action, Bindings, Expect, Hint, Secrets, Step},
};

/// A shorter `wait` step ends too soon to be worth starting another job during it.
const MIN_SHARED_WAIT_MS: u64 = 100;

pub(crate) struct ActionExecutor<'a, 'run> {
    pub context: &'a RunContext,
    pub page: &'a Page,
    /// The index of `action` in its story.
    pub action_index: usize,
    pub action: &'a Action,
    pub bindings: Bindings<'a>,
    pub step_log: &'a mut StepLog,
    pub video_recorder: Option<&'a mut VideoRecorder<'run>>,
    pub behavior: &'a mut Behavior,
}

impl ActionExecutor<'_, '_> {
    pub(crate) async fn execute_action(mut self) -> Result<(), ActionError> {
        let action = self.action;
        self.behavior.observed = ObservedBehavior::Error;
        // An undefined variable in a mask fails the capture, not the steps before it.
        self.page.set_masks(self.bindings.resolve_hints(&action.mask).unwrap_or_default());
        let result = self.execute_steps_and_expect().await;
        // If the browser shows its error page, the load error is the root cause of any other failure.
        let Err(error) = self.page.ensure_loaded() else { return result };
        (self.behavior.observed, self.behavior.refusal) = (ObservedBehavior::Error, None);
        let step_failure = result.err().map(|step_error| step_error.failure).unwrap_or_default();
        Err(ActionError {
            failure: Box::new(Failure { message: error.to_string(), ..*step_failure }),
            unmatched_hints: Vec::new(),
        })
    }

    async fn execute_steps_and_expect(&mut self) -> Result<(), ActionError> {
        let action = self.action;
        self.execute_steps().await?;
        if let Some(expect) = &action.expect {
            self.check_expectation(expect)
                .await
                .map_err(|error| error.with_step(action.steps.len(), "expect".into()))?;
        }
        Ok(())
    }

    /// Stops after the step that the action expects to be refused.
    async fn execute_steps(&mut self) -> Result<(), ActionError> {
        let Self { action, bindings, action_index, .. } = *self;
        let refused_step_index = action.find_refused_step();
        for (step_index, step) in action.steps.iter().enumerate() {
            let add_step_context = |error: ActionError, step_log: &StepLog| {
                let record = step_log.get_action_records(action_index).get(step_index);
                error.with_step(
                    step_index,
                    record.map_or_else(
                        || bindings.resolve_step_for_display(step).to_string(),
                        |record| record.title.clone(),
                    ),
                )
            };
            if let Some(allowed_codes) = action.refuse.as_ref().filter(|_| refused_step_index == Some(step_index)) {
                return self
                    .execute_refused_step(step, allowed_codes)
                    .await
                    .map_err(|error| add_step_context(error, self.step_log));
            }
            self.execute_step(step, action.retry.attempts)
                .await
                .map_err(|error| add_step_context(error, self.step_log))?;
        }
        self.behavior.observed = ObservedBehavior::Delivered;
        self.behavior.passed_oracles.push(Oracle::Steps);
        Ok(())
    }

    async fn execute_refused_step(&mut self, step: &Step, allowed_codes: &[RefusalCode]) -> Result<(), ActionError> {
        let refusal_check = RefusalCheck::start(self.page, allowed_codes).await?;
        // One full timeout is enough to establish that an element is absent.
        let max_attempts = if allowed_codes.contains(&RefusalCode::NotFound) { 1 } else { self.action.retry.attempts };
        let result = self.execute_step(step, max_attempts).await;
        refusal_check.verify_refusal(result, self.behavior).await
    }

    async fn execute_step(&mut self, step: &Step, max_attempts: u32) -> Result<(), ActionError> {
        let (started_at, bound_step) = (Timestamp::now(), self.bindings.resolve_step(step).map_err(ActionError::new)?);
        let display_step = self.bindings.resolve_step_for_display(step);
        let _typed_secrets = redact_typed_value_from_log(&bound_step);
        debug!(step = %format_step_without_value(&display_step), "step started");
        let result = self.execute_with_retries(&bound_step, max_attempts).await;
        debug!(is_ok = result.is_ok(), elapsed = ?Timestamp::now().duration_since(started_at), "step finished");
        let error = result.as_ref().err().map(ToString::to_string);
        let executed_step = ExecutedStep { action_index: self.action_index, display_step, started_at, error };
        self.step_log.record_step(&self.context.trace_state, self.page, executed_step).await;
        self.behavior.route =
            self.step_log.records.last().and_then(|record| record.input_record.route).or(self.behavior.route);
        self.take_step_screenshot().await;
        result.map_err(|error| {
            self.behavior.refusal = error.refusal_code();
            if self.behavior.refusal.is_some() {
                self.behavior.observed = ObservedBehavior::Refused;
            }
            let unmatched_hint = bound_step.hint().filter(|_| matches!(error, PageError::NotFound(_)));
            ActionError { unmatched_hints: unmatched_hint.cloned().into_iter().collect(), ..ActionError::new(error) }
        })
    }

    async fn execute_with_retries(&self, step: &Step, max_attempts: u32) -> Result<(), PageError> {
        let _wait_guard =
            matches!(step, Step::Wait { ms } if *ms >= MIN_SHARED_WAIT_MS).then(|| WaitGuard::new(self.context));
        let mut attempt = 1;
        loop {
            match browser::execute_step(self.page, step).await {
                Err(PageError::NotFound(_)) if attempt < max_attempts => {}
                result => return result,
            }
            debug!(attempt, max_attempts, "the element was not found; retrying");
            tokio::time::sleep(Duration::from_millis(self.action.retry.backoff_ms * u64::from(attempt))).await;
            attempt += 1;
        }
    }

    async fn check_expectation(&mut self, expect: &Expect) -> Result<(), ActionError> {
        let (started_at, hints) =
            (Timestamp::now(), self.bindings.resolve_hints(&expect.any_of).map_err(ActionError::new)?);
        debug!(any_of = %Hint::format_alternatives(&expect.any_of), timeout_ms = expect.timeout_ms, "waiting for `expect`");
        let result = browser::wait_for_visible(self.page, &hints, Duration::from_millis(expect.timeout_ms)).await;
        self.step_log.record_expect(
            self.action_index,
            &hints,
            started_at,
            result.as_ref().err().map(ToString::to_string),
        );
        self.take_step_screenshot().await;
        match &result {
            Ok(()) => self.behavior.passed_oracles.push(Oracle::Expect),
            Err(_) if self.behavior.observed == ObservedBehavior::Delivered => {
                self.behavior.observed = ObservedBehavior::NoEffect
            }
            Err(_) => {}
        }
        result.map_err(|error| ActionError { unmatched_hints: hints, ..ActionError::new(error) })
    }

    async fn take_step_screenshot(&mut self) {
        if let Some(video_recorder) = &mut self.video_recorder {
            video_recorder.take_step_screenshot(self.page).await;
        }
    }
}

/// Describes `step` for the log, which never has a value that a step enters.
fn format_step_without_value(step: &Step) -> String {
    match step {
        Step::Type { .. } => "type a key".into(),
        Step::Select { hint, .. } => format!("select an option in {hint}"),
        _ => step.to_string(),
    }
}

/// At the `trace` level, the log has the protocol messages that carry an `input` step's value. Whether the field is a
/// password field is known only after those are sent, so every value is redacted.
fn redact_typed_value_from_log(step: &Step) -> Option<Secrets> {
    let Step::Input { value, .. } = step else { return None };
    (LevelFilter::current() == LevelFilter::TRACE).then(|| Secrets::with_mask([value.clone()], REDACTED))
}

/// Increments `waiting_job_count` until it is dropped.
struct WaitGuard<'a>(&'a RunContext);

impl<'a> WaitGuard<'a> {
    fn new(context: &'a RunContext) -> Self {
        context.waiting_job_count.send_modify(|count| *count += 1);
        Self(context)
    }
}

impl Drop for WaitGuard<'_> {
    fn drop(&mut self) {
        self.0.waiting_job_count.send_modify(|count| *count -= 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logged_step_omits_the_entered_value() {
        let (hint, value) = (Hint::from_selector("#pin"), "4711".to_owned());
        let steps = [
            Step::Input { hint: hint.clone(), value: value.clone() },
            Step::Select { hint, value: value.clone() },
            Step::Type { value },
        ];
        assert_eq!(
            steps.each_ref().map(format_step_without_value),
            ["input into `#pin`", "select an option in `#pin`", "type a key"]
        );
    }
}
