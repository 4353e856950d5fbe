//! Formats a protocol message for the log. Secrets are found by their position in the message, since most of them, such
//! as a session cookie, are not known in advance.

use serde_json::Value;

use crate::browser::{driver::bundle::ARGUMENTS_PREFIX, network::redact_url_text};

const MAX_TEXT_BYTES: usize = 200;

/// Fields whose strings are omitted in every message.
const OMITTED_FIELDS: &[&str] = &[
    // Cookies, storage items, header entries, console arguments and script results.
    "value",
    "cookieLine",
    // Bodies, WebSocket frames, server-sent events and screenshots.
    "body",
    "bytes",
    "data",
    "payloadData",
    "postData",
    // Raw headers.
    "headersText",
    "requestHeadersText",
    // Page content. A page without a title has its URL as the title.
    "attributes",
    "nodeValue",
    "title",
    "urlFragment",
];
/// Fields that are omitted in the commands of the `Input` domain, since they identify the typed text.
const KEY_FIELDS: [&str; 5] = ["text", "unmodifiedText", "key", "code", "windowsVirtualKeyCode"];
/// The prefixes of the headers that are logged. Any other header may carry a credential.
const SAFE_HEADER_PREFIXES: [&str; 11] = [
    "accept",
    "access-control-",
    "cache-control",
    "content-encoding",
    "content-length",
    "content-type",
    "etag",
    "expires",
    "last-modified",
    "user-agent",
    "vary",
];

pub(crate) fn redact_message(json: &str) -> String {
    let Ok(mut message) = serde_json::from_str::<Value>(json) else { return format_omitted(json) };
    if message["method"].as_str().is_some_and(|method| method.starts_with("Input."))
        && let Some(Value::Object(params)) = message.get_mut("params")
    {
        for (_, value) in params.iter_mut().filter(|(name, _)| KEY_FIELDS.contains(&name.as_str())) {
            *value = "<redacted>".into();
        }
    }
    redact_field("", &mut message);
    message.to_string()
}

