//! Distinguishes the user's saves from files that the app writes during a run. Rerunning for those would write them
//! again, in an infinite loop.

use std::{
    collections::BTreeSet,
    path::PathBuf,
    time::{Duration, Instant},
};

use tracing::debug;

use crate::impact::ChangedFile;

/// After this many consecutive complete runs that each changed a candidate file, the app is assumed to write it.
const APP_WRITE_RUN_THRESHOLD: usize = 4;
/// How long after a run the app may still be writing.
const POST_RUN_GRACE: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(crate) struct AppWriteFilter {
    /// Changes that occurred during the active run, and are deferred until it ends.
    deferred_changes: Vec<ChangedFile>,
    consecutive_run_count: usize,
    last_run_ended_at: Option<Instant>,
    /// Directories whose candidate files the app writes. Not file paths, because each upload gets a new name.
    ignored_directories: BTreeSet<PathBuf>,
}

/// The outcome for the changes that were deferred during a run.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum DeferredChanges {
    Released(Vec<ChangedFile>),
    /// The app wrote this file. Candidates in its directory are now ignored during runs.
    Ignored(PathBuf),
}

impl AppWriteFilter {
    /// Takes `candidates`, which the app could have written, and returns those to apply immediately.
    pub(crate) fn filter_changes(&mut self, mut candidates: Vec<ChangedFile>, is_running: bool) -> Vec<ChangedFile> {
        if !is_running && self.last_run_ended_at.is_none_or(|ended_at| ended_at.elapsed() > POST_RUN_GRACE) {
            return candidates;
        }
        candidates.retain(|change| {
            !change.path.parent().is_some_and(|directory| self.ignored_directories.contains(directory))
        });
        if is_running {
            for ChangedFile { path, kind, .. } in &candidates {
                debug!(path = %path.display(), ?kind, "deferred until the run ends, since the app may have written it");
            }
            self.deferred_changes.append(&mut candidates);
        }
        candidates
    }

    /// `is_complete` is false for a cancelled run, which does not affect `consecutive_run_count`. Deferred changes for
    /// which `is_relevant` returns false are discarded.
    pub(crate) fn handle_run_end(
        &mut self,
        is_complete: bool,
        is_relevant: impl Fn(&ChangedFile) -> bool,
    ) -> DeferredChanges {
        self.last_run_ended_at = Some(Instant::now());
        let changes: Vec<_> = self.deferred_changes.drain(..).filter(is_relevant).collect();
        if is_complete {
            self.consecutive_run_count = if changes.is_empty() { 0 } else { self.consecutive_run_count + 1 };
        }
        let Some(first_change) = changes.first().filter(|_| self.consecutive_run_count >= APP_WRITE_RUN_THRESHOLD)
        else {
            return DeferredChanges::Released(changes);
        };
        self.consecutive_run_count = 0;
        self.ignored_directories.extend(changes.iter().filter_map(|change| change.path.parent()).map(PathBuf::from));
        DeferredChanges::Ignored(first_change.path.clone())
    }
}
