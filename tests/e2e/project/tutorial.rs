//! The commands in the manual work exactly as written.

use std::{path::Path, process::Command};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::support::{CommandOutput, Project, RETAKE_BINARY, Tmux, get_repository_path, reserve_port, wait_until};

const COUNTER_SOURCE: &str = r#"
import { useState } from "react";
import { createRoot } from "react-dom/client";
import "./index.css";

function App() {
  const [count, setCount] = useState(0);
  return <><h1>Get started</h1><button onClick={() => setCount(count + 1)}>Count is {count}</button></>;
}
createRoot(document.getElementById("root")).render(<App />);
"#;

/// Reads the info string and text of each fenced code block in the Markdown file at `document_path`.
fn read_code_blocks(document_path: &str) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(get_repository_path(document_path)).unwrap();
    let events: Vec<_> = Parser::new(&text).collect();
    let parse_block = |pair: &[Event]| match pair {
        [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))), Event::Text(text)] => {
            Some((info.to_string(), text.to_string()))
        }
        _ => None,
    };
    events.windows(2).filter_map(parse_block).collect()
}

/// Writes `text` to a file if `info` has a file name, and runs it if `info` is `sh`. Returns the script's stdout.
fn apply_code_block(project: &Project, info: &str, text: &str) -> String {
    if let Some(path) = info.split('"').nth(1) {
        project.write_file(path, text);
    }
    if info != "sh" {
        return String::new();
    }
    let path = format!("{}:{}", Path::new(RETAKE_BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell.args(["-ec", text]).current_dir(project.root()).env("PATH", path).env_remove("GITHUB_STEP_SUMMARY");
    CommandOutput::from_command(&mut shell).assert_exit_code(0).stdout
}

fn create_vite_project() -> Project {
    let project = Project::empty();
    let config = format!(
        "import react from '@vitejs/plugin-react';\nexport default {{ plugins: [react()], cacheDir: '.vite', server: {{ port: {} }} }};",
        reserve_port()
    );
    project
        .write_file("package.json", r#"{ "type": "module", "scripts": { "dev": "vite --configLoader native" } }"#)
        .write_file("vite.config.js", config)
        .write_file(".gitignore", "node_modules\n.vite\n")
        .write_file(
            "index.html",
            r#"<!doctype html><div id="root"></div><script type="module" src="/src/main.jsx"></script>"#,
        )
        .write_file("src/index.css", "body { font-family: sans-serif }\n")
        .write_file("src/main.jsx", COUNTER_SOURCE);
    project.link_node_modules();
    apply_code_block(&project, "sh", "git init -q");
    project
}

#[test]
fn the_getting_started_guide_ends_with_an_approved_change_in_a_vite_app() {
    let project = create_vite_project();
    let mut stdout = String::new();
    for (info, text) in read_code_blocks("docs/getting-started.md") {
        if text == "retake\n" {
            let read_baseline = || project.read_file("retake/baselines/visit-home/desktop.png");
            let before = read_baseline();
            let tmux = Tmux::start_retake(&project, "");
            tmux.wait_for_text("#dc143c").press_keys("a");
            wait_until("the approval", || read_baseline() != before);
            tmux.press_keys("q").wait_for_exit(0);
        } else {
            stdout += &apply_code_block(&project, &info, &text);
        }
    }
    assert!(stdout.contains("Found Vite"), "{stdout}");
    assert_eq!(project.read_results().format_statuses(), "counting:pass home:pass");
    let staged_files = apply_code_block(&project, "sh", "git diff --cached --name-only");
    assert!(
        staged_files.contains("retake/baselines/count/desktop.png") && !staged_files.contains("report"),
        "{staged_files}"
    );
}

#[test]
fn the_playwright_guide_converts_a_screenshot_into_a_passing_baseline() {
    let blocks = read_code_blocks("docs/from-playwright.md");
    let find_block = |language: &str| &blocks.iter().find(|(info, _)| info == language).unwrap().1;
    let port = reserve_port();
    let project = Project::with_static_site(find_block("toml"));
    let config = format!(
        "export default {{ projects: [{{ name: 'chromium' }}], webServer: {{ command: 'npx vite site --host 127.0.0.1 --port {port}', url: 'http://127.0.0.1:{port}/orders.html' }},
           use: {{ baseURL: 'http://127.0.0.1:{port}', launchOptions: {{ executablePath: process.env.BROWSER_PATH }} }} }};"
    );
    project
        .write_file("site/orders.html", "<!doctype html><h1>Orders</h1><input type=search><p><time>12:00</time>")
        .write_file("playwright.config.mjs", config)
        .write_file(
            "tests/search.spec.mjs",
            format!("import {{ test, expect }} from '@playwright/test';\n{}", find_block("js")),
        );
    project.link_node_modules();
    let mut playwright = Command::new("npx");
    playwright.args(["playwright", "test", "--update-snapshots"]).current_dir(project.root());
    CommandOutput::from_command(playwright.env("BROWSER_PATH", retake::browser::find_executable(false).unwrap()))
        .assert_exit_code(0);

    for (info, text) in &blocks {
        apply_code_block(&project, info, &text.replace("linux", retake::sys::get_platform()));
    }
    assert_eq!(project.read_results().format_statuses(), "search:pass");
}
