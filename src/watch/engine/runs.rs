//! Runs a session's stale stories: waits for the app, runs them, and then polls for late builds.

use futures::future::OptionFuture;
use tokio_util::task::AbortOnDropHandle;
use tracing::{debug, info};

use super::{
    Engine,
    active_run::{ActiveRun, RunOutcome},
    app_supervisor::find_availability_error,
    project::Project,
};
use crate::{
    impact::PollResult,
    model::{Mode, RunEvent, RunEventKind, StoryResult},
    run::RunRequest,
    suite::Suite,
    sys::thread::lock_mutex,
    watch::messages::SessionEvent,
};

/// The maximum number of consecutive automatic restarts after the app goes down during a run.
const MAX_AUTO_RESTARTS: usize = 3;

/// The result of polling the app before or after a run.
#[derive(Default)]
pub(crate) struct AppStatus {
    poll_result: PollResult,
    /// The suite, if it was loaded from Storybook.
    suite: Option<Suite>,
    was_app_down: bool,
}

pub(crate) enum Activity {
    Idle,
    Polling(AbortOnDropHandle<AppStatus>),
    Running(ActiveRun),
}

pub(crate) enum ActivityEvent {
    Polled(AppStatus),
    Run(RunEvent),
    RunEnded,
}

impl Activity {
    fn spawn_poll(future: impl Future<Output = AppStatus> + Send + 'static) -> Self {
        Self::Polling(AbortOnDropHandle::new(tokio::spawn(future)))
    }

    pub(crate) async fn next_event(&mut self) -> ActivityEvent {
        match self {
            Self::Idle => std::future::pending().await,
            Self::Polling(task) => ActivityEvent::Polled(task.await.unwrap_or_default()),
            Self::Running(active_run) => {
                active_run.next_event().await.map_or(ActivityEvent::RunEnded, ActivityEvent::Run)
            }
        }
    }
}

impl Engine {
    /// Cancels the entire run, because an in-flight story's future requests are unknown, a dev server may reload its
    /// page, and the latest save should not wait for it. Finished stories keep their results.
    pub(crate) fn restart_run(&mut self) {
        match (&mut self.activity, &self.project) {
            (Activity::Running(active_run), _) => {
                info!("cancelling the outdated run");
                active_run.cancel();
            }
            (_, Some(project)) if !self.queue.stale_stories.is_empty() || self.should_load_suite => {
                let rebuild = project.build_tracker.wait_for_rebuild(&self.pending_edits, &lock_mutex(&project.map));
                let suite = OptionFuture::from(self.should_load_suite.then(|| project.load_suite()));
                let (supervisor, config) = (self.supervisor.clone(), project.config.clone());
                self.activity = Activity::spawn_poll(async move {
                    let was_down = supervisor.wait_until_ready(&config).await;
                    let poll_result = rebuild.await;
                    let was_app_down = supervisor.wait_until_ready(&config).await || was_down;
                    AppStatus { poll_result, suite: suite.await.flatten(), was_app_down }
                });
            }
            _ => self.enter_idle(),
        }
    }

    fn enter_idle(&mut self) {
        self.activity = Activity::Idle;
        self.project.iter().for_each(Project::save_map);
        self.emit_event(SessionEvent::Idle);
    }

    pub(crate) async fn handle_app_status(&mut self, AppStatus { poll_result, suite, was_app_down }: AppStatus) {
        self.should_load_suite = false;
        self.is_auth_state_stale |= was_app_down;
        if poll_result.is_stale {
            self.emit_notice("The app still serves the code from before the save; running anyway");
        }
        let mut stories = self.replace_suite(suite).await;
        if let Some(project) = &self.project {
            let rebuilt_urls = project.build_tracker.apply_poll_result(poll_result, &lock_mutex(&project.map));
            if !rebuilt_urls.is_empty() {
                debug!(urls = ?rebuilt_urls, "the server rebuilt these resources");
            }
            stories.extend(project.find_stories_loading_urls(&rebuilt_urls));
        }
        stories.retain(|name| !self.queue.stale_stories.contains(name));
        // The poll after a run has no edits, which clears `last_run_edits` and prevents another poll.
        let edited_paths: Vec<_> = std::mem::take(&mut self.pending_edits).iter_paths().cloned().collect();
        self.mark_stale(
            stories,
            self.build_trigger(if edited_paths.is_empty() { &self.last_run_edits } else { &edited_paths }),
        );
        self.last_run_edits = edited_paths;
        self.start_run();
    }

