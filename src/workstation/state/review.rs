//! Handles approval, rejection, notes, undo and redo. A decision is displayed once the store confirms it.

use std::collections::HashSet;

use super::{
    State, confirmation::Confirmation, decision::describe_history_move, event::Effect, input::Prompt,
    status_message::StatusMessage,
};
use crate::{
    diagnostics::format_error,
    model::{Decision, Review},
    store::{DecisionTarget, RestoredReviews, Subject},
    watch::SessionCommand,
    workstation::{
        input::Command,
        model::{ChangeSignature, Entry, Heading},
        workers::{HistoryDirection, StoreRequest, StoreResponse},
    },
};

impl State {
    /// Decides the selected item. For a heading, asks for confirmation to decide all of its items.
    pub(super) fn decide_selection(&mut self, decision: Decision) {
        let (Some(row), Some(item)) = (self.list.selected_row(), self.displayed_item()) else { return };
        if row.entry_index.is_none() {
            let listing = self.list.listing();
            let scope = match listing.branches[row.branch_index].heading {
                Heading::Group(_) => " with this change",
                _ => " under this heading",
            };
            let confirmation =
                self.build_entries_confirmation(listing.get_branch_entries(row.branch_index), decision, scope);
            return self.open_confirmation(confirmation);
        }
        match self.decisions.prepare_decision(self.project.catalog(), item, decision, self.now) {
            Ok((target, review)) => {
                self.submit_decision(vec![target], review);
                self.list.advance_selection(self.project.catalog());
            }
            Err(message) => self.input.set_status_message(message),
        }
    }

    pub(super) fn approve_in_bulk(&mut self, command: Command) {
        let Some(item) = self.displayed_item() else { return };
        let (catalog, decision) = (self.project.catalog(), Decision::Approved);
        let confirmation = match command {
            Command::ApproveStory => {
                let scope = item.id.story().map(|story| format!(" in {story}")).unwrap_or_default();
                Confirmation::new(catalog, catalog.get_section_items(&item.id.section()), decision, &scope)
            }
            Command::ApproveGroup => {
                let scope = match catalog.items().filter(|item| item.signature == ChangeSignature::Pending).count() {
                    0 => " with this change".into(),
                    pending_count => format!(" with this change ({pending_count} not grouped yet)"),
                };
                Confirmation::new(catalog, catalog.iter_group_items(item), decision, &scope)
            }
            _ => {
                let scope = if self.list.options().filter.is_active() { " under the filter" } else { "" };
                self.build_entries_confirmation(&self.list.listing().entries, decision, scope)
            }
        };
        self.open_confirmation(confirmation);
    }

    pub(super) fn submit_confirmed_decision(&mut self, Confirmation { targets, decision, .. }: Confirmation) {
        let note = self.displayed_item().and_then(|item| self.decisions.get_draft_note(item)).cloned();
        self.submit_decision(targets, Review { decision, note });
        self.list.advance_selection(self.project.catalog());
    }

    pub(super) fn open_note_prompt(&mut self) {
        let prompt = self.displayed_item().and_then(|item| {
            let text = self.decisions.get_note(self.project.catalog(), item).cloned().unwrap_or_default();
            Some(Prompt::Note { subject: item.subject()?.clone(), text })
        });
        match prompt {
            Some(prompt) => self.input.open_prompt(prompt),
            None => self
                .input
                .set_status_message(StatusMessage::info("A note requires a decision, and this item cannot be decided")),
        }
    }

    /// Replaces the note of the review of `subject`, or its draft note if it is undecided.
    pub(super) fn save_note(&mut self, subject: Subject, text: &str) {
        let note = Some(text.trim().to_owned()).filter(|note| !note.is_empty());
        let catalog = self.project.catalog();
        let item = catalog.items().find(|item| item.subject() == Some(&subject));
        match item.and_then(|item| Some((item.to_decision_target()?, catalog.get_review(item)?))) {
            Some((_, review)) if review.note == note => {}
            Some((target, review)) => self.submit_decision(vec![target], Review { decision: review.decision, note }),
            None => {
                if note.is_some() {
                    self.input.set_status_message(StatusMessage::info("The note will be saved with your decision"));
                }
                self.decisions.set_draft_note(subject, note);
            }
        }
    }

