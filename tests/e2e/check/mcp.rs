//! `retake mcp serve`, called by the official TypeScript client.

use std::{
    io::{BufRead, BufReader, Lines, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::ApiFixture;
use crate::support::{Project, RETAKE_BINARY, get_repository_path};
use retake::compare::{Image, is_identical};

struct McpClient {
    process: Child,
    responses: Lines<BufReader<ChildStdout>>,
}

impl McpClient {
    fn start(project: &Project, args: &[&str], environment: &[(&str, &std::path::Path)]) -> Self {
        let mut node = Command::new("node");
        node.arg(get_repository_path("tests/fixtures/check/mcp-client.js"))
            .args([RETAKE_BINARY, "mcp", "serve"])
            .args(args);
        node.current_dir(project.root()).envs(environment.iter().copied());
        let mut process = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { responses: BufReader::new(process.stdout.take().unwrap()).lines(), process }
    }

    fn send_request(&mut self, request: Value) -> Value {
        writeln!(self.process.stdin.as_ref().unwrap(), "{request}").unwrap();
        serde_json::from_str(&self.responses.next().expect("the client failed").unwrap()).unwrap()
    }

    fn call_tool(&mut self, name: &str, arguments: Value) -> Value {
        self.send_request(json!({ "name": name, "arguments": arguments }))
    }
}

impl Drop for McpClient {
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}

fn get_response_text(response: &Value) -> &str {
    response["content"][0]["text"].as_str().unwrap()
}

fn parse_response(response: &Value) -> Value {
    serde_json::from_str(get_response_text(response)).unwrap_or_else(|_| panic!("{response:#}"))
}

#[test]
fn no_tool_creates_a_snapshot_and_status_reports_that_there_is_none() {
    let fixture = ApiFixture::with_routes("", &["/api/health"]);
    let mut client = McpClient::start(&fixture.project, &[], &[]);
    let tools = client.send_request(json!("list"))["tools"].take();
    let mut tool_names: Vec<_> = tools.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    tool_names.sort_unstable();
    assert_eq!(tool_names, ["capture", "check", "status"]);

    let status = parse_response(&client.send_request(json!({ "name": "status" })));
    assert_eq!(
        json!([status["routes"], status["appIsUp"], status["snapshot"]]),
        json!([["GET /api/health"], true, null])
    );
    assert_eq!(client.call_tool("check", json!({}))["isError"], true);
    assert!(!fixture.project.has_path("retake"));
}

#[test]
fn the_check_tool_matches_the_command() {
    let fixture = ApiFixture::with_routes("", &["/api/health"]);
    let mut client = McpClient::start(&fixture.project, &[], &[]);
    fixture.record_snapshot();
    fixture.commit_all();
    let command_output = fixture.inject_faults(&["status"]).run_retake(&["check", "--json"]).assert_exit_code(1);
    let tool_response = client.send_request(json!({ "name": "check" }));
    assert_eq!(
        (get_response_text(&tool_response), &tool_response["isError"]),
        (command_output.stdout.trim_end(), &json!(false))
    );
}

#[test]
fn the_server_base_overrides_the_base_argument() {
    let fixture = ApiFixture::with_routes("", &["/api/health"]);
    let mut client = McpClient::start(&fixture.project, &[], &[]);
    fixture.record_snapshot();
    fixture.commit_all();
    fixture.inject_faults(&["status"]);
    fixture.record_snapshot();
    assert_eq!(
        parse_response(&client.call_tool("check", json!({ "base": "HEAD" })))["results"][0]["type"],
        "BASELINE_CHANGED"
    );
    fixture.project.run_git(&["tag", "good"]);
    fixture.commit_all();
    let mut pinned_client = McpClient::start(&fixture.project, &["--base", "good"], &[]);
    assert_eq!(parse_response(&pinned_client.call_tool("check", json!({ "base": "HEAD" })))["status"], "critical");
}

#[test]
fn an_unreachable_app_is_a_tool_error() {
    let mut fixture = ApiFixture::with_routes("", &["/api/health"]);
    let mut client = McpClient::start(&fixture.project, &[], &[]);
    fixture.record_snapshot();
    fixture.stop_server();
    let response = client.call_tool("check", json!({}));
    assert!(
        response["isError"] == true && get_response_text(&response).contains("not accepting connections"),
        "{response}"
    );
}

#[test]
fn the_capture_tool_returns_cropped_images_and_the_browser_starts_once() {
    let project = Project::with_static_site("");
    project.write_page("price", "<p style='margin: 300px'>Total $64.50</p>").run_ci();
    let wrapper = project.write_browser_wrapper("echo started >> \"$0.log\"");
    let baseline = project.read_file("retake/baselines/open-price/desktop.png");

    let mut client = McpClient::start(&project, &[], &[("RETAKE_BROWSER", &wrapper)]);
    let response = client.call_tool("check", json!({}));
    assert_eq!(parse_response(&response)["status"], "pass");
    let progress_values: Vec<_> =
        response["progress"].as_array().unwrap().iter().map(|step| step["progress"].as_f64().unwrap()).collect();
    assert!(progress_values.len() >= 2 && progress_values.is_sorted_by(|a, b| a < b), "{response}");
    assert_eq!(client.call_tool("capture", json!({}))["isError"], true);

    project.replace_in_file("site/price.html", "64.50", "84.50");
    assert_eq!(parse_response(&client.call_tool("check", json!({})))["results"][0]["type"], "visual");
    let response = client.call_tool("capture", json!({ "story": "price" }));
    assert!(parse_response(&response)["causes"][0]["message"].as_str().unwrap().contains("84.50"));
    let images = response["content"].as_array().unwrap().iter().filter_map(|block| block["data"].as_str());
    let images: Vec<_> =
        images.map(|data| Image::decode_png(&BASE64_STANDARD.decode(data).unwrap()).unwrap()).collect();
    assert!(images.len() == 3 && !is_identical(&images[0], &images[1]));
    assert!(images.iter().all(|image| image.size().width < 300 && image.size().height < 200));
    assert_eq!(client.call_tool("capture", json!({ "story": "../other" }))["isError"], true);

    drop(client);
    assert_eq!(project.read_text("browser.sh.log"), "started\n");
    assert_eq!(project.read_file("retake/baselines/open-price/desktop.png"), baseline);
    assert!(!project.list_files(".retake").iter().any(|file| file.starts_with("check-")));
}
