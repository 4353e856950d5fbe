//! Step behavior that Playwright parity does not cover: masks, landmarks, drags, near matches, limits and evidence.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    browser::{execute_step, launch_browser},
    support::{WAIT_TIMEOUT, create_page_setup, evaluate_expression},
};
use retake::{
    browser::{Browser, Page, PageError, wait_for_visible},
    model::{DriverRoute, RefusalCode},
    suite::{Hint, Point},
};

/// The timeout for steps that are expected to fail.
const SHORT_TIMEOUT: Duration = Duration::from_millis(100);

async fn launch_with_html(html: &str, timeout: Duration) -> (Browser, Page) {
    let browser = launch_browser().await;
    let page = browser.open_page(create_page_setup("http://127.0.0.1/", timeout)).await.unwrap();
    evaluate_expression(&page, &format!("window.log = []; document.body.setHTMLUnsafe({})", json!(html))).await;
    (browser, page)
}

async fn click_hint(page: &Page, hint: Value) -> Result<(), PageError> {
    execute_step(page, json!({ "kind": "click", "hint": hint })).await
}

#[tokio::test]
async fn aria_snapshots_omit_passwords_and_masked_text() {
    let html = r#"<label>Password <input type=password value=SECRET></label>
        <table><tr><td>Updated <span class=m>SECRET</span><td><input type=password value=SECRET></table>
        <label>Token <input class=m value=SECRET placeholder=SECRET></label>
        <a class=m href=/SECRET aria-label=SECRET>SECRET</a>
        <ul class=m><li id=item>SECRET</ul><button aria-labelledby=item>Remove</button>
        <x-a><template shadowrootmode=open><p class=m><slot></slot></p></template><b>SECRET</b></x-a>"#;
    let (browser, page) = launch_with_html(html, WAIT_TIMEOUT).await;
    let expected = r#"- text: Password
- textbox "Password"
- table:
  - rowgroup:
    - row "Updated":
      - cell "Updated"
      - cell:
        - textbox
- text: Token
- textbox "Token"
- link
- list
- button "Remove"
- paragraph"#;
    assert_eq!(page.take_aria_snapshot(&[Hint::from_selector(".m")]).await.unwrap(), expected);
    browser.close().await;
}

#[tokio::test]
async fn position_prefers_a_match_in_its_landmark() {
    let html = "<body><div onclick='log.push(event.target.id)'><header><button id=header>Save</button></header>
        <main><button id=main>Save</button></main><div role=dialog hidden><button>Save</button></div>
        <div role=dialog><button id=modal>Save</button></div></div>";
    let (browser, page) = launch_with_html(html, WAIT_TIMEOUT).await;
    for position in ["main", "modal", "header", "footer"] {
        click_hint(&page, json!({ "text": "Save", "position": position })).await.unwrap();
    }
    assert_eq!(evaluate_expression(&page, "log").await, json!(["main", "modal", "header", "header"]));
    browser.close().await;
}

#[tokio::test]
async fn a_point_hint_clicks_its_coordinates() {
    let html = "<canvas id=canvas onclick='log.push(id)' style='position:fixed;left:400px;top:300px'></canvas>";
    let (browser, page) = launch_with_html(html, WAIT_TIMEOUT).await;
    click_hint(&page, json!({ "point": { "x": 410, "y": 320 } })).await.unwrap();
    assert_eq!(evaluate_expression(&page, "log").await, json!(["canvas"]));
    let input_record = page.input_record();
    assert_eq!(
        (input_record.route, input_record.pointer_path),
        (Some(DriverRoute::CdpMouse), vec![Point { x: 410.0, y: 320.0 }])
    );
    browser.close().await;
}

#[tokio::test]
async fn a_drag_reaches_a_target_that_is_offscreen_or_appears_late() {
    let html = r#"<div id=card draggable=true ondragstart="setTimeout(() => bin.hidden = false)">Card</div>
        <div style="height:2000px"></div>
        <div id=bin hidden ondragover="event.preventDefault()" ondrop="this.append(' has it')">Bin</div>"#;
    let (browser, page) = launch_with_html(html, WAIT_TIMEOUT).await;
    execute_step(&page, json!({ "kind": "drag", "hint": { "text": "Card" }, "to": { "text": "Bin" } })).await.unwrap();
    wait_for_visible(&page, &[Hint::from_selector("#none"), Hint::from_selector("text=Bin has it")], WAIT_TIMEOUT)
        .await
        .unwrap();
    browser.close().await;
}

