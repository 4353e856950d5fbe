//! `retake summary` passes only on intact evidence: any corruption of a real run's evidence makes it fail.

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};

use crate::support::{CommandOutput, Project, parse_json_lines, wait_until};

const FORM_HTML: &str = r#"<button disabled>Pay</button><button onclick="this.textContent='Saved'">Save</button>
    <input type=date id=day><canvas width=50 height=50></canvas>"#;

/// Creates a project with one story of four cases: a navigation, a click, a refusal and a date input.
fn create_shop_project() -> Project {
    let project = Project::with_static_site("defaultTimeoutMs = 1500\nbreakpoints = [\"mobile\"]");
    let button_hint = |text| json!({ "role": "button", "text": text });
    project.write_page("shop", FORM_HTML);
    project.write_action(
        "save",
        json!({ "steps": [{ "kind": "click", "hint": button_hint("Save") }], "expect": { "anyOf": [button_hint("Saved")] } }),
    );
    project.write_action(
        "pay",
        json!({ "steps": [{ "kind": "click", "hint": button_hint("Pay") }], "refuse": ["disabled"] }),
    );
    project.write_action("day", json!({ "steps": [{ "kind": "input", "hint": { "selector": "#day" }, "value": "2026-02-03" }], "screenshot": false }));
    project.write_story("shop", &["open-shop", "save", "pay", "day"], json!({}));
    project
}

/// Returns the shop project after `run --record`.
fn create_recorded_project() -> Project {
    Project::from_cache("evidence", || {
        let project = create_shop_project();
        project.run_retake(&["run", "--ci", "--record"]).assert_exit_code(0);
        project
    })
}

/// Lists each case's video, relative to the report directory.
fn list_videos(project: &Project) -> Vec<String> {
    let rows = parse_json_lines(&project.read_text("retake/report/results.jsonl"));
    rows.iter().map(|row| row["evidence"]["video"].as_str().unwrap().to_owned()).collect()
}

fn duplicate_first_line(lines: &mut Vec<Value>) {
    lines.push(lines[0].clone());
}

/// A copy of the report directory that a test can corrupt.
struct ReportCopy(Project);

impl ReportCopy {
    fn from_project(project: &Project) -> Self {
        let copy = Project::empty();
        copy.copy_directory(&project.resolve_path("retake/report"), "");
        Self(copy)
    }

    fn edit_lines(self, file: &str, edit: impl FnOnce(&mut Vec<Value>)) -> Self {
        let mut lines = parse_json_lines(&self.0.read_text(file));
        edit(&mut lines);
        self.0.write_file(file, lines.iter().map(|line| format!("{line}\n")).collect::<String>());
        self
    }

    fn set_result_field(self, row_index: usize, key: &str, value: Value) -> Self {
        self.edit_lines("results.jsonl", |rows| rows[row_index][key] = value)
    }

    fn edit_bytes(self, file: &str, edit: impl FnOnce(&mut Vec<u8>)) -> Self {
        let mut bytes = self.0.read_file(file);
        edit(&mut bytes);
        self.0.write_file(file, bytes);
        self
    }

    fn replace_in_file(self, file: &str, from: &str, to: &str) -> Self {
        self.0.replace_in_file(file, from, to);
        self
    }

    fn remove_file(self, file: &str) -> Self {
        fs::remove_file(self.0.resolve_path(file)).unwrap();
        self
    }

    #[track_caller]
    fn assert_rejected(&self, expected_message: &str) {
        assert_summary_rejected(self.0.run_retake(&["summary", "."]), expected_message);
    }
}

#[track_caller]
fn assert_summary_rejected(summary: CommandOutput, expected_message: &str) {
    let summary = summary.assert_exit_code(2).assert_output_contains(expected_message);
    assert!(!summary.stdout.contains("**Result:**") && !summary.stdout.contains("PASS"), "{}", summary.stdout);
}

