//! Serializes a failed story as a zip file that Playwright's trace tools can open.

use std::io::{Cursor, Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use miette::{IntoDiagnostic, Result};
use serde_json::{Value, json};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use crate::{
    browser::{ConsoleLine, Headers, PageLog, Request, ResourceType},
    diagnostics::{sanitize_line, sanitize_text},
    model::{ActionResult, Outcome, Size, TimeRange},
    run::{
        redact::Redactor,
        step_log::{StepLog, StepRecord},
    },
    sys::fs::files::to_json_lines,
};

/// The version that Playwright 1.53 writes. Later releases can read it.
const FORMAT_VERSION: u32 = 8;
const PAGE_ID: &str = "page@retake";
const FRAME_ID: &str = "frame@retake";

/// One run of a story in one variant, up to its failure.
pub(crate) struct TraceInput {
    pub title: String,
    pub platform: String,
    pub base_url: String,
    pub viewport: Size,
    /// Each action with its PNG, if it has one.
    pub actions: Vec<(ActionResult, Option<Vec<u8>>)>,
    pub step_log: StepLog,
    pub page_log: PageLog,
    pub redactor: Redactor,
}

impl TraceInput {
    pub(crate) fn to_zip(&self) -> Result<Vec<u8>> {
        let started_at = self.actions.first().map_or_else(Timestamp::now, |(action, _)| action.time_range.started);
        let mut builder =
            TraceBuilder { input: self, started_at, events: Vec::new(), images: Vec::new(), call_count: 0 };
        builder.add_context_event();
        self.actions
            .iter()
            .enumerate()
            .for_each(|(action_index, (result, png))| builder.add_action(action_index, result, png.as_deref()));
        self.page_log.console.iter().for_each(|line| builder.add_console_event(line));
        let requests: Vec<_> = self.page_log.requests.iter().map(|request| builder.build_har_entry(request)).collect();

        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        let mut add_file = |name: &str, method, bytes: &[u8]| {
            zip.start_file(name, SimpleFileOptions::default().compression_method(method)).into_diagnostic()?;
            zip.write_all(bytes).into_diagnostic()
        };
        add_file("trace.trace", CompressionMethod::Deflated, to_json_lines(&builder.events).as_bytes())?;
        add_file("trace.network", CompressionMethod::Deflated, to_json_lines(&requests).as_bytes())?;
        for (name, png) in &builder.images {
            add_file(&format!("resources/{name}"), CompressionMethod::Stored, png)?;
        }
        Ok(zip.finish().into_diagnostic()?.into_inner())
    }
}

struct TraceBuilder<'a> {
    input: &'a TraceInput,
    started_at: Timestamp,
    events: Vec<Value>,
    images: Vec<(String, &'a [u8])>,
    call_count: usize,
}

impl<'a> TraceBuilder<'a> {
    /// Converts `time` to milliseconds on the trace's clock. It starts at 1000, because Playwright treats 0 as unset.
    fn to_trace_time(&self, time: Timestamp) -> f64 {
        1000.0 + time.duration_since(self.started_at).as_secs_f64() * 1000.0
    }

    /// Redacts `text` and strips control characters, because Playwright's CLI prints it verbatim.
    fn sanitize_text(&self, text: &str) -> String {
        sanitize_text(&self.input.redactor.redact_text(text))
    }

    fn add_context_event(&mut self) {
        let TraceInput { title, platform, base_url, viewport, .. } = self.input;
        self.events.push(json!({
            "version": FORMAT_VERSION, "type": "context-options", "origin": "library", "browserName": "chromium",
            "platform": platform, "title": sanitize_line(title), "sdkLanguage": "javascript",
            "options": { "viewport": viewport, "deviceScaleFactor": 1, "baseURL": self.sanitize_text(base_url) },
            "wallTime": self.started_at.as_millisecond(), "monotonicTime": self.to_trace_time(self.started_at),
        }));
    }

    /// Adds a call's `before` event, and returns the call ID.
    fn begin_call(
        &mut self,
        title: &str,
        method: &str,
        params: Value,
        time_range: TimeRange,
        parent_id: Option<&str>,
    ) -> String {
        self.call_count += 1;
        let call_id = format!("call@{}", self.call_count);
        // Playwright interpolates `{name}` in a title, so a title with braces is passed as a parameter.
        let mut params = self.input.redactor.redact_json(params);
        params["title"] = sanitize_line(&self.sanitize_text(title)).into();
        let title = params["title"].as_str().filter(|title| !title.contains('{')).unwrap_or("{title}").to_owned();
        self.events.push(json!({
            "type": "before", "callId": call_id, "parentId": parent_id, "pageId": PAGE_ID,
            "startTime": self.to_trace_time(time_range.started),
            "class": "Retake", "method": method, "title": title, "params": params,
        }));
        call_id
    }

    fn end_call(&mut self, call_id: &str, time_range: TimeRange, error: Option<&str>) {
        let mut event = json!({
            "type": "after", "callId": call_id, "endTime": self.to_trace_time(time_range.finished),
            "afterSnapshot": format!("after@{call_id}"),
        });
        if let Some(error) = error {
            event["error"] = json!({ "name": "Error", "message": self.sanitize_text(error) });
        }
        self.events.push(event);
    }

    fn add_log_event(&mut self, call_id: &str, time: Timestamp, message: &str) {
        self.events
            .push(json!({ "type": "log", "callId": call_id, "time": self.to_trace_time(time), "message": self.sanitize_text(message) }));
    }

    fn add_action(&mut self, action_index: usize, result: &ActionResult, png: Option<&'a [u8]>) {
        let ActionResult { case_id, time_range, outcome, .. } = result;
        let call_title = case_id.call_name();
        let action_call_id =
            self.begin_call(&call_title, "action", json!({ "status": result.status() }), *time_range, None);
        let records = self.input.step_log.get_action_records(action_index);
        let (error, failed_step_index, near_matches) = match outcome {
            Outcome::Failed(failure) => (Some(&*failure.message), failure.step_index, &failure.near_matches[..]),
            Outcome::Skipped(reason) => (Some(&**reason), None, &[][..]),
            Outcome::Executed | Outcome::Captured(_) => (None, None, &[][..]),
        };
        let failed_record_index = failed_step_index.and_then(|_| records.len().checked_sub(1));
        let mut last_call_id = None;
        for (record_index, record) in records.iter().enumerate() {
            last_call_id = Some(self.add_step(
                record,
                &action_call_id,
                error.filter(|_| failed_record_index == Some(record_index)),
            ));
        }
        for near_match in near_matches {
            self.add_log_event(
                last_call_id.as_ref().unwrap_or(&action_call_id),
                time_range.finished,
                &format!("near match: {near_match}"),
            );
        }
        self.end_call(&action_call_id, *time_range, error.filter(|_| failed_record_index.is_none()));
        if let Some(png) = png {
            self.add_image(png, time_range.finished, last_call_id.iter().chain([&action_call_id]));
        }
    }

    fn add_step(&mut self, record: &StepRecord, action_call_id: &str, error: Option<&str>) -> String {
        let method = record.step["kind"].as_str().unwrap_or_default();
        let call_id =
            self.begin_call(&record.title, method, record.step.clone(), record.time_range, Some(action_call_id));
        if let Some(point) = record.input_record.pointer_path.last() {
            self.events.push(json!({ "type": "input", "callId": call_id, "point": point }));
        }
        if let Some(reason) = &record.error {
            self.add_log_event(&call_id, record.time_range.finished, reason);
        }
        self.end_call(&call_id, record.time_range, error);
        call_id
    }

    /// Adds `png` to the timeline, and as the DOM snapshot after each call in `call_ids`.
    fn add_image<'c>(&mut self, png: &'a [u8], taken_at: Timestamp, call_ids: impl Iterator<Item = &'c String>) {
        let (image_name, time, viewport) =
            (format!("{}.png", self.images.len() + 1), self.to_trace_time(taken_at), self.input.viewport);
        self.events.push(json!({
            "type": "screencast-frame", "pageId": PAGE_ID, "sha1": image_name, "timestamp": time,
            "width": viewport.width, "height": viewport.height,
        }));
        self.images.push((image_name, png));
        let documents =
            self.input.page_log.requests.iter().filter(|request| request.resource_type == ResourceType::Document);
        let url = documents
            .rev()
            .find(|request| request.started_at <= taken_at)
            .map(|request| self.sanitize_text(&request.url));
        let image = json!(["IMG", { "src": format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png)), "style": "display:block" }]);
        let mut html = json!(["HTML", {}, ["BODY", { "style": "margin:0" }, image]]);
        for (snapshot_index, call_id) in call_ids.enumerate() {
            // Later snapshots reference the first one's node 2 in post-order, which is its `HTML` element.
            let html = std::mem::replace(&mut html, json!([[snapshot_index + 1, 2]]));
            self.events.push(json!({ "type": "frame-snapshot", "snapshot": {
                "callId": call_id, "snapshotName": format!("after@{call_id}"),
                "pageId": PAGE_ID, "frameId": FRAME_ID, "isMainFrame": true,
                "frameUrl": url.as_deref().unwrap_or("about:blank"), "doctype": "html", "html": html, "viewport": viewport,
                "timestamp": time, "collectionTime": 0, "resourceOverrides": [],
            }}));
        }
    }

    fn add_console_event(&mut self, line: &ConsoleLine) {
        let (time, text) = (self.to_trace_time(line.time), self.sanitize_text(&line.text));
        self.events.push(if line.is_uncaught {
            let error = json!({ "name": "Error", "message": text.lines().next(), "stack": text });
            json!({
                "type": "event", "class": "BrowserContext", "method": "pageError", "pageId": PAGE_ID, "time": time,
                "params": { "error": { "error": error } },
            })
        } else {
            json!({
                "type": "console", "messageType": line.level, "text": text, "pageId": PAGE_ID, "time": time,
                "location": { "url": "", "lineNumber": 0, "columnNumber": 0 },
            })
        });
    }

    fn build_har_headers(&self, headers: &Headers) -> Value {
        let sanitize_value = |name, header_value| sanitize_line(&self.input.redactor.redact_header(name, header_value));
        headers.iter().map(|(name, header_value)| json!({ "name": sanitize_line(name), "value": sanitize_value(name, header_value) })).collect()
    }

    /// Builds a HAR entry, without bodies.
    fn build_har_entry(&self, request: &Request) -> Value {
        let duration_ms = request
            .finished_at
            .map_or(-1.0, |finished| self.to_trace_time(finished) - self.to_trace_time(request.started_at));
        let response = request.response.as_ref();
        let mut har_response = json!({
            "status": response.map_or(-1, |response| i32::from(response.status)), "statusText": "", "httpVersion": "HTTP/1.1",
            "cookies": [], "headers": response.map_or(json!([]), |response| self.build_har_headers(&response.headers)),
            "content": { "size": -1, "mimeType": sanitize_line(response.map_or("x-unknown", |response| &response.mime_type)) },
            "headersSize": -1, "bodySize": -1, "redirectURL": "",
        });
        if let Some(error) = &request.error {
            har_response["_failureText"] = error.text.as_str().into();
        }
        json!({ "type": "resource-snapshot", "snapshot": {
            "pageref": PAGE_ID, "_frameref": FRAME_ID, "startedDateTime": request.started_at, "time": duration_ms,
            "_monotonicTime": self.to_trace_time(request.started_at),
            "_resourceType": request.resource_type.as_str(),
            "_wasFulfilled": request.is_mocked, "cache": {},
            "timings": { "send": -1, "wait": duration_ms, "receive": -1 },
            "request": {
                "method": request.method, "url": self.redact_url(&request.url), "httpVersion": "HTTP/1.1", "cookies": [],
                "headers": self.build_har_headers(&request.headers),
                "queryString": [], "headersSize": -1, "bodySize": -1,
            },
            "response": har_response,
        }})
    }

    /// Redacts `url` but keeps it parsable for the trace viewer, even if the host was a secret.
    fn redact_url(&self, url: &str) -> String {
        let redacted_url = self.sanitize_text(url);
        if url::Url::parse(&redacted_url).is_ok() { redacted_url } else { format!("redacted:{redacted_url}") }
    }
}
