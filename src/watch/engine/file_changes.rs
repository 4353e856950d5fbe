//! Handles changed files in a session.

use std::collections::BTreeSet;

use tracing::{debug, info};

use super::{
    Engine,
    active_run::{ActiveRun, RunOutcome},
    app_writes::DeferredChanges,
    project::Project,
    runs::Activity,
};
use crate::{
    config::Config,
    diagnostics::sanitize_line,
    impact::{ChangeKind, ChangedFile, FileRole},
    model::StoryName,
    store::is_written_by_this_process,
    suite::Suite,
    watch::messages::{SessionEvent, Trigger},
};

impl Engine {
    pub(crate) fn load_config(&self) -> Option<Config> {
        Config::load(&self.options.config_path)
            .map_err(|problems| self.emit_event(SessionEvent::InvalidConfig(problems)))
            .ok()
    }

    /// Reopens the project with `config`, and restarts the run.
    pub(crate) async fn open_project(&mut self, config: Config, trigger: Trigger) {
        let missing_directory = config.watch_sources.iter().flatten().find(|directory| !directory.exists()).cloned();
        self.project.iter().for_each(Project::save_map);
        self.project = Some(Project::open(config, &self.watcher).await);
        let stories = self.reload_suite().await;
        self.mark_stale(stories, trigger);
        self.abort_count = 0;
        self.restart_run();
        if let Some(directory) = missing_directory {
            self.emit_notice(format!(
                "`watch.sources` names {}, which does not exist",
                sanitize_line(&directory.to_string_lossy())
            ));
        }
    }

    /// Returns the stories that changed. A Storybook suite is loaded later, once its server is ready.
    async fn reload_suite(&mut self) -> BTreeSet<StoryName> {
        let Some(project) = &self.project else { return BTreeSet::new() };
        self.should_load_suite = project.config.storybook;
        let suite = if self.should_load_suite { None } else { project.load_suite().await };
        self.replace_suite(suite).await
    }

    pub(crate) async fn replace_suite(&mut self, suite: Option<Suite>) -> BTreeSet<StoryName> {
        let Some((project, suite)) = self.project.as_mut().zip(suite) else { return BTreeSet::new() };
        let changed_stories = project.replace_suite(suite, &self.watcher).await;
        let (config, suite) = (project.config.clone(), project.suite.clone());
        self.queue.stale_stories.retain(|name| suite.stories.contains_key(name));
        self.emit_event(SessionEvent::Loaded { config, suite });
        changed_stories
    }

    /// Filters out the changes that Retake or the app made, and applies the rest.
    pub(crate) async fn handle_file_changes(&mut self, mut changes: Vec<ChangedFile>) {
        let is_running = matches!(self.activity, Activity::Running(_));
        changes.retain(|change| match change.role {
            FileRole::Baseline => !is_written_by_this_process(&change.path),
            FileRole::Source if change.kind == ChangeKind::Rewritten => is_running,
            _ => true,
        });
        if let Some(project) = &self.project {
            let candidates = project.take_app_write_candidates(&mut changes);
            changes.extend(self.app_write_filter.filter_changes(candidates, is_running));
        }
        self.apply_changes(changes).await;
    }

    async fn apply_changes(&mut self, mut changes: Vec<ChangedFile>) {
        if changes.is_empty() {
            return;
        }
        let trigger = self.build_trigger(changes.iter().map(|change| &change.path));
        let has_role = |role| changes.iter().any(|change| change.role == role);
        let (has_source, has_suite) = (has_role(FileRole::Source), has_role(FileRole::Suite));
        if let Some(config) = self.load_changed_config(&changes) {
            info!("the config changed; reopening the project and selecting every story");
            self.pending_edits.add_changes(&changes, has_source);
            return self.open_project(config, trigger).await;
        }
        let is_storybook = self.project.as_ref().is_some_and(|project| project.config.storybook);
        let mut stories =
            if has_suite || (has_source && is_storybook) { self.reload_suite().await } else { BTreeSet::new() };
        if !stories.is_empty() {
            debug!(story_count = stories.len(), "selected the new or edited stories and their dependents");
        }
        let Some(project) = &mut self.project else { return };
        changes.retain(|change| change.role != FileRole::Config && change.kind != ChangeKind::Rewritten);
        let selection = project.select_stories(&changes).await;
        stories.extend(selection.stories);
        self.queue.prioritize_stories(selection.priority_stories);
        self.pending_edits.add_changes(&changes, selection.has_untracked_change);
        self.is_auth_state_stale |= selection.has_untracked_change;
        if stories.is_empty() && !changes.is_empty() {
            self.emit_event(SessionEvent::Unaffected);
        }
        self.invalidate_stories(stories, trigger);
    }

    /// Returns the config if `changes` includes an edit to it and it is valid.
    fn load_changed_config(&self, changes: &[ChangedFile]) -> Option<Config> {
        let change = changes.iter().find(|change| change.role == FileRole::Config)?;
        let config = self.load_config()?;
        let is_same = self.project.as_ref().is_some_and(|project| *project.config == config);
        (change.kind != ChangeKind::Rewritten || !is_same).then_some(config)
    }

    /// Applies the changes that were deferred during `active_run`.
    pub(crate) async fn apply_deferred_changes(&mut self, active_run: &ActiveRun) {
        let Some(project) = &self.project else { return };
        // A file rewritten with the same contents affects only the stories that may have loaded it mid-write.
        let find_exposed_stories =
            |change: &ChangedFile| project.find_stories_loading_file(&change.path, &active_run.reported_stories);
        let is_relevant =
            |change: &ChangedFile| change.kind != ChangeKind::Rewritten || !find_exposed_stories(change).is_empty();
        match self.app_write_filter.handle_run_end(active_run.outcome() == RunOutcome::Finished, is_relevant) {
            DeferredChanges::Released(mut changes) => {
                let rewritten_files: Vec<_> =
                    changes.extract_if(.., |change| change.kind == ChangeKind::Rewritten).collect();
                let trigger = self.build_trigger(rewritten_files.iter().map(|change| &change.path));
                self.mark_stale(rewritten_files.iter().flat_map(find_exposed_stories).collect(), trigger);
                self.apply_changes(changes).await;
            }
            DeferredChanges::Ignored(file) => {
                let file = sanitize_line(&project.config.to_relative_path(&file).to_string_lossy());
                self.emit_notice(format!(
                    "The app writes {file} during runs, so it no longer triggers reruns; add it to .gitignore"
                ));
            }
        }
    }
}
