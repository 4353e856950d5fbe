//! Writes a project's initial files. An existing file is never overwritten.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use ignore::gitignore::Gitignore;
use miette::{IntoDiagnostic, Result};
use serde_json::{Value, json};

use super::{
    detect::{DetectedApp, Target},
    event::{FileStatus, InitEvent},
};
use crate::{
    config::{self, Config},
    setup::schema::SchemaKind,
    sys::fs::{
        files::{self, PathContext},
        paths::make_relative,
    },
};

const CONFIG_HEADER: &str = include_str!("../../../assets/setup/header.toml");
const CONFIG_EXAMPLE_OPTIONS: &str = include_str!("../../../assets/setup/options.toml");
const EDITOR_SETTINGS_PATH: &str = ".vscode/settings.json";

pub(crate) struct Scaffold {
    pub config: Config,
    pub on_event: fn(InitEvent<'_>),
}

impl Scaffold {
    /// For a project that already has a config.
    pub(crate) fn from_existing(config: Config, on_event: fn(InitEvent<'_>)) -> Self {
        on_event(InitEvent::File(FileStatus::Kept, config.to_relative_path(&config.path)));
        Self { config, on_event }
    }

    pub(crate) fn from_detected(path: &Path, detected: &DetectedApp, on_event: fn(InitEvent<'_>)) -> Result<Self> {
        let mut keys = match &detected.target {
            Target::Url(url) => json!({ "baseUrl": url }),
            Target::Directory(directory) => json!({ "serve": directory }),
        };
        if detected.storybook {
            keys["storybook"] = true.into();
        }
        let mut tables = json!({});
        // A second config in a directory must not share the first one's baselines.
        if !path.ends_with(config::FILE_NAME) {
            let directory_prefix = path.file_stem().unwrap_or_default().to_string_lossy().replace('.', "-");
            let directories = ["actions", "stories", "baselines", "report"].map(|key| (key, key));
            let directories = directories.into_iter().chain([("authState", ".auth")]);
            tables["paths"] =
                directories.map(|(key, directory)| (key, format!("{directory_prefix}/{directory}"))).collect();
        }
        if let Some(command) = &detected.command {
            tables["devServers"] = json!({ "command": command });
        }
        Self::from_config_text(
            path,
            &format!("{}\n{CONFIG_EXAMPLE_OPTIONS}\n{}", to_toml(&keys)?, to_toml(&tables)?),
            on_event,
        )
    }

    pub(crate) fn from_keys(path: &Path, keys: &Value, on_event: fn(InitEvent<'_>)) -> Result<Self> {
        Self::from_config_text(path, &to_toml(keys)?, on_event)
    }

    /// Writes the config file, only if `body` is a valid config.
    fn from_config_text(path: &Path, body: &str, on_event: fn(InitEvent<'_>)) -> Result<Self> {
        let scaffold = Self { config: Config::parse(path, body)?, on_event };
        let schema = scaffold.get_schema_reference(SchemaKind::Config, &scaffold.config.path);
        scaffold.create_file(
            &scaffold.config.path,
            &format!("#:schema {schema}\n{CONFIG_HEADER}\n{}\n", body.trim_end()),
        )?;
        Ok(scaffold)
    }

    pub(crate) fn create_file(&self, path: &Path, text: &str) -> Result<()> {
        path.parent().map(fs::create_dir_all).transpose().with_path("write", path)?;
        let status = match File::create_new(path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => FileStatus::Kept,
            file => {
                let write_result = file.with_path("write", path)?.write_all(text.as_bytes());
                // Remove a partial file, because the next attempt would not overwrite it.
                write_result.inspect_err(|_| drop(fs::remove_file(path))).with_path("write", path)?;
                FileStatus::Created
            }
        };
        (self.on_event)(InitEvent::File(status, self.config.to_relative_path(path)));
        Ok(())
    }

    /// Returns the relative path by which `source_file` references its schema.
    pub(crate) fn get_schema_reference(&self, kind: SchemaKind, source_file: &Path) -> String {
        let schema = make_relative(source_file.parent().unwrap_or(source_file), &kind.get_path(&self.config));
        Path::new(if schema.starts_with("..") { "" } else { "." }).join(schema).display().to_string()
    }

    pub(crate) fn write_schemas(&self) -> Result<()> {
        SchemaKind::ALL
            .into_iter()
            .try_for_each(|kind| self.create_file(&kind.get_path(&self.config), &kind.generate_json()))
    }

    /// Configures VS Code to validate every action and story, with or without a `$schema` key. If a settings file
    /// exists and lacks the setting, emits a notice with instructions instead.
    pub(crate) fn write_editor_settings(&self) -> Result<()> {
        let Config { root, paths, .. } = &self.config;
        let path = root.join(EDITOR_SETTINGS_PATH);
        let schemas =
            [(SchemaKind::Action, &paths.actions), (SchemaKind::Story, &paths.stories)].map(|(kind, directory)| {
                let file_glob = format!("/{}/**/*.json", self.config.to_relative_path(directory).display());
                json!({ "fileMatch": [file_glob], "url": self.get_schema_reference(kind, &self.config.path) })
            });
        let Some(settings) = files::ignore_not_found(files::read_bytes(&path, files::MAX_SOURCE_BYTES))? else {
            return self.create_file(&path, &format!("{:#}\n", json!({ "json.schemas": schemas })));
        };
        if !String::from_utf8_lossy(&settings).contains(&SchemaKind::Action.file_name()) {
            (self.on_event)(InitEvent::Notice(&format!(
                "to have VS Code check files that lack a `$schema`, add to {EDITOR_SETTINGS_PATH}: \"json.schemas\": {}",
                json!(schemas)
            )));
        }
        Ok(())
    }

    /// Appends to `.gitignore` the generated directories that it does not match yet.
    pub(crate) fn extend_gitignore(&self) -> Result<()> {
        let Config { root, paths, .. } = &self.config;
        let path = root.join(".gitignore");
        let (gitignore, _) = Gitignore::new(&path);
        let generated_directories =
            [&paths.report, &paths.auth_state, &paths.state].map(|directory| directory.strip_prefix(root));
        let missing = generated_directories
            .into_iter()
            .flatten()
            .filter(|directory| !gitignore.matched_path_or_any_parents(directory, true).is_ignore());
        let entries: String = missing.map(|directory| format!("/{}/\n", escape_glob(directory))).collect();
        if entries.is_empty() {
            return Ok(());
        }
        let Some(existing_content) = files::ignore_not_found(files::read_bytes(&path, files::MAX_SOURCE_BYTES))? else {
            return self.create_file(&path, &format!("# Retake\n{entries}"));
        };
        let separator = match existing_content.last() {
            None => "",
            Some(b'\n') => "\n",
            Some(_) => "\n\n",
        };
        let appended_text = format!("{separator}# Retake\n{entries}");
        let appended_text =
            if existing_content.contains(&b'\r') { appended_text.replace('\n', "\r\n") } else { appended_text };
        File::options()
            .append(true)
            .open(&path)
            .and_then(|mut file| file.write_all(appended_text.as_bytes()))
            .with_path("write", &path)?;
        (self.on_event)(InitEvent::File(FileStatus::Extended, self.config.to_relative_path(&path)));
        Ok(())
    }
}

fn to_toml(keys: &Value) -> Result<String> {
    toml::to_string(keys).into_diagnostic()
}

fn escape_glob(path: &Path) -> String {
    let escape_char = |c| "\\*?[".contains(c).then_some('\\').into_iter().chain([c]);
    path.to_string_lossy().chars().flat_map(escape_char).collect()
}
