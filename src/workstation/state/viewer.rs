//! The window's layout and what the image panes show. Also prefetches the images that are likely to be shown next.

use std::time::Instant;

use ratatui::layout::{Position, Rect};

use super::{event::Effect, pane_images::PaneImages};
use crate::{
    model::Size,
    workstation::{
        graphics::{Graphics, Protocol, RenderRequest},
        input::Command,
        model::{AriaPair, ImageKind, Item, ItemStatus},
        viewer::{self, ExplanationSize, PaneLayout, PaneRole, ScreenLayout, View, ViewerSettings},
        workers::{AriaDiff, RenderResult},
    },
};

/// Prefetching a larger page would evict the displayed one from the image cache.
const MAX_PREFETCH_PIXELS: u64 = 4_000_000;
/// The number of lines that one pan command scrolls the aria diff.
const ARIA_SCROLL_STEP: isize = 3;

/// The aria snapshots that are shown instead of the images.
pub(crate) struct AriaPane {
    files: AriaPair,
    /// `None` until it is computed.
    pub diff: Option<AriaDiff>,
}

/// A left button press on an image, until its release.
struct Drag {
    last_position: Position,
    has_moved: bool,
}

pub(crate) struct ViewerState {
    graphics: Graphics,
    window: Rect,
    is_list_hidden: bool,
    settings: ViewerSettings,
    /// `None` if the displayed item has no image, or the window is too small for one.
    pane_layout: Option<PaneLayout>,
    images: PaneImages,
    aria_pane: Option<AriaPane>,
    drag: Option<Drag>,
}

impl ViewerState {
    pub(crate) fn new(graphics: Graphics, window: Rect) -> Self {
        Self {
            graphics,
            window,
            is_list_hidden: false,
            settings: ViewerSettings::new(if graphics.protocol == Protocol::Blocks { View::Flip } else { View::Split }),
            pane_layout: None,
            images: PaneImages::default(),
            aria_pane: None,
            drag: None,
        }
    }

    pub(crate) fn graphics(&self) -> &Graphics {
        &self.graphics
    }

    #[cfg(test)]
    pub(crate) fn window(&self) -> Rect {
        self.window
    }

    pub(crate) fn is_list_hidden(&self) -> bool {
        self.is_list_hidden
    }

    pub(crate) fn settings(&self) -> &ViewerSettings {
        &self.settings
    }

    pub(crate) fn pane_layout(&self) -> Option<&PaneLayout> {
        self.pane_layout.as_ref()
    }

    pub(crate) fn images(&self) -> &PaneImages {
        &self.images
    }

    pub(crate) fn aria_pane(&self) -> Option<&AriaPane> {
        self.aria_pane.as_ref()
    }

    /// The image that the flip view shows, or the actual image in any other view.
    pub(crate) fn get_primary_image_kind(&self) -> ImageKind {
        match self.pane_layout.as_ref().map(|layout| layout.panes[0].role) {
            Some(PaneRole::Flip(kind)) => kind,
            _ => ImageKind::Actual,
        }
    }

    /// The layout of the window while it displays `item`.
    pub(crate) fn compute_screen_layout(&self, item: Option<&Item>) -> ScreenLayout {
        let explanation_size = match item.filter(|item| item.get_images().is_some()) {
            Some(item) if item.status() == ItemStatus::Failed => ExplanationSize::Half,
            Some(_) => ExplanationSize::Small,
            None => ExplanationSize::Full,
        };
        ScreenLayout::new(self.window, self.is_list_hidden, explanation_size)
    }

    /// Retains the current cell size if `cell_size` is `None`.
    pub(crate) fn resize_window(&mut self, window: Rect, cell_size: Option<Size>) {
        (self.window, self.graphics.cell_size) = (window, cell_size.unwrap_or(self.graphics.cell_size));
    }

    /// Applies a view, zoom or pan command. Ignores any other command.
    pub(crate) fn apply_command(&mut self, command: Command) {
        use Command::*;
        match command {
            ToggleList => self.is_list_hidden = !self.is_list_hidden,
            ShowAria => self.settings.show_aria = Some(self.aria_pane.is_none()),
            CycleView | Flip | ShowBaseline | ShowActual | ShowDiff | SlideLeft | SlideRight | ToggleOutlines => {
                self.settings.apply_view_command(command);
            }
            PanDown | PanUp if self.aria_pane.is_some() => {
                let line_delta = if command == PanDown { ARIA_SCROLL_STEP } else { -ARIA_SCROLL_STEP };
                self.settings.aria_scroll = self.settings.aria_scroll.saturating_add_signed(line_delta);
            }
            _ => {
                if let Some(layout) = &self.pane_layout {
                    viewer::apply_navigation_command(&mut self.settings, layout, command);
                }
            }
        }
    }