#[tokio::test]
async fn a_drag_to_a_point_moves_a_slider() {
    let (browser, page) = launch_with_html("<input type=range id=volume value=50>", WAIT_TIMEOUT).await;
    let target = json!({ "point": { "x": 700, "y": 20 } });
    execute_step(&page, json!({ "kind": "drag", "hint": { "role": "slider" }, "to": target })).await.unwrap();
    assert_eq!(evaluate_expression(&page, "volume.value").await, "100");
    browser.close().await;
}

#[tokio::test]
async fn a_refused_step_dispatches_no_events_and_changes_neither_focus_nor_scroll() {
    let html = "<input id=first><input id=fixed readonly><input id=off disabled><input id=gone hidden>
        <div style='height:2000px'></div><input id=under><div style='height:2000px'></div>
        <dialog id=note style='position:fixed'><input></dialog>";
    let (browser, page) = launch_with_html(html, SHORT_TIMEOUT).await;
    let listener_script = "for (const type of ['pointerdown', 'keydown', 'input', 'focusin']) \
        addEventListener(type, () => log.push(type), true)";
    evaluate_expression(&page, &format!("note.showModal(); {listener_script}")).await;
    let before = page.get_focus_state().await.unwrap();
    let refusals = [
        ("input", "#fixed", RefusalCode::ReadOnly),
        ("input", "#off", RefusalCode::Disabled),
        ("input", "#gone", RefusalCode::Hidden),
        ("input", "#under", RefusalCode::Covered),
        ("click", "#off", RefusalCode::Disabled),
        ("click", "#first", RefusalCode::Covered),
    ];
    for (kind, selector, expected) in refusals {
        let mut step = json!({ "kind": kind, "hint": { "selector": selector } });
        if kind == "input" {
            step["value"] = "SECRET".into();
        }
        let error = execute_step(&page, step).await.unwrap_err();
        assert!(matches!(error, PageError::Refused { cause, .. } if cause == expected), "{selector}: {error:?}");
        assert!(!error.to_string().contains("SECRET"));
        assert_eq!(page.input_record().route, None);
    }
    assert!(matches!(click_hint(&page, json!({ "text": "nowhere" })).await, Err(PageError::NotFound(_))));
    assert_eq!(page.get_focus_state().await.unwrap(), before);
    assert_eq!(evaluate_expression(&page, "[log, scrollY]").await, json!([[], 0]));

    evaluate_expression(&page, "note.close(); first.focus()").await;
    assert_ne!(page.get_focus_state().await.unwrap(), before);
    browser.close().await;
}

#[tokio::test]
async fn input_steps_record_their_route() {
    let html = "<input type=password><input type=date>";
    let (browser, page) = launch_with_html(html, WAIT_TIMEOUT).await;
    let fill_field = |selector, value| {
        execute_step(&page, json!({ "kind": "input", "hint": { "selector": selector }, "value": value }))
    };
    fill_field("[type=password]", "SECRET").await.unwrap();
    assert_eq!((page.input_record().route, page.input_record().is_password), (Some(DriverRoute::CdpKeyboard), true));
    fill_field("[type=date]", "2026-01-02").await.unwrap();
    assert_eq!((page.input_record().route, page.input_record().is_password), (Some(DriverRoute::PageScript), false));
    browser.close().await;
}

#[tokio::test]
async fn an_invalid_value_is_omitted_from_the_error() {
    let (browser, page) = launch_with_html("<input type=date>", WAIT_TIMEOUT).await;
    let step = json!({ "kind": "input", "hint": { "selector": "input" }, "value": "SECRET" });
    let error = execute_step(&page, step).await.unwrap_err().to_string();
    assert_eq!(error, "input takes only a date in HTML's format, which this value is not");
    browser.close().await;
}

