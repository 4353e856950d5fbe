//! Tests of `retake run`, from the plan and the servers to the results.

mod dev_servers;
mod flaky_captures;
mod interruption;
mod logging;
mod partial_runs;
mod plan;
mod results;
mod secrets;
mod shards;
mod static_server;
mod traces;

use serde_json::{Value, json};

fn build_navigate_step(path: &str) -> Value {
    json!({ "kind": "navigate", "path": path })
}

fn build_failing_action() -> Value {
    json!({ "steps": [build_navigate_step("/a.html"), { "kind": "read", "hint": { "role": "button", "text": "Safe" } }], "retry": { "attempts": 1 } })
}
