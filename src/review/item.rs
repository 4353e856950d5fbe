//! One item of a review: its files, its outcome, and the subject that a decision on it applies to.

use std::{path::Path, sync::Arc};

use crate::{
    artifacts::{Artifact, ArtifactFile, CaptureFiles, ReportLayout},
    model::{ActionResult, Capture, Change, Fingerprint, Outcome, Review, Size, UnusedBaseline, Verdict},
    store::{ContractPatch, DecisionTarget, Subject},
};

/// An item's outcome before any decision.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ItemKind {
    Pass,
    /// The image passed, and the aria snapshot changed.
    AriaChanged,
    UnusedBaseline,
    New,
    Flaky,
    Changed,
    Skipped,
    Failed,
}

#[derive(Debug, Clone)]
pub struct ReviewItem {
    pub kind: ItemKind,
    /// `None` if there is nothing to decide.
    pub subject: Option<Subject>,
    /// The review that the source recorded, which may be stale. [`Reviews`](super::Reviews) has the current one.
    pub recorded_review: Option<Review>,
    /// `None` if there is no baseline, or if it does not differ from `actual`.
    pub baseline: Option<CaptureFiles>,
    /// The files that an approval copies.
    pub actual: Option<CaptureFiles>,
    /// Set only if the images differ.
    pub diff: Option<ArtifactFile>,
    /// The screenshot of a failure. The file does not exist if none could be taken.
    pub failure_image: Option<ArtifactFile>,
    pub change: Option<Change>,
    pub viewport: Option<Size>,
    /// The full result, if the item is an action of a Retake story.
    pub result: Option<Arc<ActionResult>>,
}

impl ReviewItem {
    /// Creates an item that has no files.
    pub fn new(kind: ItemKind, subject: Option<Subject>) -> Self {
        Self {
            kind,
            subject,
            recorded_review: None,
            baseline: None,
            actual: None,
            diff: None,
            failure_image: None,
            change: None,
            viewport: None,
            result: None,
        }
    }

    /// Creates the item for an action whose artifacts are in `report`.
    pub fn from_result(report: &ReportLayout, result: Arc<ActionResult>) -> Self {
        let locate_file = |artifact, expected_hash: Option<Fingerprint>| ArtifactFile {
            root_directory: report.root().to_owned(),
            path: report.artifact_path(&result.case_id, artifact),
            expected_hash,
            version: if expected_hash.is_some() { 0 } else { result.time_range.finished.as_nanosecond() },
        };
        let item = match &result.outcome {
            Outcome::Executed => Self::new(ItemKind::Pass, None),
            Outcome::Skipped(_) => Self::new(ItemKind::Skipped, None),
            Outcome::Failed(_) => {
                Self { failure_image: Some(locate_file(Artifact::Failure, None)), ..Self::new(ItemKind::Failed, None) }
            }
            Outcome::Captured(capture) => Self::from_capture(capture, Subject::from_result(&result), locate_file),
        };
        Self { recorded_review: result.review.clone(), viewport: Some(result.viewport), result: Some(result), ..item }
    }

    fn from_capture(
        capture: &Capture,
        subject: Option<Subject>,
        locate_file: impl Fn(Artifact, Option<Fingerprint>) -> ArtifactFile,
    ) -> Self {
        let kind = match capture.verdict {
            Verdict::Changed(_) if capture.is_flaky() => ItemKind::Flaky,
            Verdict::Changed(_) => ItemKind::Changed,
            Verdict::New { .. } => ItemKind::New,
            Verdict::Pass(_) if capture.aria_changed => ItemKind::AriaChanged,
            Verdict::Pass(_) => ItemKind::Pass,
        };
        let actual = CaptureFiles {
            image: locate_file(Artifact::Actual, Some(capture.actual.image)),
            aria: capture.actual.aria.map(|hash| locate_file(Artifact::ActualAria, Some(hash))),
            page_snapshot: Some(locate_file(Artifact::ActualPage, None)),
        };
        let change = capture.change().cloned();
        let baseline = (change.is_some() || capture.aria_changed).then(|| CaptureFiles {
            image: locate_file(Artifact::Baseline, capture.baseline.map(|hashes| hashes.image)),
            // If the aria snapshots are equal, both sides use the actual's file.
            aria: match capture.baseline.filter(|_| capture.aria_changed) {
                Some(hashes) => hashes.aria.map(|hash| locate_file(Artifact::BaselineAria, Some(hash))),
                None => actual.aria.clone(),
            },
            page_snapshot: None,
        });
        let diff = change.is_some().then(|| locate_file(Artifact::Diff, None));
        Self { baseline, actual: Some(actual), diff, change, ..Self::new(kind, subject) }
    }

    pub(crate) fn from_unused_baseline(baselines_directory: &Path, unused: &UnusedBaseline) -> Self {
        let image = ArtifactFile {
            root_directory: baselines_directory.to_owned(),
            path: baselines_directory.join(unused.relative_path()),
            expected_hash: Some(unused.baseline.image),
            version: 0,
        };
        Self {
            recorded_review: unused.review.clone(),
            baseline: Some(CaptureFiles { image, aria: None, page_snapshot: None }),
            ..Self::new(ItemKind::UnusedBaseline, Some(Subject::from_unused_baseline(unused)))
        }
    }

    /// Creates the item for a contract change. `patch` is `None` if the change cannot be approved.
    pub(crate) fn from_contract_patch(patch: Option<ContractPatch>) -> Self {
        let kind = match &patch {
            Some(patch) if patch.is_addition() => ItemKind::New,
            Some(_) => ItemKind::Changed,
            None => ItemKind::Skipped,
        };
        Self::new(kind, patch.map(Subject::Contract))
    }

    /// Returns what the store needs to apply a decision, or `None` if there is nothing to decide.
    pub fn to_decision_target(&self) -> Option<DecisionTarget> {
        Some(DecisionTarget { subject: self.subject.clone()?, actual: self.actual.clone() })
    }
}
