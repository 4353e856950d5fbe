//! An in-memory log of the steps that a story executed. It is cheap to keep, and is written to disk only for a
//! failure or a recording.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::trace_state::SharedTraceState;
use crate::{
    browser::{InputRecord, Page},
    diagnostics::REDACTED,
    model::TimeRange,
    suite::{Hint, Step},
};

/// One step, or an action's `expect`. Its text may still contain secrets that the page echoed.
#[derive(Debug, Clone)]
pub(crate) struct StepRecord {
    /// The index of the step's action in the story.
    pub action_index: usize,
    pub title: String,
    /// The step as declared in its file, with parameters substituted and passwords redacted.
    pub step: Value,
    pub time_range: TimeRange,
    pub input_record: InputRecord,
    /// Why the step failed. Also set if the action expects the step to be refused.
    pub error: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct StepLog {
    pub records: Vec<StepRecord>,
    /// The characters so far of a password that is typed one key at a time.
    typed_password: String,
}

/// A step that has just been executed.
pub(crate) struct ExecutedStep {
    pub action_index: usize,
    /// The step with `${env.NAME}` left unexpanded.
    pub display_step: Step,
    pub started_at: Timestamp,
    pub error: Option<String>,
}

impl StepLog {
    pub(crate) async fn record_step(
        &mut self,
        trace_state: &SharedTraceState,
        page: &Page,
        executed_step: ExecutedStep,
    ) {
        let ExecutedStep { action_index, mut display_step, started_at, error } = executed_step;
        let (time_range, input_record) = (TimeRange::since(started_at), page.input_record());
        match &mut display_step {
            // If the step failed before reaching the field, it may have been a password field.
            Step::Input { hint, value } if input_record.is_password || error.is_some() || is_password_hint(hint) => {
                let value = std::mem::replace(value, REDACTED.into());
                if input_record.is_password || is_password_hint(hint) {
                    trace_state.register_password(value);
                }
            }
            Step::Type { value } if value.chars().count() == 1 && page.is_in_password_field().await => {
                self.typed_password += &std::mem::replace(value, REDACTED.into());
                trace_state.register_password(self.typed_password.clone());
            }
            Step::Intercept { respond, .. } => respond.body = None,
            _ => self.typed_password.clear(),
        }
        let (title, step) = (display_step.to_string(), json!(display_step));
        self.records.push(StepRecord { action_index, title, step, time_range, input_record, error });
    }

    pub(crate) fn record_expect(
        &mut self,
        action_index: usize,
        hints: &[Hint],
        started_at: Timestamp,
        error: Option<String>,
    ) {
        self.records.push(StepRecord {
            action_index,
            title: format!("expect {}", Hint::format_alternatives(hints)),
            step: json!({ "kind": "expect", "anyOf": hints }),
            time_range: TimeRange::since(started_at),
            input_record: InputRecord::default(),
            error,
        });
    }

    pub(crate) fn get_action_records(&self, action_index: usize) -> &[StepRecord] {
        let start = self.records.partition_point(|record| record.action_index < action_index);
        &self.records[start..self.records.partition_point(|record| record.action_index <= action_index)]
    }
}

fn is_password_hint(hint: &Hint) -> bool {
    hint.to_string().to_lowercase().contains("passw")
}