    /// Selects the next or the previous changed region. Returns false if there is none.
    pub(crate) fn select_adjacent_region(&mut self, forward: bool) -> bool {
        let Some(layout) = &self.pane_layout else { return false };
        viewer::select_adjacent_region(&mut self.settings, layout, forward)
    }

    /// Selects the first changed region if `forward` is true, and the last one otherwise.
    pub(crate) fn wrap_region_selection(&mut self, forward: bool) {
        let last_index = self.pane_layout.as_ref().map_or(0, |layout| layout.region_count.saturating_sub(1));
        (self.settings.region_index, self.settings.center) = (if forward { 0 } else { last_index }, None);
    }

    pub(crate) fn start_drag(&mut self, position: Position) {
        self.drag = Some(Drag { last_position: position, has_moved: false });
    }

    pub(crate) fn continue_drag(&mut self, position: Position) {
        let (Some(drag), Some(layout)) = (&mut self.drag, &self.pane_layout) else { return };
        viewer::drag_image(&mut self.settings, layout, drag.last_position, position);
        *drag = Drag { last_position: position, has_moved: true };
    }

    /// A drag that never moved is a click at `position`.
    pub(crate) fn end_drag(&mut self, position: Position) {
        if let (Some(Drag { has_moved: false, .. }), Some(layout)) = (self.drag.take(), &self.pane_layout) {
            viewer::click_image(&mut self.settings, layout, position);
        }
    }

    pub(crate) fn clamp_aria_scroll(&mut self, max_scroll: usize) {
        self.settings.aria_scroll = self.settings.aria_scroll.min(max_scroll);
    }

    /// Prepares for a new result of the displayed item. The zoom and the pan are retained.
    pub(crate) fn reset_for_rerun(&mut self, now: Instant) {
        self.images.mark_stale(now);
        self.settings.region_index = 0;
    }

    pub(crate) fn reset_for_next_item(&mut self, now: Instant) {
        self.images.mark_stale(now);
        self.settings = self.settings.for_next_item();
    }

    pub(crate) fn insert_image(&mut self, request: RenderRequest, result: RenderResult) {
        self.images.insert_image(request, result);
    }

    pub(crate) fn clear_render_failures(&mut self) {
        self.images.clear_failures();
    }

    /// Ignores `diff` unless the aria pane still shows `files`.
    pub(crate) fn set_aria_diff(&mut self, files: &AriaPair, diff: AriaDiff) {
        if let Some(pane) = self.aria_pane.as_mut().filter(|pane| pane.files == *files) {
            pane.diff = Some(diff);
        }
    }

    /// Opens or closes the aria pane for `item`. Returns the effect that computes its diff, if its files changed.
    pub(crate) fn update_aria_files(&mut self, item: Option<&Item>) -> Option<Effect> {
        let should_show_aria =
            |item: &&Item| self.settings.show_aria.unwrap_or(item.unreviewed_status() == ItemStatus::AriaChanged);
        let files = item.filter(should_show_aria).and_then(Item::get_aria_files);
        if files.as_ref() == self.aria_pane.as_ref().map(|pane| &pane.files) {
            return None;
        }
        self.aria_pane = files.clone().map(|files| AriaPane { files, diff: None });
        files.map(Effect::DiffAria)
    }

    /// Lays out the panes of `item`. Returns the effect that renders the missing images of `item`, or else of
    /// `prefetch_items`, if that list has changed.
    pub(crate) fn update_images<'a>(
        &mut self,
        item: Option<&Item>,
        prefetch_items: impl Iterator<Item = &'a Item>,
        now: Instant,
    ) -> Option<Effect> {
        self.pane_layout = item.and_then(|item| self.compute_pane_layout(item, &self.settings));
        let visible_panes = self.pane_layout.iter().flat_map(|layout| &layout.panes);
        let visible_requests = visible_panes.map(|pane| pane.request.clone()).collect();
        let prefetch_settings = self.settings.for_next_item();
        let prefetch_requests = prefetch_items
            .filter_map(|item| self.compute_pane_layout(item, &prefetch_settings))
            .filter(|layout| layout.canvas_size.area() <= MAX_PREFETCH_PIXELS)
            .flat_map(|layout| layout.panes)
            .map(|pane| pane.request)
            .collect();
        self.images.update_requests(visible_requests, prefetch_requests, now).map(Effect::Render)
    }

    fn compute_pane_layout(&self, item: &Item, settings: &ViewerSettings) -> Option<PaneLayout> {
        let item_images = item.get_images()?;
        let get_cached_size = || self.images.get_image_size(item_images.files[0].1);
        let canvas_size = item_images.canvas_size.or_else(get_cached_size).unwrap_or(item_images.viewport);
        let area = self.compute_screen_layout(Some(item)).panes;
        PaneLayout::new(&item_images, canvas_size, settings, area, self.graphics.pixels_per_cell())
    }
}
