//! The events that creating a project emits.

use std::path::Path;

/// The text of an event is not sanitized for a terminal.
#[derive(Debug, Clone, Copy)]
pub(crate) enum InitEvent<'a> {
    /// The path is relative to the project root.
    File(FileStatus, &'a Path),
    /// A stage has started or finished.
    Progress(&'a str),
    /// Something that the user may need to act on.
    Notice(&'a str),
}

/// What scaffolding did to a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileStatus {
    Created,
    Extended,
    Kept,
}
