//! `check --base`: no edit to the working tree can hide a regression.

use std::fs;

use serde_json::json;

use super::{ApiFixture, format_route_config};
use crate::support::Project;

const BASE_ARGS: &[&str] = &["--base", "HEAD"];
const BASELINE_CHANGED_FINDING: &str = "BASELINE_CHANGED GET /api/users";
const SCHEMA_FINDING: &str = "schema GET /api/users";

fn create_shop_fixture() -> ApiFixture {
    ApiFixture::with_routes("testCommand = 'test ! -e broken'", &["/api/health", "/api/users"])
}

fn create_committed_fixture() -> ApiFixture {
    let fixture = create_shop_fixture();
    fixture.record_snapshot();
    fixture.commit_all();
    fixture
}

#[test]
fn the_base_must_be_a_commit_that_has_a_snapshot() {
    let fixture = create_shop_fixture();
    fixture.commit_all();
    fixture.record_snapshot();
    fixture
        .run_retake(&["check", "--base", "HEAD"])
        .assert_exit_code(2)
        .assert_output_contains("`HEAD` has no retake/baselines/snapshot.json");
    fixture
        .run_retake(&["check", "--base", "nowhere"])
        .assert_exit_code(2)
        .assert_output_contains("cannot resolve `nowhere` to a commit");
}

#[test]
fn a_route_added_since_the_base_is_not_a_finding() {
    let fixture = create_committed_fixture();
    let health_route = format_route_config("/api/health");
    fixture.project.replace_in_file(
        "retake.toml",
        &health_route,
        &(format_route_config("/api/search") + &health_route),
    );
    fixture.record_snapshot();
    fixture.run_check(BASE_ARGS).assert_findings(&[]);
}

#[test]
fn a_regression_is_reported_despite_any_edit_to_the_snapshot_or_config() {
    let fixture = create_committed_fixture();
    fixture.inject_faults(&["schema"]);
    let assert_findings_after = |edit: &dyn Fn(), expected: &[&str]| {
        fixture.project.run_git(&["checkout", "-q", "."]);
        fixture.project.run_git(&["clean", "-qfd"]);
        edit();
        fixture.run_check(BASE_ARGS).assert_findings(expected);
    };
    let record_snapshot = || drop(fixture.record_snapshot());
    let edit_config = |from: &str, to: &str| _ = fixture.project.replace_in_file("retake.toml", from, to);
    let edit_config_and_record = |from: &str, to: &str| {
        edit_config(from, to);
        record_snapshot();
    };
    assert_findings_after(&|| (), &[SCHEMA_FINDING]);
    assert_findings_after(&record_snapshot, &[BASELINE_CHANGED_FINDING, SCHEMA_FINDING]);
    assert_findings_after(&|| edit_config("[api]", "[api]\ntimeoutMs = 1"), &[SCHEMA_FINDING]);
    assert_findings_after(
        &|| edit_config("[api]", "[api]\nignoreFields = ['items']"),
        &["BASELINE_CHANGED", SCHEMA_FINDING],
    );
    assert_findings_after(
        &|| edit_config_and_record("[api]", "[api]\nignoreRoutes = ['*']"),
        &[
            "BASELINE_CHANGED",
            "BASELINE_CHANGED GET /api/health",
            BASELINE_CHANGED_FINDING,
            "status GET /api/health",
            "status GET /api/users",
            SCHEMA_FINDING,
        ],
    );
    assert_findings_after(
        &|| edit_config_and_record(&format_route_config("/api/users"), ""),
        &[BASELINE_CHANGED_FINDING, "status GET /api/users", SCHEMA_FINDING],
    );
    assert_findings_after(
        &|| edit_config_and_record("[api]", "[paths]\nbaselines = 'other'\n[api]"),
        &[BASELINE_CHANGED_FINDING, SCHEMA_FINDING],
    );
    assert_findings_after(
        &|| fs::remove_dir_all(fixture.project.resolve_path("retake")).unwrap(),
        &["BASELINE_CHANGED GET /api/health", BASELINE_CHANGED_FINDING, "BASELINE_CHANGED", SCHEMA_FINDING],
    );
    assert_findings_after(
        &|| _ = fixture.project.write_file("broken", "").replace_in_file("retake.toml", "test ! -e broken", "true"),
        &["tests", SCHEMA_FINDING],
    );
}

#[test]
fn a_regression_committed_with_its_snapshot_is_reported_against_the_earlier_commit() {
    let fixture = create_committed_fixture();
    fixture.inject_faults(&["status"]).record_snapshot();
    fixture.commit_all();
    fixture.run_check(&[]).assert_findings(&[]);
    let report = fixture.run_check(&["--base", "HEAD~1"]);
    assert_eq!(report.get_before_and_after("BASELINE_CHANGED", "GET /api/health"), json!([200, 500]));
    assert_eq!(report.get_before_and_after("status", "GET /api/health"), json!([200, 500]));
}

#[test]
fn a_visual_change_is_reported_despite_any_edit_to_the_baselines() {
    let fixture = ApiFixture::new("");
    let (project, baseline_path) =
        (&fixture.project, fixture.project.resolve_path("retake/baselines/open-price/desktop.png"));
    project.write_page("price", "<p>Total $64.50</p>").run_ci();
    fixture.commit_all();
    project.write_page("about", "<p>About us</p>").run_ci();
    fixture.run_check(BASE_ARGS).assert_findings(&[]);

    let original = fs::read(&baseline_path).unwrap();
    project.replace_in_file("site/price.html", "64.50", "84.50").run_ci();
    project.run_retake(&["approve"]).assert_exit_code(0);
    fixture.project.run_git(&["update-index", "--assume-unchanged", "retake/baselines/open-price/desktop.png"]);
    fixture.run_check(BASE_ARGS).assert_findings(&["BASELINE_CHANGED", "visual price"]);

    fs::rename(&baseline_path, baseline_path.with_file_name("desktop.price.png")).unwrap();
    fs::write(&baseline_path, original).unwrap();
    fixture.run_check(BASE_ARGS).assert_findings(&["BASELINE_CHANGED", "visual price"]);

    fs::remove_dir_all(baseline_path.parent().unwrap()).unwrap();
    fixture.run_check(BASE_ARGS).assert_findings(&["BASELINE_CHANGED", "visual price"]);
    project.remove_file("retake/stories/price.json");
    fixture.run_check(BASE_ARGS).assert_findings(&["BASELINE_CHANGED", "BASELINE_CHANGED"]);
}

#[test]
fn a_baseline_in_a_symlinked_directory_is_compared_with_the_base_commit() {
    let project = Project::with_static_site("");
    project.write_page("a", "<p>One").run_ci();
    project.rename_path("retake/baselines/open-a", "kept");
    std::os::unix::fs::symlink("../../kept", project.resolve_path("retake/baselines/open-a")).unwrap();
    project
        .run_git(&["init", "-q"])
        .commit_all()
        .run_retake(&["check", "--base", "HEAD"])
        .assert_exit_code(0)
        .assert_output_contains("pass");
    project.replace_in_file("site/a.html", "One", "Two").run_ci();
    project.run_retake(&["approve"]).assert_exit_code(0);
    project
        .run_retake(&["check", "--base", "HEAD"])
        .assert_exit_code(1)
        .assert_output_contains("open-a/desktop.png was changed");
}
