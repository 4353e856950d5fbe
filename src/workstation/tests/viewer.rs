//! Tests the pane layout, and the region of the page that each pane shows.

use crossterm::event::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use proptest::{prelude::*, test_runner::TestRunner};

use super::*;
use crate::workstation::{
    input::{BindableCommand, Command},
    viewer::PaneLayout,
};

fn create_fixture_with_page(
    protocol: Protocol,
    window: (u16, u16),
    size: Size,
    regions: Vec<Region>,
) -> WorkstationFixture {
    let mut fixture = WorkstationFixture::new(protocol, window.0, window.1);
    let difference = Difference { baseline_size: size, actual_size: size, metrics: None, regions, moved: Vec::new() };
    fixture.complete_run(vec![build_result(
        "page",
        "desktop",
        build_changed_outcome("$1", |change| change.difference = difference),
    )]);
    fixture
}

fn get_pane_layout(fixture: &WorkstationFixture) -> &PaneLayout {
    fixture.state.viewer().pane_layout().unwrap()
}

const fn build_small_region(x: u32, y: u32) -> Region {
    Region { x, y, width: 10, height: 10 }
}

#[test]
fn panes_are_side_by_side_or_stacked_to_maximize_the_scale() {
    let is_stacked = |window, size| {
        let fixture = create_fixture_with_page(Protocol::Kitty, window, size, vec![]);
        get_pane_layout(&fixture).panes[0].area.x == get_pane_layout(&fixture).panes[1].area.x
    };
    assert!(!is_stacked((200, 50), DESKTOP_VIEWPORT));
    assert!(is_stacked((100, 90), DESKTOP_VIEWPORT));
    assert!(!is_stacked((130, 90), Size { width: 375, height: 667 }));
}

const TALL_PAGE_REGIONS: [Region; 2] = [build_small_region(900, 21_000), build_small_region(40, 29_980)];

fn create_tall_page_fixture(protocol: Protocol) -> WorkstationFixture {
    create_fixture_with_page(protocol, (160, 50), Size { width: 1280, height: 30_000 }, TALL_PAGE_REGIONS.into())
}

fn is_region_visible(fixture: &WorkstationFixture, region: Region) -> bool {
    get_pane_layout(fixture).panes.iter().all(|pane| pane.request.source_region.overlaps(region))
}

#[test]
fn a_very_tall_page_opens_on_its_first_change_at_a_legible_scale() {
    for protocol in [Protocol::Kitty, Protocol::Blocks] {
        let fixture = create_tall_page_fixture(protocol);
        assert!(is_region_visible(&fixture, TALL_PAGE_REGIONS[0]) && get_pane_layout(&fixture).scale > 0.3);
    }
}

#[test]
fn next_change_pans_a_very_tall_page_to_its_second_change() {
    for protocol in [Protocol::Kitty, Protocol::Blocks] {
        let mut fixture = create_tall_page_fixture(protocol);
        while fixture.state.viewer().settings().region_index == 0 {
            fixture.press_keys("n");
        }
        assert!(is_region_visible(&fixture, TALL_PAGE_REGIONS[1]));
    }
}

/// A fixture that is zoomed in to the maximum, with the pixel cursor at (105, 205).
fn create_zoomed_fixture() -> WorkstationFixture {
    let mut fixture =
        create_fixture_with_page(Protocol::Kitty, (200, 50), DESKTOP_VIEWPORT, vec![build_small_region(100, 200)]);
    fixture.press_keys("= = = = = = = = =");
    fixture
}

#[test]
fn zooming_in_stops_at_the_maximum_scale() {
    assert_eq!(get_pane_layout(&create_zoomed_fixture()).scale, 32.0);
}

#[test]
fn the_panes_zoom_and_pan_together() {
    let mut fixture = create_zoomed_fixture();
    let panes = &get_pane_layout(fixture.press_keys("L J J")).panes;
    assert!(panes.iter().all(|pane| pane.request.source_region == panes[0].request.source_region));
}

