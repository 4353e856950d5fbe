//! Corrupt baselines and reports are reported, and never overwrite a valid baseline.

use std::{fs, os::unix::fs::symlink};

use serde_json::json;

use super::{HOME_ACTUAL, HOME_BASELINE, create_changed_project, create_recorded_project};
use crate::support::Project;

/// Asserts that `retake approve` fails with all of `expected_messages`, and changes no baseline file.
fn assert_approval_fails(project: &Project, expected_messages: &[&str]) {
    let before = project.read_files("retake/baselines");
    let mut output = project.run_retake(&["approve"]).assert_exit_code(2);
    for expected_message in expected_messages {
        output = output.assert_output_contains(expected_message);
    }
    assert!(project.read_files("retake/baselines") == before);
}

#[test]
fn corrupt_or_tampered_results_change_no_baseline() {
    let project = create_changed_project();
    let results_path = "retake/report/results.json";
    let text = project.read_text(results_path);
    for (corrupt_contents, expected_message) in [
        (text[..text.len() / 2].to_owned(), "truncated"),
        (format!("<<<<<<< HEAD\n{text}=======\n>>>>>>> x\n"), "merge-conflict"),
        (r#"{ "schemaVersion": 2, "stories": {} }"#.to_owned(), "a newer Retake"),
        (text.replace("\"home.json\"", "\"../../home.json\""), "not a valid story"),
        (text.replace("\"open-home\"", "\"../../site\""), "not a valid action"),
        (text.replace("\"desktop\"", "\"/tmp/x\""), "not a valid breakpoint"),
    ] {
        assert_approval_fails(project.write_file(results_path, corrupt_contents), &["results.json", expected_message]);
    }
}

#[test]
fn a_report_that_contains_a_symbolic_link_changes_no_baseline() {
    let project = create_changed_project();
    fs::rename(project.resolve_path(HOME_ACTUAL), project.resolve_path("outside.png")).unwrap();
    symlink(project.resolve_path("outside.png"), project.resolve_path(HOME_ACTUAL)).unwrap();
    assert_approval_fails(&project, &["symbolic link"]);
}

#[test]
fn a_capture_that_was_replaced_in_the_report_changes_no_baseline() {
    let project = create_changed_project();
    project.write_file(HOME_ACTUAL, project.read_file(HOME_BASELINE));
    assert_approval_fails(&project, &["no longer contains"]);
}

#[test]
fn a_corrupt_page_snapshot_in_the_report_changes_no_baseline() {
    let project = create_changed_project();
    project.write_file("retake/report/screenshots/home/open-home.desktop.actual.page.json", "{\"version\": 1, ");
    assert_approval_fails(&project, &["actual.page.json", "truncated"]);
}

#[test]
fn a_corrupt_baseline_fails_its_capture_and_is_not_modified() {
    let project = create_recorded_project();
    project.write_page("away", "a").write_story("home", &["open-home", "open-away"], json!({})).run_ci();
    let png = project.read_file(HOME_BASELINE);
    let lfs_pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n";
    for (corrupt_contents, expected_message) in
        [(&png[..png.len() / 2], "desktop.png"), (lfs_pointer, "LFS"), (b"", "desktop.png")]
    {
        project
            .write_file(HOME_BASELINE, corrupt_contents)
            .run_retake(&["run", "--ci"])
            .assert_exit_code(1)
            .assert_output_contains("open-home/desktop.png")
            .assert_output_contains(expected_message);
        assert_eq!(project.read_results().format_statuses(), "away:pass home:failed");
        project.run_retake(&["approve"]).assert_exit_code(0);
        assert_eq!(project.read_file(HOME_BASELINE), corrupt_contents);
    }
}

#[test]
fn a_corrupt_baseline_snapshot_is_reported_with_its_path() {
    let project = create_recorded_project();
    for extension in ["a11y.yaml", "page.json"] {
        let path = HOME_BASELINE.replace("png", extension);
        let valid_contents = project.read_text(&path);
        let conflict = format!("<<<<<<< HEAD\n{valid_contents}\n=======\n>>>>>>> theirs\n");
        for (corrupt_contents, expected_message) in
            [(conflict.as_str(), "merge-conflict"), ("version https://git-lfs.github.com/spec/v1", "LFS")]
        {
            project
                .write_file(&path, corrupt_contents)
                .run_retake(&["run"])
                .assert_exit_code(1)
                .assert_output_contains(&path)
                .assert_output_contains(expected_message);
        }
        project.run_retake(&["doctor"]).assert_exit_code(1).assert_output_contains(&path);
        project.write_file(&path, valid_contents);
    }
}
