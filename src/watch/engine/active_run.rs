//! A session's active run, whose results are valid only until a save outdates them.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::future::{BoxFuture, FutureExt, ready};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{
    browser::{NetworkError, Page, Request},
    impact::DependencyCollector,
    model::{ActionResult, Outcome, RunEvent, RunEventKind, StoryName},
    run::{Observer, RunRequest, Runner},
    suite::Job,
    sys::thread::lock_mutex,
};

/// How long to wait for a cancelled run to finish writing its files.
const STOP_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RunOutcome {
    Finished,
    Cancelled,
    Aborted,
}

pub(crate) struct ActiveRun {
    task: AbortOnDropHandle<()>,
    event_receiver: UnboundedReceiver<RunEvent>,
    cancel_token: CancellationToken,
    collector: Arc<DependencyCollector>,
    connection_failures: Arc<ConnectionFailures>,
    /// Set as soon as the run is cancelled, before it ends.
    outcome: Option<RunOutcome>,
    /// The stories whose results were forwarded.
    pub reported_stories: BTreeSet<StoryName>,
    /// One of `reported_stories` failed because the app did not respond.
    pub has_lost_connection: bool,
}

impl ActiveRun {
    pub(crate) fn start(runner: Arc<Runner>, mut request: RunRequest, collector: DependencyCollector) -> Self {
        let (collector, cancel_token) = (Arc::new(collector), request.cancel_token.clone());
        let connection_failures = Arc::new(ConnectionFailures::default());
        request.observers.push(collector.clone());
        request.observers.push(connection_failures.clone());
        let (event_sender, event_receiver) = unbounded_channel();
        // Drop the return value: the last event carries the same result.
        let task =
            tokio::spawn(async move { drop(runner.run(request, move |event| drop(event_sender.send(event))).await) });
        Self {
            task: AbortOnDropHandle::new(task),
            event_receiver,
            cancel_token,
            collector,
            connection_failures,
            outcome: None,
            reported_stories: BTreeSet::new(),
            has_lost_connection: false,
        }
    }

    /// Returns `None` once the run has ended.
    pub(crate) async fn next_event(&mut self) -> Option<RunEvent> {
        self.event_receiver.recv().await
    }

    /// Removes outdated results from `event`. A result is valid only if its story is in `stale_stories`.
    pub(crate) fn filter_event(
        &mut self,
        mut event: RunEvent,
        stale_stories: &BTreeSet<StoryName>,
    ) -> Option<RunEvent> {
        let is_cancelled = self.outcome == Some(RunOutcome::Cancelled);
        let is_awaited = |story: &StoryName| !is_cancelled && stale_stories.contains(story);
        match &mut event.kind {
            RunEventKind::StoryStarted(story) if !is_awaited(story) => return None,
            RunEventKind::ActionFinished(action) if !is_awaited(&action.case_id.story) => return None,
            RunEventKind::StoryFinished(story) if !is_awaited(&story.name) => return None,
            RunEventKind::StoryFinished(story) => {
                self.collector.record_story(story);
                self.has_lost_connection |= lock_mutex(&self.connection_failures.0).contains(&story.name);
                self.reported_stories.insert(story.name.clone());
            }
            RunEventKind::Finished(result) => {
                let is_current =
                    |name: &StoryName| self.reported_stories.contains(name) && !stale_stories.contains(name);
                if !result.stories.iter().all(|story| is_current(&story.name)) {
                    let result = Arc::make_mut(result);
                    let outdated_stories = result.stories.extract_if(.., |story| !is_current(&story.name));
                    result.not_run.extend(outdated_stories.map(|story| story.name));
                }
                self.outcome.get_or_insert(RunOutcome::Finished);
            }
            RunEventKind::Aborted(_) if is_cancelled => return None,
            _ => {}
        }
        Some(event)
    }

    pub(crate) fn cancel(&mut self) {
        self.outcome = Some(RunOutcome::Cancelled);
        self.cancel_token.cancel();
    }

    pub(crate) fn outcome(&self) -> RunOutcome {
        self.outcome.unwrap_or(RunOutcome::Aborted)
    }

    pub(crate) async fn stop(self) {
        self.cancel_token.cancel();
        let _ = tokio::time::timeout(STOP_TIMEOUT, self.task).await;
    }
}

/// The stories that had a failed action and a request to which the server did not respond.
#[derive(Default)]
struct ConnectionFailures(Mutex<BTreeSet<StoryName>>);

impl Observer for ConnectionFailures {
    fn on_job_finished<'a>(&'a self, job: &'a Job, page: &'a Page, results: &'a [ActionResult]) -> BoxFuture<'a, ()> {
        let has_failed = results.iter().any(|result| matches!(result.outcome, Outcome::Failed(_)));
        let is_connection_failure =
            |request: &Request| request.error.as_ref().is_some_and(NetworkError::is_connection_failure);
        if has_failed && page.read_log().requests.iter().any(is_connection_failure) {
            lock_mutex(&self.0).insert(job.story.name.clone());
        }
        ready(()).boxed()
    }
}
