//! Tests which item the list selects, automatically and by search.

use super::*;

#[test]
fn the_first_undecided_capture_is_selected_in_any_arrival_order() {
    assert_eq!(create_fixture_with_stories(&["m", "z", "c"]).selected_title(), "c › open › desktop");
}

#[test]
fn an_undecided_selection_stays_after_the_first_input() {
    let mut fixture = create_fixture_with_stories(&["m", "z", "c"]);
    fixture.press_keys("a").complete_run(vec![build_result("a", "desktop", build_changed_outcome("$1", |_| {}))]);
    assert_eq!(fixture.selected_title(), "c › open › desktop");
}

#[test]
fn a_search_matches_each_word_in_any_case() {
    assert_eq!(
        create_sample_fixture().press_keys("/ I N V Space m o b Enter").selected_title(),
        "invoice › open › mobile"
    );
}

#[test]
fn a_search_starts_with_an_empty_query() {
    let mut fixture = create_sample_fixture();
    assert_eq!(fixture.press_keys("/ m o b Enter / p r i c Enter").selected_title(), "pricing › open › desktop");
}

#[test]
fn a_search_prefers_a_match_that_needs_a_decision() {
    assert_eq!(
        create_sample_fixture().press_keys("End / i n Enter").selected_title(),
        "invoice › open › desktop",
        "sign-in matches too, but passes"
    );
}

#[test]
fn a_search_matches_the_story_title() {
    assert_eq!(
        create_sample_fixture().press_keys("/ c s t m r p r c Enter").selected_title(),
        "pricing › open › desktop"
    );
}

#[test]
fn the_back_command_clears_the_search() {
    create_sample_fixture().press_keys("/ z z z Enter Esc").assert_screen_contains("checkout");
}
