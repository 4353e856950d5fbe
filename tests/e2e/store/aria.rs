//! The aria snapshot of a baseline is compared and approved with its image.

use serde_json::{Value, json};

use crate::support::{Project, Tmux};

/// Records a page that has a labeled button, and converts its aria snapshot to CRLF line endings.
fn create_crlf_project() -> Project {
    let project = Project::with_static_site("");
    project.write_page("home", "<button aria-label=Close>x</button><p>Text").run_ci();
    let aria_path = "retake/baselines/open-home/desktop.a11y.yaml";
    project.write_file(aria_path, project.read_text(aria_path) + "\n").replace_in_file(aria_path, "\n", "\r\n");
    project
}

/// Creates a project in whose last run only the button's label changed.
fn create_relabeled_project() -> Project {
    let project = create_crlf_project();
    project.replace_in_file("site/home.html", "Close", "Shut").run_ci();
    project
}

#[test]
fn aria_comparison_ignores_line_endings() {
    assert_eq!(create_crlf_project().run_ci().get_action("home", 0)["a11yChanged"], Value::Null);
}

#[test]
fn a_changed_label_passes_and_is_reported() {
    let project = create_relabeled_project();
    let results = project.read_results();
    assert_eq!(
        (results.format_statuses().as_str(), &results.get_action("home", 0)["a11yChanged"]),
        ("home:pass", &json!(true))
    );
    assert!(
        project
            .read_text("retake/report/index.html")
            .contains(r#""aria":["-button \"Close\": x","+button \"Shut\": x"]"#)
    );
}

#[test]
fn the_workstation_shows_the_diff_of_a_changed_label() {
    let project = create_relabeled_project();
    Tmux::start_retake(&project, "review")
        .wait_for_text("−  - button \"Close\"")
        .wait_for_text("   - paragraph: Text")
        .press_keys("q")
        .wait_for_exit(0);
}

#[test]
fn an_approval_replaces_the_aria_snapshot() {
    let project = create_relabeled_project();
    project.run_retake(&["approve"]).assert_exit_code(0);
    assert_eq!(project.run_ci().get_action("home", 0)["a11yChanged"], Value::Null);
}
