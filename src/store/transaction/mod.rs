//! Changes several files atomically. After a kill at any point or a full disk, the next reader sees either all old
//! or all new files.
//!
//! The change list is written first, then each new file is staged next to its target. Renaming the list commits the
//! transaction, and only renames and removals follow. The next process to acquire the lock discards an uncommitted
//! list or completes a committed one.

mod file_write;

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::{LazyLock, Mutex},
};

use miette::{IntoDiagnostic, Result};
use rayon::prelude::*;
use tracing::{debug, trace};

use self::file_write::hash_file;
pub(crate) use self::file_write::{FileChange, FileContents, FileWrite};
use crate::{
    config::Config,
    model::Fingerprint,
    sys::{
        fs::{
            FileLock,
            files::{self, PathContext, ignore_not_found},
        },
        thread::lock_mutex,
    },
};

static WRITTEN_HASHES: LazyLock<Mutex<HashMap<PathBuf, Option<Fingerprint>>>> = LazyLock::new(Mutex::default);

/// Whether `path` still has the contents that this process last wrote, or is still absent after it removed it.
pub(crate) fn is_written_by_this_process(path: &Path) -> bool {
    let mut written_hashes = lock_mutex(&WRITTEN_HASHES);
    let is_unchanged = written_hashes
        .get(path)
        .is_some_and(|written_hash| hash_file(path).is_ok_and(|current_hash| current_hash == *written_hash));
    if !is_unchanged {
        // If another process later restores the same contents, that is still an external change.
        written_hashes.remove(path);
    }
    is_unchanged
}

/// Exclusive access to the baselines and decisions. Acquiring it recovers any interrupted transaction.
pub(crate) struct StoreGuard<'a> {
    config: &'a Config,
    _lock: FileLock,
}

impl<'a> StoreGuard<'a> {
    pub(crate) fn acquire(config: &'a Config) -> Result<Self> {
        files::create_ignored_directory(&config.paths.state)?;
        let guard = Self { config, _lock: FileLock::acquire(&config.paths.state.join("store.lock"))? };
        guard.recover_transaction()?;
        Ok(guard)
    }

    fn uncommitted_list_path(&self) -> PathBuf {
        self.config.paths.state.join("staging.json")
    }

    fn committed_list_path(&self) -> PathBuf {
        self.config.paths.state.join("commit.json")
    }

    fn target_path(&self, change: &FileChange) -> PathBuf {
        self.config.root.join(&change.path)
    }

    fn staged_path(&self, index: usize, change: &FileChange) -> PathBuf {
        self.target_path(change).with_file_name(format!("{}{index}", files::TEMPORARY_PREFIX))
    }

    pub(crate) fn commit_writes(&self, writes: &[FileWrite]) -> Result<()> {
        let writes: Vec<_> = writes.iter().filter(|write| write.to_change(self.config).is_effective()).collect();
        let changes: Vec<_> = writes.iter().map(|write| write.to_change(self.config)).collect();
        if changes.is_empty() {
            return Ok(());
        }
        // Only overwriting or removing an existing file can lose data on power failure.
        let is_durable = changes.iter().any(|change| change.before.is_some());
        let stage_and_commit = || -> Result<()> {
            files::write_atomic(&self.uncommitted_list_path(), &serde_json::to_vec(&changes).into_diagnostic()?)?;
            writes.par_iter().enumerate().try_for_each(|(index, write)| -> Result<()> {
                let Some(contents) = &write.after else { return Ok(()) };
                Ok(files::create_file(&self.staged_path(index, &changes[index]), &contents.read_bytes()?, is_durable)
                    .with_path("write", &write.path)?)
            })?;
            Ok(fs::rename(self.uncommitted_list_path(), self.committed_list_path())
                .with_path("write", &self.committed_list_path())?)
        };
        if let Err(error) = stage_and_commit() {
            debug!(%error, "discarding a transaction that could not be staged");
            self.discard_transaction(&changes, &self.uncommitted_list_path())?;
            return Err(error);
        }
        debug!(file_count = changes.len(), is_durable, "committed a transaction");
        self.complete_transaction(&changes)
    }

    fn recover_transaction(&self) -> Result<()> {
        if let Some(changes) = ignore_not_found(files::read_json::<Vec<FileChange>>(&self.committed_list_path()))? {
            // After a branch switch, for example, the targets may no longer match the transaction's hashes.
            let is_expected = |change| {
                hash_file(&self.target_path(change))
                    .is_ok_and(|current_hash| current_hash == change.before || current_hash == change.after)
            };
            if changes.iter().all(is_expected) {
                debug!(file_count = changes.len(), "completing an interrupted transaction");
                self.complete_transaction(&changes)?
            } else {
                debug!(file_count = changes.len(), "discarding an interrupted transaction whose files have changed");
                self.discard_transaction(&changes, &self.committed_list_path())?
            }
        }
        match ignore_not_found(files::read_json::<Vec<FileChange>>(&self.uncommitted_list_path()))? {
            Some(changes) => {
                debug!(file_count = changes.len(), "discarding an uncommitted transaction");
                self.discard_transaction(&changes, &self.uncommitted_list_path())
            }
            None => Ok(()),
        }
    }

    fn complete_transaction(&self, changes: &[FileChange]) -> Result<()> {
        let mut written_hashes = lock_mutex(&WRITTEN_HASHES);
        for (index, change) in changes.iter().enumerate() {
            let target_path = self.target_path(change);
            match change.after {
                // A missing staged file was already renamed before an interruption.
                Some(_) => drop(ignore_not_found(
                    fs::rename(self.staged_path(index, change), &target_path).with_path("write", &target_path),
                )?),
                None => files::remove_file(&target_path)?,
            }
            trace!(path = %change.path.display(), is_removal = change.after.is_none(), "applied a file change");
            written_hashes.insert(target_path, change.after);
        }
        self.remove_empty_directories(changes.iter().filter(|change| change.after.is_none()));
        Ok(files::remove_file(&self.committed_list_path())?)
    }

    fn discard_transaction(&self, changes: &[FileChange], list_path: &Path) -> Result<()> {
        for (index, change) in changes.iter().enumerate() {
            // A file that could not be written may not be removable either. A leftover staged file is harmless.
            let _ = fs::remove_file(self.staged_path(index, change));
        }
        self.remove_empty_directories(changes.iter());
        Ok(files::remove_file(list_path)?)
    }

    fn remove_empty_directories<'c>(&self, changes: impl Iterator<Item = &'c FileChange>) {
        for target_path in changes.map(|change| self.target_path(change)) {
            let directory = target_path.parent().filter(|directory| *directory != self.config.paths.baselines);
            let _ = directory.map(fs::remove_dir);
        }
    }
}
