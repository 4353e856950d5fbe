//! File locks between Retake processes, which the OS releases when their owner exits.

use std::{
    fs::{File, TryLockError},
    path::Path,
};

use super::files::{FileError, PathContext};

/// An exclusive file lock, held until dropped.
#[derive(Debug)]
pub(crate) struct FileLock(File);

impl FileLock {
    /// Acquires the lock, or returns `None` if it is already held.
    pub(crate) fn try_acquire(path: &Path) -> Result<Option<Self>, FileError> {
        let file = open_lock_file(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_path("lock", path),
        }
    }

    /// Blocks until the lock is acquired.
    pub(crate) fn acquire(path: &Path) -> Result<Self, FileError> {
        let file = open_lock_file(path)?;
        file.lock().with_path("lock", path)?;
        Ok(Self(file))
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing is not enough: a child between fork and exec shares the open file description.
        let _ = self.0.unlock();
    }
}

fn open_lock_file(path: &Path) -> Result<File, FileError> {
    File::options().create(true).append(true).open(path).with_path("open", path)
}
