//! The state that one story accumulates in its page: requests, mocks and loaded documents.

use std::collections::BTreeSet;

use jiff::Timestamp;
use tokio::time::Instant;

use crate::browser::network::{
    LoopbackProxy, Mock, NetworkError, OutgoingRequest, PageLog, PendingRequests, Request, RequestSource, ResourceType,
    Response, SyntheticResponse, build_mock_response, can_leak_from_cache,
};

#[derive(Default)]
pub(crate) struct StoryState {
    pub log: PageLog,
    pub pending_requests: PendingRequests,
    /// The IDs of the main-frame navigations that have committed.
    pub navigation_ids: BTreeSet<String>,
    /// The origins of the documents that the story has loaded, in any frame.
    pub origins: BTreeSet<String>,
    pub proxy: Option<LoopbackProxy>,
    pub mocks: Vec<Mock>,
    /// The IDs of requests that were mocked before the page reported them.
    early_mocked_ids: BTreeSet<String>,
    /// Whether the cache may hold a response that a later story must not receive.
    pub can_cache_leak: bool,
    /// Whether a command timed out.
    pub is_unresponsive: bool,
}

/// What a driver does with an intercepted request.
pub(crate) enum RequestRoute {
    Respond(SyntheticResponse),
    Proxy(LoopbackProxy),
    Continue,
}

impl StoryState {
    /// Decides who responds to an intercepted `request`. `request_id` is its ID in the log, if it has one.
    pub(crate) fn route_request(&mut self, request_id: Option<String>, request: &OutgoingRequest) -> RequestRoute {
        let Some(response) = build_mock_response(&self.mocks, request) else {
            let proxy = self.proxy.as_ref().filter(|proxy| proxy.can_serve(&request.url));
            return proxy.cloned().map_or(RequestRoute::Continue, RequestRoute::Proxy);
        };
        if let Some(request_id) = request_id {
            match self.log.find_request_mut(&request_id) {
                Some(logged_request) => logged_request.is_mocked = true,
                None => drop(self.early_mocked_ids.insert(request_id)),
            }
        }
        RequestRoute::Respond(response)
    }

    /// `source` is `None` if the end of the request will not be reported, so that no capture can wait for it.
    pub(crate) fn record_request(
        &mut self,
        id: String,
        request: OutgoingRequest,
        resource_type: ResourceType,
        source: Option<RequestSource>,
    ) {
        let now = self.record_network_event();
        if !request.url.starts_with("http") {
            return;
        }
        let is_detached = source.is_none();
        if let Some(source) = source {
            self.pending_requests.start_request(&id, &request, &resource_type, source, now);
        }
        self.log.add_request(Request {
            is_mocked: self.early_mocked_ids.remove(&id),
            is_detached,
            id,
            method: request.method,
            url: request.url,
            resource_type,
            headers: request.headers,
            started_at: Timestamp::now(),
            finished_at: None,
            response: None,
            error: None,
        });
    }

    /// Records the arrival of a response's headers.
    pub(crate) fn record_response(&mut self, id: &str, response: Response) {
        let now = self.record_network_event();
        self.pending_requests.record_response_data(id, Some(&response.mime_type), now);
        let Some(request) = self.log.find_request_mut(id) else { return };
        self.can_cache_leak |= can_leak_from_cache(request, &response);
        request.response = Some(response);
    }

    pub(crate) fn record_response_chunk(&mut self, id: &str) {
        let now = self.record_network_event();
        self.pending_requests.record_response_data(id, None, now);
    }

    /// Also called for each hop of a redirect.
    pub(crate) fn record_request_end(&mut self, id: &str, error: Option<NetworkError>) {
        let now = self.record_network_event();
        self.pending_requests.finish_request(id, now);
        if let Some(request) = self.log.find_request_mut(id) {
            (request.finished_at, request.is_detached) = (Some(Timestamp::now()), false);
            // The browser's error page finishes the failed request a second time, without an error.
            request.error = error.or(request.error.take());
        }
    }

    /// Records that a frame left the page's process: it was removed, or it navigated to another site.
    pub(crate) fn detach_frame(&mut self, frame_id: &str) {
        for id in self.pending_requests.remove_unloaded(|source| source.frame_id == frame_id) {
            if let Some(request) = self.log.find_request_mut(&id) {
                request.is_detached = true;
            }
        }
    }

    /// Returns the time of the event.
    fn record_network_event(&mut self) -> Instant {
        *self.pending_requests.last_event_at.insert(Instant::now())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::browser::driver::{DocumentState, PageState};

    /// Returns a page with one pending request, which the frame `frame_id` or else a worker sent.
    fn create_page_with_request(frame_id: Option<&str>) -> PageState {
        let mut page = PageState::default();
        let request = OutgoingRequest { url: "http://app.test/main.js".into(), ..OutgoingRequest::default() };
        let source = frame_id.map(|id| RequestSource { frame_id: id.into(), navigation_id: "first".into() });
        page.story.record_request("1".into(), request, ResourceType::Script, source);
        page
    }

    #[test]
    fn a_request_that_a_reload_interrupts_is_not_detached() {
        let mut page = create_page_with_request(Some("main"));
        page.commit_navigation("main", true, DocumentState { navigation_id: "second".into(), ..Default::default() });
        assert_eq!(page.story.pending_requests.list_blocking_urls().count(), 0);
        assert!(!page.story.log.requests[0].is_detached);
    }

    #[test]
    fn the_request_of_a_frame_that_leaves_the_process_is_detached() {
        let mut page = create_page_with_request(Some("child"));
        page.story.detach_frame("child");
        assert!(page.story.log.requests[0].is_detached);
    }

    #[test]
    fn a_worker_script_is_detached_unless_its_end_is_reported() {
        let mut page = create_page_with_request(None);
        assert!(page.story.log.requests[0].is_detached);
        page.story.record_request_end("1", None);
        assert!(!page.story.log.requests[0].is_detached);
    }
}
