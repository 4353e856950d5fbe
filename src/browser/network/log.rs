//! A size-limited log of a page's network requests and console output.

use std::{collections::VecDeque, time::Duration};

use jiff::Timestamp;

use super::{
    error::NetworkError,
    message::{Headers, ResourceType},
};

const MAX_REQUESTS: usize = 5000;
const MAX_CONSOLE_LINES: usize = 1000;
/// The maximum length of a console line or a URL.
const MAX_TEXT_BYTES: usize = 8192;

/// The latest requests and console lines of a story, oldest first. Secrets are not redacted.
#[derive(Debug, Clone, Default)]
pub struct PageLog {
    pub requests: VecDeque<Request>,
    pub console: VecDeque<ConsoleLine>,
    /// Whether earlier requests were dropped because of `MAX_REQUESTS`.
    pub has_dropped_requests: bool,
}

/// One request. Each hop of a redirect is a separate entry with the same `id`.
#[derive(Debug, Clone)]
pub struct Request {
    /// The argument for [`crate::browser::Page::get_response_body`].
    pub id: String,
    pub method: String,
    pub url: String,
    pub resource_type: ResourceType,
    pub headers: Headers,
    pub started_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    pub response: Option<Response>,
    pub is_mocked: bool,
    /// Whether the request passed to a worker or a cross-site frame. The page observes neither its end nor the requests
    /// that follow from it.
    pub is_detached: bool,
    pub error: Option<NetworkError>,
}

#[derive(Debug, Clone)]
pub struct Response {
    pub status: u16,
    pub headers: Headers,
    pub mime_type: String,
    /// The time from sending the request to receiving the headers, as measured by the network stack.
    pub time_to_first_byte: Duration,
    /// Whether the browser served the response from its cache without contacting the server.
    pub is_from_cache: bool,
}

#[derive(Debug, Clone)]
pub struct ConsoleLine {
    /// `log`, `warning`, `error` and so on.
    pub level: String,
    pub text: String,
    /// Whether this is an uncaught exception.
    pub is_uncaught: bool,
    pub time: Timestamp,
}

impl PageLog {
    pub(crate) fn add_request(&mut self, mut request: Request) {
        truncate_text(&mut request.url);
        self.has_dropped_requests |= push_bounded(&mut self.requests, request, MAX_REQUESTS);
    }

    pub(crate) fn add_console_line(&mut self, level: String, mut text: String, is_uncaught: bool) {
        truncate_text(&mut text);
        push_bounded(
            &mut self.console,
            ConsoleLine { level, text, is_uncaught, time: Timestamp::now() },
            MAX_CONSOLE_LINES,
        );
    }

    /// Returns the latest redirect hop of the request with `id`.
    pub(crate) fn find_request_mut(&mut self, id: &str) -> Option<&mut Request> {
        self.requests.iter_mut().rev().find(|request| request.id == id)
    }
}

fn truncate_text(text: &mut String) {
    text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
    text.shrink_to_fit();
}

/// Appends `item`, and returns whether the oldest item was evicted to stay within `max_len`.
fn push_bounded<T>(items: &mut VecDeque<T>, item: T, max_len: usize) -> bool {
    items.push_back(item);
    items.len() > max_len && items.pop_front().is_some()
}
