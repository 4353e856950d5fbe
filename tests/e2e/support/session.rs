//! A watch session on a temporary project, driven through the same API that the workstation uses.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use serde_json::json;
use tokio::{runtime::Runtime, sync::mpsc::UnboundedReceiver};

use super::{join_unique_names, project::Project, wait::WAIT_TIMEOUT};
use retake::{
    model::{RunEventKind, StoryResult},
    watch::{Session, SessionCommand, SessionEvent, SessionOptions, Trigger},
};

pub struct SessionFixture<'a> {
    project: &'a Project,
    runtime: Runtime,
    session: Option<Session>,
    event_receiver: UnboundedReceiver<SessionEvent>,
    is_idle: bool,
    marker_count: usize,
    /// Each story's latest result.
    pub results: BTreeMap<String, Arc<StoryResult>>,
    /// The events received since the start of the last [`Self::collect_reruns`] call.
    pub received_events: Vec<SessionEvent>,
}

impl<'a> SessionFixture<'a> {
    pub fn start(project: &'a Project) -> Self {
        let runtime = Runtime::new().unwrap();
        let options = SessionOptions { config_path: project.resolve_path("retake.toml"), ..SessionOptions::default() };
        let (session, event_receiver) = runtime.block_on(async { Session::start(options) });
        Self {
            project,
            runtime,
            session: Some(session),
            event_receiver,
            is_idle: false,
            marker_count: 0,
            results: BTreeMap::new(),
            received_events: Vec::new(),
        }
    }

    /// Starts a session and waits for its first run to finish.
    pub fn start_idle(project: &'a Project) -> Self {
        let mut fixture = Self::start(project);
        fixture.wait_for_event(|event| matches!(event, SessionEvent::Idle));
        fixture
    }

    pub fn send_command(&self, command: SessionCommand) {
        self.session.as_ref().unwrap().send_command(command);
    }

    #[track_caller]
    pub fn wait_for_event(&mut self, predicate: impl Fn(&SessionEvent) -> bool) -> SessionEvent {
        loop {
            let event =
                self.runtime.block_on(async { tokio::time::timeout(WAIT_TIMEOUT, self.event_receiver.recv()).await });
            let Ok(Some(event)) = event else {
                panic!("timed out waiting for an event; received:\n{}", self.format_events())
            };
            match &event {
                SessionEvent::Idle => self.is_idle = true,
                SessionEvent::Stale { stories, .. } => {
                    self.is_idle = false;
                    self.results.retain(|_, result| !stories.contains(&result.name));
                }
                SessionEvent::Loaded { suite, .. } => {
                    self.results.retain(|_, result| suite.stories.contains_key(&result.name))
                }
                SessionEvent::Run(run) => {
                    if let RunEventKind::StoryFinished(story) = &run.kind {
                        self.results.insert(story.name.to_string(), story.clone());
                    }
                }
                _ => {}
            }
            self.received_events.push(event.clone());
            if predicate(&event) {
                return event;
            }
        }
    }

    /// Waits until every earlier file change is processed. Changes arrive in order, so writing an unused marker action
    /// marks their end, and a second marker marks the end of the batch that contains the first.
    #[track_caller]
    pub fn wait_until_idle(&mut self) {
        for _ in 0..2 {
            self.marker_count += 1;
            let name = format!("marker-{}", self.marker_count);
            self.project.write_file("retake/actions/marker.json", json!({ "action": name, "steps": [] }).to_string());
            self.wait_for_event(|event| matches!(event, SessionEvent::Loaded { suite, .. } if suite.actions.contains_key(&name.parse().unwrap())));
        }
        if !self.is_idle {
            self.wait_for_event(|event| matches!(event, SessionEvent::Idle));
        }
    }

    /// Calls `edit` and returns the stories that rerun because of it, sorted and joined by spaces.
    #[track_caller]
    pub fn collect_reruns<T>(&mut self, edit: impl FnOnce() -> T) -> String {
        self.received_events.clear();
        edit();
        self.wait_until_idle();
        join_unique_names(self.list_started_stories())
    }

    /// Lists the stories that have started, in start order.
    pub fn list_started_stories(&self) -> Vec<String> {
        let started = self.received_events.iter().filter_map(|event| match event {
            SessionEvent::Run(run) => {
                if let RunEventKind::StoryStarted(name) = &run.kind {
                    Some(name.to_string())
                } else {
                    None
                }
            }
            _ => None,
        });
        started.collect()
    }

    /// Lists the changed files that triggered reruns.
    pub fn list_trigger_files(&self) -> Vec<PathBuf> {
        let trigger_files = self.received_events.iter().filter_map(|event| match event {
            SessionEvent::Stale { trigger: Trigger::Files(files), .. } => Some(files.to_vec()),
            _ => None,
        });
        trigger_files.flatten().filter(|file| !file.ends_with("marker.json")).collect()
    }

    #[track_caller]
    pub fn get_status(&self, story: &str) -> String {
        let result = self
            .results
            .get(story)
            .unwrap_or_else(|| panic!("{story} has no result; received:\n{}", self.format_events()));
        format!("{:?}", result.status()).to_lowercase()
    }

    fn format_events(&self) -> String {
        self.received_events
            .iter()
            .map(|event| format!("{event:?}").chars().take(300).chain(['\n']).collect::<String>())
            .collect()
    }
}

impl Drop for SessionFixture<'_> {
    fn drop(&mut self) {
        self.runtime.block_on(self.session.take().unwrap().stop());
    }
}
