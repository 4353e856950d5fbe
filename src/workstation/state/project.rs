//! The project under review: its config, its stories and their results, from a watch session or a finished report.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use miette::Result;

use super::{event::Effect, live::LiveState, status_message::StatusMessage};
use crate::{
    artifacts::ReportLayout,
    check::ContractChange,
    config::Config,
    diagnostics::format_error,
    model::{ActionResult, Environment, RunEvent, RunEventKind, RunResult, UnusedBaseline},
    review::ReviewItem,
    store::{Reviewer, Subject},
    suite::Suite,
    watch::{SessionCommand, SessionEvent},
    workstation::{
        input::Command,
        model::{Catalog, ChangeSignature, Item, ItemContent, ItemId, ItemStatus, Section, StoryPhase},
        workers::{GroupingJob, StoreRequest},
    },
};

/// What a session event means for the other parts of the state.
pub(crate) enum SessionUpdate {
    CatalogUnchanged,
    /// A message for the status line. The catalog is unchanged.
    Notice(String),
    CatalogChanged,
    /// The catalog has a new result, whose image files were just written.
    ActionFinished,
    /// Stories are stale because the user edited files.
    FilesEdited,
}

/// What a contract check changed in the catalog.
pub(crate) struct ContractUpdate {
    pub has_new_finding: bool,
}

pub(crate) struct ProjectState {
    config: Arc<Config>,
    suite: Arc<Suite>,
    /// `None` until a run has launched the browser.
    environment: Option<Environment>,
    catalog: Catalog,
    /// From the latest run that finished.
    unused_baselines: Vec<UnusedBaseline>,
    /// `None` when reviewing a finished report.
    live: Option<LiveState>,
    /// `None` until there is an item to decide.
    reviewer: Option<Arc<Reviewer>>,
}

impl ProjectState {
    /// The state of a live workstation before any session event.
    pub(crate) fn new(config: Arc<Config>) -> Self {
        Self {
            config,
            suite: Arc::default(),
            environment: None,
            catalog: Catalog::default(),
            unused_baselines: Vec::new(),
            live: Some(LiveState::default()),
            reviewer: None,
        }
    }

    /// The state for reviewing the finished report that `catalog` lists.
    pub(crate) fn from_catalog(
        config: Arc<Config>,
        suite: Arc<Suite>,
        catalog: Catalog,
        reviewer: Arc<Reviewer>,
    ) -> Self {
        Self { suite, catalog, live: None, reviewer: Some(reviewer), ..Self::new(config) }
    }

    pub(crate) fn config(&self) -> &Config {
        &self.config
    }

