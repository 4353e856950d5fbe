//! Evaluates a run's results against `--fail-on`.

use crate::{
    model::{RunResult, Status, Totals},
    report::FailOn,
};

/// The result of a run whose evidence is valid.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct RunOutcome {
    pub totals: Totals,
    /// The status of the first capture that matches `fail_on`, if any does.
    pub gated_status: Option<Status>,
}

impl RunOutcome {
    pub(crate) fn from_run(run: &RunResult, fail_on: &[FailOn]) -> Self {
        Self { totals: run.compute_totals(), gated_status: FailOn::find_matching_status(fail_on, run.actions()) }
    }
}
