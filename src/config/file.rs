//! The schema of `retake.toml`, before validation.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};

use super::{Database, api::Api, breakpoints::BreakpointSpec};
use crate::model::{CaptureMode, ColorScheme};

/// Retake's settings. Paths are relative to this file.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub(crate) struct ConfigFile {
    #[serde(rename = "$schema")]
    pub schema: Option<String>,
    /// The app's URL, such as `http://localhost:5173`.
    pub base_url: Option<String>,
    /// A directory that Retake serves itself, instead of using `baseUrl`.
    pub serve: Option<PathBuf>,
    /// The app is a Storybook: run each story in its `index.json`.
    pub storybook: bool,
    /// The API's origin, for `check`. The default is `baseUrl`.
    pub api_host: Option<String>,
    /// The viewports that stories run at. The default is `["desktop"]`.
    pub breakpoints: Option<Vec<BreakpointSpec>>,
    pub color_scheme: ColorScheme,
    pub capture_mode: CaptureMode,
    /// The timeout for a step to find its element. The default is 10000.
    pub default_timeout_ms: Option<u64>,
    /// The timeout for a page load. The default is 15000.
    pub navigation_timeout_ms: Option<u64>,
    /// The initial time of the page's clock. The default is `2026-01-15T12:00:00.000Z`.
    #[serde(deserialize_with = "deserialize_date_or_string")]
    pub frozen_time: Option<String>,
    /// The number of stories that run concurrently.
    pub workers: Option<usize>,
    /// A Markdown file whose first table lists the user flows to cover.
    pub flow_inventory: Option<PathBuf>,
    pub paths: PathsFile,
    pub database: Option<Database>,
    pub dev_servers: Option<DevServers>,
    pub watch: WatchFile,
    pub api: Api,
}

/// TOML has a native date type, so the quotes are optional.
fn deserialize_date_or_string<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => Ok(Some(text)),
        toml::Value::Datetime(time) => Ok(Some(time.to_string())),
        other => Err(D::Error::custom(format!("expected a date and time, found {}", other.type_str()))),
    }
}

/// The project's directories.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub(crate) struct PathsFile {
    pub actions: PathBuf,
    pub stories: PathBuf,
    pub baselines: PathBuf,
    pub report: PathBuf,
    /// The directory for saved authentication state.
    pub auth_state: PathBuf,
}

impl Default for PathsFile {
    fn default() -> Self {
        Self {
            actions: "retake/actions".into(),
            stories: "retake/stories".into(),
            baselines: "retake/baselines".into(),
            report: "retake/report".into(),
            auth_state: "retake/.auth".into(),
        }
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct WatchFile {
    /// The directories of app source code. The default is the `serve` directory, or else the entire repository.
    pub sources: Option<Vec<PathBuf>>,
}

/// How to start the app.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DevServers {
    /// A shell command, such as `npm run dev`.
    pub command: String,
    /// The command's working directory. The default is the config file's directory.
    #[serde(default)]
    pub cwd: PathBuf,
    /// The URLs that accept connections once the app is ready. The default is `baseUrl`.
    #[serde(default)]
    pub health_check: Vec<HealthCheck>,
    #[serde(default = "default_signal")]
    pub shutdown_signal: String,
    /// The grace period between `shutdownSignal` and killing the servers.
    #[serde(default = "default_grace_ms")]
    pub shutdown_grace_ms: u64,
}

fn default_signal() -> String {
    "SIGTERM".into()
}

fn default_grace_ms() -> u64 {
    5000
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct HealthCheck {
    #[schemars(with = "String")]
    pub url: url::Url,
    /// The timeout for `url` to accept a connection.
    pub timeout_ms: Option<u64>,
}
