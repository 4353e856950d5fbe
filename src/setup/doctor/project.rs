//! Checks the project: that the app is reachable, the stories are valid and the baselines are readable.

use std::collections::BTreeSet;

use miette::Result;
use rayon::prelude::*;

use super::finding::Finding;
use crate::{
    app::is_reachable,
    browser::BrowserIdentity,
    compare::Image,
    config::{App, Config},
    diagnostics::{format_count, format_error, truncate_lines},
    model::{Environment, Mode},
    setup::schema::SchemaKind,
    store::{Manifest, Store, list_baseline_images},
    suite::Suite,
    sys::{self, fs::files, git::Repository},
};

/// The maximum number of files listed in a finding.
const MAX_LISTED_FILES: usize = 10;

/// `config` is `None` if there is no config file, and `browser_identity` is `None` if the browser failed to launch.
pub(crate) async fn check_project(
    config: Option<Result<Config>>,
    browser_identity: Option<BrowserIdentity>,
) -> Vec<Finding> {
    let config = match config {
        Some(Ok(config)) => config,
        Some(Err(error)) => return vec![Finding::from_error("config", &error, "fix the file")],
        None => return vec![Finding::warning("config", "there is no project here", "`retake init` sets one up")],
    };
    let suite = Suite::load(&config);
    let environment = browser_identity.map(|identity| identity.to_environment(&config));
    let mut findings = vec![Finding::ok("config", config.path.display().to_string())];
    findings.extend([check_app(&config).await, check_stories(&config, &suite)]);
    findings.extend(check_schemas(&config));
    findings.extend(check_baselines(&config, &suite, environment.as_ref()));
    findings
}

async fn check_app(config: &Config) -> Finding {
    let url = match &config.app {
        App::Url(url) => url,
        App::Directory(directory) if directory.is_dir() => {
            return Finding::ok("app", format!("Retake serves {}", directory.display()));
        }
        App::Directory(directory) => {
            return Finding::error(
                "app",
                format!("{} does not exist", directory.display()),
                "build the app, or fix `serve`",
            );
        }
    };
    let origin = url.origin().ascii_serialization();
    let unreachable_message = format!("cannot connect to {origin}");
    match &config.dev_servers {
        _ if is_reachable(url).await => Finding::ok("app", format!("{origin} is up")),
        Some(servers) => {
            let suggested_fix =
                format!("start it with `{}`; `retake` and `run --manage-servers` do so themselves", servers.command);
            Finding::warning("app", unreachable_message, suggested_fix)
        }
        None => Finding::error(
            "app",
            unreachable_message,
            "start the app, fix `baseUrl`, or set `command` under `[devServers]`",
        ),
    }
}

fn check_stories(config: &Config, suite: &Suite) -> Finding {
    if suite.is_storybook_unavailable() && suite.problems.len() == 1 && config.dev_servers.is_some() {
        return Finding::warning("stories", "the Storybook's index cannot be read", "start it, and check again");
    }
    if !suite.problems.is_empty() {
        let message = format_file_list(suite.problems.iter().map(ToString::to_string).collect());
        return Finding::error("stories", message, "fix these files; `retake list` checks them again");
    }
    match suite.stories.len() {
        0 => Finding::error("stories", "there are none", "`retake init --crawl` writes one for each page"),
        story_count => Finding::ok("stories", format!("{}, all valid", format_count(story_count, "story", "stories"))),
    }
}

/// Reports the schema files written by `init` that differ from this version's schemas.
fn check_schemas(config: &Config) -> Option<Finding> {
    let parse_json = |text: &str| serde_json::from_str::<serde_json::Value>(text).ok();
    let update_commands = SchemaKind::ALL.into_iter().filter_map(|kind| {
        let path = kind.get_path(config);
        let text = files::read_text(&path, files::MAX_SOURCE_BYTES).ok()?;
        (parse_json(&text) != parse_json(&kind.generate_json()))
            .then(|| format!("`retake schema {} > {}`", kind.name(), config.to_relative_path(&path).display()))
    });
    let commands: Vec<_> = update_commands.collect();
    (!commands.is_empty())
        .then(|| Finding::warning("schemas", "they are from another version of Retake", commands.join("\n")))
}

