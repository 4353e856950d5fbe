//! The HTML report, opened in a real browser from a downloaded report directory.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{CommandOutput, INJECTION_TITLE, Project, RETAKE_BINARY, get_repository_path};

/// Runs `scenario` from `tests/report/browse.mjs` on `report_directory`, and returns its stdout.
fn run_browser_scenario(project: &Project, scenario: &str, report_directory: &str) -> String {
    let mut node = Command::new("node");
    node.arg(get_repository_path("tests/report/browse.mjs")).arg(scenario).arg(project.resolve_path(report_directory));
    CommandOutput::from_command(node.arg(retake::browser::find_executable(false).unwrap())).assert_exit_code(0).stdout
}

/// Creates a project with a recorded run's report in `my download`.
fn create_project_with_download() -> Project {
    Project::from_cache("html-report", || {
        let project = Project::with_static_site("breakpoints = [\"mobile\"]");
        project.write_page("calm", "Calm").write_page("price", "<h1>Total $64.50</h1>");
        project.remove_file("retake/stories/price.json");
        project
            .write_story("-it's #1 100%", &["open-price", "open-price"], json!({ "story": INJECTION_TITLE }))
            .run_ci();
        project.replace_in_file("site/price.html", "64", "84");
        project.write_action("seek", json!({ "steps": [{ "kind": "read", "hint": { "text": INJECTION_TITLE } }] }));
        project.write_story("zebra", &["seek"], json!({}));
        project.run_retake(&["run", "--ci", "--record"]).assert_exit_code(1);
        project.rename_path("retake/report", "my download");
        project
    })
}

#[test]
fn a_downloaded_report_shows_each_change_and_the_command_that_approves_it() {
    let project = create_project_with_download();
    let approve_command = run_browser_scenario(&project, "review", "my download").replacen("retake", RETAKE_BINARY, 1);
    CommandOutput::from_command(Command::new("sh").arg("-c").arg(approve_command).current_dir(project.root()))
        .assert_exit_code(0)
        .assert_output_contains("1 capture approved");
    run_browser_scenario(&project, "approved", "my download");
}

#[test]
fn a_report_of_2000_cases_renders_only_those_in_view() {
    let project = create_project_with_download();
    let html = project.read_text("my download/index.html");
    let embedded_json = html.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0;
    let mut report_data: Value = serde_json::from_str(embedded_json).unwrap();
    let changed_case =
        report_data["cases"].as_array().unwrap().iter().find(|case| case["status"] == "changed").unwrap().clone();
    let build_numbered_case = |number| {
        let mut case = changed_case.clone();
        (case["id"], case["title"]) = (json!(format!("many/{number}")), json!(format!("Story no{number}.")));
        case
    };
    report_data["cases"] = (0..2000).map(build_numbered_case).collect();
    project.write_file(
        "my download/index.html",
        html.replace(embedded_json, &report_data.to_string().replace('<', "\\u003c")),
    );
    run_browser_scenario(&project, "many", "my download");
}
