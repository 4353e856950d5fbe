//! The full workflow on third-party apps: record, pass, change, and approve in a terminal.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use axum::{
    Router,
    http::{HeaderValue, header},
    middleware::map_response,
    response::Response,
    routing::get,
};
use tower_http::services::ServeDir;

use crate::support::{Project, ServerThread, Tmux, get_repository_path};

const STYLESHEET_PATH: &str = "/todomvc/examples/react/bower_components/todomvc-common/base.css";
/// The apps link to external fonts and images. This policy restricts every request to loopback.
const LOOPBACK_ONLY_CSP: &str = include_str!("../../apps/loopback-only.csp").trim_ascii();

/// Serves the apps, with an edited stylesheet while `should_serve_edit` is true, and records their baselines.
fn record_real_suite(should_serve_edit: Arc<AtomicBool>) -> (Project, ServerThread) {
    let original_css = std::fs::read_to_string(get_repository_path(&format!("node_modules{STYLESHEET_PATH}"))).unwrap();

    let stylesheet_handler = get(async move || {
        let extra_css = if should_serve_edit.load(Ordering::SeqCst) {
            "#todo-list li.completed label { color: #d63384 }"
        } else {
            ""
        };
        ([(header::CONTENT_TYPE, "text/css")], original_css + extra_css)
    });
    let csp_layer = map_response(async |mut response: Response| {
        response.headers_mut().insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(LOOPBACK_ONLY_CSP));
        response
    });
    let app = Router::new()
        .route(STYLESHEET_PATH, stylesheet_handler)
        .fallback_service(ServeDir::new(get_repository_path("node_modules")))
        .layer(csp_layer);
    let server = ServerThread::start(0, app);
    let suite_directory = get_repository_path("benches/suites/admin");
    let project = Project::with_config(&format!(
        "baseUrl = 'http://127.0.0.1:{}'\nbreakpoints = ['mobile', 'desktop']\n[paths]\nactions = {:?}\nstories = {:?}",
        server.port,
        suite_directory.join("actions"),
        suite_directory.join("stories"),
    ));

    assert_eq!(project.run_ci().0["totals"]["new"], 12);
    (project, server)
}

#[test]
fn an_edit_to_a_real_app_is_approved_with_one_key_and_then_passes() {
    let edit_flag = Arc::new(AtomicBool::new(false));
    let (project, _server) = record_real_suite(edit_flag.clone());
    edit_flag.store(true, Ordering::SeqCst);
    let tmux = Tmux::start_retake(&project, "");
    tmux.wait_for_text("watching")
        .wait_for_text("11 pass  1 changed")
        .wait_for_text("2 to decide")
        .wait_for_text("#d63384");
    tmux.press_keys("a")
        .wait_for_text("1/2 decided")
        .press_keys("a")
        .wait_for_text("12 pass")
        .press_keys("q")
        .wait_for_exit(0);
    let results = project.read_results();
    assert_eq!(results.get_action("todo-react", 2)["review"]["decision"], "approved");
    let results = project.run_ci();
    assert_eq!(results.0["totals"]["passed"], 12, "{:#}", results.0["stories"]);
}

mod soak {
    use super::*;

    #[test]
    fn an_unedited_real_app_passes_ten_times() {
        let (project, _server) = record_real_suite(Arc::default());
        for iteration in 1..=10 {
            let results = project.run_ci();
            assert_eq!(results.0["totals"]["passed"], 12, "iteration {iteration}: {}", results.format_statuses());
        }
    }
}
