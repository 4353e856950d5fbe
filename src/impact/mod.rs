//! Maps changed files to the stories that they affect.
//!
//! A run's [`DependencyCollector`] fills the [`FileMap`] with the resources that each story loaded. A watcher or git
//! reports changed files, and [`StorySelector`] maps them to stories.

mod collect;
mod files;
mod select;

pub(crate) use self::{
    collect::{BuildTracker, DependencyCollector, FileLocator, PendingEdits, PollResult, SharedFileMap},
    files::{FileKind, FileTree, ScopeWalker},
    select::{StorySelection, find_stories_affected_since},
};
pub use self::{
    files::{
        ChangeKind, ChangedFile, FileMap, FileRole, Resource, ResourceKind, ResourceOrigin, RunRecord, WatchScope,
    },
    select::{ReferenceGraph, ReferenceKind, StorySelector},
};
