//! Killing Retake or its browser loses no data, and leaves no orphan processes or stale results.

use std::{
    fs,
    process::Stdio,
    time::{Duration, Instant},
};

use proptest::{
    prelude::RngExt,
    test_runner::{RngAlgorithm, TestRng},
};
use serde_json::json;

use crate::support::{Project, Signal, is_any_alive, list_descendants, send_signal, wait_until};
use retake::{
    artifacts::{ReportLayout, results},
    config::Config,
    model::Mode,
    store::Store,
    suite::Suite,
};

const MAX_APPROVAL_KILLS: usize = 300;

#[test]
fn any_signal_terminates_all_child_processes_and_leaves_no_stale_results() {
    let project = Project::with_static_site("");
    project.write_page("a", "a");
    project.write_action(
        "hang",
        json!({ "steps": [], "expect": { "anyOf": [{ "text": "never" }], "timeoutMs": 600_000 } }),
    );
    project.write_story("a", &["open-a", "hang"], json!({}));
    for (sent_signal, expected_code) in
        [(Signal::SIGINT, Some(130)), (Signal::SIGTERM, Some(143)), (Signal::SIGKILL, None)]
    {
        let _ = fs::remove_dir_all(project.resolve_path("retake/report"));
        project.write_file("retake/report/results.json", "{}");
        let mut process = project.build_command(&["run"]).stdout(Stdio::null()).spawn().unwrap();
        wait_until("the first capture", || project.has_path("retake/report/screenshots/a/open-a.desktop.actual.png"));
        let child_pids = list_descendants(process.id());
        assert!(!child_pids.is_empty());
        send_signal(process.id(), sent_signal);
        assert_eq!(process.wait().unwrap().code(), expected_code);
        wait_until("the browser to exit", || !is_any_alive(&child_pids));
        assert!(!project.has_path("retake/report/results.json"));
    }
}

/// Kills an approval at least `min_kill_count` times, and until it has been both rolled back and committed.
fn assert_killed_approvals_are_atomic(min_kill_count: usize) {
    let project = Project::with_static_site("breakpoints = [{ name = 'small', width = 120, height = 60 }]");
    for name in ["a", "b", "c", "d", "e", "f"] {
        project.write_page(name, "<p>Old</p>");
    }
    project.write_story("again", &["open-a"], json!({})).run_ci();
    for name in ["a", "b", "c", "d", "e", "f"] {
        project.replace_in_file(&format!("site/{name}.html"), "Old", "New");
    }
    project.run_ci();
    let read_baselines = || project.read_files("retake/baselines");
    let (old_baselines, results_json) = (read_baselines(), project.read_file("retake/report/results.json"));
    let reset_project = || {
        project.remove_directory(".retake");
        project.write_file("retake/report/results.json", &results_json);
        for (file, bytes) in &old_baselines {
            project.write_file(&format!("retake/baselines/{file}"), bytes);
        }
    };
    let config = Config::load(&project.resolve_path("retake.toml")).unwrap();
    let (suite, environment) =
        (Suite::load(&config), results::read_results(&ReportLayout::from_config(&config)).unwrap().environment);
    project.run_retake(&["approve"]).assert_exit_code(0);
    let new_baselines = read_baselines();
    assert!(new_baselines != old_baselines);

    // Each kill is sent a seeded random delay after the approval creates one of `stage_paths`.
    let stage_paths = [".retake/store.lock", ".retake/replaced", ".retake/staging.json", ".retake/commit.json"]
        .map(|file| project.resolve_path(file));
    let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let (mut rollback_count, mut commit_count) = (0, 0);
    for iteration in 0..MAX_APPROVAL_KILLS {
        reset_project();
        let mut approve_process = project.build_command(&["approve"]).stdout(Stdio::null()).spawn().unwrap();
        while !stage_paths[iteration % stage_paths.len()].exists() && approve_process.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        let kill_time = Instant::now() + Duration::from_micros(rng.random_range(0..1500));
        while Instant::now() < kill_time {}
        approve_process.kill().unwrap();
        approve_process.wait().unwrap();

        Store::open(&config, &suite, &environment, Mode::Run).unwrap();
        let current_baselines = read_baselines();
        assert!(
            current_baselines == old_baselines || current_baselines == new_baselines,
            "iteration {iteration} left both old and new baselines: {:?}",
            current_baselines.keys()
        );
        assert_eq!(
            project.has_path(".retake/decisions.json"),
            current_baselines == new_baselines,
            "the decision is committed with its baselines"
        );
        *if current_baselines == old_baselines { &mut rollback_count } else { &mut commit_count } += 1;
        if iteration + 1 >= min_kill_count && rollback_count > 0 && commit_count > 0 {
            break;
        }
    }
    assert!(rollback_count > 0 && commit_count > 0, "{rollback_count} old, {commit_count} new");
}

#[test]
fn a_killed_approval_is_atomic() {
    assert_killed_approvals_are_atomic(8);
}

/// Runs `story_count` stories, and kills the browser when the number of captured stories reaches each of
/// `kill_thresholds`. Each kill may fail 15 stories at most, on average.
fn assert_every_story_gets_a_result(story_count: u64, kill_thresholds: &[usize]) {
    let project = Project::with_static_site("breakpoints = [{ name = 'small', width = 64, height = 32 }]");
    project.write_page("0", "<p>Hi</p>").run_ci();
    for number in 1..story_count {
        project.write_story(&number.to_string(), &["open-0"], json!({}));
    }
    let mut process = project.build_command(&["run", "--ci"]).stdout(Stdio::null()).spawn().unwrap();
    let count_captured_stories =
        || fs::read_dir(project.resolve_path("retake/report/screenshots")).map_or(0, Iterator::count);
    // Kills depend on progress, not on time, so their number is independent of the machine's load.
    for &kill_threshold in kill_thresholds {
        // Each captured story restarts the timeout.
        while let captured_count = count_captured_stories()
            && captured_count < kill_threshold
        {
            wait_until("the run to progress", || count_captured_stories() > captured_count);
        }
        list_descendants(process.id()).into_iter().for_each(|pid| send_signal(pid, Signal::SIGKILL));
    }
    let exit_code = process.wait().unwrap().code();
    let results = project.read_results();
    let get_total = |key: &str| results.0["totals"][key].as_u64().unwrap();
    assert_eq!((get_total("stories"), get_total("passed") + get_total("failed")), (story_count, story_count));
    assert!(get_total("passed") >= story_count - 15 * kill_thresholds.len() as u64, "{}", results.0["totals"]);
    assert_eq!(exit_code, Some(i32::from(get_total("failed") > 0)));
    for story in results.0["stories"].as_array().unwrap().iter().filter(|story| story["status"] == "failed") {
        let message = story["actions"][0]["failureMessage"].as_str().unwrap();
        assert!(message.contains("browser") || message.contains("crashed"), "{message}");
    }
}

#[test]
fn every_story_gets_a_result_when_the_browser_is_killed() {
    assert_every_story_gets_a_result(30, &[5]);
}

mod soak {
    use super::*;

    #[test]
    fn an_approval_killed_at_any_point_is_atomic() {
        assert_killed_approvals_are_atomic(MAX_APPROVAL_KILLS);
    }

    #[test]
    fn all_1000_stories_get_a_result_while_the_browser_is_repeatedly_killed() {
        assert_every_story_gets_a_result(1000, &Vec::from_iter((50..1000).step_by(100)));
    }
}
