//! Tests of the browser layer, driven through the library against small pages on loopback.

mod captures;
mod edge_cases;
mod failures;
mod logging;
mod network;
mod page_reuse;
mod playwright;
mod settling;

use std::time::Duration;

use serde_json::{Value, json};

pub(crate) use crate::support::TestServer;
use crate::support::{create_page_setup, evaluate_expression, get_repository_path};
use retake::{
    browser::{
        Browser, CaptureOptions, LaunchOptions, Page, PageError, PageSetup, capture_screenshot, find_unstable_element,
    },
    model::{CaptureMode, Size},
};

pub(crate) async fn launch_browser() -> Browser {
    Browser::launch(LaunchOptions::default()).await.unwrap()
}

pub(crate) fn create_small_page_setup(server: &TestServer) -> PageSetup {
    PageSetup {
        variant: crate::support::create_variant(400, 300),
        frozen_time: "2026-01-15T12:00:00Z".parse().unwrap(),
        ..create_page_setup(&server.url, Duration::from_secs(30))
    }
}

pub(crate) async fn execute_step(page: &Page, step: Value) -> Result<(), PageError> {
    retake::browser::execute_step(page, &serde_json::from_value(step).unwrap()).await
}

pub(crate) async fn navigate_to(page: &Page, path: &str) -> Result<(), PageError> {
    execute_step(page, json!({"kind": "navigate", "path": path})).await
}

/// Opens a new page and navigates to `path`.
pub(crate) async fn open_page(browser: &Browser, server: &TestServer, path: &str) -> Page {
    open_page_in_mode(browser, server, path, CaptureMode::Viewport).await
}

pub(crate) async fn open_page_in_mode(
    browser: &Browser,
    server: &TestServer,
    path: &str,
    capture_mode: CaptureMode,
) -> Page {
    let page = browser.open_page(PageSetup { capture_mode, ..create_small_page_setup(server) }).await.unwrap();
    navigate_to(&page, path).await.unwrap();
    page
}

/// Runs `body` as the body of an async function in the page's main world.
pub(crate) async fn run_script(page: &Page, body: &str) -> Value {
    evaluate_expression(page, &format!("(async () => {{ {body} }})()")).await
}

pub(crate) async fn take_screenshot(page: &Page) -> Vec<u8> {
    capture_screenshot(page, &CaptureOptions::default()).await.unwrap().png
}

pub(crate) const GREEN: [u8; 3] = [0, 255, 0];
pub(crate) const RED: [u8; 3] = [255, 0, 0];
pub(crate) const BLUE: [u8; 3] = [0, 0, 255];
pub(crate) const WHITE: [u8; 3] = [255; 3];
pub(crate) const MAGENTA: [u8; 3] = [255, 0, 255];

/// Decodes `png` and returns a function from `(x, y)` to that pixel's RGB color.
pub(crate) fn decode_pixels(png: &[u8]) -> impl Fn(u32, u32) -> [u8; 3] + use<> {
    let image = retake::compare::Image::decode_png(png).unwrap();
    move |x, y| image.pixel(x, y)[..3].try_into().unwrap()
}

pub(crate) fn read_fixture(name: &str) -> String {
    std::fs::read_to_string(get_repository_path("tests/fixtures/browser").join(name)).unwrap()
}

/// Reads the name and HTML of each page in a fixture file, where each page follows a line `<!-- name -->`.
pub(crate) fn read_fixture_pages(name: &str) -> Vec<(String, String)> {
    let text = read_fixture(name);
    let pages = text.split("\n<!-- ").skip(1).map(|case| case.split_once(" -->\n").unwrap());
    pages.map(|(name, html)| (name.into(), html.into())).collect()
}

/// Serves the images, font and video that the fixture pages use.
pub(crate) fn serve_media(server: &TestServer) {
    server.serve_file("/green.svg", "<svg xmlns='http://www.w3.org/2000/svg' width='100' height='100'><rect width='100' height='100' fill='lime'/></svg>");
    server.serve_file("/color", "lime").serve_page("/green", "<body style=background:lime>");
    for name in ["green-then-red.gif", "green-then-red.webm"] {
        server.serve_file(
            &format!("/{name}"),
            std::fs::read(get_repository_path("tests/fixtures/browser").join(name)).unwrap(),
        );
    }
    let font_path = "node_modules/startbootstrap-sb-admin-2/vendor/fontawesome-free/webfonts/fa-solid-900.woff2";
    server.serve_file("/icons.woff2", std::fs::read(get_repository_path(font_path)).unwrap());
}
