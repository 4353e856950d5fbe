//! The input mode, which is an open prompt, a text page or neither, and the status line's message.
//! Translates key presses for that mode.

use keybinds::{Key, KeyInput, Mods};

use super::{
    confirmation::Confirmation,
    status_message::{MessageLevel, StatusMessage},
};
use crate::{
    store::Subject,
    workstation::input::{Command, Keymap, PromptCommand, TextEdit},
};

const MAX_NOTE_CHARS: usize = 2000;

/// A prompt on the status line. It receives all key presses.
pub(crate) enum Prompt {
    /// Its text is the list's search query.
    Find,
    Note {
        subject: Subject,
        text: String,
    },
    Confirm(Confirmation),
}

/// A text page that replaces the list and the images.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Page {
    Help,
    Details,
    ServerLog,
}

/// The meaning of a key press.
pub(crate) enum KeyAction {
    InsertChar(char),
    PromptCommand(PromptCommand),
    Command(Command),
    /// A press of Esc, followed by a command.
    EscapeThenCommand(Command),
}

pub(crate) struct InputState {
    keymap: Keymap,
    /// The keys of an incomplete key sequence.
    pending_keys: Vec<KeyInput>,
    prompt: Option<Prompt>,
    /// The open page and its scroll offset in lines.
    page: Option<(Page, usize)>,
    status_message: Option<StatusMessage>,
}

impl InputState {
    pub(crate) fn new(keymap: Keymap) -> Self {
        Self { keymap, pending_keys: Vec::new(), prompt: None, page: None, status_message: None }
    }

    pub(crate) fn keymap(&self) -> &Keymap {
        &self.keymap
    }

    pub(crate) fn pending_keys(&self) -> &[KeyInput] {
        &self.pending_keys
    }

    pub(crate) fn prompt(&self) -> Option<&Prompt> {
        self.prompt.as_ref()
    }

    pub(crate) fn page(&self) -> Option<(Page, usize)> {
        self.page
    }

    pub(crate) fn status_message(&self) -> Option<&StatusMessage> {
        self.status_message.as_ref()
    }

    /// Returns `None` if `key` is unbound, or starts a key sequence. While `is_confirming_server` is true, only the
    /// prompt's bindings apply.
    pub(crate) fn translate_key(&mut self, key: KeyInput, is_confirming_server: bool) -> Option<KeyAction> {
        let is_text_input = !is_confirming_server && matches!(self.prompt, Some(Prompt::Find | Prompt::Note { .. }));
        if let (Key::Char(character), Mods::NONE, true) = (key.key(), key.mods(), is_text_input) {
            return Some(KeyAction::InsertChar(character));
        }
        let action = if self.prompt.is_some() || is_confirming_server {
            self.keymap.prompt.match_key(&mut self.pending_keys, key).map(KeyAction::PromptCommand)
        } else {
            self.keymap.keys.match_key(&mut self.pending_keys, key).map(KeyAction::Command)
        };
        action.or_else(|| self.match_escape_prefix(key).map(KeyAction::EscapeThenCommand))
    }

    pub(crate) fn open_prompt(&mut self, prompt: Prompt) {
        self.prompt = Some(prompt);
    }

    pub(crate) fn take_prompt(&mut self) -> Option<Prompt> {
        self.prompt.take()
    }

    /// Does nothing unless the note prompt is open.
    pub(crate) fn edit_note(&mut self, edit: TextEdit) {
        if let Some(Prompt::Note { text, .. }) = &mut self.prompt {
            edit.apply_to(text, MAX_NOTE_CHARS);
        }
    }

    pub(crate) fn toggle_page(&mut self, page: Page) {
        self.page = self.page.is_none_or(|(open_page, _)| open_page != page).then_some((page, 0));
    }

    pub(crate) fn close_page(&mut self) {
        self.page = None;
    }

    /// A positive `line_delta` scrolls down.
    pub(crate) fn scroll_page(&mut self, line_delta: isize) {
        if let Some((page, scroll)) = &mut self.page {
            // The log's scroll offset is measured from its end.
            *scroll = scroll.saturating_add_signed(if *page == Page::ServerLog { -line_delta } else { line_delta });
        }
    }

    pub(crate) fn clamp_page_scroll(&mut self, max_scroll: usize) {
        if let Some((_, scroll)) = &mut self.page {
            *scroll = max_scroll.min(*scroll);
        }
    }

    /// A success does not replace an error, which stays visible until the next key press.
    pub(crate) fn set_status_message(&mut self, message: StatusMessage) {
        let has_error = self.status_message.as_ref().is_some_and(|current| current.level == MessageLevel::Error);
        if !(has_error && message.level == MessageLevel::Success) {
            self.status_message = Some(message);
        }
    }

    pub(crate) fn clear_status_message(&mut self) {
        self.status_message = None;
    }

    /// Terminals encode Esc followed quickly by a character the same as Alt with that character. The input may also
    /// be a typo, so only non-destructive commands are matched this way.
    fn match_escape_prefix(&self, key: KeyInput) -> Option<Command> {
        let (Key::Char(character), Mods::ALT, true) = (key.key(), key.mods(), self.pending_keys.is_empty()) else {
            return None;
        };
        let command = self.keymap.keys.match_key(&mut Vec::new(), character.into());
        command.filter(|command| matches!(command, Command::Quit | Command::Find | Command::Help))
    }
}
