//! The settings that a driver applies to a browser and to a page, and the identity that it reports.

use std::{path::PathBuf, time::Duration};

use jiff::Timestamp;
use url::Url;

use super::storage_state::StorageState;
use crate::{
    config::Config,
    model::{CaptureMode, Environment, Size, Variant},
};

#[derive(Debug, Clone, Copy, Default)]
pub struct LaunchOptions {
    /// Shows the browser's window.
    pub headed: bool,
}

/// Identifies the browser that takes the captures.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BrowserIdentity {
    /// `chromium` or `chromium-headless-shell`.
    pub name: String,
    pub version: String,
    /// `linux`, `darwin` or `win32`.
    pub platform: String,
}

impl BrowserIdentity {
    pub(crate) fn is_macos(&self) -> bool {
        self.platform == "darwin"
    }

    pub(crate) fn to_environment(&self, config: &Config) -> Environment {
        let Self { name: browser, version: browser_version, platform } = self.clone();
        Environment { browser, browser_version, platform, ..config.environment_without_browser() }
    }
}

/// The initial settings and storage of a story's page.
#[derive(Debug, Clone)]
pub struct PageSetup {
    pub base_url: Url,
    pub variant: Variant,
    /// The default mode of the story's captures.
    pub capture_mode: CaptureMode,
    pub frozen_time: Timestamp,
    pub default_timeout: Duration,
    pub navigation_timeout: Duration,
    pub storage: StorageState,
    /// The directory that upload paths are relative to.
    pub upload_root: PathBuf,
}

impl PageSetup {
    pub fn new(config: &Config, base_url: &Url, variant: &Variant, storage: StorageState) -> Self {
        Self {
            base_url: base_url.clone(),
            variant: variant.clone(),
            capture_mode: config.capture_mode,
            frozen_time: config.frozen_time,
            default_timeout: config.default_timeout,
            navigation_timeout: config.navigation_timeout,
            storage,
            upload_root: config.root.clone(),
        }
    }

    pub fn viewport(&self) -> Size {
        self.variant.breakpoint.size
    }
}
