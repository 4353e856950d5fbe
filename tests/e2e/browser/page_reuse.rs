//! A reused page has the same state as a new one, and storage state is shared only when requested.

use super::*;

/// Reads all state that could leak into a page from an earlier story.
const READ_STATE_SCRIPT: &str = "return {
    cookies: document.cookie, local: {...localStorage}, session: {...sessionStorage}, name,
    databases: await indexedDB.databases(), caches: await caches.keys(),
    workers: (await navigator.serviceWorker.getRegistrations()).length,
    files: await Array.fromAsync((await navigator.storage.getDirectory()).keys()),
    locks: (await navigator.locks.query()).held.length,
    history: history.length, state: history.state, referrer: document.referrer, scrollY,
    hovered: !!document.querySelector(':hover'), focused: document.hasFocus(),
    response: await (await fetch('/response')).text(), width: innerWidth,
    clipboard: (await navigator.permissions.query({name: 'clipboard-read'})).state,
}";

#[tokio::test]
async fn no_state_leaks_from_one_story_to_the_next() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    server.serve_page("/", "<style>h1:hover { color: red }</style><h1 style=height:900px>Home</h1>");
    server
        .serve_file("/response", "real")
        .serve_file("/worker.js", "")
        .serve_page("/framed", "<script>localStorage.a = 1</script>");
    let new_page = open_page(&browser, &server, "/").await;
    let (expected_state, expected_screenshot) =
        (run_script(&new_page, READ_STATE_SCRIPT).await, take_screenshot(&new_page).await);
    browser.release_page(new_page).await;

    let write_script = "() => { localStorage.late = sessionStorage.late = name = 1; document.cookie = 'late=1' }";
    let unload_script = format!(
        "for (const type of ['pagehide', 'unload', 'beforeunload', 'visibilitychange']) addEventListener(type, {write_script}, true)"
    );
    let other_origin = server.other_origin();
    for (mutation_script, should_reuse_tab) in [
        ("document.cookie = 'a=1; max-age=999'; localStorage.a = sessionStorage.a = name = 1", true),
        (&unload_script, true),
        (&format!("setInterval({write_script})"), true),
        ("await new Promise(done => indexedDB.open('db').onsuccess = done); await caches.open('c')", true),
        ("await (await navigator.storage.getDirectory()).getFileHandle('f', {create: true})", true),
        ("await new Promise(held => navigator.locks.request('l', () => new Promise(held)))", true),
        ("history.pushState(1, '', '/a'); history.pushState(2, '', '/'); scrollTo(0, 200)", true),
        ("new Worker(URL.createObjectURL(new Blob(['setInterval(() => indexedDB.open(`w`))'])))", true),
        ("await navigator.serviceWorker.register('/worker.js')", false),
        ("open('/framed')", false),
        (
            &format!(
                "await new Promise(onload => document.body.append(Object.assign(document.createElement('iframe'), {{src: '{other_origin}/framed', onload}})))"
            ),
            false,
        ),
    ] {
        let page = browser
            .open_page(PageSetup {
                variant: crate::support::create_variant(500, 200),
                ..create_small_page_setup(&server)
            })
            .await
            .unwrap();
        navigate_to(&page, "/").await.unwrap();
        execute_step(
            &page,
            json!({"kind": "intercept", "pattern": "**/response", "respond": {"status": 200, "body": 1}}),
        )
        .await
        .unwrap();
        run_script(&page, mutation_script).await;
        let tab_id = page.tab_id().to_owned();
        browser.release_page(page).await;

        let next_page = open_page(&browser, &server, "/").await;
        assert_eq!(run_script(&next_page, READ_STATE_SCRIPT).await, expected_state, "after {mutation_script}");
        assert!(
            take_screenshot(&next_page).await == expected_screenshot,
            "the screenshot differs after {mutation_script}"
        );
        assert_eq!(next_page.tab_id() == tab_id, should_reuse_tab, "tab reuse after {mutation_script}");
        browser.release_page(next_page).await;
    }
}

#[tokio::test]
async fn a_static_file_is_cached_until_the_cache_is_invalidated() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    server
        .serve_page("/", "<script src='/app.js?h=cache-control:max-age=999'></script>")
        .serve_file("/app.js", "var version = 1");
    for _ in 0..2 {
        browser.release_page(open_page(&browser, &server, "/").await).await;
    }
    assert_eq!(server.get_request_count("/app.js"), 1);

    server.serve_file("/app.js", "var version = 2");
    browser.invalidate_cache();
    assert_eq!(run_script(&open_page(&browser, &server, "/").await, "return version").await, 2);
}

#[tokio::test]
async fn a_cacheable_api_response_is_requested_again_by_the_next_story() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    server.serve_page("/", "").serve_file("/me.json", "{count}");
    for expected_count in 1..=2 {
        let page = open_page(&browser, &server, "/").await;
        let fetch_script = "return (await fetch('/me.json?h=cache-control:max-age=999')).json()";
        assert_eq!(run_script(&page, fetch_script).await, expected_count);
        browser.release_page(page).await;
    }
}

#[tokio::test]
async fn an_image_without_a_file_extension_is_requested_again_by_the_next_story() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    server.serve_page("/", "").serve_file("/avatar", "<svg xmlns='http://www.w3.org/2000/svg'/>");
    let load_script = "const image = new Image(); image.src = '/avatar?h=content-type:image/svg%2Bxml';
        await image.decode().catch(() => {})";
    for expected_count in 1..=2 {
        let page = open_page(&browser, &server, "/").await;
        run_script(&page, load_script).await;
        assert_eq!(server.get_request_count("/avatar"), expected_count);
        browser.release_page(page).await;
    }
}

#[tokio::test]
async fn storage_state_is_restored_once_for_every_origin() {
    let (server, browser) = (TestServer::start(), launch_browser().await);
    server.serve_page("/", "").serve_page("/sso", "<script>localStorage.sso = 'yes'</script>");
    server.serve_page("/login", "<script>localStorage.token = 'é'</script><iframe src={other}/sso></iframe>");
    let producer = open_page(&browser, &server, "/login?h=set-cookie:id=7;HttpOnly").await;
    run_script(&producer, "document.cookie = 'theme=dark; expires=' + new Date(Date.now() + 36e5).toUTCString()").await;
    let storage = producer.read_storage_state().await.unwrap();
    browser.release_page(producer).await;
    assert_eq!(storage.origins.len(), 2, "{storage:?}");

    let consumer =
        browser.open_page(PageSetup { storage: storage.clone(), ..create_small_page_setup(&server) }).await.unwrap();
    navigate_to(&consumer, "/").await.unwrap();
    let inherited = consumer.read_storage_state().await.unwrap();
    assert_eq!(inherited.origins, storage.origins);
    assert!(inherited.cookies.iter().any(|cookie| cookie.name == "id" && cookie.http_only));
    assert_eq!(run_script(&consumer, "return [localStorage.token, history.length]").await, json!(["é", 2]));

    run_script(&consumer, "localStorage.clear()").await;
    navigate_to(&consumer, "/").await.unwrap();
    assert_eq!(
        run_script(&consumer, "return localStorage.length").await,
        0,
        "the cleared storage must not be restored"
    );
}
