//! The browser, platform and settings that affect a capture.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How much of the page a capture shows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CaptureMode {
    /// The viewport at the current scroll position.
    #[default]
    Viewport,
    /// The full page, from the top.
    FullPage,
}

/// The value that `prefers-color-scheme` matches.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ColorScheme {
    #[default]
    Light,
    Dark,
    NoPreference,
}

/// The browser and platform that took a run's captures.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Environment {
    /// `chromium` or `chromium-headless-shell`, which render different pixels.
    pub browser: String,
    pub browser_version: String,
    /// The browser's operating system, as Node names it: `linux`, `darwin` or `win32`.
    pub platform: String,
    pub retake_version: String,
    pub capture_mode: CaptureMode,
    pub color_scheme: ColorScheme,
}

impl fmt::Display for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} on {}", self.browser, self.browser_version, self.platform)
    }
}

/// How a run was started.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    /// `run`: writes missing baselines.
    Run,
    /// `run --ci`: like `run`, but baselines from another platform are an error.
    Ci,
    /// The workstation: a new capture needs approval.
    Workstation,
    /// `check` and the MCP server: write no baseline.
    Check,
}

impl Mode {
    /// Whether a capture with no baseline is recorded as the baseline without review.
    pub(crate) fn should_record_missing(self) -> bool {
        matches!(self, Self::Run | Self::Ci)
    }
}
