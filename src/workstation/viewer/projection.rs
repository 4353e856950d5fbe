//! Computes the region of a page that a pane shows, and its scale.

use ratatui::layout::{Margin, Rect};

use super::settings::{PaneRole, View, ViewerSettings, Zoom};
use crate::{
    artifacts::ArtifactFile,
    model::{Region, Size},
    workstation::{
        graphics::{Layers, Outline, RenderRequest},
        model::ItemImages,
    },
};

/// A page taller than this many viewports opens at a readable width instead of in full.
const MAX_FULL_PAGE_VIEWPORTS: u32 = 2;

/// The page pixels that stay visible on each side of a changed region.
const CHANGE_PADDING: u32 = 12;

/// The minimum columns and rows for close-up panes.
const MIN_CLOSE_UP_SIZE: (u16, u16) = (24, 8);

pub(crate) struct Projection<'a> {
    pub item_images: &'a ItemImages<'a>,
    pub canvas_size: Size,
    pub settings: &'a ViewerSettings,
    pub pixels_per_cell: Size,
}

impl Projection<'_> {
    /// Whether images are drawn with half-block characters.
    fn is_half_block(&self) -> bool {
        self.pixels_per_cell.width == 1
    }

    pub(crate) fn max_scale(&self) -> f64 {
        if self.is_half_block() { 16.0 } else { 32.0 }
    }

    /// Twice the scale at which the page's text would be the size of the terminal's.
    fn max_change_scale(&self) -> f64 {
        (f64::from(self.pixels_per_cell.height) / 10.0).round().max(1.0)
    }

    pub(crate) fn build_pane_contents(&self) -> Vec<(PaneRole, Layers)> {
        let ViewerSettings { view, flip_image, slider_percent, .. } = *self.settings;
        let single_layer = |role, file: &ArtifactFile| (role, Layers::Single(file.clone()));
        match (view, self.item_images.get_pair(), self.item_images.get_file(flip_image)) {
            (View::Swipe, Some(pair), _) => vec![(PaneRole::Swipe, Layers::Swipe(pair, slider_percent))],
            (View::Onion, Some(pair), _) => vec![(PaneRole::Onion, Layers::Onion(pair, slider_percent))],
            (View::Flip, Some(_), Some(file)) => vec![single_layer(PaneRole::Flip(flip_image), file)],
            _ => self.item_images.files.iter().map(|(kind, file)| single_layer(PaneRole::Split(*kind), file)).collect(),
        }
    }

    fn selected_region(&self) -> Option<Region> {
        self.item_images.regions.get(self.settings.region_index).copied()
    }

    /// The size of the part of the page that is shown initially.
    pub(crate) fn get_initial_size(&self) -> Size {
        let viewport_height = self.item_images.viewport.height.max(1);
        let is_tall = self.canvas_size.height > viewport_height.saturating_mul(MAX_FULL_PAGE_VIEWPORTS);
        Size { height: if is_tall { viewport_height } else { self.canvas_size.height }, ..self.canvas_size }
    }

    fn get_available_size(&self, pane: Rect) -> Size {
        let inner = get_inner_area(pane);
        Size {
            width: u32::from(inner.width) * self.pixels_per_cell.width,
            height: u32::from(inner.height) * self.pixels_per_cell.height,
        }
    }

    /// The largest scale at which `target` fits in `pane`. A scale above 1 is an integer, to keep pixels sharp.
    pub(crate) fn compute_fit_scale(&self, target: Size, pane: Rect) -> f64 {
        let available_size = self.get_available_size(pane);
        let scale = (f64::from(available_size.width) / f64::from(target.width))
            .min(f64::from(available_size.height) / f64::from(target.height));
        if scale > 1.0 { scale.floor().min(self.max_scale()) } else { scale }
    }

    pub(crate) fn compute_change_scale(&self, pane: Rect) -> f64 {
        let Some(region) = self.selected_region() else { return self.compute_fit_scale(self.get_initial_size(), pane) };
        let add_padding = |extent: u32, max_extent: u32| extent.saturating_add(2 * CHANGE_PADDING).min(max_extent);
        let target = Size {
            width: add_padding(region.width, self.canvas_size.width),
            height: add_padding(region.height, self.canvas_size.height),
        };
        // With half blocks, a legible part of the change is more useful than an illegible view of all of it.
        let (min_scale, max_scale) = if self.is_half_block() {
            (0.5, 1.0)
        } else {
            (self.compute_fit_scale(self.get_initial_size(), pane).min(1.0), self.max_change_scale())
        };
        self.compute_fit_scale(target, pane).clamp(min_scale, max_scale)
    }

    /// The scale for `pane`, and whether the view counts as zoomed in on the selected region.
    pub(crate) fn compute_scale(&self, pane: Rect) -> (f64, bool) {
        match self.settings.zoom {
            Zoom::Change => (self.compute_change_scale(pane), true),
            Zoom::Auto if self.is_half_block() => (self.compute_change_scale(pane), true),
            Zoom::Auto => (self.compute_fit_scale(self.get_initial_size(), pane), false),
            Zoom::FullPage => (self.compute_fit_scale(self.canvas_size, pane), false),
            Zoom::Scale(scale) => (scale, true),
        }
    }

    /// Splits `area` into the part that the full pages need and, if the remainder is large enough, a close-up area.
    pub(crate) fn split_close_up_area(
        &self,
        area: Rect,
        is_horizontal: bool,
        pane_count: u16,
        scale: f64,
    ) -> (Rect, Option<Rect>) {
        let is_overview =
            matches!(self.settings.zoom, Zoom::Auto | Zoom::FullPage) && scale < 1.0 && !self.is_half_block();
        if !is_overview || pane_count == 1 || self.selected_region().is_none() {
            return (area, None);
        }
        let to_cell_count = |pixels: u32, cell_pixels: u32| {
            ((f64::from(pixels) * scale / f64::from(cell_pixels)).ceil() as u16).saturating_add(2)
        };
        let (width, height) = (
            to_cell_count(self.canvas_size.width, self.pixels_per_cell.width),
            to_cell_count(self.canvas_size.height, self.pixels_per_cell.height),
        );
        if is_horizontal && area.height.saturating_sub(height) >= MIN_CLOSE_UP_SIZE.1 {
            (Rect { height, ..area }, Some(Rect { y: area.y + height, height: area.height - height, ..area }))
        } else if !is_horizontal && area.width.saturating_sub(width) >= MIN_CLOSE_UP_SIZE.0 {
            (Rect { width, ..area }, Some(Rect { x: area.x + width, width: area.width - width, ..area }))
        } else {
            (area, None)
        }
    }

    /// The center of the selected region, or of its top-left part if it does not fit in `visible_size`.
    pub(crate) fn get_change_center(&self, visible_size: Size) -> (u32, u32) {
        let Some(region) = self.selected_region() else {
            return (self.canvas_size.width / 2, self.get_initial_size().height / 2);
        };
        let center_on_axis = |start: u32, extent: u32, visible_extent: u32, canvas_extent: u32| {
            start.saturating_add(extent.min(visible_extent.saturating_sub(CHANGE_PADDING)) / 2).min(canvas_extent - 1)
        };
        let x = center_on_axis(region.x, region.width, visible_size.width, self.canvas_size.width);
        (x, center_on_axis(region.y, region.height, visible_size.height, self.canvas_size.height))
    }

    /// The region of the page that `pane` shows, and its output size.
    pub(crate) fn compute_viewport(&self, pane: Rect, scale: f64, center: Option<(u32, u32)>) -> (Region, Size) {
        let (available_size, canvas_size) = (self.get_available_size(pane), self.canvas_size);
        let visible_extent = |available_extent: u32, canvas_extent: u32| {
            ((f64::from(available_extent) / scale + 1e-6) as u32).clamp(1, canvas_extent)
        };
        let (width, height) = (
            visible_extent(available_size.width, canvas_size.width),
            visible_extent(available_size.height, canvas_size.height),
        );
        let is_manual_zoom = matches!(self.settings.zoom, Zoom::Scale(_));
        let (x, y) = center.unwrap_or_else(|| {
            self.get_change_center(if is_manual_zoom { canvas_size } else { Size { width, height } })
        });
        let visible_start = |axis_center: u32, extent: u32, canvas_extent: u32| {
            axis_center.saturating_sub(extent / 2).min(canvas_extent - extent)
        };
        let output_extent = |extent: u32, available_extent: u32| {
            ((f64::from(extent) * scale).round() as u32).min(available_extent).max(1)
        };
        let source_region = Region {
            x: visible_start(x, width, canvas_size.width),
            y: visible_start(y, height, canvas_size.height),
            width,
            height,
        };
        (
            source_region,
            Size {
                width: output_extent(width, available_size.width),
                height: output_extent(height, available_size.height),
            },
        )
    }

    pub(crate) fn build_request(
        &self,
        layers: &Layers,
        (source_region, output_size): (Region, Size),
        draw_outlines: bool,
    ) -> RenderRequest {
        let regions =
            self.item_images.regions.iter().enumerate().filter(|_| draw_outlines && self.settings.show_outlines);
        RenderRequest {
            layers: layers.clone(),
            source_region,
            output_size,
            outlines: regions
                .map(|(index, &region)| Outline { region, is_selected: index == self.settings.region_index })
                .collect(),
            pixel_cursor: None,
            assumed_size: self.item_images.canvas_size.is_none().then_some(self.canvas_size),
            pixels_per_cell: self.pixels_per_cell,
        }
    }
}

pub(crate) fn get_inner_area(pane: Rect) -> Rect {
    pane.inner(Margin::new(1, 1))
}
