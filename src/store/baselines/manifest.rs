//! `manifest.json`: the platform and browser that recorded the committed baselines.

use std::path::PathBuf;

use miette::{IntoDiagnostic, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    config::Config,
    model::Environment,
    store::transaction::{FileContents, FileWrite},
    sys::fs::files,
};

const VERSION: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Manifest {
    #[serde(default)]
    schema_version: u32,
    #[serde(default)]
    pub browser: String,
    #[serde(default)]
    pub browser_version: String,
    pub platform: String,
    /// Informational settings, and any fields that another tool wrote.
    #[serde(flatten)]
    extra_fields: Map<String, Value>,
}

impl Manifest {
    pub(crate) fn path(config: &Config) -> PathBuf {
        config.paths.baselines.join("manifest.json")
    }

    pub(crate) fn read(config: &Config) -> Result<Option<Self>> {
        Ok(files::ignore_not_found(files::read_versioned(&Self::path(config), VERSION))?)
    }

    /// Whether Retake, rather than Tuffgal, wrote the manifest.
    pub(crate) fn is_written_by_retake(&self) -> bool {
        self.extra_fields.contains_key("retakeVersion")
    }

    /// Describes how the browser in `environment` differs, if the difference can affect pixels.
    pub(crate) fn describe_drift(&self, environment: &Environment) -> Option<String> {
        let parse_major_version = |version: &str| version.split('.').next().map(str::to_owned);
        let Environment { browser, browser_version, .. } = environment;
        // Tuffgal also reports the headless shell as `chromium`.
        let is_different = parse_major_version(&self.browser_version) != parse_major_version(browser_version)
            || (self.is_written_by_retake() && self.browser != *browser);
        is_different.then(|| {
            format!(
                "the baselines were recorded with {} {}, and this is {browser} {browser_version}",
                self.browser, self.browser_version
            )
        })
    }

    pub(crate) fn plan_write(config: &Config, environment: &Environment) -> Result<FileWrite> {
        let Value::Object(extra_fields) = json!({
            "retakeVersion": environment.retake_version,
            "captureMode": environment.capture_mode,
            "colorScheme": environment.color_scheme,
            "breakpoints": config.breakpoints,
            "deviceScaleFactor": 1,
            "frozenTime": format!("{:.3}", config.frozen_time),
        }) else {
            unreachable!("the literal is an object")
        };
        let Environment { browser, browser_version, platform, .. } = environment.clone();
        let manifest = Self { schema_version: VERSION, browser, browser_version, platform, extra_fields };
        let text = serde_json::to_string_pretty(&manifest).into_diagnostic()? + "\n";
        FileWrite::new(Self::path(config), Some(FileContents::from_bytes(text.into_bytes())))
    }
}
