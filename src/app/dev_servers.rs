//! `[devServers]`: starts the app's own servers, waits for them, forwards their log and stops them.

use std::{collections::VecDeque, fs::File, io::Write, path::PathBuf, process::Stdio, time::Duration};

use miette::{IntoDiagnostic, Result, WrapErr, bail, ensure, miette};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader},
    process::{Child, ChildStdin, Command},
    sync::watch,
    task::{JoinHandle, spawn_blocking},
    time::Instant,
};
use tokio_util::sync::CancellationToken;
use tracing::{debug, info};
use url::Url;

use super::{
    health_check::{self, is_reachable},
    watchdog,
};
use crate::{
    config::{App, Config, DevServers},
    diagnostics::{sanitize_line, strip_ansi},
    suite::{Secrets, Suite},
    sys::{
        fs::{
            FileLock,
            files::{self, PathContext},
        },
        http,
        process::{isolate_command, listen_for_shutdown},
    },
};

const DEFAULT_STARTUP_TIMEOUT: Duration = Duration::from_secs(60);
/// A longer line is split.
const MAX_LINE_BYTES: u64 = 4096;
/// The number of log lines that an error quotes.
const TAIL_LINE_COUNT: usize = 20;
/// How long to wait for the last log lines after the command has exited.
const TAIL_TIMEOUT: Duration = Duration::from_secs(1);

/// Servers that this process started. Dropping it stops them without waiting.
#[derive(Debug)]
pub(crate) struct ManagedServers {
    settings: DevServers,
    health_checks: Vec<(Url, Duration)>,
    started_at: Instant,
    watchdog: Child,
    /// Closing this makes the watchdog stop the servers.
    watchdog_stdin: ChildStdin,
    log_tail: watch::Receiver<VecDeque<String>>,
    _lock: FileLock,
}

impl ManagedServers {
    /// Starts the servers and waits for their health checks, passing their output to `log` meanwhile. Returns `None`
    /// if they were already running, or if another Retake process started them.
    pub(crate) async fn ensure_running(config: &Config, log: impl Fn(&str) + Send + 'static) -> Result<Option<Self>> {
        let startup_finished = CancellationToken::new();
        let _cancel_on_return = startup_finished.clone().drop_guard();
        let log = move |line: &str| {
            if !startup_finished.is_cancelled() {
                log(line);
            }
        };
        let Some(mut servers) = Self::start(config, log).await? else {
            // The process that holds the lock may still be starting them.
            if Self::is_running(config) {
                wait_for_health_checks(&list_health_checks(config), Instant::now()).await?;
            }
            return Ok(None);
        };
        match servers.wait_until_ready().await {
            Ok(()) => Ok(Some(servers)),
            Err(error) => {
                servers.stop().await;
                Err(error)
            }
        }
    }

    /// Like [`Self::ensure_running`], but does not wait. Each line goes to `log` and to a file in the state directory.
    pub(crate) async fn start(config: &Config, log: impl Fn(&str) + Send + 'static) -> Result<Option<Self>> {
        let settings = config.dev_servers.clone().ok_or_else(|| {
            let help = "add `[devServers]` with `command = \"npm run dev\"`, or whatever starts the app";
            miette!(help = help, "{} has no command to start the app", config.path.display())
        })?;
        let health_checks = list_health_checks(config);
        if !health_checks.is_empty() && find_unreachable_url(config).await.is_none() {
            info!("the dev servers are already running");
            return Ok(None);
        }
        files::create_ignored_directory(&config.paths.state)?;
        let Some(lock) = FileLock::try_acquire(&get_lock_path(config))? else {
            info!("another Retake process manages the dev servers");
            return Ok(None);
        };
        ensure!(settings.cwd.is_dir(), "`devServers.cwd`, {}, is not a directory", settings.cwd.display());
        info!(cwd = %settings.cwd.display(), "starting the dev servers");
        let (mut watchdog, output) =
            spawn_watchdog(&settings).into_diagnostic().wrap_err("cannot start the dev servers")?;
        let watchdog_stdin =
            watchdog.stdin.take().ok_or_else(|| miette!("cannot start the dev servers: no stdin pipe"))?;
        let (tail_sender, log_tail) = watch::channel(VecDeque::new());
        let log_path = config.paths.state.join("dev-servers.log");
        tokio::spawn(forward_output(
            output,
            spawn_secrets_loader(config),
            tail_sender,
            File::create(&log_path).with_path("write", &log_path)?,
            log,
        ));
        Ok(Some(Self {
            settings,
            health_checks,
            started_at: Instant::now(),
            watchdog,
            watchdog_stdin,
            log_tail,
            _lock: lock,
        }))
    }

    /// Waits for the health checks. The error quotes the last lines of the log.
    pub(crate) async fn wait_until_ready(&mut self) -> Result<()> {
        let (health_checks, started_at) = (self.health_checks.clone(), self.started_at);
        let error_message = tokio::select! {
            result = wait_for_health_checks(&health_checks, started_at) => match result {
                Ok(()) => return Ok(()),
                Err(error) => error.to_string(),
            },
            error_message = self.wait_for_failure() => error_message,
        };
        let log_tail: String = self.log_tail.borrow().iter().map(|line| format!("\n  {line}")).collect();
        bail!("{error_message}{}{log_tail}", if log_tail.is_empty() { "" } else { "; its log ends:" });
    }

