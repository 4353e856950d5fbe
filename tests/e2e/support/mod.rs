//! Fixtures and helpers shared by the end-to-end tests.

mod command_output;
mod page;
mod ports;
mod processes;
mod project;
pub mod pty;
mod results;
mod server;
mod session;
mod tmux;
mod wait;

use std::collections::BTreeSet;

pub use self::{
    command_output::CommandOutput,
    page::*,
    ports::*,
    processes::*,
    project::*,
    results::Results,
    server::*,
    session::SessionFixture,
    tmux::Tmux,
    wait::{WAIT_TIMEOUT, wait_until},
};

/// A title with HTML, Markdown, XML, escape codes and workflow commands, all of which must be output as plain text.
pub const INJECTION_TITLE: &str = "</script><img src=x onerror=alert(1)> **bold** | [link](http://a.test) `code` ]]> 100% \
                                 \u{ffff}\x1b[31m\x07\n::error::injected\n# Heading ##[error]injected";

pub fn parse_json_lines(text: &str) -> Vec<serde_json::Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Sorts and deduplicates `names`, and joins them with spaces.
fn join_unique_names(names: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(BTreeSet::from_iter(names)).join(" ")
}
