//! Checks the machine's dependencies: a browser, fonts and ffmpeg.

use std::path::Path;

use miette::{IntoDiagnostic, Result};
use serde_json::json;

use super::Finding;
use crate::{
    browser::{Browser, PageSetup, StorageState},
    config::Config,
};

const MISSING_GLYPHS_SCRIPT: &str = include_str!("../../../assets/page/standalone/fonts.js");

/// A writing system, a sample character, and the Debian package with a font for it.
const WRITING_SYSTEMS: [(&str, &str, &str); 5] = [
    ("Latin", "a", "fonts-liberation"),
    ("emoji", "🦀", "fonts-noto-color-emoji"),
    ("Chinese and Japanese", "漢", "fonts-noto-cjk"),
    ("Arabic", "ع", "fonts-noto-core"),
    ("Devanagari", "क", "fonts-noto-core"),
];

pub(crate) fn check_browser(launch_result: Result<&Browser, &miette::Report>) -> Finding {
    let identity = match launch_result {
        Ok(browser) => browser.identity(),
        Err(error) => {
            return Finding::from_error("browser", error, "run `retake browser install`, or fix RETAKE_BROWSER");
        }
    };
    let message = format!("{} {}", identity.name, identity.version);
    if identity.name.ends_with("shell") {
        return Finding::ok("browser", message);
    }
    Finding::warning("browser", message + ", which is slower than the headless shell", "run `retake browser install`")
}

pub(crate) async fn check_fonts(browser: &Browser) -> Finding {
    let missing_glyphs = match detect_missing_glyphs(browser).await {
        Ok(missing_glyphs) => missing_glyphs,
        Err(error) => return Finding::from_error("fonts", &error, "install `fontconfig` and `fonts-liberation`"),
    };
    let (names, mut packages): (Vec<_>, Vec<_>) = WRITING_SYSTEMS
        .iter()
        .zip(&missing_glyphs)
        .filter(|(_, is_missing)| **is_missing)
        .map(|((name, _, package), _)| (*name, *package))
        .unzip();
    if names.is_empty() {
        return Finding::ok("fonts", WRITING_SYSTEMS.map(|(name, ..)| name).join(", "));
    }
    packages.dedup();
    let message = format!("none for {}: such text is drawn as boxes, unless the app provides a font", names.join(", "));
    let suggested_fix = format!("on Debian or Ubuntu, `apt-get install {}`", packages.join(" "));
    if missing_glyphs[0] {
        Finding::error("fonts", message, suggested_fix)
    } else {
        Finding::warning("fonts", message, suggested_fix)
    }
}

async fn detect_missing_glyphs(browser: &Browser) -> Result<Vec<bool>> {
    // The page never navigates, so the URL is never requested.
    let placeholder_config = Config::parse(Path::new("retake.toml"), "serve = '.'")?;
    let base_url = "http://localhost".parse().into_diagnostic()?;
    let page = browser
        .open_page(PageSetup::new(
            &placeholder_config,
            &base_url,
            &placeholder_config.build_default_variant(),
            StorageState::default(),
        ))
        .await?;
    Ok(page
        .call_script(&format!("({MISSING_GLYPHS_SCRIPT})"), json!([WRITING_SYSTEMS.map(|(_, character, _)| character)]))
        .await?)
}

pub(crate) fn check_ffmpeg() -> Finding {
    match which::which("ffmpeg") {
        Ok(path) => Finding::ok("ffmpeg", path.display().to_string()),
        Err(_) => Finding::warning(
            "ffmpeg",
            "not on PATH; only `run --record` needs it",
            "`apt-get install ffmpeg`, or `brew install ffmpeg`",
        ),
    }
}
