//! Runs the user's editor. The caller must restore the terminal first.

use std::{env, io, path::Path};

use nix::sys::signal::{Signal, raise};
use tokio::signal::unix::{SignalKind, signal};

use crate::sys::{process::wait_in_foreground, terminal::DefaultSuspendGuard};

/// Editors that accept a `+LINE` argument before the path.
const EDITORS_WITH_LINE_ARGUMENT: [&str; 8] = ["vi", "vim", "nvim", "nano", "emacs", "emacsclient", "micro", "kak"];

/// Runs the editor on `path` until it exits. If a signal interrupts the wait, returns that signal's exit code.
/// A signal listener that is created after this returns does not receive a Ctrl-C that was sent to the editor.
pub(crate) async fn run_editor(path: &Path, line: Option<usize>) -> Result<Option<u8>, String> {
    let configured_editor =
        ["EDITOR", "VISUAL"].iter().find_map(|name| env::var(name).ok().filter(|editor| !editor.trim().is_empty()));
    let editor = configured_editor.unwrap_or_else(|| "vi".into());
    let format_error =
        |reason: &dyn std::fmt::Display| format!("Cannot run the editor `{editor}`: {reason}. Set $EDITOR.");
    let tokens = shell_words::split(&editor).map_err(|error| format_error(&error))?;
    let (program, arguments) = tokens.split_first().ok_or_else(|| format_error(&"the command is empty"))?;
    let line = line.filter(|_| EDITORS_WITH_LINE_ARGUMENT.iter().any(|name| Path::new(program).ends_with(name)));
    let _suspend_guard = DefaultSuspendGuard::new().map_err(|error| format_error(&error))?;
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).args(line.map(|line| format!("+{line}"))).arg(path);
    let mut child = command.spawn().map_err(|error| format_error(&error))?;
    let wait_result = wait_in_foreground(&mut child).await.map_err(|error| format_error(&error))?;
    flush_signals().await.map_err(|error| format_error(&error))?;
    match wait_result {
        Ok(status) if status.success() => Ok(None),
        Ok(status) => Err(format!("The editor `{editor}` exited with {status}")),
        Err(exit_code) => Ok(Some(exit_code)),
    }
}

/// Waits until Tokio has dispatched the signals that were already received. It dispatches them asynchronously, so the
/// editor's exit can be observed before the SIGINT that caused it. SIGURG is the marker, since it has no other effect.
async fn flush_signals() -> io::Result<()> {
    let mut marker = signal(SignalKind::from_raw(Signal::SIGURG as i32))?;
    raise(Signal::SIGURG)?;
    marker.recv().await;
    Ok(())
}
