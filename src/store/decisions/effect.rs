//! Computes the baseline that a decision produces for one subject. Refuses the decision if the files on disk no
//! longer match what the reviewer saw.

use std::collections::HashSet;

use miette::{Result, bail, ensure, miette};

use super::{
    backups::Backups,
    journal::Journal,
    subject::{DecisionTarget, Subject},
};
use crate::{
    artifacts::CaptureFiles,
    model::{BaselineGroupKey, BaselineId, BaselinePart, BaselineParts, CaseId, ContentHashes, Decision, Fingerprint},
    store::{
        Store,
        baselines::{BaselineEntry, BaselineSetKind, validate_page_snapshot},
    },
    sys::fs::files::PathContext,
};

pub(crate) const BASELINE_MISMATCH_MESSAGE: &str =
    "its baseline in this checkout is not the one that it was compared with; run it again";
const NO_IMAGE_MESSAGE: &str = "it has no image";

/// The effect of a decision on one subject.
pub(crate) struct DecisionEffect<'a> {
    pub subject: &'a Subject,
    current_hashes: Option<ContentHashes>,
    /// The baseline after the decision.
    pub resulting_entry: Option<BaselineEntry>,
    pub replaced_parts: BaselineParts<Fingerprint>,
}

impl<'a> DecisionEffect<'a> {
    /// The effect on a `subject` that has no baseline files.
    pub(crate) fn without_baseline(subject: &'a Subject) -> Self {
        Self { subject, current_hashes: None, resulting_entry: None, replaced_parts: BaselineParts::default() }
    }

    pub(crate) fn resulting_hashes(&self) -> Option<ContentHashes> {
        get_hashes(&self.resulting_entry)
    }

    pub(crate) fn has_baseline_change(&self) -> bool {
        self.current_hashes != self.resulting_hashes()
    }

    pub(crate) fn case_id(&self) -> Option<&CaseId> {
        match self.subject {
            Subject::Capture { case_id, .. } => Some(case_id),
            Subject::UnusedBaseline { .. } | Subject::Contract(_) => None,
        }
    }
}

fn get_hashes(entry: &Option<BaselineEntry>) -> Option<ContentHashes> {
    entry.as_ref().map(|entry| entry.hashes)
}

/// Reads the current baseline of `subject`.
pub(crate) fn read_current_entry(store: &Store, subject: &Subject) -> Result<Option<BaselineEntry>> {
    match subject {
        Subject::Capture { case_id, .. } => store.read_entry(case_id),
        Subject::UnusedBaseline { baseline_id, .. } => store.committed.read_entry(baseline_id),
        Subject::Contract(_) => Ok(None),
    }
}

pub(crate) struct EffectResolver<'a> {
    pub store: &'a Store,
    pub journal: &'a Journal,
    pub decision: Decision,
    /// The committed baselines that no story uses. Needed only for subjects that are unused baselines.
    pub unused_ids: HashSet<BaselineId>,
}

