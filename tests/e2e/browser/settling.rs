//! A capture shows the settled page, with identical pixels on every load and no fixed delay in the story.

use futures::{StreamExt, stream};

use super::*;
use retake::{
    compare::{Comparison, Image, compare_images},
    model::CaptureMode,
};

const BOX_HTML: &str = "<style>#b, canvas, img, video, svg, iframe { position: absolute; top: 0; left: 0 }
    #b { width: 100px; height: 100px; background: red }</style>
    <div id=b></div><script>function done() { b.style.background = 'lime' }</script>";

/// Captures each page of `fixture_name` on two loads. Asserts that the images are equal, and green at `point`.
async fn assert_all_pages_green(fixture_name: &str, html_prefix: &str, mode: CaptureMode, point: (u32, u32)) {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    serve_media(&server);
    server
        .serve_page("/late", &format!("{BOX_HTML}<script>setTimeout(done, 700)</script>"))
        .serve_file("/idle.js", "setInterval(() => {}, 50)");
    let (server, browser, options) = (&server, &browser, &CaptureOptions { mode, ..Default::default() });
    let failures = stream::iter(read_fixture_pages(fixture_name)).enumerate().map(|(index, (name, html))| async move {
        let path = format!("/case-{index}");
        server.serve_page(&path, &format!("{html_prefix}{html}"));
        let mut images = Vec::new();
        for _ in 0..2 {
            let page = open_page_in_mode(browser, server, &path, mode).await;
            let screenshot = capture_screenshot(&page, options).await.unwrap_or_else(|error| panic!("{name}: {error}"));
            images.push(screenshot.png);
            browser.release_page(page).await;
        }
        // Video encoding changes colors, so the check has a tolerance.
        let color = decode_pixels(&images[0])(point.0, point.1);
        let is_green = color[0] < 60 && color[1] > 200 && color[2] < 60;
        (!is_green || images[0] != images[1])
            .then(|| format!("{name}: {color:?}, then {:?}", decode_pixels(&images[1])(point.0, point.1)))
    });
    let failures: Vec<_> = failures.buffer_unordered(4).filter_map(std::future::ready).collect().await;
    assert!(failures.is_empty(), "{failures:#?}");
}

#[tokio::test]
async fn delayed_and_animated_content_is_captured_in_its_final_state() {
    assert_all_pages_green("finished.html", BOX_HTML, CaptureMode::Viewport, (50, 50)).await;
}

#[tokio::test]
async fn a_full_page_capture_includes_content_revealed_by_scrolling() {
    assert_all_pages_green("revealed.html", "<div style=height:3000px></div>", CaptureMode::FullPage, (50, 3050)).await;
}

#[tokio::test]
async fn the_caret_is_hidden_in_a_shadow_root_and_the_page_is_restored_afterward() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    server.serve_page("/", "<style>p { animation: a 1s infinite } @keyframes a { to { color: red } }</style><div id=h></div><p>
        <script>const root = h.attachShadow({mode: 'closed'});
        root.innerHTML = '<input style=\"font-size:60px; outline:0; caret-color:red\">'; var field = root.firstChild</script>");
    let page = open_page(&browser, &server, "/").await;
    let unfocused = take_screenshot(&page).await;
    // The caret is visible immediately after each focus.
    for _ in 0..3 {
        run_script(&page, "field.blur(); field.focus()").await;
        assert!(take_screenshot(&page).await == unfocused);
    }
    let state_script =
        "return [field.matches(':focus'), getComputedStyle(field).caretColor, document.getAnimations()[0].playState]";
    assert_eq!(run_script(&page, state_script).await, json!([true, "rgb(255, 0, 0)", "running"]));
}

#[tokio::test]
async fn an_unstable_element_is_reported_with_a_mask_that_stabilizes_it() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    for (html, expected_element, expected_mask) in [
        (
            "<h1>Prices</h1><p class=ticker style=width:90px></p><script>setInterval(() => document.querySelector('p').textContent = Math.random().toFixed(6), 30)</script>",
            "p \"0.",
            ".ticker",
        ),
        (
            "<div><canvas id=c></canvas></div><script>const x = c.getContext('2d'); (function f() { x.fillStyle = '#' + Math.random().toString(16).slice(2, 8); x.fillRect(9, 9, 40, 40); requestAnimationFrame(f) })()</script>",
            "#c",
            "#c",
        ),
    ] {
        server.serve_page("/", html);
        let page = open_page(&browser, &server, "/").await;
        let first = capture_screenshot(&page, &CaptureOptions::default()).await.unwrap();
        assert!(first.is_unstable);
        let regions = loop {
            let [first_image, second_image] =
                [&first.png, &take_screenshot(&page).await].map(|png| Image::decode_png(png).unwrap());
            if let Comparison::Changed { difference, .. } =
                compare_images(&first_image, &second_image, Default::default())
            {
                break difference.regions;
            }
        };
        let flake = find_unstable_element(&page, &first, &regions).await.unwrap();
        assert!(
            flake.element.starts_with(expected_element) && flake.mask.as_deref() == Some(expected_mask),
            "{flake:?}"
        );
        let masked_options =
            CaptureOptions { masks: vec![retake::suite::Hint::from_selector(expected_mask)], ..Default::default() };
        let [first_masked, second_masked] = [
            capture_screenshot(&page, &masked_options).await.unwrap(),
            capture_screenshot(&page, &masked_options).await.unwrap(),
        ];
        assert!(first_masked.png == second_masked.png && !second_masked.is_unstable);
    }
}

#[tokio::test]
async fn the_clock_starts_at_the_frozen_time_and_runs_in_utc_and_english() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    server.serve_page("/", "<script>setTimeout(() => {}, 1900)</script>");
    let page = open_page(&browser, &server, "/").await;
    take_screenshot(&page).await;
    let actual = run_script(&page, "const before = Date.now(); await new Promise(done => setTimeout(done, 20));
        class Later extends Date {}
        return [new Later().toISOString().slice(0, 14), Date().slice(0, 19), new Intl.DateTimeFormat().format(), Date.now() > before,
            Temporal.Now.plainDateISO().toString(), new Date(0).toLocaleString(), navigator.language, new Date().constructor === Date,
            Math.abs(new Event('e').timeStamp - performance.now()) < 1000]").await;
    let expected = json!([
        "2026-01-15T12:",
        "Thu Jan 15 2026 12:",
        "1/15/2026",
        true,
        "2026-01-15",
        "1/1/1970, 12:00:00 AM",
        "en-US",
        true,
        true
    ]);
    assert_eq!(actual, expected);
}
