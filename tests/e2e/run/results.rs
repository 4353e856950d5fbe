//! The outcome of `retake run`: the contents of `results.json`, and the errors that stop a story or a run.

use std::{
    io::{BufRead, BufReader},
    path::Path,
    process::Stdio,
};

use serde_json::{Value, json};

use super::{build_failing_action, build_navigate_step};
use crate::support::{Project, TestServer, reserve_port, wait_until};

#[test]
fn results_contain_every_field_of_a_pass_a_change_and_a_failure() {
    let project = Project::with_static_site(
        "breakpoints = ['mobile', { name = 'wide', width = 900, height = 300 }]\nflowInventory = 'flows.md'",
    );
    project.write_file(
        "flows.md",
        "Text\n\n| Flow | Note |\n|---|---|\n| Read  The News | x |\n| `Pay` | y |\n\n| Other |\n|---|\n| no |\n",
    );
    project
        .write_page("a", "<button>Save</button><script>console.error('boom')</script><img src=gone.png?token=1 hidden>")
        .write_page("b", "<h1>$64.50</h1>");
    project.write_file(
        "retake/actions/screens/show.json",
        json!({ "action": "show", "parameters": ["page"], "steps": [build_navigate_step("/${page}.html")] })
            .to_string(),
    );
    project.write_file("retake/actions/screens/admin.json", json!({ "action": "admin", "steps": [] }).to_string());
    project
        .write_action("quiet", json!({ "steps": [], "screenshot": false }))
        .write_action("miss", build_failing_action());
    let actions = json!([{ "action": "show", "parameters": { "page": "a" } }, { "action": "quiet" }]);
    project.write_story("c", &[], json!({ "actions": actions, "flow": "read the news" }));
    assert_eq!(project.run_ci().format_statuses(), "a:new b:new c:new");

    project.replace_in_file("site/b.html", "64", "84").write_story("d", &["miss", "open-a"], json!({}));
    project.run_retake(&["run", "--ci"]).assert_exit_code(1).assert_output_contains("near match: button \"Save\"");
    let results = project.read_results();
    assert_eq!(results.0["totals"], json!({ "stories": 4, "passed": 2, "new": 0, "changed": 1, "failed": 1 }));
    assert_eq!(
        results.0["customCoverage"]["screens"],
        json!({ "total": 2, "covered": 1, "ratio": 0.5, "missing": ["admin"] })
    );
    assert_eq!(
        results.0["customCoverage"]["flows"],
        json!({ "total": 2, "covered": 1, "ratio": 0.5, "missing": ["Pay"] })
    );
    assert!(!results.0.to_string().contains("null"));
    let started_at = results.0["startedAt"].as_str().unwrap();
    assert!(started_at.len() == 24 && started_at.ends_with('Z'), "{started_at}");

    let (passed_action, uncaptured_action, changed_action) =
        (results.get_action("c", 0), results.get_action("c", 1), results.get_action("b", 1));
    assert_eq!(
        (&passed_action["parameters"], &passed_action["ssimScore"], &passed_action["diffPath"]),
        (&json!({ "page": "a" }), &json!(1.0), &Value::Null)
    );
    assert_eq!((&uncaptured_action["status"], &uncaptured_action["actualPath"]), (&json!("pass"), &Value::Null));
    assert_eq!(
        (&changed_action["breakpoint"], &changed_action["breakpointWidth"], &changed_action["breakpointHeight"]),
        (&json!("wide"), &json!(900), &json!(300))
    );
    for (key, expected_suffix) in [
        ("baselinePath", "baselines/open-b/wide.png"),
        ("a11yBaselinePath", "baselines/open-b/wide.a11y.yaml"),
        ("actualPath", "screenshots/b/open-b.wide.actual.png"),
        ("diffPath", "screenshots/b/open-b.wide.diff.png"),
        ("a11yActualPath", "screenshots/b/open-b.wide.actual.a11y.yaml"),
    ] {
        let path = Path::new(changed_action[key].as_str().unwrap());
        assert!(path.is_absolute() && path.is_file() && path.ends_with(expected_suffix), "{key}: {}", path.display());
    }
    assert_eq!(
        changed_action["diffRatio"].as_f64().unwrap(),
        changed_action["diffPixels"].as_f64().unwrap() / 270_000.0
    );
    assert!(
        changed_action["ssimScore"].as_f64().unwrap() < 1.0
            && changed_action["a11yChanged"] == true
            && changed_action["regions"][0]["width"].is_u64()
    );

    let failed_action = results.get_action("d", 0);
    assert_eq!((&failed_action["status"], &failed_action["failedStepIndex"]), (&json!("failed"), &json!(1)));
    assert_eq!(failed_action["consoleErrors"][0], "boom");
    assert!(failed_action["networkErrors"][0].as_str().unwrap().ends_with("/gone.png: 404"));
    assert_eq!(results.get_action("d", 1)["status"], "skipped");
}

