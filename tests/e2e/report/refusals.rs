//! An action with `refuse` passes only if its last step is refused for a listed reason.

use serde_json::json;

use crate::support::Project;

#[test]
fn a_refusal_passes_only_with_an_allowed_code_and_no_side_effects() {
    let project = Project::with_static_site("defaultTimeoutMs = 1500");
    // Each side effect repeats for as long as the step waits.
    project.write_file(
        "site/index.html",
        r#"<!doctype html><button id=off disabled>Off</button><button id=on>On</button><button id=gone hidden>Gone</button>
        <input id=fixed readonly><p style="position:relative"><button id=under>Under</button><b style="position:absolute;inset:0"></b></p>
        <script>
        let n = 0;
        const sideEffect = {
          url: () => history.replaceState(null, "", `#${n++}`),
          focus: () => document.body.appendChild(document.createElement("input")).focus(),
          write: () => fetch("/", { method: "POST" }),
          read: () => fetch("/"),
        }[location.search.slice(1)];
        if (sideEffect) setInterval(sideEffect, 50);
        </script>"#,
    );
    let click_step = |selector: &str| json!({ "kind": "click", "hint": { "selector": selector } });
    let cases = [
        ("absent", "", vec![click_step("#none")], "not_found", None),
        ("hidden", "", vec![click_step("#gone")], "hidden", None),
        ("disabled", "read", vec![click_step("#on"), click_step("#off")], "disabled", None),
        ("covered", "", vec![click_step("#under")], "covered", None),
        (
            "fixed",
            "",
            vec![json!({ "kind": "input", "hint": { "selector": "#fixed" }, "value": "x" })],
            "read_only",
            None,
        ),
        (
            "away",
            "",
            vec![click_step("#on"), json!({ "kind": "navigate", "path": "//localhost/" })],
            "off_origin",
            None,
        ),
        ("allowed", "", vec![click_step("#on")], "disabled", Some("should have refused this step as disabled")),
        ("other", "", vec![click_step("#gone")], "disabled", Some("refused as hidden, not as disabled")),
        ("early", "", vec![click_step("#off"), click_step("#on")], "disabled", Some("is disabled")),
        ("url", "url", vec![click_step("#off")], "disabled", Some("(same_url)")),
        ("focus", "focus", vec![click_step("#off")], "disabled", Some("(same_focus)")),
        ("write", "write", vec![click_step("#off")], "disabled", Some("(no_write)")),
    ];
    for (name, side_effect, steps, refusal_code, _) in &cases {
        let steps = [vec![json!({ "kind": "navigate", "path": format!("/?{side_effect}") })], steps.clone()].concat();
        project
            .write_action(name, json!({ "steps": steps, "refuse": [refusal_code], "screenshot": false }))
            .write_story(name, &[name], json!({}));
    }
    project.run_retake(&["run", "--ci", "--workers", "4"]).assert_exit_code(1);
    let results = project.read_results();
    for (name, .., expected_error) in cases {
        let action = results.get_action(name, 0);
        assert_eq!(action["status"], if expected_error.is_some() { "failed" } else { "pass" }, "{action:#}");
        assert!(
            action["failureMessage"].as_str().unwrap_or_default().contains(expected_error.unwrap_or_default()),
            "{action:#}"
        );
    }
    project
        .run_retake(&["summary"])
        .assert_exit_code(1)
        .assert_output_contains("**Result:** 0 delivered, 6 refused, 6 failed, 0 skipped");
}

#[test]
fn an_invalid_refuse_list_is_rejected() {
    let project = Project::with_static_site("");
    project.write_story("absent", &["absent"], json!({}));
    for (refusal_codes, expected_error) in
        [(json!(["sulking"]), "sulking"), (json!([]), "at least one code"), (json!(["hidden"]), "can be refused")]
    {
        project.write_action("absent", json!({ "steps": [{ "kind": "wait", "ms": 1 }], "refuse": refusal_codes }));
        project
            .run_retake(&["list"])
            .assert_exit_code(2)
            .assert_output_contains("absent.json")
            .assert_output_contains(expected_error);
    }
}
