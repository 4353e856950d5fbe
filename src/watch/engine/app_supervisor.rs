//! Ensures that a session's app is reachable, and that Retake may use it, before stories run.

use std::time::{Duration, Instant};

use tokio::{
    sync::{Mutex, mpsc::UnboundedSender, watch},
    time::sleep,
};
use tracing::info;

use crate::{
    app::{ManagedServers, find_unreachable_url, find_unready_url, has_app_server, is_reachable},
    config::{App, Config, DevServers},
    diagnostics::format_error,
    watch::messages::SessionEvent,
};

const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How long a previously reachable app may be down, as during a restart, before that is reported.
const RESTART_GRACE: Duration = Duration::from_secs(3);

/// Whether `[database]` commands may run against a server that Retake did not start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Consent {
    NotRequested,
    Pending,
    Denied,
    Granted,
}

#[derive(Debug, Default)]
struct SupervisorState {
    /// The settings that the other fields apply to.
    settings: Option<(App, Option<DevServers>)>,
    servers: Option<ManagedServers>,
    is_starting: bool,
    /// `servers` started the app itself, not only an auxiliary service.
    owns_app: bool,
    was_up: bool,
    /// An `AppDown` event was emitted, and no `AppUp` since.
    is_down: bool,
}

#[derive(Debug)]
pub(crate) struct AppSupervisor {
    event_sender: UnboundedSender<SessionEvent>,
    consent: watch::Sender<Consent>,
    state: Mutex<SupervisorState>,
}

impl AppSupervisor {
    pub(crate) fn new(event_sender: UnboundedSender<SessionEvent>) -> Self {
        Self { event_sender, consent: watch::Sender::new(Consent::NotRequested), state: Mutex::default() }
    }

    pub(crate) fn set_consent(&self, is_granted: bool) {
        self.consent.send_replace(if is_granted { Consent::Granted } else { Consent::Denied });
        if !is_granted {
            self.emit_event(SessionEvent::Notice(
                "No stories will run against that server. Stop it, or rerun to be prompted again".into(),
            ));
        }
    }

    pub(crate) fn reset_denied_consent(&self) {
        if *self.consent.borrow() == Consent::Denied {
            self.consent.send_replace(Consent::NotRequested);
        }
    }

    /// Waits until stories can run, and returns whether the app was down in the meantime. Each call starts the dev
    /// servers at most once, so a failed command is retried on the next save.
    pub(crate) async fn wait_until_ready(&self, config: &Config) -> bool {
        let mut state = self.state.lock().await;
        self.apply_config(&mut state, config).await;
        let (started_at, mut can_start, mut was_down) = (Instant::now(), config.dev_servers.is_some(), false);
        let mut consent = self.consent.subscribe();
        // The app was down and no startup wait has passed since, so it may be starting.
        let mut may_be_starting = state.is_down;
        loop {
            let error = find_availability_error(config, may_be_starting).await;
            if can_start && state.servers.is_none() && (error.is_some() || !has_app_server(config)) {
                can_start = false;
                self.start_servers(&mut state, config).await;
            }
            was_down |= error.is_some();
            may_be_starting = error.is_some() && !state.is_starting;
            match error {
                Some(_) if state.is_starting => self.wait_for_startup(&mut state).await,
                // An earlier call was cancelled while it waited for the startup.
                None if state.is_starting && has_app_server(config) => self.wait_for_startup(&mut state).await,
                Some(error) => {
                    if !state.is_down && (!state.was_up || started_at.elapsed() > RESTART_GRACE) {
                        self.report_app_down(&mut state, error);
                    }
                    self.poll_server_failure(&mut state).await;
                }
                None => {
                    (state.was_up, state.is_starting) = (true, false);
                    if std::mem::take(&mut state.is_down) {
                        info!("the app is up");
                        self.emit_event(SessionEvent::AppUp);
                    }
                    if self.check_consent(&state, config) {
                        return was_down;
                    }
                    // Keep polling: if the user stops that server instead, Retake starts its own.
                    let _ = tokio::time::timeout(POLL_INTERVAL, consent.changed()).await;
                }
            }
        }
    }

