//! The diagnostic log that `RETAKE_LOG` enables.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::support::{CommandOutput, Project, Tmux};

const LOG_PATH: &str = ".retake/retake.log";

fn create_project() -> Project {
    let project = Project::with_static_site("");
    project.write_page("home", "<p>Hello").write_page("terms", "<p>Terms");
    project
}

fn run_with_log(project: &Project, filter: &str, args: &[&str]) -> CommandOutput {
    CommandOutput::from_command(project.build_command(args).env("RETAKE_LOG", filter))
}

#[track_caller]
fn assert_has_line(log: &str, expected_parts: &[&str]) {
    let is_match = |line: &str| expected_parts.iter().all(|part| line.contains(part));
    assert!(log.lines().any(is_match), "no line contains all of {expected_parts:?}:\n{log}");
}

/// Runs `retake` with `arguments` at the `debug` level, with its standard error redirected to `stderr.txt`.
fn start_workstation(project: &Project, arguments: &str) -> Tmux {
    let tmux = Tmux::start_shell(project);
    tmux.enter_line(&format!("RETAKE_LOG=debug \"$RETAKE\" {arguments} 2>stderr.txt")).wait_for_text(" Stories ");
    tmux
}

#[test]
fn nothing_is_logged_by_default() {
    let project = create_project();
    let output = CommandOutput::from_command(project.build_command(&["run"]).env_remove("RETAKE_LOG"));
    assert_eq!(output.assert_exit_code(0).stderr, "");
    assert!(!project.resolve_path(LOG_PATH).exists());
}

#[test]
fn debug_level_logs_stages_jobs_and_steps_to_standard_error() {
    let output = run_with_log(&create_project(), "debug", &["run"]).assert_exit_code(0);
    assert_has_line(&output.stderr, &["selected stories", "selected_count=2"]);
    assert_has_line(&output.stderr, &["story=home", "job started"]);
    assert_has_line(&output.stderr, &["story=home", "step started", "/home.html"]);
    assert_has_line(&output.stderr, &["evaluated the gate", "new: 2"]);
    assert!(!output.stdout.contains("retake::"), "{}", output.stdout);
}

#[test]
fn stories_selected_by_each_option_are_logged() {
    let project = create_project();
    project.write_action("miss", json!({ "steps": [{ "kind": "read", "hint": { "text": "Absent" } }] }));
    project.write_story("broken", &["miss"], json!({})).run_retake(&["run"]).assert_exit_code(1);
    project.run_git(&["init", "-q"]).commit_all().replace_in_file("site/terms.html", "Terms", "Conditions");
    let log = run_with_log(&project, "debug", &["run", "--changed", "HEAD", "--failed", "--shard", "1/1"]).stderr;
    assert_has_line(&log, &["--changed selected", "git_ref=\"HEAD\"", "\"terms\""]);
    assert_has_line(&log, &["--failed selected", r#"stories=["broken"]"#]);
    assert_has_line(&log, &["--shard selected", "shard=1/1", r#"stories=["broken", "terms"]"#]);
}

#[test]
fn trace_level_never_logs_a_secret() {
    // Every text encoding of the secret contains one of its alphanumeric parts.
    const SECRET: &str = "hunter2 \"é\"\\&/xyzzy9";
    let project = Project::with_static_site("");
    let script = "out.textContent = value; console.error(value); localStorage.key = JSON.stringify({ value });
        fetch('/x/' + encodeURIComponent(value) + '?' + new URLSearchParams({ q: value }));
        fetch('/x', { method: 'POST', body: value })";
    project.write_page("form", &format!("<input oninput=\"{script}\"><p id=out>"));
    let steps = json!([
        { "kind": "navigate", "path": "/form.html" },
        { "kind": "input", "hint": { "role": "textbox" }, "value": "${env.KEY}" },
    ]);
    project.write_action("type", json!({ "steps": steps, "expect": { "anyOf": [{ "text": "${env.KEY}" }] } }));
    project.write_story("form", &["type"], json!({ "produces": ["logged-in"] }));

    let mut command = project.build_command(&["run"]);
    let log =
        CommandOutput::from_command(command.env("RETAKE_LOG", "trace").env("KEY", SECRET)).assert_exit_code(0).stderr;
    assert_has_line(&log, &["TRACE", "Input.insertText"]);
    // Base64 encodes a substring in one of three ways, depending on its offset.
    let base64_parts = [0, 1, 2].map(|offset| BASE64_STANDARD.encode(&SECRET.as_bytes()[offset..][..9]));
    for part in base64_parts.iter().map(String::as_str).chain(["hunter2", "xyzzy9"]) {
        assert_eq!(log.lines().find(|line| line.contains(part)), None, "{part}");
    }
}

#[test]
fn workstation_logs_what_a_save_selected_to_its_file() {
    let project = create_project();
    project.run_ci();
    let tmux = start_workstation(&project, "");
    tmux.wait_for_text("watching").wait_for_text("2 pass");
    project.replace_in_file("site/terms.html", "Terms", "Conditions");
    tmux.wait_for_text("1 changed");
    assert_has_line(&project.read_text(LOG_PATH), &["stories are stale", "site/terms.html", r#"stories=["terms"]"#]);
    assert!(!tmux.capture_screen().contains("retake::"));
    tmux.press_keys("q").wait_for_exit(0);
    assert_eq!(project.read_text("stderr.txt"), "");
}

#[test]
fn review_creates_a_log_file_that_git_ignores() {
    let project = create_project();
    project.run_ci();
    project.run_git(&["init", "-q"]);
    std::fs::remove_dir_all(project.resolve_path(".retake")).unwrap();
    start_workstation(&project, "review").press_keys("q").wait_for_exit(0);
    assert!(project.resolve_path(LOG_PATH).exists());
    assert_eq!(project.get_git_output(&["check-ignore", LOG_PATH]).trim(), LOG_PATH);
}

#[test]
fn demo_logs_its_first_run_to_the_file() {
    let project = Project::empty();
    start_workstation(&project, "demo app").press_keys("q").wait_for_exit(0);
    assert_has_line(&project.read_text(&format!("app/{LOG_PATH}")), &["evaluated the gate"]);
    assert_eq!(project.read_text("stderr.txt"), "");
}

#[test]
fn invalid_filter_is_an_error_that_names_the_variable() {
    run_with_log(&create_project(), "retake=loud", &["list"])
        .assert_exit_code(2)
        .assert_output_contains("RETAKE_LOG (`retake=loud`) is not a valid filter")
        .assert_output_contains("help: use a level such as `debug`");
}
