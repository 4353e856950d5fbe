//! The records in `environment.jsonl`, `cases.jsonl` and `results.jsonl`.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    artifacts::ReportLayout,
    model::{
        ActionName, ActionResult, CaseId, DriverRoute, Environment, Fingerprint, ObservedBehavior, Oracle,
        RecordingName, RefusalCode, Status, StoryName, StoryResult, VariantName,
    },
    suite::{Action, Hint, Shard, Step},
};

pub(crate) const SCHEMA_VERSION: u32 = 1;

/// A run's readiness status, source commit, browser and options.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct EnvironmentRecord {
    pub schema_version: u32,
    pub status: Readiness,
    /// The cause of an environment failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    pub source_sha: String,
    /// Within the run's time range, which associates these files with its `results.json`.
    pub checked_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub browser: Option<Environment>,
    pub recorded: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fail_on: Vec<FailOn>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// The stories of all shards together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suite: Option<SuiteRecord>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Readiness {
    Ready,
    Error,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SuiteRecord {
    pub stories: usize,
    pub fingerprint: Fingerprint,
}

/// A visual verdict that the user counts as a failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FailOn {
    Changed,
    New,
}

impl FailOn {
    /// Returns the status of the first of `actions` that matches one of `choices`.
    pub(crate) fn find_matching_status<'a>(
        choices: &[Self],
        actions: impl IntoIterator<Item = &'a ActionResult>,
    ) -> Option<Status> {
        actions.into_iter().map(ActionResult::status).find(|status| {
            choices
                .iter()
                .any(|choice| matches!((choice, status), (Self::Changed, Status::Changed) | (Self::New, Status::New)))
        })
    }

    /// Whether `story` failed, or has a capture that matches one of `choices`.
    pub(crate) fn is_story_failure(choices: &[Self], story: &StoryResult) -> bool {
        story.status() == Status::Failed || Self::find_matching_status(choices, &story.actions).is_some()
    }
}

/// One declared case.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Case {
    pub cell_id: String,
    pub story: StoryName,
    pub harness: VariantName,
    pub action: ActionName,
    pub occurrence: u32,
    pub targeting: Targeting,
    pub delivery: Delivery,
    pub driver_route: DriverRoute,
    pub expected_behavior: ExpectedBehavior,
    pub oracles: Vec<Oracle>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Targeting {
    Ax,
    Px,
    Page,
    NotApplicable,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Delivery {
    Background,
    Foreground,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ExpectedBehavior {
    pub kind: ExpectedKind,
    #[serde(default)]
    pub allowed_codes: Vec<RefusalCode>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ExpectedKind {
    Deliver,
    Refuse,
}

impl Case {
    pub(crate) fn new(case_id: CaseId, action: &Action, delivery: Delivery) -> Self {
        let targeting = match action.steps.iter().rev().find_map(Step::hint) {
            None => Targeting::NotApplicable,
            Some(Hint { point: Some(_), .. }) => Targeting::Px,
            Some(Hint { role: None, selector: Some(_), .. }) => Targeting::Page,
            Some(_) => Targeting::Ax,
        };
        let kind = if action.refuse.is_some() { ExpectedKind::Refuse } else { ExpectedKind::Deliver };
        Self {
            cell_id: case_id.cell_id(),
            story: case_id.story,
            harness: case_id.variant,
            action: case_id.action,
            occurrence: case_id.occurrence,
            targeting,
            delivery,
            driver_route: action.driver_route(),
            expected_behavior: ExpectedBehavior { kind, allowed_codes: action.refuse.clone().unwrap_or_default() },
            oracles: action.oracles(),
        }
    }

    pub(crate) fn to_case_id(&self) -> CaseId {
        let Self { story, action, occurrence, harness, .. } = self.clone();
        CaseId { story, action, occurrence, variant: harness }
    }
}

/// Ordered by increasing severity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TestStatus {
    Pass,
    Skip,
    Fail,
}

impl TestStatus {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Pass => "PASS",
            Self::Skip => "SKIP",
            Self::Fail => "FAIL",
        }
    }
}

impl From<Status> for TestStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Pass | Status::New | Status::Changed => Self::Pass,
            Status::Skipped => Self::Skip,
            Status::Failed => Self::Fail,
        }
    }
}

/// A case and its result.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ResultRow {
    #[serde(flatten)]
    pub case: Case,
    pub test_status: TestStatus,
    pub observed_behavior: ObservedBehavior,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal_code: Option<RefusalCode>,
    /// Set if the page required a different driver route than the declared one, as a date field does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_route: Option<DriverRoute>,
    pub passed_oracles: Vec<Oracle>,
    pub duration_ms: u64,
    #[serde(default)]
    pub message: String,
    #[serde(default)]
    pub evidence: EvidencePaths,
}

/// Paths relative to the report directory.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct EvidencePaths {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub video: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trajectory: Option<PathBuf>,
}

impl EvidencePaths {
    fn from_recording(name: &RecordingName) -> Self {
        let report = ReportLayout::relative();
        Self { video: Some(report.video_path(name)), trajectory: Some(report.trajectory_path(name)) }
    }

    /// Returns the name of the recording, if `video` is a valid video path in a report.
    pub(crate) fn parse_recording_name(&self) -> Option<RecordingName> {
        let name = self.video.as_ref()?.parent()?.file_name()?.to_str()?.parse().ok()?;
        (Self::from_recording(&name).video == self.video).then_some(name)
    }
}

impl ResultRow {
    pub(crate) fn new(case: Case, result: &ActionResult) -> Self {
        let behavior = &result.behavior;
        Self {
            test_status: result.status().into(),
            observed_behavior: behavior.observed,
            refusal_code: behavior.refusal,
            observed_route: behavior.route.filter(|route| *route != case.driver_route),
            passed_oracles: behavior.passed_oracles.clone(),
            duration_ms: result.time_range.duration_ms(),
            message: result.failure().unwrap_or_default().message,
            evidence: behavior.recording.as_ref().map(EvidencePaths::from_recording).unwrap_or_default(),
            case,
        }
    }
}
