//! Watch sessions with servers that build slowly, write files, import the app's modules, or are unreachable.

use std::{
    fs,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use super::start_app;
use crate::support::{Project, SessionFixture, TestServer, reserve_port, wait_until};
use retake::{
    model::RunEventKind,
    watch::{SessionCommand, SessionEvent},
};

#[test]
fn stories_wait_for_a_slow_build_and_follow_its_source_maps() {
    let project = Project::empty();
    let root = project.root().to_owned();
    // After a change, each build output serves its stale contents for the next three requests.
    let build_outputs = Mutex::new(std::collections::HashMap::new());
    let _app = start_app(&project, "[watch]\nsources = ['src', 'site']", move |path| {
        let read_source = |file: &str| fs::read_to_string(root.join(file)).unwrap();
        let current_contents = match path {
            "/a.bundle.js" | "/b.bundle.js" => {
                let files = [format!("src/{}.js", &path[1..2]), "src/shared.js".into()];
                let source_map = json!({ "sources": files.clone().map(|file| format!("webpack://app/./{file}")), "sourcesContent": files.clone().map(|file| read_source(&file)) });
                let code = files.map(|file| read_source(&file)).join(";");
                format!(
                    "{code}\n//# sourceMappingURL=data:application/json;base64,{}",
                    BASE64_STANDARD.encode(source_map.to_string())
                )
            }
            "/c.css" => read_source("site/c.css"),
            // Like Tailwind, this generates CSS rules from the other source files.
            "/utilities.css" => {
                if read_source("src/a.js").contains("bold") { ".bold{font-weight:700}" } else { "" }.into()
            }
            _ => return None,
        };
        let mut build_outputs = build_outputs.lock().unwrap();
        let (served_contents, stale_request_count) =
            build_outputs.entry(path.to_owned()).or_insert((current_contents.clone(), 0));
        *stale_request_count += usize::from(*served_contents != current_contents);
        if *stale_request_count > 3 || path == "/utilities.css" {
            (*served_contents, *stale_request_count) = (current_contents, 0);
        }
        Some(served_contents.clone())
    });

    project
        .write_file("src/a.js", "document.write('a')")
        .write_file("src/b.js", "document.write('b')")
        .write_file("src/shared.js", "0");
    project.write_page("a", "<script src=/a.bundle.js></script>").write_page("b", "<script src=/b.bundle.js></script>");
    project.write_page("c", "<link rel=stylesheet href=/c.css><p>c").write_file("site/c.css", "p{}");
    project.write_page("d", "<link rel=stylesheet href=/utilities.css><p class=bold>d").run_ci();
    let session = &mut SessionFixture::start_idle(&project);

    assert_eq!(session.collect_reruns(|| project.write_file("src/b.js", "document.write('B')")), "b");
    assert_eq!(session.get_status("b"), "changed");
    assert_eq!(session.collect_reruns(|| project.write_file("site/c.css", "p{color:red}")), "c");
    assert_eq!(session.get_status("c"), "changed");
    assert_eq!(session.collect_reruns(|| project.write_file("src/shared.js", "document.write('!')")), "a b");
    assert_eq!(session.get_status("a"), "changed");
    assert_eq!(session.collect_reruns(|| project.write_file("src/a.js", "document.write('bold')")), "a d");
    assert_eq!(session.get_status("d"), "changed");
}

#[test]
fn a_module_that_the_server_also_runs_reruns_the_pages_that_it_renders() {
    let project = Project::empty();
    let _app = start_app(&project, "[watch]\nsources = ['site', 'server']", |path| {
        (path == "/rendered").then(|| "<p>rendered".into())
    });
    project.write_page("a", "<script src=/money.js></script><script src=/menu.js></script>").write_page("b", "<p>b");
    project.write_action("open", json!({ "steps": [{ "kind": "navigate", "path": "/rendered" }] })).write_story(
        "rendered",
        &["open"],
        json!({}),
    );
    project
        .write_file("site/money.js", "1")
        .write_file("site/menu.js", "1")
        .write_file("server/main.js", "require('../site/money.js')");
    project.write_file("site/menu.test.js", "import './menu.js'");
    let session = &mut SessionFixture::start_idle(&project);
    assert_eq!(session.collect_reruns(|| project.write_file("site/menu.js", "2")), "a");
    assert_eq!(session.collect_reruns(|| project.write_file("site/money.js", "2")), "a rendered");
}

#[test]
fn a_newer_file_change_cancels_a_running_story() {
    let project = Project::empty();
    let _app = start_app(&project, "defaultTimeoutMs = 600000\n[watch]\nsources = ['site']", |_| None);
    project
        .write_page("a", "<p>ready")
        .write_action("await", json!({ "steps": [{ "kind": "waitFor", "hint": { "text": "ready" } }] }));
    project.write_story("a", &["open-a", "await"], json!({})).run_ci();
    let session = &mut SessionFixture::start_idle(&project);

    project.replace_in_file("site/a.html", "ready", "stuck");
    session.wait_for_event(
        |event| matches!(event, SessionEvent::Run(run) if matches!(run.kind, RunEventKind::ActionFinished(_))),
    );
    assert_eq!(session.collect_reruns(|| project.replace_in_file("site/a.html", "stuck", "ready")), "a");
    assert_eq!(session.get_status("a"), "pass");
}

#[test]
fn a_story_that_failed_early_reruns_on_any_file_change() {
    let project = Project::with_static_site("defaultTimeoutMs = 5000");
    project.write_page("a", "<p>a").write_page("b", "<p>b").write_page("c", "<p>c");
    project.write_action(
        "miss",
        json!({ "steps": [{ "kind": "read", "hint": { "text": "absent" } }], "retry": { "attempts": 1 } }),
    );
    project.write_story("a", &["open-a", "miss", "open-b"], json!({}));
    let session = &mut SessionFixture::start_idle(&project);
    assert_eq!(session.get_status("a"), "failed");
    assert_eq!(session.collect_reruns(|| project.replace_in_file("site/b.html", "b", "B")), "a b");
}

#[test]
fn files_written_by_the_app_do_not_cause_an_infinite_rerun_loop() {
    let project = Project::empty();
    let (data_path, visit_count) = (project.resolve_path("data/visits.json"), AtomicUsize::new(0));
    let _app = start_app(&project, "", move |path| {
        if path == "/a.html" {
            fs::write(&data_path, visit_count.fetch_add(1, SeqCst).to_string()).unwrap();
            std::thread::sleep(Duration::from_millis(300));
        }
        None
    });

    project.write_page("a", "<p>a").write_file("data/visits.json", "");
    let session = &mut SessionFixture::start(&project);
    session.wait_for_event(|event| matches!(event, SessionEvent::Notice(text) if text.contains("data/visits.json")));
    session.wait_until_idle();
    session.collect_reruns(|| project.replace_in_file("site/a.html", "<p>", "<p >"));
    assert_eq!(session.list_started_stories(), ["a"]);
}

fn create_project_on_port(port: u16) -> Project {
    let project = Project::with_config(&format!("baseUrl = 'http://127.0.0.1:{port}'"));
    project.write_page("a", "<p>a").write_page("b", "<p>b");
    project
}

fn is_app_down(event: &SessionEvent, port: u16) -> bool {
    matches!(event, SessionEvent::AppDown(reason) if reason.contains(&port.to_string()))
}

#[test]
fn an_unreachable_app_is_reported_once_and_stories_run_when_it_starts() {
    let port = reserve_port();
    let project = create_project_on_port(port);
    let session = &mut SessionFixture::start(&project);
    session.wait_for_event(|event| is_app_down(event, port));
    let _app = TestServer::start_dev_server(project.resolve_path("site"), port, |_| None);
    session.wait_until_idle();
    assert_eq!([session.get_status("a"), session.get_status("b")], ["new", "new"]);
    assert_eq!(session.received_events.iter().filter(|event| is_app_down(event, port)).count(), 1);
}

#[test]
fn an_app_that_stops_during_a_run_fails_no_story_and_they_rerun_when_it_restarts() {
    let port = reserve_port();
    let project = create_project_on_port(port);
    let (should_block, has_blocked) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
    let (handler_should_block, handler_has_blocked) = (should_block.clone(), has_blocked.clone());
    let app = TestServer::start_dev_server(project.resolve_path("site"), port, move |_| {
        if handler_should_block.load(SeqCst) {
            handler_has_blocked.store(true, SeqCst);
            wait_until("the app to be reported as down", || !handler_should_block.load(SeqCst));
        }
        None
    });
    let session = &mut SessionFixture::start_idle(&project);

    should_block.store(true, SeqCst);
    session.send_command(SessionCommand::RerunAll);
    wait_until("a story's request to block", || has_blocked.load(SeqCst));
    drop(app);
    session.wait_for_event(|event| is_app_down(event, port));
    should_block.store(false, SeqCst);
    assert!(session.results.is_empty(), "no story is reported as failed");
    let _app = TestServer::start_dev_server(project.resolve_path("site"), port, |_| None);
    session.wait_until_idle();
    assert_eq!([session.get_status("a"), session.get_status("b")], ["new", "new"]);
}
