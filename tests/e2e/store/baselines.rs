//! Which commands write baselines, and when baselines must stay unchanged.

use serde_json::{Value, json};

use super::{HOME_ACTUAL, HOME_BASELINE, create_changed_project, create_recorded_project, list_baseline_images};
use crate::support::Project;

/// Creates a project whose changed capture was rejected with the note `wrong word`.
fn create_rejected_project() -> Project {
    let project = create_changed_project();
    project.run_retake(&["reject", "home", "--note", "wrong word"]).assert_exit_code(0);
    project
}

#[test]
fn runs_rejections_and_a_skipped_approval_leave_the_baseline_unchanged() {
    let project = create_recorded_project();
    let before = project.read_file(HOME_BASELINE);
    project.replace_in_file("site/home.html", "One", "Two").run_ci();
    project.run_retake(&["reject", "home"]).assert_exit_code(0);
    project.run_ci();
    project.run_retake(&["approve"]).assert_exit_code(0).assert_output_contains("it was rejected");
    assert_eq!(project.read_file(HOME_BASELINE), before);
}

#[test]
fn an_identical_rerun_retains_a_rejection_and_its_note() {
    let project = create_rejected_project();
    let expected_review = json!({ "decision": "rejected", "note": "wrong word" });
    assert_eq!(project.read_results().get_action("home", 0)["review"], expected_review);
    assert_eq!(project.run_ci().get_action("home", 0)["review"], expected_review);
}

#[test]
fn rejecting_again_replaces_the_note() {
    let project = create_rejected_project();
    project.run_retake(&["reject", "--note", "too short"]).assert_exit_code(0).assert_output_contains("1 capture");
    assert_eq!(project.read_results().get_action("home", 0)["review"]["note"], "too short");
}

#[test]
fn a_different_capture_does_not_inherit_a_rejection() {
    let project = create_rejected_project();
    let results = project.replace_in_file("site/home.html", "Two", "Three").run_ci();
    assert_eq!(results.get_action("home", 0)["review"], Value::Null);
    project.run_retake(&["approve"]).assert_exit_code(0).assert_output_contains("1 capture approved");
}

#[test]
fn new_only_excludes_a_changed_capture() {
    let project = create_changed_project();
    project.run_retake(&["approve", "--new-only"]).assert_exit_code(0).assert_output_contains("0 captures");
}

#[test]
fn a_breakpoint_that_was_not_run_is_an_error() {
    let project = create_changed_project();
    project
        .run_retake(&["approve", "--mobile"])
        .assert_exit_code(2)
        .assert_output_contains("no captures at that breakpoint");
}

#[test]
fn an_approval_replaces_the_baseline_with_the_capture() {
    let project = create_changed_project();
    project.run_retake(&["approve", "home.json", "--desktop"]).assert_exit_code(0);
    assert_eq!(project.read_file(HOME_BASELINE), project.read_file(HOME_ACTUAL));
    assert!(project.read_text("retake/baselines/open-home/desktop.a11y.yaml").contains("Two"));
    assert_eq!(project.run_ci().format_statuses(), "home:pass");
}

#[test]
fn an_approval_is_recorded_in_the_results() {
    let project = create_changed_project();
    project.run_retake(&["approve"]).assert_exit_code(0);
    let results = project.read_results();
    assert_eq!((results.format_statuses().as_str(), &results.0["totals"]["passed"]), ("home:pass", &json!(1)));
    assert_eq!(results.get_action("home", 0)["review"]["decision"], "approved");
}

#[test]
fn an_option_before_the_subcommand_is_an_error_and_not_ignored() {
    let project = create_recorded_project();
    let before = project.read_file(HOME_BASELINE);
    project.write_page("away", "a").replace_in_file("site/home.html", "One", "Two").run_ci();
    project
        .run_retake(&["--story", "away", "approve"])
        .assert_exit_code(2)
        .assert_output_contains("retake approve --story");
    project
        .run_retake(&["--fail-on", "changed", "run"])
        .assert_exit_code(2)
        .assert_output_contains("retake run --fail-on");
    project.run_retake(&["--config", "retake.toml", "approve", "away"]).assert_exit_code(0);
    assert_eq!(project.read_file(HOME_BASELINE), before);
}

#[test]
fn rejecting_a_new_capture_removes_its_baseline() {
    let project = create_recorded_project();
    project.run_retake(&["reject"]).assert_exit_code(0);
    assert_eq!(project.run_ci().format_statuses(), "home:new");
    assert_eq!(list_baseline_images(&project), [""; 0]);
}

#[test]
fn an_approval_that_fails_to_write_leaves_every_baseline_unchanged() {
    let project = create_recorded_project();
    let noise_html = "<canvas id=c width=900 height=600></canvas><script>x = c.getContext('2d'); for (i = 0; i < 30000; i++) \
                 { x.fillStyle = '#' + (i * 7919 % 900000 + 100000); x.fillRect(i * 37 % 900, i * 101 % 599, 3, 3) }</script>";
    project.write_page("home", noise_html).run_ci();
    let read_baselines = || project.read_files("retake/baselines");
    let before = read_baselines();
    // The file size limit, in blocks of 512 or 1024 bytes, allows the old image's backup but not the new image.
    let block_limit = project.read_file(HOME_BASELINE).len() / 512 + 8;
    project
        .run_retake_with_limits(&format!("trap '' XFSZ; ulimit -f {block_limit}"), &["approve"])
        .assert_exit_code(2)
        .assert_output_contains("cannot write")
        .assert_output_contains("desktop.png");
    assert!(read_baselines() == before);
    project.run_retake(&["approve"]).assert_exit_code(0);
    assert_eq!(project.run_ci().format_statuses(), "home:pass");
}
