//! The watchdog process between Retake and its dev servers. It stops them when its stdin closes,
//! which happens however Retake exits, including on SIGKILL.

use std::{
    io,
    path::Path,
    pin::pin,
    process::Stdio,
    time::{Duration, Instant},
};

use crate::sys::process::{ProcessTree, Signal, build_shell_command, listen_for_shutdown};

/// The hidden subcommand that calls [`run_watchdog`].
pub(crate) const SUBCOMMAND: &str = "keep-servers";
/// How long to wait for processes to exit after SIGKILL.
pub(crate) const KILL_TIMEOUT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Runs `command_line` until it fails, stdin closes or a shutdown signal arrives. Returns the exit code.
pub(crate) async fn run_watchdog(
    command_line: &str,
    shutdown_signal: Signal,
    grace_period: Duration,
) -> io::Result<u8> {
    let mut received_signal = pin!(listen_for_shutdown()?);
    let mut stdin_closed = tokio::task::spawn_blocking(|| io::copy(&mut io::stdin(), &mut io::sink()));
    let mut command = build_shell_command(command_line, Path::new(".")).into_std();
    // esbuild, Tailwind and others stop watching when their stdin closes.
    command.stdin(Stdio::piped());
    let mut process_tree = ProcessTree::spawn(command)?;
    let exit_code = loop {
        tokio::select! {
            exit_code = process_tree.wait_for_child_exit() => match exit_code {
                // A command such as `api & web &` leaves its servers running.
                Some(exit_code) if exit_code != 0 || process_tree.has_exited() => break exit_code,
                _ => {}
            },
            _ = &mut stdin_closed => break 0,
            exit_code = &mut received_signal => break exit_code,
        }
    };
    process_tree.send_signal(shutdown_signal);
    wait_for_exit(&mut process_tree, grace_period, None).await;
    wait_for_exit(&mut process_tree, KILL_TIMEOUT, Some(Signal::SIGKILL)).await;
    Ok(exit_code)
}

/// `repeated_signal` is sent on each poll, since a process may spawn another while it is being killed.
async fn wait_for_exit(process_tree: &mut ProcessTree, timeout: Duration, repeated_signal: Option<Signal>) {
    let started_at = Instant::now();
    while !process_tree.has_exited() && started_at.elapsed() < timeout {
        if let Some(signal) = repeated_signal {
            process_tree.send_signal(signal);
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    process_tree.reap_children();
}
