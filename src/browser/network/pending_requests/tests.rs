use super::*;

const API_URL: &str = "http://app.test/api/items";
const STEP_TIMEOUT_MS: u64 = 10_000;

/// Pending requests on a simulated clock. Times are in milliseconds since the capture started.
struct Fixture {
    requests: PendingRequests,
    long_polls: LongPolls,
    is_page_busy: bool,
    started_at: Instant,
    now: Instant,
}

impl Fixture {
    fn new() -> Self {
        let now = Instant::now();
        Self {
            requests: PendingRequests::default(),
            long_polls: LongPolls::new(),
            is_page_busy: false,
            started_at: now,
            now,
        }
    }

    fn advance_clock(&mut self, milliseconds: u64) -> &mut Self {
        self.now += Duration::from_millis(milliseconds);
        self
    }

    fn start_request(&mut self, id: &str, request: OutgoingRequest, resource_type: ResourceType) -> &mut Self {
        let source = RequestSource { frame_id: format!("frame of {id}"), navigation_id: "1".into() };
        self.requests.start_request(id, &request, &resource_type, source, self.now);
        self
    }

    fn start_fetch(&mut self, url: &str) -> &mut Self {
        self.start_request("fetch", build_get_request(url), ResourceType::Fetch)
    }

    fn start_post(&mut self, body: &str) -> &mut Self {
        let request = OutgoingRequest { method: "POST".into(), body: body.into(), ..build_get_request(API_URL) };
        self.start_request("fetch", request, ResourceType::Fetch)
    }

    fn receive_data(&mut self, mime_type: Option<&str>) -> &mut Self {
        self.requests.record_response_data("fetch", mime_type, self.now);
        self
    }

    fn finish_fetch(&mut self) -> &mut Self {
        self.requests.finish_request("fetch", self.now);
        self
    }

    /// Completes `count` requests for `url`, each of which takes `duration_ms`.
    fn repeat_fetch(&mut self, url: &str, count: u32, duration_ms: u64) -> &mut Self {
        for _ in 0..count {
            self.start_fetch(url).advance_clock(duration_ms).finish_fetch();
        }
        self
    }

    fn build_wait(&self) -> NetworkWait<'_> {
        NetworkWait {
            started_at: self.started_at,
            timeout: Duration::from_millis(STEP_TIMEOUT_MS),
            is_page_busy: self.is_page_busy,
            long_polls: &self.long_polls,
        }
    }

    /// Returns the deadline and the reason of each awaited request.
    fn list_waits(&self) -> Vec<(u64, WaitReason)> {
        let wait = self.build_wait();
        let awaited = self.requests.list_awaited(&wait, self.now);
        awaited.map(|request| ((request.deadline - self.started_at).as_millis() as u64, request.reason)).collect()
    }

    fn record_stalled_requests(&mut self) -> &mut Self {
        self.long_polls.extend(self.requests.list_stalled_signatures(self.now));
        self
    }
}

fn build_get_request(url: &str) -> OutgoingRequest {
    OutgoingRequest { method: "GET".into(), url: url.into(), ..OutgoingRequest::default() }
}

#[test]
fn a_resource_is_awaited_for_the_step_timeout() {
    use ResourceType::{Document, Font, Image, Script, Stylesheet};
    for resource_type in [Document, Script, Stylesheet, Image, Font] {
        let waits = Fixture::new().start_request("1", build_get_request(API_URL), resource_type.clone()).list_waits();
        assert_eq!(waits, [(STEP_TIMEOUT_MS, WaitReason::Resource)], "{resource_type:?}");
    }
}

#[test]
fn a_data_request_is_awaited_for_the_response_timeout() {
    for resource_type in [ResourceType::Xhr, ResourceType::Fetch] {
        let waits = Fixture::new().start_request("1", build_get_request(API_URL), resource_type).list_waits();
        assert_eq!(waits, [(3500, WaitReason::Response)]);
    }
}

#[test]
fn a_request_is_not_awaited_once_its_deadline_has_passed() {
    let mut fixture = Fixture::new();
    assert_eq!(fixture.start_fetch(API_URL).advance_clock(3499).list_waits().len(), 1);
    assert_eq!(fixture.advance_clock(1).list_waits(), []);
}

#[test]
fn a_finished_request_is_not_awaited() {
    assert_eq!(Fixture::new().start_fetch(API_URL).finish_fetch().list_waits(), []);
}

