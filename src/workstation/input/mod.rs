//! Defines the commands, the keymaps that bind keys to them, and the edits to a line of text input.

mod bindings;
mod command;
mod keymap;
mod text_edit;

#[cfg(test)]
pub(crate) use self::command::BindableCommand;
pub(crate) use self::command::Command;
pub(crate) use self::{command::PromptCommand, keymap::Keymap, text_edit::TextEdit};