fn probe_video_format(path: &Path) -> String {
    let ffmpeg_output = CommandOutput::from_command(
        Command::new("ffmpeg").args(["-v", "error", "-i"]).arg(path).args(["-f", "null", "-"]),
    )
    .assert_exit_code(0);
    assert_eq!(ffmpeg_output.stderr, "");
    let ffprobe_args = ["-v", "error", "-show_entries", "stream=width,height,pix_fmt", "-of", "csv=p=0"];
    CommandOutput::from_command(Command::new("ffprobe").args(ffprobe_args).arg(path))
        .assert_exit_code(0)
        .stdout
        .trim()
        .to_owned()
}

#[test]
fn a_recorded_run_has_a_valid_video_and_a_trajectory_for_each_case() {
    let project = create_recorded_project();
    let videos = list_videos(&project);
    let recording_directory = videos[1].strip_suffix("/recording.mp4").unwrap();
    assert_eq!(
        project.list_files(&format!("retake/report/{recording_directory}")).join(" "),
        "cursor.jsonl recording.mp4 session.json trajectory.json turn-00001/action.json turn-00001/screenshot.png \
         turn-00002/action.json turn-00002/screenshot.png"
    );
    assert!(
        parse_json_lines(&project.read_text(&format!("retake/report/{recording_directory}/cursor.jsonl")))[0]["x"]
            .is_number()
    );
    videos.iter().for_each(|video| {
        assert_eq!(probe_video_format(&project.resolve_path("retake/report").join(video)), "376,668,yuv420p")
    });
}

#[test]
fn the_summary_of_intact_evidence_lists_each_case() {
    let project = create_recorded_project();
    let video = &list_videos(&project)[1];
    let passing_summary = ReportCopy::from_project(&project)
        .0
        .run_retake(&["summary", ".", "--archive-url", "https://ci.test/a(1)"])
        .assert_exit_code(0);
    passing_summary
        .assert_output_contains("**Result:** 3 delivered, 1 refused, 0 failed, 0 skipped\n\n**Visual:** 0 changed, 3 new\n")
        .assert_output_contains("**Source SHA:** `unknown`")
        .assert_output_contains("| mobile | pay | REFUSED | - | - | - | - | - |")
        .assert_output_contains("| mobile | day | - | - | - | - | PASS | - |")
        .assert_output_contains("| AX | Background | CDP mouse | Refuse (disabled) | Refused (disabled) | steps, same_url, same_focus, no_write | PASS |")
        .assert_output_contains("| Page | Background | Page script | Deliver | Delivered |")
        .assert_output_contains("[4 videos](https://ci.test/a%281%29)")
        .assert_output_contains(&format!("[{video}](https://ci.test/a%281%29)"));
}

#[test]
fn each_case_must_have_one_declaration_and_one_result() {
    let project = create_recorded_project();
    let copy_report = || ReportCopy::from_project(&project);
    let remove_last_line = |lines: &mut Vec<Value>| drop(lines.pop());
    copy_report()
        .edit_lines("cases.jsonl", duplicate_first_line)
        .assert_rejected("shop/open-shop/mobile: duplicate declaration");
    copy_report()
        .edit_lines("results.jsonl", duplicate_first_line)
        .assert_rejected("shop/open-shop/mobile: duplicate result");
    copy_report().edit_lines("results.jsonl", remove_last_line).assert_rejected("shop/day/mobile: missing result");
    copy_report().edit_lines("cases.jsonl", remove_last_line).assert_rejected("shop/day/mobile: undeclared result");
    copy_report()
        .edit_lines("cases.jsonl", remove_last_line)
        .edit_lines("results.jsonl", remove_last_line)
        .assert_rejected("with no declaration or result");
    copy_report()
        .edit_lines("cases.jsonl", Vec::clear)
        .edit_lines("results.jsonl", Vec::clear)
        .assert_rejected("with no declaration or result");
}

