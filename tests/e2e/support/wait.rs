//! Polling with a timeout.

use std::time::{Duration, Instant};

/// The timeout for every wait. It allows for a heavily loaded machine; a passing test never reaches it.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(90);
const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// Calls `predicate` until it returns true. Returns false after `WAIT_TIMEOUT`.
pub(crate) fn poll_until(mut predicate: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + WAIT_TIMEOUT;
    while !predicate() {
        if Instant::now() >= deadline {
            return false;
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    true
}

/// Calls `predicate` until it returns true. Panics with `description` after `WAIT_TIMEOUT`.
#[track_caller]
pub fn wait_until(description: &str, predicate: impl FnMut() -> bool) {
    assert!(poll_until(predicate), "timed out waiting for {description}");
}
