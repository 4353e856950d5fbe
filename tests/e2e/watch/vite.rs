//! A watch session on a real Vite and React app with lazily loaded routes.

use std::process::Stdio;

use serde_json::json;

use crate::support::{Project, SessionFixture, get_repository_path, reserve_port, wait_for_server};
use retake::sys::process::ProcessGroup;

const ROUTES: [&str; 3] = ["about", "cart", "home"];

fn create_shop_project(port: u16) -> Project {
    let project = Project::empty();
    project.copy_directory(&get_repository_path("tests/apps/vite-shop"), "");
    project.link_node_modules();
    project.write_file(
        "retake.toml",
        format!("baseUrl = 'http://127.0.0.1:{port}'\nnavigationTimeoutMs = 60000\nbreakpoints = ['mobile']"),
    );
    for route in ROUTES {
        let steps =
            json!([{ "kind": "navigate", "path": if route == "home" { "/".into() } else { format!("/{route}") } }]);
        project.write_action(
            route,
            json!({ "steps": steps, "expect": { "anyOf": [{ "role": "heading" }], "timeoutMs": 60000 } }),
        );
        project.write_story(route, &[route], json!({}));
    }
    project.write_file(".gitignore", "node_modules\n.vite\n");
    project
}

#[tokio::main(flavor = "current_thread")]
async fn spawn_vite(project: &Project, port: u16) -> ProcessGroup {
    let mut command = tokio::process::Command::new("node");
    command.args([
        "node_modules/vite/bin/vite.js",
        "--configLoader",
        "native",
        "--host",
        "127.0.0.1",
        "--strictPort",
        "--port",
        &port.to_string(),
    ]);
    ProcessGroup::spawn(command.current_dir(project.root()).stdin(Stdio::null()).stdout(Stdio::null())).unwrap()
}

#[test]
fn a_route_component_reruns_its_stories_and_a_shared_component_reruns_all() {
    let port = reserve_port();
    let project = create_shop_project(port);
    let _vite = spawn_vite(&project, port);
    wait_for_server(port);
    assert_eq!(project.run_ci().format_statuses(), "about:new cart:new home:new");
    project.run_git(&["init", "-q"]).commit_all();
    let mut session = SessionFixture::start_idle(&project);
    let format_statuses = |session: &SessionFixture<'_>| ROUTES.map(|route| session.get_status(route)).join(" ");

    assert_eq!(session.collect_reruns(|| project.replace_in_file("src/routes/Cart.jsx", "64.50", "84.50")), "cart");
    assert_eq!(format_statuses(&session), "pass changed pass");
    assert_eq!(session.collect_reruns(|| project.replace_in_file("src/routes/Cart.jsx", "84.50", "64.50")), "cart");
    assert_eq!(format_statuses(&session), "pass pass pass");
    assert_eq!(
        session.collect_reruns(|| project.replace_in_file("src/Header.jsx", "Shop", "Store")),
        "about cart home"
    );
    assert_eq!(format_statuses(&session), "changed changed changed");
    session.collect_reruns(|| project.replace_in_file("src/Header.jsx", "Store", "Shop"));
    // The cart loads this file, and Vite inlines it in the about page's stylesheet.
    assert_eq!(
        session.collect_reruns(|| project.replace_in_file("src/routes/price.css", "green", "purple")),
        "about cart"
    );
    assert_eq!(format_statuses(&session), "changed changed pass");
    // Only the URL `/` maps to this file, but the server returns it for every route.
    assert_eq!(
        session.collect_reruns(|| project.replace_in_file("index.html", "<body>", "<body >")),
        "about cart home"
    );
    session.collect_reruns(|| project.replace_in_file("index.html", "<body >", "<body>"));
    drop(session);

    project.run_retake(&["run", "--ci", "--changed", "HEAD"]).assert_exit_code(0);
    assert_eq!(project.read_results().format_statuses(), "about:changed cart:changed");
}
