//! Captures of full pages and single elements, masks, hover and scrolling.

use super::*;
use retake::{compare::Image, model::CaptureMode, suite::Hint};

fn get_png_size(png: &[u8]) -> (u32, u32) {
    let Size { width, height } = Image::decode_png(png).unwrap().size();
    (width, height)
}

#[tokio::test]
async fn a_very_tall_page_is_captured_to_its_last_row_without_a_viewport_resize() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    server.serve_page("/", "<div style='height:100vh; background:red'></div><div style='height:29699px; background:blue'></div>
        <div style='height:1px; background:lime'></div><div style='position:fixed; bottom:0; padding:5px; background:white'></div>
        <p class=mask style='position:absolute; top:4990px; margin:0; padding:10px'></p>
        <script>var seen = new Set(); onresize = () => seen.add('resize');
        (function poll() { seen.add(innerWidth + 'x' + innerHeight); requestAnimationFrame(poll) })(); scrollTo(0, 500)</script>");
    let page = open_page_in_mode(&browser, &server, "/", CaptureMode::FullPage).await;
    let options =
        CaptureOptions { mode: CaptureMode::FullPage, masks: vec![Hint::from_selector(".mask")], element: None };
    let screenshot = capture_screenshot(&page, &options).await.unwrap();
    assert_eq!((get_png_size(&screenshot.png), screenshot.origin), ((400, 30_000), (0.0, -500.0)));
    let get_pixel = decode_pixels(&screenshot.png);
    assert_eq!([299, 300, 29_998, 29_999].map(|y| get_pixel(50, y)), [RED, BLUE, BLUE, GREEN]);
    assert_eq!(
        [295, 595, 4989, 4990, 5009, 5010].map(|y| get_pixel(5, y)),
        [WHITE, BLUE, BLUE, MAGENTA, MAGENTA, BLUE]
    );
    assert_eq!(run_script(&page, "return [[...seen], scrollY]").await, json!([["400x300"], 500]));
}

#[tokio::test]
async fn a_page_taller_than_the_size_limit_fails_its_capture() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    server.serve_page("/", "<body style=height:9000000px>");
    let page = open_page_in_mode(&browser, &server, "/", CaptureMode::FullPage).await;
    let options = CaptureOptions { mode: CaptureMode::FullPage, ..Default::default() };
    let error = capture_screenshot(&page, &options).await.unwrap_err().to_string();
    assert!(error.contains("400×9000000, which exceeds the limit"), "{error}");
}

#[tokio::test]
async fn a_mask_covers_the_visible_part_of_its_element() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    let style = "<style>.m { width: 100px; height: 100px; background: red } .over { top: 0; width: 50px; height: 100px; background: lime }
        dialog { margin: 0; padding: 0; border: 0; outline: 0 }</style>";
    for (html, expected_left, expected_right) in [
        ("<div class=m style='border-radius:50px; opacity:.5'></div>", MAGENTA, MAGENTA),
        ("<dialog id=d><div class=m></div></dialog><script>d.showModal()</script>", MAGENTA, MAGENTA),
        ("<div class=m></div><dialog id=d class=over></dialog><script>d.showModal()</script>", GREEN, MAGENTA),
        ("<div class=over style='position:fixed; pointer-events:none'></div><div class=m></div>", GREEN, MAGENTA),
        ("<div class=over style=position:fixed></div><div class=m style=position:relative></div>", MAGENTA, MAGENTA),
        ("<div class=m></div><div class=over style='position:absolute; z-index:-1'></div>", MAGENTA, MAGENTA),
        ("<div class=m></div><div class=over style='position:absolute; background:none'></div>", MAGENTA, MAGENTA),
        ("<div style='width:50px; overflow:auto'><div class=m></div></div>", MAGENTA, WHITE),
        ("<div style='width:50px; overflow:auto'><div class=m style=position:absolute></div></div>", MAGENTA, MAGENTA),
        (
            "<div style=height:900px></div><div class=m></div><div style=height:900px></div><script>scrollTo(0, 900)</script>",
            MAGENTA,
            MAGENTA,
        ),
    ] {
        server.serve_page("/", &format!("{style}{html}"));
        let page = open_page(&browser, &server, "/").await;
        let unmasked = take_screenshot(&page).await;
        let options = CaptureOptions {
            masks: vec![Hint::from_selector(".m"), Hint::from_selector(".absent")],
            ..Default::default()
        };
        let get_pixel = decode_pixels(&capture_screenshot(&page, &options).await.unwrap().png);
        assert_eq!([get_pixel(0, 0), get_pixel(99, 99)], [expected_left, expected_right], "{html}");
        assert_ne!(get_pixel(100, 100), MAGENTA, "{html}");
        assert!(take_screenshot(&page).await == unmasked, "the mask was not removed from {html}");
        browser.release_page(page).await;
    }
}

