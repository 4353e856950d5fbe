//! `retake init` and `retake demo`: the files that they write or preserve, and page discovery.

use std::{io::Write, process::Command};

use serde_json::{Value, json};

use crate::support::{CommandOutput, Project, TestServer, get_repository_path, reserve_port};

/// Lists the URL path that each generated action navigates to, sorted.
fn list_action_paths(project: &Project) -> Vec<String> {
    let read_action_path = |file: &String| {
        let action: Value = serde_json::from_slice(&project.read_file(&format!("retake/actions/{file}"))).unwrap();
        action["steps"][0]["path"].as_str().unwrap().to_owned()
    };
    let mut paths: Vec<_> = project.list_files("retake/actions").iter().map(read_action_path).collect();
    paths.sort();
    paths
}

#[test]
fn a_static_site_runs_immediately_after_init_which_preserves_user_settings() {
    let project = Project::empty();
    project.write_file("public/index.html", "<h1>Hello</h1>").write_file(".gitignore", "dist\r\n.retake");
    project.write_file(".vscode/settings.json", "// mine\n{}");
    project
        .run_retake(&["init"])
        .assert_exit_code(0)
        .assert_output_contains("a static site")
        .assert_output_contains("json.schemas");
    assert_eq!(
        project.read_text(".gitignore"),
        "dist\r\n.retake\r\n\r\n# Retake\r\n/retake/report/\r\n/retake/.auth/\r\n"
    );
    assert_eq!(project.read_text(".vscode/settings.json"), "// mine\n{}");
    assert_eq!(project.run_ci().format_statuses(), "home:new");
}

#[test]
fn a_second_init_overwrites_no_file_and_doctor_reports_the_outdated_schema() {
    let project = Project::empty();
    project.write_file("public/index.html", "<h1>Hello</h1>").run_retake(&["init"]).assert_exit_code(0);
    project.replace_in_file("retake.toml", "# breakpoints", "breakpoints").replace_in_file(
        "retake/stories/home.json",
        "The home",
        "Our",
    );
    project.write_file("retake/schemas/story.schema.json", "{}");
    let before = project.read_files("");
    project
        .run_retake(&["init", "--url", "http://localhost:1"])
        .assert_exit_code(0)
        .assert_output_contains("were ignored");
    assert_eq!(project.read_files(""), before);
    project.run_retake(&["doctor"]).assert_output_contains("retake schema story > retake/schemas/story.schema.json");
}

#[test]
fn an_invalid_option_or_package_json_leaves_the_directory_unchanged() {
    let project = Project::empty();
    project.run_retake(&["init", "--url", "ftp://localhost"]).assert_exit_code(2).assert_output_contains("http://");
    project.run_retake(&["init", "--storybook"]).assert_exit_code(2).assert_output_contains("--url");
    project.write_file("package.json", "{ \"scripts\": ");
    project.run_retake(&["init"]).assert_exit_code(2).assert_output_contains("package.json");
    assert_eq!(project.list_files(""), ["package.json"]);
}

#[test]
fn a_crawl_adds_each_page_once_and_skips_links_with_side_effects() {
    let (app, other_server) = (TestServer::start(), TestServer::start());
    let links = [
        "/about",
        "/about/",
        "/about#team",
        "/index.html",
        "/old",
        "/missing",
        "/logout",
        "/items/3/delete",
        "/guide.pdf",
        "/a/b",
        "/a-b",
        "/料金",
        "/about?x=${y}",
        "mailto:a@example.test",
        &other_server.url,
    ];
    let links: String = links.iter().map(|link| format!("<a href='{link}'>link</a>")).collect();
    let menu_script =
        "<script>fetch('/menu').then((r) => r.text()).then((html) => document.body.innerHTML += html)</script>";
    app.serve_content(
        "/",
        "text/html",
        format!("<meta charset=utf-8><title>Shop</title>{links}<a href=/leave data-method=post>x</a>{menu_script}"),
    );
    app.serve_content("/menu", "text/plain", "<a href=/scripted>Scripted</a>");
    app.serve_response("/old", 302, &[("location", "/about")], "");
    app.serve_content(
        "/sitemap.xml",
        "text/xml",
        format!("<urlset><url><loc>{}/unlinked</loc></url></urlset>", other_server.url),
    );
    let mut pages =
        ["/%E6%96%99%E9%87%91", "/a-b", "/a/b", "/about", "/about?x=$%7By}", "/scripted", "/unlinked"].to_vec();
    for page in &pages {
        app.serve_content(page, "text/html", "<h1>A page</h1>");
    }

    let project = Project::empty();
    project
        .run_retake(&["init", "--url", &app.url, "--crawl", "--max-pages", "2"])
        .assert_exit_code(0)
        .assert_output_contains("--max-pages");
    assert_eq!(list_action_paths(&project), ["/", "/unlinked"]);
    project
        .run_retake(&["init", "--crawl"])
        .assert_exit_code(0)
        .assert_output_contains("skipped /missing: the server responded with status 404")
        .assert_output_contains("wrote 6 stories");
    pages.insert(0, "/");
    assert_eq!(list_action_paths(&project), pages);
    project
        .run_retake(&["list"])
        .assert_exit_code(0)
        .assert_output_contains("8 stories")
        .assert_output_contains("Shop");
    let requested_paths = app.list_requested_paths();
    assert!(
        !["/logout", "/items/3/delete", "/leave", "/guide.pdf"]
            .iter()
            .any(|path| requested_paths.contains(&path.to_string()))
    );
    assert_eq!(other_server.list_requested_paths(), [""; 0]);
}

