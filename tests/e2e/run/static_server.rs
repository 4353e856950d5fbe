//! The built-in static server serves only the files in its directory.

use std::os::unix::fs::symlink;

use tokio::runtime::Runtime;

use crate::support::{Project, send_get_request};
use retake::app::StaticServer;

const PAGE_HEADERS: &str = "Host: localhost\r\nAccept: text/html";

/// A static server on a site in which each file contains its own path.
struct SiteFixture {
    server: StaticServer,
    _runtime: Runtime,
    _project: Project,
}

impl SiteFixture {
    fn start() -> Self {
        let project = Project::with_static_site("");
        for file in [
            "site/index.html",
            "site/about.html",
            "site/docs/index.html",
            "site/é x.txt",
            "site/.env",
            "site/.git/config",
            "secret",
        ] {
            project.write_file(file, format!("<{file}>"));
        }
        symlink("../secret", project.resolve_path("site/out.txt")).unwrap();
        symlink(".env", project.resolve_path("site/env.txt")).unwrap();
        let runtime = Runtime::new().unwrap();
        let server = runtime.block_on(StaticServer::start(&project.resolve_path("site"))).unwrap();
        Self { server, _runtime: runtime, _project: project }
    }

    fn send_request(&self, path: &str, headers: &str) -> String {
        send_get_request(self.server.url.port().unwrap(), path, headers).unwrap()
    }
}

#[test]
fn the_server_accepts_only_loopback_hosts() {
    let site = SiteFixture::start();
    assert_eq!(site.server.url.host_str(), Some("127.0.0.1"));
    assert!(site.send_request("/", "Host: elsewhere.example").starts_with("HTTP/1.1 403"));
}

#[test]
fn a_page_url_resolves_to_its_file_or_to_the_index() {
    let site = SiteFixture::start();
    for (path, expected) in [
        ("/", "<site/index.html>"),
        ("/about", "<site/about.html>"),
        ("/docs?x=1", "location: /docs/?x=1"),
        ("/%C3%A9%20x.txt", "<site/é x.txt>"),
        ("/orders/7", "<site/index.html>"),
    ] {
        assert!(site.send_request(path, PAGE_HEADERS).contains(expected), "{path}");
    }
}

#[test]
fn dotfiles_missing_files_and_paths_outside_the_directory_are_not_found() {
    let site = SiteFixture::start();
    for path in [
        "/.env",
        "/%2eenv",
        "/.git/config",
        "/../secret",
        "/docs/..%2f..%2fsecret",
        "/out.txt",
        "/env.txt",
        "/gone.html",
        "/%00.txt",
    ] {
        assert!(site.send_request(path, PAGE_HEADERS).starts_with("HTTP/1.1 404"), "{path}");
    }
}

#[test]
fn only_a_page_request_falls_back_to_the_index() {
    let site = SiteFixture::start();
    assert!(site.send_request("/api/orders", "Host: localhost").starts_with("HTTP/1.1 404"));
}

#[test]
fn a_symlink_into_a_package_store_is_served() {
    let project = Project::with_static_site("");
    project.write_file("site/node_modules/.pnpm/ui@1/ui.js", "document.body.append('From the package')");
    project.write_page("a", "<body><script src=node_modules/ui/ui.js></script>");
    symlink(".pnpm/ui@1", project.resolve_path("site/node_modules/ui")).unwrap();
    assert!(!project.run_retake(&["run"]).assert_exit_code(0).stdout.contains("not served"));
    assert!(project.read_text("retake/baselines/open-a/desktop.a11y.yaml").contains("From the package"));
}

#[test]
fn a_symlink_to_outside_the_directory_is_reported() {
    let project = Project::with_static_site("");
    project.write_file("shared/theme.css", "");
    symlink("../shared", project.resolve_path("site/styles")).unwrap();
    project.write_page("b", "<link rel=stylesheet href=styles/theme.css>");
    project
        .run_retake(&["run"])
        .assert_exit_code(0)
        .assert_output_contains("site/styles/theme.css was not served: a symbolic link");
}
