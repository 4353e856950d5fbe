//! Finds the Chromium executable, and spawns it with the DevTools protocol on a pair of pipes.

use std::{
    env, io,
    path::{Path, PathBuf},
    process::Stdio,
};

use chromiumoxide::detection::{DetectionOptions, default_executable};
use command_fds::{CommandFdExt, FdMapping};
use tokio::{net::unix::pipe, process::Command};

use crate::sys::{
    fs::{
        files::{self, FileError},
        paths::get_user_directory,
    },
    process::{CapturedOutput, ProcessGroup},
};

const HEADLESS_SHELLS: [&str; 2] = ["chromium-headless-shell", "chrome-headless-shell"];
/// The file that contains the selected installed version.
const CURRENT_VERSION_FILE: &str = "current";

/// Returns Chrome for Testing's name for this platform, and the name of its headless shell's archive and directory.
pub fn get_download_names() -> Option<(&'static str, String)> {
    let platform = match (env::consts::OS, env::consts::ARCH) {
        ("linux", "x86_64") => "linux64",
        ("linux", "aarch64") => "linux-arm64",
        ("macos", "x86_64") => "mac-x64",
        ("macos", "aarch64") => "mac-arm64",
        _ => return None,
    };
    Some((platform, format!("chrome-headless-shell-{platform}")))
}

/// The directory of the browsers that `retake browser install` has downloaded.
pub(crate) struct BrowserCache(PathBuf);

impl BrowserCache {
    pub(crate) fn for_current_user() -> Option<Self> {
        let fallback = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
        Some(Self(get_user_directory("XDG_CACHE_HOME", fallback)?.join("browsers")))
    }

    pub(crate) fn root(&self) -> &Path {
        &self.0
    }

    pub(crate) fn version_directory(&self, version: &str) -> PathBuf {
        self.0.join(version)
    }

    /// Returns the executable's path for an archive that was extracted into `directory`.
    pub(crate) fn get_executable_path(directory: &Path) -> PathBuf {
        directory.join(get_download_names().unwrap_or_default().1).join("chrome-headless-shell")
    }

    /// Makes `version` the one that [`find_executable`] returns.
    pub(crate) fn select_version(&self, version: &str) -> Result<(), FileError> {
        files::write_atomic(&self.0.join(CURRENT_VERSION_FILE), version.as_bytes())
    }

    fn find_selected_executable(&self) -> Option<PathBuf> {
        let version = files::read_text(&self.0.join(CURRENT_VERSION_FILE), files::MAX_SOURCE_BYTES).ok()?;
        Some(Self::get_executable_path(&self.version_directory(version.trim())))
            .filter(|executable| executable.is_file())
    }
}

/// Returns the preferred installed browser. The headless shell is the fastest, but cannot run `headed`.
pub fn find_executable(headed: bool) -> Option<PathBuf> {
    let find_on_path = || HEADLESS_SHELLS.iter().find_map(|name| which::which(name).ok());
    let headless_shell = (!headed)
        .then(|| {
            BrowserCache::for_current_user().and_then(|cache| cache.find_selected_executable()).or_else(find_on_path)
        })
        .flatten();
    // `default_executable` also searches the macOS application directories.
    headless_shell
        .or_else(|| default_executable(DetectionOptions { msedge: true, unstable: false }).ok())
        .or_else(|| which::which("google-chrome").ok())
}

/// A newly spawned browser. It exits when `commands` is closed.
pub(crate) struct SpawnedBrowser {
    pub group: ProcessGroup,
    pub commands: pipe::Sender,
    pub responses: pipe::Receiver,
}

/// Spawns the browser with the pipes on file descriptors 3 and 4, as `--remote-debugging-pipe` expects.
pub(crate) fn spawn_browser(
    executable: &Path,
    flags: &[String],
    stderr: &CapturedOutput,
) -> io::Result<SpawnedBrowser> {
    let (commands, child_commands) = pipe::pipe()?;
    let (child_responses, responses) = pipe::pipe()?;
    let mut command = Command::new(executable);
    command.args(flags).stdin(Stdio::null()).stdout(Stdio::null()).stderr(stderr.to_stdio()?);
    // Chromium does not support its sandbox when run as root.
    if nix::unistd::geteuid().is_root() {
        command.arg("--no-sandbox");
    }
    let fd_mappings = vec![
        FdMapping { parent_fd: child_commands.into_blocking_fd()?, child_fd: 3 },
        FdMapping { parent_fd: child_responses.into_blocking_fd()?, child_fd: 4 },
    ];
    command.fd_mappings(fd_mappings).map_err(io::Error::other)?;
    Ok(SpawnedBrowser { group: ProcessGroup::spawn(&mut command)?, commands, responses })
}
