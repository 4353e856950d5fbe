//! Low-level terminal access: raw reads with a deadline, and job control.

use std::{io, os::fd::AsFd, time::Instant};

use nix::{
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, killpg, sigaction},
    unistd::getpgrp,
};
use tokio::signal::unix::{self, SignalKind};

/// Reads one byte from stdin, unbuffered. Returns `None` if none arrives before `deadline`.
pub(crate) fn read_byte(deadline: Instant) -> io::Result<Option<u8>> {
    let (stdin, mut byte) = (io::stdin(), [0]);
    while let Some(remaining) = deadline.checked_duration_since(Instant::now()) {
        let timeout = PollTimeout::try_from(remaining).unwrap_or(PollTimeout::MAX);
        match poll(&mut [PollFd::new(stdin.as_fd(), PollFlags::POLLIN)], timeout) {
            Err(nix::Error::EINTR) => {}
            Ok(1) if nix::unistd::read(&stdin, &mut byte)? == 1 => return Ok(Some(byte[0])),
            _ => break,
        }
    }
    Ok(None)
}

/// A signal that a program must handle after it has changed the terminal's modes.
pub(crate) enum TerminalSignal {
    Suspend,
    /// Holds the conventional exit code for SIGQUIT.
    Quit(u8),
}

/// Listens for SIGTSTP and SIGQUIT, whose default actions would not restore the terminal.
pub(crate) struct SignalListener {
    suspend: unix::Signal,
    quit: unix::Signal,
}

impl SignalListener {
    pub(crate) fn new() -> io::Result<Self> {
        let suspend = unix::signal(SignalKind::from_raw(Signal::SIGTSTP as i32))?;
        Ok(Self { suspend, quit: unix::signal(SignalKind::quit())? })
    }

    pub(crate) async fn recv(&mut self) -> TerminalSignal {
        tokio::select! {
            _ = self.suspend.recv() => TerminalSignal::Suspend,
            _ = self.quit.recv() => TerminalSignal::Quit(128 + Signal::SIGQUIT as u8),
        }
    }
}

/// Suspends this job as Ctrl-Z does, and returns when it is resumed. Without a shell to resume it,
/// the OS ignores the signal.
pub(crate) fn suspend_job() -> io::Result<()> {
    let _guard = DefaultSuspendGuard::new()?;
    Ok(killpg(getpgrp(), Signal::SIGTSTP)?)
}

/// While this guard exists, SIGTSTP stops the process instead of reaching [`SignalListener`].
pub(crate) struct DefaultSuspendGuard(SigAction);

impl DefaultSuspendGuard {
    pub(crate) fn new() -> io::Result<Self> {
        let default_action = SigAction::new(SigHandler::SigDfl, SaFlags::empty(), SigSet::empty());
        // SAFETY: the default action runs no signal handler.
        Ok(Self(unsafe { sigaction(Signal::SIGTSTP, &default_action) }?))
    }
}

impl Drop for DefaultSuspendGuard {
    fn drop(&mut self) {
        // SAFETY: this restores the same handler that `new` replaced.
        let _ = unsafe { sigaction(Signal::SIGTSTP, &self.0) };
    }
}

/// Runs `command` on a new pseudo-terminal and returns its output. Asserts that it succeeds and leaves the
/// terminal in canonical mode with echo enabled.
#[cfg(test)]
pub(crate) fn run_and_assert_terminal_restored(mut command: std::process::Command) -> String {
    use std::{fs::File, io::Read};

    use nix::{
        pty::{Winsize, openpty},
        sys::termios::{LocalFlags, tcgetattr},
    };

    let pty = openpty(&Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
    let clone_slave = || pty.slave.try_clone().unwrap();
    assert!(command.stdin(clone_slave()).stdout(clone_slave()).stderr(clone_slave()).status().unwrap().success());
    assert!(tcgetattr(&pty.slave).unwrap().local_flags.contains(LocalFlags::ICANON | LocalFlags::ECHO));

    drop((command, pty.slave));
    let mut output = Vec::new();
    // On Linux, reading from a closed pseudo-terminal ends with an error instead of EOF.
    let _ = File::from(pty.master).read_to_end(&mut output);
    String::from_utf8_lossy(&output).into_owned()
}
