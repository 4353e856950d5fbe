//! The `results.json` representation of one action at one breakpoint.

use std::{collections::BTreeMap, path::PathBuf};

use miette::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::time_range::TimeRangeJson;
use crate::{
    artifacts::report_layout::{Artifact, ReportLayout},
    model::{
        ActionName, ActionResult, BaselinePart, Behavior, Capture, CaseId, Cause, Change, ContentHashes, Decision,
        Difference, Failure, Flake, Metrics, MovedRegion, Outcome, Region, Review, Size, Status, VariantName, Verdict,
    },
};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ActionJson {
    pub action: ActionName,
    status: Status,
    pub breakpoint: VariantName,
    breakpoint_width: u32,
    breakpoint_height: u32,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    parameters: BTreeMap<String, String>,
    #[serde(flatten)]
    time_range: TimeRangeJson,
    #[serde(flatten)]
    paths: PathsJson,
    #[serde(flatten)]
    metrics: Option<Metrics>,
    #[serde(flatten)]
    failure: Option<Failure>,
    #[serde(flatten)]
    change: ChangeJson,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    a11y_changed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    review: Option<Review>,
    #[serde(skip_serializing_if = "Option::is_none")]
    capture: Option<CaptureJson>,
    #[serde(rename = "conduct", default)]
    behavior: Behavior,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PathsJson {
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline_path: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    actual_path: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff_path: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    a11y_baseline_path: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    a11y_actual_path: Option<PathBuf>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct ChangeJson {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    regions: Vec<Region>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    moved: Vec<MovedRegion>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    causes: Vec<Cause>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    flaky: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    flake: Option<Flake>,
}

/// The data for a later review: the verdict before any decision, and the content hashes that a decision applies to.
#[derive(Serialize, Deserialize)]
struct CaptureJson {
    #[serde(flatten)]
    verdict: VerdictJson,
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<ContentHashes>,
    actual: ContentHashes,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "verdict", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum VerdictJson {
    Pass,
    New { recorded: bool },
    Changed { baseline_size: Size, actual_size: Size },
}

impl ActionJson {
    pub(crate) fn new(report: &ReportLayout, result: &ActionResult) -> Self {
        let mut json = Self {
            action: result.case_id.action.clone(),
            status: result.status(),
            breakpoint: result.case_id.variant.clone(),
            breakpoint_width: result.viewport.width,
            breakpoint_height: result.viewport.height,
            parameters: result.parameters.clone(),
            time_range: result.time_range.into(),
            paths: PathsJson::default(),
            metrics: None,
            failure: result.failure(),
            change: ChangeJson::default(),
            a11y_changed: false,
            review: result.review.clone(),
            capture: None,
            behavior: result.behavior.clone(),
        };
        if let Some(capture) = result.capture() {
            json.add_capture(capture, |artifact| report.artifact_path(&result.case_id, artifact));
        }
        json
    }

    fn add_capture(&mut self, capture: &Capture, get_path: impl Fn(Artifact) -> PathBuf) {
        let is_unapproved_change = self.status == Status::Changed;
        let verdict = match &capture.verdict {
            Verdict::Pass(metrics) => {
                self.metrics = Some(*metrics);
                VerdictJson::Pass
            }
            Verdict::New { recorded } => VerdictJson::New { recorded: *recorded },
            Verdict::Changed(change) => {
                let Change { difference, causes, flake } = Change::clone(change);
                let Difference { baseline_size, actual_size, metrics, regions, moved } = difference;
                self.metrics = metrics;
                self.failure = change.describe_mismatch().filter(|_| is_unapproved_change).map(Failure::new);
                self.change = ChangeJson { regions, moved, causes, flaky: flake.is_some(), flake };
                VerdictJson::Changed { baseline_size, actual_size }
            }
        };
        // A baseline imported from another tool may have no aria snapshot until an approved capture replaces it.
        let is_replaced = self.review.as_ref().is_some_and(|review| review.decision == Decision::Approved);
        let has_aria = is_replaced || capture.baseline.is_none_or(|baseline| baseline.aria.is_some());
        self.paths = PathsJson {
            baseline_path: capture.baseline_path.clone(),
            actual_path: Some(get_path(Artifact::Actual)),
            diff_path: (is_unapproved_change && self.metrics.is_some()).then(|| get_path(Artifact::Diff)),
            a11y_baseline_path: capture
                .baseline_path
                .as_ref()
                .filter(|_| has_aria)
                .map(|path| BaselinePart::Aria.get_sibling_path(path)),
            a11y_actual_path: capture.actual.aria.map(|_| get_path(Artifact::ActualAria)),
        };
        self.a11y_changed = capture.aria_changed;
        self.capture = Some(CaptureJson { verdict, baseline: capture.baseline, actual: capture.actual });
    }

    pub(crate) fn into_model(self, case_id: CaseId) -> Result<ActionResult> {
        let outcome = match (self.capture, self.status) {
            (Some(CaptureJson { verdict, baseline, actual }), _) => {
                let verdict = match verdict {
                    VerdictJson::Pass => Verdict::Pass(self.metrics.unwrap_or(Metrics::IDENTICAL)),
                    VerdictJson::New { recorded } => Verdict::New { recorded },
                    VerdictJson::Changed { baseline_size, actual_size } => {
                        let ChangeJson { regions, moved, causes, flake, .. } = self.change;
                        let difference =
                            Difference { baseline_size, actual_size, metrics: self.metrics, regions, moved };
                        Verdict::Changed(Box::new(Change { difference, causes, flake }))
                    }
                };
                let (baseline_path, aria_changed) = (self.paths.baseline_path, self.a11y_changed);
                Outcome::Captured(Capture { verdict, baseline, baseline_path, actual, aria_changed })
            }
            (None, Status::Failed) => Outcome::Failed(Box::new(self.failure.unwrap_or_default())),
            (None, Status::Skipped) => Outcome::Skipped(self.failure.unwrap_or_default().message),
            (None, _) => Outcome::Executed,
        };
        let viewport = Size { width: self.breakpoint_width, height: self.breakpoint_height };
        let result = ActionResult {
            case_id,
            viewport,
            parameters: self.parameters,
            time_range: self.time_range.into(),
            outcome,
            behavior: self.behavior,
            review: self.review,
        };
        ensure!(result.status() == self.status, "the status of {} contradicts its other fields", result.case_id);
        Ok(result)
    }
}
