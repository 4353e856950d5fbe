//! Determines which items a bulk decision applies to. A decision on a single item is never skipped.

use super::item::{ItemKind, ReviewItem};
use crate::{
    model::{Decision, Review},
    store::Subject,
};

/// Why a bulk decision does not apply to an item.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SkipReason {
    /// The item has no subject, or its existing decision makes the new one redundant.
    NothingToDecide,
    /// A bulk approval never overrides a rejection.
    Rejected,
    /// The capture is one arbitrary frame of an unstable page.
    Flaky,
    /// Contract changes are decided individually.
    ContractChange,
}

/// Returns why a bulk `decision` skips `item`, whose review is `current`, or `None` if it applies.
///
/// A rejected item can be rejected again, which replaces its note.
pub(crate) fn find_skip_reason(item: &ReviewItem, current: Option<&Review>, decision: Decision) -> Option<SkipReason> {
    let is_approval = decision == Decision::Approved;
    match (&item.subject, current.map(|review| review.decision)) {
        (Some(Subject::Contract(_)), None) => Some(SkipReason::ContractChange),
        (None | Some(Subject::Contract(_)), _) | (_, Some(Decision::Approved)) => Some(SkipReason::NothingToDecide),
        (_, Some(Decision::Rejected)) => is_approval.then_some(SkipReason::Rejected),
        (_, None) => (is_approval && item.kind == ItemKind::Flaky).then_some(SkipReason::Flaky),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        model::{
            CaseId, ContentHashes,
            Decision::{Approved, Rejected},
            Fingerprint,
        },
        store::ContractPatch,
    };

    fn build_capture(kind: ItemKind) -> ReviewItem {
        let case_id = CaseId {
            story: "home".parse().unwrap(),
            action: "open".parse().unwrap(),
            occurrence: 1,
            variant: "desktop".parse().unwrap(),
        };
        let actual = ContentHashes { image: Fingerprint::from_bytes(b""), aria: None };
        ReviewItem::new(kind, Some(Subject::Capture { case_id, baseline: None, actual }))
    }

    /// Returns the skip reasons of a bulk approval and of a bulk rejection, in that order.
    fn find_skip_reasons(item: &ReviewItem, current: Option<Decision>) -> [Option<SkipReason>; 2] {
        let current = current.map(|decision| Review { decision, note: None });
        [Approved, Rejected].map(|decision| find_skip_reason(item, current.as_ref(), decision))
    }

    #[test]
    fn an_undecided_capture_is_not_skipped() {
        for kind in [ItemKind::New, ItemKind::Changed, ItemKind::AriaChanged] {
            assert_eq!(find_skip_reasons(&build_capture(kind), None), [None, None], "{kind:?}");
        }
    }

    #[test]
    fn a_flaky_capture_is_skipped_only_by_an_approval() {
        assert_eq!(find_skip_reasons(&build_capture(ItemKind::Flaky), None), [Some(SkipReason::Flaky), None]);
    }

    #[test]
    fn a_rejected_capture_is_skipped_only_by_an_approval() {
        for kind in [ItemKind::Changed, ItemKind::Flaky] {
            assert_eq!(find_skip_reasons(&build_capture(kind), Some(Rejected)), [Some(SkipReason::Rejected), None]);
        }
    }

    #[test]
    fn an_approved_capture_is_always_skipped() {
        let reasons = find_skip_reasons(&build_capture(ItemKind::Changed), Some(Approved));
        assert_eq!(reasons, [Some(SkipReason::NothingToDecide); 2]);
    }

    #[test]
    fn an_item_without_a_subject_is_always_skipped() {
        let reasons = find_skip_reasons(&ReviewItem::new(ItemKind::Failed, None), None);
        assert_eq!(reasons, [Some(SkipReason::NothingToDecide); 2]);
    }

    #[test]
    fn a_contract_change_is_always_skipped() {
        let patch =
            ContractPatch { parent_pointer: String::new(), key: "tests".into(), before: None, after: Some(1.into()) };
        let item = ReviewItem::from_contract_patch(Some(patch));
        assert_eq!(find_skip_reasons(&item, None), [Some(SkipReason::ContractChange); 2]);
        assert_eq!(find_skip_reasons(&item, Some(Rejected)), [Some(SkipReason::NothingToDecide); 2]);
    }
}
