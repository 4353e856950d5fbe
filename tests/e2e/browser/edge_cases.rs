//! The page scripts on pages that are very long, never settle, or shadow built-in DOM properties.

use serde_json::json;

use super::{GREEN, TestServer, decode_pixels, launch_browser, open_page, run_script, take_screenshot};
use retake::{
    browser::{CaptureOptions, capture_screenshot, find_unstable_element},
    model::Region,
    suite::Hint,
};

#[tokio::test]
async fn a_form_may_have_fields_named_style_and_children() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    server.serve_page(
        "/",
        "<form style='height:100px; overflow:auto'><input type=hidden name=style><input type=hidden name=children>
        <div style=height:400px></div><div style='height:100px; background:lime'></div></form>",
    );
    let page = open_page(&browser, &server, "/").await;
    let form_options = CaptureOptions { element: Some(Hint::from_selector("form")), ..Default::default() };
    assert_eq!(decode_pixels(&capture_screenshot(&page, &form_options).await.unwrap().png)(0, 499), GREEN);

    let viewport_capture = capture_screenshot(&page, &CaptureOptions::default()).await.unwrap();
    run_script(&page, "setInterval(() => document.querySelector('div').title = Math.random(), 50)").await;
    let flake = find_unstable_element(&page, &viewport_capture, &[Region { x: 0, y: 0, width: 400, height: 100 }])
        .await
        .unwrap();
    assert_eq!(flake.mask.as_deref(), Some("form > div:nth-child(3)"));
}

#[tokio::test]
async fn an_unstable_page_is_captured_despite_endless_pending_work() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    server.serve_page(
        "/",
        "<body style=background:lime><p id=p></p><script>setInterval(() => p.title = Math.random(), 50)</script>",
    );
    let page = open_page(&browser, &server, "/").await;
    take_screenshot(&page).await;
    let endless_work_script = "p.animate({ opacity: 0 }, 60000);
        (function read() { const reader = new FileReader(); reader.onload = read; reader.readAsText(new Blob(['a'])) })()";
    run_script(&page, endless_work_script).await;
    assert_eq!(decode_pixels(&take_screenshot(&page).await)(0, 0), GREEN);
}

#[tokio::test]
async fn a_resize_observer_receives_no_temporary_sizes_during_a_tall_element_capture() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    server.serve_page(
        "/",
        "<div id=e style='height:2000px; background:lime'></div><script>var seen = new Set();
        class Subclass extends ResizeObserver {}
        new Subclass(([{ contentRect }]) => seen.add(contentRect.width)).observe(e);
        (function draw() { e.offsetWidth; requestAnimationFrame(draw) })()</script>",
    );
    let page = open_page(&browser, &server, "/").await;
    let element_options = CaptureOptions { element: Some(Hint::from_selector("#e")), ..Default::default() };
    for _ in 0..3 {
        capture_screenshot(&page, &element_options).await.unwrap();
    }
    assert_eq!(run_script(&page, "return [...seen]").await, json!([400]));

    // The browser's layout at the temporary size is nondeterministic, so this script simulates it.
    let resize_script = "const retake = window[Symbol.for('retake')];
        const waitForPaint = () => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
        retake.suppressResizeEvents();
        for (const width of ['1px', '250px']) { e.style.width = width; await waitForPaint() }
        retake.unfreezePage(null);
        await waitForPaint();
        return [...seen]";
    assert_eq!(run_script(&page, resize_script).await, json!([400, 250]));
}

#[tokio::test]
async fn a_page_without_scripts_or_a_root_element_is_unchanged_by_a_repaint() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    server
        .serve_page("/", "<body style=background:lime>")
        .serve_page("/hidden", "<style>html { display: none }</style>");
    server.serve_page("/bare", "<script>onload = () => document.documentElement.remove()</script>");
    for path in ["/", "/?h=content-security-policy:sandbox", "/hidden", "/bare"] {
        let page = open_page(&browser, &server, path).await;
        let before = take_screenshot(&page).await;
        page.force_repaint().await.unwrap();
        assert!(take_screenshot(&page).await == before, "{path}");
        browser.release_page(page).await;
    }
}

mod soak {
    use retake::browser::{Page, take_page_snapshot};
    use serde_json::Value;

    use super::*;

    /// Large enough that quadratic work far exceeds the command timeout.
    const ROW_COUNT: usize = 20_000;

    async fn open_long_list(server: &TestServer) -> Page {
        let style = "<style>p { display: flex; margin: 0 } time, b { width: 9px; height: 9px }</style>";
        server.serve_page("/", &format!("{style}{}", "<p><time></time><b></b></p>".repeat(ROW_COUNT)));
        open_page(&launch_browser().await, server, "/").await
    }

    #[tokio::test]
    async fn masks_scale_to_a_very_long_list() {
        let server = TestServer::start();
        let (page, masks) = (open_long_list(&server).await, vec![Hint::from_selector("time")]);
        let capture_area: Value = page.call_script("getCaptureArea", json!([masks, null, true])).await.unwrap();
        assert_eq!(capture_area["masks"].as_array().unwrap().len(), ROW_COUNT);
        let snapshot = take_page_snapshot(&page, &CaptureOptions { masks, ..Default::default() }).await.unwrap();
        assert!(snapshot.nodes.iter().any(|node| node.masked));
    }

    #[tokio::test]
    async fn sibling_selectors_scale_to_a_very_long_list() {
        let server = TestServer::start();
        let page = open_long_list(&server).await;
        for (selector, expected_count) in
            [("p:has(+ p)", ROW_COUNT - 1), ("p:has(+ p > b)", ROW_COUNT - 1), (".absent ~ p", 0)]
        {
            let args = json!([Hint::from_selector(selector)]);
            let match_count: usize = page.call_script("(hint => findElements(hint).length)", args).await.unwrap();
            assert_eq!(match_count, expected_count, "{selector}");
        }
    }
}
