//! Benchmarks the workstation with 2,000 changed captures, timed from the master side of a pseudo-terminal.
//!
//! `cargo bench --bench workstation [-- STORIES]`. Each story has 20 captures; use 8 or more.

#[path = "../tests/e2e/support/mod.rs"]
pub mod support;

use std::time::{Duration, Instant};

use serde_json::json;
use support::{
    Project,
    pty::{KITTY_RESPONSE, LAST_QUERY, Pty, SIXEL_RESPONSE},
};

const OUTPUT_TIMEOUT: Duration = Duration::from_secs(1800);
const FRAME_END: &str = "\x1b[?2026l";
const KITTY_IMAGE_PREFIX: &str = "\x1b_Ga=T";
const SIXEL_IMAGE_PREFIX: &str = "\x1bP9;";
/// The interval between two key presses by a fast reviewer.
const KEY_INTERVAL: Duration = Duration::from_millis(300);
const SAMPLE_COUNT: usize = 30;

fn main() {
    let story_count = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(100);
    let project = create_changed_project(story_count);
    println!("{} changed captures\n\n| Measure | Median | 90% |\n|---|---:|---:|", story_count * 20);

    let mut pty = measure_startup(&project, &[], KITTY_RESPONSE, "first frame with the stories, live");
    pty.wait_for_output("watching", OUTPUT_TIMEOUT);
    pty.send_input("\x1b[H\tE").wait_for_output("running", OUTPUT_TIMEOUT);
    measure_navigation(&mut pty, "during a run", KITTY_IMAGE_PREFIX);
    measure_key_latency("approve, to the next images, during a run", &mut pty, &["a"], KITTY_IMAGE_PREFIX);
    // Force a redraw, in case the run has already finished.
    pty.send_input("\x0c").wait_for_output("watching", OUTPUT_TIMEOUT);
    pty.drain_output(Duration::from_secs(5));
    let ticks_before_idle = read_cpu_ticks(&pty);
    pty.drain_output(Duration::from_secs(10));
    println!("| CPU time in 10 idle seconds | {} ticks | |", read_cpu_ticks(&pty) - ticks_before_idle);
    println!("| peak memory, without the browser | {} MB | |", read_peak_memory_kilobytes(&pty) / 1024);
    pty.send_input("q").wait_for_output("stories,", OUTPUT_TIMEOUT);

    for (terminal_response, protocol, image_prefix) in
        [(KITTY_RESPONSE, "kitty", KITTY_IMAGE_PREFIX), (SIXEL_RESPONSE, "sixel", SIXEL_IMAGE_PREFIX)]
    {
        let mut pty =
            measure_startup(&project, &["review"], terminal_response, &format!("first frame, review, {protocol}"));
        measure_navigation(&mut pty, &format!("review, {protocol}"), image_prefix);
    }
}

/// Creates a project in which every page is unique and differs from its baseline.
fn create_changed_project(story_count: usize) -> Project {
    let project = Project::with_static_site("breakpoints = ['desktop', 'mobile']");
    let html = include_str!("workstation.html");
    project.write_file("site/index.html", html);
    for story_index in 0..story_count {
        let actions: Vec<_> = (0..10).map(|action_index| format!("open-{story_index}-{action_index}")).collect();
        for action in &actions {
            project.write_action(action, json!({ "steps": [{ "kind": "navigate", "path": format!("/?{action}") }] }));
        }
        project.write_story(
            &format!("story-{story_index:03}"),
            &actions.iter().map(String::as_str).collect::<Vec<_>>(),
            json!({}),
        );
    }
    project.run_ci();
    project.replace_in_file("site/index.html", "#1d4ed8", "#be185d");
    project
}

/// Measures the startup time of several workstations, and returns the last one, still running.
fn measure_startup(project: &Project, arguments: &[&str], terminal_response: &str, label: &str) -> Pty {
    let mut durations = Vec::new();
    loop {
        let (mut command, start) = (project.build_command(arguments), Instant::now());
        let mut pty = Pty::spawn(&mut command);
        pty.wait_for_output(LAST_QUERY, OUTPUT_TIMEOUT);
        pty.send_input(terminal_response).wait_for_output("story-000", OUTPUT_TIMEOUT);
        durations.push(start.elapsed());
        if durations.len() == 7 {
            print_percentiles(label, durations);
            return pty;
        }
        pty.send_input("q").wait_for_output("stories", OUTPUT_TIMEOUT);
        pty.child.wait().unwrap();
    }
}

fn measure_navigation(pty: &mut Pty, scenario: &str, image_prefix: &str) {
    measure_key_latency(&format!("move down or up, {scenario}"), pty, &["j", "k"], "▌");
    pty.send_input("/");
    measure_key_latency(&format!("type in a search, {scenario}"), pty, &["s", "1", "m", "\x15"], "\x1b[7m");
    pty.send_input("\x15\r");
    measure_key_latency(&format!("next capture's images, {scenario}"), pty, &["\t"], image_prefix);
    measure_key_latency(
        &format!("images after a jump, {scenario}"),
        pty,
        &["\x1b[6~", "\x1b[6~", "\x1b[6~", "\x1b[H"],
        image_prefix,
    );
    pty.send_input("\t");
}

/// Measures the time from each key press to the end of the frame that contains `expected_output`.
fn measure_key_latency(label: &str, pty: &mut Pty, keys: &[&str], expected_output: &str) {
    let durations = keys.iter().cycle().take(SAMPLE_COUNT).map(|key| {
        pty.drain_output(KEY_INTERVAL);
        let start = Instant::now();
        pty.send_input(key).wait_for_output(expected_output, Duration::from_secs(30));
        pty.wait_for_output(FRAME_END, OUTPUT_TIMEOUT);
        start.elapsed()
    });
    print_percentiles(label, durations.collect());
}

fn print_percentiles(label: &str, mut durations: Vec<Duration>) {
    durations.sort();
    let get_percentile_ms = |decile: usize| durations[durations.len() * decile / 10].as_secs_f64() * 1000.0;
    println!("| {label} | {:.1} ms | {:.1} ms |", get_percentile_ms(5), get_percentile_ms(9));
}

fn read_proc_file(pty: &Pty, file_name: &str) -> String {
    std::fs::read_to_string(format!("/proc/{}/{file_name}", pty.child.id()))
        .expect("this benchmark needs Linux's /proc")
}

fn read_cpu_ticks(pty: &Pty) -> u64 {
    read_proc_file(pty, "stat").split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
}

fn read_peak_memory_kilobytes(pty: &Pty) -> u64 {
    let status = read_proc_file(pty, "status");
    status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1).unwrap().parse().unwrap()
}
