//! Captures a child process's output, so that an error can quote its last lines.

use std::{fs::File, io, os::unix::fs::FileExt, process::Stdio};

use crate::diagnostics::{sanitize_line, strip_ansi};

/// The number of bytes read from the end of the output.
const TAIL_BYTES: u64 = 8192;

/// An anonymous temporary file. A pipe would stay open as long as any process that the child leaves running.
#[derive(Debug)]
pub(crate) struct CapturedOutput(File);

impl CapturedOutput {
    pub(crate) fn new() -> io::Result<Self> {
        tempfile::tempfile().map(Self)
    }

    pub(crate) fn to_stdio(&self) -> io::Result<Stdio> {
        self.0.try_clone().map(Into::into)
    }

    /// Returns the last `max_lines` non-blank lines, sanitized for a terminal.
    pub(crate) fn read_last_lines(&self, max_lines: usize) -> Vec<String> {
        let offset = self.0.metadata().map_or(0, |metadata| metadata.len().saturating_sub(TAIL_BYTES));
        let mut tail = [0; TAIL_BYTES as usize];
        let byte_count = self.0.read_at(&mut tail, offset).unwrap_or(0);
        let text = strip_ansi(&tail[..byte_count]);
        // A truncated first line could contain the end of a secret, which redaction would not recognize.
        let complete_lines = text.lines().skip(usize::from(offset > 0));
        let mut lines: Vec<_> =
            complete_lines.map(str::trim_end).filter(|line| !line.is_empty()).map(sanitize_line).collect();
        lines.split_off(lines.len().saturating_sub(max_lines))
    }
}