#[test]
fn the_capture_deadline_is_the_latest_request_deadline() {
    let mut fixture = Fixture::new();
    fixture
        .start_request("font", build_get_request("http://app.test/a.woff2"), ResourceType::Font)
        .start_fetch(API_URL);
    let deadline = fixture.requests.compute_deadline(&fixture.build_wait(), fixture.now);
    assert_eq!(deadline, Some(fixture.started_at + Duration::from_millis(STEP_TIMEOUT_MS)));
}

#[test]
fn other_resource_types_are_never_awaited() {
    use ResourceType::{BrowserSpecific, EventSource, Media, Other};
    for resource_type in [Media, EventSource, Other, BrowserSpecific("ping".into())] {
        let waits = Fixture::new().start_request("1", build_get_request(API_URL), resource_type.clone()).list_waits();
        assert_eq!(waits, [], "{resource_type:?}");
    }
}

#[test]
fn a_url_with_a_background_pattern_is_never_awaited() {
    for pattern in BACKGROUND_URL_PATTERNS {
        assert_eq!(Fixture::new().start_fetch(&format!("http://app.test/a?{pattern}")).list_waits(), [], "{pattern}");
    }
}

#[test]
fn a_streaming_media_type_ends_the_wait() {
    for mime_type in ["text/event-stream", "multipart/x-mixed-replace"] {
        assert_eq!(Fixture::new().start_fetch(API_URL).receive_data(Some(mime_type)).list_waits(), [], "{mime_type}");
    }
}

#[test]
fn each_chunk_restarts_the_chunk_timeout() {
    let mut fixture = Fixture::new();
    fixture.start_fetch(API_URL).advance_clock(100).receive_data(Some("application/json"));
    assert_eq!(fixture.list_waits(), [(1100, WaitReason::ResponseBody)]);
    assert_eq!(fixture.advance_clock(900).receive_data(None).list_waits(), [(2000, WaitReason::ResponseBody)]);
}

#[test]
fn chunks_do_not_extend_the_wait_beyond_the_step_timeout() {
    let waits = Fixture::new().start_fetch(API_URL).advance_clock(9900).receive_data(None).list_waits();
    assert_eq!(waits, [(STEP_TIMEOUT_MS, WaitReason::ResponseBody)]);
}

#[test]
fn a_loading_indicator_extends_the_wait_to_the_step_timeout_even_for_a_poll() {
    for repeat_count in [0, MIN_EXACT_REPEATS] {
        let mut fixture = Fixture { is_page_busy: true, ..Fixture::new() };
        let waits = fixture.repeat_fetch(API_URL, repeat_count, 0).start_fetch(API_URL).list_waits();
        assert_eq!(waits, [(STEP_TIMEOUT_MS, WaitReason::LoadingIndicator)]);
    }
}

#[test]
fn the_third_identical_request_is_a_poll() {
    let list_waits = |count| Fixture::new().repeat_fetch(API_URL, count, 0).start_fetch(API_URL).list_waits();
    assert_eq!(list_waits(1), [(3500, WaitReason::Response)]);
    assert_eq!(list_waits(2), [(1500, WaitReason::Poll)]);
}

#[test]
fn the_sixth_request_that_differs_only_in_its_query_is_a_poll() {
    let list_waits = |count| {
        let mut fixture = Fixture::new();
        for page_number in 0..count {
            fixture.repeat_fetch(&format!("{API_URL}?page={page_number}"), 1, 0);
        }
        fixture.start_fetch(API_URL).list_waits()
    };
    assert_eq!(list_waits(4), [(3500, WaitReason::Response)]);
    assert_eq!(list_waits(5), [(1500, WaitReason::Poll)]);
}

#[test]
fn a_timestamp_in_the_query_does_not_distinguish_requests() {
    let mut fixture = Fixture::new();
    let build_url = |digit| format!("{API_URL}?t=170000000{digit}");
    fixture.repeat_fetch(&build_url(1), 1, 0).repeat_fetch(&build_url(2), 1, 0);
    assert_eq!(fixture.start_fetch(&build_url(3)).list_waits(), [(1500, WaitReason::Poll)]);
}

#[test]
fn requests_with_different_bodies_are_not_repeats() {
    let mut fixture = Fixture::new();
    for body in ["a", "b", "c", "d", "e", "f"] {
        fixture.start_post(body).finish_fetch();
    }
    assert_eq!(fixture.start_post("g").list_waits(), [(3500, WaitReason::Response)]);
}

