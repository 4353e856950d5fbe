//! Protocol events, with only the fields that Retake reads, so that additions in a newer browser
//! cannot break deserialization.

use std::time::Duration;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::channel::decode_base64;
use crate::browser::network::{Headers, OutgoingRequest, Response};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FrameEvent {
    pub frame_id: String,
    /// Set for a lifecycle event.
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub loader_id: String,
    /// Set for a requested navigation.
    #[serde(default)]
    pub disposition: String,
    #[serde(default)]
    pub url: String,
}

#[derive(Deserialize)]
pub(crate) struct FrameNavigated {
    pub frame: FrameInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FrameInfo {
    pub id: String,
    pub loader_id: String,
    pub url: String,
    #[serde(default)]
    pub url_fragment: String,
    /// Set on the browser's error page.
    pub unreachable_url: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct ContextCreated {
    pub context: ExecutionContext,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ExecutionContext {
    pub unique_id: String,
    pub name: String,
    pub aux_data: ContextAuxData,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ContextAuxData {
    pub frame_id: String,
    pub is_default: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ContextDestroyed {
    pub execution_context_unique_id: String,
}

#[derive(Deserialize)]
pub(crate) struct ConsoleCalled {
    #[serde(rename = "type")]
    pub level: String,
    pub args: Vec<RemoteObject>,
}

/// A JavaScript value in the page.
#[derive(Deserialize)]
pub(crate) struct RemoteObject {
    value: Option<Value>,
    description: Option<String>,
}

impl RemoteObject {
    pub(crate) fn into_text(self) -> String {
        match self.value {
            Some(Value::String(text)) => text,
            Some(value) => value.to_string(),
            None => self.description.unwrap_or_else(|| "undefined".into()),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ExceptionThrown {
    pub exception_details: ExceptionDetails,
}

#[derive(Deserialize)]
pub(crate) struct ExceptionDetails {
    text: String,
    exception: Option<RemoteObject>,
}

impl ExceptionDetails {
    pub(crate) fn into_text(self) -> String {
        self.exception.map_or(self.text, RemoteObject::into_text)
    }
}

#[derive(Deserialize)]
pub(crate) struct DialogOpening {
    #[serde(rename = "type")]
    pub kind: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RequestSent {
    pub request_id: String,
    /// Empty for a worker's script.
    pub loader_id: String,
    #[serde(default)]
    pub frame_id: String,
    #[serde(rename = "type", default)]
    pub resource_type: String,
    pub request: RequestData,
    pub redirect_response: Option<ResponseData>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RequestData {
    url: String,
    method: String,
    #[serde(default)]
    post_data_entries: Vec<BodyPart>,
    #[serde(deserialize_with = "deserialize_lowercase_headers")]
    headers: Headers,
}

#[derive(Deserialize)]
struct BodyPart {
    #[serde(default)]
    bytes: String,
}

impl From<RequestData> for OutgoingRequest {
    fn from(RequestData { url, method, post_data_entries, headers }: RequestData) -> Self {
        let body = post_data_entries.iter().flat_map(|part| decode_base64(&part.bytes).unwrap_or_default()).collect();
        Self { method, url, headers, body }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ResponseReceived {
    pub request_id: String,
    pub response: ResponseData,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResponseData {
    status: u16,
    #[serde(deserialize_with = "deserialize_lowercase_headers")]
    headers: Headers,
    mime_type: String,
    #[serde(default)]
    from_disk_cache: bool,
    timing: Option<ResponseTiming>,
}

/// Times in milliseconds since the start of the request.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ResponseTiming {
    send_start: f64,
    receive_headers_end: f64,
}

impl From<ResponseData> for Response {
    fn from(ResponseData { status, headers, mime_type, from_disk_cache, timing }: ResponseData) -> Self {
        let wait_ms = timing.map_or(0.0, |timing| timing.receive_headers_end - timing.send_start);
        let time_to_first_byte = Duration::try_from_secs_f64(wait_ms / 1000.0).unwrap_or_default();
        Self { status, headers, mime_type, time_to_first_byte, is_from_cache: from_disk_cache }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RequestEvent {
    pub request_id: String,
    pub error_text: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RequestPaused {
    pub request_id: String,
    pub network_id: Option<String>,
    pub request: RequestData,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TargetCreated {
    pub target_info: TargetInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TargetInfo {
    pub target_id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub browser_context_id: Option<String>,
    pub opener_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TargetAttached {
    pub session_id: String,
    pub target_info: TargetInfo,
    pub waiting_for_debugger: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TargetDetached {
    pub session_id: String,
}

fn deserialize_lowercase_headers<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Headers, D::Error> {
    Ok(Headers::deserialize(deserializer)?
        .into_iter()
        .map(|(name, value)| (name.to_ascii_lowercase(), value))
        .collect())
}
