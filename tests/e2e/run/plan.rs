//! The plan of a run: producers and their auth state, and database commands.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{build_failing_action, build_navigate_step};
use crate::support::Project;

/// Creates a login, two stories that depend on it (`account`, then `after`), and one that does not (`who`).
fn create_account_project(config: &str) -> Project {
    let project = Project::with_static_site(config);
    project.write_login_page("<script>document.cookie = 'sid=1'; localStorage.user = 'ada'</script>");
    project.write_page("who", "<body><script>document.write(`[${document.cookie}|${localStorage.user}]`)</script>");
    for (name, text) in [("is-in", "[sid=1|ada]"), ("is-out", "[|undefined]")] {
        project.write_action(
            name,
            json!({ "steps": [build_navigate_step("/who.html"), { "kind": "read", "hint": { "text": text } }], "screenshot": false }),
        );
    }
    project.write_story("who", &["is-out"], json!({}));
    project.write_story("account", &["is-in"], json!({ "storageState": "logged-in", "produces": ["seen"] }));
    project.write_story("after", &["is-in"], json!({ "needs": ["seen"], "breakpoints": ["mobile"] }));
    project
}

#[test]
fn only_dependent_stories_start_with_the_producer_auth_state() {
    let project = create_account_project("");
    assert_eq!(project.run_ci().format_statuses(), "account:pass after:pass login:new who:pass");
    assert_eq!(
        project.resolve_path("retake/.auth/login.state.json").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert_eq!(project.read_text("retake/.auth/.gitignore"), "*\n");
}

#[test]
fn a_selected_story_runs_its_producers_without_reporting_them() {
    let project = create_account_project("");
    project.run_retake(&["run", "--story", "after"]).assert_exit_code(0);
    assert_eq!(project.read_results().format_statuses(), "after:pass");
    assert_eq!(project.read_results().0["notRun"], json!(["account.json", "login.json", "who.json"]));
}

#[test]
fn a_failed_producer_fails_its_dependent_stories() {
    let project = create_account_project("");
    project.write_action("open-login", build_failing_action()).run_retake(&["run"]).assert_exit_code(1);
    let results = project.read_results();
    assert_eq!(results.format_statuses(), "account:failed after:failed login:failed who:pass");
    assert_eq!(results.get_action("after", 0)["status"], "skipped");
    assert!(results.get_action("after", 0)["failureMessage"].as_str().unwrap().contains("login.json"));
}

fn create_database_project() -> Project {
    let project = create_account_project(
        "breakpoints = ['desktop', 'tablet']\nworkers = 4\n[database]\nreset = 'echo reset >> log'\nfixtures.seed = 'echo seed >> log'",
    );
    project.write_story("seeded", &["is-out"], json!({ "fixtures": ["seed"] }));
    project
}

#[test]
fn each_breakpoint_runs_after_a_reset_and_fixture_stories_run_exclusively() {
    let project = create_database_project();
    let results = project.run_ci();
    assert_eq!(results.format_statuses(), "account:pass after:pass login:new seeded:pass who:pass");
    assert_eq!(project.read_text("log"), "reset\nseed\nreset\nseed\nreset\n");
    assert!(
        !project.has_path("retake/baselines/open-login/mobile.png"),
        "a producer captures only at its own breakpoints"
    );
    let get_time_range =
        |action: &Value| ["startedAt", "finishedAt"].map(|key| action[key].as_str().unwrap().to_owned());
    for [start, end] in results.get_story("seeded")["actions"].as_array().unwrap().iter().map(get_time_range) {
        let other_actions = ["account", "after", "login", "who"]
            .iter()
            .flat_map(|story| results.get_story(story)["actions"].as_array().unwrap());
        assert!(
            other_actions.map(get_time_range).all(|[other_start, other_end]| other_end <= start || other_start >= end)
        );
    }
}

#[test]
fn a_selected_story_resets_the_database_only_for_its_own_breakpoints() {
    let project = create_database_project();
    project.run_retake(&["run", "--story", "after"]).assert_exit_code(0);
    assert_eq!(project.read_text("log"), "reset\n");
}

#[test]
fn a_failed_fixture_fails_its_story() {
    let project = create_database_project();
    project
        .replace_in_file("retake.toml", "echo seed >> log", "echo no such table; exit 3")
        .run_retake(&["run", "--story", "seeded"])
        .assert_exit_code(1)
        .assert_output_contains("no such table");
}

#[test]
fn a_failed_reset_aborts_the_run() {
    let project = create_database_project();
    project
        .replace_in_file("retake.toml", "echo reset >> log", "exit 4")
        .run_retake(&["run"])
        .assert_exit_code(2)
        .assert_output_contains("the database reset failed");
}
