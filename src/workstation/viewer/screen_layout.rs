//! Divides a terminal window of any size into the areas of the workstation.

use ratatui::layout::{Margin, Rect};

/// In a narrower window, the list and the images are not side by side.
const COMPACT_WIDTH: u16 = 64;
/// In a shorter window, the status and the hints share one line.
const COMPACT_HEIGHT: u16 = 12;

/// The area of each UI element. An element that does not fit has an empty area.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct ScreenLayout {
    pub header: Rect,
    pub list: Rect,
    pub panes: Rect,
    pub explanation: Rect,
    pub status: Rect,
    /// Equal to `status` in a short window.
    pub hints: Rect,
    /// The union of `list`, `panes` and `explanation`.
    pub body: Rect,
}

/// The share of the area beside the list that the explanation gets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ExplanationSize {
    Small,
    Half,
    Full,
}

impl ScreenLayout {
    pub(crate) fn new(window: Rect, is_list_hidden: bool, explanation_size: ExplanationSize) -> Self {
        let is_short = window.height < COMPACT_HEIGHT;
        let (header, remaining) = split_top(window, u16::from(window.height > 2));
        let (remaining, hints) = split_bottom(remaining, u16::from(window.height > 1));
        let (body, status) = if is_short { (remaining, hints) } else { split_bottom(remaining, 1) };
        let (list, detail_area) = if is_list_hidden {
            split_top(body, 0)
        } else if window.width >= COMPACT_WIDTH {
            let width = (window.width / 5).clamp(28, 44);
            (Rect { width, ..body }, Rect { x: body.x + width, width: body.width - width, ..body })
        } else {
            split_top(body, if window.height < 2 * COMPACT_HEIGHT { body.height } else { body.height / 3 })
        };
        let explanation_height = match explanation_size {
            ExplanationSize::Small if detail_area.height < 9 => 0,
            ExplanationSize::Small => (detail_area.height / 5).clamp(5, 8),
            ExplanationSize::Half if detail_area.height >= COMPACT_HEIGHT => detail_area.height / 2,
            ExplanationSize::Half | ExplanationSize::Full => detail_area.height,
        };
        let (panes, explanation) = split_bottom(detail_area, explanation_height);
        Self { header, list, panes, explanation, status, hints, body }
    }

    /// The area for the list's rows. A list of fewer than 6 lines has no border.
    pub(crate) fn list_rows_area(&self) -> Rect {
        if self.list.height < 6 { self.list } else { self.list.inner(Margin::new(1, 1)) }
    }
}

fn split_top(area: Rect, row_count: u16) -> (Rect, Rect) {
    (Rect { height: row_count, ..area }, Rect { y: area.y + row_count, height: area.height - row_count, ..area })
}

fn split_bottom(area: Rect, row_count: u16) -> (Rect, Rect) {
    split_top(area, area.height - row_count)
}
