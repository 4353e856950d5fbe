//! Loads a URL, and waits until the document reaches a load state.

use std::time::Duration;

use tokio::time::Instant;

use super::{
    PageDriver,
    command::abort_navigation,
    error::PageError,
    page_state::{PageState, SharedPageState},
};
use crate::suite::WaitUntil;

/// How long there must be no pending request for `networkidle`.
const NETWORK_IDLE_DURATION: Duration = Duration::from_millis(500);

pub(crate) async fn load_url(
    driver: &dyn PageDriver,
    url: &str,
    wait_until: WaitUntil,
    timeout: Duration,
) -> Result<(), PageError> {
    let deadline = Instant::now() + timeout;
    let response = tokio::time::timeout_at(deadline, driver.navigate_to(url)).await;
    let Some(navigation_id) = response.map_err(|_| abort_navigation(driver, url, timeout))?? else { return Ok(()) };
    // A script may redirect the page, in which case the new document's load state is used.
    let check_load_state = |PageState { document, is_navigating, story, .. }: &PageState| {
        let has_reached_state = match wait_until {
            WaitUntil::Commit => true,
            WaitUntil::DomContentLoaded => document.is_parsed,
            WaitUntil::Load | WaitUntil::NetworkIdle => document.is_loaded && !is_navigating,
        };
        (story.navigation_ids.contains(&navigation_id) && has_reached_state).then_some(())
    };
    let is_loaded = driver.state().wait_until(deadline, check_load_state).await?.is_some()
        && (wait_until != WaitUntil::NetworkIdle || wait_for_network_idle(driver.state(), deadline).await?);
    if is_loaded { Ok(()) } else { Err(abort_navigation(driver, url, timeout)) }
}

async fn wait_for_network_idle(shared_state: &SharedPageState, deadline: Instant) -> Result<bool, PageError> {
    let get_idle_start = |state: &PageState| {
        state
            .story
            .pending_requests
            .list_blocking_urls()
            .next()
            .is_none()
            .then_some(state.story.pending_requests.last_event_at)
    };
    while let Some(last_event_at) = shared_state.wait_until(deadline, get_idle_start).await? {
        let idle_at = last_event_at.unwrap_or_else(Instant::now) + NETWORK_IDLE_DURATION;
        let has_new_event =
            |state: &PageState| (state.story.pending_requests.last_event_at != last_event_at).then_some(());
        if shared_state.wait_until(idle_at.min(deadline), has_new_event).await?.is_none() {
            return Ok(idle_at <= deadline);
        }
    }
    Ok(false)
}
