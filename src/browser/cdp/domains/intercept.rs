//! Pauses a page's requests, and responds to each or lets it continue.

use base64::{Engine, prelude::BASE64_STANDARD};
use chromiumoxide::cdp::browser_protocol::{
    fetch::{self, ContinueRequestParams, FailRequestParams, FulfillRequestParams, HeaderEntry},
    network::{ErrorReason, SetBypassServiceWorkerParams, SetCacheDisabledParams},
};

use crate::browser::{
    cdp::connection::{CommandBatch, Session, events::RequestPaused},
    driver::{DriverFuture, RequestRoute, StoryState},
    network::{OutgoingRequest, SyntheticResponse},
};

/// A URL path that the driver responds to itself, to access an origin's storage without running the app.
pub(crate) const BLANK_PATH: &str = "/.retake-blank";

pub(crate) fn enable_interception(session: &Session, should_bypass_caches: bool) -> DriverFuture<'static, ()> {
    let mut responses = Vec::new();
    if should_bypass_caches {
        responses.push(session.send_for_status(SetCacheDisabledParams::new(true)));
        responses.push(session.send_for_status(SetBypassServiceWorkerParams::new(true)));
    }
    responses.push(session.send_for_status(fetch::EnableParams::default()));
    CommandBatch::from_iter(responses).wait_for_all()
}

pub(crate) fn handle_request_paused(session: &Session, story: &mut StoryState, event: RequestPaused) {
    let RequestPaused { request_id, network_id, request } = event;
    let request = OutgoingRequest::from(request);
    let route = if request.url.ends_with(BLANK_PATH) {
        let headers = vec![("content-type".into(), "text/html".into())];
        RequestRoute::Respond(SyntheticResponse { status: 200, headers, body: Vec::new() })
    } else {
        story.route_request(network_id, &request)
    };
    match route {
        RequestRoute::Respond(response) => fulfill_request(session, request_id, response),
        RequestRoute::Continue => session.post_command(ContinueRequestParams::new(request_id)),
        RequestRoute::Proxy(proxy) => {
            let session = session.clone();
            tokio::spawn(async move {
                match proxy.forward_request(request).await {
                    Some(response) => fulfill_request(&session, request_id, response),
                    None => session.post_command(FailRequestParams::new(request_id, ErrorReason::ConnectionFailed)),
                }
            });
        }
    }
}

fn fulfill_request(
    session: &Session,
    request_id: String,
    SyntheticResponse { status, headers, body }: SyntheticResponse,
) {
    // Chromium rejects a status code for which it has no reason phrase.
    let reason_phrase = reqwest::StatusCode::from_u16(status).ok().and_then(|code| code.canonical_reason());
    session.post_command(FulfillRequestParams {
        response_headers: Some(headers.into_iter().map(|(name, value)| HeaderEntry::new(name, value)).collect()),
        body: Some(BASE64_STANDARD.encode(body).into()),
        response_phrase: Some(reason_phrase.unwrap_or("Unknown").into()),
        ..FulfillRequestParams::new(request_id, status)
    });
}
