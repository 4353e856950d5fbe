//! The error for an invalid config value, and the timeout check that several tables share.

use std::{path::Path, time::Duration};

use toml::de::{DeTable, DeValue};

use crate::diagnostics::Problem;

pub(crate) const MAX_TIMEOUT_MS: u64 = 3_600_000;

/// An invalid value, with the dotted path of its key.
pub(crate) struct ValidationError {
    key: String,
    message: String,
}

pub(crate) fn build_error(key: impl Into<String>, message: impl Into<String>) -> ValidationError {
    ValidationError { key: key.into(), message: message.into() }
}

impl ValidationError {
    /// Converts to a [`Problem`] located at `key`, or at the closest parent of `key` that exists in `text`.
    pub(crate) fn into_problem(self, path: &Path, text: &str) -> Problem {
        let Ok(table) = DeTable::parse(text) else { return Problem::new(path, self.message) };
        let root = DeValue::Table(table.into_inner());
        let (mut value, mut offset) = (&root, None);
        for segment in self.key.split('.') {
            let Some(child) = segment.parse::<usize>().map_or_else(|_| value.get(segment), |index| value.get(index))
            else {
                break;
            };
            (value, offset) = (child.get_ref(), Some(child.span().start));
        }
        match offset {
            Some(offset) => Problem::at_offset(path, text, offset, self.message),
            None => Problem::new(path, self.message),
        }
    }
}

pub(crate) fn validate_timeout(key: &str, timeout_ms: u64) -> Result<Duration, ValidationError> {
    if (1..=MAX_TIMEOUT_MS).contains(&timeout_ms) {
        Ok(Duration::from_millis(timeout_ms))
    } else {
        Err(build_error(key, format!("`{key}` must be from 1 to {MAX_TIMEOUT_MS}")))
    }
}
