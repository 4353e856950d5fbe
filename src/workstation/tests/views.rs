//! Snapshot tests of the screen. They use no color, so the text alone must convey all information.

use insta::assert_snapshot;

use super::*;
use crate::{diagnostics::Problem, watch::Trigger};

#[test]
fn renders_a_change_with_the_kitty_protocol() {
    assert_snapshot!(WorkstationFixture::with_sample_results(Protocol::Kitty, 130, 34).render_screen());
}

#[test]
fn renders_a_shift_in_half_blocks() {
    let mut fixture = WorkstationFixture::new(Protocol::Blocks, 100, 28);
    let add_shift = |change: &mut Change| {
        change
            .difference
            .moved
            .push(MovedRegion { region: Region { x: 0, y: 416, width: 1280, height: 400 }, offset_y: 16 });
        (change.difference.actual_size.height, change.difference.metrics) = (816, None);
    };
    fixture.complete_run(vec![build_result("invoice", "desktop", build_changed_outcome("$84.50", add_shift))]);
    assert_snapshot!(fixture.render_screen());
}

#[test]
fn renders_a_failure() {
    assert_snapshot!(
        WorkstationFixture::with_sample_results(Protocol::Blocks, 100, 26).press_keys("Home j").render_screen()
    );
}

#[test]
fn renders_a_flaky_capture_with_a_note() {
    assert_snapshot!(
        WorkstationFixture::with_sample_results(Protocol::Blocks, 130, 16)
            .press_keys("End c o d d Enter")
            .render_screen()
    );
}

#[test]
fn renders_the_list_grouped_by_change() {
    assert_snapshot!(
        WorkstationFixture::with_sample_results(Protocol::Blocks, 100, 16).press_keys("t a").render_screen()
    );
}

#[test]
fn the_help_shows_the_active_bindings() {
    let mut fixture = WorkstationFixture::with_keymap("emacs", Protocol::Blocks, 130, 36).add_sample_results();
    assert_snapshot!(fixture.press_keys("?").render_screen());
}

#[test]
fn renders_in_a_tiny_window() {
    assert_snapshot!(WorkstationFixture::with_sample_results(Protocol::Blocks, 30, 6).render_screen());
}

#[test]
fn renders_a_rerun_and_a_config_error() {
    let mut fixture = WorkstationFixture::with_sample_results(Protocol::Blocks, 100, 18);
    let stories = ["invoice".parse().unwrap()].into();
    fixture.send_session_event(SessionEvent::Stale {
        stories,
        trigger: Trigger::Files(["site/a.css".into(), "site/b.css".into()].into()),
    });
    let problem =
        Problem::at_offset(Path::new("/shop/retake.toml"), "serve = 1\nworkrs = 2", 10, "unknown key `workrs`");
    fixture.send_session_event(SessionEvent::InvalidConfig(problem.into()));
    assert_snapshot!(fixture.press_keys("Home j").render_screen());
}

#[test]
fn the_server_log_shows_its_latest_lines() {
    let mut fixture = WorkstationFixture::with_sample_results(Protocol::Blocks, 50, 8);
    (0..5000).for_each(|line| {
        fixture.state.handle_event(Event::Session(SessionEvent::ServerLog(format!("GET /{line}"))), fixture.now)
    });
    assert_snapshot!(fixture.press_keys("d").render_screen());
}
