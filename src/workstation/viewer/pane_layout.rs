//! Lays out a capture's images in panes.

use ratatui::layout::{Position, Rect};

use super::{
    projection::{Projection, get_inner_area},
    settings::{PaneRole, ViewerSettings, Zoom},
};
use crate::{
    model::Size,
    workstation::{
        graphics::{Layers, RenderRequest},
        model::ItemImages,
    },
};

#[derive(Debug)]
pub(crate) struct Pane {
    /// Includes the border.
    pub area: Rect,
    pub role: PaneRole,
    pub request: RenderRequest,
}

impl Pane {
    /// The centered area for an image of `columns` by `rows` cells, or `None` if it does not fit.
    pub(crate) fn center_image(&self, columns: u16, rows: u16) -> Option<Rect> {
        let inner = get_inner_area(self.area);
        let (free_columns, free_rows) = (inner.width.checked_sub(columns)?, inner.height.checked_sub(rows)?);
        Some(Rect::new(inner.x + free_columns / 2, inner.y + free_rows / 2, columns, rows))
    }

    pub(crate) fn scale(&self) -> f64 {
        f64::from(self.request.output_size.width) / f64::from(self.request.source_region.width)
    }

    /// The page coordinates of the pixel under the cell at `position`.
    pub(crate) fn get_pixel_at(&self, position: Position) -> Option<(u32, u32)> {
        let RenderRequest { output_size, pixels_per_cell, source_region, .. } = self.request;
        let image_area = self.center_image(
            output_size.width.div_ceil(pixels_per_cell.width) as u16,
            output_size.height.div_ceil(pixels_per_cell.height) as u16,
        )?;
        let to_pixel_offset = |cell_offset: u16, cell_pixels: u32, extent: u32| {
            (((f64::from(cell_offset) + 0.5) * f64::from(cell_pixels) / self.scale()) as u32).min(extent - 1)
        };
        image_area.contains(position).then(|| {
            let x = source_region.x
                + to_pixel_offset(position.x - image_area.x, pixels_per_cell.width, source_region.width);
            (
                x,
                source_region.y
                    + to_pixel_offset(position.y - image_area.y, pixels_per_cell.height, source_region.height),
            )
        })
    }
}

#[derive(Debug)]
pub(crate) struct PaneLayout {
    /// Never empty. Close-up panes come last.
    pub panes: Vec<Pane>,
    pub canvas_size: Size,
    pub region_count: usize,
    pub scale: f64,
    pub full_page_scale: f64,
    pub max_scale: f64,
    /// Whether the view is zoomed in on the selected region.
    pub is_region_focused: bool,
}

impl PaneLayout {
    /// `pixels_per_cell` is in pixels of the rendered image. Returns `None` if `area` is too small for an image.
    pub(crate) fn new(
        item_images: &ItemImages,
        canvas_size: Size,
        settings: &ViewerSettings,
        area: Rect,
        pixels_per_cell: Size,
    ) -> Option<Self> {
        let canvas_size = Size { width: canvas_size.width.max(1), height: canvas_size.height.max(1) };
        let projection = Projection { item_images, canvas_size, settings, pixels_per_cell };
        let contents = projection.build_pane_contents();
        let pane_count = contents.len() as u16;
        let initial_size = projection.get_initial_size();
        let is_horizontal = projection.compute_fit_scale(initial_size, split_area(area, true, pane_count, 0))
            >= projection.compute_fit_scale(initial_size, split_area(area, false, pane_count, 0));
        let first_pane = split_area(area, is_horizontal, pane_count, 0);
        if get_inner_area(first_pane).is_empty() {
            return None;
        }
        let (scale, is_change_scale) = projection.compute_scale(first_pane);
        let (main_area, close_up_area) = projection.split_close_up_area(area, is_horizontal, pane_count, scale);

        let mut panes = Vec::new();
        let main_viewport =
            projection.compute_viewport(split_area(main_area, is_horizontal, pane_count, 0), scale, settings.center);
        let pixel_cursor = (matches!(settings.zoom, Zoom::Scale(_)) && scale >= projection.max_scale() / 4.0)
            .then(|| settings.center.unwrap_or_else(|| projection.get_change_center(canvas_size)));
        for (index, (role, layers)) in (0..).zip(&contents) {
            let request = RenderRequest {
                pixel_cursor,
                ..projection.build_request(layers, main_viewport, pixel_cursor.is_none())
            };
            panes.push(Pane { area: split_area(main_area, is_horizontal, pane_count, index), role: *role, request });
        }
        if let Some(close_up_area) = close_up_area {
            let first_pane = split_area(close_up_area, is_horizontal, pane_count, 0);
            let close_up_viewport =
                projection.compute_viewport(first_pane, projection.compute_change_scale(first_pane).max(1.0), None);
            for (index, &(kind, file)) in (0..).zip(&item_images.files) {
                let request = projection.build_request(&Layers::Single(file.clone()), close_up_viewport, false);
                panes.push(Pane {
                    area: split_area(close_up_area, is_horizontal, pane_count, index),
                    role: PaneRole::CloseUp(kind),
                    request,
                });
            }
        }
        Some(Self {
            panes,
            canvas_size,
            region_count: item_images.regions.len(),
            scale,
            full_page_scale: projection.compute_fit_scale(canvas_size, first_pane),
            max_scale: projection.max_scale(),
            is_region_focused: settings.center.is_none() && is_change_scale || close_up_area.is_some(),
        })
    }

    /// The page pixel from which a pan starts.
    pub(crate) fn get_pan_origin(&self) -> (u32, u32) {
        let RenderRequest { pixel_cursor, source_region, .. } = self.panes[0].request;
        pixel_cursor.unwrap_or((source_region.x + source_region.width / 2, source_region.y + source_region.height / 2))
    }

    /// A quarter of the visible region, or one pixel while the pixel cursor is shown.
    pub(crate) fn get_pan_step(&self) -> (i32, i32) {
        let RenderRequest { pixel_cursor, source_region, .. } = self.panes[0].request;
        let step = |extent: u32| if pixel_cursor.is_some() { 1 } else { (extent / 4).max(1).cast_signed() };
        (step(source_region.width), step(source_region.height))
    }
}

/// Part `index` of `count` parts of `area`. The last part gets the remainder, so the first is the smallest.
fn split_area(area: Rect, is_horizontal: bool, count: u16, index: u16) -> Rect {
    let extent = if is_horizontal { area.width } else { area.height };
    let (start, length) =
        (extent / count * index, extent / count + if index + 1 == count { extent % count } else { 0 });
    if is_horizontal {
        Rect { x: area.x + start, width: length, ..area }
    } else {
        Rect { y: area.y + start, height: length, ..area }
    }
}
