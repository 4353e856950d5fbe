//! The master side of a pseudo-terminal, for checking the exact bytes that Retake writes and their timing.

use std::{
    fs::File,
    io::{Read, Write},
    os::{fd::AsFd, unix::process::CommandExt},
    process::{Child, Command},
    time::{Duration, Instant},
};

use nix::{
    poll::{PollFd, PollFlags, PollTimeout, poll},
    pty::{Winsize, openpty},
};

/// The last query that Retake sends when it probes the terminal's capabilities.
pub const LAST_QUERY: &str = "\x1b[5n";
/// Kitty's response to the queries: a cell of 10 by 20 pixels and a dark background.
pub const KITTY_RESPONSE: &str = "\x1b_Gi=31;OK\x1b\\\x1b[?62;c\x1b[6;20;10t\x1b]11;rgb:1a1a/1a1a/2a2a\x1b\\\x1b[0n";
/// A sixel terminal's response to the queries, with a light background.
pub const SIXEL_RESPONSE: &str = "\x1b[?63;4c\x1b[6;20;10t\x1b]11;rgb:ffff/ffff/ffff\x07\x1b[0n";

pub struct Pty {
    pub child: Child,
    master: File,
    buffer: Vec<u8>,
}

impl Pty {
    /// Spawns `command` in a window of 200 by 50 cells, without the parent terminal's environment variables.
    pub fn spawn(command: &mut Command) -> Self {
        let pty = openpty(&Winsize { ws_row: 50, ws_col: 200, ws_xpixel: 2000, ws_ypixel: 1000 }, None).unwrap();
        let clone_slave = || pty.slave.try_clone().unwrap();
        command.stdin(clone_slave()).stdout(clone_slave()).stderr(clone_slave()).env("TERM", "xterm-256color");
        for name in ["TMUX", "STY", "ZELLIJ", "TERM_PROGRAM", "NO_COLOR", "RETAKE_GRAPHICS", "RETAKE_THEME"] {
            command.env_remove(name);
        }
        command.env("RETAKE_KEYMAP", "default");
        // SAFETY: setsid is safe to call between fork and exec.
        let child = unsafe { command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) }.spawn().unwrap();
        Self { child, master: pty.master.into(), buffer: Vec::new() }
    }

    pub fn send_input(&mut self, text: &str) -> &mut Self {
        self.master.write_all(text.as_bytes()).unwrap();
        self
    }

    /// Reads until `expected` appears, and returns the output up to and including it. Panics after `timeout`.
    #[track_caller]
    pub fn wait_for_output(&mut self, expected: &str, timeout: Duration) -> String {
        let (deadline, mut searched_length) = (Instant::now() + timeout, 0usize);
        loop {
            let search_start = searched_length.saturating_sub(expected.len());
            if let Some(offset) = memchr::memmem::find(&self.buffer[search_start..], expected.as_bytes()) {
                return String::from_utf8_lossy(self.buffer.drain(..search_start + offset + expected.len()).as_slice())
                    .into_owned();
            }
            searched_length = self.buffer.len();
            let format_tail =
                || String::from_utf8_lossy(&self.buffer[searched_length.saturating_sub(2000)..]).into_owned();
            let recent_output = format_tail();
            assert!(self.read_chunk(deadline), "timed out waiting for {expected:?} after {recent_output:?}");
        }
    }

    /// Reads and discards all output for `duration`.
    pub fn drain_output(&mut self, duration: Duration) {
        let deadline = Instant::now() + duration;
        while self.read_chunk(deadline) {}
        self.buffer.clear();
    }

    fn read_chunk(&mut self, deadline: Instant) -> bool {
        let remaining = deadline.saturating_duration_since(Instant::now());
        let ready_count =
            poll(&mut [PollFd::new(self.master.as_fd(), PollFlags::POLLIN)], PollTimeout::try_from(remaining).unwrap());
        let mut chunk = [0; 1 << 16];
        let byte_count =
            if ready_count == Ok(1) && !remaining.is_zero() { self.master.read(&mut chunk).unwrap_or(0) } else { 0 };
        self.buffer.extend(&chunk[..byte_count]);
        byte_count > 0
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
