//! Code shared by commands: common options, project loading, logging and printing.

mod checker;
mod log_file;
mod options;
mod outcome;
pub(crate) mod output;
pub(crate) mod project;

pub(crate) use self::output::print_line;
pub(crate) use self::{
    checker::run_with_checker,
    log_file::redirect_log_to_file,
    options::{GateArgs, GraphicsArgs, ServerArgs},
    outcome::{create_event_printer, outcome_to_exit_code, resolve_exit_code},
    output::{ensure_output_written, print_note, print_stderr},
    project::ProjectArgs,
};
