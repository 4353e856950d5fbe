//! Builds the question that confirms a bulk decision, and collects the items that it applies to.

use super::status_message::StatusMessage;
use crate::{
    diagnostics::format_count,
    model::Decision,
    review::{ItemKind, SkipReason, find_skip_reason},
    store::DecisionTarget,
    workstation::model::{Catalog, Item},
};

pub(crate) struct Confirmation {
    pub question: String,
    /// The items counted in `question`. Results that arrive later are not added.
    pub targets: Vec<DecisionTarget>,
    pub decision: Decision,
}

impl Confirmation {
    /// `scope` describes `items` in the question. Returns a message instead if `decision` applies to none of them.
    pub(crate) fn new<'a>(
        catalog: &Catalog,
        items: impl IntoIterator<Item = &'a Item>,
        decision: Decision,
        scope: &str,
    ) -> Result<Self, StatusMessage> {
        let is_approval = decision == Decision::Approved;
        let mut targets = Vec::new();
        let (mut removed_count, mut rejected_count, mut flaky_count, mut contract_count) = (0, 0, 0, 0);
        for item in items {
            let Some(review_item) = item.review_item() else { continue };
            match find_skip_reason(review_item, catalog.get_review(item), decision) {
                Some(SkipReason::Rejected) => rejected_count += 1,
                Some(SkipReason::Flaky) => flaky_count += 1,
                Some(SkipReason::ContractChange) => contract_count += usize::from(item.needs_decision()),
                None if item.needs_decision() => {
                    removed_count += usize::from(is_approval && review_item.kind == ItemKind::UnusedBaseline);
                    targets.extend(review_item.to_decision_target());
                }
                Some(SkipReason::NothingToDecide) | None => {}
            }
        }
        let details = [
            (
                removed_count,
                format!(" It removes {}.", format_count(removed_count, "unused baseline", "unused baselines")),
            ),
            (rejected_count, format!(" It skips {rejected_count} rejected.")),
            (flaky_count, format!(" It skips {flaky_count} flaky.")),
            (contract_count, " Contract changes are decided one by one.".into()),
        ];
        let details: String = details.into_iter().filter(|(count, _)| *count > 0).map(|(_, detail)| detail).collect();
        let verb = if is_approval { "Approve" } else { "Reject" };
        if targets.is_empty() {
            return Err(StatusMessage::info(format!("Nothing to {}{scope}.{details}", verb.to_lowercase())));
        }
        let question = format!("{verb} {}{scope}?{details}", format_count(targets.len(), "capture", "captures"));
        Ok(Self { question, targets, decision })
    }
}
