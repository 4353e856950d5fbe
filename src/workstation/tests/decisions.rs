//! Tests which captures a key press decides, and when decisions are blocked.

use super::*;
use crate::{review::Reviews, workstation::workers::HistoryDirection};

#[test]
fn each_decision_moves_to_the_next_undecided_capture_without_waiting_for_the_store() {
    let mut fixture = create_sample_fixture();
    assert_eq!(
        fixture.press_keys("a r a").confirm_decisions(),
        ["Approved invoice › open (desktop)", "Rejected invoice › open (mobile)", "Approved pricing › open (desktop)"]
    );
    assert_eq!(fixture.selected_title(), "ticker › open › desktop");
}

/// A fixture in which the first capture is rejected, and the confirmation for approving all items is open.
fn open_bulk_approval() -> WorkstationFixture {
    let mut fixture = create_sample_fixture();
    fixture.press_keys("r").confirm_decisions();
    fixture.press_keys("A");
    fixture
}

#[test]
fn bulk_approval_shows_its_counts_first() {
    open_bulk_approval().assert_screen_contains("Approve 2 captures? It skips 1 rejected. It skips 1 flaky.");
}

#[test]
fn a_canceled_bulk_approval_decides_nothing() {
    assert!(open_bulk_approval().press_keys("Esc").confirm_decisions().is_empty());
}

#[test]
fn bulk_approval_skips_rejected_and_flaky_captures() {
    assert_eq!(
        open_bulk_approval().press_keys("y").confirm_decisions(),
        ["Approved invoice › open (mobile)", "Approved pricing › open (desktop)"]
    );
}

#[test]
fn bulk_approval_excludes_a_capture_that_arrives_after_the_question() {
    let mut fixture = open_bulk_approval();
    fixture.complete_run(vec![build_result("arrival", "desktop", build_changed_outcome("$2", |_| {}))]);
    assert_eq!(
        fixture.press_keys("y").confirm_decisions(),
        ["Approved invoice › open (mobile)", "Approved pricing › open (desktop)"]
    );
}

#[test]
fn a_capture_with_a_region_that_the_shared_cause_does_not_explain_is_excluded_from_the_group() {
    let mut fixture = create_sample_fixture();
    let add_region = |change: &mut Change| change.difference.regions.push(Region { x: 0, y: 0, width: 9, height: 9 });
    fixture.complete_run(vec![
        build_result("quote", "desktop", build_changed_outcome("$84.50", |_| {})),
        build_result("receipt", "desktop", build_changed_outcome("$84.50", add_region)),
    ]);
    assert_eq!(
        fixture.press_keys("g Enter").confirm_decisions(),
        ["Approved invoice › open (desktop)", "Approved invoice › open (mobile)", "Approved quote › open (desktop)"]
    );
}

#[test]
fn a_capture_replaced_just_before_the_key_press_is_not_approved() {
    let mut fixture = create_sample_fixture();
    fixture.complete_run(vec![build_result("invoice", "desktop", build_changed_outcome("$99.00", |_| {}))]);
    assert!(fixture.press_keys("a").confirm_decisions().is_empty());
    fixture.assert_screen_contains("This capture has only just appeared");
}

#[test]
fn a_replaced_capture_can_be_approved_after_the_guard_interval() {
    let mut fixture = create_sample_fixture();
    fixture.complete_run(vec![build_result("invoice", "desktop", build_changed_outcome("$99.00", |_| {}))]);
    fixture.advance_clock();
    assert_eq!(fixture.press_keys("a").confirm_decisions().len(), 1);
}

#[test]
fn a_capture_that_was_auto_selected_just_before_the_key_press_is_not_approved() {
    let mut fixture = create_fixture_with_stories(&["m", "z", "c"]);
    assert!(fixture.press_keys("a").confirm_decisions().is_empty(), "the key press was intended for story m");
}

#[test]
fn a_capture_that_arrives_just_after_the_last_decision_is_not_approved_by_an_extra_key_press() {
    let mut fixture = WorkstationFixture::new(Protocol::Blocks, 110, 24);
    fixture.complete_run(vec![build_result("first", "desktop", build_changed_outcome("$1", |_| {}))]);
    assert_eq!(fixture.press_keys("a").confirm_decisions().len(), 1);
    fixture.complete_run(vec![build_result("second", "desktop", build_changed_outcome("$2", |_| {}))]);
    assert_eq!(fixture.selected_title(), "second › open › desktop");
    assert!(fixture.press_keys("a").confirm_decisions().is_empty());
}

