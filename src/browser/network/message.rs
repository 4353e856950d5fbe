//! The parts of an HTTP message that every protocol reports or accepts.

use std::collections::BTreeMap;

use url::Url;

use crate::sys::http;

/// Header values by lowercase name.
pub(crate) type Headers = BTreeMap<String, String>;

/// What the page uses a response for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ResourceType {
    Document,
    Script,
    Stylesheet,
    Image,
    Font,
    Media,
    Xhr,
    Fetch,
    EventSource,
    /// The browser has no type for the request, as for a worker's script or a favicon.
    Other,
    /// A type on which no decision depends, with the browser's name for it in lowercase.
    BrowserSpecific(String),
}

impl ResourceType {
    /// The name of the type in a trace, as Playwright spells it.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Document => "document",
            Self::Script => "script",
            Self::Stylesheet => "stylesheet",
            Self::Image => "image",
            Self::Font => "font",
            Self::Media => "media",
            Self::Xhr => "xhr",
            Self::Fetch => "fetch",
            Self::EventSource => "eventsource",
            Self::Other => "other",
            Self::BrowserSpecific(name) => name,
        }
    }
}

/// A request that the page is sending.
#[derive(Debug, Clone, Default)]
pub(crate) struct OutgoingRequest {
    pub method: String,
    pub url: String,
    pub headers: Headers,
    pub body: Vec<u8>,
}

/// A response that Retake gives to an intercepted request.
#[derive(Debug, Clone)]
pub(crate) struct SyntheticResponse {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// Returns `url` for a log line, without the parts that may contain a secret.
pub(crate) fn redact_url_text(url: &str) -> String {
    Url::parse(url).map_or_else(|_| "<invalid URL>".into(), |url| http::redact_url(&url))
}
