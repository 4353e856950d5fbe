//! The lock that allows only one run at a time in a project.

use std::{
    fs::File,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use crate::{
    config::Config,
    sys::fs::{FileLock, files},
};

const RETRY_INTERVAL: Duration = Duration::from_millis(50);

/// The holder of this lock may run stories and write to the report directory.
#[derive(Debug)]
pub(crate) struct RunLock {
    _lock: FileLock,
    path: PathBuf,
}

impl RunLock {
    /// Acquires the lock, or returns `None` if it is held.
    pub(crate) fn try_acquire(config: &Config) -> miette::Result<Option<Self>> {
        files::create_ignored_directory(&config.paths.state)?;
        let path = get_lock_path(config);
        Ok(FileLock::try_acquire(&path)?.map(|lock| Self { _lock: lock, path }))
    }

    /// Acquires the lock. If another Retake process holds it, calls `on_wait` once with a message and waits.
    pub(crate) async fn acquire(config: &Config, on_wait: impl FnOnce(&str)) -> miette::Result<Self> {
        let mut on_wait = Some(on_wait);
        loop {
            if let Some(lock) = Self::try_acquire(config)? {
                return Ok(lock);
            }
            if let Some(on_wait) = on_wait.take() {
                on_wait("another Retake is running in this project; waiting for it to finish");
            }
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
    }
}

impl Drop for RunLock {
    fn drop(&mut self) {
        let _ = File::open(&self.path).and_then(|file| file.set_modified(SystemTime::now()));
    }
}

/// Returns the time since the lock was last released: zero if it is held, `None` if it never was.
pub(crate) fn get_idle_duration(config: &Config) -> Option<Duration> {
    let path = get_lock_path(config);
    let released_at = path.metadata().and_then(|metadata| metadata.modified()).ok()?;
    let is_held = matches!(FileLock::try_acquire(&path), Ok(None));
    Some(if is_held { Duration::ZERO } else { released_at.elapsed().unwrap_or_default() })
}

fn get_lock_path(config: &Config) -> PathBuf {
    config.paths.state.join("run.lock")
}
