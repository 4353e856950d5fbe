//! The event stream that the runner emits and every reporter consumes.

use std::{path::PathBuf, sync::Arc};

use super::{
    case_id::CaseId,
    environment::Environment,
    names::StoryName,
    result::{ActionResult, RunResult, StoryResult},
};

/// Increases with each run in a process, so that a late result cannot overwrite a newer one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunId(pub u64);

/// A story that a run will report on.
#[derive(Debug, Clone, PartialEq)]
pub struct PlannedStory {
    pub name: StoryName,
    pub title: String,
    pub path: PathBuf,
    /// Every action at every breakpoint, in the order of the story's result.
    pub case_ids: Vec<CaseId>,
}

#[derive(Debug, Clone)]
pub struct RunEvent {
    pub run_id: RunId,
    pub kind: RunEventKind,
}

#[derive(Debug, Clone)]
pub enum RunEventKind {
    /// A message for the user, for example that the run is waiting for another run.
    Notice(String),
    /// The stories are selected. The browser may still be starting.
    Planned(Arc<[PlannedStory]>),
    /// The browser and the app are running.
    Ready(Environment),
    StoryStarted(StoryName),
    /// The action's files are in the report directory.
    ActionFinished(Arc<ActionResult>),
    /// The story has run at all of its breakpoints.
    StoryFinished(Arc<StoryResult>),
    /// The last event of a run that executed. Canceled stories are in `not_run`.
    Finished(Arc<RunResult>),
    /// The last event of a run that could not execute.
    Aborted(String),
}