#[test]
fn a_sitemap_index_adds_only_the_pages_that_it_lists() {
    let (app, project) = (TestServer::start(), Project::empty());
    let production_url = format!("http://127.0.0.1:{}", reserve_port());
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let namespace = "xmlns='http://www.sitemaps.org/schemas/sitemap/0.9'";
    write!(gzip, "<urlset {namespace}><url><loc> {production_url}/a?b=1&amp;c=2 </loc></url></urlset>").unwrap();
    app.serve_content("/pages.xml.gz", "application/gzip", gzip.finish().unwrap());
    app.serve_content("/a?b=1&c=2", "text/html", "<a href=/linked>x</a>").serve_content("/linked", "text/html", "x");
    project.write_file(
        "index.xml",
        format!("<sitemapindex><sitemap><loc>{production_url}/pages.xml.gz</loc></sitemap></sitemapindex>"),
    );

    project.run_retake(&["init", "--url", &app.url, "--sitemap"]).assert_exit_code(2).assert_output_contains("404");
    project.run_retake(&["init", "--sitemap", "index.xml"]).assert_exit_code(0);
    assert_eq!(list_action_paths(&project), ["/a?b=1&c=2"]);
}

#[test]
fn the_schemas_accept_real_files_and_reject_invalid_ones() {
    const VALIDATE_SCRIPT: &str = "const [schema, ...files] = process.argv.slice(1).map((text) => JSON.parse(text));
        const check = new (require('ajv'))({ strict: false, logger: false }).compile(schema);
        console.log(files.map((file) => check(file)).join());";
    let project = Project::empty();
    project.run_retake(&["init", "--serve", "."]).assert_exit_code(0);
    let assert_validation = |schema_name: &str, valid_files: Vec<Value>, invalid_files: Vec<Value>| {
        let mut node = Command::new("node");
        node.current_dir(get_repository_path("")).args([
            "-e",
            VALIDATE_SCRIPT,
            &project.read_text(&format!("retake/schemas/{schema_name}.schema.json")),
        ]);
        node.args(valid_files.iter().chain(&invalid_files).map(Value::to_string));
        let expected = [vec!["true"; valid_files.len()], vec!["false"; invalid_files.len()]].concat().join(",");
        assert_eq!(CommandOutput::from_command(&mut node).assert_exit_code(0).stdout.trim(), expected, "{schema_name}");
    };
    let read_real_files = |directory: &str| {
        let directories = [
            get_repository_path("benches/suites/admin").join(directory),
            project.resolve_path("retake").join(directory),
        ];
        let files = directories.iter().flat_map(|directory| ignore::Walk::new(directory).map(Result::unwrap));
        let files = files.filter(|file| file.path().is_file());
        files.map(|file| serde_json::from_slice(&std::fs::read(file.path()).unwrap()).unwrap()).collect()
    };
    let wrap_in_action = |step: Value| json!({ "action": "a", "steps": [step] });
    let invalid_steps = [
        json!({ "kind": "clik" }),
        json!({ "kind": "click" }),
        json!({ "kind": "wait", "ms": 9000 }),
        json!({ "kind": "storybook" }),
    ];
    assert_validation("action", read_real_files("actions"), invalid_steps.map(wrap_in_action).to_vec());
    assert_validation("story", read_real_files("stories"), vec![json!({ "story": "s", "actions": [], "need": [] })]);
    let config = json!({ "serve": ".", "breakpoints": ["mobile", { "name": "wide", "width": 1, "height": 1 }] });
    assert_validation("config", vec![config], vec![json!({ "baseURL": "" }), json!({ "captureMode": "full" })]);
}

#[test]
fn generated_files_refer_to_the_generated_schemas() {
    let project = Project::empty();
    project.run_retake(&["init", "--serve", "."]).assert_exit_code(0);
    for (file, directory) in [("stories/home.json", "stories"), ("actions/screens/visit-home.json", "actions/screens")]
    {
        let generated_file: Value = serde_json::from_slice(&project.read_file(&format!("retake/{file}"))).unwrap();
        assert!(
            project.resolve_path("retake").join(directory).join(generated_file["$schema"].as_str().unwrap()).is_file()
        );
    }
}

#[test]
fn the_demo_produces_changes_and_never_overwrites_a_directory() {
    let project = Project::empty();
    project.run_retake(&["demo", "--ci", "my demo"]).assert_exit_code(0);
    let results = project.read_results_in("my demo/retake/report");
    assert_eq!(results.format_statuses(), "invoice:changed overview:changed plans:changed sign-in:pass status:new");
    project.run_retake(&["demo", "--ci", "my demo"]).assert_exit_code(2).assert_output_contains("is not empty");
}
