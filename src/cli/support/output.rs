//! Prints command output. A broken pipe, as when piping to `head`, is not an error.

use std::{fmt::Display, io, io::Write, sync::OnceLock};

use console::style;

use crate::diagnostics::sanitize_line;

/// Prints a line to standard output.
macro_rules! print_line {
    ($($argument:tt)*) => { $crate::cli::support::output::print_stdout(format_args!($($argument)*)) };
}
pub(crate) use print_line;

/// The first error from writing to standard output, such as a full disk.
static WRITE_ERROR: OnceLock<io::Error> = OnceLock::new();

pub(crate) fn print_stdout(line: impl Display) {
    if let Err(error) = writeln!(io::stdout(), "{line}")
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        let _ = WRITE_ERROR.set(error);
    }
}

/// Returns an error if any write to standard output failed.
pub(crate) fn ensure_output_written() -> miette::Result<()> {
    WRITE_ERROR.get().map_or(Ok(()), |error| Err(miette::miette!("cannot write the output: {error}")))
}

/// Prints `text` to standard output with a `note:` label.
pub(crate) fn print_note(text: &str) {
    print_line!("{} {}", style("note:").cyan(), sanitize_line(text));
}

/// Prints `text` to standard error after a styled `label`.
pub(crate) fn print_stderr(label: console::StyledObject<&str>, text: impl Display) {
    let _ = writeln!(io::stderr(), "{} {text}", label.for_stderr());
}

/// Prints a server log line or another background message to standard error.
pub(crate) fn print_log_line(line: &str) {
    print_stderr(style("│").dim(), sanitize_line(line));
}