    fn start_run(&mut self) {
        let Some(project) = self.project.as_ref().filter(|_| !self.queue.stale_stories.is_empty()) else {
            return self.enter_idle();
        };
        self.last_run_id.0 += 1;
        let mut request = RunRequest::new(project.config.clone(), project.suite.clone(), Mode::Workstation);
        request.id = self.last_run_id;
        request.stories = self.queue.stale_stories.clone();
        request.priority_stories = self.queue.list_priority_stories();
        request.worker_count = self.options.worker_count.or(request.worker_count);
        request.observers.clone_from(&self.options.observers);
        request.reuse_auth_state = !self.is_auth_state_stale;
        self.activity = Activity::Running(ActiveRun::start(self.runner.clone(), request, project.create_collector()));
    }

    pub(crate) fn forward_run_event(&mut self, event: RunEvent) {
        let Activity::Running(active_run) = &mut self.activity else { return };
        let Some(event) = active_run.filter_event(event, &self.queue.stale_stories) else { return };
        self.emit_event(SessionEvent::Run(event.clone()));
        if let RunEventKind::StoryFinished(story) = &event.kind
            && self.queue.record_result(story)
        {
            self.invalidate_dependents(story);
        }
    }

    /// When a producer starts or stops failing, its dependents become stale, regardless of which file was edited.
    fn invalidate_dependents(&mut self, StoryResult { name, .. }: &StoryResult) {
        let Some(Project { suite, .. }) = &self.project else { return };
        let mut dependents = suite.with_dependents([name.clone()].into());
        dependents.retain(|dependent| dependent != name && !self.queue.stale_stories.contains(dependent));
        debug!(producer = %name, dependent_count = dependents.len(), "a story started or stopped failing");
        self.mark_stale(dependents, self.build_trigger(suite.stories.get(name).map(|story| &story.path)));
    }

    pub(crate) async fn handle_run_end(&mut self) {
        let Activity::Running(active_run) = std::mem::replace(&mut self.activity, Activity::Idle) else { return };
        let Some(Project { config, suite, .. }) = &self.project else { return };
        let outcome = active_run.outcome();
        let is_down = outcome == RunOutcome::Aborted && find_availability_error(config, false).await.is_some();
        self.is_auth_state_stale &= outcome != RunOutcome::Finished;
        if (is_down || active_run.has_lost_connection) && !self.last_run_edits.is_empty() {
            // The server restarted late, so the stories that had already finished ran its old code.
            debug!("the server restarted during the run; rerunning the finished stories");
            let finished_stories =
                active_run.reported_stories.iter().filter(|name| suite.stories.contains_key(*name)).cloned().collect();
            self.mark_stale(finished_stories, self.build_trigger(&self.last_run_edits));
            self.is_auth_state_stale = true;
        }
        self.apply_deferred_changes(&active_run).await;
        if !matches!(self.activity, Activity::Idle) {
            return;
        }
        if outcome == RunOutcome::Aborted {
            self.abort_count += 1;
            if is_down && self.abort_count <= MAX_AUTO_RESTARTS { self.restart_run() } else { self.enter_idle() }
        } else if self.queue.stale_stories.is_empty() && !self.last_run_edits.is_empty() {
            self.poll_for_late_builds();
        } else {
            self.restart_run();
        }
    }

    /// Polls for output that the server built too late for the run.
    fn poll_for_late_builds(&mut self) {
        let Some(project) = &self.project else { return };
        let (build_tracker, suite) =
            (project.build_tracker.clone(), OptionFuture::from(project.config.storybook.then(|| project.load_suite())));
        self.activity = Activity::spawn_poll(async move {
            AppStatus {
                poll_result: build_tracker.scan_derived_resources().await,
                suite: suite.await.flatten(),
                was_app_down: false,
            }
        });
    }
}
