//! Records network events in the story's state, and reads response bodies.

use chromiumoxide::cdp::browser_protocol::network::{
    ConfigureDurableMessagesParams, GetResponseBodyParams, GetResponseBodyReturns,
};
use serde_json::from_str;

use crate::browser::{
    cdp::connection::{
        Session, decode_base64,
        events::{RequestEvent, RequestSent, ResponseReceived},
    },
    driver::{DriverFuture, ResponseBodyDriver, StoryState},
    network::{NetworkError, NetworkErrorKind, RequestSource, ResourceType},
};

/// Returns whether the event changed `story`.
pub(crate) fn handle_network_event(story: &mut StoryState, event_name: &str, params: &str) -> serde_json::Result<bool> {
    match event_name {
        "requestWillBeSent" => handle_request_sent(story, from_str(params)?),
        "responseReceived" => {
            let ResponseReceived { request_id, response } = from_str(params)?;
            story.record_response(&request_id, response.into());
        }
        "dataReceived" => story.record_response_chunk(&from_str::<RequestEvent>(params)?.request_id),
        "loadingFinished" | "loadingFailed" => {
            let RequestEvent { request_id, error_text } = from_str(params)?;
            story.record_request_end(&request_id, error_text.map(parse_network_error));
        }
        _ => return Ok(false),
    }
    Ok(true)
}

fn handle_request_sent(story: &mut StoryState, event: RequestSent) {
    let RequestSent { request_id, loader_id, frame_id, resource_type, request, redirect_response } = event;
    if let Some(response) = redirect_response {
        story.record_response(&request_id, response.into());
        story.record_request_end(&request_id, None);
    }
    // The completion of a worker script's request is reported only to the worker.
    let source = (!loader_id.is_empty()).then_some(RequestSource { frame_id, navigation_id: loader_id });
    story.record_request(request_id, request.into(), parse_resource_type(&resource_type), source);
}

fn parse_resource_type(name: &str) -> ResourceType {
    match name {
        "Document" => ResourceType::Document,
        "Script" => ResourceType::Script,
        "Stylesheet" => ResourceType::Stylesheet,
        "Image" => ResourceType::Image,
        "Font" => ResourceType::Font,
        "Media" => ResourceType::Media,
        "XHR" => ResourceType::Xhr,
        "Fetch" => ResourceType::Fetch,
        "EventSource" => ResourceType::EventSource,
        "Other" => ResourceType::Other,
        _ => ResourceType::BrowserSpecific(name.to_lowercase()),
    }
}

pub(crate) fn parse_network_error(text: String) -> NetworkError {
    let kind = match text.as_str() {
        "" => NetworkErrorKind::Blocked,
        "net::ERR_ABORTED" => NetworkErrorKind::Aborted,
        "net::ERR_CONNECTION_REFUSED" => NetworkErrorKind::ConnectionRefused,
        "net::ERR_EMPTY_RESPONSE" => NetworkErrorKind::ConnectionLost,
        code if code.starts_with("net::ERR_CONNECTION_") => NetworkErrorKind::ConnectionLost,
        "net::ERR_NAME_NOT_RESOLVED" | "net::ERR_PROXY_CONNECTION_FAILED" => NetworkErrorKind::HostUnreachable,
        "net::ERR_TOO_MANY_REDIRECTS" => NetworkErrorKind::TooManyRedirects,
        "net::ERR_HTTP_RESPONSE_CODE_FAILURE" => NetworkErrorKind::ErrorStatus,
        _ => NetworkErrorKind::Other,
    };
    NetworkError { kind, text }
}

impl ResponseBodyDriver for Session {
    fn retain_bodies(&self, max_bytes: u32) -> DriverFuture<'_, ()> {
        let max_bytes = i64::from(max_bytes);
        self.send_for_status(ConfigureDurableMessagesParams {
            max_total_buffer_size: Some(4 * max_bytes),
            max_resource_buffer_size: Some(max_bytes),
        })
    }

    fn get_response_body(&self, request_id: &str) -> DriverFuture<'_, Vec<u8>> {
        let response = self.send_without_timeout(GetResponseBodyParams::new(request_id.to_owned()));
        Box::pin(async {
            let GetResponseBodyReturns { body, base64_encoded } = response.await?;
            if base64_encoded { decode_base64(&body) } else { Ok(body.into_bytes()) }
        })
    }
}
