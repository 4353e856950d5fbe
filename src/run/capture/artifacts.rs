//! Writes a capture's artifacts to the report, and records it as the baseline if none exists.

use std::sync::Arc;

use miette::Result;

use super::sampler::ComparisonResult;
use crate::{
    artifacts::{Artifact, replace_artifacts},
    model::{Capture, CaseId, Cause, Change, Flake, Verdict},
    run::context::RunContext,
    store::{Baseline, Snapshot, Subject},
};

/// The data of a capture that is written once the page is no longer needed.
pub(crate) struct CaptureArtifacts {
    pub case_id: CaseId,
    pub baseline: Option<Arc<Baseline>>,
    pub actual: Snapshot,
    pub comparison: ComparisonResult,
    pub causes: Vec<Cause>,
    pub flake: Option<Flake>,
}

impl CaptureArtifacts {
    pub(crate) fn write_artifacts(self, context: &RunContext) -> Result<Capture> {
        let Self { case_id, baseline, actual, comparison, causes, flake } = self;
        let (baseline_hashes, actual_hashes) =
            (baseline.as_ref().map(|baseline| baseline.snapshot.compute_hashes()), actual.compute_hashes());
        let (verdict, overlay) = match comparison {
            ComparisonResult::Same(metrics) => (Verdict::Pass(metrics), None),
            ComparisonResult::Changed { difference, overlay } => {
                (Verdict::Changed(Box::new(Change { difference, causes, flake })), Some(overlay))
            }
            ComparisonResult::New => {
                if let Some(flake) = flake {
                    context.events.emit_notice(format!("{case_id} is new, and {flake}"));
                }
                let is_rejected = context.rejections.contains(&Subject::Capture {
                    case_id: case_id.clone(),
                    baseline: None,
                    actual: actual_hashes,
                });
                (
                    Verdict::New {
                        recorded: context.request.mode.should_record_missing()
                            && context.store.can_record()
                            && !is_rejected,
                    },
                    None,
                )
            }
        };
        let mut capture = Capture {
            verdict,
            baseline: baseline_hashes,
            baseline_path: baseline.as_ref().map(|baseline| baseline.path.clone()),
            actual: actual_hashes,
            aria_changed: baseline.as_ref().is_some_and(|baseline| baseline.snapshot.has_aria_change(&actual)),
        };
        let baseline_snapshot =
            baseline.as_ref().filter(|_| capture.is_reviewable()).map(|baseline| &baseline.snapshot);
        let artifacts = [
            (Artifact::Actual, Some(actual.png.as_slice())),
            (Artifact::ActualAria, actual.aria.as_deref().map(str::as_bytes)),
            (Artifact::ActualPage, actual.page.as_deref()),
            (Artifact::Baseline, baseline_snapshot.map(|snapshot| snapshot.png.as_slice())),
            (
                Artifact::BaselineAria,
                baseline_snapshot.and_then(|snapshot| snapshot.aria.as_deref()).map(str::as_bytes),
            ),
            (Artifact::Diff, overlay.as_deref()),
        ];
        replace_artifacts(&context.request.report, &case_id, &artifacts)?;
        if capture.is_recorded() {
            capture.baseline_path = Some(context.store.record_baseline(&case_id, actual)?);
        }
        Ok(capture)
    }
}
