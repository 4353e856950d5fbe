//! An app or browser failure fails one story, with an error that names the cause, and does not affect later stories.

use std::process::Command;

use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::Pid,
};
use retake::browser::screenshot_viewport;

use super::*;
use crate::support::Project;

async fn assert_browser_works(browser: &Browser, server: &TestServer) {
    server.serve_page("/fine", "<body style=background:lime>");
    let page = open_page(browser, server, "/fine").await;
    assert_eq!(decode_pixels(&take_screenshot(&page).await)(5, 5), GREEN);
    browser.release_page(page).await;
}

#[tokio::test]
async fn a_failed_capture_reports_its_cause() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    server
        .serve_page("/spin", "<script>for (;;);</script>")
        .serve_page("/stuck", "<img src=/never>")
        .serve_page("/loop", "");
    server.serve_page("/spin-later", "<script>onload = () => setTimeout(() => { for (;;); }, 1500)</script>");
    let cases = [
        ("/spin", "infinite loop"),
        ("/spin-later", "infinite loop"),
        ("/never", "/never"),
        ("/stuck", "still waiting for http"),
        ("/loop?status=302&h=location:%23again", "a redirect loop"),
        ("/loop?h=content-disposition:attachment", "is a download"),
    ];
    let (server, browser, timeout) = (&server, &browser, Duration::from_secs(6));
    let stories = cases.map(|(path, expected_cause)| async move {
        let page = browser
            .open_page(PageSetup {
                default_timeout: timeout,
                navigation_timeout: timeout,
                ..create_small_page_setup(server)
            })
            .await
            .unwrap();
        let story = async {
            navigate_to(&page, path).await?;
            capture_screenshot(&page, &CaptureOptions::default()).await
        };
        let error = story.await.expect_err(path).to_string();
        assert!(error.contains(expected_cause), "{path}: {error}");
        // The screenshot may fail on such a page, but the call must return.
        let _ = screenshot_viewport(&page).await;
        browser.release_page(page).await;
    });
    futures::future::join_all(stories).await;
    assert_browser_works(browser, server).await;
}

#[tokio::test]
async fn navigations_during_a_capture_do_not_fail_it() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    // Settling cannot detect that a `BroadcastChannel` message is pending.
    server.serve_page(
        "/",
        "<script>const [inbox, outbox] = [new BroadcastChannel('c'), new BroadcastChannel('c')];
        const remaining = +location.search.slice(1); let messageCount = remaining * 3;
        inbox.onmessage = () => messageCount-- > 0 ? outbox.postMessage(0) : location.search = remaining - 1;
        remaining ? onload = () => outbox.postMessage(0) : document.body.style.background = 'lime'</script>",
    );
    let page = browser.open_page(create_small_page_setup(&server)).await.unwrap();
    execute_step(&page, json!({"kind": "navigate", "path": "/?25", "waitUntil": "commit"})).await.unwrap();
    while decode_pixels(&take_screenshot(&page).await)(5, 5) != GREEN {}
    assert!(page.url().ends_with("?0"));
}

#[tokio::test]
async fn the_console_log_is_limited_in_line_count_and_line_length() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    let script = "for (let i = 0; i < 3000; i++) console.error('line', i, 'x'.repeat(i == 2999 ? 1e6 : 1))";
    server.serve_page("/", &format!("<script>{script}</script>"));
    let console = open_page(&browser, &server, "/").await.read_log().console;
    assert!(console.len() <= 1000);
    assert!(console.iter().any(|line| line.text.starts_with("line 2999") && line.text.len() < 10_000));
}

