//! Spawns child processes, captures their output, and stops them together with their descendants.

mod group;
mod output;
mod tree;

pub use self::group::{ProcessGroup, Signal};
pub(crate) use self::{
    group::{build_shell_command, listen_for_shutdown, wait_in_foreground},
    output::CapturedOutput,
    tree::{ProcessTree, isolate_command},
};
