//! Launches a local browser, or connects to a remote one.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use chromiumoxide::cdp::browser_protocol::{
    browser::{GetVersionParams, GetVersionReturns},
    target::SetDiscoverTargetsParams,
};
use miette::{IntoDiagnostic, Result, WrapErr, miette};
use tracing::debug;

use super::{
    connection::{BROWSER_TIMEOUT, MessageChannel, Session},
    domains::popups,
    executable::{find_executable, spawn_browser},
};
use crate::{
    browser::driver::{BrowserIdentity, LaunchOptions},
    sys::{
        fs::TempDirectory,
        process::{CapturedOutput, ProcessGroup, Signal},
    },
};

const CHROMIUM_FLAGS: &str = include_str!("../../../assets/chromium-flags.txt");
/// Makes the browser render content outside the viewport, which it otherwise does only by resizing the viewport.
const FULL_PAGE_SETTING: &str = ",mainFrameClipsContent=false";
const BROWSER_ENV_VAR: &str = "RETAKE_BROWSER";
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

/// A local executable to launch, or the URL of a remote browser.
#[derive(Debug, Clone)]
pub(crate) enum BrowserSource {
    Local { executable: PathBuf, headed: bool },
    Remote(String),
}

impl BrowserSource {
    /// Returns the browser that `RETAKE_BROWSER` specifies, or else the preferred installed one.
    pub(crate) fn from_environment(LaunchOptions { headed }: LaunchOptions) -> Result<Self> {
        match std::env::var(BROWSER_ENV_VAR) {
            Ok(location) if !location.is_empty() => Ok(Self::from_location(location, headed)),
            _ => find_executable(headed).map(|executable| Self::Local { executable, headed }).ok_or_else(|| {
                let help =
                    format!("run `retake browser install`, install Chromium, or set {BROWSER_ENV_VAR} to its path");
                miette!(help = help, "found no Chromium or Chrome on PATH")
            }),
        }
    }

    /// `location` is an executable's path or a `ws://` URL.
    pub(crate) fn from_location(location: String, headed: bool) -> Self {
        if location.contains("://") {
            Self::Remote(location)
        } else {
            Self::Local { executable: location.into(), headed }
        }
    }

    pub(crate) async fn start_instance(&self, renders_full_page: bool) -> Result<BrowserInstance> {
        match self {
            Self::Local { executable, headed } => {
                start_local(executable, *headed, renders_full_page).await.wrap_err_with(|| {
                    format!("cannot start the browser {} (set {BROWSER_ENV_VAR} to use another)", executable.display())
                })
            }
            Self::Remote(url) => connect_remote(url).await.wrap_err_with(|| {
                // Hosted browsers take a token in the URL, so only the origin is shown.
                let origin =
                    url::Url::parse(url).map(|parsed| parsed.origin().ascii_serialization()).unwrap_or_default();
                format!("cannot reach the browser at {origin}, which {BROWSER_ENV_VAR} specifies")
            }),
        }
    }
}

/// A running browser. Dropping it kills a local one, and disconnects from a remote one, which closes Retake's pages.
pub(crate) struct BrowserInstance {
    pub session: Session,
    pub identity: BrowserIdentity,
    pub user_agent: String,
    /// Whether the browser renders content outside the viewport.
    pub renders_full_page: bool,
    process: Option<BrowserProcess>,
}

/// Fields drop in order, so the browser is killed before its profile is removed.
struct BrowserProcess {
    group: ProcessGroup,
    _profile: TempDirectory,
}

impl BrowserInstance {
    async fn initialize_session(channel: MessageChannel) -> Result<Self> {
        let session = Session::connect(channel);
        session.post_command(SetDiscoverTargetsParams::new(true));
        popups::enable_auto_attach(&session);
        let version = session.send_command(GetVersionParams {}).await.inspect_err(|_| session.disconnect())?;
        debug!(product = version.product, "connected to the browser");
        Ok(Self {
            session,
            identity: parse_identity(&version),
            user_agent: version.user_agent,
            renders_full_page: false,
            process: None,
        })
    }

    /// Kills a local browser. It has no state that needs a graceful shutdown.
    pub(crate) async fn stop(mut self) {
        if let Some(process) = &mut self.process {
            process.kill().await;
        }
    }
}

impl Drop for BrowserInstance {
    fn drop(&mut self) {
        self.session.disconnect();
    }
}

impl BrowserProcess {
    async fn kill(&mut self) {
        let pid = self.group.child.id();
        self.group.send_signal(Signal::SIGKILL);
        let exit_status = tokio::time::timeout(EXIT_TIMEOUT, self.group.child.wait()).await;
        debug!(pid, ?exit_status, "killed the browser");
    }
}

fn parse_identity(version: &GetVersionReturns) -> BrowserIdentity {
    let (product, version_number) = version.product.split_once('/').unwrap_or_default();
    let name = if product.starts_with("Headless") { "chromium-headless-shell" } else { "chromium" };
    let platform = match &version.user_agent {
        user_agent if user_agent.contains("Macintosh") => "darwin",
        user_agent if user_agent.contains("Windows") => "win32",
        _ => "linux",
    };
    BrowserIdentity { name: name.into(), version: version_number.into(), platform: platform.into() }
}

fn build_flags(headed: bool, renders_full_page: bool) -> Vec<String> {
    let base_flags = CHROMIUM_FLAGS.lines().filter(|line| line.starts_with("--")).map(|flag| {
        let suffix = if renders_full_page && flag.starts_with("--blink-settings") { FULL_PAGE_SETTING } else { "" };
        format!("{flag}{suffix}")
    });
    base_flags.chain((!headed).then(|| "--headless".into())).collect()
}

async fn start_local(executable: &Path, headed: bool, renders_full_page: bool) -> Result<BrowserInstance> {
    let profile = TempDirectory::new(&std::env::temp_dir(), "retake-browser-")?;
    let stderr = CapturedOutput::new().into_diagnostic()?;
    let mut flags = build_flags(headed, renders_full_page);
    flags.extend(["--remote-debugging-pipe".into(), format!("--user-data-dir={}", profile.path().display())]);
    let spawned = spawn_browser(executable, &flags, &stderr).into_diagnostic()?;
    let pid = spawned.group.child.id();
    debug!(?executable, pid, headed, renders_full_page, "launched the browser");
    let mut process = BrowserProcess { group: spawned.group, _profile: profile };
    match BrowserInstance::initialize_session(MessageChannel::from_pipes(spawned.responses, spawned.commands)).await {
        Ok(mut instance) => {
            instance.process = Some(process);
            instance.renders_full_page = renders_full_page;
            Ok(instance)
        }
        Err(_) => {
            process.kill().await;
            let stderr_tail = stderr.read_last_lines(6).join("\n");
            let help = if stderr_tail.contains("sandbox") {
                format!(
                    "where Chromium has no sandbox, set {BROWSER_ENV_VAR} to a script that starts it with --no-sandbox"
                )
            } else {
                "`retake doctor` checks the browser".into()
            };
            Err(miette!(help = help, "it exited or did not respond to the DevTools protocol\n{stderr_tail}"))
        }
    }
}

async fn connect_remote(url: &str) -> Result<BrowserInstance> {
    let channel =
        tokio::time::timeout(BROWSER_TIMEOUT, MessageChannel::connect_websocket(url)).await.into_diagnostic()?;
    let help = "use the ws:// URL that Chromium prints when started with --remote-debugging-port";
    BrowserInstance::initialize_session(channel.map_err(|error| miette!(help = help, "{error}"))?).await
}