#[test]
fn a_capture_that_has_not_been_drawn_yet_is_not_approved() {
    let mut fixture = WorkstationFixture::new(Protocol::Blocks, 110, 24);
    for event in fixture.start_run(vec![build_result("invoice", "desktop", build_changed_outcome("$1", |_| {}))]) {
        fixture.state.handle_event(event, fixture.now);
    }
    assert!(fixture.press_keys("a").confirm_decisions().is_empty());
}

#[test]
fn keys_on_the_help_page_decide_nothing() {
    assert!(create_sample_fixture().press_keys("? a r A y Esc").confirm_decisions().is_empty());
}

#[test]
fn keys_in_the_search_prompt_decide_nothing() {
    assert!(create_sample_fixture().press_keys("/ a r Esc").confirm_decisions().is_empty());
}

#[test]
fn a_decision_key_with_an_escape_prefix_decides_nothing() {
    assert!(create_sample_fixture().press_keys("Alt+a").confirm_decisions().is_empty());
}

#[test]
fn pasted_text_decides_nothing() {
    let mut fixture = create_sample_fixture();
    fixture.send_event(Event::Paste("aaa".into()));
    assert!(fixture.confirm_decisions().is_empty());
}

#[test]
fn a_decision_key_decides_nothing_if_the_search_has_no_match() {
    assert!(create_sample_fixture().press_keys("/ z z z Enter a").confirm_decisions().is_empty());
}

#[test]
fn a_draft_note_is_saved_with_the_decision() {
    let mut fixture = create_sample_fixture();
    let subject = fixture.selected_subject();
    fixture.press_keys("c o d d Enter r").confirm_decisions();
    let expected = Review { decision: Decision::Rejected, note: Some("odd".into()) };
    assert_eq!(fixture.state.project().catalog().reviews().get(&subject), Some(&expected));
}

#[test]
fn a_review_persists_after_a_rerun_with_the_same_result() {
    let mut fixture = create_sample_fixture();
    fixture.press_keys("r").confirm_decisions();
    fixture.complete_run(vec![build_result("invoice", "desktop", build_changed_outcome("$84.50", |_| {}))]);
    fixture.assert_screen_contains("⊘ open");
}

#[test]
fn a_review_does_not_apply_to_a_rerun_with_another_result() {
    let mut fixture = create_sample_fixture();
    fixture.press_keys("r").confirm_decisions();
    fixture.complete_run(vec![build_result("invoice", "desktop", build_changed_outcome("$99.00", |_| {}))]);
    assert!(!fixture.render_screen().contains("⊘ open"));
}

/// Approves the first capture, which then passes in a rerun. Also returns the subject of the approval.
fn approve_and_rerun() -> (WorkstationFixture, Subject) {
    let mut fixture = create_sample_fixture();
    let subject = fixture.selected_subject();
    fixture.press_keys("a").confirm_decisions();
    let outcome = build_captured_outcome(Verdict::Pass(Metrics::IDENTICAL), "$84.50");
    fixture.complete_run(vec![build_result("invoice", "desktop", outcome)]);
    (fixture, subject)
}

#[test]
fn an_approval_persists_after_a_passing_rerun() {
    approve_and_rerun().0.assert_screen_contains("● open");
}

#[test]
fn an_approval_is_in_the_saved_results_after_a_passing_rerun() {
    let run = approve_and_rerun().0.build_run_result();
    let decided: Vec<_> = run.actions().filter_map(|action| Some((action.status(), action.decision()?))).collect();
    assert_eq!(decided, [(Status::Pass, Decision::Approved)]);
}

#[test]
fn undoing_an_approval_after_a_passing_rerun_reruns_the_story() {
    let (mut fixture, subject) = approve_and_rerun();
    let response = StoreResponse::HistoryMoved(HistoryDirection::Undo, Ok(Some(vec![(subject, None)])));
    fixture.press_keys("u").send_event(Event::Store(response));
    assert_eq!(fixture.take_session_commands(), [SessionCommand::Rerun(["invoice".parse().unwrap()].into())]);
}

#[test]
fn an_approval_that_is_no_longer_active_reruns_the_story() {
    let (mut fixture, _) = approve_and_rerun();
    fixture.send_event(Event::Store(StoreResponse::ActiveReviews(Ok(Reviews::default()))));
    assert_eq!(fixture.take_session_commands(), [SessionCommand::Rerun(["invoice".parse().unwrap()].into())]);
}