/// The elements of an array are treated as values of the field that holds the array.
fn redact_field(name: &str, value: &mut Value) {
    match value {
        Value::Object(headers) if name == "headers" || name.ends_with("Headers") => {
            for (_, value) in headers.iter_mut().filter(|(header_name, _)| !is_safe_header(header_name)) {
                *value = "<redacted>".into();
            }
        }
        Value::Object(fields) => fields.iter_mut().for_each(|(name, value)| redact_field(name, value)),
        Value::Array(elements) => elements.iter_mut().for_each(|element| redact_field(name, element)),
        Value::String(text) => *text = redact_text(name, text),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn is_safe_header(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SAFE_HEADER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

fn redact_text(field_name: &str, text: &str) -> String {
    if OMITTED_FIELDS.contains(&field_name) || text.starts_with("data:") {
        return format_omitted(text);
    }
    if ["http://", "https://", "ws://", "wss://"].iter().any(|scheme| text.starts_with(scheme)) {
        return abbreviate_text(&redact_url_text(text));
    }
    match text.split_once(ARGUMENTS_PREFIX).filter(|_| field_name == "expression") {
        // The arguments of a page script include typed text, storage items and uploaded files.
        Some((function, args)) => format!("{}({})", abbreviate_text(function), format_omitted(args)),
        None => abbreviate_text(text),
    }
}

fn abbreviate_text(text: &str) -> String {
    match text.split_at(text.floor_char_boundary(MAX_TEXT_BYTES)) {
        (_, "") => text.into(),
        (prefix, rest) => format!("{prefix}{}", format_omitted(rest)),
    }
}

fn format_omitted(text: &str) -> String {
    format!("<{} bytes>", text.len())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::browser::driver::{World, bundle::build_call};

    /// Asserts that `message` is logged with `expected_text` and without `SECRET`.
    #[track_caller]
    fn assert_redacted(message: Value, expected_text: &str) {
        let line = redact_message(&message.to_string());
        assert!(!line.contains("SECRET") && line.contains(expected_text), "{line}");
    }

    #[test]
    fn a_message_without_secrets_is_unchanged() {
        let json =
            r#"{"id":7,"method":"Input.dispatchMouseEvent","params":{"type":"mouseMoved","x":1.5},"sessionId":"A"}"#;
        assert_eq!(redact_message(json), json);
    }

    #[test]
    fn cookie_values_are_redacted() {
        assert_redacted(json!({"id": 1, "result": {"cookies": [{"name": "sid", "value": "SECRET"}]}}), "sid");
        assert_redacted(json!({"params": {"blockedCookies": [{"cookieLine": "sid=SECRET"}]}}), "cookieLine");
    }

    #[test]
    fn only_safe_headers_are_logged() {
        let headers = json!({
            "Cookie": "SECRET", "set-cookie": "SECRET", "Authorization": "SECRET", "X-Custom": "SECRET",
            "Content-Type": "text/html",
        });
        for field_name in ["headers", "requestHeaders"] {
            assert_redacted(json!({"params": {"response": {field_name: headers}}}), "text/html");
        }
    }

    #[test]
    fn header_entries_and_raw_headers_are_redacted() {
        assert_redacted(
            json!({"params": {"responseHeaders": [{"name": "set-cookie", "value": "SECRET"}]}}),
            "responseHeaders",
        );
        assert_redacted(json!({"params": {"headersText": "Set-Cookie: SECRET"}}), "headersText");
    }

    #[test]
    fn bodies_are_replaced_with_their_size() {
        for params in [
            json!({"request": {"postData": "SECRET", "postDataEntries": [{"bytes": "SECRET"}]}}),
            json!({"body": "SECRET"}),
            json!({"response": {"payloadData": "SECRET"}}),
            json!({"data": "SECRET"}),
        ] {
            assert_redacted(json!({"params": params}), "<6 bytes>");
        }
    }

    #[test]
    fn typed_text_and_keys_are_redacted() {
        assert_redacted(json!({"method": "Input.insertText", "params": {"text": "SECRET"}}), "Input.insertText");
        let params =
            json!({"text": "q", "unmodifiedText": "q", "key": "q", "code": "KeyQ", "windowsVirtualKeyCode": 81});
        let line = redact_message(&json!({"method": "Input.dispatchKeyEvent", "params": params}).to_string());
        assert!(!line.contains(['q', 'Q']) && !line.contains("81"), "{line}");
    }

    #[test]
    fn script_arguments_are_redacted() {
        let expression = build_call(World::Isolated, "startFill", &json!([{"selector": "#a"}, "SECRET", 500]));
        assert_redacted(json!({"method": "Runtime.evaluate", "params": {"expression": expression}}), "startFill(");
    }

    #[test]
    fn storage_values_and_text_in_script_results_are_redacted() {
        let storage = json!({"origin": "http://app.test", "localStorage": [{"name": "token", "value": "SECRET"}]});
        assert_redacted(json!({"result": {"result": {"value": storage}}}), "token");
        assert_redacted(json!({"result": {"result": {"type": "string", "value": "- textbox: SECRET"}}}), "string");
    }

    #[test]
    fn a_url_is_logged_without_its_credentials_query_and_fragment() {
        let url = "http://user:SECRET@app.test/login?password=SECRET#SECRET";
        assert_redacted(json!({"params": {"url": url}}), r#""http://app.test/login""#);
    }

    #[test]
    fn long_text_is_abbreviated_at_a_character_boundary() {
        let line = redact_message(&json!({"params": {"source": "€".repeat(1000)}}).to_string());
        assert_eq!(line, json!({"params": {"source": "€".repeat(66) + "<2802 bytes>"}}).to_string());
    }

    #[test]
    fn invalid_json_is_omitted() {
        assert_eq!(redact_message(r#"{"value":"SECRET"#), "<16 bytes>");
    }
}
