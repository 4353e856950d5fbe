//! Temporary directories that are eventually removed even if Retake is killed.

use std::{fs, path::Path, time::Duration};

use tempfile::TempDir;

use super::{
    files::{FileError, PathContext},
    lock::FileLock,
};

const LOCK_FILE: &str = "retake.lock";
/// The owner of a newer directory may be about to acquire its lock.
const MIN_ABANDONED_AGE: Duration = Duration::from_secs(60);

/// Removed when dropped. One left by a killed process is removed when another is created in the same parent.
#[derive(Debug)]
pub(crate) struct TempDirectory {
    directory: TempDir,
    _lock: FileLock,
}

impl TempDirectory {
    pub(crate) fn new(parent: &Path, prefix: &'static str) -> Result<Self, FileError> {
        let directory = tempfile::Builder::new().prefix(prefix).tempdir_in(parent).with_path("write in", parent)?;
        let lock = FileLock::acquire(&directory.path().join(LOCK_FILE))?;
        let parent = parent.to_owned();
        std::thread::spawn(move || remove_abandoned_directories(&parent, prefix));
        Ok(Self { directory, _lock: lock })
    }

    pub(crate) fn path(&self) -> &Path {
        self.directory.path()
    }
}

fn remove_abandoned_directories(parent: &Path, prefix: &str) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if !entry.file_name().to_string_lossy().starts_with(prefix)
            || !entry.file_type().is_ok_and(|file_type| file_type.is_dir())
        {
            continue;
        }
        let lock_path = entry.path().join(LOCK_FILE);
        let modified_at = lock_path
            .symlink_metadata()
            .ok()
            .filter(fs::Metadata::is_file)
            .and_then(|metadata| metadata.modified().ok());
        if modified_at.is_some_and(|modified_at| modified_at.elapsed().is_ok_and(|age| age > MIN_ABANDONED_AGE))
            && matches!(FileLock::try_acquire(&lock_path), Ok(Some(_)))
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn only_old_unlocked_directories_are_removed() {
        let parent = tempfile::tempdir().unwrap();
        let create_directory = |name: &str, age: Duration| {
            let path = parent.path().join(name);
            fs::create_dir(&path).unwrap();
            fs::File::create(path.join(LOCK_FILE)).unwrap().set_modified(SystemTime::now() - age).unwrap();
            path
        };
        let directories = [
            create_directory("retake-browser-abandoned", MIN_ABANDONED_AGE * 2),
            create_directory("retake-browser-locked", MIN_ABANDONED_AGE * 2),
            create_directory("retake-browser-recent", Duration::ZERO),
            create_directory("other", MIN_ABANDONED_AGE * 2),
        ];
        let _lock = FileLock::acquire(&directories[1].join(LOCK_FILE)).unwrap();
        remove_abandoned_directories(parent.path(), "retake-browser-");
        assert_eq!(directories.map(|directory| directory.exists()), [false, true, true, true]);
    }
}
