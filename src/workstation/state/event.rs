//! The inputs and the outputs of the state.

use std::{path::PathBuf, sync::Arc};

use crossterm::event::MouseEvent;
use keybinds::KeyInput;
use ratatui::layout::Rect;
use tracing::debug;

use crate::{
    artifacts::ArtifactFile,
    check::ContractChange,
    model::Size,
    store::Reviewer,
    watch::{SessionCommand, SessionEvent},
    workstation::{
        graphics::RenderRequest,
        model::{AriaPair, ChangeSignature},
        workers::{AriaDiff, GroupingJob, RenderResult, StoreRequest, StoreResponse},
    },
};

pub(crate) enum Event {
    Key(KeyInput),
    Paste(String),
    Mouse(MouseEvent),
    /// The window area, and the cell size in pixels if the terminal reports it.
    Resize(Rect, Option<Size>),
    Session(SessionEvent),
    Store(StoreResponse),
    /// All current findings of the contract check, or the error that prevented it.
    Contract(miette::Result<Vec<ContractChange>>),
    Rendered(RenderRequest, RenderResult),
    AriaDiffed(AriaPair, AriaDiff),
    Grouped(Box<GroupingJob>, ChangeSignature),
    /// An effect failed with this message.
    EffectFailed(String),
}

/// Not `Debug`, so that the config and the note in a store request cannot be logged.
pub(crate) enum Effect {
    Store(Arc<Reviewer>, StoreRequest),
    Session(SessionCommand),
    /// Checks the full contract, including the routes that write and the tests.
    CheckContract,
    /// Renders these images, which are all of the missing ones, in priority order.
    Render(Vec<RenderRequest>),
    DiffAria(AriaPair),
    ComputeSignature(Box<GroupingJob>),
    /// Opens a file in the editor, optionally at a line number.
    OpenEditor(PathBuf, Option<usize>),
    OpenImage(ArtifactFile),
    Redraw,
    Suspend,
    Quit,
}

impl Effect {
    /// Logs the effect at the debug level. The store worker logs the details of a store request.
    pub(crate) fn write_log(&self) {
        match self {
            Self::Store(..) => debug!("effect: send a store request"),
            Self::Session(command) => debug!(?command, "effect: send a session command"),
            Self::CheckContract => debug!("effect: check the contract"),
            Self::Render(requests) => debug!(request_count = requests.len(), "effect: render images"),
            Self::DiffAria(_) => debug!("effect: diff aria snapshots"),
            Self::ComputeSignature(job) => debug!(subject = %job.subject, "effect: compute a change signature"),
            Self::OpenEditor(path, line) => debug!(path = %path.display(), line, "effect: open the editor"),
            Self::OpenImage(file) => debug!(path = %file.path.display(), "effect: open an image"),
            Self::Redraw => debug!("effect: redraw"),
            Self::Suspend => debug!("effect: suspend"),
            Self::Quit => debug!("effect: quit"),
        }
    }
}
