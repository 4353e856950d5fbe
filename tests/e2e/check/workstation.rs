//! Contract findings in the workstation.

use super::{ApiFixture, SNAPSHOT_PATH};
use crate::support::Tmux;

#[test]
fn findings_are_approved_per_route_and_can_be_undone() {
    let fixture = ApiFixture::with_routes("testCommand = 'test ! -e broken'", &["/api/health", "/api/users"]);
    fixture.record_snapshot();
    let original_snapshot = fixture.project.read_text(SNAPSHOT_PATH);
    let tmux = Tmux::start_retake(&fixture.inject_faults(&["status", "schema"]).project, "");
    tmux.wait_for_text("2 contract findings").wait_for_text("status 200 -> 500");
    tmux.press_keys("r").wait_for_text("Rejected GET /api/health").wait_for_text("- items[].role: string");
    assert_eq!(fixture.project.read_text(SNAPSHOT_PATH), original_snapshot);
    tmux.press_keys("a").wait_for_text("Approved GET /api/users");
    fixture.run_check(&[]).assert_findings(&["status GET /api/health"]);

    // A file change triggers another check, after which the approval can still be undone.
    fixture.inject_faults(&["schema"]).project.write_file("server.js", "// fixed");
    tmux.wait_for_no_text("GET /api/health").press_keys("u").wait_for_text("Undid the decision on GET /api/users");
    assert_eq!(fixture.project.read_text(SNAPSHOT_PATH), original_snapshot);

    fixture.project.write_file("broken", "");
    tmux.press_keys("E").wait_for_text("2 contract findings").press_keys("q").wait_for_exit(0);
    assert_eq!(fixture.project.read_text(SNAPSHOT_PATH), original_snapshot);
}

#[test]
fn story_api_calls_are_checked_while_the_workstation_runs_the_story() {
    let fixture = ApiFixture::new("").with_story();
    fixture.project.replace_in_file("retake/actions/sign-in.json", "${env.SHOP_PASSWORD}", "s3cret-password");
    fixture.record_snapshot();
    fixture.project.run_ci();
    let tmux = Tmux::start_retake(&fixture.inject_faults(&["login"]).project, "");
    tmux.wait_for_text("1 contract finding").wait_for_text("- plan: string");
    assert_eq!(fixture.project.read_text("requests.log").matches("POST /api/login").count(), 1);
    tmux.press_keys("a").wait_for_text("Approved POST /api/login").press_keys("q").wait_for_exit(0);
    fixture.run_check(&[]).assert_findings(&[]);
}
