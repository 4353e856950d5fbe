//! Files stored by every release still load completely. Each directory in `tests/fixtures/stored` is a project written
//! by the release in its name: three pages changed from red to blue, and then one was approved and one rejected,
//! in either order.

use std::fs;

use crate::support::{Project, get_repository_path};
use retake::{compare::Image, model::PageSnapshot};

fn copy_release_projects() -> Vec<Project> {
    let copy_project = |release: std::io::Result<fs::DirEntry>| {
        let project = Project::empty();
        project.copy_directory(&release.unwrap().path(), "");
        project
    };
    let projects: Vec<_> =
        fs::read_dir(get_repository_path("tests/fixtures/stored")).unwrap().map(copy_project).collect();
    assert!(projects.len() >= 2, "the fixtures of 0.1.0 and 0.2.0 must exist");
    projects
}

fn read_baseline_colors(project: &Project) -> [&'static str; 3] {
    ["approved", "open", "rejected"].map(|story| {
        let read_baseline_file =
            |extension: &str| project.read_file(&format!("retake/baselines/visit-{story}/small.{extension}"));
        assert!(
            PageSnapshot::parse(&read_baseline_file("page.json")).unwrap().nodes.iter().any(|node| node.text == "One")
        );
        match Image::decode_png(&read_baseline_file("png")).unwrap().pixel(119, 0) {
            [255, 0, 0, 255] => "red",
            [0, 0, 255, 255] => "blue",
            other => panic!("{story} is {other:?}"),
        }
    })
}

/// Undoes the approval and the rejection, and returns the output.
fn undo_both_decisions(project: &Project) -> String {
    (0..2).map(|_| project.run_retake(&["prune", "--undo"]).assert_exit_code(0).stdout).collect()
}

#[test]
fn a_stored_report_is_summarized() {
    for project in copy_release_projects() {
        project
            .run_retake(&["summary"])
            .assert_exit_code(0)
            .assert_output_contains("2 changed")
            .assert_output_contains("3 delivered");
    }
}

#[test]
fn stored_decisions_can_be_undone() {
    for project in copy_release_projects() {
        assert_eq!(read_baseline_colors(&project), ["blue", "red", "red"]);
        let output = undo_both_decisions(&project);
        assert!(output.contains("restored approved") && output.contains("restored rejected"), "{output}");
        assert_eq!(read_baseline_colors(&project), ["red", "red", "red"]);
    }
}

#[test]
fn a_stored_report_is_approved_except_for_its_rejection() {
    for project in copy_release_projects() {
        // As in another checkout, only the report now records the decisions, and only its rejection still holds.
        undo_both_decisions(&project);
        project.run_retake(&["approve"]).assert_exit_code(0).assert_output_contains("it was rejected");
        assert_eq!(read_baseline_colors(&project), ["blue", "blue", "red"]);
        assert_eq!(project.read_results().get_action("rejected", 0)["review"]["note"], "Too blue");
    }
}

#[test]
fn a_stored_page_snapshot_explains_a_change() {
    for project in copy_release_projects() {
        project
            .run_retake(&["check", "--verbose"])
            .assert_exit_code(0)
            .assert_output_contains("passed: 1 route")
            .assert_output_contains("#ff0000 → #0000ff");
    }
}

#[test]
fn a_stored_contract_detects_a_changed_field() {
    for project in copy_release_projects() {
        project
            .replace_in_file("site/api/user.json", "\"Ada\"", "7")
            .run_retake(&["check"])
            .assert_exit_code(1)
            .assert_output_contains("name: string -> number");
    }
}
