//! Sends the diagnostic log to a file, for commands whose full-screen interface it would overwrite.

use miette::Result;

use crate::{config::Config, diagnostics::logging, sys::fs::files};

const LOG_FILE_NAME: &str = "retake.log";

/// Writes the buffered log lines, and all later ones, to the state directory of `config`. Creates nothing if logging
/// is disabled.
pub(crate) fn redirect_log_to_file(config: &Config) -> Result<()> {
    if !logging::is_enabled() {
        return Ok(());
    }
    files::create_ignored_directory(&config.paths.state)?;
    logging::redirect_to_file(&config.paths.state.join(LOG_FILE_NAME))
}
