//! The results of actions, stories and runs. `artifacts::results` flattens them into `results.json`.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    baseline_id::{BaselineId, BaselinePart},
    behavior::Behavior,
    case_id::CaseId,
    environment::{Environment, Mode},
    fingerprint::Fingerprint,
    geometry::Size,
    names::{ActionName, StoryName},
    verdict::{Change, Decision, Review, Status, Verdict},
};

/// A start and an end timestamp.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TimeRange {
    pub started: Timestamp,
    pub finished: Timestamp,
}

impl TimeRange {
    /// The range from `started` until now.
    pub fn since(started: Timestamp) -> Self {
        Self { started, finished: Timestamp::now() }
    }

    /// The smallest range that contains both.
    pub fn union(self, other: Self) -> Self {
        Self { started: self.started.min(other.started), finished: self.finished.max(other.finished) }
    }

    pub(crate) fn duration_ms(self) -> u64 {
        (self.finished.as_millisecond() - self.started.as_millisecond()).max(0).unsigned_abs()
    }
}

/// The hashes that identify the contents of a baseline or a capture.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ContentHashes {
    pub image: Fingerprint,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub aria: Option<Fingerprint>,
}

/// A screenshot and its verdict. Its files are in the report, at [`crate::artifacts::ReportLayout::artifact_path`].
#[derive(Debug, Clone, PartialEq)]
pub struct Capture {
    pub verdict: Verdict,
    /// The baseline that it was compared with.
    pub baseline: Option<ContentHashes>,
    /// The path of that baseline, or the path at which the run recorded this capture.
    pub baseline_path: Option<PathBuf>,
    pub actual: ContentHashes,
    /// The aria snapshot differs from the baseline's. This does not affect the verdict.
    pub aria_changed: bool,
}

impl Capture {
    pub fn change(&self) -> Option<&Change> {
        match &self.verdict {
            Verdict::Changed(change) => Some(change),
            _ => None,
        }
    }

    /// Whether the run wrote this capture as the initial baseline.
    pub(crate) fn is_recorded(&self) -> bool {
        self.verdict == Verdict::New { recorded: true }
    }

    pub(crate) fn is_flaky(&self) -> bool {
        self.change().is_some_and(|change| change.flake.is_some())
    }

    /// Whether there is anything to approve or reject.
    pub(crate) fn is_reviewable(&self) -> bool {
        self.aria_changed || !matches!(self.verdict, Verdict::Pass(_))
    }
}

