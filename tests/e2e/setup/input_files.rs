//! Story, action and config files: errors identify invalid ones, and common encodings and layouts are accepted.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{CommandOutput, Project};

const ACTION_PATH: &str = "retake/actions/open.json";
const STORY_PATH: &str = "retake/stories/home.json";
const VALID_ACTION: &str =
    "{\n  \"action\": \"open\",\n  \"steps\": [{ \"kind\": \"navigate\", \"path\": \"/\" }]\n}\n";
const VALID_STORY: &str = "{\n  \"story\": \"Héllo 世界\",\n  \"actions\": [{ \"action\": \"open\" }]\n}\n";

fn create_project() -> Project {
    let project = Project::with_static_site("[database.fixtures]\nthree-links = 'true'");
    project.write_file(ACTION_PATH, VALID_ACTION).write_file(STORY_PATH, VALID_STORY);
    project
}

/// Formats an action file whose third line is `line`.
fn format_action(line: &str) -> String {
    format!("{{\n\"action\": \"open\", \"steps\": [],\n{line}\n}}")
}

/// Formats an action file with one step, whose `fields` start on the third line.
fn format_action_with_step(fields: &str) -> String {
    format!("{{ \"action\": \"open\", \"steps\": [\n{{\n{fields}\n}}] }}")
}

fn format_story(line: &str) -> String {
    format!("{{\n\"story\": \"s\", \"actions\": [{{ \"action\": \"open\" }}],\n{line}\n}}")
}

fn format_story_with_call(fields: &str) -> String {
    format!("{{ \"story\": \"s\", \"actions\": [\n{{\n{fields}\n}}] }}")
}