#[tokio::test]
async fn an_element_capture_includes_all_of_its_scrollable_content() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    let content = "<div style='height:990px; background:blue'></div><div style='height:10px; background:lime'></div>";
    let scroller =
        format!("<div id=e class=s style='width:200px; height:100px; overflow:auto; outline:0'>{content}</div>");
    let fixed_bar = "<div style='position:fixed; bottom:0; width:100%; height:50px; background:red; z-index:9'></div>";
    for html in [
        format!("{fixed_bar}{scroller}<p style='height:50px; background:red'>"),
        format!("<div style=height:700px></div><div id=e style=width:200px>{content}</div>{fixed_bar}"),
        format!("<div style='height:80px; overflow:hidden'>{scroller}</div>"),
        format!("<div style='position:fixed; inset:0; display:grid; place-content:center'>{scroller}</div>"),
        format!("<dialog id=d>{scroller}</dialog><script>d.showModal()</script>"),
        format!(
            "<div id=e style='width:200px; height:100px; display:flex; flex-direction:column'><div class=s style='flex:1; overflow:auto'>{content}</div></div>"
        ),
    ] {
        server.serve_page("/", &format!("{html}<script>document.querySelector('.s')?.scrollTo(0, 40)</script>"));
        let page = open_page(&browser, &server, "/").await;
        let screenshot_before = take_screenshot(&page).await;
        let state_script = "return [document.querySelector('.s')?.scrollTop, scrollY, e.offsetHeight]";
        let state_before = run_script(&page, state_script).await;
        let png = capture_screenshot(
            &page,
            &CaptureOptions { element: Some(Hint::from_selector("#e")), ..Default::default() },
        )
        .await
        .unwrap()
        .png;
        assert_eq!(get_png_size(&png), (200, 1000), "{html}");
        let get_pixel = decode_pixels(&png);
        assert!((0..990).all(|y| get_pixel(199, y) == BLUE) && get_pixel(0, 999) == GREEN, "{html}");
        assert_eq!(run_script(&page, state_script).await, state_before, "{html}");
        assert!(take_screenshot(&page).await == screenshot_before, "the page was not restored: {html}");
        browser.release_page(page).await;
    }
}

#[tokio::test]
async fn hover_state_persists_until_the_page_navigates() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    server.serve_page("/", "<style>a { display: block; height: 300px; background: red }
        @media (hover: hover) and (pointer: fine) { a { background: lime } } a:hover { background: blue }</style><a href=/?again></a>");
    let page = open_page(&browser, &server, "/").await;
    let hover = json!({"kind": "hover", "hint": {"selector": "a"}});
    let click = json!({"kind": "click", "hint": {"selector": "a"}});
    let navigate = json!({"kind": "navigate", "path": "/"});
    for (step, expected_color) in [(&navigate, GREEN), (&hover, BLUE), (&navigate, GREEN), (&click, GREEN)] {
        execute_step(&page, step.clone()).await.unwrap();
        // Chromium updates the hover state asynchronously after a layout.
        run_script(&page, "await new Promise(done => setTimeout(done, 150))").await;
        assert_eq!(decode_pixels(&take_screenshot(&page).await)(5, 5), expected_color, "after {step}");
    }
}

#[tokio::test]
async fn wheel_and_keys_scroll_the_same_distance_in_both_capture_modes() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    let inner_scroller = "<div id=i style='height:90px; overflow:auto'><p style=height:900px></div>";
    let key_step = |value: &str| json!({"kind": "type", "value": value});
    let wheel_step = json!({"kind": "scroll", "direction": "down", "amount": 200});
    let cases = [
        ("", wheel_step.clone(), 200),
        ("", key_step("PageDown"), 262),
        ("", key_step("Space"), 262),
        ("", key_step("ArrowDown"), 40),
        (inner_scroller, wheel_step.clone(), 0),
        ("<body style=overflow:hidden>", wheel_step.clone(), 0),
        ("<script>onkeydown = event => event.preventDefault()</script>", key_step("End"), 0),
        ("<input id=f><script>f.focus()</script>", key_step("Space"), 0),
    ];
    // The mode is the outer loop, since a tab is reused only within one mode.
    for mode in [CaptureMode::Viewport, CaptureMode::FullPage] {
        for (html, step, expected_scroll_y) in &cases {
            server.serve_page("/", &format!("{html}<div style=height:2000px></div>"));
            let page = open_page_in_mode(&browser, &server, "/", mode).await;
            take_screenshot(&page).await;
            execute_step(&page, step.clone()).await.unwrap();
            take_screenshot(&page).await;
            assert_eq!(run_script(&page, "return scrollY").await, *expected_scroll_y, "{step} on {html} in {mode:?}");
            browser.release_page(page).await;
        }
    }
}
