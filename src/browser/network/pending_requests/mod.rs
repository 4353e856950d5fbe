//! Tracks a page's pending requests, and how long each may delay a capture.
//!
//! A slow response and a long poll are indistinguishable until one finishes. So data requests get a timeout of a few
//! seconds, or more while the page shows a loading indicator, and repeated requests are classified as polling.

#[cfg(test)]
mod tests;

use std::{
    collections::{HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use regex::{Regex, regex};
use tokio::time::Instant;

use super::message::{OutgoingRequest, ResourceType};

/// The timeout for a `fetch` or XHR that has no response yet.
const RESPONSE_TIMEOUT: Duration = Duration::from_millis(3500);
/// The timeout for a request that is known to be a long poll.
const LONG_POLL_TIMEOUT: Duration = Duration::from_millis(300);
/// The timeout for the next chunk of a response that has started.
const CHUNK_TIMEOUT: Duration = Duration::from_secs(1);
/// The total timeout for all polling in one capture, since it may be waiting for a server-side job to finish.
const POLLING_TIMEOUT: Duration = Duration::from_millis(1500);
/// A request is a poll once it has been repeated this many times in a row since the last step.
const MIN_EXACT_REPEATS: u32 = 2;
/// The same threshold for repeats with a different query string.
const MIN_SIMILAR_REPEATS: u32 = 5;
/// A request is a long poll once it has twice stayed pending this long and been resent within `MAX_RENEWAL_DELAY`.
const MIN_LONG_POLL_DURATION: Duration = Duration::from_secs(1);
/// The longest delay between the end of a long poll and its renewal.
const MAX_RENEWAL_DELAY: Duration = Duration::from_millis(250);

fn get_cache_buster_regex() -> &'static Regex {
    regex!("[0-9]{8,}")
}

/// URL substrings of the long polls of common libraries, and of the browser's own favicon request.
const BACKGROUND_URL_PATTERNS: [&str; 6] =
    ["transport=polling", "/sockjs", "longpoll", "long-poll", "__webpack_hmr", "/favicon.ico"];

/// A hash of a request's method, URL and body.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct RequestSignature(u64);

impl RequestSignature {
    fn from_parts(parts: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        parts.hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// The requests that a capture has timed out on, which later captures treat as long polls.
pub(crate) type LongPolls = HashSet<RequestSignature>;

/// The document that sent a request.
pub(crate) struct RequestSource {
    pub frame_id: String,
    pub navigation_id: String,
}

/// The rule that limits how long a capture waits for a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum WaitReason {
    /// A document, script, stylesheet, image or font is loading.
    Resource,
    /// The page shows a loading indicator.
    LoadingIndicator,
    /// The response has started, and more of its body is expected.
    ResponseBody,
    /// A data request has no response yet.
    Response,
    LongPoll,
    Poll,
}

/// A pending request that delays a capture until `deadline`.
#[derive(Debug)]
pub(crate) struct AwaitedRequest<'a> {
    pub url: &'a str,
    pub reason: WaitReason,
    pub deadline: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum RequestKind {
    /// Part of the page, such as a script, image or font.
    Resource,
    Data,
    /// Does not affect rendering, or never finishes.
    Background,
}

struct TrackedRequest {
    url: String,
    source: RequestSource,
    kind: RequestKind,
    is_mutating: bool,
    /// The signatures with and without the query string, each with its repeat count when the request started.
    exact_signature: (RequestSignature, u32),
    similar_signature: (RequestSignature, u32),
    /// How many times in a row the request stayed pending for `MIN_LONG_POLL_DURATION` and was then resent.
    renewal_count: u32,
    started_at: Instant,
    last_chunk_at: Option<Instant>,
}

#[derive(Default)]
pub(crate) struct PendingRequests {
    requests: HashMap<String, TrackedRequest>,
    repeat_counts: HashMap<RequestSignature, u32>,
    /// For each request that stayed pending for `MIN_LONG_POLL_DURATION`: when it finished, and its renewal count.
    long_poll_candidates: HashMap<RequestSignature, (Instant, u32)>,
    /// Data requests that have finished, and so are not long polls.
    completed: HashSet<RequestSignature>,
    pub last_event_at: Option<Instant>,
    /// The number of started requests that could affect rendering.
    pub started_count: u64,
}

/// The parameters of one capture's wait for the network.
pub(crate) struct NetworkWait<'a> {
    pub started_at: Instant,
    pub timeout: Duration,
    pub is_page_busy: bool,
    pub long_polls: &'a LongPolls,
}

impl TrackedRequest {
    fn is_poll(&self) -> bool {
        self.exact_signature.1 >= MIN_EXACT_REPEATS || self.similar_signature.1 >= MIN_SIMILAR_REPEATS
    }

    fn is_long_poll(&self) -> bool {
        self.renewal_count >= MIN_EXACT_REPEATS
    }

    /// Returns until when a capture waits for this request and why, or `None` if it never does.
    fn compute_deadline(&self, wait: &NetworkWait) -> Option<(Instant, WaitReason)> {
        let full_deadline = self.started_at + wait.timeout;
        let (deadline, reason) = match (self.kind, self.last_chunk_at) {
            (RequestKind::Background, _) => return None,
            (RequestKind::Resource, _) => (full_deadline, WaitReason::Resource),
            (RequestKind::Data, _) if wait.is_page_busy => return Some((full_deadline, WaitReason::LoadingIndicator)),
            (RequestKind::Data, Some(last_chunk_at)) => {
                ((last_chunk_at + CHUNK_TIMEOUT).min(full_deadline), WaitReason::ResponseBody)
            }
            (RequestKind::Data, None) if self.is_long_poll() || wait.long_polls.contains(&self.exact_signature.0) => {
                (self.started_at + LONG_POLL_TIMEOUT, WaitReason::LongPoll)
            }
            (RequestKind::Data, None) => (self.started_at + RESPONSE_TIMEOUT, WaitReason::Response),
        };
        let polling_deadline = wait.started_at + POLLING_TIMEOUT;
        let is_limited_by_polling = self.is_poll() && polling_deadline < deadline;
        Some(if is_limited_by_polling { (polling_deadline, WaitReason::Poll) } else { (deadline, reason) })
    }
}

impl PendingRequests {
    pub(crate) fn start_request(
        &mut self,
        request_id: &str,
        request: &OutgoingRequest,
        resource_type: &ResourceType,
        source: RequestSource,
        now: Instant,
    ) {
        let kind = match resource_type {
            _ if BACKGROUND_URL_PATTERNS.iter().any(|pattern| request.url.contains(pattern)) => RequestKind::Background,
            ResourceType::Document
            | ResourceType::Script
            | ResourceType::Stylesheet
            | ResourceType::Image
            | ResourceType::Font => RequestKind::Resource,
            ResourceType::Xhr | ResourceType::Fetch => RequestKind::Data,
            _ => RequestKind::Background,
        };
        let (path, query) = request.url.split_once('?').unwrap_or((&request.url, ""));
        let body = get_cache_buster_regex().replace_all(&String::from_utf8_lossy(&request.body), "").into_owned();
        let similar_signature = RequestSignature::from_parts((&request.method, path, body));
        let exact_signature =
            RequestSignature::from_parts((similar_signature, get_cache_buster_regex().replace_all(query, "")));
        let with_repeat_count = |signature| (signature, self.repeat_counts.get(&signature).copied().unwrap_or(0));
        let tracked = TrackedRequest {
            url: request.url.clone(),
            source,
            kind,
            is_mutating: request.method != "GET",
            exact_signature: with_repeat_count(exact_signature),
            similar_signature: with_repeat_count(similar_signature),
            renewal_count: self
                .long_poll_candidates
                .get(&exact_signature)
                .filter(|(finished_at, _)| now - *finished_at < MAX_RENEWAL_DELAY)
                .map_or(0, |(_, previous_count)| previous_count + 1),
            started_at: now,
            last_chunk_at: None,
        };
        if tracked.is_long_poll() {
            self.completed.remove(&exact_signature);
        }
        self.started_count += u64::from(kind != RequestKind::Background && !tracked.is_poll());
        self.requests.insert(request_id.to_owned(), tracked);
    }

    /// Records the arrival of response headers (with `mime_type`) or of a body chunk (without).
    pub(crate) fn record_response_data(&mut self, request_id: &str, mime_type: Option<&str>, now: Instant) {
        let Some(tracked) = self.requests.get_mut(request_id) else { return };
        tracked.last_chunk_at = Some(now);
        if matches!(mime_type, Some("text/event-stream" | "multipart/x-mixed-replace")) {
            tracked.kind = RequestKind::Background;
        }
    }

    pub(crate) fn finish_request(&mut self, request_id: &str, now: Instant) {
        let Some(tracked) = self.requests.remove(request_id) else { return };
        for (signature, previous_count) in [tracked.exact_signature, tracked.similar_signature] {
            let repeat_count = self.repeat_counts.entry(signature).or_default();
            *repeat_count = (*repeat_count).max(previous_count + 1);
        }
        if now - tracked.started_at >= MIN_LONG_POLL_DURATION {
            self.long_poll_candidates.insert(tracked.exact_signature.0, (now, tracked.renewal_count));
        }
        if tracked.kind == RequestKind::Data && !tracked.is_long_poll() {
            self.completed.insert(tracked.exact_signature.0);
        }
    }

    /// Called before each step: a request that is repeated after a step is caused by that step, and is not a poll.
    pub(crate) fn clear_repeat_counts(&mut self) {
        self.repeat_counts.clear();
    }

    /// Drops the requests of unloaded documents, whose completion is never reported, and returns their IDs.
    pub(crate) fn remove_unloaded(&mut self, is_unloaded: impl Fn(&RequestSource) -> bool) -> Vec<String> {
        self.requests.extract_if(|_, tracked| is_unloaded(&tracked.source)).map(|(id, _)| id).collect()
    }

    /// The requests that a capture is still waiting for at `now`.
    pub(crate) fn list_awaited(&self, wait: &NetworkWait, now: Instant) -> impl Iterator<Item = AwaitedRequest<'_>> {
        self.requests.values().filter_map(move |tracked| {
            let (deadline, reason) = tracked.compute_deadline(wait)?;
            (deadline > now).then_some(AwaitedRequest { url: &tracked.url, reason, deadline })
        })
    }

    /// Returns when the capture may proceed if no request finishes earlier, or `None` if it may proceed at `now`.
    pub(crate) fn compute_deadline(&self, wait: &NetworkWait, now: Instant) -> Option<Instant> {
        self.list_awaited(wait, now).map(|request| request.deadline).max()
    }

    pub(crate) fn is_pending(&self, request_id: &str) -> bool {
        self.requests.contains_key(request_id)
    }

    pub(crate) fn has_pending_data_request(&self) -> bool {
        self.requests.values().any(|tracked| tracked.kind == RequestKind::Data)
    }

    /// The data requests without a response that are long polls or have exceeded `RESPONSE_TIMEOUT`.
    pub(crate) fn list_stalled_signatures(&self, now: Instant) -> impl Iterator<Item = RequestSignature> {
        let is_stalled = move |tracked: &&TrackedRequest| {
            tracked.kind == RequestKind::Data
                && tracked.last_chunk_at.is_none()
                && (tracked.is_long_poll() || now - tracked.started_at >= RESPONSE_TIMEOUT)
        };
        self.requests.values().filter(is_stalled).map(|tracked| tracked.exact_signature.0)
    }

    /// Removes from `long_polls` each request that has since finished like an ordinary one.
    pub(crate) fn remove_completed_from(&self, long_polls: &mut LongPolls) {
        long_polls.retain(|signature| !self.completed.contains(signature));
    }

    /// Whether a response might still set a cookie after the page is unloaded, as a beacon's can.
    pub(crate) fn can_outlive_page(&self) -> bool {
        self.requests.values().any(|tracked| tracked.is_mutating)
    }

    /// The URLs of the requests that prevent the network from being idle.
    pub(crate) fn list_blocking_urls(&self) -> impl Iterator<Item = &str> {
        self.requests
            .values()
            .filter(|tracked| tracked.kind != RequestKind::Background)
            .map(|tracked| tracked.url.as_str())
    }
}
