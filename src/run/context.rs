//! State shared by all jobs of a run.

use std::sync::Arc;

use miette::{IntoDiagnostic, Result};
use tokio::sync::watch;
use tokio_util::task::TaskTracker;
use url::Url;

use super::{request::RunRequest, trace_state::SharedTraceState};
use crate::{
    browser::Browser,
    model::{RunEvent, RunEventKind, RunId},
    review::Reviews,
    store::Store,
    suite::Secrets,
};

pub(crate) struct RunContext {
    pub request: RunRequest,
    pub events: EventEmitter,
    pub browser: Browser,
    pub base_url: Url,
    pub store: Store,
    pub rejections: Reviews,
    pub secrets: Secrets,
    pub trace_state: SharedTraceState,
    /// The number of jobs that are in a `wait` step.
    pub waiting_job_count: watch::Sender<usize>,
    /// Tasks on blocking threads. Cancelling a job does not stop them, so the run awaits them before it returns.
    pub blocking_tasks: TaskTracker,
}

impl RunContext {
    /// Runs file I/O or image processing on a blocking thread, so that it does not delay browser communication.
    pub(crate) async fn run_blocking<T: Send + 'static>(
        self: &Arc<Self>,
        task: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let context = self.clone();
        self.blocking_tasks.spawn_blocking(move || task(&context)).await.into_diagnostic()?
    }
}

/// Tags events with the run ID and passes them to `callback`, which must not block.
#[derive(Clone)]
pub(crate) struct EventEmitter {
    run_id: RunId,
    callback: Arc<dyn Fn(RunEvent) + Send + Sync>,
}

impl EventEmitter {
    pub(crate) fn new(run_id: RunId, callback: impl Fn(RunEvent) + Send + Sync + 'static) -> Self {
        Self { run_id, callback: Arc::new(callback) }
    }

    pub(crate) fn emit_event(&self, kind: RunEventKind) {
        (self.callback)(RunEvent { run_id: self.run_id, kind });
    }

    pub(crate) fn emit_notice(&self, message: impl Into<String>) {
        self.emit_event(RunEventKind::Notice(message.into()));
    }
}
