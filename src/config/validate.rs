//! Validates the values in a config file and resolves its paths.

use std::path::{Path, PathBuf};

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use url::Url;

use super::{
    App, Config, Paths,
    breakpoints::{default_breakpoints, resolve_breakpoints},
    file::{ConfigFile, DevServers, PathsFile},
    validation_error::{ValidationError, build_error, validate_timeout},
};
use crate::sys::{fs::paths::join_normalized, process::Signal};

const DEFAULT_FROZEN_TIME: &str = "2026-01-15T12:00:00.000Z";
const MAX_WORKERS: usize = 256;

pub(crate) fn validate_config(file: ConfigFile, path: &Path) -> Result<Config, ValidationError> {
    let path = Config::canonicalize_path(path);
    let root = path.parent().unwrap_or(&path).to_owned();
    let resolve_path = |path: &PathBuf| join_normalized(&root, path);
    let app = match (file.base_url, file.serve) {
        (Some(url), None) => App::Url(parse_http_url("baseUrl", &url)?),
        (None, Some(directory)) => App::Directory(resolve_path(&directory)),
        (Some(_), Some(_)) => return Err(build_error("serve", "set `baseUrl` or `serve`, not both")),
        (None, None) => {
            return Err(build_error(
                "",
                "the app's URL is missing: set `baseUrl = \"http://localhost:3000\"` or `serve = \"dist\"`",
            ));
        }
    };
    if file.workers.is_some_and(|workers| !(1..=MAX_WORKERS).contains(&workers)) {
        return Err(build_error("workers", format!("`workers` must be from 1 to {MAX_WORKERS}")));
    }
    let breakpoints = resolve_breakpoints(&file.breakpoints.unwrap_or_else(default_breakpoints), &[])
        .map_err(|(index, message)| build_error(format!("breakpoints.{index}"), message))?;
    let paths = resolve_paths(&file.paths, &root)?;
    // A run deletes `index.html` and other files from the report directory.
    if matches!(&app, App::Directory(serve_directory) if serve_directory.starts_with(&paths.report)) {
        return Err(build_error(
            "paths.report",
            "`paths.report` must be a dedicated directory that does not contain the `serve` directory",
        ));
    }
    Ok(Config {
        path,
        app,
        storybook: file.storybook,
        api_host: file.api_host.map(|url| parse_http_url("apiHost", &url)).transpose()?,
        breakpoints,
        color_scheme: file.color_scheme,
        capture_mode: file.capture_mode,
        default_timeout: validate_timeout("defaultTimeoutMs", file.default_timeout_ms.unwrap_or(10_000))?,
        navigation_timeout: validate_timeout("navigationTimeoutMs", file.navigation_timeout_ms.unwrap_or(15_000))?,
        frozen_time: parse_frozen_time(file.frozen_time.as_deref().unwrap_or(DEFAULT_FROZEN_TIME))?,
        workers: file.workers,
        flow_inventory: file.flow_inventory.as_ref().map(resolve_path),
        paths,
        database: file.database,
        dev_servers: file.dev_servers.map(|servers| validate_dev_servers(servers, &root)).transpose()?,
        watch_sources: file.watch.sources.map(|sources| sources.iter().map(resolve_path).collect()),
        ignored_keys: Vec::new(),
        api: file.api.validate(&root)?,
        root,
    })
}

fn parse_http_url(key: &str, text: &str) -> Result<Url, ValidationError> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        build_error(key, format!("`{key}` must start with http:// or https://, as in \"http://localhost:3000\""))
    })
}

/// A time without an offset is parsed as UTC, the page's time zone.
fn parse_frozen_time(text: &str) -> Result<Timestamp, ValidationError> {
    text.parse().or_else(|_| TimeZone::UTC.to_timestamp(text.parse::<DateTime>()?)).map_err(|_| {
        build_error("frozenTime", format!("`frozenTime` must be an ISO 8601 time, as in \"{DEFAULT_FROZEN_TIME}\""))
    })
}

fn resolve_paths(file: &PathsFile, root: &Path) -> Result<Paths, ValidationError> {
    let paths = Paths {
        actions: join_normalized(root, &file.actions),
        stories: join_normalized(root, &file.stories),
        baselines: join_normalized(root, &file.baselines),
        report: join_normalized(root, &file.report),
        auth_state: join_normalized(root, &file.auth_state),
        state: root.join(".retake"),
    };
    // Retake overwrites files in these two directories and makes git ignore them.
    for (key, output_directory) in [("report", &paths.report), ("authState", &paths.auth_state)] {
        if root.starts_with(output_directory) {
            return Err(build_error(
                format!("paths.{key}"),
                format!("`paths.{key}` must be a dedicated directory that does not contain the project root"),
            ));
        }
        for (source_key, source_directory) in
            [("actions", &paths.actions), ("stories", &paths.stories), ("baselines", &paths.baselines)]
        {
            if source_directory.starts_with(output_directory) || output_directory.starts_with(source_directory) {
                return Err(build_error(
                    format!("paths.{key}"),
                    format!("`paths.{key}` and `paths.{source_key}` must not contain each other"),
                ));
            }
        }
    }
    if paths.auth_state.starts_with(&paths.report) {
        return Err(build_error(
            "paths.authState",
            "`paths.authState` contains credentials, so it must be outside `paths.report`",
        ));
    }
    Ok(paths)
}

fn validate_dev_servers(servers: DevServers, root: &Path) -> Result<DevServers, ValidationError> {
    if servers.shutdown_signal.parse::<Signal>().is_err() {
        return Err(build_error(
            "devServers.shutdownSignal",
            "`shutdownSignal` must name a signal, such as \"SIGTERM\" or \"SIGINT\"",
        ));
    }
    if let Some(index) = servers.health_check.iter().position(|check| check.url.host().is_none()) {
        let message = "a health check's `url` must be an absolute URL, as in \"http://localhost:3000\"";
        return Err(build_error(format!("devServers.healthCheck.{index}"), message));
    }
    for (index, check) in servers.health_check.iter().enumerate() {
        check
            .timeout_ms
            .map(|timeout_ms| validate_timeout(&format!("devServers.healthCheck.{index}.timeoutMs"), timeout_ms))
            .transpose()?;
    }
    validate_timeout("devServers.shutdownGraceMs", servers.shutdown_grace_ms.max(1))?;
    Ok(DevServers { cwd: join_normalized(root, &servers.cwd), ..servers })
}
