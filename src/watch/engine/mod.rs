//! A session's event loop: file changes and commands mark stories stale, and stale stories are run.

mod active_run;
mod app_supervisor;
mod app_writes;
mod file_changes;
mod project;
mod queue;
mod runs;

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::task::AbortOnDropHandle;
use tracing::info;

use self::{
    app_supervisor::AppSupervisor,
    app_writes::AppWriteFilter,
    project::Project,
    queue::StoryQueue,
    runs::{Activity, ActivityEvent},
};
use super::{
    messages::{SessionCommand, SessionEvent, Trigger},
    options::SessionOptions,
    watcher::{Watcher, WatcherEvent},
};
use crate::{
    browser::LaunchOptions,
    config::Config,
    impact::{PendingEdits, WatchScope},
    model::{RunId, StoryName},
    run::Runner,
};

pub(crate) struct Engine {
    options: SessionOptions,
    event_sender: UnboundedSender<SessionEvent>,
    runner: Arc<Runner>,
    supervisor: Arc<AppSupervisor>,
    watcher: Watcher,
    /// `None` until a valid config has been loaded.
    project: Option<Project>,
    activity: Activity,
    last_run_id: RunId,
    queue: StoryQueue,
    /// The edits since the last run started.
    pending_edits: PendingEdits,
    /// The edited files that triggered the latest run.
    last_run_edits: Vec<PathBuf>,
    app_write_filter: AppWriteFilter,
    /// The suite must be loaded from the Storybook server before the next run.
    should_load_suite: bool,
    /// The server may have restarted and lost its login sessions.
    is_auth_state_stale: bool,
    /// The number of runs that were aborted since the last save.
    abort_count: usize,
}

impl Engine {
    /// Runs the event loop until `commands` is closed.
    pub(crate) async fn run_event_loop(
        options: SessionOptions,
        mut commands: UnboundedReceiver<SessionCommand>,
        event_sender: UnboundedSender<SessionEvent>,
    ) {
        let (watcher_sender, mut watcher_receiver) = unbounded_channel();
        let mut engine = Self::new(options, event_sender, Watcher::start(watcher_sender));
        // Launch the browser while the project loads. If that fails, the first run reports the error.
        let runner = engine.runner.clone();
        let launch_task =
            AbortOnDropHandle::new(tokio::spawn(async move { drop(runner.get_or_launch_browser().await) }));
        engine.watcher.set_scope(WatchScope::from_config_file(&engine.options.config_path)).await;
        if let Some(config) = engine.load_config() {
            engine.open_project(config, Trigger::Start).await;
        }
        loop {
            tokio::select! {
                // Handle file changes before run events, so that a result that a save has outdated is never emitted.
                biased;
                command = commands.recv() => match command {
                    Some(command) => engine.handle_command(command),
                    None => break,
                },
                Some(watcher_event) = watcher_receiver.recv() => match watcher_event {
                    WatcherEvent::Changes(changes) => engine.handle_file_changes(changes).await,
                    WatcherEvent::Error(message) => engine.emit_notice(message),
                },
                activity_event = engine.activity.next_event() => match activity_event {
                    ActivityEvent::Polled(app_status) => engine.handle_app_status(app_status).await,
                    ActivityEvent::Run(event) => engine.forward_run_event(event),
                    ActivityEvent::RunEnded => engine.handle_run_end().await,
                },
            }
        }
        drop(launch_task);
        engine.shut_down().await;
    }

    fn new(mut options: SessionOptions, event_sender: UnboundedSender<SessionEvent>, watcher: Watcher) -> Self {
        options.config_path = Config::canonicalize_path(&options.config_path);
        Self {
            runner: Arc::new(Runner::new(LaunchOptions { headed: options.headed })),
            supervisor: Arc::new(AppSupervisor::new(event_sender.clone())),
            project: None,
            activity: Activity::Idle,
            last_run_id: RunId::default(),
            queue: StoryQueue::default(),
            pending_edits: PendingEdits::default(),
            last_run_edits: Vec::new(),
            app_write_filter: AppWriteFilter::default(),
            should_load_suite: false,
            is_auth_state_stale: false,
            abort_count: 0,
            options,
            event_sender,
            watcher,
        }
    }

    async fn shut_down(self) {
        if let Activity::Running(active_run) = self.activity {
            active_run.stop().await;
        } else {
            // A task that is waiting for the app holds the supervisor's lock.
            drop(self.activity);
        }
        self.project.iter().for_each(Project::save_map);
        tokio::join!(self.runner.close(), self.supervisor.stop_servers());
    }

    fn handle_command(&mut self, command: SessionCommand) {
        let all_stories = || self.project.iter().flat_map(|project| project.suite.story_names());
        let stories: BTreeSet<_> = match command {
            SessionCommand::Select(story) => return self.queue.select_story(story),
            SessionCommand::UseServer(is_allowed) => return self.supervisor.set_consent(is_allowed),
            SessionCommand::Rerun(stories) => {
                self.queue.prioritize_stories(stories.iter().cloned().collect());
                all_stories().filter(|name| stories.contains(name)).collect()
            }
            SessionCommand::RerunAll => all_stories().collect(),
        };
        self.supervisor.reset_denied_consent();
        self.should_load_suite |= self.project.as_ref().is_some_and(|project| project.suite.is_storybook_unavailable());
        self.invalidate_stories(stories, Trigger::Manual);
    }

    /// Marks `stories` stale, and restarts the run.
    fn invalidate_stories(&mut self, stories: BTreeSet<StoryName>, trigger: Trigger) {
        if !stories.is_empty() || self.should_load_suite {
            self.abort_count = 0;
            self.mark_stale(stories, trigger);
            self.restart_run();
        }
    }

    fn mark_stale(&mut self, stories: BTreeSet<StoryName>, trigger: Trigger) {
        if !stories.is_empty() {
            info!(?trigger, stories = ?stories.iter().map(StoryName::as_str).collect::<Vec<_>>(), "stories are stale");
            self.queue.stale_stories.extend(stories.iter().cloned());
            self.emit_event(SessionEvent::Stale { stories, trigger });
        }
    }

    fn build_trigger<'a>(&self, paths: impl IntoIterator<Item = &'a PathBuf>) -> Trigger {
        let root = self.options.config_path.parent().unwrap_or(&self.options.config_path);
        let files: Arc<[_]> =
            paths.into_iter().map(|path| path.strip_prefix(root).unwrap_or(path).to_owned()).collect();
        if files.is_empty() { Trigger::Start } else { Trigger::Files(files) }
    }

    fn emit_notice(&self, message: impl Into<String>) {
        self.emit_event(SessionEvent::Notice(message.into()));
    }

    fn emit_event(&self, event: SessionEvent) {
        let _ = self.event_sender.send(event);
    }
}
