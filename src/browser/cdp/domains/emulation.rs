//! Overrides a page's screen, locale, preferences and fonts, so that none of them depends on the host.

use chromiumoxide::cdp::browser_protocol::{emulation::*, page::*, security::SetIgnoreCertificateErrorsParams};

use crate::{
    browser::{
        cdp::connection::{CommandBatch, Session},
        driver::BrowserIdentity,
    },
    model::{ColorScheme, Size},
};

/// Adds the overrides that are the same for every story to `batch`.
pub(crate) fn add_emulation_commands(
    batch: &mut CommandBatch,
    session: &Session,
    identity: &BrowserIdentity,
    user_agent: String,
) {
    batch.add_command(session, SetFocusEmulationEnabledParams::new(true));
    batch.add_command(session, SetScrollbarsHiddenParams::new(true));
    batch.add_command(session, SetIgnoreCertificateErrorsParams::new(true));
    batch.add_command(session, SetTimezoneOverrideParams::new("UTC"));
    batch.add_command(session, SetLocaleOverrideParams { locale: Some("en-US".into()) });
    let agent_override = SetUserAgentOverrideParams::new(user_agent);
    batch.add_command(session, SetUserAgentOverrideParams { accept_language: Some("en-US".into()), ..agent_override });
    batch.add_command(session, SetFontFamiliesParams::new(get_generic_fonts(&identity.platform)));
}

pub(crate) fn build_screen_override(Size { width, height }: Size) -> SetDeviceMetricsOverrideParams {
    SetDeviceMetricsOverrideParams {
        screen_width: Some(width.into()),
        screen_height: Some(height.into()),
        screen_orientation: Some(ScreenOrientation::new(ScreenOrientationType::LandscapePrimary, 0)),
        ..SetDeviceMetricsOverrideParams::new(width, height, 1, false)
    }
}

/// Sets every media preference explicitly.
pub(crate) fn build_media_override(scheme: ColorScheme) -> SetEmulatedMediaParams {
    let scheme = match scheme {
        ColorScheme::Light => "light",
        ColorScheme::Dark => "dark",
        ColorScheme::NoPreference => "no-preference",
    };
    let features = [
        ("prefers-color-scheme", scheme),
        ("prefers-reduced-motion", "no-preference"),
        ("prefers-contrast", "no-preference"),
        ("forced-colors", "none"),
    ];
    SetEmulatedMediaParams {
        media: None,
        features: Some(features.map(|(name, value)| MediaFeature::new(name, value)).into()),
    }
}

/// Returns desktop Chrome's fonts for the generic families on `platform`. Playwright sets the same fonts.
fn get_generic_fonts(platform: &str) -> FontFamilies {
    let [serif, sans_serif, fixed, cursive, fantasy] = match platform {
        "darwin" => ["Times", "Helvetica", "Courier", "Apple Chancery", "Papyrus"],
        "win32" => ["Times New Roman", "Arial", "Consolas", "Comic Sans MS", "Impact"],
        _ => ["Times New Roman", "Arial", "Monospace", "Comic Sans MS", "Impact"],
    }
    .map(|name| Some(name.to_owned()));
    FontFamilies { standard: serif.clone(), serif, sans_serif, fixed, cursive, fantasy, math: None }
}