#[test]
fn a_contradictory_or_truncated_result_is_rejected() {
    let project = create_recorded_project();
    let copy_report = || ReportCopy::from_project(&project);
    copy_report().set_result_field(0, "observed_behavior", json!("error")).assert_rejected("status, pass, contradicts");
    copy_report().set_result_field(0, "test_status", json!("fail")).assert_rejected("status, fail, contradicts");
    copy_report().set_result_field(0, "test_status", json!("skip")).assert_rejected("status, skip, contradicts");
    copy_report().set_result_field(2, "refusal_code", json!("hidden")).assert_rejected("status, pass, contradicts");
    copy_report().set_result_field(2, "refusal_code", Value::Null).assert_rejected("refusal code contradicts");
    copy_report().set_result_field(2, "refusal_code", json!("bored")).assert_rejected("unknown refusal code \"bored\"");
    copy_report().replace_in_file("cases.jsonl", "disabled", "bored").assert_rejected("unknown refusal code \"bored\"");
    copy_report()
        .set_result_field(1, "passed_oracles", json!(["steps"]))
        .assert_rejected("missing the required oracle `expect`");
    copy_report().set_result_field(1, "oracles", json!(["steps"])).assert_rejected("contradicts its declaration");
    let remove_oracle = |report: ReportCopy, file| report.replace_in_file(file, ",\"no_write\"", "");
    remove_oracle(remove_oracle(copy_report(), "cases.jsonl"), "results.jsonl")
        .assert_rejected("missing the required oracle `no_write`");
    copy_report()
        .edit_bytes("results.jsonl", |bytes| bytes.truncate(bytes.len() - 9))
        .assert_rejected("results.jsonl, line 4: it is truncated");
}

#[test]
fn a_missing_corrupt_or_substituted_video_is_rejected() {
    let project = create_recorded_project();
    let copy_report = || ReportCopy::from_project(&project);
    let videos = list_videos(&project);
    let video = &videos[1];
    copy_report().remove_file(video).assert_rejected("recording.mp4, is missing");
    copy_report().edit_bytes(video, Vec::clear).assert_rejected("it is empty");
    copy_report().edit_bytes(video, |bytes| bytes.truncate(bytes.len() - 1)).assert_rejected("it is truncated");
    copy_report()
        .edit_bytes(video, |bytes| *bytes = project.read_file(&format!("retake/report/{}", videos[0])))
        .assert_rejected("not the one that was recorded");
    copy_report().set_result_field(1, "evidence", json!({})).assert_rejected("required video evidence is missing");
    let first_row = &parse_json_lines(&project.read_text("retake/report/results.jsonl"))[0];
    copy_report()
        .set_result_field(1, "evidence", first_row["evidence"].clone())
        .assert_rejected("not the one that was recorded");
    let external_path = project.resolve_path("retake/report").join(video);
    copy_report()
        .set_result_field(1, "evidence", json!({ "video": external_path }))
        .assert_rejected("is not at recordings/NAME/recording.mp4");
    let symlinked_copy = copy_report().remove_file(video);
    std::os::unix::fs::symlink(&external_path, symlinked_copy.0.resolve_path(video)).unwrap();
    symlinked_copy.assert_rejected("symbolic link");
}

#[test]
fn an_unfinished_recording_session_is_rejected() {
    let project = create_recorded_project();
    let copy_report = || ReportCopy::from_project(&project);
    let session_path = &list_videos(&project)[1].replace("recording.mp4", "session.json");
    copy_report().replace_in_file(session_path, "finalized", "recording").assert_rejected("never reached finalized");
    copy_report().replace_in_file(session_path, "\"clean\"", "\"dirty\"").assert_rejected("cleanup status");
    copy_report().remove_file(session_path).assert_rejected("session.json");
}