    pub(super) fn move_history(&mut self, direction: HistoryDirection) {
        let effect = self.project.build_store_effect(StoreRequest::MoveHistory(direction));
        self.decisions.set_history_move_pending(effect.is_some());
        self.effects.extend(effect);
    }

    pub(super) fn handle_store_response(&mut self, response: StoreResponse) {
        let result = match response {
            StoreResponse::Decided(subjects, review, result) => {
                self.project.catalog_mut().set_decision_pending(&subjects, false);
                result.map(|result| {
                    self.input.set_status_message(self.decisions.complete_decision(review.decision, &result));
                    let reviews = result.applied.into_iter().map(|subject| (subject, Some(review.clone())));
                    self.project.catalog_mut().update_reviews(reviews);
                })
            }
            StoreResponse::HistoryMoved(direction, result) => {
                self.decisions.set_history_move_pending(false);
                result.map(|restored| {
                    self.input.set_status_message(describe_history_move(direction, restored.as_ref()));
                    self.apply_restored_reviews(restored.unwrap_or_default());
                })
            }
            StoreResponse::ActiveReviews(result) => {
                result.map(|reviews| self.project.catalog_mut().replace_reviews(reviews))
            }
        };
        if let Err(error) = result {
            self.input.set_status_message(StatusMessage::error(format_error(&error)));
        }
        let revoked_stories = self.project.catalog_mut().clear_revoked_approvals();
        if !revoked_stories.is_empty() {
            self.effects.push(Effect::Session(SessionCommand::Rerun(revoked_stories)));
        }
        self.list.mark_stale();
    }

    fn build_entries_confirmation(
        &self,
        entries: &[Entry],
        decision: Decision,
        scope: &str,
    ) -> Result<Confirmation, StatusMessage> {
        let ids: HashSet<_> = entries.iter().map(|entry| &entry.id).collect();
        let catalog = self.project.catalog();
        Confirmation::new(catalog, catalog.items().filter(|item| ids.contains(&item.id)), decision, scope)
    }

    fn open_confirmation(&mut self, confirmation: Result<Confirmation, StatusMessage>) {
        match confirmation {
            Ok(confirmation) => self.input.open_prompt(Prompt::Confirm(confirmation)),
            Err(message) => self.input.set_status_message(message),
        }
    }

    fn submit_decision(&mut self, targets: Vec<DecisionTarget>, review: Review) {
        self.project.catalog_mut().set_decision_pending(targets.iter().map(|target| &target.subject), true);
        self.list.mark_stale();
        self.effects.extend(self.project.build_store_effect(StoreRequest::Decide(targets, review)));
    }

    /// Applies the result of an undo or a redo, and selects the first item that it changed.
    fn apply_restored_reviews(&mut self, restored: RestoredReviews) {
        let mut unlisted_subjects: HashSet<_> = restored.iter().map(|(subject, _)| subject).collect();
        let mut first_id = None;
        for item in self.project.catalog().items() {
            if item.subject().is_some_and(|subject| unlisted_subjects.remove(subject)) {
                first_id.get_or_insert(&item.id);
            }
        }
        if let Some(id) = first_id {
            self.list.select_item(id.clone());
        }
        // These subjects have been rerun since the decision, against a baseline that has just been replaced.
        if !unlisted_subjects.is_empty() {
            let stories = unlisted_subjects.into_iter().map(|subject| match subject {
                Subject::Capture { case_id, .. } => Some(case_id.story.clone()),
                _ => None,
            });
            let command = stories.collect::<Option<_>>().map_or(SessionCommand::RerunAll, SessionCommand::Rerun);
            self.effects.push(Effect::Session(command));
            self.list.enable_auto_select();
        }
        self.project.catalog_mut().update_reviews(restored);
    }
}
