//! Mocks, the request log, navigation, and the full and remote browsers.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};

use super::*;
use retake::{
    model::{CaptureMode, RefusalCode},
    sys::process::ProcessGroup,
};

async fn add_mock(page: &Page, pattern: &str, method: Option<&str>, response: Value) {
    execute_step(page, json!({"kind": "intercept", "pattern": pattern, "method": method, "respond": response}))
        .await
        .unwrap();
}

#[tokio::test]
async fn mocks_apply_to_other_origins_and_workers_and_the_last_takes_precedence() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    server
        .serve_page("/", "")
        .serve_file("/api", "real")
        .serve_file("/worker.js", "fetch('/api').then(response => response.text()).then(postMessage)");
    let page = open_page(&browser, &server, "/").await;
    add_mock(&page, "**/api", Some("get"), json!({"status": 200, "body": "first"})).await;
    add_mock(&page, "**/api", Some("GET"), json!({"status": 201, "body": {"é": 1}})).await;
    add_mock(&page, "**/api", Some("PUT"), json!({"status": 599})).await;
    let other_origin = server.other_origin();
    let responses = run_script(&page, &format!("
        const request = async (...args) => {{ const r = await fetch(...args); return [r.status, r.headers.get('content-type'), await r.text()] }};
        return [await request('/api'), await request('{other_origin}/api', {{method: 'PUT', credentials: 'include', headers: {{'x-token': 1}}}}),
            await request('/api', {{method: 'POST'}}), await new Promise(done => new Worker('/worker.js').onmessage = event => done(event.data))]")).await;
    let body = r#"{"é":1}"#;
    assert_eq!(responses, json!([[201, "application/json", body], [599, null, ""], [200, "text/html", "real"], body]));

    let log = page.read_log();
    let api_requests =
        log.requests.iter().filter(|request| request.url.ends_with("/api") && request.method != "OPTIONS");
    let api_requests: Vec<_> = api_requests.take(3).collect();
    assert_eq!(api_requests.iter().map(|request| request.is_mocked).collect::<Vec<_>>(), [true, true, false]);
    assert_eq!(page.get_response_body(&api_requests[2].id).await.unwrap(), b"real");
}

#[tokio::test]
async fn mocks_apply_under_a_service_worker() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    server.serve_page("/", "").serve_file(
        "/sw.js",
        "onfetch = event => { if (event.request.url.endsWith('/api')) event.respondWith(new Response('cached')) }",
    );
    let page = open_page(&browser, &server, "/").await;
    run_script(&page, "navigator.serviceWorker.register('/sw.js'); await navigator.serviceWorker.ready").await;
    navigate_to(&page, "/").await.unwrap();
    let fetch_script = "return (await fetch('/api')).text()";
    assert_eq!(run_script(&page, fetch_script).await, "cached");
    add_mock(&page, "/api", None, json!({"status": 200, "body": 7})).await;
    assert_eq!(run_script(&page, fetch_script).await, "7");
}

#[tokio::test]
async fn navigation_follows_a_script_redirect() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    server.serve_page("/away", "<script>location = '/end?delay=200'</script>").serve_page("/end", "");
    let page = open_page(&browser, &server, "/away").await;
    assert!(page.url().ends_with("/end?delay=200"), "{}", page.url());
}

#[tokio::test]
async fn networkidle_waits_for_a_fetch_but_not_for_an_event_stream() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    server.serve_page(
        "/",
        "<script>new EventSource('/stream'); fetch('/late?delay=300').then(() => document.title = 'idle')</script>",
    );
    let page = browser.open_page(create_small_page_setup(&server)).await.unwrap();
    execute_step(&page, json!({"kind": "navigate", "path": "/", "waitUntil": "networkidle"})).await.unwrap();
    assert_eq!(run_script(&page, "return document.title").await, "idle");
}

#[tokio::test]
async fn navigation_to_a_fragment_or_a_missing_page_succeeds() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    let page = open_page(&browser, server.serve_page("/", ""), "/").await;
    assert_eq!(navigate_to(&page, "/#part").await, Ok(()));
    assert_eq!(navigate_to(&page, "/missing").await, Ok(()));
}

#[tokio::test]
async fn navigation_to_another_origin_is_refused() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    let page = browser.open_page(create_small_page_setup(&server)).await.unwrap();
    let other_origin = server.other_origin();
    let host = other_origin.trim_start_matches("http://");
    for path in [format!("//{host}/"), format!("/\\{host}/"), format!("/\t/{host}/"), other_origin.clone()] {
        let result = navigate_to(&page, &path).await;
        assert!(matches!(result, Err(PageError::Refused { cause: RefusalCode::OffOrigin, .. })), "{path}: {result:?}");
    }
}

/// Captures the viewport and the full page twice, so that the tab is reused, and then closes `browser`.
async fn assert_captures_work(browser: &Browser) {
    let server = TestServer::start();
    server.serve_page(
        "/",
        "<div id=b style=height:900px></div><script>setTimeout(() => b.style.background = 'lime', 500)</script>",
    );
    for _ in 0..2 {
        let page = open_page_in_mode(browser, &server, "/", CaptureMode::FullPage).await;
        run_script(&page, "onresize = () => b.remove(); open().alert('from a popup')").await;
        assert_eq!(decode_pixels(&take_screenshot(&page).await)(399, 299), GREEN);
        let full_page =
            capture_screenshot(&page, &CaptureOptions { mode: CaptureMode::FullPage, ..Default::default() })
                .await
                .unwrap();
        assert_eq!(decode_pixels(&full_page.png)(399, 899), GREEN);
        browser.release_page(page).await;
    }
    browser.close().await;
}

#[tokio::test]
async fn the_full_chromium_build_captures_pages() {
    let browser =
        Browser::launch_from(retake::browser::find_executable(true).unwrap().to_str().unwrap()).await.unwrap();
    assert_eq!(browser.identity().name, "chromium");
    assert_captures_work(&browser).await;
}

#[tokio::test]
async fn a_remote_browser_is_connected_by_url_and_left_running() {
    let profile_directory = tempfile::tempdir().unwrap();
    let mut command = tokio::process::Command::new(retake::browser::find_executable(false).unwrap());
    command.args(["--headless", "--no-sandbox", "--disable-background-networking", "--remote-debugging-port=0"]);
    // The app's host does not resolve in this browser, as if it ran on another machine.
    command.arg("--host-resolver-rules=MAP 127.0.0.1 ~NOTFOUND");
    command.arg(format!("--user-data-dir={}", profile_directory.path().display())).stderr(Stdio::piped());
    let mut remote_browser = ProcessGroup::spawn(&mut command).unwrap();
    let mut lines = BufReader::new(remote_browser.child.stderr.take().unwrap()).lines();
    let devtools_url = loop {
        if let Some(devtools_url) = lines.next_line().await.unwrap().unwrap().strip_prefix("DevTools listening on ") {
            break devtools_url.to_owned();
        }
    };
    for _ in 0..2 {
        assert_captures_work(&Browser::launch_from(&devtools_url).await.unwrap()).await;
    }
}

#[tokio::test]
async fn a_remote_connection_error_omits_the_token_in_the_url() {
    let server = TestServer::start();
    let url = format!("ws://{}/wrong?token=secret", server.url.trim_start_matches("http://"));
    let error = Browser::launch_from(&url).await.err().unwrap();
    let message = format!("{error:?}");
    assert!(message.contains("cannot reach the browser") && !message.contains("secret"), "{message}");
}
