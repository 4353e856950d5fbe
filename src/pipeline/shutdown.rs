//! Runs a task that may start a browser or dev servers, and stops them on every exit path.

use miette::{IntoDiagnostic, Result};
use tracing::{debug, info};

use crate::{
    app::ManagedServers, browser::LaunchOptions, config::Config, run::Runner, sys::process::listen_for_shutdown,
};

/// The result of a task that a signal can cancel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Completion<T> {
    Finished(T),
    /// `exit_code` is the conventional one for the signal.
    Interrupted {
        exit_code: u8,
    },
}

/// Runs `task` until it finishes or a shutdown signal cancels it. `task` stores any dev servers that it starts in its
/// second argument.
pub(crate) async fn run_until_interrupted<T>(
    launch_options: LaunchOptions,
    task: impl AsyncFnOnce(&Runner, &mut Option<ManagedServers>) -> Result<T>,
) -> Result<Completion<T>> {
    let shutdown_signal = listen_for_shutdown().into_diagnostic()?;
    let (runner, mut servers) = (Runner::new(launch_options), None);
    let result = tokio::select! {
        result = task(&runner, &mut servers) => result.map(Completion::Finished),
        exit_code = shutdown_signal => {
            info!(exit_code, "received a shutdown signal");
            Ok(Completion::Interrupted { exit_code })
        }
    };
    debug!(has_dev_servers = servers.is_some(), "shutting down");
    runner.close().await;
    if let Some(servers) = servers {
        servers.stop().await;
    }
    result
}

/// Runs `task` until it finishes or a shutdown signal cancels it. If `manage_servers` is set, first starts the dev
/// servers, and passes each line of their startup output to `on_server_output`.
pub(crate) async fn run_with_app<T>(
    config: &Config,
    manage_servers: bool,
    on_server_output: impl Fn(&str) + Send + 'static,
    task: impl AsyncFnOnce(&Runner) -> Result<T>,
) -> Result<Completion<T>> {
    run_until_interrupted(LaunchOptions::default(), async |runner, servers| {
        if manage_servers {
            *servers = ManagedServers::ensure_running(config, on_server_output).await?;
        }
        task(runner).await
    })
    .await
}
