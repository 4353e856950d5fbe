//! Tracks and intercepts a page's requests, independently of the protocol that reports them.

mod cache;
mod error;
mod glob;
mod log;
mod message;
mod mocks;
mod pending_requests;
mod proxy;

pub use self::log::Response;
pub(crate) use self::{
    cache::can_leak_from_cache,
    error::{NetworkError, NetworkErrorKind},
    log::{ConsoleLine, PageLog, Request},
    message::{Headers, OutgoingRequest, ResourceType, SyntheticResponse, redact_url_text},
    mocks::{Mock, build_mock_response},
    pending_requests::{LongPolls, NetworkWait, PendingRequests, RequestSource},
    proxy::LoopbackProxy,
};
