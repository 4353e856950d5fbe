//! Loads keymaps: the built-in ones, and a user's file that overrides them.

use std::path::{Path, PathBuf};

use miette::{Result, bail, miette};
use serde::Deserialize;
use toml::Spanned;

use super::{
    bindings::{BindingTable, Bindings},
    command::{Command, PromptCommand},
};
use crate::{
    diagnostics::{Problem, Problems, sanitize_line},
    sys::fs::{files, paths::get_user_directory},
};

const BUILT_IN_KEYMAPS: [(&str, &str); 3] = [
    ("default", include_str!("../../../keymaps/default.toml")),
    ("vim", include_str!("../../../keymaps/vim.toml")),
    ("emacs", include_str!("../../../keymaps/emacs.toml")),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KeymapFile {
    extends: Option<Spanned<String>>,
    #[serde(default)]
    keys: BindingTable,
    #[serde(default)]
    prompt: BindingTable,
}

#[derive(Debug, Default)]
pub(crate) struct Keymap {
    pub keys: Bindings<Command>,
    pub prompt: Bindings<PromptCommand>,
}

impl Keymap {
    /// Loads a built-in keymap by name, or a file by path. With `None`, loads the user's keymap file if it exists.
    pub(crate) fn load(name_or_path: Option<&str>) -> Result<Self> {
        let path = match name_or_path {
            Some(name) if find_built_in_source(name).is_some() => return Self::load_built_in(name),
            Some(path) if Path::new(path).exists() => PathBuf::from(path),
            Some(other) => {
                bail!("there is no keymap `{}`: use default, vim, emacs or a file's path", sanitize_line(other));
            }
            None => match get_user_directory("XDG_CONFIG_HOME", ".config")
                .map(|directory| directory.join("keymap.toml"))
                .filter(|path| path.exists())
            {
                Some(path) => path,
                None => return Self::load_built_in("default"),
            },
        };
        let text = files::read_text(&path, files::MAX_SOURCE_BYTES)?;
        Ok(Self::parse(&path, &text, Some("default")).map_err(Problems::from)?)
    }

    pub(crate) fn load_built_in(name: &str) -> Result<Self> {
        let text = find_built_in_source(name)
            .ok_or_else(|| miette!("`{}` is not default, vim or emacs", sanitize_line(name)))?;
        Ok(Self::parse(name.as_ref(), text, (name != "default").then_some("default")).map_err(Problems::from)?)
    }

    /// Applies the bindings in `text` on top of the keymap that it `extends`, which defaults to `base`.
    fn parse(path: &Path, text: &str, base: Option<&str>) -> Result<Self, Problem> {
        let file: KeymapFile = toml::from_str(text).map_err(|error| Problem::from_toml_error(path, text, &error))?;
        let extended = file.extends.as_ref().map(|name| (name.get_ref().as_str(), name.span().start));
        let mut keymap = match extended.or(base.zip(Some(0))) {
            Some((name, offset)) => {
                Self::load_built_in(name).map_err(|error| Problem::at_offset(path, text, offset, error))?
            }
            None => Self::default(),
        };
        let bind_result = keymap.keys.apply_table(&file.keys).and_then(|()| keymap.prompt.apply_table(&file.prompt));
        bind_result.map_err(|(offset, message)| Problem::at_offset(path, text, offset, message))?;
        if keymap.keys.get_first_label(Command::Quit).is_none() {
            return Err(Problem::new(path, "`quit` needs a key"));
        }
        Ok(keymap)
    }
}

fn find_built_in_source(name: &str) -> Option<&'static str> {
    BUILT_IN_KEYMAPS.iter().find(|(candidate, _)| *candidate == name).map(|(_, text)| *text)
}

#[cfg(test)]
mod tests {
    use super::{super::command::BindableCommand, *};

    fn parse_user_keymap(text: &str) -> Result<Keymap, Problem> {
        Keymap::parse("mine.toml".as_ref(), text, Some("default"))
    }

    #[test]
    fn every_built_in_keymap_binds_every_command() {
        for (name, _) in BUILT_IN_KEYMAPS {
            let keymap = Keymap::load_built_in(name).unwrap();
            assert!(
                Command::NAMES.iter().all(|(command, _)| keymap.keys.get_first_label(*command).is_some()),
                "{name}"
            );
            assert!(
                PromptCommand::NAMES.iter().all(|(command, _)| keymap.prompt.get_first_label(*command).is_some()),
                "{name}"
            );
        }
    }

    /// The commands for the key presses in `text`, with a user keymap that extends `vim`.
    fn match_keys(text: &str) -> Vec<Command> {
        let keys = parse_user_keymap("extends = 'vim'\n[keys]\napprove = 'r'\nreject = ['x', 'Ctrl+x']").unwrap().keys;
        let mut pending_keys = Vec::new();
        text.chars().filter_map(|character| keys.match_key(&mut pending_keys, character.into())).collect()
    }

    #[test]
    fn a_user_keymap_overrides_bindings_of_the_keymap_that_it_extends() {
        assert_eq!(match_keys("rxagg"), [Command::Approve, Command::Reject, Command::First]);
    }

    #[test]
    fn an_unbound_sequence_produces_no_command() {
        assert_eq!(match_keys("gr"), []);
    }

    #[test]
    fn an_invalid_binding_is_reported_with_its_line_number() {
        for (text, expected) in [
            ("[keys]\naprove = 'y'", "mine.toml:2:10: unknown command `aprove`; did you mean `approve`?"),
            ("[keys]\n\nundo = 'Hyper+u'", "mine.toml:3:8: `Hyper+u`, for `undo`, is not a key"),
            ("[keys]\nreject = 'a'", "mine.toml:2:10: `a`, for `reject`, conflicts with `a`, for `approve`"),
            ("[keys]\nfirst = 'g g'", "`g g`, for `first`, conflicts with `g`, for `approve-group`"),
            ("[keys]\nundo = 3", "mine.toml:2:8: expected a key in quotes"),
            ("[keys]\nquit = []", "`quit` needs a key"),
            ("extends = 'nano'", "mine.toml:1:11: `nano` is not default, vim or emacs"),
            ("[kyes]", "mine.toml:1:2: unknown key `kyes`; did you mean `keys`?"),
        ] {
            let error = parse_user_keymap(text).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