#[tokio::test]
async fn an_upload_finds_a_hidden_input_inside_its_target() {
    let (browser, page) = launch_with_html("<p id=zone>Drop<input type=file hidden></p>", WAIT_TIMEOUT).await;
    execute_step(&page, json!({ "kind": "upload", "hint": { "selector": "#zone" }, "files": ["LICENSE"] }))
        .await
        .unwrap();
    assert_eq!(evaluate_expression(&page, "zone.lastChild.files[0].name").await, "LICENSE");
    browser.close().await;
}

#[tokio::test]
async fn a_hint_with_no_match_reports_near_matches() {
    let html = "<h1>Your account</h1><button><b>Save changes</b></button><a href=#>Sign in</a>
        <button hidden>Delete account</button><p class=price-tag data-testid=total>Free delivery</p>
        <input id=email-address placeholder=Email>";
    let (browser, page) = launch_with_html(html, WAIT_TIMEOUT).await;
    let cases = [
        (json!({ "role": "button", "text": "Save changed" }), Some(r#"button "Save changes""#)),
        (json!({ "role": "button", "text": "Sign in" }), Some(r#"link "Sign in""#)),
        (json!({ "role": "button", "text": "Delete" }), Some(r#"button "Delete account" (hidden)"#)),
        (json!({ "role": "headng" }), Some(r#"heading "Your account""#)),
        (json!({ "text": "Free delivry" }), Some(r#"p "Free delivery""#)),
        (json!({ "text": "Email" }), Some(r#"textbox "Email""#)),
        (json!({ "selector": "#email" }), Some("#email-address")),
        (json!({ "selector": "p.price_tag" }), Some(".price-tag")),
        (json!({ "selector": "[data-testid='totals']" }), Some(r#"[data-testid="total"]"#)),
        (json!({ "selector": "a:has-text('Sign on')" }), Some(r#"link "Sign in""#)),
        (json!({ "text": "Zqxj" }), None),
    ];
    for (hint, expected) in cases {
        let matches = page.find_near_matches(&serde_json::from_value(hint.clone()).unwrap()).await;
        assert_eq!(matches.first().map(String::as_str), expected, "{hint}: {matches:?}");
    }
    browser.close().await;
}

mod soak {
    use proptest::{
        prelude::*,
        strategy::ValueTree,
        test_runner::{RngSeed, TestRunner},
    };

    use super::*;

    const SELECTOR_PATTERN: &str = r#"(p|b|\*|\.a|#a| |>>|>|\+|,|\(|\)|\[|\]|"|'|\\|/|=|:|1|-|:has\(|:not\(|:is\(|:text\(|"a"|:visible|:scope|:near\(|:nth-match\(|:light\(|text=|role=|nth=|xpath=|//|\.\.|\[name|internal:has=|internal:attr=|internal:text=|(?s:.)){1,9}"#;

    #[tokio::test]
    async fn any_selector_is_evaluated_or_returns_a_parse_error() {
        let nested_html = "<p class=a id=a>a <b>b</b></p>".to_owned() + &"<div>".repeat(60);
        let (browser, page) = launch_with_html(&nested_html, WAIT_TIMEOUT).await;
        let mut runner = TestRunner::new(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() });
        let random_selectors = (0..1500).map(|_| SELECTOR_PATTERN.new_tree(&mut runner).unwrap().current());
        let nest_selector = |prefix: &str, depth| format!("{}p{}", prefix.repeat(depth), ")".repeat(depth));
        let extreme_selectors = [
            nest_selector(":not(", 1000),
            nest_selector(":has(", 30),
            nest_selector(":is(", 30),
            "p ".repeat(1_000_000),
            format!("p {}", "div ".repeat(2000)),
            format!("[a={}", "\\aaaaaa".repeat(1000)),
            format!(":{}", "\\aaaaaa".repeat(1000)),
            "/*".repeat(4000),
        ];
        for selector in random_selectors.chain(extreme_selectors) {
            match execute_step(&page, json!({ "kind": "read", "hint": { "selector": selector } })).await {
                Ok(()) | Err(PageError::NotFound(_)) => {}
                Err(error) => {
                    assert!(error.to_string().starts_with("cannot parse the selector"), "{selector:.99}: {error}")
                }
            }
        }
        browser.close().await;
    }
}
