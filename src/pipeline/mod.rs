//! Orchestrates the commands that span several layers: a run takes the lock, selects and runs the stories, writes the
//! report and evaluates the gate. Nothing here prints; callers receive events and a typed outcome.

mod diff;
mod event;
mod gate;
mod init;
mod merge;
mod publish;
mod run;
mod select;
mod shutdown;
mod supervise;

pub(crate) use self::{
    diff::diff_image_files,
    event::{EventHandler, PipelineEvent},
    gate::RunOutcome,
    init::{CrawlOptions, InitOptions, initialize_project},
    merge::merge_shards,
    publish::summarize_report,
    run::{RunOptions, run_stories},
    select::StoryFilter,
    shutdown::{Completion, run_with_app},
    supervise::{StopReason, SupervisorEvent, SupervisorOptions, supervise_servers},
};
