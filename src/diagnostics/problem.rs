//! Errors in user-written files, with their source locations.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use super::{suggestion::SerdeMessage, text::sanitize_line};

/// The maximum number of characters that a message quotes from a line.
const MAX_EXCERPT_CHARS: usize = 120;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub path: PathBuf,
    pub location: Option<SourceLocation>,
    pub message: String,
}

/// The location of a problem in its file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceLocation {
    /// 1-based.
    pub line: usize,
    /// 1-based, in characters.
    pub column: usize,
    /// The part of the line around `column`.
    pub excerpt: String,
}

impl Problem {
    /// A problem that applies to the entire file.
    pub fn new(path: &Path, message: impl fmt::Display) -> Self {
        Self { path: path.to_owned(), location: None, message: sanitize_line(&message.to_string()) }
    }

    /// A problem at byte `offset` of the file's `text`.
    pub(crate) fn at_offset(path: &Path, text: &str, offset: usize, message: impl fmt::Display) -> Self {
        let prefix = &text[..text.floor_char_boundary(offset)];
        let line_start = prefix.rfind('\n').map_or(0, |newline| newline + 1);
        let column = prefix[line_start..].chars().count();
        let line = text[line_start..].lines().next().unwrap_or_default();
        let excerpt: String =
            line.chars().skip(column.saturating_sub(MAX_EXCERPT_CHARS / 2)).take(MAX_EXCERPT_CHARS).collect();
        let location = SourceLocation {
            line: prefix.matches('\n').count() + 1,
            column: column + 1,
            excerpt: sanitize_line(excerpt.trim()),
        };
        Self { location: Some(location), ..Self::new(path, message) }
    }

    /// Converts a TOML syntax or deserialization `error` in `text`.
    pub(crate) fn from_toml_error(path: &Path, text: &str, error: &toml::de::Error) -> Self {
        Self::at_offset(path, text, error.span().unwrap_or_default().start, SerdeMessage::new(error.message()).message)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&sanitize_line(&self.path.to_string_lossy()))?;
        if let Some(SourceLocation { line, column, .. }) = &self.location {
            write!(f, ":{line}:{column}")?;
        }
        write!(f, ": {}", self.message)
    }
}

/// One or more problems that prevent a command from running.
#[derive(Debug, Clone, miette::Diagnostic)]
pub struct Problems(pub Vec<Problem>);

impl std::error::Error for Problems {}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, problem) in self.0.iter().enumerate() {
            write!(f, "{}{problem}", if index == 0 { "" } else { "\n" })?;
            if let Some(SourceLocation { line, excerpt, .. }) = &problem.location {
                write!(f, "\n{line:>5} │ {excerpt}")?;
            }
        }
        Ok(())
    }
}
