//! Child processes that are killed with their process group, and the signals that shut Retake down.

use std::{
    io,
    path::Path,
    process::{ExitStatus, Stdio},
    time::Duration,
};

pub use nix::sys::signal::Signal;
use nix::{
    sys::signal::{kill, killpg},
    unistd::Pid,
};
use tokio::{
    process::{Child, Command},
    signal::unix::{SignalKind, signal},
};

/// Builds a command that runs `command_line` with `sh` in `directory`.
pub(crate) fn build_shell_command(command_line: &str, directory: &Path) -> Command {
    let mut command = Command::new("sh");
    command.arg("-c").arg(command_line).current_dir(directory).stdin(Stdio::null());
    command
}

/// A child in its own process group. Dropping it kills the group.
#[derive(Debug)]
pub struct ProcessGroup {
    pub child: Child,
    group_id: Option<Pid>,
}

impl ProcessGroup {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let child = command.process_group(0).spawn()?;
        let pid = child.id().ok_or_else(|| io::Error::other("the process exited immediately"))?;
        Ok(Self { child, group_id: Some(Pid::from_raw(pid.cast_signed())) })
    }

    /// Sends `signal` to every remaining process in the group.
    pub fn send_signal(&self, signal: Signal) {
        let _ = self.group_id.map(|group_id| killpg(group_id, signal));
    }

    /// Consumes the group without killing it, so that processes such as a database keep running.
    pub(crate) fn detach(mut self) {
        self.group_id = None;
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.send_signal(Signal::SIGKILL);
    }
}

/// Installs handlers for SIGINT, SIGTERM and SIGHUP when called. The future resolves to the
/// conventional exit code for the received signal.
pub(crate) fn listen_for_shutdown() -> io::Result<impl Future<Output = u8>> {
    let mut hangup = signal(SignalKind::hangup())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        let signal = tokio::select! {
            _ = hangup.recv() => Signal::SIGHUP,
            _ = interrupt.recv() => Signal::SIGINT,
            _ = terminate.recv() => Signal::SIGTERM,
        };
        128 + signal as u8
    })
}

/// Waits for a foreground `child`, which handles Ctrl-C itself. On SIGTERM or SIGHUP, terminates
/// `child` too and returns the exit code for that signal as the inner `Err`.
pub(crate) async fn wait_in_foreground(child: &mut Child) -> io::Result<Result<ExitStatus, u8>> {
    const GRACE_PERIOD: Duration = Duration::from_secs(2);
    loop {
        let shutdown_signal = listen_for_shutdown()?;
        let exit_code = tokio::select! {
            status = child.wait() => return status.map(Ok),
            exit_code = shutdown_signal => exit_code,
        };
        if exit_code != 128 + Signal::SIGINT as u8 {
            // Unlike SIGKILL, SIGTERM lets an editor save its buffers and restore the terminal.
            let _ = child.id().map(|pid| kill(Pid::from_raw(pid.cast_signed()), Signal::SIGTERM));
            if tokio::time::timeout(GRACE_PERIOD, child.wait()).await.is_err() {
                child.kill().await?;
            }
            return Ok(Err(exit_code));
        }
    }
}
