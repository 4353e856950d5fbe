//! Runs the test tables in `tests/parity` with Playwright and with Retake, and asserts that the outcomes match.

use std::{process::Stdio, time::Duration};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use crate::{
    browser::launch_browser,
    support::{create_page_setup, evaluate_expression, get_repository_path},
};
use retake::{
    browser::{Page, execute_step},
    suite::{Hint, Step},
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ParityCase {
    name: String,
    #[serde(rename = "baseURL")]
    base_url: String,
    steps: Vec<Step>,
    hints: Vec<Hint>,
    timeout_ms: u64,
    expected_error: Option<String>,
    expected_log: Option<Value>,
    playwright_outcome: Outcome,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Outcome {
    failed_step_index: Option<usize>,
    error: String,
    state: Value,
    aria: String,
    matches: Vec<String>,
}

async fn execute_case(page: &Page, case: &ParityCase) -> Outcome {
    for (index, step) in case.steps.iter().enumerate() {
        if let Err(error) = execute_step(page, step).await {
            let state = evaluate_expression(page, "window.probe?.()").await;
            return Outcome { failed_step_index: Some(index), error: error.to_string(), state, ..Outcome::default() };
        }
    }
    let state = evaluate_expression(page, "probe()").await;
    let list_matches_script = "(hint => findElements(hint).map(found => found.getAttribute('data-n')).join())";
    let mut matches = Vec::new();
    for hint in &case.hints {
        matches.push(page.call_script(list_matches_script, json!([hint])).await.unwrap_or_else(|error| {
            match error.to_string() {
                message if message.contains("cannot parse the selector") => "invalid".into(),
                message => message,
            }
        }));
    }
    Outcome { state, aria: page.take_aria_snapshot(&[]).await.unwrap(), matches, ..Outcome::default() }
}

fn find_mismatches(case: &ParityCase, retake_outcome: &Outcome) -> Vec<String> {
    let playwright_outcome = &case.playwright_outcome;
    let expected_failed_index = case.expected_error.as_ref().map(|_| case.steps.len() - 1);
    if retake_outcome.failed_step_index != expected_failed_index
        || playwright_outcome.failed_step_index != expected_failed_index
        || !retake_outcome.error.contains(case.expected_error.as_deref().unwrap_or(""))
    {
        return vec![format!(
            "expected {:?}\nRetake: {}\nPlaywright: {}",
            case.expected_error, retake_outcome.error, playwright_outcome.error
        )];
    }
    let mut mismatches = Vec::new();
    let mut compare_text = |label: &str, expected: &str, actual: &str| {
        if expected != actual {
            mismatches.push(format!("{label}\n{}", similar::TextDiff::from_lines(expected, actual).unified_diff()));
        }
    };
    if let Some(expected_log) = &case.expected_log {
        compare_text("log", &format!("{expected_log:#}"), &format!("{:#}", retake_outcome.state["log"]));
    }
    // Playwright scrolls while it retries a failing step, and an app that has only been opened may still be starting.
    if expected_failed_index.is_none() && case.steps.len() > 1 {
        compare_text("state", &format!("{:#}", playwright_outcome.state), &format!("{:#}", retake_outcome.state));
    }
    compare_text("aria snapshot", &playwright_outcome.aria, &retake_outcome.aria);
    for ((hint, expected), actual) in case.hints.iter().zip(&playwright_outcome.matches).zip(&retake_outcome.matches) {
        compare_text(&hint.to_string(), &format!("{expected}\n"), &format!("{actual}\n"));
    }
    mismatches
}

async fn assert_parity(table_name: &str) {
    let mut playwright_process = Command::new("node")
        .args([
            get_repository_path("tests/parity/playwright.mjs"),
            table_name.into(),
            retake::browser::find_executable(false).unwrap(),
        ])
        .current_dir(get_repository_path(""))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("the tests need Node");
    let mut lines = BufReader::new(playwright_process.stdout.take().unwrap()).lines();
    let browser = launch_browser().await;
    let (mut case_count, mut mismatches) = (0, Vec::new());
    loop {
        let line = lines.next_line().await.unwrap().expect("Playwright exited early");
        if line.is_empty() {
            break;
        }
        let case: ParityCase = serde_json::from_str(&line).unwrap();
        let page =
            browser.open_page(create_page_setup(&case.base_url, Duration::from_millis(case.timeout_ms))).await.unwrap();
        let outcome = execute_case(&page, &case).await;
        browser.release_page(page).await;
        mismatches
            .extend(find_mismatches(&case, &outcome).iter().map(|mismatch| format!("== {}: {mismatch}", case.name)));
        case_count += 1;
    }
    browser.close().await;
    // `wait` closes the process's stdin, which makes it exit.
    playwright_process.wait().await.unwrap();
    assert!(case_count > 0 && mismatches.is_empty(), "- Playwright, + Retake\n{}", mismatches.join("\n"));
}

#[tokio::test]
async fn pointer_events_match_playwright() {
    assert_parity("pointer").await;
}

#[tokio::test]
async fn field_and_keyboard_events_match_playwright() {
    assert_parity("fields").await;
}

#[tokio::test]
async fn navigation_and_mocks_match_playwright() {
    assert_parity("network").await;
}

#[tokio::test]
async fn hints_and_aria_snapshots_match_on_edge_case_pages() {
    assert_parity("selectors").await;
}

mod soak {
    use super::assert_parity;

    #[tokio::test]
    async fn hints_and_aria_snapshots_match_on_real_apps() {
        assert_parity("apps").await;
    }

    #[tokio::test]
    async fn hints_and_aria_snapshots_match_on_random_pages() {
        assert_parity("random").await;
    }
}
