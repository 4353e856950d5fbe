//! The workstation's state. An [`Event`] updates it and queues [`Effect`]s. This module never accesses
//! files, processes or the terminal.
//!
//! [`State`] coordinates five parts that do not refer to each other. Its handlers are in this file, and in
//! `commands`, `mouse` and `review`.

mod commands;
mod confirmation;
mod decision;
mod event;
mod input;
mod list;
mod live;
mod mouse;
mod pane_images;
mod project;
mod review;
mod status_message;
mod viewer;

use std::time::Instant;

use ratatui::layout::Rect;

pub(crate) use self::input::Page;
pub(crate) use self::{
    decision::DecisionState,
    event::{Effect, Event},
    input::{InputState, Prompt},
    list::ListState,
    live::LiveState,
    project::ProjectState,
    status_message::MessageLevel,
    viewer::ViewerState,
};
use self::{decision::DisplayChange, project::SessionUpdate, status_message::StatusMessage};
use super::{
    graphics::Graphics,
    input::{Keymap, TextEdit},
    model::Item,
    viewer::ScreenLayout,
};
use crate::{
    check::ContractChange,
    watch::{SessionCommand, SessionEvent},
};

pub(crate) struct State {
    project: ProjectState,
    list: ListState,
    viewer: ViewerState,
    input: InputState,
    decisions: DecisionState,
    /// The time of the current event or frame.
    now: Instant,
    effects: Vec<Effect>,
}

impl State {
    pub(crate) fn new(project: ProjectState, keymap: Keymap, graphics: Graphics, window: Rect) -> Self {
        Self {
            effects: project.build_grouping_effects(),
            project,
            list: ListState::new(),
            viewer: ViewerState::new(graphics, window),
            input: InputState::new(keymap),
            decisions: DecisionState::default(),
            now: Instant::now(),
        }
    }

    pub(crate) fn project(&self) -> &ProjectState {
        &self.project
    }

    pub(crate) fn list(&self) -> &ListState {
        &self.list
    }

    pub(crate) fn viewer(&self) -> &ViewerState {
        &self.viewer
    }

    pub(crate) fn input(&self) -> &InputState {
        &self.input
    }

    pub(crate) fn decisions(&self) -> &DecisionState {
        &self.decisions
    }

    pub(crate) fn into_project(self) -> ProjectState {
        self.project
    }

    /// The selected item, or the one displayed for the selected heading.
    pub(crate) fn displayed_item(&self) -> Option<&Item> {
        self.list.get_displayed_item(self.project.catalog())
    }

    pub(crate) fn compute_screen_layout(&self) -> ScreenLayout {
        self.viewer.compute_screen_layout(self.displayed_item())
    }

    /// Whether input must stay unread, because it would apply to a selection that is about to move.
    pub(crate) fn is_input_blocked(&self) -> bool {
        self.decisions.is_history_move_pending()
    }

    pub(crate) fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub(crate) fn handle_event(&mut self, event: Event, now: Instant) {
        self.now = now;
        match event {
            Event::Key(key) => self.handle_input(|state| state.handle_key(key)),
            Event::Paste(text) => self.handle_input(|state| state.edit_text(TextEdit::Insert(&text))),
            Event::Mouse(mouse) => self.handle_input(|state| state.handle_mouse(mouse)),
            Event::Resize(window, cell_size) => self.viewer.resize_window(window, cell_size),
            Event::Session(event) => self.handle_session_event(event),
            Event::Store(response) => self.handle_store_response(response),
            Event::Contract(result) => self.handle_contract_result(result),
            Event::Rendered(request, result) => self.viewer.insert_image(request, result),
            Event::AriaDiffed(pair, diff) => self.viewer.set_aria_diff(&pair, diff),
            Event::Grouped(job, signature) => {
                let is_applied = self.project.catalog_mut().set_signature(&job.id, &job.subject, signature);
                if is_applied && self.list.options().group_by_change {
                    self.list.mark_stale();
                }
            }
            Event::EffectFailed(error) => self.input.set_status_message(StatusMessage::error(error)),
        }
    }

    /// Updates the list and the images from the events handled so far. Must be called before drawing.
    pub(crate) fn prepare_frame(&mut self, now: Instant) {
        self.now = now;
        self.refresh_display();
    }

    /// Clamps the scroll offset of the visible text to `max_scroll`, which the view computes.
    pub(crate) fn clamp_scroll(&mut self, max_scroll: usize) {
        match self.input.page() {
            Some(_) => self.input.clamp_page_scroll(max_scroll),
            None => self.viewer.clamp_aria_scroll(max_scroll),
        }
    }

    /// Updates the list, then runs `handler`. An item that this update selected was never drawn, so it
    /// cannot be decided yet.
    fn handle_input(&mut self, handler: impl FnOnce(&mut Self)) {
        let was_auto_selecting = self.list.is_auto_selecting();
        if self.refresh_display().is_some() && was_auto_selecting {
            self.decisions.start_guard_interval(self.now);
        }
        self.list.end_initial_selection();
        handler(self);
    }

    /// Returns how the displayed item has changed since the last call.
    fn refresh_display(&mut self) -> Option<DisplayChange> {
        self.list.refresh_listing(self.project.catalog());
        self.list.scroll_to_selection(self.compute_screen_layout().list_rows_area().height.into());

        let catalog = self.project.catalog();
        let item = self.list.get_displayed_item(catalog);
        let change = self.decisions.track_displayed_item(item, self.list.is_auto_selecting(), self.now);
        match change {
            Some(DisplayChange::Rerun) => self.viewer.reset_for_rerun(self.now),
            Some(DisplayChange::OtherItem) => {
                self.viewer.reset_for_next_item(self.now);
                let story = item.and_then(|item| item.id.story());
                self.effects.extend(story.map(|story| Effect::Session(SessionCommand::Select(story.clone()))));
            }
            None => {}
        }
        self.effects.extend(self.viewer.update_aria_files(item));
        let prefetch_items = self.list.iter_likely_next_ids().filter_map(|id| catalog.get_item(id));
        self.effects.extend(self.viewer.update_images(item, prefetch_items, self.now));
        change
    }

    fn handle_session_event(&mut self, event: SessionEvent) {
        match self.project.handle_session_event(event, &mut self.effects) {
            SessionUpdate::CatalogUnchanged => return,
            SessionUpdate::Notice(text) => return self.input.set_status_message(StatusMessage::info(text)),
            SessionUpdate::CatalogChanged => {}
            SessionUpdate::ActionFinished => self.viewer.clear_render_failures(),
            SessionUpdate::FilesEdited => {
                // The user edited a file, and will return to review the resulting changes.
                if self.input.prompt().is_none() {
                    self.list.enable_auto_select();
                }
                self.decisions.clear_expected_decision();
                self.input.clear_status_message();
            }
        }
        self.list.mark_stale();
    }

    fn handle_contract_result(&mut self, result: miette::Result<Vec<ContractChange>>) {
        let is_user_idle = self.input.prompt().is_none() && !self.displayed_item().is_some_and(Item::needs_decision);
        let Some(update) = self.project.apply_contract_result(result, &mut self.effects) else { return };
        if update.has_new_finding && is_user_idle {
            self.list.enable_auto_select();
        }
        self.list.mark_stale();
    }
}
