//! The decisions in progress: draft notes, a pending undo or redo, and the guard against deciding an unseen capture.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use tracing::debug;

use super::status_message::StatusMessage;
use crate::{
    model::{Decision, Review},
    store::{DecisionResult, DecisionTarget, RestoredReviews, Subject},
    workstation::{
        model::{Catalog, Item, ItemId},
        workers::HistoryDirection,
    },
};

/// A decision key pressed this soon after the capture is replaced was intended for the previous capture.
const GUARD_INTERVAL: Duration = Duration::from_millis(300);

/// How the displayed item differs from the previous one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum DisplayChange {
    /// The same item has a new result.
    Rerun,
    OtherItem,
}

#[derive(Default)]
pub(crate) struct DecisionState {
    /// Notes on subjects that have no decision yet.
    draft_notes: HashMap<Subject, String>,
    last_displayed: Option<(ItemId, Option<Subject>)>,
    /// Whether a decision key is likely: the displayed item is undecided, or the last undecided one was just decided.
    is_decision_expected: bool,
    /// Decisions on a single item are refused until this time.
    guard_deadline: Option<Instant>,
    /// Whether an undo or a redo is in progress. Its response will move the selection.
    is_history_move_pending: bool,
}

impl DecisionState {
    pub(crate) fn is_history_move_pending(&self) -> bool {
        self.is_history_move_pending
    }

    pub(crate) fn set_history_move_pending(&mut self, is_pending: bool) {
        self.is_history_move_pending = is_pending;
    }

    pub(crate) fn get_draft_note(&self, item: &Item) -> Option<&String> {
        self.draft_notes.get(item.subject()?)
    }

    /// The draft note of `item`, or else the note of its review.
    pub(crate) fn get_note<'a>(&'a self, catalog: &'a Catalog, item: &'a Item) -> Option<&'a String> {
        self.get_draft_note(item).or_else(|| catalog.get_review(item)?.note.as_ref())
    }

    /// `None` removes the draft.
    pub(crate) fn set_draft_note(&mut self, subject: Subject, note: Option<String>) {
        match note {
            Some(note) => self.draft_notes.insert(subject, note),
            None => self.draft_notes.remove(&subject),
        };
    }

    /// Records that `item` is displayed. If it replaced another without the user's input while a decision key was
    /// expected, starts the guard interval.
    pub(crate) fn track_displayed_item(
        &mut self,
        item: Option<&Item>,
        is_auto_selecting: bool,
        now: Instant,
    ) -> Option<DisplayChange> {
        let was_decision_expected = self.is_decision_expected;
        self.is_decision_expected =
            item.is_some_and(Item::needs_decision) || was_decision_expected && is_auto_selecting;
        let change = match (&self.last_displayed, item) {
            (None, None) => return None,
            (Some((id, subject)), Some(item)) if *id == item.id && subject.as_ref() == item.subject() => return None,
            (Some((id, _)), Some(item)) if *id == item.id => DisplayChange::Rerun,
            _ => DisplayChange::OtherItem,
        };
        self.last_displayed = item.map(|item| (item.id.clone(), item.subject().cloned()));
        self.guard_deadline = None;
        if was_decision_expected && (change == DisplayChange::Rerun || is_auto_selecting) {
            self.start_guard_interval(now);
        }
        Some(change)
    }

    pub(crate) fn start_guard_interval(&mut self, now: Instant) {
        self.guard_deadline = Some(now + GUARD_INTERVAL);
    }

    pub(crate) fn clear_expected_decision(&mut self) {
        self.is_decision_expected = false;
    }

    /// The target and the review for `decision` on `item`, or the reason that `item` cannot be decided at `now`.
    pub(crate) fn prepare_decision(
        &self,
        catalog: &Catalog,
        item: &Item,
        decision: Decision,
        now: Instant,
    ) -> Result<(DecisionTarget, Review), StatusMessage> {
        let Some(target) = item.to_decision_target() else {
            let (title, (_, label)) = (item.format_title(), item.status().symbol_and_label());
            return Err(StatusMessage::info(format!("Nothing to decide on {title} ({label})")));
        };
        if self.guard_deadline.is_some_and(|deadline| now < deadline) {
            debug!(subject = %target.subject, ?decision, "ignored a decision within the guard interval");
            return Err(StatusMessage::error("This capture has only just appeared: look at it, then decide"));
        }
        Ok((target, Review { decision, note: self.get_note(catalog, item).cloned() }))
    }

    /// Removes the draft notes of the subjects that `decision` was applied to, and describes `result`.
    pub(crate) fn complete_decision(&mut self, decision: Decision, result: &DecisionResult) -> StatusMessage {
        let DecisionResult { applied, refused, notice } = result;
        applied.iter().for_each(|subject| drop(self.draft_notes.remove(subject)));
        let verb = if decision == Decision::Approved { "Approved" } else { "Rejected" };
        let notice = notice.as_ref().map(|notice| format!(": {notice}")).unwrap_or_default();
        let summary = format!("{verb} {}{notice}", format_subjects(applied.iter()));
        match refused.as_slice() {
            [] => StatusMessage::success(summary),
            [(subject, reason)] if applied.is_empty() => StatusMessage::error(format!("Refused {subject}: {reason}")),
            [(_, reason), ..] => StatusMessage::error(format!("{summary}; refused {}: {reason}", refused.len())),
        }
    }
}

/// `restored` is `None` if the history had no entry in `direction`.
pub(crate) fn describe_history_move(direction: HistoryDirection, restored: Option<&RestoredReviews>) -> StatusMessage {
    let (verb, past_verb) = if direction == HistoryDirection::Undo { ("undo", "Undid") } else { ("redo", "Redid") };
    let Some(restored) = restored else { return StatusMessage::info(format!("Nothing to {verb}")) };
    let subjects = format_subjects(restored.iter().map(|(subject, _)| subject));
    StatusMessage::success(format!("{past_verb} the decision on {subjects}"))
}

fn format_subjects<'a>(mut subjects: impl ExactSizeIterator<Item = &'a Subject>) -> String {
    match (subjects.len(), subjects.next()) {
        (1, Some(subject)) => subject.to_string(),
        (count, _) => format!("{count} captures"),
    }
}