#[test]
fn concurrent_identical_requests_count_as_one_repeat() {
    let (mut fixture, ids) = (Fixture::new(), ["1", "2", "3"]);
    for id in ids {
        fixture.start_request(id, build_get_request(API_URL), ResourceType::Fetch);
    }
    for id in ids {
        fixture.requests.finish_request(id, fixture.now);
    }
    assert_eq!(fixture.start_fetch(API_URL).list_waits(), [(3500, WaitReason::Response)]);
}

#[test]
fn a_request_that_is_repeated_after_a_step_is_not_a_poll() {
    let mut fixture = Fixture::new();
    fixture.repeat_fetch(API_URL, MIN_EXACT_REPEATS, 0).requests.clear_repeat_counts();
    assert_eq!(fixture.start_fetch(API_URL).list_waits(), [(3500, WaitReason::Response)]);
}

#[test]
fn polls_and_background_requests_are_not_counted_as_activity() {
    let mut fixture = Fixture::new();
    fixture.repeat_fetch(API_URL, 10, 0).start_fetch("http://app.test/favicon.ico");
    assert_eq!(fixture.requests.started_count, u64::from(MIN_EXACT_REPEATS));
}

#[test]
fn a_slow_request_that_is_renewed_twice_is_a_long_poll() {
    let mut fixture = Fixture::new();
    fixture.repeat_fetch(API_URL, 2, 1000).requests.clear_repeat_counts();
    assert_eq!(fixture.start_fetch(API_URL).list_waits(), [(2300, WaitReason::LongPoll)]);
}

#[test]
fn a_slow_request_that_is_resent_after_a_delay_is_not_a_long_poll() {
    let mut fixture = Fixture::new();
    fixture.repeat_fetch(API_URL, 2, 1000).advance_clock(250).requests.clear_repeat_counts();
    assert_eq!(fixture.start_fetch(API_URL).list_waits(), [(5750, WaitReason::Response)]);
}

#[test]
fn a_request_that_timed_out_is_a_long_poll_on_the_next_page() {
    let mut first_page = Fixture::new();
    first_page.start_fetch(API_URL).advance_clock(3500).record_stalled_requests();
    let mut next_page = Fixture { long_polls: first_page.long_polls, ..Fixture::new() };
    assert_eq!(next_page.start_fetch(API_URL).list_waits(), [(300, WaitReason::LongPoll)]);
}

#[test]
fn a_request_with_a_partial_response_is_not_stalled() {
    let mut fixture = Fixture::new();
    fixture.start_fetch(API_URL).receive_data(None).advance_clock(3500).record_stalled_requests();
    assert!(fixture.long_polls.is_empty());
}

#[test]
fn a_stalled_request_that_finishes_is_no_longer_a_long_poll() {
    let mut fixture = Fixture::new();
    assert_eq!(fixture.start_fetch(API_URL).advance_clock(3500).record_stalled_requests().long_polls.len(), 1);
    fixture.finish_fetch();
    fixture.requests.remove_completed_from(&mut fixture.long_polls);
    assert!(fixture.long_polls.is_empty());
}

#[test]
fn the_requests_of_an_unloaded_document_are_dropped() {
    let mut fixture = Fixture::new();
    fixture.start_fetch(API_URL).start_request("image", build_get_request(API_URL), ResourceType::Image);
    fixture.requests.remove_unloaded(|source| source.frame_id == "frame of image");
    assert_eq!(fixture.list_waits(), [(3500, WaitReason::Response)]);
}

#[test]
fn only_a_pending_mutating_request_can_outlive_the_page() {
    assert!(!Fixture::new().start_fetch(API_URL).requests.can_outlive_page());
    assert!(Fixture::new().start_post("a").requests.can_outlive_page());
    assert!(!Fixture::new().start_post("a").finish_fetch().requests.can_outlive_page());
}

#[test]
fn background_requests_do_not_prevent_an_idle_network() {
    let mut fixture = Fixture::new();
    fixture.start_fetch(API_URL).start_request(
        "video",
        build_get_request("http://app.test/a.webm"),
        ResourceType::Media,
    );
    assert_eq!(fixture.requests.list_blocking_urls().collect::<Vec<_>>(), [API_URL]);
}
