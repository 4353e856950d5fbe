//! A failed step's error message contains no password and no text that its action masks.

use std::time::Duration;

use serde_json::json;

use crate::{
    browser::{TestServer, create_small_page_setup, execute_step, launch_browser, navigate_to},
    support::Project,
};
use retake::browser::{Page, PageSetup};

const PAGE_HTML: &str = "<h1>Token <span class=m>SECRET</span></h1>
    <p class=m title='Token SECRET'>Token SECRET</p>
    <button id=off class=m disabled>Token SECRET</button>
    <div class=m><a id=gone href=/ hidden>Token SECRET</a></div>
    <select class=m aria-label=SECRET><option>SECRET</select>
    <input type=password value='Token SECRET' data-value='Token SECRET'>
    <div style=position:relative><button id=under>Go</button>
    <p class=m style='position:absolute; inset:0; margin:0'>SECRET</p></div>";

/// Opens `PAGE_HTML` with a valid and an invalid mask.
async fn open_masked_page(server: &TestServer) -> Page {
    let browser = launch_browser().await;
    server.serve_page("/", PAGE_HTML);
    let page = browser
        .open_page(PageSetup { default_timeout: Duration::from_secs(1), ..create_small_page_setup(server) })
        .await
        .unwrap();
    navigate_to(&page, "/").await.unwrap();
    let masks = json!([{ "selector": ".m" }, { "selector": "unreadable(" }]);
    page.set_masks(serde_json::from_value(masks).unwrap());
    page
}

#[tokio::test]
async fn near_matches_omit_masked_text_and_passwords() {
    let server = TestServer::start();
    let page = open_masked_page(&server).await;
    for (hint, expected) in [
        (json!({ "text": "Tokens" }), &[r#"heading "Token""#][..]),
        (json!({ "role": "buton" }), &["#off", r#"button "Go""#]),
        (json!({ "selector": "[title='Token secre']" }), &[]),
        (json!({ "selector": "[VALUE='Token secre']" }), &[]),
        (json!({ "selector": "[data-value='Token secre']" }), &[]),
    ] {
        assert_eq!(page.find_near_matches(&serde_json::from_value(hint.clone()).unwrap()).await, expected, "{hint}");
    }
}

#[tokio::test]
async fn actionability_errors_omit_masked_text() {
    let server = TestServer::start();
    let page = open_masked_page(&server).await;
    for (step, expected) in [
        (json!({ "kind": "click", "hint": { "selector": "#off" } }), "#off is disabled"),
        (json!({ "kind": "waitFor", "hint": { "selector": "#gone" } }), "#gone is hidden"),
        (json!({ "kind": "click", "hint": { "selector": "#under" } }), r#"button "Go" is covered by .m"#),
        (
            json!({ "kind": "select", "hint": { "selector": "select" }, "value": "a" }),
            ".m has no such option; it has masked ones",
        ),
    ] {
        let message = execute_step(&page, step).await.unwrap_err().to_string();
        assert!(message.ends_with(expected), "{message}");
    }
}

#[test]
fn a_failed_action_omits_masked_text_from_the_results() {
    let project = Project::with_static_site("");
    project.write_file("site/index.html", PAGE_HTML);
    let steps = json!([{ "kind": "navigate", "path": "/" }, { "kind": "read", "hint": { "text": "Tokens" } }]);
    project.write_action("seek", json!({ "steps": steps, "mask": [{ "selector": ".m" }] })).write_story(
        "seek",
        &["seek"],
        json!({}),
    );
    project.run_retake(&["run", "--ci"]).assert_exit_code(1);
    assert_eq!(project.read_results().get_action("seek", 0)["nearMatches"], json!([r#"heading "Token""#]));
}
