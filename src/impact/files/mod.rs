//! The project's files: their kinds and roles, their last known state, and the stories that load each.

mod kind;
mod map;
mod scope;
mod tree;

pub(crate) use self::{
    kind::FileKind,
    map::ResourceUsage,
    scope::SourceDirectory,
    tree::{FileTree, ScopeWalker},
};
pub use self::{
    map::{FileMap, Resource, ResourceKind, ResourceOrigin, RunRecord},
    scope::{FileRole, WatchScope},
    tree::{ChangeKind, ChangedFile},
};
