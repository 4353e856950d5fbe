//! The types that all other modules share. This module performs no file or process I/O.

mod baseline_id;
mod behavior;
mod case_id;
mod environment;
mod event;
mod fingerprint;
mod geometry;
mod names;
mod page_snapshot;
mod result;
mod variant;
mod verdict;
mod video_session;

pub(crate) use self::{
    baseline_id::{BaselineGroupKey, BaselineId, BaselinePart, BaselineParts},
    behavior::{Behavior, ObservedBehavior, Oracle},
    case_id::format_occurrence_suffix,
    environment::ColorScheme,
    event::{PlannedStory, RunEvent, RunId},
    names::{ActionName, BreakpointName, RecordingName, StoryName, VariantName, normalize_name},
    page_snapshot::{PageNode, StyleQuery, StyleSource},
    result::{
        ActionResult, Capture, ContentHashes, Coverage, CoverageMetric, Failure, TimeRange, Totals, UnusedBaseline,
    },
    verdict::{Cause, Change, Flake, MovedRegion, Status, Verdict},
    video_session::{EncoderCleanup, RecordingPhase, RecordingSession},
};
pub use self::{
    behavior::{DriverRoute, RefusalCode},
    case_id::CaseId,
    environment::{CaptureMode, Environment, Mode},
    event::RunEventKind,
    fingerprint::Fingerprint,
    geometry::{Region, Size},
    page_snapshot::PageSnapshot,
    result::{Outcome, RunResult, StoryResult},
    variant::{Breakpoint, Variant},
    verdict::{Decision, Difference, Metrics, Review, Thresholds},
};

/// Builds a proptest config with a fixed `seed`, so that every run generates the same cases.
#[cfg(test)]
pub(crate) fn build_proptest_config(seed: u64) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(seed);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
