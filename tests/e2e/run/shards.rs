//! Merged shards equal an unsharded run, and an incomplete or inconsistent set of shards is rejected.

use std::fs;

use serde_json::json;

use crate::support::{CommandOutput, Project, SMALL_BREAKPOINT, parse_json_lines};

fn sort_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}

fn merge_reports(project: &Project, report_directories: &str) -> CommandOutput {
    project.run_retake(&[vec!["merge"], report_directories.split(' ').collect()].concat())
}

/// Runs a shard, moves its report to `report_directory`, and returns its number of stories.
fn run_shard(project: &Project, shard_spec: &str, report_directory: &str) -> u64 {
    let output = project.run_retake(&["run", "--ci", "--coverage", "--shard", shard_spec]);
    assert!(matches!(output.exit_code, Some(0 | 1)), "{}", output.stderr);
    let story_count = project.read_results().0["totals"]["stories"].as_u64().unwrap();
    project.rename_path("retake/report", report_directory);
    story_count
}

/// Creates a project with a changed story and a failed one, and its shards' reports in `one`, `two` and `three`.
fn create_sharded_project() -> Project {
    Project::from_cache("shards", || {
        let project = Project::with_static_site(SMALL_BREAKPOINT);
        project.write_login_page("<script>localStorage.user = 'Ann'</script>Hello");
        for name in ["a", "b", "c", "d", "e"] {
            project.write_page(name, &format!("<h1>{name}</h1><script>document.write(localStorage.user)</script>"));
            project.write_story(name, &[&format!("open-{name}")], json!({ "storageState": "logged-in" }));
        }
        project.run_ci();
        project.replace_in_file("site/a.html", "<h1>", "<h1>Changed ");
        project.write_action("open-b", json!({ "steps": [{ "kind": "read", "hint": { "text": "nothing" } }] }));
        let shards = [("1/3", "one"), ("2/3", "two"), ("3/3", "three")];
        assert_eq!(shards.map(|(shard_spec, directory)| run_shard(&project, shard_spec, directory)), [2, 2, 2]);
        project
    })
}

#[test]
fn merged_shards_equal_an_unsharded_run() {
    let project = create_sharded_project();
    project.run_retake(&["run", "--ci", "--coverage"]).assert_exit_code(1);
    let (unsharded, unsharded_lcov) = (project.read_results(), project.read_text("retake/report/coverage/lcov.info"));
    assert_eq!(unsharded.format_statuses(), "a:changed b:failed c:pass d:pass e:pass login:pass");
    project.remove_directory("retake/report");

    merge_reports(&project, "three one two").assert_exit_code(1);
    let merged = project.read_results();
    assert_eq!(
        (merged.format_statuses(), &merged.0["totals"], &merged.0["notRun"]),
        (unsharded.format_statuses(), &unsharded.0["totals"], &json!([]))
    );
    for (story, key) in [("a", "diffPath"), ("a", "baselinePath"), ("c", "actualPath")] {
        assert_eq!(merged.get_action(story, 0)[key], unsharded.get_action(story, 0)[key]);
        assert!(fs::exists(merged.get_action(story, 0)[key].as_str().unwrap()).unwrap());
    }
    assert!(fs::exists(merged.get_story("b")["tracePath"].as_str().unwrap()).unwrap());
    assert_eq!(project.read_text("retake/report/coverage/lcov.info"), unsharded_lcov);
    let rows = ["one", "two", "three"]
        .map(|report_directory| project.read_text(&format!("{report_directory}/results.jsonl")))
        .concat();
    assert_eq!(sort_lines(&project.read_text("retake/report/results.jsonl")), sort_lines(&rows));
    assert_eq!(parse_json_lines(&project.read_text("retake/report/environment.jsonl")).len(), 1);
    project
        .run_retake(&["summary"])
        .assert_exit_code(1)
        .assert_output_contains("5 delivered, 0 refused, 1 failed, 0 skipped");
}

#[test]
fn a_missing_shard_is_rejected_and_leaves_no_earlier_results() {
    let project = create_sharded_project();
    merge_reports(&project, "one two three").assert_exit_code(1);
    merge_reports(&project, "one two").assert_exit_code(2).assert_output_contains("missing shard 3/3");
    assert!(!project.has_path("retake/report/results.json"));
}

#[test]
fn a_repeated_shard_is_rejected() {
    let project = create_sharded_project();
    merge_reports(&project, "one two three two").assert_exit_code(2).assert_output_contains("shard 2/3 is repeated");
}

#[test]
fn a_shard_of_another_partition_is_rejected() {
    let project = create_sharded_project();
    assert_eq!(run_shard(&project, "9/9", "empty"), 0);
    merge_reports(&project, "one two empty")
        .assert_exit_code(2)
        .assert_output_contains("mismatched shards: the number of shards");
}

#[test]
fn a_shard_with_an_edited_file_is_rejected() {
    let project = create_sharded_project();
    let assert_merge_fails_after_edit = |file: &str, from: &str, to: &str, expected_error: &str| {
        let original_text = project.read_text(file);
        project.replace_in_file(file, from, to);
        merge_reports(&project, "one two three").assert_exit_code(2).assert_output_contains(expected_error);
        project.write_file(file, original_text);
    };
    assert_merge_fails_after_edit("two/environment.jsonl", "unknown", "abc", "mismatched shards: the source SHA");
    assert_merge_fails_after_edit("two/results.jsonl", "\"cell_id\":\"", "\"cell_id\":\"x", "missing result");
    assert_merge_fails_after_edit(
        "two/results.json",
        "\"file\": \"",
        "\"file\": \"../../",
        "not a valid story file name",
    );
}

#[test]
fn a_shard_that_contains_a_symlink_is_rejected() {
    let project = create_sharded_project();
    std::os::unix::fs::symlink(project.resolve_path("retake.toml"), project.resolve_path("two/link")).unwrap();
    merge_reports(&project, "one two three").assert_exit_code(2).assert_output_contains("symbolic link");
}

#[test]
fn a_shard_of_another_suite_is_rejected() {
    let project = create_sharded_project();
    project.replace_in_file("retake/stories/e.json", "\"story\": \"e\"", "\"story\": \"E\"");
    run_shard(&project, "3/3", "later");
    merge_reports(&project, "one two later").assert_exit_code(2).assert_output_contains("mismatched shards: the suite");
}

#[test]
fn a_merge_that_includes_the_project_report_can_be_approved() {
    let project = create_sharded_project();
    project.rename_path("one", "retake/report");
    merge_reports(&project, "retake/report two three").assert_exit_code(1);
    project.run_retake(&["approve"]).assert_exit_code(0).assert_output_contains("1 capture approved");
    project.run_retake(&["summary"]).assert_exit_code(1).assert_output_contains("**Visual:** 0 changed");
}
