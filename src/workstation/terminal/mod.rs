//! Accesses the terminal: detects its capabilities, draws frames, and runs the editor in it.

mod editor;
mod probe;
mod screen;

pub(crate) use self::{
    editor::run_editor,
    probe::{LateResponseFilter, TerminalResponses, get_cell_size},
    screen::{Screen, wait_for_panic},
};
