//! A live session's view of the project, kept in sync with its files.

use std::{
    collections::{BTreeSet, HashSet},
    path::PathBuf,
    sync::{Arc, Mutex},
};

use futures::future::{MaybeDone, maybe_done};
use tokio::task::{JoinHandle, spawn_blocking};

use crate::{
    app::has_app_server,
    config::Config,
    impact::{
        BuildTracker, ChangeKind, ChangedFile, DependencyCollector, FileKind, FileMap, FileRole, ReferenceGraph,
        ReferenceKind, ScopeWalker, SharedFileMap, StorySelection, StorySelector, WatchScope,
    },
    model::StoryName,
    suite::Suite,
    sys::thread::lock_mutex,
    watch::watcher::Watcher,
};

pub(crate) struct Project {
    pub config: Arc<Config>,
    pub suite: Arc<Suite>,
    pub map: SharedFileMap,
    pub build_tracker: Arc<BuildTracker>,
    scope: WatchScope,
    /// Built in the background during the first run.
    references: MaybeDone<JoinHandle<ReferenceGraph>>,
}

impl Project {
    /// Starts watching. The suite must be loaded afterwards, so that no save is missed in between.
    pub(crate) async fn open(config: Config, watcher: &Watcher) -> Self {
        let (config, scope) = (Arc::new(config.clone()), WatchScope::new(&config));
        watcher.set_scope(scope.clone()).await;
        let (has_app_server, mut walk_scope) = (has_app_server(&config), scope.clone());
        let references = spawn_blocking(move || {
            let mut references = ReferenceGraph::new(if has_app_server {
                &[ReferenceKind::Includes, ReferenceKind::Imports]
            } else {
                &[]
            });
            if has_app_server {
                references.update_files(ScopeWalker::list_source_files(&mut walk_scope));
            }
            references
        });
        Self {
            suite: Arc::default(),
            map: Arc::new(Mutex::new(FileMap::load(&config))),
            build_tracker: Arc::new(BuildTracker::new(config.clone())),
            references: maybe_done(references),
            config,
            scope,
        }
    }

    pub(crate) fn load_suite(&self) -> impl Future<Output = Option<Suite>> + use<> {
        let config = self.config.clone();
        async { spawn_blocking(move || Suite::load(&config)).await.ok() }
    }

    /// Replaces the suite, and returns the new or modified stories with their dependents.
    pub(crate) async fn replace_suite(&mut self, suite: Suite, watcher: &Watcher) -> BTreeSet<StoryName> {
        let old_suite = std::mem::replace(&mut self.suite, Arc::new(suite));
        if self.scope.update_uploads(&self.config, &self.suite) {
            watcher.set_scope(self.scope.clone()).await;
        }
        let changed_stories =
            self.suite.stories.iter().filter(|(name, story)| old_suite.stories.get(*name) != Some(story));
        self.suite.with_dependents(changed_stories.map(|(name, _)| name.clone()).collect())
    }

    pub(crate) async fn select_stories(&mut self, changes: &[ChangedFile]) -> StorySelection {
        (&mut self.references).await;
        let mut empty_graph = ReferenceGraph::new(&[]);
        let references = match &mut self.references {
            MaybeDone::Done(Ok(references)) => references,
            _ => &mut empty_graph,
        };
        references.update_files(
            changes.iter().filter(|change| change.role == FileRole::Source).map(|change| change.path.clone()).collect(),
        );
        let (config, suite, map) = (&*self.config, &*self.suite, &*lock_mutex(&self.map));
        StorySelector { config, suite, scope: &self.scope, map, references }.select_stories(changes)
    }

    /// Removes and returns the `changes` that the app itself could have made: data files that no page loads, and
    /// files rewritten with the same contents.
    pub(crate) fn take_app_write_candidates(&self, changes: &mut Vec<ChangedFile>) -> Vec<ChangedFile> {
        let is_data = |change: &ChangedFile| match FileKind::from_path(&change.path) {
            FileKind::Other => true,
            FileKind::Media => change.kind == ChangeKind::Added,
            _ => false,
        };
        let mut data_files: HashSet<PathBuf> =
            changes.iter().filter(|change| is_data(change)).map(|change| change.path.clone()).collect();
        if !data_files.is_empty() {
            for file in lock_mutex(&self.map).iter_resources().flat_map(|usage| &usage.resource.files) {
                data_files.remove(file);
            }
        }
        // Only an app server or a database command can write files while a story runs.
        let can_write = has_app_server(&self.config) || self.config.database.is_some();
        let is_candidate = |change: &mut ChangedFile| {
            change.kind == ChangeKind::Rewritten || (can_write && data_files.contains(&change.path))
        };
        changes.extract_if(.., |change| change.role == FileRole::Source && is_candidate(change)).collect()
    }

    /// Returns the subset of `stories` that load `file`.
    pub(crate) fn find_stories_loading_file(
        &self,
        file: &PathBuf,
        stories: &BTreeSet<StoryName>,
    ) -> BTreeSet<StoryName> {
        let map = lock_mutex(&self.map);
        let usages = map.iter_resources().filter(|usage| usage.resource.files.contains(file));
        let loading_stories = usages.flat_map(|usage| usage.stories.intersection(stories));
        loading_stories.filter(|name| self.suite.stories.contains_key(*name)).cloned().collect()
    }

    /// Returns the stories that load any of `urls`.
    pub(crate) fn find_stories_loading_urls(&self, urls: &[String]) -> BTreeSet<StoryName> {
        let map = lock_mutex(&self.map);
        let loading_stories = urls.iter().filter_map(|url| map.get_resource(url)).flat_map(|usage| &usage.stories);
        loading_stories.filter(|name| self.suite.stories.contains_key(*name)).cloned().collect()
    }

    pub(crate) fn create_collector(&self) -> DependencyCollector {
        DependencyCollector::with_shared_map(
            self.config.clone(),
            self.suite.clone(),
            self.map.clone(),
            Some(self.build_tracker.clone()),
        )
    }

    /// Ignores errors: a missing map only makes the next selection larger.
    pub(crate) fn save_map(&self) {
        let _ = lock_mutex(&self.map).save(&self.config);
    }
}
