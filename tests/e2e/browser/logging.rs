//! What the browser layer writes to the diagnostic log.

use serde_json::json;

use super::TestServer;
use crate::support::{CommandOutput, Project};

/// Runs one story with `steps` on a server that has `html` at `/`, and returns the log for `filter`.
async fn run_with_log(html: &str, steps: serde_json::Value, filter: &'static str) -> String {
    let server = TestServer::start();
    server.serve_page("/", html).serve_file("/api", "SECRET");
    let project = Project::with_config(&format!("baseUrl = \"{}\"", server.url));
    project.write_action("visit", json!({ "steps": steps })).write_story("visit", &["visit"], json!({}));
    let run = move || {
        CommandOutput::from_command(project.build_command(&["run"]).env("RETAKE_LOG", filter))
            .assert_exit_code(0)
            .stderr
    };
    tokio::task::spawn_blocking(run).await.unwrap()
}

#[tokio::test]
async fn the_debug_log_names_the_request_that_a_capture_waits_for() {
    let html = "<script>onload = () => fetch('/never?token=SECRET')</script>";
    let log = run_with_log(html, json!([{ "kind": "navigate", "path": "/" }]), "retake::browser=debug").await;
    let line = log.lines().find(|line| line.contains("waiting for a request")).unwrap_or_default();
    assert!(line.contains("/never") && line.contains("Response") && !line.contains("SECRET"), "{log}");
}

#[tokio::test]
async fn the_protocol_trace_has_both_directions_and_no_secret() {
    let html = "<form method=post><input name=code></form><script>document.cookie = localStorage.token = 'id=SECRET';
        fetch('/api', { method: 'POST', body: 'SECRET', headers: { authorization: 'SECRET' } })</script>";
    let steps = json!([
        { "kind": "navigate", "path": "/" },
        { "kind": "input", "hint": { "selector": "input" }, "value": "SECRET" },
        { "kind": "type", "value": "Enter" },
    ]);
    let log = run_with_log(html, steps, "retake::browser=trace").await;
    for expected in ["Input.insertText", "Network.requestWillBeSent", "Page.captureScreenshot"] {
        assert!(log.contains(expected), "{expected} is missing from {log}");
    }
    assert_eq!(log.lines().find(|line| line.contains("SECRET")), None);
}
