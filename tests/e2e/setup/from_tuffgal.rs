//! A Tuffgal project runs unmodified, and also after `retake init`.

use std::fs;

use crate::support::{CommandOutput, Project, TestServer};

const CONFIG_SOURCE: &str = r#"
import { join } from "node:path";
import { defineConfig, type TuffgalConfig } from "tuffgal";
import { record } from "./tuffgal/database.js";

console.log("a config may print");
const config: TuffgalConfig = {
  baseUrl: "APP",
  paths: { actions: "tuffgal/actions", stories: join(__dirname, "tuffgal/stories"), baselines: "tuffgal/baselines", report: "tuffgal/report" },
  breakpoints: ["mobile", { name: "desktop", width: 900 }],
  workers: undefined,
  storageStatePins: ["jwt"],
  interactiveMode: true,
  colourScheme: "dark",
  devServers: { command: "exit 1", healthCheck: [{ url: "APP", timeoutMs: 1000 }] },
  database: { reset: () => record("reset"), fixtures: { "it's $full": async () => record("fixture") } },
};
export default defineConfig(config);
"#;

const DATABASE_SOURCE: &str = r#"import { appendFile } from "node:fs/promises";
enum Mark { End = ";" }

export async function record(entry: string): Promise<void> {
  if (process.env.DATABASE_IS_DOWN) throw new Error("the database is down");
  setInterval(() => {}, 1000);
  await appendFile("calls.log", entry + Mark.End);
}
"#;

/// Creates a Tuffgal project that has Vite installed, as many do, but no `tuffgal` package.
fn create_project(app: &TestServer) -> Project {
    app.serve_content("/", "text/html", "<h1>Links</h1>");
    let project = Project::empty();
    project
        .write_file("tuffgal.config.ts", CONFIG_SOURCE.replace("APP", &app.url))
        .write_file("tuffgal/database.ts", DATABASE_SOURCE)
        .write_file(
            "tuffgal/actions/open.json",
            r#"{ "action": "open", "steps": [{ "kind": "navigate", "path": "/" }] }"#,
        )
        .write_file(
            "tuffgal/stories/home.json",
            r#"{ "story": "Home", "fixtures": ["it's $full"], "actions": [{ "action": "open" }] }"#,
        );
    project.link_node_modules();
    project
}

#[test]
fn tuffgal_command_lines_and_database_functions_work_unchanged() {
    let app = TestServer::start();
    let project = create_project(&app);
    let output =
        project.run_retake(&["run", "--manage-servers", "--workers", "2", "--story", "home"]).assert_exit_code(0);
    assert!(!output.assert_output_contains("no key `colourScheme`").stderr.contains("storageStatePins"));
    assert_eq!(project.read_text("calls.log"), "reset;fixture;reset;fixture;");

    app.serve_content("/", "text/html", "<h1>Other links</h1>");
    CommandOutput::from_command(project.build_command(&["run"]).current_dir(project.resolve_path("tuffgal/stories")))
        .assert_exit_code(0)
        .assert_output_contains("changed");
    project
        .run_retake(&["approve", "home", "--desktop"])
        .assert_exit_code(0)
        .assert_output_contains("1 capture approved");
}

#[test]
fn supervise_accepts_tuffgal_flags() {
    let app = TestServer::start();
    let project = create_project(&app);
    let limit_flags = ["--healthcheck-interval=100", "--idle-limit=600000", "--max-runtime=200", "--max-respawns=3"];
    project.run_retake(&[&["supervise"], &limit_flags[..]].concat()).assert_exit_code(0);
}

#[test]
fn a_database_function_error_is_reported_with_its_source_line() {
    let app = TestServer::start();
    let project = create_project(&app);
    project
        .run_retake_with_env("DATABASE_IS_DOWN", "1", &["run"])
        .assert_exit_code(2)
        .assert_output_contains("the database is down")
        .assert_output_contains("database.ts:5");
}

#[test]
fn init_writes_a_config_that_works_in_another_checkout() {
    let app = TestServer::start();
    let (project, other_project) = (create_project(&app), Project::empty());
    let output =
        project.run_retake(&["init"]).assert_exit_code(0).assert_output_contains("`storageStatePins` has no effect");
    output
        .assert_output_contains("`interactiveMode` has no effect")
        .assert_output_contains("`colourScheme` has no effect")
        .assert_output_contains("keep tuffgal.config.ts");
    assert_eq!(project.list_files("tuffgal/stories"), ["home.json"]);

    let moved_root = other_project.resolve_path("their checkout");
    fs::rename(project.root(), &moved_root).unwrap();
    CommandOutput::from_command(other_project.build_command(&["run", "--ci"]).current_dir(&moved_root))
        .assert_exit_code(0);
    assert_eq!(other_project.read_text("their checkout/calls.log"), "reset;fixture;reset;fixture;");
    assert!(moved_root.join("tuffgal/baselines/open/mobile.png").is_file());
}

/// Creates a project with no packages, whose config is an import of `defineConfig` followed by `body`.
fn create_bare_project(body: &str) -> Project {
    let project = Project::empty();
    project.write_file("tuffgal.config.ts", format!("import {{ defineConfig }} from 'tuffgal';\n{body}"));
    project
}

#[test]
fn an_untyped_config_requires_node_but_no_packages() {
    let project = create_bare_project("export default defineConfig({ baseUrl: 'http://localhost:1' })");
    project.run_retake(&["list"]).assert_exit_code(0).assert_output_contains("0 stories");
    project.run_retake_with_env("PATH", "", &["list"]).assert_exit_code(2).assert_output_contains("needs Node");
}

#[test]
fn an_invalid_config_is_reported_with_the_reason() {
    for (body, expected_message) in [
        ("throw new Error('no DATABASE_URL')", "no DATABASE_URL"),
        ("import './missing'", "missing"),
        ("export const config = {}", "default export"),
        ("process.exit(0)", "before the config loaded"),
        ("export default { baseUrl: 'http://localhost:1', workers: 'two' }", "`workers`"),
        ("export default { baseUrl: 'http://localhost:1', paths: 3 }", "`paths`"),
        (
            "export default { baseUrl: 'http://localhost:1', database: { reset: 'make' } }",
            "`database.reset` must be a function",
        ),
    ] {
        create_bare_project(body)
            .run_retake(&["list"])
            .assert_exit_code(2)
            .assert_output_contains("tuffgal.config.ts")
            .assert_output_contains(expected_message);
    }
}

#[test]
fn init_writes_nothing_for_an_invalid_config() {
    let project = create_bare_project("export default { baseUrl: 'http://localhost:1', database: { reset: 'make' } }");
    project.run_retake(&["init"]).assert_exit_code(2);
    assert_eq!(project.list_files(""), ["tuffgal.config.ts"]);
}
