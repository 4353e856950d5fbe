//! The causes of a changed capture identify the edit that changed it.

use std::fs;

use serde_json::{Value, json};

use crate::support::{CommandOutput, Project};

fn list_cause_messages(action: &Value) -> Vec<&str> {
    action["causes"].as_array().into_iter().flatten().map(|cause| cause["message"].as_str().unwrap()).collect()
}

const SHOP_HTML: &str = r##"<link rel=stylesheet href=NAME.css>
<nav><a href=#docs>Docs</a> <button>Save</button> <i class=icon></i></nav>
<ul><li><b>Profile</b></li><li><b>Billing</b></li><li><b>Team</b></li></ul>
<div class=card><h2>Tea</h2><p>Green</p></div><div class=card><h2>Coffee</h2><p>Black</p></div>
<table><tr><td>Total</td><td>$64.50</td></tr></table><input aria-label=Code value=A1>
<canvas id=chart width=40 height=20></canvas><script>chart.getContext("2d").fillRect(0, 0, 9, 9)</script>
<script>for (let n = 0; n < 90; n++) document.write(`<h3>Part ${n}</h3>`)</script>"##;

const SHOP_CSS: &str = ":root { --brand: #112233; }
body { font: 16px/1.5 sans-serif; color: #333333; }
a { color: #007bff; }
.card { margin-bottom: 16px; padding: 1em; border: 1px solid #dddddd; }
h2 { font-size: 1.5em; border-bottom: 1px solid; }
button { background: var(--brand); color: white; }
.icon::before { content: 'x'; }";

#[test]
fn each_edit_is_reported_as_the_only_cause_with_its_stylesheet_and_line() {
    // The text to replace, its replacement, the expected message, and the expected stylesheet line.
    let cases = [
        ("#007bff", "#d63384", r#"link "Docs": color #007bff → #d63384"#, Some(3)),
        ("bottom: 16px", "bottom: 24px", ".card: margin-bottom 16px → 24px", Some(4)),
        ("#dddddd", "#ff0000", ".card: border-color #dddddd → #ff0000", Some(4)),
        ("padding: 1em", "padding: 4px 8px", ".card: padding 16px → 4px 8px", Some(4)),
        ("font: 16px", "font: 18px", "body: font-size 16px → 18px", Some(2)),
        ("#333333", "#884400", "body: color #333333 → #884400", Some(2)),
        ("#112233", "#aa2233", r#"button "Save": background-color #112233 → #aa2233"#, Some(1)),
        (
            "color: white",
            "color: white; display: none",
            r#"hidden button "Save": display inline-block → none"#,
            Some(6),
        ),
        ("'x'", "'y'", r#".icon::before: content "x" → "y""#, None),
        ("$64.50", "$84.50", r#"td "Total": text $64.50 → $84.50"#, None),
        ("value=A1", "value=B2", r#"textbox "Code": value A1 → B2"#, None),
        ("<ul>", "<p>Free delivery</p><ul>", r#"added p "Free delivery""#, None),
        ("<nav>", "<p style='height:600px'>Sale</p><nav>", r#"added p "Sale""#, None),
        (
            "<li><b>Profile</b></li><li><b>Billing</b></li><li><b>Team</b></li>",
            "<li><b>Team</b></li><li><b>Profile</b></li><li><b>Billing</b></li>",
            r#"moved li "Team""#,
            None,
        ),
        ("<li><b>Billing</b></li>", "", r#"removed li "Billing""#, None),
        ("0, 0, 9, 9", "0, 0, 19, 9", "#chart: drawn differently", None),
    ];
    let project = Project::with_static_site("");
    let write_case = |index: usize, from: &str, to: &str| {
        let name = format!("case-{index}");
        project.write_page(&name, &SHOP_HTML.replace("NAME", &name).replacen(from, to, 1));
        project.write_file(&format!("site/{name}.css"), SHOP_CSS.replacen(from, to, 1));
    };
    (0..cases.len()).for_each(|index| write_case(index, "", ""));
    project.run_ci();
    cases.iter().enumerate().for_each(|(index, (from, to, ..))| write_case(index, from, to));
    let results = project.run_ci();
    for (index, (.., expected_message, line)) in cases.into_iter().enumerate() {
        let action = results.get_action(&format!("case-{index}"), 0);
        assert_eq!(list_cause_messages(action), [expected_message]);
        assert_eq!(
            action["causes"][0]["source"],
            json!(line.map(|line| format!("case-{index}.css:{line}"))),
            "{expected_message}"
        );
        let region_indices: Vec<_> = (0..action["regions"].as_array().unwrap().len()).collect();
        assert_eq!(action["causes"][0]["regions"], json!(region_indices), "{expected_message}");
    }
}

#[test]
fn a_cause_points_to_the_original_source_file() {
    use base64::{Engine, prelude::BASE64_STANDARD};
    // The source map maps line 1 of the stylesheet to line 12 of another file.
    let source_map =
        BASE64_STANDARD.encode(r#"{"version":3,"sources":["src/_text.scss"],"names":[],"mappings":"AAWA"}"#);
    let project = Project::with_static_site("");
    let write_pages = |color: &str| {
        let rule = format!("p {{ color: {color} }}");
        project.write_page("inline", &format!("\n<style>\n{rule}</style><p>Text</p>"));
        project.write_page("mapped", "<link rel=stylesheet href=built.css><p>Text</p>");
        project.write_file(
            "site/built.css",
            format!("{rule}\n/*# sourceMappingURL=data:application/json;base64,{source_map} */"),
        );
        let inject_script = format!(
            "const s = document.createElement('style'); s.dataset.viteDevId = '/app/a.css'; s.append('{rule}')"
        );
        project.write_page("vite", &format!("<p>Text</p><script>{inject_script}; document.head.append(s)</script>"));
    };
    write_pages("red");
    project.run_ci();
    write_pages("blue");
    let results = project.run_ci();
    for (story, expected_source) in
        [("inline", "inline.html:3"), ("mapped", "src/_text.scss:12"), ("vite", "/app/a.css:1")]
    {
        assert_eq!(results.get_action(story, 0)["causes"][0]["source"], expected_source);
    }
}

#[test]
fn a_cause_is_found_at_the_end_of_a_long_page() {
    // Only the height matters, and a narrow image is much faster to compare.
    let breakpoints = r#"breakpoints = [{ name = "narrow", width = 100, height = 800 }]"#;
    let project = Project::with_static_site(&format!("captureMode = \"fullPage\"\n{breakpoints}"));
    let rows: String = (0..3000).map(|row| format!("<p>Row {row}.</p>")).collect();
    project.write_page("long", &format!("<style>p {{ margin: 0; font: 6px/6px serif }}</style><h1>Title</h1>{rows}"));
    project.run_ci();
    project.replace_in_file("site/long.html", "<p>Row 2900.</p>", "");
    assert_eq!(list_cause_messages(project.run_ci().get_action("long", 0)), [r#"removed p "Row 2900.""#]);
}

#[test]
fn causes_are_limited_to_the_captured_element() {
    let project = Project::with_static_site("captureMode = \"fullPage\"");
    project.write_page(
        "box",
        "<h1>Title</h1><div id=box style='height:50px;overflow:auto'><p style='height:900px'>Top</p><p>End</p></div>",
    );
    project.write_action(
        "open-box",
        json!({ "steps": [{ "kind": "navigate", "path": "/box.html" }], "element": { "selector": "#box" } }),
    );
    project.run_ci();
    project.replace_in_file("site/box.html", "Title", "Other").replace_in_file(
        "site/box.html",
        "<p>End</p>",
        "<p>End</p><p>More</p>",
    );
    assert_eq!(list_cause_messages(project.run_ci().get_action("box", 0)), [r#"added p "More""#]);
}

const SNAPSHOT_PATH: &str = "retake/baselines/open-account/desktop.page.json";

fn run_with_secret(project: &Project) -> CommandOutput {
    CommandOutput::from_command(project.build_command(&["run", "--ci"]).env("CODE", "hush9"))
}

/// Creates a project whose page contains secrets that start with `hush`, and records its baseline.
fn create_account_project() -> Project {
    let project = Project::with_static_site("");
    let html = "<body style='background:url(dot.png?key=hush1)'><h1>Account</h1><img src='dot.png?key=hush2'>\
                <button aria-labelledby=n>x</button><p class=private id=n title=hush3>hush4 <b class=hush5>hush6</b></p>\
                <input type=password value=hush7><input id=code><p hidden>hush8</p>";
    project.write_page("account", html);
    let input_step = json!({ "kind": "input", "hint": { "selector": "#code" }, "value": "${env.CODE}" });
    let steps = json!([{ "kind": "navigate", "path": "/account.html" }, input_step]);
    project.write_action("open-account", json!({ "steps": steps, "mask": [{ "selector": ".private" }] }));
    run_with_secret(&project).assert_exit_code(0);
    project
}

#[test]
fn a_page_snapshot_contains_no_secret() {
    let snapshot = create_account_project().read_text(SNAPSHOT_PATH);
    assert!(snapshot.contains("Account") && snapshot.contains("/dot.png"));
    assert!(!["hush", "127.0.0.1", "localhost"].iter().any(|word| snapshot.contains(word)), "{snapshot}");
}

#[test]
fn a_page_snapshot_is_deterministic() {
    let project = create_account_project();
    let snapshot = project.read_text(SNAPSHOT_PATH);
    fs::remove_dir_all(project.resolve_path("retake/baselines")).unwrap();
    run_with_secret(&project).assert_exit_code(0);
    assert_eq!(project.read_text(SNAPSHOT_PATH), snapshot);
}

#[test]
fn a_truncated_page_snapshot_fails_the_action() {
    let project = create_account_project();
    let snapshot = project.read_text(SNAPSHOT_PATH);
    project.write_file(SNAPSHOT_PATH, &snapshot[..snapshot.len() / 2]);
    run_with_secret(&project).assert_exit_code(1);
    let results = project.read_results();
    assert!(results.get_action("account", 0)["failureMessage"].as_str().unwrap().contains("desktop.page.json"));
}

#[test]
fn a_change_is_reported_without_a_page_snapshot() {
    let project = create_account_project();
    fs::remove_file(project.resolve_path(SNAPSHOT_PATH)).unwrap();
    project.replace_in_file("site/account.html", "Account", "Profile");
    run_with_secret(&project).assert_exit_code(0);
    assert_eq!(project.read_results().format_statuses(), "account:changed");
}

mod soak {
    use std::process::Command;

    use serde::Deserialize;

    use super::*;
    use crate::support::get_repository_path;

    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct SeededEdit {
        name: String,
        directory: String,
        html: String,
        breakpoint: String,
        #[serde(default)]
        css: String,
        #[serde(default)]
        js: String,
        /// A cause's message must contain all of these, and at least one of `element_names` unless that is empty.
        expected_substrings: Vec<String>,
        #[serde(default)]
        element_names: Vec<String>,
    }

    impl SeededEdit {
        fn is_described_by(&self, message: &str) -> bool {
            let message = message.to_lowercase();
            let is_in_message = |substring: &String| message.contains(&substring.to_lowercase());
            self.expected_substrings.iter().all(is_in_message)
                && (self.element_names.is_empty() || self.element_names.iter().any(is_in_message))
        }

        fn write_files(&self, project: &Project, css: &str, js: &str) {
            let format_path = |extension| format!("site/{}/{}.{extension}", self.directory, self.name);
            project
                .write_file(&format_path("html"), &self.html)
                .write_file(&format_path("css"), css)
                .write_file(&format_path("js"), js);
        }
    }

    /// Whether any color channel of any pixel differs by more than two levels.
    fn is_visible(action: &Value) -> bool {
        let read_pixels = |key: &str| image::open(action[key].as_str().unwrap()).unwrap().into_rgb8();
        let is_identical = action["ssimScore"] == 1.0;
        !is_identical
            && read_pixels("baselinePath").iter().zip(read_pixels("actualPath").iter()).any(|(a, b)| a.abs_diff(*b) > 2)
    }

    /// `RETAKE_EDITS` sets the number of edits, and `RETAKE_EDITS_SEED` sets the random seed.
    #[test]
    fn seeded_edits_to_real_apps_are_detected_and_explained() {
        let get_env_or = |name, default_value: &str| std::env::var(name).unwrap_or_else(|_| default_value.into());
        let mut generator = Command::new("node");
        generator.args([get_repository_path("tests/pixels/seeded-edits.mjs"), get_repository_path("node_modules")]);
        generator.arg(retake::browser::find_executable(false).expect("Chromium is installed"));
        generator.args([get_env_or("RETAKE_EDITS_SEED", "1"), get_env_or("RETAKE_EDITS", "56")]);
        let edits: Vec<SeededEdit> =
            serde_json::from_str(&CommandOutput::from_command(&mut generator).assert_exit_code(0).stdout).unwrap();

        let project = Project::with_static_site("");
        for directory in ["startbootstrap-sb-admin-2", "todomvc/examples/react"] {
            project.copy_directory(&get_repository_path("node_modules").join(directory), &format!("site/{directory}"));
        }
        for edit @ SeededEdit { name, directory, breakpoint, .. } in &edits {
            edit.write_files(&project, "", "");
            project.write_action(
                name,
                json!({ "steps": [{ "kind": "navigate", "path": format!("/{directory}/{name}.html") }] }),
            );
            project.write_story(name, &[name], json!({ "breakpoints": [breakpoint] }));
        }
        project.run_ci();
        edits.iter().for_each(|edit| edit.write_files(&project, &edit.css, &edit.js));
        let results = project.run_ci();

        let (mut visible_count, mut top_one_count, mut top_three_count) = (0, 0, 0);
        for edit in &edits {
            let action = results.get_action(&edit.name, 0);
            if action["status"] != "changed" {
                assert!(!is_visible(action), "{}{} is visible, but the capture passed", edit.css, edit.js);
                continue;
            }
            let rank = list_cause_messages(action).iter().position(|message| edit.is_described_by(message));
            println!("{} {rank:?} {:?} {:?}", edit.name, edit.expected_substrings, list_cause_messages(action));
            visible_count += 1;
            top_one_count += usize::from(rank == Some(0));
            top_three_count += usize::from(rank.is_some_and(|rank| rank < 3));
        }
        println!(
            "{} edits, {visible_count} visible, {top_three_count} named in the first three causes, {top_one_count} in the first",
            edits.len()
        );
        assert!(visible_count >= 40 && top_three_count * 100 >= visible_count * 95);
    }
}
