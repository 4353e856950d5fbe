//! Tests of the contract check, against a real Express app.

mod base;
mod bodies;
mod mcp;
mod routes;
mod stories;
mod test_command;
mod workstation;

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};

use crate::support::{CommandOutput, Project, get_repository_path};

const SNAPSHOT_PATH: &str = "retake/baselines/snapshot.json";
/// The credentials' environment variables. Every secret that the app sends or receives starts with `s3cret`.
const SECRETS: [(&str, &str); 2] = [("SHOP_TOKEN", "s3cret-token"), ("SHOP_PASSWORD", "s3cret-password")];

/// A project with the `shop.js` app running in it.
struct ApiFixture {
    project: Project,
    url: String,
    server: Child,
}

impl ApiFixture {
    /// `api_config` is the contents of the config's `[api]` table.
    fn new(api_config: &str) -> Self {
        let project = Project::empty();
        project.write_file("faults.json", "[]").write_file(".gitignore", "faults.json\nrequests.log\n");
        let mut node = Command::new("node");
        node.arg(get_repository_path("tests/fixtures/check/shop.js")).current_dir(project.root());
        let mut server = node.env("NODE_ENV", "test").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let port = BufReader::new(server.stdout.take().unwrap()).lines().next().expect("run `npm ci`").unwrap();
        let url = format!("http://127.0.0.1:{port}");
        project.write_file("retake.toml", format!("baseUrl = \"{url}\"\n[api]\n{api_config}\n"));
        Self { project, url, server }
    }

    /// Creates a fixture whose config has `api_config`, followed by a `GET` route for each of `paths`.
    fn with_routes(api_config: &str, paths: &[&str]) -> Self {
        Self::new(&format!("{api_config}\n{}", paths.iter().map(|path| format_route_config(path)).collect::<String>()))
    }

    /// Adds a story that signs in and loads the cart.
    fn with_story(self) -> Self {
        for page in ["sign-in.html", "cart.html"] {
            self.project.write_file(
                &format!("site/{page}"),
                std::fs::read(get_repository_path("tests/fixtures/check").join(page)).unwrap(),
            );
        }
        let steps = json!([
            { "kind": "intercept", "pattern": "**/api/offers", "respond": { "status": 200, "body": { "mocked": true } } },
            { "kind": "navigate", "path": "/sign-in.html" },
            { "kind": "input", "hint": { "selector": "input" }, "value": "${env.SHOP_PASSWORD}" },
            { "kind": "click", "hint": { "text": "Sign in" } },
        ]);
        self.project.write_action("sign-in", json!({ "steps": steps, "expect": { "anyOf": [{ "text": "Total" }] } }));
        self.project.write_story("buy", &["sign-in"], json!({ "produces": ["logged-in"] }));
        self
    }

    /// Sets the faults that `shop.js` injects, and clears its request log.
    fn inject_faults(&self, faults: &[&str]) -> &Self {
        self.project.write_file("faults.json", json!(faults).to_string()).write_file("requests.log", "");
        self
    }

    fn run_retake(&self, args: &[&str]) -> CommandOutput {
        CommandOutput::from_command(self.project.build_command(args).envs(SECRETS))
    }

    fn record_snapshot(&self) -> Value {
        self.run_retake(&["snapshot"]).assert_exit_code(0);
        let text = self.project.read_text(SNAPSHOT_PATH);
        assert!(!text.contains("s3cret"), "{text}");
        serde_json::from_str(&text).unwrap()
    }

    /// Runs `check --json`, and asserts the invariants that apply to every report.
    #[track_caller]
    fn run_check(&self, args: &[&str]) -> CheckReport {
        let output = self.run_retake(&[&["check", "--json"], args].concat());
        let report: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{}", output.stderr));
        let results = report["results"].as_array().unwrap();
        let critical_count = results.iter().filter(|finding| finding["severity"] == "CRITICAL").count();
        let expected_status =
            ["pass", "warning", "critical"][if critical_count > 0 { 2 } else { results.len().min(1) }];
        assert_eq!((&report["status"], output.exit_code), (&json!(expected_status), Some((critical_count > 0).into())));
        assert_eq!(
            (&report["summary"]["critical"], &report["summary"]["warnings"]),
            (&json!(critical_count), &json!(results.len() - critical_count))
        );
        assert!(results.iter().all(|finding| finding["severity"] == "CRITICAL" || finding.get("hint").is_none()));
        assert!(
            ["git commit", "retake check"].iter().any(|prefix| report["next"].as_str().unwrap().starts_with(prefix))
        );
        assert!(SECRETS.iter().all(|(_, secret)| !output.stdout.contains(secret)), "{}", output.stdout);
        CheckReport(report)
    }

    fn commit_all(&self) {
        self.project.run_git(&["init", "-q"]).commit_all();
    }

    fn stop_server(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

impl Drop for ApiFixture {
    fn drop(&mut self) {
        self.stop_server();
    }
}

fn format_route_config(path: &str) -> String {
    format!("[[api.routes]]\npath = \"{path}\"\n")
}

struct CheckReport(Value);

impl CheckReport {
    /// Formats each finding as its type and its route or story. Timing findings are omitted, because any route can be
    /// slow on a heavily loaded machine.
    fn summarize_findings(&self) -> Vec<String> {
        let results = self.0["results"].as_array().unwrap().iter().filter(|finding| finding["type"] != "timing");
        let format_finding = |finding: &Value| {
            ["type", "route", "story"].iter().filter_map(|key| finding[key].as_str()).collect::<Vec<_>>().join(" ")
        };
        results.map(format_finding).collect()
    }

    #[track_caller]
    fn assert_findings(&self, expected: &[&str]) -> &Self {
        assert_eq!(self.summarize_findings(), expected, "{:#}", self.0);
        self
    }

    fn get_finding(&self, kind: &str, route: &str) -> Option<&Value> {
        let mut results = self.0["results"].as_array().unwrap().iter();
        results.find(|finding| finding["type"] == kind && finding["route"].as_str().unwrap_or_default() == route)
    }

    /// Returns a finding's `before` and `after` values. Panics if either is missing.
    #[track_caller]
    fn get_before_and_after(&self, kind: &str, route: &str) -> Value {
        let finding = self.get_finding(kind, route).unwrap_or_else(|| panic!("no {kind} in {:#}", self.0));
        json!([finding.get("before").unwrap(), finding.get("after").unwrap()])
    }
}
