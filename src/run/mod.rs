//! Executes a plan in the browser and emits one stream of [`crate::model::RunEvent`].

// Shared by the modules below.
mod context;
mod observer;
mod redact;
mod request;
mod step_log;
mod trace_state;
mod video;

// Each of these uses only the ones before it.
mod capture;

mod trace;

mod job;

mod dispatch;

mod execution;

use std::sync::Arc;

use miette::Result;
use tokio::sync::{Mutex, OnceCell};
use tracing::{Instrument, info, info_span};
use url::Url;

use self::context::EventEmitter;
pub(crate) use self::{observer::Observer, request::RunRequest};
use crate::{
    app::{self, StaticServer},
    browser::{Browser, LaunchOptions},
    config::{App, Config},
    diagnostics::format_error,
    model::{RunEvent, RunEventKind, RunResult},
};

/// Reuses the browser and the built-in server across runs.
#[derive(Default)]
pub(crate) struct Runner {
    launch_options: LaunchOptions,
    browser: OnceCell<Browser>,
    server: Mutex<Option<StaticServer>>,
}

impl Runner {
    /// The browser and the server are started lazily.
    pub(crate) fn new(launch_options: LaunchOptions) -> Self {
        Self { launch_options, ..Self::default() }
    }

    /// Returns the browser, launching it on first use. Call it early to overlap the launch with other work.
    pub(crate) async fn get_or_launch_browser(&self) -> Result<&Browser> {
        self.browser.get_or_try_init(|| Browser::launch(self.launch_options)).await
    }

    /// Returns the app's base URL. If the config sets `serve`, this starts the static server.
    pub(crate) async fn resolve_base_url(&self, config: &Config) -> Result<Url> {
        let directory = match &config.app {
            App::Url(url) => return Ok(url.clone()),
            App::Directory(directory) => directory,
        };
        let mut server_guard = self.server.lock().await;
        let server = match server_guard.take().filter(|server| server.directory() == directory) {
            Some(server) => server,
            None => StaticServer::start(directory).await?,
        };
        Ok(server_guard.insert(server).url.clone())
    }

    /// Runs the stories in `request`. The last event is `Finished`, or `Aborted` with the error.
    pub(crate) async fn run(
        &self,
        request: RunRequest,
        on_event: impl Fn(RunEvent) + Send + Sync + 'static,
    ) -> Result<Arc<RunResult>> {
        let events = EventEmitter::new(request.id, on_event);
        let span = info_span!("run", id = request.id.0);
        let result = execution::execute_run(self, request, events.clone()).instrument(span.clone()).await.map(Arc::new);
        match &result {
            Ok(result) => info!(parent: &span, story_count = result.stories.len(), "run finished"),
            Err(error) => info!(parent: &span, %error, "run aborted"),
        }
        self.server
            .lock()
            .await
            .iter()
            .filter_map(StaticServer::take_warning)
            .for_each(|message| events.emit_notice(message));
        events.emit_event(match &result {
            Ok(result) => RunEventKind::Finished(result.clone()),
            Err(error) => RunEventKind::Aborted(format_error(error)),
        });
        result
    }

    pub(crate) async fn close(&self) {
        if let Some(browser) = self.browser.get() {
            browser.close().await;
        }
    }
}

async fn ensure_app_reachable(base_url: &Url) -> Result<()> {
    app::ensure_reachable(base_url, "start it, or set `[devServers]` and pass `--manage-servers`").await
}
