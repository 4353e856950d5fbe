//! The inputs of a check: the stories and routes to measure, and the expected results.

mod base;
mod credentials;

use std::{collections::HashSet, sync::Arc, time::Duration};

use miette::{Result, ensure};

pub(crate) use self::{base::apply_base_commit, credentials::CredentialResolver};
use super::{
    contract::{BodyReader, DeclaredRoutes, KnownSecrets, RouteName, Snapshot},
    findings::Finding,
};
use crate::{
    config::{Api, ApiRoute, Config},
    model::StoryName,
    suite::Suite,
    sys::fs::files,
};

pub(crate) struct Plan {
    /// The project config, with `paths.baselines` set to the baselines that this check compares against.
    pub config: Arc<Config>,
    pub suite: Arc<Suite>,
    pub api: Api,
    /// The story whose storage state authenticates the requests.
    pub login_story: Option<StoryName>,
    pub requested_routes: Vec<(RouteName, ApiRoute)>,
    /// The routes that the work tree declares. With `--base`, `requested_routes` may contain more.
    pub declared_routes: HashSet<RouteName>,
    pub expected: Snapshot,
    /// Without a snapshot, the API calls of stories produce no findings.
    pub has_snapshot: bool,
    /// Findings for baselines that differ from those of the base commit.
    pub baseline_changes: Vec<Finding>,
    pub notices: Vec<String>,
}

impl Plan {
    /// Like [`Self::new`], but loads the suite from disk.
    pub(crate) fn load(config: &Config, snapshot: Option<Snapshot>) -> Result<Self> {
        Self::new(config, Arc::new(Suite::load(config).into_validated()?), snapshot)
    }

    /// Creates a plan that compares the work tree's project with `snapshot`.
    pub(crate) fn new(config: &Config, suite: Arc<Suite>, snapshot: Option<Snapshot>) -> Result<Self> {
        let declared = load_declared_routes(config)?;
        Ok(Self {
            config: Arc::new(config.clone()),
            login_story: credentials::find_login_story(&config.api.auth, &suite)?,
            suite,
            api: config.api.clone(),
            declared_routes: declared.route_names(),
            requested_routes: declared.routes,
            has_snapshot: snapshot.is_some(),
            expected: snapshot.unwrap_or_else(|| Snapshot::new(None)),
            baseline_changes: Vec::new(),
            notices: declared.skipped,
        })
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.api.timeout_ms.map_or(self.config.default_timeout, Duration::from_millis)
    }

    /// Creates a body reader that excludes `secrets` and the stories' environment variables from shapes.
    pub(crate) fn create_body_reader(&self, mut secrets: KnownSecrets) -> BodyReader {
        let variables = self.suite.stories.values().flat_map(|story| story.collect_env_variables());
        variables.filter_map(|name| std::env::var(name).ok()).for_each(|value| secrets.add(&value));
        BodyReader { ignored_fields: self.api.ignore_fields.clone(), secrets }
    }

    /// Fails if there is nothing to check, so that an empty project does not pass.
    pub(crate) fn ensure_not_empty(&self) -> Result<()> {
        let has_work =
            !self.requested_routes.is_empty() || self.api.test_command.is_some() || !self.suite.stories.is_empty();
        ensure!(
            has_work || !self.expected.routes.is_empty() || !self.baseline_changes.is_empty(),
            help = "add `[[api.routes]]`, `api.openapi` or `api.testCommand` to the config, or write a story",
            "there is nothing to check"
        );
        Ok(())
    }
}

pub(crate) fn load_declared_routes(config: &Config) -> Result<DeclaredRoutes> {
    DeclaredRoutes::from_config(&config.api, |path| Ok(files::read_text(path, files::MAX_DATA_BYTES)?))
}