impl EffectResolver<'_> {
    /// Computes the effect on `target`, and backs up the baseline that it replaces. An error is a reason for refusal.
    pub(crate) fn compute_effect<'t>(&self, target: &'t DecisionTarget) -> Result<DecisionEffect<'t>> {
        let subject = &target.subject;
        let previous_record = self.journal.find_record(subject);
        // The baseline that the reviewer saw, and the baseline that an approval produces.
        let (reviewed_hashes, approved_hashes) = match subject {
            Subject::Capture { case_id, baseline, actual } => {
                let is_known = self.store.usage.get_cases(&BaselineGroupKey::from_case_id(case_id)).contains(case_id);
                ensure!(is_known, "no valid story in this checkout takes this capture");
                (*baseline, Some(*actual))
            }
            Subject::UnusedBaseline { baseline_id, baseline } => {
                let is_unused = self.unused_ids.contains(baseline_id);
                ensure!(is_unused || previous_record.is_some(), "it is in use in this checkout, or already removed");
                (Some(*baseline), None)
            }
            Subject::Contract(_) => {
                bail!(NO_IMAGE_MESSAGE);
            }
        };
        let current = read_current_entry(self.store, subject)?;
        let current_hashes = get_hashes(&current);
        let is_applied = current_hashes == approved_hashes
            || previous_record.is_some_and(|record| {
                record.review.decision == Decision::Approved && record.resulting_baseline == current_hashes
            });
        let is_incoming = self.store.active.kind == BaselineSetKind::Incoming && reviewed_hashes.is_none();
        ensure!(current_hashes == reviewed_hashes || is_applied || is_incoming, BASELINE_MISMATCH_MESSAGE);
        let mut replaced_parts = previous_record.map(|record| record.replaced_parts).unwrap_or_default();
        let resulting_entry = match (self.decision, is_applied) {
            (Decision::Approved, true) | (Decision::Rejected, false) => current,
            (Decision::Approved, false) => {
                let approved_entry = self.read_approved_entry(target)?;
                replaced_parts = self.back_up_entry(current.as_ref())?;
                approved_entry
            }
            (Decision::Rejected, true) => self.read_backup_entry(reviewed_hashes, replaced_parts)?,
        };
        Ok(DecisionEffect { subject, current_hashes, resulting_entry, replaced_parts })
    }

    /// Returns `None` if approving `target` removes its baseline.
    fn read_approved_entry(&self, target: &DecisionTarget) -> Result<Option<BaselineEntry>> {
        match &target.subject {
            Subject::Capture { case_id, actual, .. } => {
                let files = target.actual.as_ref().ok_or_else(|| miette!(NO_IMAGE_MESSAGE))?;
                self.store.prepare_entry(case_id, read_capture_entry(files, *actual)?).map(Some)
            }
            Subject::UnusedBaseline { baseline_id, .. } if self.unused_ids.contains(baseline_id) => Ok(None),
            _ => Err(miette!("it is in use in this checkout")),
        }
    }

    /// Backs up a baseline that is about to be replaced, so that a later rejection can restore it.
    fn back_up_entry(&self, entry: Option<&BaselineEntry>) -> Result<BaselineParts<Fingerprint>> {
        let Some(entry) = entry else { return Ok(BaselineParts::default()) };
        let backups = Backups::from_config(&self.store.config);
        entry.parts.values().try_for_each(|contents| backups.store_contents(contents))?;
        Ok(BaselineParts::from_fn(|part| entry.parts.get(part).map(|contents| contents.fingerprint)))
    }

    fn read_backup_entry(
        &self,
        reviewed_hashes: Option<ContentHashes>,
        replaced_parts: BaselineParts<Fingerprint>,
    ) -> Result<Option<BaselineEntry>> {
        if reviewed_hashes.is_none() {
            return Ok(None);
        }
        let backups = Backups::from_config(&self.store.config);
        let entry = BaselineEntry::read_files(|part| Some(backups.path(*replaced_parts.get(part)?)))?;
        ensure!(get_hashes(&entry) == reviewed_hashes, BASELINE_MISMATCH_MESSAGE);
        Ok(entry)
    }
}

/// Reads a capture's `files`. Fails unless they are valid and have `expected_hashes`.
fn read_capture_entry(files: &CaptureFiles, expected_hashes: ContentHashes) -> Result<BaselineEntry> {
    let entry = BaselineEntry::read_files(|part| Some(files.get_file(part)?.path.clone()))?
        .filter(|entry| entry.hashes == expected_hashes)
        .ok_or_else(|| miette!("the report no longer contains the capture that was shown"))?;
    entry.decode_image().map_err(|error| miette!("its screenshot is corrupt: {error}"))?;
    // `expected_hashes` does not cover the page snapshot, so validate it separately.
    if let Some((contents, file)) = entry.parts.get(BaselinePart::PageSnapshot).zip(files.page_snapshot.as_ref()) {
        validate_page_snapshot(&contents.read_bytes()?).with_path("read", &file.path)?;
    }
    Ok(entry)
}
