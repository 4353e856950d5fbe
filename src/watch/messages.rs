//! The commands that a [`super::Session`] receives, and the events that it emits.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use crate::{
    config::Config,
    diagnostics::Problems,
    model::{RunEvent, StoryName},
    suite::Suite,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SessionCommand {
    Rerun(BTreeSet<StoryName>),
    RerunAll,
    /// Sets the story that is on screen, which runs before the others.
    Select(StoryName),
    /// The response to [`SessionEvent::ConfirmUseServer`].
    UseServer(bool),
}

#[derive(Debug, Clone)]
pub enum SessionEvent {
    /// The current project. Stories that are not in `suite.stories` were deleted, or are in `suite.invalid_stories`.
    /// This clears any [`Self::InvalidConfig`].
    Loaded {
        config: Arc<Config>,
        suite: Arc<Suite>,
    },
    /// The config file is invalid. The last valid config, if any, remains in use.
    InvalidConfig(Problems),
    /// The results of `stories` are out of date, and they will run again. Each remains stale until its next
    /// `StoryFinished`: no result of an outdated run follows this event.
    Stale {
        stories: BTreeSet<StoryName>,
        trigger: Trigger,
    },
    /// Files changed, but no story depends on them.
    Unaffected,
    Run(RunEvent),
    /// No run is active or pending.
    Idle,
    /// A one-line message for the user.
    Notice(String),
    /// A line of dev server output, with escape codes stripped.
    ServerLog(String),
    /// A run would execute `[database]` commands against a server that Retake did not start. No story runs until
    /// [`SessionCommand::UseServer`] is `true`. After `false`, a rerun command prompts again.
    ConfirmUseServer {
        url: String,
    },
    /// The app is unreachable, with the reason. Stale stories run once it is reachable.
    AppDown(String),
    /// Clears an [`Self::AppDown`].
    AppUp,
}

/// The reason that stories run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Trigger {
    /// The session has just started.
    Start,
    /// A rerun command.
    Manual,
    /// The changed files, relative to the project root. Never empty.
    Files(Arc<[PathBuf]>),
}