    pub(crate) fn suite(&self) -> &Suite {
        &self.suite
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub(crate) fn catalog_mut(&mut self) -> &mut Catalog {
        &mut self.catalog
    }

    pub(crate) fn live(&self) -> Option<&LiveState> {
        self.live.as_ref()
    }

    /// The URL of a running server that needs the user's permission to be used.
    pub(crate) fn unconfirmed_server(&self) -> Option<&str> {
        self.live.as_ref()?.unconfirmed_server.as_deref()
    }

    /// The environment of the latest run, or one without a browser if no run has launched it.
    pub(crate) fn get_environment(&self) -> Environment {
        self.environment.clone().unwrap_or_else(|| self.config.environment_without_browser())
    }

    /// Creates a reviewer for the watch session's current config, suite and environment.
    pub(crate) fn create_reviewer(&self) -> Reviewer {
        Reviewer::from_environment(&self.config, &self.suite, &self.get_environment())
    }

    /// Returns `None` if there is no reviewer yet.
    pub(crate) fn build_store_effect(&self, request: StoreRequest) -> Option<Effect> {
        Some(Effect::Store(self.reviewer.clone()?, request))
    }

    /// The effects that compute all pending change signatures.
    pub(crate) fn build_grouping_effects(&self) -> Vec<Effect> {
        self.catalog.items().filter_map(build_grouping_effect).collect()
    }

    /// Writes each story's latest result, the unused baselines and the reviews to `run`. Unfinished and invalid
    /// stories go in `not_run`.
    pub(crate) fn fill_run_result(&self, run: &mut RunResult) {
        let catalog = &self.catalog;
        let (finished, unfinished): (Vec<_>, Vec<_>) =
            catalog.stories.iter().partition(|(_, story)| story.phase == StoryPhase::Done);
        let unlisted_names = self.suite.invalid_stories.keys().filter(|name| !catalog.stories.contains_key(*name));
        run.not_run = unfinished.into_iter().map(|(name, _)| name).chain(unlisted_names).cloned().collect();
        run.stories = finished.into_iter().filter_map(|(_, story)| story.latest_result.as_deref().cloned()).collect();
        run.stories.sort_by_key(|story| story.time_range.finished);
        run.unused_baselines.clone_from(&self.unused_baselines);
        catalog.reviews().copy_to_run(run);
        // A capture that passes because it was approved has no subject in `run`, but retains its review.
        for action in run.actions_mut().filter(|action| Subject::from_result(action).is_none()) {
            let item = catalog.get_item(&ItemId::Action(action.case_id.clone()));
            action.review = item.and_then(|item| catalog.get_review(item)).cloned();
        }
    }

    /// The file that defines `item`, and the line number if `item` is a problem in that file.
    pub(crate) fn find_source_location(&self, item: &Item) -> Option<(PathBuf, Option<usize>)> {
        if let ItemContent::Problem(problem) = &item.content {
            return Some((problem.path.clone(), problem.location.as_ref().map(|location| location.line)));
        }
        let suite_path = self.suite.stories.get(item.id.story()?).map(|story| story.path.clone());
        Some((suite_path.or_else(|| self.catalog.get_story(&item.id)?.path.clone())?, None))
    }

    /// Queues the effects of a rerun `command`. Returns a message for the status line, if there is one.
    pub(crate) fn request_rerun(
        &self,
        command: Command,
        displayed_id: Option<&ItemId>,
        effects: &mut Vec<Effect>,
    ) -> Option<StatusMessage> {
        let Some(live) = &self.live else {
            return Some(StatusMessage::info("This is a finished report: `retake` runs the stories"));
        };
        let stories: BTreeSet<_> = match (command, displayed_id) {
            (Command::RerunAll, _) => {
                effects.extend([Effect::Session(SessionCommand::RerunAll), Effect::CheckContract]);
                return None;
            }
            (Command::RerunFailed, _) => {
                let failed_items = self.catalog.items().filter(|item| item.status() >= ItemStatus::Skipped);
                failed_items.filter_map(|item| item.id.story()).cloned().collect()
            }
            (_, Some(ItemId::Contract(_))) => {
                effects.push(Effect::CheckContract);
                return Some(StatusMessage::info("Checking the routes and tests again"));
            }
            _ => displayed_id.and_then(ItemId::story).into_iter().cloned().collect(),
        };
        if !stories.is_empty() {
            effects.push(Effect::Session(SessionCommand::Rerun(stories)));
        } else if live.blocking_error.is_some() {
            effects.push(Effect::Session(SessionCommand::RerunAll));
        } else {
            return Some(StatusMessage::info("There is no such story to rerun"));
        }
        None
    }

    /// Records the user's response about the unconfirmed server, and returns the effect that sends it.
    pub(crate) fn confirm_server(&mut self, is_allowed: bool) -> Effect {
        if let Some(live) = &mut self.live {
            live.confirm_server(is_allowed);
        }
        Effect::Session(SessionCommand::UseServer(is_allowed))
    }

    pub(crate) fn handle_session_event(&mut self, event: SessionEvent, effects: &mut Vec<Effect>) -> SessionUpdate {
        let mut update = SessionUpdate::CatalogChanged;
        let Some(live) = &mut self.live else { return SessionUpdate::CatalogUnchanged };
        match event {
            SessionEvent::Run(event) => update = self.handle_run_event(event, effects),
            SessionEvent::Loaded { config, suite } => {
                live.config_problems.clear();
                self.reload_project(config, suite);
            }
            SessionEvent::InvalidConfig(problems) => live.config_problems = problems.0,
            SessionEvent::Stale { stories, trigger } => {
                live.queue_stories(&stories, &trigger);
                stories.iter().for_each(|name| self.catalog.mark_stale(name, live.trigger.clone()));
                if live.trigger.is_some() {
                    update = SessionUpdate::FilesEdited;
                }
            }
            SessionEvent::Idle => {
                live.is_idle = true;
                // Another process or a branch switch may have changed which decisions are active.
                effects.extend(self.build_store_effect(StoreRequest::LoadActiveReviews));
            }
            SessionEvent::Unaffected => return SessionUpdate::CatalogUnchanged,
            SessionEvent::Notice(text) => return SessionUpdate::Notice(text),
            SessionEvent::ServerLog(line) => {
                live.append_log_line(line);
                return SessionUpdate::CatalogUnchanged;
            }
            SessionEvent::ConfirmUseServer { url } => live.unconfirmed_server = Some(url),
            SessionEvent::AppDown(error) => live.blocking_error = Some(error),
            SessionEvent::AppUp => live.blocking_error = None,
        }
        if let Some(live) = &self.live {
            let problems = [live.config_problems.as_slice(), &self.suite.problems].concat();
            self.catalog.set_problems(&problems, live.blocking_error.as_deref());
        }
        update
    }

    /// Replaces the contract findings with `result`. Returns `None` if the catalog is unchanged.
    pub(crate) fn apply_contract_result(
        &mut self,
        result: Result<Vec<ContractChange>>,
        effects: &mut Vec<Effect>,
    ) -> Option<ContractUpdate> {
        // Stories have started since this check. Another check runs when they finish.
        if !self.live.as_ref()?.is_idle {
            return None;
        }
        let items = match result {
            Ok(changes) => changes.into_iter().map(Item::from_contract_change).collect(),
            Err(error) => {
                vec![Item::new(
                    ItemId::Contract("cannot check".into()),
                    ItemContent::BlockingError(format_error(&error)),
                )]
            }
        };
        let listed_items = self.catalog.get_section_items(&Section::Contract);
        if items.is_empty() && listed_items.is_empty() {
            return None;
        }
        let has_new_finding = items.iter().any(|new| listed_items.iter().all(|old| old.subject() != new.subject()));
        self.catalog.set_contract_findings(items);
        // A project with only routes launches no browser, so no run creates the reviewer.
        if self.reviewer.is_none() {
            self.reviewer = Some(Arc::new(self.create_reviewer()));
        }
        effects.extend(self.build_store_effect(StoreRequest::LoadActiveReviews));
        Some(ContractUpdate { has_new_finding })
    }

    fn reload_project(&mut self, config: Arc<Config>, suite: Arc<Suite>) {
        self.catalog
            .retain_stories(|name| suite.stories.contains_key(name) || suite.invalid_stories.contains_key(name));
        suite.invalid_stories.keys().for_each(|name| self.catalog.mark_stale(name, None));
        suite.stories.values().for_each(|story| _ = self.catalog.register_story(&story.to_planned_story()));
        (self.config, self.suite) = (config, suite);
        self.refresh_reviewer();
    }

    fn handle_run_event(&mut self, RunEvent { run_id, kind }: RunEvent, effects: &mut Vec<Effect>) -> SessionUpdate {
        let Some(live) = &mut self.live else { return SessionUpdate::CatalogUnchanged };
        match kind {
            RunEventKind::Notice(text) => return SessionUpdate::Notice(text),
            RunEventKind::Planned(stories) => {
                live.batch_stories.extend(stories.iter().map(|story| story.name.clone()));
                stories.iter().for_each(|story| self.catalog.mark_queued(run_id, story));
            }
            RunEventKind::Ready(environment) => {
                (self.environment, live.blocking_error) = (Some(environment), None);
                self.refresh_reviewer();
            }
            RunEventKind::StoryStarted(name) => {
                if let Some(story) = self.catalog.get_story_in_run(run_id, &name) {
                    story.phase = StoryPhase::Running;
                }
            }
            RunEventKind::ActionFinished(result)
                if self.catalog.get_story_in_run(run_id, &result.case_id.story).is_some() =>
            {
                let id = ItemId::Action(result.case_id.clone());
                self.catalog.record_action_result(self.build_review_item(result));
                effects.extend(self.catalog.get_item(&id).and_then(build_grouping_effect));
                return SessionUpdate::ActionFinished;
            }
            RunEventKind::StoryFinished(result) if self.catalog.get_story_in_run(run_id, &result.name).is_some() => {
                let review_items = result.actions.iter().map(|action| self.build_review_item(Arc::new(action.clone())));
                self.catalog.record_story_result(result.clone(), review_items.collect());
            }
            RunEventKind::ActionFinished(_) | RunEventKind::StoryFinished(_) => {}
            RunEventKind::Finished(result) => {
                self.unused_baselines.clone_from(&result.unused_baselines);
                let build_item = |unused| ReviewItem::from_unused_baseline(&self.config.paths.baselines, unused);
                self.catalog.set_unused_baselines(result.unused_baselines.iter().map(build_item));
                self.catalog.end_run(run_id);
            }
            RunEventKind::Aborted(error) => {
                live.blocking_error = Some(error);
                self.catalog.end_run(run_id);
            }
        }
        SessionUpdate::CatalogChanged
    }

    /// Recreates an existing reviewer, or creates the first one once the browser's environment is known.
    fn refresh_reviewer(&mut self) {
        if self.environment.is_some() || self.reviewer.is_some() {
            self.reviewer = Some(Arc::new(self.create_reviewer()));
        }
    }

    fn build_review_item(&self, result: Arc<ActionResult>) -> ReviewItem {
        ReviewItem::from_result(&ReportLayout::from_config(&self.config), result)
    }
}

/// Returns `None` unless the signature of `item` is pending.
fn build_grouping_effect(item: &Item) -> Option<Effect> {
    let subject = item.subject().filter(|_| item.signature == ChangeSignature::Pending)?.clone();
    let (image_pair, difference) = (item.get_images()?.get_pair()?, item.change()?.difference.clone());
    Some(Effect::ComputeSignature(Box::new(GroupingJob { id: item.id.clone(), subject, image_pair, difference })))
}