/// Why an action failed. The report contains a screenshot of the failure, if one could be taken.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    #[serde(rename = "failureMessage")]
    pub message: String,
    /// Equals the step count if `expect` failed. `None` if no step caused the failure.
    #[serde(rename = "failedStepIndex", default, skip_serializing_if = "Option::is_none")]
    pub step_index: Option<usize>,
    /// The step's description, such as `click button "Save"`.
    #[serde(rename = "failedStep", default, skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    /// Elements on the page that the hint nearly matched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub near_matches: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub console_errors: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub network_errors: Vec<String>,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// Formats the near matches, console errors and network errors as labeled lines, at most `max_lines` of each.
    pub(crate) fn format_details(&self, max_lines: usize) -> impl Iterator<Item = String> {
        [("near match", &self.near_matches), ("console", &self.console_errors), ("network", &self.network_errors)]
            .into_iter()
            .flat_map(move |(label, lines)| lines.iter().take(max_lines).map(move |line| format!("{label}: {line}")))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    /// The steps ran, and the action takes no screenshot.
    Executed,
    Captured(Capture),
    Failed(Box<Failure>),
    /// Not executed, for the given reason.
    Skipped(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct ActionResult {
    pub case_id: CaseId,
    pub viewport: Size,
    /// As written in the story file, so `${env.NAME}` is not substituted.
    pub parameters: BTreeMap<String, String>,
    pub time_range: TimeRange,
    pub outcome: Outcome,
    pub behavior: Behavior,
    pub review: Option<Review>,
}

impl ActionResult {
    pub fn capture(&self) -> Option<&Capture> {
        match &self.outcome {
            Outcome::Captured(capture) => Some(capture),
            _ => None,
        }
    }

    /// Why the action failed or was skipped.
    pub fn failure(&self) -> Option<Failure> {
        match &self.outcome {
            Outcome::Failed(failure) => Some(Failure::clone(failure)),
            Outcome::Skipped(reason) => Some(Failure::new(reason)),
            Outcome::Executed | Outcome::Captured(_) => None,
        }
    }

    pub fn decision(&self) -> Option<Decision> {
        self.review.as_ref().map(|review| review.decision)
    }

    /// The status after review: an approved capture passes.
    pub fn status(&self) -> Status {
        match &self.outcome {
            Outcome::Executed => Status::Pass,
            Outcome::Failed(_) => Status::Failed,
            Outcome::Skipped(_) => Status::Skipped,
            Outcome::Captured(_) if self.decision() == Some(Decision::Approved) => Status::Pass,
            Outcome::Captured(capture) => match capture.verdict {
                Verdict::Pass(_) => Status::Pass,
                Verdict::New { .. } => Status::New,
                Verdict::Changed(_) => Status::Changed,
            },
        }
    }
}

/// A story's result across all of its breakpoints.
#[derive(Debug, Clone, PartialEq)]
pub struct StoryResult {
    pub name: StoryName,
    pub title: String,
    pub time_range: TimeRange,
    /// By breakpoint, then in the story's order.
    pub actions: Vec<ActionResult>,
    pub trace_path: Option<PathBuf>,
}

impl StoryResult {
    /// The total duration of its actions, excluding the waits between breakpoints.
    pub(crate) fn active_duration_ms(&self) -> u64 {
        self.actions.iter().map(|action| action.time_range.duration_ms()).sum()
    }

    /// The worst status of its actions. A story with a skipped action has failed.
    pub fn status(&self) -> Status {
        match self.actions.iter().map(ActionResult::status).max() {
            Some(Status::Skipped) => Status::Failed,
            worst_status => worst_status.unwrap_or(Status::Pass),
        }
    }
}

/// A baseline that no story uses.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UnusedBaseline {
    pub action: ActionName,
    /// See [`BaselineId::name`].
    pub name: String,
    pub baseline_path: PathBuf,
    pub baseline: ContentHashes,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<Review>,
}

impl UnusedBaseline {
    pub fn id(&self) -> BaselineId {
        BaselineId { action: self.action.clone(), name: self.name.clone() }
    }

    /// The image's path, relative to the baselines directory.
    pub(crate) fn relative_path(&self) -> PathBuf {
        self.id().to_path(BaselinePart::Image)
    }
}

/// Screen coverage or flow coverage.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CoverageMetric {
    pub total: usize,
    pub covered: usize,
    pub ratio: f64,
    pub missing: Vec<String>,
}

impl CoverageMetric {
    /// Builds the metric from `(name, is_covered)` pairs. With no items, `ratio` is 1.
    pub(crate) fn from_items(items: impl IntoIterator<Item = (String, bool)>) -> Self {
        let mut total = 0;
        let items = items.into_iter().inspect(|_| total += 1);
        let missing: Vec<_> = items.filter(|(_, is_covered)| !is_covered).map(|(name, _)| name).collect();
        Self::from_missing(total, missing)
    }

    pub(crate) fn from_missing(total: usize, missing: Vec<String>) -> Self {
        let covered = total.saturating_sub(missing.len());
        let ratio = if total == 0 { 1.0 } else { covered as f64 / total as f64 };
        Self { total, covered, ratio, missing }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub screens: CoverageMetric,
    pub flows: CoverageMetric,
}

/// The result of a full run or a workstation session, as stored in `results.json`.
#[derive(Debug, Clone, PartialEq)]
pub struct RunResult {
    pub time_range: TimeRange,
    pub mode: Mode,
    pub environment: Environment,
    /// In completion order.
    pub stories: Vec<StoryResult>,
    pub not_run: Vec<StoryName>,
    pub unused_baselines: Vec<UnusedBaseline>,
    pub coverage: Coverage,
}

/// Story counts by status.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub stories: usize,
    pub passed: usize,
    pub new: usize,
    pub changed: usize,
    pub failed: usize,
}

impl Totals {
    pub(crate) fn add_story(&mut self, status: Status) {
        self.stories += 1;
        match status {
            Status::Pass => self.passed += 1,
            Status::New => self.new += 1,
            Status::Changed => self.changed += 1,
            Status::Skipped | Status::Failed => self.failed += 1,
        }
    }
}

impl RunResult {
    pub(crate) fn compute_totals(&self) -> Totals {
        let mut totals = Totals::default();
        self.stories.iter().for_each(|story| totals.add_story(story.status()));
        totals
    }

    pub fn actions(&self) -> impl Iterator<Item = &ActionResult> {
        self.stories.iter().flat_map(|story| &story.actions)
    }

    pub(crate) fn actions_mut(&mut self) -> impl Iterator<Item = &mut ActionResult> {
        self.stories.iter_mut().flat_map(|story| &mut story.actions)
    }
}
