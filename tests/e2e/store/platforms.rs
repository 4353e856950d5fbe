//! Baselines and reports from another platform or checkout.

use std::fs;

use serde_json::Value;

use super::{HOME_ACTUAL, HOME_BASELINE, create_recorded_project, list_baseline_images};
use crate::support::Project;

const MANIFEST_PATH: &str = "retake/baselines/manifest.json";

/// Creates a second checkout with the same files, like one in CI or on another machine.
fn clone_project(project: &Project) -> Project {
    let clone = Project::empty();
    for file in
        project.list_files("").iter().filter(|file| !file.starts_with(".retake") && !file.starts_with("retake/report"))
    {
        clone.write_file(file, project.read_file(file));
    }
    clone
}

fn move_report(source: &Project, destination: &Project) {
    let _ = fs::remove_dir_all(destination.resolve_path("download"));
    fs::rename(source.resolve_path("retake/report"), destination.resolve_path("download")).unwrap();
}

fn set_platform(project: &Project, platform: &str) {
    let mut manifest: Value = serde_json::from_slice(&project.read_file(MANIFEST_PATH)).unwrap();
    manifest["platform"] = platform.into();
    project.write_file(MANIFEST_PATH, manifest.to_string());
}

/// Runs the stories, asserts that the local baseline set was used, and returns their statuses.
fn run_with_local_set(project: &Project) -> String {
    project.run_retake(&["run"]).assert_exit_code(0).assert_output_contains("local set");
    project.read_results().format_statuses()
}

/// Creates a project whose committed baselines are from another platform, and records its local set.
fn create_local_set_project() -> Project {
    let project = create_recorded_project();
    set_platform(&project, "win32");
    assert_eq!(run_with_local_set(&project), "home:new");
    project
}

#[test]
fn a_local_set_is_used_when_baselines_are_from_another_platform() {
    assert_eq!(run_with_local_set(&create_local_set_project()), "home:pass");
}

#[test]
fn an_approval_into_the_local_set_leaves_the_committed_baseline_unchanged() {
    let project = create_local_set_project();
    let committed = project.read_file(HOME_BASELINE);
    assert_eq!(run_with_local_set(project.replace_in_file("site/home.html", "One", "Two")), "home:changed");
    project.run_retake(&["approve"]).assert_exit_code(0).assert_output_contains("git ignores");
    assert_eq!((run_with_local_set(&project).as_str(), project.read_file(HOME_BASELINE)), ("home:pass", committed));
}

#[test]
fn a_local_baseline_is_recorded_again_when_the_committed_one_changes() {
    let project = create_local_set_project();
    assert_eq!(run_with_local_set(project.replace_in_file("site/home.html", "One", "Two")), "home:changed");
    project.write_file(HOME_BASELINE, project.read_file(HOME_ACTUAL));
    assert_eq!([run_with_local_set(&project), run_with_local_set(&project)], ["home:new", "home:pass"]);
}

#[test]
fn a_platform_mismatch_in_ci_is_an_error_until_every_capture_is_approved() {
    let project = create_recorded_project();
    project.write_page("away", "<h1>Away</h1>").run_ci();
    set_platform(&project, "win32");
    let committed = project.read_file(HOME_BASELINE);
    project
        .replace_in_file("site/home.html", "One", "Two")
        .run_retake(&["run", "--ci"])
        .assert_exit_code(2)
        .assert_output_contains("recorded on win32");
    project.run_retake(&["approve", "home"]).assert_exit_code(0).assert_output_contains("1 more capture");
    assert!(project.read_file(HOME_BASELINE) == committed && project.read_text(MANIFEST_PATH).contains("win32"));
    project.run_retake(&["approve"]).assert_exit_code(0);
    assert!(!project.read_text(MANIFEST_PATH).contains("win32"));
    assert_eq!(project.run_ci().format_statuses(), "away:pass home:pass");
    assert_eq!(list_baseline_images(&project), ["open-away/desktop.png", "open-home/desktop.png"]);
}

#[test]
fn a_report_from_another_checkout_is_approved_only_if_its_baseline_is_unchanged() {
    let local_project = create_recorded_project();
    let ci_project = clone_project(&local_project);
    set_platform(&local_project, "win32");
    ci_project.replace_in_file("site/home.html", "One", "Two").run_ci();
    let platform = ci_project.read_results().0["environment"]["platform"].to_string();
    ci_project.replace_in_file("retake/report/results.json", &platform, "\"win32\"");
    move_report(&ci_project, &local_project);
    let (old_baseline, actual) = (
        local_project.read_file(HOME_BASELINE),
        local_project.read_file("download/screenshots/home/open-home.desktop.actual.png"),
    );

    local_project
        .write_file(HOME_BASELINE, [&old_baseline[..], b"edited"].concat())
        .run_retake(&["approve", "--from", "download"])
        .assert_exit_code(2)
        .assert_output_contains("not the one");
    local_project
        .write_file(HOME_BASELINE, &old_baseline)
        .run_retake(&["approve", "--from", "download"])
        .assert_exit_code(0);
    assert_eq!(
        local_project.read_file(HOME_BASELINE),
        actual,
        "the image is written to the baseline set of the report's platform"
    );
    assert!(local_project.read_text("download/results.json").contains("approved"));
}
