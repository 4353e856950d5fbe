//! Assertions on a finished command.

use std::process::Command;

/// The exit code and output of a finished command.
pub struct CommandOutput {
    pub exit_code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl CommandOutput {
    /// Runs `command` to completion.
    pub fn from_command(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let decode_text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            exit_code: output.status.code(),
            stdout: decode_text(&output.stdout),
            stderr: decode_text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn assert_exit_code(self, expected: i32) -> Self {
        assert_eq!(self.exit_code, Some(expected), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stdout or stderr contains `expected`.
    #[track_caller]
    pub fn assert_output_contains(self, expected: &str) -> Self {
        let is_found = self.stdout.contains(expected) || self.stderr.contains(expected);
        assert!(is_found, "expected {expected:?} in stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }
}
