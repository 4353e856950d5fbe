//! Operating system access: files, locks, processes and all other platform-specific code.

pub mod fs;
pub(crate) mod git;
pub(crate) mod http;
pub(crate) mod memory;
pub mod process;
pub(crate) mod terminal;
pub(crate) mod thread;
pub(crate) mod video;

/// Returns the operating system's name, as Node's `process.platform` and baseline manifests spell it.
pub fn get_platform() -> &'static str {
    match std::env::consts::OS {
        "macos" => "darwin",
        other => other,
    }
}
