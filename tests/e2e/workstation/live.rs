//! The live workstation, driven in tmux with real key presses.

use serde_json::json;

use crate::support::{Project, TestServer, Tmux, reserve_port};

fn read_baseline(project: &Project, page: &str) -> Vec<u8> {
    project.read_file(&format!("retake/baselines/open-{page}/desktop.png"))
}

#[test]
fn decisions_are_applied_written_to_the_results_and_restored_in_the_next_session() {
    let project = Project::with_static_site("");
    project
        .write_page("cart", "<p>2 items")
        .write_page("invoice", "<p>Total $64.50")
        .write_page("terms", "<p>Be kind")
        .run_ci();
    let before = ["cart", "invoice"].map(|page| read_baseline(&project, page));
    project
        .replace_in_file("site/cart.html", "2 items", "3 items")
        .replace_in_file("site/invoice.html", "64", "84")
        .write_page("pricing", "<p>Free");

    let tmux = Tmux::start_retake(&project, "");
    tmux.wait_for_text("watching").wait_for_text("1 pass  2 changed  1 new").wait_for_text("▀");
    assert!(!project.has_path("retake/baselines/open-pricing"), "a new capture waits for approval");

    tmux.press_keys("/ i n v c Enter").wait_for_no_text("terms").press_keys("a").wait_for_text("Approved invoice");
    assert_ne!(read_baseline(&project, "invoice"), before[1]);
    tmux.press_keys("u").wait_for_text("Undid");
    assert_eq!(read_baseline(&project, "invoice"), before[1]);
    tmux.press_keys("U").wait_for_text("Redid").press_keys("Escape").wait_for_text("terms");

    tmux.press_keys("/ c a r t Enter c").enter_line("Wrong count").press_keys("r").wait_for_text("Rejected cart");
    tmux.press_keys("q").wait_for_exit(0);

    assert_eq!(read_baseline(&project, "cart"), before[0]);
    let results = project.read_results();
    assert_eq!(results.format_statuses(), "cart:changed invoice:pass pricing:new terms:pass");
    assert_eq!(results.get_action("cart", 0)["review"], json!({ "decision": "rejected", "note": "Wrong count" }));
    assert_eq!(results.get_action("invoice", 0)["review"], json!({ "decision": "approved" }));
    assert_eq!(results.0["totals"], json!({ "stories": 4, "passed": 2, "new": 1, "changed": 1, "failed": 0 }));

    tmux.enter_line("\"$RETAKE\"")
        .wait_for_text("watching")
        .wait_for_text("2 pass  1 changed  1 new")
        .wait_for_text("1 to decide");
    tmux.wait_for_text("⊘ open-cart").press_keys("q").wait_for_exit(0);
}

fn create_one_page_project() -> Project {
    let project = Project::with_static_site("");
    project.write_page("terms", "<p>Be kind");
    project
}

#[test]
fn the_help_opens_and_closes() {
    let project = create_one_page_project();
    let tmux = Tmux::start_retake(&project, "");
    tmux.wait_for_text("watching");
    tmux.press_keys("?")
        .wait_for_text("approve the same change")
        .press_keys("Escape")
        .wait_for_no_text("approve the same change");
    tmux.press_keys("q").wait_for_exit(0);
}

#[test]
fn the_key_hints_fit_a_resized_window() {
    let project = create_one_page_project();
    let tmux = Tmux::start_retake(&project, "");
    tmux.wait_for_text("watching");
    tmux.resize_window(30, 6).wait_for_screen("a small list", |screen| {
        screen.lines().last().is_some_and(|line| line.ends_with("? help  q quit"))
    });
    tmux.press_keys("q").wait_for_exit(0);
}

#[test]
fn a_file_change_reruns_its_story_and_its_approval_persists() {
    let project = Project::with_static_site("");
    project
        .write_file("site/look.css", "p { color: navy }")
        .write_page("home", "<link rel=stylesheet href=look.css><p>Hello")
        .write_page("terms", "<p>Be kind");
    project.run_ci();
    let tmux = Tmux::start_retake(&project, "");
    tmux.wait_for_text("watching").wait_for_text("2 pass");

    project.replace_in_file("site/look.css", "navy", "crimson");
    tmux.wait_for_text("reran 1 story for site/look.css")
        .wait_for_text("1 changed")
        .press_keys("a")
        .wait_for_text("Approved home");
    // This status replaces the file change's only after the manual rerun has finished.
    tmux.press_keys("R").wait_for_text("Nothing needs a decision").wait_for_text("watching").wait_for_text("2 pass");

    tmux.press_keys("q").wait_for_exit(0);
    assert_eq!(project.read_results().get_action("home", 0)["review"]["decision"], "approved");
    assert_eq!(project.run_ci().format_statuses(), "home:pass terms:pass");
}

#[test]
fn an_invalid_file_shows_its_error_until_it_is_fixed() {
    let project = create_one_page_project();
    let tmux = Tmux::start_retake(&project, "");
    tmux.wait_for_text("watching");
    project.replace_in_file("retake/stories/terms.json", "open-terms", "open-trems");
    tmux.wait_for_text("retake/stories/terms.json:").wait_for_text("did you mean `open-terms`?");
    project.replace_in_file("retake/stories/terms.json", "open-trems", "open-terms");
    tmux.wait_for_no_text("Problems")
        .wait_for_no_text("stale")
        .wait_for_text("watching")
        .press_keys("q")
        .wait_for_exit(0);
}

#[test]
fn quitting_during_a_run_lists_unfinished_stories_as_not_run() {
    let project = Project::with_static_site("defaultTimeoutMs = 300000\nworkers = 2");
    project.write_page("home", "<p>Hello").write_story("stuck", &["open-home", "wait"], json!({}));
    project.write_action("wait", json!({ "steps": [{ "kind": "waitFor", "hint": { "text": "Never" } }] }));
    Tmux::start_retake(&project, "").wait_for_text("1 new").press_keys("q").wait_for_exit(0);
    assert_eq!(project.read_results().format_statuses(), "home:new");
    assert_eq!(project.read_results().0["notRun"], json!(["stuck.json"]));
}

#[test]
fn stale_results_never_overwrite_newer_ones_on_quit() {
    let server = TestServer::start();
    server.serve_content("/a.html", "text/html", "<p>One").serve_content("/b.html", "text/html", "<p>Same");
    let project = Project::with_config(&format!("baseUrl = '{}'", server.url));
    project.write_page("a", "").write_page("b", "").run_ci();
    let tmux = Tmux::start_retake(&project, "");
    tmux.wait_for_text("watching").wait_for_text("2 pass");
    server.serve_content("/a.html", "text/html", "<p>Two");
    project.run_retake(&["run", "--story", "a"]).assert_exit_code(0);
    tmux.press_keys("q").wait_for_exit(0);
    assert_eq!(project.read_results().format_statuses(), "a:changed b:pass");
}

#[test]
fn stale_results_are_removed_on_start() {
    let project = create_one_page_project();
    project.run_ci();
    project.write_file("retake.toml", format!("baseUrl = 'http://127.0.0.1:{}'", reserve_port()));
    let tmux = Tmux::start_retake(&project, "");
    tmux.wait_for_text("not accepting connections");
    assert!(!project.has_path("retake/report/results.json"));
    tmux.press_keys("q").wait_for_exit(0);
}
