//! The status of a project's check configuration, including any problems.

use serde::Serialize;

use super::{
    contract::{RouteName, Snapshot},
    plan::load_declared_routes,
};
use crate::{
    app::is_reachable,
    config::{App, Config},
    model::StoryName,
    suite::Suite,
};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ProjectStatus {
    config: String,
    app: String,
    app_is_up: bool,
    routes: Vec<RouteName>,
    stories: Vec<StoryName>,
    test_command: Option<String>,
    snapshot: Option<SnapshotSummary>,
    /// Problems that prevent a check from running, or a route from being checked.
    problems: Vec<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct SnapshotSummary {
    created_at: jiff::Timestamp,
    git_commit: Option<String>,
    routes: usize,
    tests_passed: Option<u64>,
}

impl ProjectStatus {
    pub(crate) async fn from_config(config: &Config) -> Self {
        let suite = Suite::load(config);
        let mut problems: Vec<_> = suite.problems.iter().map(ToString::to_string).collect();
        let declared =
            load_declared_routes(config).map_err(|error| problems.push(error.to_string())).unwrap_or_default();
        let snapshot = Snapshot::load(config).map_err(|error| problems.push(error.to_string()));
        if snapshot == Ok(None) && config.api.has_checks() {
            problems.push("there is no snapshot yet; a person must record one".into());
        }
        problems.extend(declared.skipped);
        let (app, app_is_up) = match &config.app {
            App::Url(url) => (url.origin().ascii_serialization(), is_reachable(url).await),
            App::Directory(directory) => (config.to_relative_path(directory).display().to_string(), directory.is_dir()),
        };
        Self {
            config: config.path.display().to_string(),
            app,
            app_is_up,
            routes: declared.routes.into_iter().map(|(name, _)| name).collect(),
            stories: suite.stories.into_keys().collect(),
            test_command: config.api.test_command.clone(),
            snapshot: snapshot.ok().flatten().map(|snapshot| SnapshotSummary {
                created_at: snapshot.created_at,
                git_commit: snapshot.git_commit,
                routes: snapshot.routes.len(),
                tests_passed: snapshot.tests.map(|tests| tests.passed),
            }),
            problems,
        }
    }
}
