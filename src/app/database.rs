//! Runs the user's commands that reset the database and apply fixtures.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use miette::{IntoDiagnostic, Result, WrapErr, bail};
use tracing::debug;

use crate::sys::process::{CapturedOutput, ProcessGroup, build_shell_command};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(600);
/// The number of output lines that a failed command's error quotes.
const TAIL_LINE_COUNT: usize = 20;

/// Runs `command_line` in `directory` and waits for it to exit. `description` names the command in errors.
pub(crate) async fn run_command(description: &str, command_line: &str, directory: &Path) -> Result<()> {
    debug!("running {description}");
    let started_at = Instant::now();
    let output = CapturedOutput::new().into_diagnostic()?;
    let mut command = build_shell_command(command_line, directory);
    // The commands for a Tuffgal config invoke Retake, which may not be on PATH.
    command.env("RETAKE", std::env::current_exe().into_diagnostic()?);
    command.stdout(output.to_stdio().into_diagnostic()?).stderr(output.to_stdio().into_diagnostic()?);
    let mut group =
        ProcessGroup::spawn(&mut command).into_diagnostic().wrap_err_with(|| format!("cannot start {description}"))?;
    let failure = match tokio::time::timeout(COMMAND_TIMEOUT, group.child.wait()).await {
        Ok(Ok(status)) if status.success() => {
            debug!(elapsed = ?started_at.elapsed(), "{description} succeeded");
            group.detach();
            return Ok(());
        }
        Ok(Ok(status)) => format!("failed ({status})"),
        Ok(Err(error)) => format!("failed ({error})"),
        Err(_) => format!("did not exit within {} s", COMMAND_TIMEOUT.as_secs()),
    };
    match output.read_last_lines(TAIL_LINE_COUNT).join("\n").as_str() {
        "" => {
            bail!("{description} {failure}");
        }
        tail => {
            bail!("{description} {failure}:\n{tail}");
        }
    }
}
