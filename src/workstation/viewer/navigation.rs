//! Zooms, pans and selects regions. Each function updates the settings relative to the current pane layout.

use ratatui::layout::Position;

use super::{
    pane_layout::PaneLayout,
    settings::{ViewerSettings, Zoom},
};
use crate::workstation::input::Command;

/// Applies a zoom or pan command. Ignores any other command.
pub(crate) fn apply_navigation_command(settings: &mut ViewerSettings, layout: &PaneLayout, command: Command) {
    let (step_x, step_y) = layout.get_pan_step();
    match command {
        Command::ToggleZoom if layout.scale > layout.full_page_scale => recenter_with_zoom(settings, Zoom::FullPage),
        Command::ToggleZoom if layout.region_count == 0 => {
            settings.zoom = Zoom::Scale((layout.full_page_scale * 2.0).floor().max(1.0));
        }
        Command::ToggleZoom => recenter_with_zoom(settings, Zoom::Change),
        Command::ZoomFullPage => recenter_with_zoom(settings, Zoom::FullPage),
        Command::ZoomIn => {
            settings.zoom = Zoom::Scale((layout.scale.log2().floor() + 1.0).exp2().min(layout.max_scale));
        }
        Command::ZoomOut => {
            let scale = (layout.scale.log2().ceil() - 1.0).exp2();
            settings.zoom = if scale > layout.full_page_scale { Zoom::Scale(scale) } else { Zoom::FullPage };
        }
        Command::PanLeft => pan_view(settings, layout, (-step_x, 0)),
        Command::PanRight => pan_view(settings, layout, (step_x, 0)),
        Command::PanUp => pan_view(settings, layout, (0, -step_y)),
        Command::PanDown => pan_view(settings, layout, (0, step_y)),
        _ => {}
    }
}

/// Selects the next or the previous changed region. Returns false if there is none.
pub(crate) fn select_adjacent_region(settings: &mut ViewerSettings, layout: &PaneLayout, forward: bool) -> bool {
    let region_index = if layout.is_region_focused {
        settings.region_index.checked_add_signed(if forward { 1 } else { -1 })
    } else {
        Some(settings.region_index)
    };
    let Some(region_index) = region_index.filter(|region_index| *region_index < layout.region_count) else {
        return false;
    };
    (settings.region_index, settings.center, settings.show_aria) = (region_index, None, Some(false));
    if !layout.is_region_focused {
        settings.zoom = Zoom::Change;
    }
    true
}

/// Moves the slider to `position` in the swipe and onion views. In other views, zooms in on the pixel there.
pub(crate) fn click_image(settings: &mut ViewerSettings, layout: &PaneLayout, position: Position) {
    let Some((pane, (x, y))) = layout.panes.iter().find_map(|pane| Some((pane, pane.get_pixel_at(position)?))) else {
        return;
    };
    if pane.role.has_slider() {
        let source_region = pane.request.source_region;
        settings.set_slider((u64::from(x - source_region.x) * 100 / u64::from(source_region.width)) as u8);
    } else {
        (settings.center, settings.zoom) = (Some((x, y)), Zoom::Scale(pane.scale().floor().max(1.0)));
    }
}

/// Moves the slider to `end` in the swipe and onion views. In other views, pans by the distance from `start`.
pub(crate) fn drag_image(settings: &mut ViewerSettings, layout: &PaneLayout, start: Position, end: Position) {
    let pane = &layout.panes[0];
    if pane.role.has_slider() {
        return click_image(settings, layout, end);
    }
    let to_pixel_delta = |start: u16, end: u16, cell_pixels: u32| {
        ((f64::from(start) - f64::from(end)) * f64::from(cell_pixels) / layout.scale).round() as i32
    };
    let cell_size = pane.request.pixels_per_cell;
    let delta = (to_pixel_delta(start.x, end.x, cell_size.width), to_pixel_delta(start.y, end.y, cell_size.height));
    pan_view(settings, layout, delta);
}

fn recenter_with_zoom(settings: &mut ViewerSettings, zoom: Zoom) {
    (settings.zoom, settings.center) = (zoom, None);
}

/// Pans by `delta_x` and `delta_y` page pixels.
fn pan_view(settings: &mut ViewerSettings, layout: &PaneLayout, (delta_x, delta_y): (i32, i32)) {
    let (x, y) = layout.get_pan_origin();
    let add_clamped =
        |position: u32, delta, size: u32| position.saturating_add_signed(delta).min(size.saturating_sub(1));
    settings.center =
        Some((add_clamped(x, delta_x, layout.canvas_size.width), add_clamped(y, delta_y, layout.canvas_size.height)));
}
