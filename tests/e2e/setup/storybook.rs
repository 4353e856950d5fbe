//! A real Storybook's stories run without any story or action files.

use std::process::Command;

use serde_json::json;

use crate::support::{CommandOutput, Project, TestServer, get_repository_path};
use retake::{
    compare::Image,
    config::Config,
    model::{Mode, Size},
    store::Store,
    suite::Suite,
};

const RED: [u8; 4] = [200, 0, 0, 255];
const GREEN: [u8; 4] = [0, 160, 0, 255];

#[test]
fn stories_are_captured_after_their_play_function_and_fail_when_it_throws() {
    let project = Project::empty();
    let mut build_command = Command::new("npx");
    build_command
        .args(["--no", "--", "storybook", "build", "--quiet", "--output-dir"])
        .arg(project.resolve_path("storybook-static"));
    CommandOutput::from_command(build_command.current_dir(get_repository_path("tests/storybook"))).assert_exit_code(0);
    project.run_retake(&["init"]).assert_exit_code(0).assert_output_contains("a built Storybook");
    project.run_retake(&["run", "--ci"]).assert_exit_code(1);

    let results = project.read_results();
    let expected = "panel--broken-later:failed panel--broken:failed panel--closed:new panel--größe:new panel--opened:new \
                    panel--renamed-then-opened:failed panel--wrong-text:failed";
    assert_eq!(results.format_statuses(), expected);
    for (story, expected_message) in [
        ("panel--broken", "threw while rendering: no such prop"),
        ("panel--broken-later", "bad data"),
        ("panel--wrong-text", "the play function threw: expected 'Open' to be 'Shut'"),
        ("panel--renamed-then-opened", "ran to the end"),
    ] {
        let message = results.get_action(story, 0)["failureMessage"].as_str().unwrap();
        assert!(message.contains(expected_message), "{story}: {message}");
    }
    let read_pixel = |path: &str| Image::decode_png(&project.read_file(path)).unwrap().pixel(600, 100);
    assert_eq!(read_pixel("retake/baselines/panel--closed/desktop.png"), RED);
    assert_eq!(read_pixel("retake/baselines/panel--opened/desktop.png"), GREEN);

    project.write_action("panel--closed", json!({ "steps": [{ "kind": "click", "hint": { "text": "Open" } }] }));
    project.run_retake(&["run", "--ci", "--story", "panel--closed", "--story", "Größe"]).assert_exit_code(0);
    assert_eq!(project.read_results().format_statuses(), "panel--closed:changed panel--größe:pass");
    assert_eq!(read_pixel("retake/report/screenshots/panel--closed/panel--closed.desktop.actual.png"), GREEN);
}

#[test]
fn no_baseline_is_reported_unused_while_the_index_is_unreadable() {
    let server = TestServer::start();
    let project = Project::with_config(&format!("baseUrl = '{}/ui'\nstorybook = true", server.url));
    let build_entry = |id: &str, kind: &str| json!({ "id": id, "title": "Card", "name": id, "type": kind });
    let index =
        json!({ "v": 5, "entries": { "a": build_entry("card--a", "story"), "b": build_entry("card--docs", "docs") } });
    server.serve_content("/ui/index.json", "application/json", index.to_string());
    let png = Image::from_fn(Size { width: 1, height: 1 }, |_, _| RED).encode_png();
    project.write_file("retake/baselines/card--a/desktop.png", png);
    project
        .run_retake(&["list"])
        .assert_exit_code(0)
        .assert_output_contains("Card/card--a")
        .assert_output_contains("1 story");
    project.run_retake(&["prune", "--yes"]).assert_exit_code(0).assert_output_contains("nothing to prune");

    server.serve_content("/ui/index.json", "text/html", "<!doctype html>");
    project.run_retake(&["prune", "--yes"]).assert_exit_code(2).assert_output_contains("not the index of Storybook");
    server.serve_response("/ui/index.json", 500, &[], "Unable to index ./card.stories.js");
    project.run_retake(&["prune", "--yes"]).assert_exit_code(2).assert_output_contains("card.stories.js");
    assert_eq!(project.list_files("retake/baselines"), ["card--a/desktop.png"]);

    let config = Config::load(&project.resolve_path("retake.toml")).unwrap();
    let (current_suite, cached_suite) = (Suite::load(&config), Suite::load_for_review(&config));
    let environment = config.environment_without_browser();
    let store = Store::open(&config, &current_suite, &environment, Mode::Workstation).unwrap();
    assert!(store.find_unused_baselines().unwrap().is_empty());
    assert_eq!(cached_suite.into_validated().unwrap().stories.len(), 1);
}