#[test]
fn there_must_be_one_environment_record_from_the_same_run_as_the_results() {
    let project = create_recorded_project();
    let copy_report = || ReportCopy::from_project(&project);
    copy_report()
        .edit_lines("environment.jsonl", duplicate_first_line)
        .assert_rejected("exactly one environment record, and there are 2");
    copy_report()
        .edit_lines("environment.jsonl", Vec::clear)
        .assert_rejected("exactly one environment record, and there are 0");
    copy_report().remove_file("environment.jsonl").assert_rejected("exactly one environment record");
    copy_report()
        .edit_lines("environment.jsonl", |lines| lines[0]["checked_at"] = json!("2020-01-01T00:00:00Z"))
        .assert_rejected("different runs");
    copy_report().remove_file("results.json").assert_rejected("results are missing");
}

#[test]
fn a_run_without_record_removes_the_earlier_recordings() {
    let project = create_recorded_project();
    project.run_retake(&["run", "--ci"]).assert_exit_code(0);
    assert!(!project.has_path("retake/report/recordings"));
    project.run_retake(&["summary"]).assert_exit_code(0).assert_output_contains("**Visual:** 0 changed, 0 new");
}

/// Creates a project with a passing report in `out`.
fn create_passing_project() -> Project {
    let project = Project::with_static_site("[paths]\nreport = \"out\"");
    project.write_page("home", "<h1>Home</h1>").run_retake(&["run"]).assert_exit_code(0);
    project
}

#[test]
fn an_aborted_run_never_leaves_an_earlier_passing_summary() {
    let project = create_passing_project();
    let passing_report = project.read_files("out");
    let assert_rejected_after = |run_failing_command: &dyn Fn() -> CommandOutput, expected_message: &str| {
        project.remove_directory("out");
        for (file, bytes) in &passing_report {
            project.write_file(&format!("out/{file}"), bytes);
        }
        project.run_retake(&["summary", "out"]).assert_exit_code(0);
        run_failing_command().assert_exit_code(2);
        assert!(!project.has_path("out/index.html") && !project.has_path("out/junit.xml"));
        assert_summary_rejected(project.run_retake(&["summary", "out"]), expected_message);
    };
    let run_with_file = |file: &str, text: &str| {
        let original_text = project.read_text(file);
        let output = project.write_file(file, text).run_retake(&["run"]);
        project.write_file(file, original_text);
        output
    };
    assert_rejected_after(
        &|| project.run_retake_with_env("RETAKE_BROWSER", project.resolve_path("absent"), &["run"]),
        "environment was not ready",
    );
    assert!(project.read_text("out/summary.md").contains("Environment failure"));
    assert_rejected_after(&|| run_with_file("retake/stories/home.json", "{"), "home.json");
    assert_rejected_after(
        &|| run_with_file("retake.toml", "serve = \"unbuilt\"\n[paths]\nreport = \"out\""),
        "does not exist",
    );
    assert_rejected_after(
        &|| run_with_file("retake.toml", "serv = 1\nserve = \n[paths]\nreport = \"out\""),
        "environment record",
    );
    assert_rejected_after(
        &|| project.run_retake_with_env("PATH", project.resolve_path("site"), &["run", "--record"]),
        "--record needs ffmpeg",
    );
    assert_rejected_after(&|| project.run_retake(&["merge", "absent"]), "environment record");
}

#[test]
fn a_killed_run_has_missing_results_instead_of_the_earlier_passing_summary() {
    let project = create_passing_project();
    project.write_action("linger", json!({ "steps": vec![json!({ "kind": "wait", "ms": 5000 }); 30] }));
    project.write_story("home", &["open-home", "linger"], json!({}));
    let mut process = project.build_command(&["run"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    wait_until("the first result", || {
        let read_file = |name| fs::read_to_string(project.resolve_path(name)).unwrap_or_default();
        read_file("out/cases.jsonl").contains("linger") && read_file("out/results.jsonl").contains('\n')
    });
    process.kill().unwrap();
    process.wait().unwrap();
    assert_summary_rejected(project.run_retake(&["summary", "out"]), "home/linger/desktop: missing result");
}
