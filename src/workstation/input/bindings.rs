//! Maps key sequences to commands for one table of a keymap.

use std::collections::BTreeMap;

use keybinds::{KeyInput, KeySeq};
use miette::Result;
use serde::Deserialize;
use toml::Spanned;

use super::command::BindableCommand;
use crate::diagnostics::format_unknown_name;

pub(crate) type BindingTable = BTreeMap<String, Spanned<KeyList>>;

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a key in quotes, or a list of them")]
pub(crate) enum KeyList {
    One(String),
    Many(Vec<String>),
}

impl KeyList {
    fn as_slice(&self) -> &[String] {
        match self {
            Self::One(key) => std::slice::from_ref(key),
            Self::Many(keys) => keys,
        }
    }
}

/// The bindings of one table. No sequence is a prefix of another, so matching needs no timeout.
#[derive(Debug)]
pub(crate) struct Bindings<C>(Vec<(KeySeq, C)>);

impl<C> Default for Bindings<C> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<C: BindableCommand> Bindings<C> {
    /// Appends `key` to `pending_keys`, and returns the command if they now form a complete sequence.
    pub(crate) fn match_key(&self, pending_keys: &mut Vec<KeyInput>, key: KeyInput) -> Option<C> {
        pending_keys.push(key);
        match self.0.iter().find(|(keys, _)| keys.as_slice().starts_with(pending_keys)) {
            Some((keys, _)) if keys.as_slice().len() > pending_keys.len() => None,
            binding => {
                pending_keys.clear();
                binding.map(|(_, command)| *command)
            }
        }
    }

    /// The display label of each key sequence bound to `command`.
    pub(crate) fn get_labels(&self, command: C) -> impl Iterator<Item = String> {
        self.0
            .iter()
            .filter(move |(_, bound_command)| *bound_command == command)
            .map(|(keys, _)| keys.to_string().replace("Plus", "+"))
    }

    pub(crate) fn get_first_label(&self, command: C) -> Option<String> {
        self.get_labels(command).next()
    }

    /// Replaces the bindings of each command in `table`. An error includes its byte offset in the file.
    pub(crate) fn apply_table(&mut self, table: &BindingTable) -> Result<(), (usize, String)> {
        self.0.retain(|(_, command)| !table.contains_key(get_command_name(*command)));
        for (name, keys) in table {
            let bind_keys = |command| keys.get_ref().as_slice().iter().try_for_each(|key| self.bind_key(key, command));
            parse_command(name).and_then(bind_keys).map_err(|error| (keys.span().start, error))?;
        }
        Ok(())
    }

    fn bind_key(&mut self, key: &str, command: C) -> Result<(), String> {
        let name = get_command_name(command);
        let keys: KeySeq = key.parse().map_err(|error| {
            format!("`{key}`, for `{name}`, is not a key ({error}): write it like `x`, `Ctrl+x`, `Enter` or `g g`")
        })?;
        let overlaps = |other: &KeySeq| other.as_slice().iter().zip(keys.as_slice()).all(|(a, b)| a == b);
        if let Some((existing_keys, existing_command)) = self.0.iter().find(|(other, _)| overlaps(other)) {
            let existing_command = get_command_name(*existing_command);
            return Err(format!(
                "`{keys}`, for `{name}`, conflicts with `{existing_keys}`, for `{existing_command}`: give one of them another key, or []"
            ));
        }
        self.0.push((keys, command));
        Ok(())
    }
}

fn get_command_name<C: BindableCommand>(command: C) -> &'static str {
    C::NAMES.iter().find(|(candidate, _)| *candidate == command).map_or("", |(_, name)| name)
}

fn parse_command<C: BindableCommand>(name: &str) -> Result<C, String> {
    C::NAMES
        .iter()
        .find(|(_, candidate)| *candidate == name)
        .map(|(command, _)| *command)
        .ok_or_else(|| format_unknown_name("command", name, C::NAMES.iter().map(|(_, candidate)| *candidate)))
}
