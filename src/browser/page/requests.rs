//! Mocks a story's requests, and gives observers access to them and to their response bodies.

use std::time::Duration;

use tokio::time::Instant;

use super::{Page, require_feature};
use crate::{
    browser::{
        driver::{PageError, PageState, ResponseBodyDriver},
        network::{Mock, PageLog, Request},
    },
    suite::MockResponse,
};

impl Page {
    pub fn read_log(&self) -> PageLog {
        self.state().read(|state| state.story.log.clone())
    }

    pub(in crate::browser) async fn add_mock(
        &self,
        pattern: &str,
        method: Option<&str>,
        response: &MockResponse,
    ) -> Result<(), PageError> {
        let mock = Mock::new(pattern, &self.setup.base_url, method, response).map_err(PageError::Other)?;
        let is_first = self.state().read(|state| state.story.mocks.is_empty());
        self.state().update(|state| state.story.mocks.push(mock));
        if is_first { self.await_response(self.driver.enable_interception(true)).await } else { Ok(()) }
    }

    /// Makes the browser retain response bodies of up to `max_bytes` each, across navigations and even if
    /// the page does not read them. It evicts the oldest once the total exceeds four times `max_bytes`.
    pub(crate) async fn retain_bodies(&self, max_bytes: u32) -> Result<(), PageError> {
        self.await_response(self.get_body_driver()?.retain_bodies(max_bytes)).await
    }

    /// Returns the body of a logged request's response. Navigation discards it, unless [`Self::retain_bodies`] is on.
    pub async fn get_response_body(&self, request_id: &str) -> Result<Vec<u8>, PageError> {
        self.await_response(self.get_body_driver()?.get_response_body(request_id)).await
    }

    fn get_body_driver(&self) -> Result<&dyn ResponseBodyDriver, PageError> {
        require_feature(self.driver.response_bodies(), "reading response bodies")
    }

    /// Waits until no pending request of this document satisfies `is_awaited`, or until `timeout` elapses.
    pub(crate) async fn wait_for_responses(
        &self,
        timeout: Duration,
        is_awaited: impl Fn(&Request) -> bool,
    ) -> Result<(), PageError> {
        let check_idle = |PageState { story, .. }: &PageState| {
            let mut pending =
                story.log.requests.iter().filter(|request| story.pending_requests.is_pending(&request.id));
            (!pending.any(&is_awaited)).then_some(())
        };
        self.state().wait_until(Instant::now() + timeout, check_idle).await.map(drop)
    }
}
