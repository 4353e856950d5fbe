//! Computes the viewer's geometry: the areas of the screen, the panes, and the region of a page that each one shows.

mod navigation;
mod pane_layout;
mod projection;
mod screen_layout;
mod settings;

pub(crate) use self::{
    navigation::{apply_navigation_command, click_image, drag_image, select_adjacent_region},
    pane_layout::{Pane, PaneLayout},
    screen_layout::{ExplanationSize, ScreenLayout},
    settings::{PaneRole, View, ViewerSettings},
};