#[tokio::test]
async fn many_dialogs_and_tabs_do_not_break_a_page() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    server.serve_page("/popup", "<script>alert('from a popup')</script>").serve_page(
        "/",
        "<script>
        for (let i = 0; i < 20; i++) open('/popup');
        let confirmCount = 0; for (let i = 0; i < 50; i++) confirmCount += confirm('Sure?');
        onbeforeunload = event => event.preventDefault();
        Object.assign(document.createElement('a'), {href: '/popup', download: 'file'}).click();
        if (!confirmCount) setTimeout(() => document.body.style.background = 'lime', 500)</script>",
    );
    let page = open_page(&browser, &server, "/").await;
    assert_eq!(decode_pixels(&take_screenshot(&page).await)(5, 5), GREEN);
    execute_step(&page, json!({"kind": "type", "value": "a"})).await.unwrap();
    navigate_to(&page, "/missing").await.unwrap();
    browser.release_page(page).await;
    assert_browser_works(&browser, &server).await;
}

#[tokio::test]
async fn tabs_over_the_limit_are_closed_and_never_block_their_opener() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    server.serve_page("/popup", "<script>alert('from a popup')</script>");
    server.serve_page("/", "<script>var tabs = Array.from({ length: 20 }, () => open('/popup'))</script>");
    let page = open_page(&browser, &server, "/").await;
    let tab_count_script = "const countOpenTabs = () => tabs.filter(tab => !tab.closed).length;
        while (countOpenTabs() > 8) await new Promise(done => setTimeout(done, 20));
        return countOpenTabs()";
    assert_eq!(run_script(&page, tab_count_script).await, 8);
}

/// Launches a browser, and returns it with the ID of its process group.
async fn launch_with_process_group(project: &Project) -> (Browser, Pid) {
    let wrapper = project.write_browser_wrapper("echo $$ > \"$0.pid\"");
    let browser = Browser::launch_from(wrapper.to_str().unwrap()).await.unwrap();
    (browser, Pid::from_raw(project.read_text("browser.sh.pid").trim().parse().unwrap()))
}

fn kill_renderers(process_group: Pid) {
    let output = Command::new("ps").args(["-A", "-ww", "-o", "pid=", "-o", "pgid=", "-o", "args="]).output().unwrap();
    for line in String::from_utf8_lossy(&output.stdout).lines().filter(|line| line.contains("--type=renderer")) {
        let ids: Vec<_> = line.split_whitespace().take(2).map(|id| Pid::from_raw(id.parse().unwrap())).collect();
        if ids[1] == process_group {
            // A spare renderer may have exited already.
            let _ = kill(ids[0], Signal::SIGKILL);
        }
    }
}

#[tokio::test]
async fn a_crashed_tab_is_replaced() {
    let (server, project) = (TestServer::start(), Project::empty());
    let (browser, process_group) = launch_with_process_group(&project).await;
    let page = open_page(&browser, &server, "/").await;
    let (script_result, ()) = tokio::join!(page.evaluate_expression("window.pending = new Promise(() => {})"), async {
        kill_renderers(process_group)
    });
    assert_eq!(script_result, Err(PageError::Crashed));
    assert_eq!(navigate_to(&page, "/").await, Err(PageError::Crashed));
    browser.release_page(page).await;
    assert_browser_works(&browser, &server).await;
}

#[tokio::test]
async fn a_killed_browser_is_replaced() {
    let (server, project) = (TestServer::start(), Project::empty());
    let (browser, process_group) = launch_with_process_group(&project).await;
    let (page, idle_page) = (open_page(&browser, &server, "/").await, open_page(&browser, &server, "/").await);
    browser.release_page(idle_page).await;
    let (navigation_result, ()) =
        tokio::join!(navigate_to(&page, "/never"), async { killpg(process_group, Signal::SIGKILL).unwrap() });
    assert_eq!(navigation_result, Err(PageError::BrowserDisconnected));
    browser.release_page(page).await;
    assert_browser_works(&browser, &server).await;
}

#[tokio::test]
async fn launching_a_non_browser_executable_reports_its_name() {
    let error = format!("{:?}", Browser::launch_from("false").await.err().unwrap());
    assert!(error.contains("cannot start the browser false"), "{error}");
}