#[test]
fn an_invalid_file_exits_2_with_its_name_line_and_a_suggestion() {
    let deeply_nested_step = format!("\"kind\": \"intercept\", \"respond\": {}1{}", "[".repeat(200), "]".repeat(200));
    let cases = [
        (ACTION_PATH, format_action(r#""screnshot": false"#), 3, "did you mean `screenshot`?"),
        (ACTION_PATH, format_action(r#""expect": { "anyof": [] }"#), 3, "did you mean `anyOf`?"),
        (ACTION_PATH, format_action(r#""steps": []"#), 3, "`steps` is repeated"),
        (ACTION_PATH, format_action(r#""retry": { "attempts": 9 }"#), 3, "from 1 to 5"),
        (ACTION_PATH, format_action(r#""diff": { "ssimThreshold": 99 }"#), 3, "from 0 to 1"),
        (ACTION_PATH, format_action(r#""mask": [{}]"#), 3, "a hint needs"),
        (ACTION_PATH, format_action(r#""mask": { "text": "x" }"#), 3, "expected a list"),
        (ACTION_PATH, format_action("<<<<<<< HEAD\n=======\n>>>>>>> other"), 3, "merge-conflict"),
        (
            ACTION_PATH,
            format_action_with_step(r#""kind": "clik", "hint": { "text": "x" }"#),
            3,
            "did you mean `click`?",
        ),
        (
            ACTION_PATH,
            format_action_with_step("\"kind\": \"click\",\n\"hint\": { \"selecter\": \"x\" }"),
            4,
            "did you mean `selector`?",
        ),
        (
            ACTION_PATH,
            format_action_with_step("\"kind\": \"navigate\", \"path\": \"/\",\n\"waitUntil\": \"networkIdle\""),
            4,
            "`networkidle`?",
        ),
        (ACTION_PATH, format_action_with_step(r#""kind": "navigate", "path": "home""#), 3, "must start with `/`"),
        (
            ACTION_PATH,
            format_action_with_step("\"kind\": \"wait\",\n\"ms\": \"500\""),
            4,
            "expected a non-negative integer",
        ),
        (ACTION_PATH, format_action_with_step(r#""kind": "wait", "ms": 5001"#), 3, "at most 5000"),
        (ACTION_PATH, format_action_with_step(r#""kind": "click""#), 2, "missing key `hint`"),
        (
            ACTION_PATH,
            format_action_with_step(r#""kind": "type", "value": "${breakpiont}""#),
            2,
            "did you mean `breakpoint`?",
        ),
        (ACTION_PATH, format_action_with_step(&deeply_nested_step), 3, "deeper than the limit"),
        (ACTION_PATH, "{ \"steps\": [],\n\"action\": \"../up\" }".into(), 2, "not a valid action name"),
        (ACTION_PATH, String::new(), 1, "empty"),
        (STORY_PATH, "{\n\"story\": \"s\"\n\"actions\": [] }".into(), 2, "not valid JSON"),
        (STORY_PATH, format_story_with_call(r#""action": "opne""#), 3, "did you mean `open`?"),
        (
            STORY_PATH,
            format_story_with_call(r#""action": "open", "parameters": { "x": "1" }"#),
            3,
            "unknown parameter `x`",
        ),
        (STORY_PATH, format_story(r#""breakpoints": ["moble"]"#), 3, "did you mean `mobile`?"),
        (
            STORY_PATH,
            format_story(r#""breakpoints": [{ "name": "../x", "width": 9, "height": 9 }]"#),
            3,
            "not a valid breakpoint",
        ),
        (
            STORY_PATH,
            format_story(r#""breakpoints": ["mobile", { "name": "Mobile", "width": 9, "height": 9 }]"#),
            3,
            "twice",
        ),
        (STORY_PATH, format_story(r#""fixtures": ["three-link"]"#), 3, "did you mean `three-links`?"),
        (STORY_PATH, format_story(r#""storageState": "logged-in""#), 3, "no story produces it"),
        (STORY_PATH, format_story(r#""needs": ["a"], "produces": ["a"]"#), 3, "home.json → home.json"),
        ("retake.toml", "serve = 'site'\nbreakpionts = []".into(), 2, "did you mean `breakpoints`?"),
        ("retake.toml", "serve = 'site'\n[paths]\nstorys = 'x'".into(), 3, "did you mean `stories`?"),
        ("retake.toml", "serve = 'site'\ncaptureMode = 'fullpage'".into(), 2, "did you mean `fullPage`?"),
        ("retake.toml", "\nbaseUrl = 'localhost:3000'".into(), 2, "must start with http"),
        ("retake.toml", "serve = 'site'\nbreakpoints = [\n'mobile',\n'dektop']".into(), 4, "did you mean `desktop`?"),
        ("retake.toml", "serve = 'site'\n[paths]\nreport = 'retake'".into(), 3, "must not contain each other"),
        ("retake.toml", "serve = 'site'\n[paths]\nreport = 'site'".into(), 3, "does not contain the `serve` directory"),
        (
            "retake.toml",
            "serve = 'site'\n[devServers]\nshutdownGraceMs = 3600001\ncommand = ''".into(),
            3,
            "to 3600000",
        ),
        ("retake.toml", "serve = 'site'\nserve = 'dist'".into(), 2, "duplicate key"),
    ];
    for (file, text, line_number, expected_message) in cases {
        let output = create_project()
            .write_file(file, &text)
            .run_retake(&["list"])
            .assert_exit_code(2)
            .assert_output_contains(&format!("{file}:{line_number}:"))
            .assert_output_contains(expected_message);
        assert_eq!(output.stderr.matches('│').count(), 1, "one mistake must produce one diagnostic: {}", output.stderr);
    }
}

#[test]
fn name_collisions_between_files_are_rejected() {
    create_project()
        .write_file("retake/actions/more/again.json", VALID_ACTION)
        .run_retake(&["list"])
        .assert_exit_code(2)
        .assert_output_contains("also defined in");
    create_project()
        .write_file("retake/stories/more/Home.json", VALID_STORY)
        .run_retake(&["list"])
        .assert_exit_code(2)
        .assert_output_contains("must be unique");
    let duplicate_producer = json!({ "produces": ["x"] });
    create_project()
        .write_story("a", &["open"], duplicate_producer.clone())
        .write_story("b", &["open"], duplicate_producer)
        .run_retake(&["list"])
        .assert_exit_code(2)
        .assert_output_contains("also produced by a.json");
    create_project()
        .write_story("a", &["open", "open"], json!({}))
        .write_story("a.2", &["open"], json!({}))
        .run_retake(&["list"])
        .assert_exit_code(2)
        .assert_output_contains("collide");
}

#[test]
fn story_names_that_collide_after_case_folding_or_normalization_are_rejected() {
    let list_stories = |names: [&str; 2]| {
        let project = create_project();
        project
            .write_story(names[0], &["open", "open"], json!({}))
            .write_story(names[1], &["open"], json!({}))
            .run_retake(&["list"])
    };
    list_stories(["A", "a.2"]).assert_exit_code(2).assert_output_contains("would collide with those of A.json");
    list_stories(["caf\u{e9}", "cafe\u{301}"]).assert_exit_code(2).assert_output_contains("must be unique");
}

#[test]
fn breakpoint_names_that_differ_only_in_case_are_rejected() {
    let breakpoint_fields = |name: &str| json!({ "breakpoints": [{ "name": name, "width": 9, "height": 9 }] });
    let project = create_project();
    project
        .write_story("a", &["open"], breakpoint_fields("wide"))
        .write_story("b", &["open"], breakpoint_fields("wide"))
        .run_retake(&["list"])
        .assert_exit_code(0);
    project
        .write_story("b", &["open"], breakpoint_fields("Wide"))
        .run_retake(&["list"])
        .assert_exit_code(2)
        .assert_output_contains("`Wide` is `wide` in a.json");
}

#[test]
fn an_invalid_file_leaves_no_results_from_an_earlier_run() {
    let project = create_project();
    project
        .write_file("retake/report/results.json", "{}")
        .write_file(STORY_PATH, "{")
        .run_retake(&["run", "--ci"])
        .assert_exit_code(2)
        .assert_output_contains("home.json:1");
    assert!(!project.has_path("retake/report/results.json"));
}

#[test]
fn a_report_directory_with_user_files_is_rejected_and_not_modified() {
    for user_file in ["docs/index.html", "docs/screenshots/v1/home.png", "docs/recordings/demo.mp4"] {
        let project = Project::with_static_site("[paths]\nreport = 'docs'");
        project
            .write_page("a", "")
            .write_file(user_file, "mine")
            .run_retake(&["run"])
            .assert_exit_code(2)
            .assert_output_contains("is not part of a report");
        assert_eq!((project.list_files("docs").len(), project.read_text(user_file).as_str()), (1, "mine"));
    }
}

#[test]
fn an_unrelated_file_in_the_report_directory_is_retained() {
    let project = Project::with_static_site("[paths]\nreport = 'docs'");
    project.write_page("a", "").write_file("docs/notes.md", "mine").run_retake(&["run"]).assert_exit_code(0);
    // Simulates a run that was killed before its first capture.
    project.remove_directory("docs/assets").remove_directory("docs/screenshots");
    project.write_file("docs/traces/a.desktop.zip", "").run_retake(&["run"]).assert_exit_code(0);
    assert_eq!(project.read_text("docs/notes.md"), "mine");
}

#[test]
fn git_ignores_only_auth_state_and_the_report_in_existing_directories() {
    let project = Project::with_static_site("[paths]\nreport = 'out'\nauthState = 'e2e'");
    project
        .write_page("a", "")
        .write_story("a", &["open-a"], json!({ "produces": ["logged-in"] }))
        .write_file("e2e/.gitignore", "*.log");
    std::fs::create_dir(project.resolve_path("out")).unwrap();
    project.run_git(&["init", "-q"]).write_file("e2e/mine.js", "").run_retake(&["run"]).assert_exit_code(0);
    assert_eq!(project.get_git_output(&["status", "-suall", "e2e", "out"]), "?? e2e/.gitignore\n?? e2e/mine.js\n");
    assert!(project.has_path("e2e/a.state.json"));
}

#[test]
fn a_project_with_no_stories_exits_2() {
    Project::with_static_site("").run_retake(&["run", "--ci"]).assert_exit_code(2).assert_output_contains("no stories");
}

#[test]
fn oversized_input_is_rejected_within_memory_and_cpu_limits() {
    let assert_list_fails = |project: &Project| {
        project.run_retake_with_limits("ulimit -d 300000; ulimit -t 20", &["list"]).assert_exit_code(2)
    };
    for file in [STORY_PATH, "retake.toml"] {
        let oversized_project = create_project();
        std::fs::File::create(oversized_project.resolve_path(file)).unwrap().set_len(20 << 30).unwrap();
        assert_list_fails(&oversized_project).assert_output_contains(file).assert_output_contains("limit of 16 MiB");
    }
    let brackets = "[".repeat(200_000);
    assert_list_fails(create_project().write_file(STORY_PATH, format!("{{ \"story\": {brackets}")))
        .assert_output_contains("home.json:1")
        .assert_output_contains("depth");
    assert_list_fails(create_project().write_file("retake.toml", format!("serve = {brackets}")))
        .assert_output_contains("retake.toml:1");
}

fn list_as_json(project: &Project) -> String {
    project.run_retake(&["list", "--json"]).assert_exit_code(0).stdout
}

#[test]
fn byte_order_marks_crlf_and_utf16_are_accepted() {
    let expected_listing = list_as_json(&create_project());
    fn encode_utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect()
    }
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| encode_utf16(text, u16::to_le_bytes),
        |text| encode_utf16(text, u16::to_be_bytes),
    ];
    for encode in encodings {
        let project = create_project();
        for file in [ACTION_PATH, STORY_PATH, "retake.toml"] {
            project.write_file(file, encode(&project.read_text(file)));
        }
        assert_eq!(list_as_json(&project), expected_listing);
    }
}

#[test]
fn comments_and_trailing_commas_are_accepted() {
    let project = create_project();
    for file in [ACTION_PATH, STORY_PATH] {
        project
            .replace_in_file(file, "{\n", "// Why.\n{ \"$schema\": \"../x.json\", /* How. */\n")
            .replace_in_file(file, "}]\n", "},],\n");
    }
    assert_eq!(list_as_json(&project), list_as_json(&create_project()));
}

#[test]
fn editor_temporary_files_are_ignored() {
    let project = create_project();
    project.write_file("retake/stories/._home.json", [0, 5, 22, 7]).write_file("retake/stories/home.json~", "{");
    symlink("nowhere", project.resolve_path("retake/stories/.#home.json")).unwrap();
    assert_eq!(list_as_json(&project), list_as_json(&create_project()));
}

#[test]
fn a_symlinked_directory_is_loaded() {
    let project = create_project();
    project.rename_path("retake/actions", "my açtions");
    symlink("../my açtions", project.resolve_path("retake/actions")).unwrap();
    assert_eq!(list_as_json(&project), list_as_json(&create_project()));
}

#[test]
fn json_output_escapes_control_characters() {
    let project = create_project();
    project
        .write_story("home", &["open"], json!({ "story": "a\u{9b}2J" }))
        .run_retake(&["list", "--json"])
        .assert_exit_code(0)
        .assert_output_contains(r"a\u009b2J");
}

#[test]
fn an_error_writing_the_output_is_reported() {
    let project = create_project();
    let full_device = std::fs::File::create("/dev/full").unwrap();
    CommandOutput::from_command(project.build_command(&["list", "--json"]).stdout(full_device))
        .assert_exit_code(2)
        .assert_output_contains("cannot write the output");
}

#[test]
fn escape_codes_in_a_title_or_an_error_are_never_written_to_the_terminal() {
    let project = create_project();
    project.write_story("loud", &["open"], json!({ "story": "a\u{1b}]0;x\u{7}\u{9b}2J" }));
    assert!(!project.run_retake(&["list"]).assert_exit_code(0).stdout.contains(['\u{1b}', '\u{7}', '\u{9b}']));
    project.write_story("loud", &["open"], json!({ "\u{1b}[2J": 1 }));
    assert!(!project.run_retake(&["list"]).assert_exit_code(2).stderr.contains('\u{1b}'));
}
