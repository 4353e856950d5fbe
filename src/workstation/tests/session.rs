//! Tests the handling of watch session events.

use super::*;
use crate::watch::Trigger;

fn build_stale_event(story: &str, files: &[&str]) -> SessionEvent {
    let trigger = Trigger::Files(files.iter().map(Into::into).collect());
    SessionEvent::Stale { stories: [story.parse().unwrap()].into(), trigger }
}

/// A fixture in which a file changed while `pricing` was running, and the result of that run arrived afterwards.
fn create_fixture_with_superseded_result() -> WorkstationFixture {
    let mut fixture = create_sample_fixture();
    let late_events = fixture.start_run(vec![build_result("pricing", "desktop", build_changed_outcome("$5", |_| {}))]);
    fixture.send_session_event(build_stale_event("pricing", &["site/prices.css"]));
    late_events.into_iter().for_each(|event| fixture.send_event(event));
    fixture
}

#[test]
fn a_result_superseded_by_a_file_change_is_shown_as_stale() {
    create_fixture_with_superseded_result()
        .press_keys("/ p r i c Enter")
        .assert_screen_contains("Stale: this ran before the edit to site/prices.css.");
}

#[test]
fn a_result_superseded_by_a_file_change_is_excluded_from_the_results() {
    let run = create_fixture_with_superseded_result().build_run_result();
    assert_eq!((run.stories.len(), run.not_run), (4, vec!["pricing".parse().unwrap()]));
}

#[test]
fn the_status_line_names_the_files_that_triggered_a_rerun() {
    let mut fixture = create_sample_fixture();
    fixture.send_session_event(build_stale_event("invoice", &["site/a.css", "site/b.css"]));
    fixture.assert_screen_contains("rerunning 1 story for site/a.css and site/b.css");
}

fn open_server_confirmation() -> WorkstationFixture {
    let mut fixture = create_sample_fixture();
    fixture.send_session_event(SessionEvent::ConfirmUseServer { url: "127.0.0.1:3000".into() });
    fixture
}

#[test]
fn the_server_confirmation_ignores_a_decision_key() {
    let mut fixture = open_server_confirmation();
    fixture.press_keys("a").assert_screen_contains("Use the server at 127.0.0.1:3000?");
    assert!(fixture.confirm_decisions().is_empty());
}

#[test]
fn declining_the_server_confirmation_is_sent_to_the_session() {
    assert_eq!(open_server_confirmation().press_keys("n").take_session_commands(), [SessionCommand::UseServer(false)]);
}
