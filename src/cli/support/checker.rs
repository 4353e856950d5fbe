//! Shows the progress and the result of `retake check` and `retake snapshot`.

use std::{convert::identity, process::ExitCode, sync::Arc, time::Duration};

use indicatif::{ProgressBar, ProgressFinish};
use miette::Result;

use super::{
    options::ServerArgs,
    outcome::resolve_exit_code,
    output::{print_line, print_log_line},
    project::ProjectArgs,
};
use crate::{
    check::{Checker, ProgressCallbacks},
    cli::block_on,
    diagnostics::sanitize_line,
    pipeline::run_with_app,
};

/// Runs `task` with a spinner until it completes or Retake is interrupted. `task` returns the text to print
/// and the exit code.
pub(crate) fn run_with_checker(
    project: &ProjectArgs,
    server_args: &ServerArgs,
    task: impl AsyncFnOnce(&Checker<'_>) -> Result<(String, u8)>,
) -> Result<ExitCode> {
    let config = project.load_config()?;
    let completion = block_on(run_with_app(&config, server_args.manage_servers, print_log_line, async |runner| {
        let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        spinner.enable_steady_tick(Duration::from_millis(100));
        let (step_spinner, notice_spinner) = (spinner.clone(), spinner.clone());
        let progress = ProgressCallbacks {
            on_step: Arc::new(move |text| step_spinner.set_message(sanitize_line(text))),
            on_notice: Arc::new(move |text| notice_spinner.suspend(|| print_log_line(text))),
        };
        let result = task(&Checker { runner, config: &config, progress }).await;
        spinner.finish_and_clear();
        let (text, exit_code) = result?;
        print_line!("{text}");
        Ok(ExitCode::from(exit_code))
    }))?;
    Ok(resolve_exit_code(completion, identity))
}
