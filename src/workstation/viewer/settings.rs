//! The viewer's settings: the view mode, and the zoom and pan that all panes share.

use crate::workstation::{input::Command, model::ImageKind};

const SLIDER_STEP: u8 = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum View {
    Split,
    Flip,
    Swipe,
    Onion,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PaneRole {
    /// One of the images of the split view.
    Split(ImageKind),
    /// A magnified view of the selected region of the adjacent image.
    CloseUp(ImageKind),
    /// The only image of the flip view.
    Flip(ImageKind),
    Swipe,
    Onion,
}

impl PaneRole {
    /// Whether the pane combines two images by `slider_percent`.
    pub(crate) fn has_slider(self) -> bool {
        matches!(self, Self::Swipe | Self::Onion)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Zoom {
    /// The full page if it is legible, otherwise the changed region.
    Auto,
    FullPage,
    Change,
    /// Output pixels per page pixel.
    Scale(f64),
}

#[derive(Debug, Clone)]
pub(crate) struct ViewerSettings {
    pub view: View,
    /// The image that the flip view shows.
    pub flip_image: ImageKind,
    /// The divider position in the swipe view and the opacity in the onion view.
    pub slider_percent: u8,
    pub show_outlines: bool,
    pub zoom: Zoom,
    /// The index of the selected changed region.
    pub region_index: usize,
    /// The page pixel at the center of the view. `None` until the user pans away from the region.
    pub center: Option<(u32, u32)>,
    /// Whether the aria snapshot is shown. `None` until the user chooses.
    pub show_aria: Option<bool>,
    pub aria_scroll: usize,
}

impl ViewerSettings {
    pub(crate) fn new(view: View) -> Self {
        Self {
            view,
            flip_image: ImageKind::Actual,
            slider_percent: 50,
            show_outlines: true,
            zoom: Zoom::Auto,
            region_index: 0,
            center: None,
            show_aria: None,
            aria_scroll: 0,
        }
    }

    /// The initial settings for another capture: the same view, its first region, and never the baseline image.
    pub(crate) fn for_next_item(&self) -> Self {
        let zoom = if matches!(self.zoom, Zoom::Scale(_)) { Zoom::Auto } else { self.zoom };
        let flip_image = if self.flip_image == ImageKind::Baseline { ImageKind::Actual } else { self.flip_image };
        Self {
            zoom,
            flip_image,
            slider_percent: self.slider_percent,
            show_outlines: self.show_outlines,
            ..Self::new(self.view)
        }
    }

    /// Applies a command that changes what is displayed.
    pub(crate) fn apply_view_command(&mut self, command: Command) {
        self.show_aria = Some(false);
        match command {
            Command::CycleView => {
                self.view = match self.view {
                    View::Split => View::Flip,
                    View::Flip => View::Swipe,
                    View::Swipe => View::Onion,
                    View::Onion => View::Split,
                }
            }
            Command::Flip if self.view == View::Flip && self.flip_image == ImageKind::Baseline => {
                self.show_image(ImageKind::Actual)
            }
            Command::Flip | Command::ShowBaseline => self.show_image(ImageKind::Baseline),
            Command::ShowActual => self.show_image(ImageKind::Actual),
            Command::ShowDiff => self.show_image(ImageKind::Diff),
            Command::SlideLeft => self.set_slider(self.slider_percent.saturating_sub(SLIDER_STEP)),
            Command::SlideRight => self.set_slider(self.slider_percent + SLIDER_STEP),
            Command::ToggleOutlines => self.show_outlines = !self.show_outlines,
            _ => {}
        }
    }

    fn show_image(&mut self, kind: ImageKind) {
        (self.view, self.flip_image) = (View::Flip, kind);
    }

    pub(crate) fn set_slider(&mut self, percent: u8) {
        self.slider_percent = percent.min(100);
        if self.view != View::Onion {
            self.view = View::Swipe;
        }
    }
}
