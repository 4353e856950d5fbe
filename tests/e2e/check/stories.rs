//! The contract check on stories: their captures and their API calls.

use serde_json::json;

use super::{ApiFixture, SNAPSHOT_PATH};
use crate::support::Project;

fn create_authenticated_fixture() -> ApiFixture {
    ApiFixture::with_routes("auth = { bearer = '${storage.session.token}' }", &["/api/me", "/api/orders"]).with_story()
}

/// Records the snapshot and the story's baseline.
fn create_recorded_fixture() -> ApiFixture {
    let fixture = create_authenticated_fixture();
    fixture.record_snapshot();
    fixture.run_retake(&["run", "--ci"]).assert_exit_code(0);
    fixture
}

#[test]
fn story_api_calls_are_measured_during_the_run_and_its_login_is_reused() {
    let fixture = create_authenticated_fixture();
    let snapshot = fixture.inject_faults(&[]).record_snapshot();
    let routes = snapshot["routes"].as_object().unwrap();
    let route_names: Vec<_> = routes.keys().collect();
    assert_eq!(
        route_names,
        ["GET /api/carts/:id", "GET /api/me", "GET /api/orders", "GET /api/users/:id", "POST /api/login"]
    );
    assert!(routes.values().all(|responses| responses[0]["status"] == 200), "{snapshot:#}");
    assert_eq!(fixture.project.read_text("requests.log").matches("POST /api/login").count(), 1);

    fixture.run_check(&[]).assert_findings(&["unverified buy"]);
    assert_eq!(fixture.project.list_files("retake/baselines"), ["snapshot.json"]);
    assert!(!fixture.project.has_path("retake/report"));
}

#[test]
fn a_changed_slow_or_removed_story_api_call_is_reported() {
    let fixture = create_recorded_fixture();
    let report = fixture.inject_faults(&["login", "cart slow"]).run_check(&[]);
    let removed_field = &report
        .assert_findings(&["schema POST /api/login"])
        .get_finding("schema", "POST /api/login")
        .unwrap()["schemaDiff"][0];
    assert_eq!(removed_field["field"], "plan");
    assert!(report.get_before_and_after("timing", "GET /api/carts/:id")[1].as_u64().unwrap() >= 1400);

    fixture.inject_faults(&[]);
    fixture.project.replace_in_file("site/cart.html", "await fetch(`/api/users", "void (`/api/users");
    assert_eq!(
        fixture
            .run_check(&[])
            .assert_findings(&["status GET /api/users/:id"])
            .get_before_and_after("status", "GET /api/users/:id"),
        json!([200, null])
    );
}

#[test]
fn a_single_slow_story_api_call_is_measured_again() {
    let fixture = create_recorded_fixture();
    let report = fixture.inject_faults(&["cart slow once"]).run_check(&[]);
    assert!(
        report
            .assert_findings(&[])
            .get_finding("timing", "GET /api/carts/:id")
            .is_none_or(|finding| finding["after"].as_u64().unwrap() < 1400)
    );
}

#[test]
fn a_failed_story_is_critical_and_its_api_calls_are_still_checked() {
    let fixture = ApiFixture::with_routes("", &["/api/orders"]).with_story();
    fixture.record_snapshot();
    let original_snapshot = fixture.project.read_text(SNAPSHOT_PATH);
    fixture.project.replace_in_file("retake/actions/sign-in.json", "\"anyOf\"", "\"timeoutMs\": 4000, \"anyOf\"");

    let report = fixture.inject_faults(&["cart crash"]).run_check(&[]);
    report.assert_findings(&["status GET /api/carts/:id", "story buy", "unverified GET /api/orders"]);
    assert_eq!(report.get_before_and_after("status", "GET /api/carts/:id"), json!([200, 500]));
    fixture.run_retake(&["snapshot"]).assert_exit_code(2).assert_output_contains("the login story buy failed");
    assert_eq!(fixture.project.read_text(SNAPSHOT_PATH), original_snapshot);
}

#[test]
fn a_project_with_no_routes_or_stories_has_nothing_to_check() {
    Project::with_static_site("").run_retake(&["check"]).assert_exit_code(2).assert_output_contains("nothing to check");
}

#[test]
fn a_check_of_only_stories_needs_no_snapshot_and_a_visual_change_is_a_warning() {
    let project = Project::with_static_site("");
    project.write_page("price", "<p>Total $64.50</p>").run_ci();
    project.run_retake(&["check", "--json"]).assert_exit_code(0).assert_output_contains("\"status\": \"pass\"");

    let original_files = ["retake/report/results.json", "retake/baselines/open-price/desktop.png"]
        .map(|path| (path, project.read_file(path)));
    project.replace_in_file("site/price.html", "64.50", "84.50");
    let report: serde_json::Value =
        serde_json::from_str(&project.run_retake(&["check", "--json"]).assert_exit_code(0).stdout).unwrap();
    assert_eq!(report["summary"], json!({ "critical": 0, "warnings": 1, "passed": 0 }));
    assert_eq!(report["results"][0]["type"], "visual");
    assert!(report["results"][0]["causes"][0]["message"].as_str().unwrap().contains("84.50"));
    assert!(original_files.iter().all(|(path, bytes)| project.read_file(path) == *bytes));
}
