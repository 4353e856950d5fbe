//! A capture is flaky if its content varies, and only then.

use serde_json::json;

use super::build_navigate_step;
use crate::support::Project;

#[test]
fn repeat_flag_detects_content_that_differs_between_loads() {
    let project = Project::with_static_site("");
    project
        .write_page("same", "<h1>Same</h1>")
        .write_page("dice", "<h1>Dice</h1><p id=roll></p><script>roll.textContent = crypto.randomUUID()</script>");
    project.run_retake(&["run", "--repeat", "3"]).assert_exit_code(0).assert_output_contains("flaky");
    let results = project.read_results();
    assert_eq!(results.format_statuses(), "dice:changed same:new");
    assert_eq!(
        (&results.get_action("dice", 0)["flaky"], &results.get_action("dice", 0)["flake"]["mask"]),
        (&json!(true), &json!("#roll"))
    );
    let baseline = project.read_file("retake/baselines/open-dice/desktop.png");
    project.run_retake(&["approve"]).assert_exit_code(0).assert_output_contains("it is flaky");
    assert_eq!(project.read_file("retake/baselines/open-dice/desktop.png"), baseline);
}

#[test]
fn a_composited_layer_passes_at_any_initial_raster_scale_and_hover_is_preserved() {
    let project = Project::with_static_site("");
    let html = "<p id=p style='margin:200px; width:99px; will-change:transform; scale:2'>Some text</p>
        <div style='position:fixed; top:700px; left:1200px; padding:2px' onmouseleave='p.remove()'></div>";
    let steps = json!([build_navigate_step("/a.html"), { "kind": "wait", "ms": 200 }, { "kind": "hover", "hint": { "selector": "div" } }]);
    project.write_page("a", html).write_action("open-a", json!({ "steps": steps })).run_ci();
    project.replace_in_file("site/a.html", "scale:2", "scale:1").replace_in_file(
        "site/a.html",
        "<div",
        "<div onmouseenter='p.style.scale = 2'",
    );
    assert_eq!(project.run_ci().format_statuses(), "a:pass");

    project.remove_directory("retake/baselines");
    project.run_ci();
    assert!(project.read_text("retake/baselines/open-a/desktop.a11y.yaml").contains("Some text"));
    assert_eq!(project.replace_in_file("site/a.html", "scale:1", "scale:2").run_ci().format_statuses(), "a:pass");
    assert_eq!(project.replace_in_file("site/a.html", "Some", "Same").run_ci().format_statuses(), "a:changed");
}

#[test]
fn a_blinking_element_is_flaky_in_either_state_and_passes_when_masked() {
    let project = Project::with_static_site("");
    let blink_script = "setInterval(() => sign.style.visibility = sign.style.visibility ? '' : 'hidden', 500)";
    project.write_page("a", &format!("<h1>Shop</h1><p id=sign>Open</p><script>{blink_script}</script>")).run_ci();
    let results = project.run_ci();
    assert_eq!(
        (results.format_statuses().as_str(), &results.get_action("a", 0)["flake"]["mask"]),
        ("a:changed", &json!("#sign"))
    );
    project
        .write_action("open-a", json!({ "steps": [build_navigate_step("/a.html")], "mask": [{ "selector": "#sign" }] }))
        .run_ci();
    project.run_retake(&["approve"]).assert_exit_code(0);
    assert_eq!(project.run_ci().format_statuses(), "a:pass");
}