#[test]
fn a_failed_expect_has_the_index_after_the_last_step() {
    let project = Project::with_static_site("");
    project.write_page("a", "a").write_action(
        "open-a",
        json!({ "steps": [build_navigate_step("/a.html")], "expect": { "anyOf": [{ "text": "zzz" }], "timeoutMs": 50 } }),
    );
    project.run_retake(&["run"]).assert_exit_code(1);
    assert_eq!(project.read_results().get_action("a", 0)["failedStepIndex"], 1);
}

#[test]
fn navigation_to_the_browser_error_page_fails_and_records_no_baseline() {
    let server = TestServer::start();
    server.serve_content("/", "text/html", "<a href=/loop>Go</a>").serve_response(
        "/loop",
        302,
        &[("location", "/loop")],
        "",
    );
    server.serve_content("/later", "text/html", "<script>setTimeout(() => location = '/loop', 50)</script>");
    let project = Project::with_config(&format!("baseUrl = '{}'\ndefaultTimeoutMs = 1000", server.url));
    let (navigate_step, click_step) =
        (json!({ "kind": "navigate", "path": "/" }), json!({ "kind": "click", "hint": { "text": "Go" } }));
    let actions = [
        ("clicked", json!({ "steps": [navigate_step, click_step] })),
        ("no-screenshot", json!({ "steps": [navigate_step, click_step], "screenshot": false })),
        (
            "read-after-click",
            json!({ "steps": [navigate_step, click_step, { "kind": "read", "hint": { "text": "Welcome" } }] }),
        ),
        ("scripted", json!({ "steps": [{ "kind": "navigate", "path": "/later" }] })),
    ];
    for (name, fields) in &actions {
        project.write_action(name, fields.clone()).write_story(name, &[name], json!({}));
    }
    project.run_retake(&["run", "--ci"]).assert_exit_code(1);
    for (name, _) in actions {
        let message = project.read_results().get_action(name, 0)["failureMessage"].to_string();
        assert!(message.contains("/loop: net::ERR_TOO_MANY_REDIRECTS (a redirect loop)"), "{name}: {message}");
    }
    assert_eq!(project.list_files("retake/baselines"), [""; 0]);
}

#[test]
fn an_unreachable_app_reports_one_error() {
    let project = Project::with_config(&format!("baseUrl = 'http://127.0.0.1:{}'", reserve_port()));
    let output = project.write_page("a", "").write_page("b", "").run_retake(&["run", "--ci"]).assert_exit_code(2);
    let text = output.stdout + &output.stderr;
    assert_eq!(text.matches("is not accepting connections").count(), 1, "{text}");
}

#[test]
fn a_second_run_reports_that_it_waits_for_the_first() {
    let project =
        Project::with_static_site("[database]\nreset = 'touch started; until [ -e go ]; do sleep 0.05; done'");
    project.write_page("a", "a");
    let mut first_run = project.build_command(&["run"]).stdout(Stdio::null()).spawn().unwrap();
    wait_until("the first run", || project.has_path("started"));
    let mut second_run = project.build_command(&["run"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(second_run.stdout.take().unwrap()).lines();
    assert!(lines.next().unwrap().unwrap().contains("waiting"));
    project.write_file("go", "");
    assert!(first_run.wait().unwrap().success() && second_run.wait().unwrap().success());
    assert_eq!(project.read_results().format_statuses(), "a:pass");
}
