//! Reruns the affected stories whenever files change.
//!
//! A [`Session`] watches the project, selects stories for each save with [`crate::impact`], and runs them.

mod engine;
mod messages;
mod options;
mod session;
mod watcher;

pub use self::{
    messages::{SessionCommand, SessionEvent, Trigger},
    options::SessionOptions,
    session::Session,
};
