//! Selects the source of a project's config: an existing file, a Tuffgal config, or the detected app.

use std::path::Path;

use miette::{IntoDiagnostic, Result, ensure, miette};

use super::{
    detect::{DetectedApp, Target},
    event::InitEvent,
    scaffold::Scaffold,
};
use crate::{
    config::{self, Config, tuffgal},
    diagnostics::Problems,
    sys::fs::files,
};

/// Each field that is set overrides the detected value.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct AppOptions {
    pub url: Option<String>,
    /// The command that starts the app.
    pub command: Option<String>,
    /// A directory of static files for Retake to serve.
    pub serve_directory: Option<String>,
    /// Selects the project's Storybook instead of its app.
    pub storybook: bool,
}

/// Loads the config at `config_path`, or creates it. `options` apply only to a new config for a detected app.
pub(crate) fn load_or_create_config(
    config_path: &Path,
    options: &AppOptions,
    on_event: fn(InitEvent<'_>),
) -> Result<Scaffold> {
    let config_path = &std::path::absolute(config_path).into_diagnostic()?;
    let root = config_path.parent().unwrap_or(config_path);
    if tuffgal::is_script(config_path) {
        return convert_tuffgal_config(config_path, &root.join(config::FILE_NAME), on_event);
    }
    // A new `retake.toml` would take precedence over the Tuffgal config, and its stories would not be found.
    let tuffgal_path =
        tuffgal::FILE_NAMES.map(|file_name| root.join(file_name)).into_iter().find(|candidate| candidate.exists());
    let scaffold = match tuffgal_path.filter(|_| config_path.ends_with(config::FILE_NAME)) {
        _ if config_path.symlink_metadata().is_ok() => Scaffold::from_existing(Config::load(config_path)?, on_event),
        Some(tuffgal_path) => convert_tuffgal_config(&tuffgal_path, config_path, on_event)?,
        None => return Scaffold::from_detected(config_path, &resolve_app(root, options, on_event)?, on_event),
    };
    if *options != AppOptions::default() {
        on_event(InitEvent::Notice("a config file already exists, so the app options were ignored"));
        on_event(InitEvent::Notice("edit that file, or specify another with `--config`"));
    }
    Ok(scaffold)
}

/// Detects the app in `root`, and applies `options` to it.
fn resolve_app(root: &Path, options: &AppOptions, on_event: fn(InitEvent<'_>)) -> Result<DetectedApp> {
    let mut detected = match (&options.serve_directory, options.storybook) {
        (Some(directory), _) => DetectedApp::from_directory(root, directory),
        (None, true) if options.url.is_none() => DetectedApp::detect_storybook(root)?.ok_or_else(|| {
            let help = "specify its URL with `--url`, or its build directory with `--serve`";
            miette!(help = help, "found no script that runs `storybook dev`, and no storybook-static directory")
        })?,
        (None, true) => DetectedApp::detect_storybook(root)?.map_or_else(|| DetectedApp::detect_app(root), Ok)?,
        (None, false) => DetectedApp::detect_app(root)?,
    };
    detected.storybook |= options.storybook;
    if let Some(url) = &options.url {
        let target = Target::Url(if url.contains("://") { url.clone() } else { format!("http://{url}") });
        // The detected settings describe a server on a different port.
        if target.port() != detected.target.port() && detected.kind.is_some() {
            (detected.command, detected.storybook) = (None, options.storybook);
        }
        detected.target = target;
    }
    detected.command = options.command.clone().or(detected.command);
    ensure!(
        detected.command.is_none() || matches!(detected.target, Target::Url(_)),
        "`--command` requires `--url`, the URL at which the command serves the app"
    );
    let (Target::Url(location) | Target::Directory(location)) = &detected.target;
    let command_suffix: String = detected.command.iter().map(|command| format!(", started by `{command}`")).collect();
    match &detected.kind {
        _ if options.url.is_some() => {}
        Some(kind) => on_event(InitEvent::Progress(&format!("Found {kind} at {location}{command_suffix}"))),
        None => on_event(InitEvent::Notice(&format!(
            "found no dev server's port, so `baseUrl` is a guess: {location}{command_suffix}"
        ))),
    }
    if !detected.storybook && DetectedApp::detect_storybook(root)?.is_some() {
        on_event(InitEvent::Notice(
            "there is a Storybook too: `retake init --storybook --config retake.storybook.toml` sets that up",
        ));
    }
    Ok(detected)
}

fn convert_tuffgal_config(tuffgal_path: &Path, config_path: &Path, on_event: fn(InitEvent<'_>)) -> Result<Scaffold> {
    if config_path.exists() {
        return Ok(Scaffold::from_existing(Config::load(config_path)?, on_event));
    }
    let tuffgal::ImportedConfig { config, keys } = tuffgal::import_config(tuffgal_path).map_err(Problems::from)?;
    let file_name = config.to_relative_path(&config.path).display();
    on_event(InitEvent::Progress(&format!("Found {file_name}")));
    let scaffold = Scaffold::from_keys(config_path, &keys, on_event)?;
    for key in &config.ignored_keys {
        on_event(InitEvent::Notice(&format!("`{key}` has no effect in Retake, and was omitted")));
    }
    if config.database.is_some() {
        on_event(InitEvent::Notice(&format!("keep {file_name}: the `[database]` commands call its functions")));
    }
    if files::read_text(tuffgal_path, files::MAX_SOURCE_BYTES)?.contains("process.env") {
        on_event(InitEvent::Notice(
            "values that came from `process.env` were written as they are now; check them before you commit",
        ));
    }
    Ok(scaffold)
}
