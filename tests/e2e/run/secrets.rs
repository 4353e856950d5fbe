//! Environment variables, auth state and API keys are passed to the app, but never written to a file or the output.

use serde_json::json;

use crate::support::Project;

#[test]
fn a_secret_is_passed_to_the_page_and_redacted_from_files_and_output() {
    let project = Project::with_static_site("");
    project.write_page("a", "<input oninput=\"out.textContent = 'Key ' + value; console.error(value); fetch('/x/' + encodeURIComponent(value))\"><p id=out>");
    let steps = json!([{ "kind": "navigate", "path": "/a.html" }, { "kind": "input", "hint": { "role": "textbox" }, "value": "${key}" }]);
    project.write_action(
        "type",
        json!({ "parameters": ["key"], "steps": steps, "expect": { "anyOf": [{ "text": "Key ${env.KEY}" }] } }),
    );
    project.write_action(
        "miss",
        json!({ "steps": [{ "kind": "read", "hint": { "text": "Kay ${env.KEY}" } }], "retry": { "attempts": 1 } }),
    );
    project.write_story(
        "a",
        &[],
        json!({ "actions": [{ "action": "type", "parameters": { "key": "${env.KEY}" } }, { "action": "miss" }] }),
    );
    let output = project.run_retake_with_env("KEY", "hunter2 \"x\"", &["run"]).assert_exit_code(1);
    assert_eq!(project.read_results().get_action("a", 0)["status"], "new");
    assert!(!output.stdout.contains("hunter2"), "{}", output.stdout);
    for file in project.list_files("") {
        assert!(!String::from_utf8_lossy(&project.read_file(&file)).contains("hunter2"), "{file} contains the secret");
    }
    project.run_retake(&["run"]).assert_exit_code(1).assert_output_contains("the environment variable KEY is not set");
}

#[test]
fn auth_state_and_the_api_key_are_redacted_from_baselines_reports_and_output() {
    let project = Project::with_static_site("[api]\nauth.bearer = '${env.KEY}'");
    let display_html = "<a id=link>Files</a><input id=field><p id=who></p><script>
        const { user } = JSON.parse(localStorage.state);
        link.href = '/files?' + document.cookie.slice(4) + user.accessToken;
        [field.value, who.textContent] = [atob('aHVzaC1hcGkta2V5'), user.email];
        console.error('bad token', user.accessToken)</script>";
    let sign_in_html = "<script>const token = () => 'hu' + 'sh' + crypto.randomUUID();
        document.cookie = 'sid=' + token();
        localStorage.state = JSON.stringify({ user: { accessToken: token(), email: 'ada@mail.example.test' } })</script>";
    project.write_page("in", &format!("{sign_in_html}{display_html}")).write_story(
        "in",
        &["open-in"],
        json!({ "produces": ["logged-in"] }),
    );
    project
        .write_page("on", display_html)
        .write_action("miss", json!({ "steps": [{ "kind": "read", "hint": { "text": "Absent" } }] }));
    project.write_story("on", &["open-on", "miss"], json!({ "storageState": "logged-in" }));
    let output = project
        .run_retake_with_env("KEY", "hush-api-key", &["run"])
        .assert_exit_code(1)
        .assert_output_contains("bad token [redacted]");
    assert!(!output.stdout.contains("hush"), "{}", output.stdout);
    for file in project.list_files("retake").iter().filter(|file| !file.starts_with(".auth")) {
        assert!(!String::from_utf8_lossy(&project.read_file(&format!("retake/{file}"))).contains("hush"), "{file}");
    }
    assert!(project.read_text("retake/baselines/open-on/desktop.a11y.yaml").contains("ada@mail.example.test"));
}
