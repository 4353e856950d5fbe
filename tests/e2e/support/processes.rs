//! Helpers for operating system processes.

use std::{collections::BTreeMap, process::Command};

pub use nix::sys::signal::Signal;
use nix::{sys::signal::kill, unistd::Pid};

/// Maps the PID of each running process to its parent's PID. Zombies are excluded.
pub fn list_processes() -> BTreeMap<u32, u32> {
    let listing = Command::new("ps").args(["-A", "-o", "pid=,ppid=,stat="]).output().unwrap().stdout;
    let parse_line = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [pid, parent_pid, state] if !state.starts_with('Z') => Some((pid.parse().ok()?, parent_pid.parse().ok()?)),
        _ => None,
    };
    String::from_utf8_lossy(&listing).lines().filter_map(parse_line).collect()
}

pub fn list_descendants(root_pid: u32) -> Vec<u32> {
    let parent_pids = list_processes();
    parent_pids
        .keys()
        .copied()
        .filter(|pid| {
            std::iter::successors(parent_pids.get(pid), |pid| parent_pids.get(pid)).take(20).any(|pid| *pid == root_pid)
        })
        .collect()
}

/// Sends `signal` to `pid`. Errors are ignored, because the process may have exited already.
pub fn send_signal(pid: u32, signal: Signal) {
    let _ = kill(Pid::from_raw(pid.cast_signed()), signal);
}

pub fn is_any_alive(pids: &[u32]) -> bool {
    list_processes().keys().any(|pid| pids.contains(pid))
}