    pub(crate) async fn stop_servers(&self) {
        if let Some(servers) = self.state.lock().await.servers.take() {
            servers.stop().await;
        }
    }

    async fn apply_config(&self, state: &mut SupervisorState, config: &Config) {
        let settings = Some((config.app.clone(), config.dev_servers.clone()));
        if state.settings == settings {
            return;
        }
        if state.settings.as_ref().is_some_and(|(app, _)| *app != config.app) {
            self.consent.send_replace(Consent::NotRequested);
        }
        let old_state = std::mem::replace(
            state,
            SupervisorState { settings, is_down: state.is_down, ..SupervisorState::default() },
        );
        if let Some(servers) = old_state.servers {
            servers.stop().await;
        }
    }

    async fn start_servers(&self, state: &mut SupervisorState, config: &Config) {
        let was_port_free = !matches!(&config.app, App::Url(url) if is_reachable(url).await);
        let event_sender = self.event_sender.clone();
        match ManagedServers::start(config, move |line| drop(event_sender.send(SessionEvent::ServerLog(line.into()))))
            .await
        {
            Ok(servers) => {
                (state.is_starting, state.owns_app) = (servers.is_some(), servers.is_some() && was_port_free);
                state.servers = servers;
                if state.is_starting {
                    self.emit_event(SessionEvent::Notice("Starting the dev servers".into()));
                }
            }
            Err(error) => self.report_app_down(state, format_error(&error)),
        }
    }

    async fn wait_for_startup(&self, state: &mut SupervisorState) {
        let Some(servers) = &mut state.servers else { return };
        match servers.wait_until_ready().await {
            Ok(()) => self.emit_event(SessionEvent::Notice("The dev servers are up".into())),
            Err(error) => self.report_app_down(state, format_error(&error)),
        }
        state.is_starting = false;
    }

    /// Waits for up to `POLL_INTERVAL`, and drops the servers if they have failed.
    async fn poll_server_failure(&self, state: &mut SupervisorState) {
        let Some(servers) = &mut state.servers else { return sleep(POLL_INTERVAL).await };
        if let Ok(error) = tokio::time::timeout(POLL_INTERVAL, servers.wait_for_failure()).await {
            (state.servers, state.owns_app) = (None, false);
            if !state.is_down {
                self.report_app_down(state, error);
            }
        }
    }

    fn check_consent(&self, state: &SupervisorState, config: &Config) -> bool {
        let App::Url(url) = &config.app else { return true };
        let consent = *self.consent.borrow();
        let is_managed_by_retake = || state.owns_app || (state.servers.is_none() && ManagedServers::is_running(config));
        if config.database.is_none() || consent == Consent::Granted || is_managed_by_retake() {
            return true;
        }
        if consent == Consent::NotRequested {
            self.consent.send_replace(Consent::Pending);
            self.emit_event(SessionEvent::ConfirmUseServer { url: url.origin().ascii_serialization() });
        }
        false
    }

    fn report_app_down(&self, state: &mut SupervisorState, error: String) {
        info!(reason = %error, "the app is down");
        state.is_down = true;
        self.emit_event(SessionEvent::AppDown(error));
    }

    fn emit_event(&self, event: SessionEvent) {
        let _ = self.event_sender.send(event);
    }
}

/// Returns the reason that the app is unavailable, or `None` if it is available. If `may_be_starting`, its servers
/// must be ready, and not only accept a connection.
pub(crate) async fn find_availability_error(config: &Config, may_be_starting: bool) -> Option<String> {
    match &config.app {
        App::Directory(directory) if !directory.is_dir() => {
            Some(format!("the `serve` directory ({}) does not exist; stories run once it does", directory.display()))
        }
        _ => {
            let url = if may_be_starting { find_unready_url(config).await } else { find_unreachable_url(config).await };
            let origin = url?.origin().ascii_serialization();
            Some(format!("the app at {origin} is not accepting connections; stories run once it is"))
        }
    }
}
