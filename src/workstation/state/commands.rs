//! Dispatches key presses and commands to the parts of the state.

use keybinds::{Key, KeyInput};
use tracing::debug;

use super::{
    State,
    event::Effect,
    input::{KeyAction, Page, Prompt},
    status_message::StatusMessage,
};
use crate::{
    model::Decision,
    workstation::{
        input::{Command, PromptCommand, TextEdit},
        model::Item,
        workers::HistoryDirection,
    },
};

impl State {
    pub(super) fn handle_key(&mut self, key: KeyInput) {
        self.input.clear_status_message();
        match self.input.translate_key(key, self.project.unconfirmed_server().is_some()) {
            Some(KeyAction::InsertChar(character)) => self.edit_text(TextEdit::Insert(&character.to_string())),
            Some(KeyAction::PromptCommand(command)) => self.handle_prompt_command(command),
            Some(KeyAction::Command(command)) => self.handle_command(command),
            Some(KeyAction::EscapeThenCommand(command)) => {
                self.handle_key(Key::Esc.into());
                self.handle_input(|state| state.handle_command(command));
            }
            None => {}
        }
    }

    /// Edits the text of the open prompt, if it has any.
    pub(super) fn edit_text(&mut self, edit: TextEdit) {
        match self.input.prompt() {
            Some(Prompt::Find) => self.list.edit_query(self.project.catalog(), edit),
            _ => self.input.edit_note(edit),
        }
    }

    pub(super) fn handle_command(&mut self, command: Command) {
        debug!(?command, item = self.displayed_item().map(Item::format_title), "handling a command");
        match command {
            Command::Quit => self.effects.push(Effect::Quit),
            Command::Suspend => self.effects.push(Effect::Suspend),
            Command::Redraw => self.effects.push(Effect::Redraw),
            Command::Help => self.input.toggle_page(Page::Help),
            Command::Details => self.input.toggle_page(Page::Details),
            Command::ServerLog => self.input.toggle_page(Page::ServerLog),
            // A page hides the images, so decisions are disabled while it is open.
            _ if self.input.page().is_some() => self.handle_page_command(command),
            _ => self.handle_review_command(command),
        }
    }

    fn handle_prompt_command(&mut self, command: PromptCommand) {
        use PromptCommand::*;
        debug!(?command, "handling a prompt command");
        match command {
            Accept | Cancel if self.project.unconfirmed_server().is_some() => {
                self.effects.push(self.project.confirm_server(command == Accept));
            }
            Accept => match self.input.take_prompt() {
                Some(Prompt::Note { subject, text }) => self.save_note(subject, &text),
                Some(Prompt::Confirm(confirmation)) => self.submit_confirmed_decision(confirmation),
                Some(Prompt::Find) | None => {}
            },
            Cancel => {
                if let Some(Prompt::Find) = self.input.take_prompt() {
                    self.list.edit_query(self.project.catalog(), TextEdit::Clear);
                }
            }
            Down => self.list.move_selection(1),
            Up => self.list.move_selection(-1),
            DeleteChar => self.edit_text(TextEdit::DeleteChar),
            DeleteWord => self.edit_text(TextEdit::DeleteWord),
            Clear => self.edit_text(TextEdit::Clear),
            Suspend => self.effects.push(Effect::Suspend),
            Quit => self.effects.push(Effect::Quit),
        }
    }

    fn handle_page_command(&mut self, command: Command) {
        match command {
            Command::Back => self.input.close_page(),
            Command::PanDown => self.input.scroll_page(1),
            Command::PanUp => self.input.scroll_page(-1),
            _ => self.input.scroll_page(self.get_row_delta(command)),
        }
    }

    fn handle_review_command(&mut self, command: Command) {
        use Command::*;
        match command {
            Approve => self.decide_selection(Decision::Approved),
            Reject => self.decide_selection(Decision::Rejected),
            EditNote => self.open_note_prompt(),
            ApproveStory | ApproveGroup | ApproveAll => self.approve_in_bulk(command),
            Undo => self.move_history(HistoryDirection::Undo),
            Redo => self.move_history(HistoryDirection::Redo),
            Down | Up | PageDown | PageUp | First | Last => self.list.move_selection(self.get_row_delta(command)),
            NextUndecided | PreviousUndecided => {
                if !self.list.select_undecided(command == NextUndecided) {
                    self.input.set_status_message(StatusMessage::info("Nothing else here needs a decision"));
                }
            }
            ToggleBranch => self.list.toggle_branch(),
            Find => {
                self.input.open_prompt(Prompt::Find);
                self.edit_text(TextEdit::Clear);
            }
            FilterStatus => self.list.cycle_status_filter(self.project.catalog()),
            ToggleGrouping => self.list.toggle_grouping(self.project.catalog()),
            Back => self.list.clear_filter(self.project.catalog()),
            NextChange | PreviousChange => self.select_adjacent_change(command == NextChange),
            CycleView | Flip | ShowBaseline | ShowActual | ShowDiff | ShowAria | SlideLeft | SlideRight
            | ToggleOutlines | ToggleList | ToggleZoom | ZoomIn | ZoomOut | ZoomFullPage | PanLeft | PanDown
            | PanUp | PanRight => self.viewer.apply_command(command),
            Rerun | RerunFailed | RerunAll => {
                if let Some(message) = self.project.request_rerun(command, self.list.displayed_id(), &mut self.effects)
                {
                    self.input.set_status_message(message);
                }
            }
            OpenEditor => self.open_editor(),
            OpenImage => self.open_image(),
            Quit | Suspend | Redraw | Help | Details | ServerLog => {}
        }
    }

    /// The number of rows that a movement `command` moves down by. It is 0 for any other command.
    fn get_row_delta(&self, command: Command) -> isize {
        let page_size = isize::from(self.compute_screen_layout().body.height.saturating_sub(3).max(1).cast_signed());
        match command {
            Command::Down => 1,
            Command::Up => -1,
            Command::PageDown => page_size,
            Command::PageUp => -page_size,
            Command::Last => isize::MAX,
            Command::First => -isize::MAX,
            _ => 0,
        }
    }

    /// Selects the adjacent region. After the last one, selects the next undecided capture, or else wraps around.
    fn select_adjacent_change(&mut self, forward: bool) {
        if !self.viewer.select_adjacent_region(forward) && !self.list.select_undecided(forward) {
            self.viewer.wrap_region_selection(forward);
        }
    }

    fn open_editor(&mut self) {
        match self.displayed_item().and_then(|item| self.project.find_source_location(item)) {
            Some((path, line)) => self.effects.push(Effect::OpenEditor(path, line)),
            None => self.input.set_status_message(StatusMessage::info("This has no story file in this checkout")),
        }
    }

    fn open_image(&mut self) {
        let Some(images) = self.displayed_item().and_then(Item::get_images) else {
            return self.input.set_status_message(StatusMessage::info("This has no image"));
        };
        let file = images.get_file(self.viewer.get_primary_image_kind()).unwrap_or(images.files[0].1).clone();
        self.effects.push(Effect::OpenImage(file));
    }
}