    /// Waits until the command fails, and returns the error message. Never returns if the command succeeds, as
    /// `docker compose up -d` does, since another process then manages the servers.
    pub(crate) async fn wait_for_failure(&mut self) -> String {
        let exit_description = match self.watchdog.wait().await {
            Ok(status) if status.success() => std::future::pending().await,
            Ok(status) => status.to_string(),
            Err(error) => error.to_string(),
        };
        info!(status = %exit_description, "the dev server command failed");
        let _ = tokio::time::timeout(TAIL_TIMEOUT, self.log_tail.wait_for(|_| false)).await;
        format!("the dev server command `{}` failed ({exit_description})", sanitize_line(&self.settings.command))
    }

    /// Sends `shutdownSignal` to every process that the command started, kills those left after `shutdownGraceMs`,
    /// and returns when all have exited. A second Ctrl-C returns early and leaves the shutdown to the watchdog.
    pub(crate) async fn stop(mut self) {
        info!(signal = %self.settings.shutdown_signal, "stopping the dev servers");
        drop(self.watchdog_stdin);
        let timeout = Duration::from_millis(self.settings.shutdown_grace_ms).saturating_add(2 * watchdog::KILL_TIMEOUT);
        let Ok(shutdown_signal) = listen_for_shutdown() else { return };
        tokio::select! {
            _ = tokio::time::timeout(timeout, self.watchdog.wait()) => {}
            _ = shutdown_signal => {}
        }
    }

    /// Whether this or another Retake process, such as `retake supervise`, is running the project's servers.
    pub(crate) fn is_running(config: &Config) -> bool {
        matches!(FileLock::try_acquire(&get_lock_path(config)), Ok(None))
    }
}

fn get_lock_path(config: &Config) -> PathBuf {
    config.paths.state.join("servers.lock")
}

fn spawn_watchdog(settings: &DevServers) -> std::io::Result<(Child, impl AsyncRead + Send + Unpin + use<>)> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args([watchdog::SUBCOMMAND, "--", &settings.shutdown_signal, &settings.shutdown_grace_ms.to_string()])
        .arg(&settings.command)
        .current_dir(&settings.cwd)
        .stdin(Stdio::piped());
    let output = isolate_command(&mut command)?;
    Ok((command.spawn()?, output))
}

/// The servers inherit the stories' secret variables. These are loaded in the background while the servers start.
fn spawn_secrets_loader(config: &Config) -> JoinHandle<Secrets> {
    // Storybook stories are loaded from those servers, and reference no variables.
    let config = Config { storybook: false, ..config.clone() };
    spawn_blocking(move || Secrets::from_project(&config, &Suite::load(&config)))
}

async fn forward_output(
    output: impl AsyncRead + Unpin,
    secrets: JoinHandle<Secrets>,
    log_tail: watch::Sender<VecDeque<String>>,
    mut log_file: File,
    log: impl Fn(&str),
) {
    let (mut output, secrets) = (BufReader::new(output), secrets.await.unwrap_or_default());
    let mut bytes = Vec::new();
    while let Ok(1..) = (&mut output).take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).await {
        let line = sanitize_line(secrets.redact(&strip_ansi(&bytes)).trim_end());
        bytes.clear();
        if line.is_empty() {
            continue;
        }
        log(&line);
        // A full disk must not stop the servers.
        let _ = log_file.write_all(format!("{line}\n").as_bytes());
        log_tail.send_modify(|log_tail| {
            log_tail.drain(..log_tail.len().saturating_sub(TAIL_LINE_COUNT - 1));
            log_tail.push_back(line);
        });
    }
}

/// Returns the URLs that must become ready, each with its startup timeout.
fn list_health_checks(config: &Config) -> Vec<(Url, Duration)> {
    let configured = config.dev_servers.iter().flat_map(|servers| &servers.health_check);
    let mut health_checks: Vec<_> = configured
        .map(|check| (check.url.clone(), check.timeout_ms.map_or(DEFAULT_STARTUP_TIMEOUT, Duration::from_millis)))
        .collect();
    if let App::Url(app_url) = &config.app
        && !health_checks.iter().any(|(url, _)| url.port_or_known_default() == app_url.port_or_known_default())
    {
        health_checks.push((app_url.clone(), DEFAULT_STARTUP_TIMEOUT));
    }
    health_checks
}

/// Returns the first health check URL or app URL that does not accept a connection.
pub(crate) async fn find_unreachable_url(config: &Config) -> Option<Url> {
    for (url, _) in list_health_checks(config) {
        if !is_reachable(&url).await {
            return Some(url);
        }
    }
    None
}

/// Like [`find_unreachable_url`], for servers that may still be starting: returns the first URL that is not ready.
pub(crate) async fn find_unready_url(config: &Config) -> Option<Url> {
    for (url, timeout) in list_health_checks(config) {
        if !health_check::is_ready(&url, Instant::now() + timeout).await {
            return Some(url);
        }
    }
    None
}

async fn wait_for_health_checks(health_checks: &[(Url, Duration)], started_at: Instant) -> Result<()> {
    let waits = health_checks.iter().map(|(url, timeout)| async move {
        debug!(url = %http::redact_url(url), ?timeout, "waiting for a health check");
        ensure!(
            health_check::wait_until_ready(url, started_at + *timeout).await,
            "the dev server did not accept connections at {} within {} ms",
            http::redact_url(url),
            timeout.as_millis()
        );
        info!(url = %http::redact_url(url), elapsed = ?started_at.elapsed(), "health check passed");
        Ok(())
    });
    futures::future::try_join_all(waits).await.map(drop)
}
