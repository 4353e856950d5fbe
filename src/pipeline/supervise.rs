//! Keeps the dev servers running between runs, and restarts them when they fail.

use std::time::Duration;

use miette::Result;
use tokio::time::sleep;
use tracing::debug;

use super::shutdown::{Completion, run_until_interrupted};
use crate::{
    app::{ManagedServers, find_unreachable_url},
    artifacts::get_idle_duration,
    browser::LaunchOptions,
    config::Config,
    sys::http,
};

/// A server that restarts after a file change is briefly down, so a failed health check is retried after this delay.
const HEALTH_CHECK_RETRY_DELAY: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy)]
pub(crate) struct SupervisorOptions {
    pub health_check_interval: Duration,
    /// Supervision stops when the project has had no run for this duration.
    pub idle_timeout: Duration,
    pub max_runtime: Duration,
    pub max_restarts: usize,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum SupervisorEvent<'a> {
    ServerOutput(&'a str),
    /// Another process started the servers, so they are only monitored.
    AlreadyRunning,
    Ready,
    Failed {
        reason: &'a str,
    },
    Restarting {
        restart_count: usize,
        max_restarts: usize,
    },
}

/// The limit in [`SupervisorOptions`] that was reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum StopReason {
    IdleTimeout,
    MaxRuntime,
    MaxRestarts,
}

/// Returns after it has stopped the servers that it started.
pub(crate) async fn supervise_servers(
    config: &Config,
    options: SupervisorOptions,
    on_event: fn(SupervisorEvent<'_>),
) -> Result<Completion<StopReason>> {
    run_until_interrupted(LaunchOptions::default(), async |_, servers| {
        let supervisor = Supervisor { config, options, on_event };
        tokio::select! {
            () = sleep(options.max_runtime) => Ok(StopReason::MaxRuntime),
            () = supervisor.wait_until_idle() => Ok(StopReason::IdleTimeout),
            result = supervisor.run_servers(servers) => result.map(|()| StopReason::MaxRestarts),
        }
    })
    .await
}

struct Supervisor<'a> {
    config: &'a Config,
    options: SupervisorOptions,
    on_event: fn(SupervisorEvent<'_>),
}

impl Supervisor<'_> {
    /// Starts the servers and restarts them on failure. Returns when they fail after `max_restarts` restarts.
    async fn run_servers(&self, servers: &mut Option<ManagedServers>) -> Result<()> {
        let (on_event, max_restarts) = (self.on_event, self.options.max_restarts);
        for restart_count in 0..=max_restarts {
            if let Some(failed_servers) = servers.take() {
                failed_servers.stop().await;
                on_event(SupervisorEvent::Restarting { restart_count, max_restarts });
            }
            let on_server_output = move |line: &str| on_event(SupervisorEvent::ServerOutput(line));
            *servers = ManagedServers::start(self.config, on_server_output).await?;
            let reason = match servers {
                Some(servers) => self.wait_for_failure(servers).await,
                None => {
                    on_event(SupervisorEvent::AlreadyRunning);
                    self.wait_until_unhealthy().await
                }
            };
            on_event(SupervisorEvent::Failed { reason: &reason });
        }
        Ok(())
    }

    /// Returns the reason for the failure.
    async fn wait_for_failure(&self, servers: &mut ManagedServers) -> String {
        if let Err(error) = servers.wait_until_ready().await {
            return error.to_string();
        }
        (self.on_event)(SupervisorEvent::Ready);
        tokio::select! {
            reason = servers.wait_for_failure() => reason,
            reason = self.wait_until_unhealthy() => reason,
        }
    }

    /// Returns a message when two consecutive health checks fail.
    async fn wait_until_unhealthy(&self) -> String {
        let interval = self.options.health_check_interval;
        loop {
            sleep(interval).await;
            if let Some(url) = find_unreachable_url(self.config).await {
                debug!(url = http::redact_url(&url), "a health check failed, and will be retried");
                sleep(HEALTH_CHECK_RETRY_DELAY.min(interval)).await;
                if let Some(url) = find_unreachable_url(self.config).await {
                    return format!("the health check of {} failed", http::redact_url(&url));
                }
            }
        }
    }

    /// Returns when the project has had no run for `idle_timeout`.
    async fn wait_until_idle(&self) {
        let idle_timeout = self.options.idle_timeout;
        let mut idle_duration = Duration::ZERO;
        while idle_duration < idle_timeout {
            sleep(idle_timeout - idle_duration).await;
            idle_duration = get_idle_duration(self.config).unwrap_or(idle_timeout);
        }
    }
}
