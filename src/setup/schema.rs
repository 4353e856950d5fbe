//! JSON Schemas for user-written files, generated from the types that deserialize them.

use std::path::{Path, PathBuf};

use schemars::generate::SchemaSettings;

use crate::{
    config::{Config, ConfigFile},
    suite::{Action, StoryFile},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum SchemaKind {
    Action,
    Story,
    Config,
}

impl SchemaKind {
    pub(crate) const ALL: [Self; 3] = [Self::Action, Self::Story, Self::Config];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Action => "action",
            Self::Story => "story",
            Self::Config => "config",
        }
    }

    pub(crate) fn file_name(self) -> String {
        format!("{}.schema.json", self.name())
    }

    /// Returns the schema's path in a project. It is beside the stories directory, because every JSON file inside
    /// that directory is loaded as a story.
    pub(crate) fn get_path(self, Config { root, paths, .. }: &Config) -> PathBuf {
        let is_usable_parent = |directory: &&Path| {
            directory.starts_with(root) && directory != root && !directory.starts_with(&paths.actions)
        };
        let parent = paths.stories.parent().filter(is_usable_parent);
        parent.map_or_else(|| root.join(".retake-schemas"), |parent| parent.join("schemas")).join(self.file_name())
    }

    pub(crate) fn generate_json(self) -> String {
        // The latest draft that both VS Code and the TOML language servers fully support.
        let generator = SchemaSettings::draft07().into_generator();
        let mut schema = match self {
            Self::Action => generator.into_root_schema_for::<Action>(),
            Self::Story => generator.into_root_schema_for::<StoryFile>(),
            Self::Config => generator.into_root_schema_for::<ConfigFile>(),
        };
        schema.insert("title".into(), format!("Retake {}", self.name()).into());
        // VS Code's keywords for the JSON extensions that Retake's parser accepts.
        for keyword in ["allowComments", "allowTrailingCommas"] {
            schema.insert(keyword.into(), true.into());
        }
        format!("{:#}\n", schema.as_value())
    }
}