/// `environment` is `None` if the browser failed to launch.
fn check_baselines(config: &Config, suite: &Suite, environment: Option<&Environment>) -> Vec<Finding> {
    let (image_count, errors) = validate_images(config);
    let mut findings = vec![match (image_count, errors.is_empty()) {
        (0, _) => Finding::warning("baselines", "there are none yet", "`retake run` records them"),
        (_, true) => {
            Finding::ok("baselines", format!("{}, all readable", format_count(image_count, "image", "images")))
        }
        (_, false) => Finding::error(
            "baselines",
            format_file_list(errors),
            "restore them from git, or delete them to record them again",
        ),
    }];
    match check_baseline_usage(config, suite, environment) {
        Ok(usage_findings) => findings.extend(usage_findings),
        Err(error) => findings.push(Finding::from_error("baselines", &error, "restore the file from git")),
    }
    let ignored_paths = Repository::discover(&config.root)
        .and_then(|repository| repository.list_ignored_files(&config.paths.baselines));
    if ignored_paths
        .is_ok_and(|paths| paths.iter().any(|path| path.extension().is_some_and(|extension| extension == "png")))
    {
        let suggested_fix =
            format!("remove {} from .gitignore", config.to_relative_path(&config.paths.baselines).display());
        findings.push(Finding::warning("baselines", "git ignores them, so teammates and CI have none", suggested_fix));
    }
    findings
}

/// Returns the number of baseline images, and an error message for each one that cannot be read or decoded.
fn validate_images(config: &Config) -> (usize, Vec<String>) {
    let baselines_directory = &config.paths.baselines;
    // `check_baseline_usage` reports a directory that cannot be listed.
    let images: Vec<_> = list_baseline_images(baselines_directory)
        .into_iter()
        .flatten()
        .map(|image| baselines_directory.join(image))
        .collect();
    let errors = images.par_iter().filter_map(|path| {
        let reason = match files::read_bytes(path, files::MAX_DATA_BYTES) {
            Ok(bytes) => Image::decode_png(&bytes).err()?.to_string(),
            Err(error) => error.cause.to_string(),
        };
        Some(format!("{}: {reason}", config.to_relative_path(path).display()))
    });
    (images.len(), errors.collect())
}

fn check_baseline_usage(config: &Config, suite: &Suite, environment: Option<&Environment>) -> Result<Vec<Finding>> {
    let (manifest, mut recorded_environment) = (Manifest::read(config)?, config.environment_without_browser());
    manifest.iter().for_each(|manifest| recorded_environment.platform.clone_from(&manifest.platform));
    let store = Store::open(config, suite, &recorded_environment, Mode::Check)?;
    let (mut missing_count, mut errors) = (0, BTreeSet::new());
    for case_id in suite.list_captured_cases() {
        match store.read_baseline(&case_id) {
            Ok(baseline) => missing_count += usize::from(baseline.is_none()),
            Err(error) => drop(errors.insert(format_error(&error))),
        }
    }
    let errors = (!errors.is_empty()).then(|| format_file_list(errors.into_iter().collect()));
    let mut findings =
        Vec::from_iter(errors.map(|message| Finding::error("baselines", message, "restore them from git")));
    let Some(manifest) = manifest else { return Ok(findings) };
    let mut add_warning =
        |message: String, suggested_fix: String| findings.push(Finding::warning("baselines", message, suggested_fix));
    let current_platform = environment.map_or(sys::get_platform(), |environment| &environment.platform);
    if manifest.platform != current_platform {
        let message = format!(
            "they are from {}, so this {current_platform} machine compares with a local set",
            manifest.platform
        );
        add_warning(
            message,
            "to change the committed ones, approve a report from there: `retake approve --from REPORT`".into(),
        );
    } else if let Some(drift) = environment.and_then(|environment| manifest.describe_drift(environment)) {
        add_warning(
            drift,
            format!("run `retake browser install {}`, or approve what differs", manifest.browser_version),
        );
    }

    if missing_count > 0 {
        add_warning(
            format!("{} without one", format_count(missing_count, "capture", "captures")),
            "`retake run` records them".into(),
        );
    }
    let unused_count = store.find_unused_baselines()?.len();
    if unused_count > 0 && suite.problems.is_empty() {
        add_warning(format!("{unused_count} that no story uses"), "`retake prune` removes them".into());
    }
    Ok(findings)
}

fn format_file_list(lines: Vec<String>) -> String {
    truncate_lines(lines, MAX_LISTED_FILES).join("\n")
}
