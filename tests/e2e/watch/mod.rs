//! Tests of watch sessions: which stories a file change reruns, and with which results.

mod consistency;
mod dev_server;
mod impact;
mod vite;

use crate::support::{Project, TestServer};

/// Serves the project's `site` directory, and writes a config with that `baseUrl`, followed by `extra_config`.
/// `handler` can override the response body for a path.
fn start_app(
    project: &Project,
    extra_config: &str,
    handler: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
) -> TestServer {
    let app = TestServer::start_dev_server(project.resolve_path("site"), 0, handler);
    project.write_file("retake.toml", format!("baseUrl = '{}'\n{extra_config}\n", app.url));
    app
}
