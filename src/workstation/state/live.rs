//! The status of the watch session: its current batch of stories, its errors and the dev server's log.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::Arc,
};

use crate::{diagnostics::Problem, model::StoryName, watch::Trigger};

const MAX_LOG_LINES: usize = 2000;

#[derive(Debug, Default)]
pub(crate) struct LiveState {
    /// Whether no story is running or queued.
    pub is_idle: bool,
    /// The stories that have been run or queued since the session was last idle.
    pub batch_stories: BTreeSet<StoryName>,
    /// A description of the files that triggered the latest rerun.
    pub trigger: Option<Arc<str>>,
    /// The error that prevents all stories from running.
    pub blocking_error: Option<String>,
    pub config_problems: Vec<Problem>,
    pub server_log: VecDeque<String>,
    /// The URL of a running server that needs the user's permission to be used.
    pub unconfirmed_server: Option<String>,
}

impl LiveState {
    /// Adds `stories` to the current batch, or starts a batch if the session is idle.
    pub(crate) fn queue_stories(&mut self, stories: &BTreeSet<StoryName>, trigger: &Trigger) {
        if std::mem::take(&mut self.is_idle) {
            self.batch_stories.clear();
        }
        self.batch_stories.extend(stories.iter().cloned());
        self.trigger = format_trigger(trigger);
    }

    /// Appends `line`, and discards the oldest line if the log is full.
    pub(crate) fn append_log_line(&mut self, line: String) {
        if self.server_log.len() == MAX_LOG_LINES {
            self.server_log.pop_front();
        }
        self.server_log.push_back(line);
    }

    pub(crate) fn confirm_server(&mut self, is_allowed: bool) {
        let declined_url = self.unconfirmed_server.take().filter(|_| !is_allowed);
        self.blocking_error = declined_url.map(|url| format!("You chose not to use the server at {url}."));
    }
}

fn format_trigger(trigger: &Trigger) -> Option<Arc<str>> {
    let Trigger::Files(files) = trigger else { return None };
    let description = match &files[..] {
        [] => return None,
        [file] => file.display().to_string(),
        [first, second] => format!("{} and {}", first.display(), second.display()),
        [first, others @ ..] => format!("{} and {} other files", first.display(), others.len()),
    };
    Some(description.into())
}
