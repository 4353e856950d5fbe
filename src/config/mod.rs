//! The validated contents of `retake.toml`, with absolute paths.

mod api;
mod breakpoints;
mod file;
pub(crate) mod tuffgal;
mod validate;
mod validation_error;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use jiff::Timestamp;
use url::Url;

pub(crate) use self::{
    api::{Api, ApiAuth, ApiRoute, default_true},
    breakpoints::{BreakpointSpec, resolve_breakpoints},
    file::{ConfigFile, DevServers},
    validation_error::MAX_TIMEOUT_MS,
};
use crate::{
    diagnostics::{Problem, Problems},
    model::{Breakpoint, CaptureMode, ColorScheme, Environment, Variant},
    sys::{self, fs::files},
};

pub(crate) const FILE_NAME: &str = "retake.toml";

/// The location of the app under test.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum App {
    /// `baseUrl`: an external server.
    Url(Url),
    /// `serve`: a directory that Retake serves itself.
    Directory(PathBuf),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Paths {
    pub actions: PathBuf,
    pub stories: PathBuf,
    pub baselines: PathBuf,
    pub report: PathBuf,
    pub auth_state: PathBuf,
    /// The git-ignored directory for this checkout's locks, decisions and caches.
    pub state: PathBuf,
}

/// Shell commands that prepare the app's data.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Database {
    /// Runs before each breakpoint's pass over the stories.
    pub reset: Option<String>,
    /// Commands by fixture name. Each runs before a story that lists it.
    pub fixtures: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Config {
    /// The config file's path.
    pub path: PathBuf,
    /// The config file's directory.
    pub root: PathBuf,
    pub app: App,
    /// Whether the app is a Storybook, whose stories are also run.
    pub storybook: bool,
    pub api_host: Option<Url>,
    pub breakpoints: Vec<Breakpoint>,
    pub color_scheme: ColorScheme,
    pub capture_mode: CaptureMode,
    pub default_timeout: Duration,
    pub navigation_timeout: Duration,
    pub frozen_time: Timestamp,
    pub workers: Option<usize>,
    pub flow_inventory: Option<PathBuf>,
    pub paths: Paths,
    pub database: Option<Database>,
    pub dev_servers: Option<DevServers>,
    /// `watch.sources`, if it is set.
    pub watch_sources: Option<Vec<PathBuf>>,
    pub api: Api,
    /// The keys of a Tuffgal config that have no effect.
    pub ignored_keys: Vec<String>,
}

impl Config {
    /// Searches `directory` and its ancestors for a config file. In each, Retake's takes precedence over Tuffgal's.
    pub(crate) fn find_file(directory: &Path) -> Option<PathBuf> {
        let file_names = || std::iter::once(FILE_NAME).chain(tuffgal::FILE_NAMES);
        directory
            .ancestors()
            .flat_map(|directory| file_names().map(|name| directory.join(name)))
            .find(|path| path.exists())
    }

    /// Makes `path` absolute and resolves symbolic links in its directory, as file watchers and git report it.
    pub(crate) fn canonicalize_path(path: &Path) -> PathBuf {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        path.parent()
            .zip(path.file_name())
            .map(|(directory, name)| sys::fs::paths::resolve_symlinks(directory).join(name))
            .unwrap_or(path)
    }

    pub fn load(path: &Path) -> Result<Self, Problems> {
        if tuffgal::is_script(path) {
            return Ok(tuffgal::import_config(path)?.config);
        }
        let text = files::read_text(path, files::MAX_SOURCE_BYTES).map_err(|error| Problem::new(path, error.cause))?;
        Self::parse(path, &text)
    }

    /// Parses `text` as the contents of the config file at `path`.
    pub fn parse(path: &Path, text: &str) -> Result<Self, Problems> {
        let path = &std::path::absolute(path).map_err(|error| Problem::new(path, error))?;
        let file: ConfigFile = toml::from_str(text).map_err(|error| Problem::from_toml_error(path, text, &error))?;
        validate::validate_config(file, path).map_err(|error| error.into_problem(path, text).into())
    }

    /// Builds the variants of a story that runs at `breakpoints`.
    pub(crate) fn build_variants(&self, breakpoints: &[Breakpoint]) -> Vec<Variant> {
        breakpoints.iter().map(|breakpoint| Variant::new(breakpoint.clone(), self.color_scheme)).collect()
    }

    /// Builds the variant of the first breakpoint, for pages that belong to no story.
    pub(crate) fn build_default_variant(&self) -> Variant {
        Variant::new(self.breakpoints[0].clone(), self.color_scheme)
    }

    /// This machine's environment, for commands that take no captures.
    pub fn environment_without_browser(&self) -> Environment {
        Environment {
            browser: "unknown".into(),
            browser_version: "unknown".into(),
            platform: sys::get_platform().into(),
            retake_version: env!("CARGO_PKG_VERSION").into(),
            capture_mode: self.capture_mode,
            color_scheme: self.color_scheme,
        }
    }

    /// Reads the report directory from the config at `path` on a best-effort basis, even if the config is invalid.
    pub(crate) fn guess_report_directory(path: &Path) -> PathBuf {
        let text = files::read_text(path, files::MAX_SOURCE_BYTES).unwrap_or_default();
        let (table, _) = toml::de::DeTable::parse_recoverable(&text);
        let directory =
            table.get_ref().get("paths").and_then(|paths| paths.get_ref().get("report")?.get_ref().as_str());
        path.with_file_name("").join(directory.map_or(file::PathsFile::default().report, Into::into))
    }

    /// The database reset command. If it is set, each variant runs as a separate pass.
    pub(crate) fn database_reset_command(&self) -> Option<&str> {
        self.database.as_ref()?.reset.as_deref()
    }

    /// Returns `path` relative to the project root, or unchanged if it is outside the root.
    pub(crate) fn to_relative_path<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}
