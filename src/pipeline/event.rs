//! The events that a run or a merge emits, in the order in which a caller should print them.

use std::sync::Arc;

use super::gate::RunOutcome;
use crate::model::{RunEvent, RunResult};

#[derive(Debug, Clone, Copy)]
pub(crate) enum PipelineEvent<'a> {
    /// A message for the user, for example that another process holds the run lock.
    Notice(&'a str),
    /// A line that the dev servers printed while starting.
    ServerOutput(&'a str),
    Run(&'a RunEvent),
    CoverageWritten {
        covered_lines: usize,
        total_lines: usize,
    },
    ShardsMerged {
        shard_count: usize,
    },
    /// The report is written, but the baselines are from another platform. The run then returns an error.
    PlatformMismatch(&'a RunResult),
    ReportWritten {
        run: &'a RunResult,
        /// GitHub Actions workflow commands, which take effect when printed to standard output.
        annotations: &'a [String],
    },
    /// The evidence is valid. This is the last event, emitted before the browser and the dev servers stop.
    GateEvaluated(RunOutcome),
}

/// May be called from any thread.
pub(crate) type EventHandler = Arc<dyn Fn(PipelineEvent<'_>) + Send + Sync>;