#[test]
fn panning_moves_the_pixel_cursor_by_one_pixel() {
    let mut fixture = create_zoomed_fixture();
    let panes = &get_pane_layout(fixture.press_keys("L J J")).panes;
    assert!(panes.iter().all(|pane| pane.request.pixel_cursor == Some((106, 207))));
}

#[derive(Debug, Clone)]
enum Input {
    Command(Command),
    Mouse(MouseEventKind, u16, u16),
    Resize(u16, u16),
}

fn generate_input() -> impl Strategy<Value = Input> {
    let left = MouseButton::Left;
    let kinds = vec![
        MouseEventKind::Down(left),
        MouseEventKind::Drag(left),
        MouseEventKind::Up(left),
        MouseEventKind::ScrollDown,
    ];
    prop_oneof![
        6 => prop::sample::select(Command::NAMES).prop_map(|(command, _)| Input::Command(command)),
        2 => (prop::sample::select(kinds), 0..120u16, 0..40u16).prop_map(|(kind, x, y)| Input::Mouse(kind, x, y)),
        1 => (0..130u16, 0..45u16).prop_map(|(columns, rows)| Input::Resize(columns, rows)),
    ]
}

/// Sizes and regions come from a report, which is untrusted input.
fn check_random_inputs(case_count: u32, seed: u64) {
    let generate_length = |max: u32| prop_oneof![0..max, Just(u32::MAX)];
    let strategy = (
        prop::sample::select(vec![Protocol::Kitty, Protocol::Blocks]),
        (generate_length(2000), generate_length(40_000)),
        prop::array::uniform4(generate_length(2000)),
        prop::collection::vec(generate_input(), 40),
    );
    let mut runner = TestRunner::new(ProptestConfig { cases: case_count, ..build_proptest_config(seed) });
    runner
        .run(&strategy, |(protocol, (width, height), [x, y, region_width, region_height], inputs)| {
            let regions = vec![Region { x, y, width: region_width, height: region_height }, build_small_region(0, 0)];
            check_inputs(create_fixture_with_page(protocol, (120, 40), Size { width, height }, regions), inputs)
        })
        .unwrap();
}

fn check_inputs(mut fixture: WorkstationFixture, inputs: Vec<Input>) -> Result<(), TestCaseError> {
    fixture.complete_run(vec![build_result(
        "second",
        "mobile",
        build_captured_outcome(Verdict::New { recorded: false }, "new"),
    )]);
    for input in inputs {
        match input {
            Input::Command(command) => {
                let key = fixture.state.input().keymap().keys.get_labels(command).last().unwrap();
                fixture.press_keys(&key);
            }
            Input::Mouse(kind, column, row) => {
                fixture.send_event(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }))
            }
            Input::Resize(columns, rows) => fixture.send_event(Event::Resize(Rect::new(0, 0, columns, rows), None)),
        }
        fixture.render_screen();
        if let Some(layout) = fixture.state.viewer().pane_layout() {
            for pane in &layout.panes {
                let (source_region, output_size, cell_size) =
                    (pane.request.source_region, pane.request.output_size, pane.request.pixels_per_cell);
                prop_assert!(
                    source_region.right() <= layout.canvas_size.width
                        && source_region.bottom() <= layout.canvas_size.height
                );
                let image_area = pane.center_image(
                    output_size.width.div_ceil(cell_size.width) as u16,
                    output_size.height.div_ceil(cell_size.height) as u16,
                );
                prop_assert!(
                    image_area.is_some_and(
                        |area| fixture.state.viewer().window().union(area) == fixture.state.viewer().window()
                    ),
                    "{pane:?}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn any_input_in_any_window_keeps_each_image_inside_its_page_and_its_pane() {
    check_random_inputs(16, 4);
}

mod soak {
    #[test]
    fn any_input_keeps_each_image_inside_its_page_and_its_pane_in_256_windows() {
        super::check_random_inputs(256, 3);
    }
}
