//! Options that several commands accept. The structs have no doc comments, because clap would use one as the
//! description of a command that lacks its own.

use crate::{report::FailOn, workstation::Protocol};

#[derive(Debug, Clone, Copy, Default, PartialEq, clap::Args)]
pub(crate) struct ServerArgs {
    /// Start `[devServers]` unless they are running, and stop them afterwards
    #[arg(long)]
    pub manage_servers: bool,
}

#[derive(Debug, Clone, Default, PartialEq, clap::Args)]
pub(crate) struct GateArgs {
    /// Exit 3 if any capture has one of these statuses
    #[arg(long, value_name = "STATUS", value_delimiter = ',')]
    pub fail_on: Vec<FailOn>,
}

#[derive(Debug, Clone, Copy, clap::Args)]
pub(crate) struct GraphicsArgs {
    /// The graphics protocol for images [default: detected from the terminal]
    #[arg(long = "graphics", env = "RETAKE_GRAPHICS", value_name = "PROTOCOL")]
    pub protocol: Option<Protocol>,
}
