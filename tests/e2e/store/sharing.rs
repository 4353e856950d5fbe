//! Stories that capture the same action share a baseline file while their captures match.

use serde_json::json;

use super::list_baseline_images;
use crate::support::Project;

/// Records the action `snap` in the stories `a`, `b` and `c`. Only the page of `c` differs.
fn create_shared_project() -> Project {
    let project = Project::with_static_site("");
    project.write_action("snap", json!({ "steps": [] }));
    for (name, text) in [("a", "Same"), ("b", "Same"), ("c", "Other")] {
        project.write_page(name, &format!("<h1>{text}</h1>"));
        project.replace_in_file(
            &format!("retake/actions/open-{name}.json"),
            "\"steps\"",
            "\"screenshot\": false, \"steps\"",
        );
        project.write_story(name, &[&format!("open-{name}"), "snap"], json!({}));
    }
    assert_eq!(project.run_ci().format_statuses(), "a:new b:new c:new");
    project
}

#[test]
fn a_run_records_matching_captures_in_one_file() {
    let project = create_shared_project();
    assert_eq!(list_baseline_images(&project), ["snap/desktop.c.png", "snap/desktop.png"]);
    assert!(project.read_results().get_action("b", 1)["baselinePath"].as_str().unwrap().ends_with("snap/desktop.png"));
}

#[test]
fn a_new_story_that_differs_from_the_shared_baseline_is_changed() {
    let project = create_shared_project();
    project.write_story("d", &["open-c", "snap"], json!({}));
    assert_eq!(project.run_ci().format_statuses(), "a:pass b:pass c:pass d:changed");
}

#[test]
fn approving_one_story_does_not_change_the_verdict_of_another() {
    let project = create_shared_project();
    project.replace_in_file("site/a.html", "Same", "Other").replace_in_file("site/b.html", "Same", "Other").run_ci();
    project.run_retake(&["approve", "a"]).assert_exit_code(0);
    assert_eq!(project.run_ci().format_statuses(), "a:pass b:changed c:pass");
}

#[test]
fn approvals_that_make_all_captures_match_leave_one_file() {
    let project = create_shared_project();
    project.replace_in_file("site/a.html", "Same", "Other").replace_in_file("site/b.html", "Same", "Other").run_ci();
    project.run_retake(&["approve", "a"]).assert_exit_code(0);
    project.run_retake(&["approve"]).assert_exit_code(0);
    assert_eq!(list_baseline_images(&project), ["snap/desktop.png"]);
}

#[test]
fn approve_does_not_remove_an_unused_baseline() {
    let project = create_shared_project();
    project.write_story("a", &["open-a"], json!({})).write_story("b", &["open-b"], json!({}));
    assert!(project.run_ci().0["deleted"][0]["baselinePath"].as_str().unwrap().ends_with("snap/desktop.png"));
    project.run_retake(&["approve"]).assert_exit_code(0);
    assert_eq!(list_baseline_images(&project), ["snap/desktop.c.png", "snap/desktop.png"]);
}
