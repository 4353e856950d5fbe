//! A failed story's trace opens in Playwright's own tools, and contains no secret.

use std::{io::Read, process::Command};

use serde_json::json;

use crate::support::{CommandOutput, Project, Tmux, get_repository_path, parse_json_lines};

const SIGN_IN_HTML: &str = r#"<form onsubmit="event.preventDefault(); go()"><input aria-label=Name><input aria-label=Phrase type=password>
    <input aria-label=Pin type=password><button>Go</button></form><script>
    async function go() {
      const [, phrase, pin] = [...document.forms[0]].map((field) => field.value);
      document.cookie = "sid=c00kie-value";
      console.log("typed", phrase, pin, document.cookie, "with b3arer-token");
      await fetch(`/api?p=${encodeURIComponent(phrase)}`, { headers: { Authorization: "Bearer b3arer-token" } });
      console.error(`refused ${phrase}`);
      document.body.append("Sent");
      throw new Error("broken \x1b[31mbadly");
    }</script>"#;
const SECRETS: [&str; 5] = ["hunter 2&", "hunter%202", "zqxj", "c00kie-value", "b3arer-token"];

fn run_playwright_trace(project: &Project, args: &[&str]) -> CommandOutput {
    CommandOutput::from_command(
        Command::new(get_repository_path("node_modules/.bin/playwright"))
            .arg("trace")
            .args(args)
            .current_dir(project.root()),
    )
    .assert_exit_code(0)
}

/// Creates a project whose story `form` types secrets and then fails. The story `after` depends on it.
fn create_failing_project() -> Project {
    let project = Project::with_static_site("defaultTimeoutMs = 3000");
    let input_step =
        |name, value| json!({ "kind": "input", "hint": { "role": "textbox", "text": name }, "value": value });
    let mut steps = vec![input_step("Name", "Ann {x}"), input_step("Phrase", SECRETS[0]), input_step("Pin", "")];
    steps.extend(["z", "q", "x", "j", "Enter"].map(|key| json!({ "kind": "type", "value": key })));
    project.write_page("form", SIGN_IN_HTML).write_page("fine", "<h1>Fine</h1>");
    project.write_action("submit", json!({ "steps": steps, "expect": { "anyOf": [{ "text": "Sent" }] } }));
    project.write_action(
        "leave",
        json!({ "steps": [{ "kind": "read", "hint": { "role": "button", "text": "Go {on}" } }] }),
    );
    project.write_story("form", &["open-form", "submit", "leave"], json!({ "produces": ["user"] }));
    project.write_story("after", &["open-fine"], json!({ "needs": ["user"] }));
    project
}

#[test]
fn a_trace_contains_the_failed_attempt_with_secrets_redacted() {
    let project = create_failing_project();
    let output = project.run_retake(&["run", "--ci", "--record"]).assert_exit_code(1);

    let results = project.read_results();
    assert!(results.get_story("fine").get("tracePath").is_none());
    let trace_path = results.get_story("form")["tracePath"].as_str().unwrap();
    assert!(trace_path.ends_with("retake/report/traces/form.desktop.zip"));
    run_playwright_trace(&project, &["open", trace_path]).assert_output_contains("form (desktop)");
    run_playwright_trace(&project, &["actions"])
        .assert_output_contains("navigate to /form.html")
        .assert_output_contains("input into textbox \"Phrase\"")
        .assert_output_contains("read button \"Go {on}\"");
    run_playwright_trace(&project, &["actions", "--errors-only"]).assert_output_contains("read button");
    run_playwright_trace(&project, &["requests"]).assert_output_contains("form.html").assert_output_contains("404");
    run_playwright_trace(&project, &["console"])
        .assert_output_contains("typed [redacted] [redacted] sid=[redacted] with [redacted]")
        .assert_output_contains("badly");
    run_playwright_trace(&project, &["screenshot", "1", "-o", "first.png"]);
    assert_eq!(
        project.read_file("first.png"),
        project.read_file("retake/report/screenshots/form/open-form.desktop.actual.png")
    );

    let mut texts = vec![output.stdout];
    let mut zip = zip::ZipArchive::new(std::fs::File::open(trace_path).unwrap()).unwrap();
    assert_eq!(zip.len(), 5, "the two logs, two captures and the failure");
    for name in ["trace.trace", "trace.network"] {
        texts.push(String::new());
        zip.by_name(name).unwrap().read_to_string(texts.last_mut().unwrap()).unwrap();
    }
    assert!(texts[1].contains("Ann {x}") && !texts[1].contains(r"\u001b"));
    assert!(texts[2].contains(r#"{"name":"authorization","value":"[redacted]"}"#));
    let text_files = project
        .list_files("retake/report")
        .into_iter()
        .filter(|file| ![".png", ".mp4", ".zip"].iter().any(|extension| file.ends_with(extension)));
    texts.extend(text_files.map(|file| project.read_text(&format!("retake/report/{file}"))));
    for (text, secret) in texts.iter().flat_map(|text| SECRETS.map(|secret| (text, secret))) {
        assert!(!text.contains(secret), "{secret} is in {text}");
    }
    let rows = parse_json_lines(&project.read_text("retake/report/results.jsonl"));
    assert_eq!(rows.iter().filter(|row| row["evidence"]["video"].is_string()).count(), 4, "all but the skipped case");
}

#[test]
fn a_selected_story_gets_the_trace_of_its_failed_producer() {
    let project = create_failing_project();
    // A trace from an earlier run is removed.
    project.run_retake(&["run", "--ci", "--story", "form"]).assert_exit_code(1);
    project.run_retake(&["run", "--ci", "--story", "after"]).assert_exit_code(1);
    assert_eq!(project.list_files("retake/report/traces"), ["after.desktop.zip"]);
    run_playwright_trace(&project, &["open", project.read_results().get_story("after")["tracePath"].as_str().unwrap()]);
    run_playwright_trace(&project, &["actions", "--errors-only"]).assert_output_contains("read button");
    project
        .run_retake(&["summary"])
        .assert_exit_code(1)
        .assert_output_contains("0 delivered, 0 refused, 0 failed, 1 skipped");
}

#[test]
fn a_workstation_session_writes_traces_and_an_html_report_but_no_evidence() {
    let project = Project::with_static_site("");
    project.write_page("home", "Home").run_ci();
    project.write_action("open-home", json!({ "steps": [{ "kind": "read", "hint": { "text": "Absent" } }] }));
    Tmux::start_retake(&project, "")
        .wait_for_text("1 failed")
        .wait_for_text("watching")
        .press_keys("q")
        .wait_for_exit(1);
    run_playwright_trace(&project, &["open", project.read_results().get_story("home")["tracePath"].as_str().unwrap()]);
    assert!(project.read_text("retake/report/index.html").contains("was not found"));
    assert!(!project.has_path("retake/report/summary.md"));
    project.run_retake(&["summary"]).assert_exit_code(2).assert_output_contains("workstation session");
}
