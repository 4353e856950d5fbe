//! Applies timeouts to the commands that a page can block, and explains why one elapsed.

use std::time::Duration;

use super::{DriverFuture, PageDriver, error::PageError};

/// Awaits `response` for at most `timeout`. Fails immediately if the page has a fatal error.
pub(crate) async fn await_page_response<T>(
    driver: &dyn PageDriver,
    timeout: Duration,
    response: DriverFuture<'_, T>,
) -> Result<T, PageError> {
    driver.state().ensure_usable()?;
    tokio::time::timeout(timeout, response).await.unwrap_or_else(|_| Err(handle_command_timeout(driver, timeout)))
}

fn handle_command_timeout(driver: &dyn PageDriver, timeout: Duration) -> PageError {
    if driver.state().read(|state| state.is_navigating) {
        return abort_navigation(driver, "the next page", timeout);
    }
    driver.state().update(|state| state.story.is_unresponsive = true);
    let timeout_ms = timeout.as_millis();
    PageError::Timeout(format!(
        "timed out after {timeout_ms} ms: the page is not responding, and a script may be in an infinite loop"
    ))
}

/// Stops a navigation that timed out, and returns an error that lists what it was waiting for.
pub(crate) fn abort_navigation(driver: &dyn PageDriver, target: &str, timeout: Duration) -> PageError {
    let mut pending_urls: Vec<_> =
        driver.state().read(|state| state.story.pending_requests.list_blocking_urls().map(String::from).collect());
    pending_urls.sort();
    pending_urls.truncate(3);
    let current_url = driver.state().read(|state| state.document.url.clone());
    let cause = match pending_urls.as_slice() {
        [] => "a script may be in an infinite loop, or keep reloading the page".into(),
        [only_url] if *only_url == current_url => {
            "its response may never finish, or a script may be in an infinite loop".into()
        }
        _ => format!("still waiting for {}", pending_urls.join(", ")),
    };
    // The page responds to no command until the navigation ends.
    driver.stop_loading();
    driver.state().update(|state| state.story.is_unresponsive = true);
    PageError::Timeout(format!("timed out after {} ms loading {target}: {cause}", timeout.as_millis()))
}
