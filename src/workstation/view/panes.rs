//! Draws the image panes, or the aria snapshot diff that replaces them.

use ratatui::{
    layout::{Margin, Rect},
    style::{Color, Style},
    text::Line,
    widgets::{Padding, Widget},
};
use similar::ChangeTag;

use super::{
    Canvas,
    spans::{Spans, bold_span, pad_spans, plain_span, styled_span},
};
use crate::workstation::{
    graphics::ColorDepth,
    model::{ImageKind, ItemStatus},
    viewer::{Pane, PaneLayout, PaneRole},
    workers::{AriaDiff, RenderResult},
};

impl Canvas<'_> {
    pub(super) fn draw_panes(&mut self, area: Rect) {
        let viewer = self.state.viewer();
        if let Some(aria_pane) = viewer.aria_pane() {
            return self.draw_aria_diff(area, aria_pane.diff.as_ref());
        }
        let (Some(layout), pane_images) = (viewer.pane_layout(), viewer.images()) else { return };
        for (index, pane) in layout.panes.iter().enumerate() {
            let result = pane_images.get_displayed(index);
            let block = self
                .build_block(self.build_pane_title(pane, layout))
                .title_bottom(pad_spans(self.describe_cursor_pixel(pane, result)));
            let zoom_label = self.muted_span(if pane_images.is_current() {
                format!("{:.0}%", (pane.scale() * 100.0).max(1.0))
            } else {
                "…".into()
            });
            block.title_bottom(pad_spans(vec![zoom_label]).right_aligned()).render(pane.area, self.buffer);
            match result {
                Some(RenderResult::Ready(image, _)) => {
                    let image_area = pane.center_image(image.grid_size.width, image.grid_size.height);
                    self.result
                        .images
                        .extend(image_area.and_then(|image_area| image.draw_image(image_area, self.buffer)));
                }
                Some(RenderResult::Failed(error)) if pane_images.is_current() => {
                    self.draw_lines(pane.area.inner(Margin::new(2, 1)), vec![self.muted_span(error).into()], |_| 0);
                }
                _ => {}
            }
        }
    }

    fn build_pane_title(&self, pane: &Pane, layout: &PaneLayout) -> Spans {
        let settings = self.state.viewer().settings();
        let (mut title, show_region_index) = match pane.role {
            PaneRole::Split(ImageKind::Actual)
                if self.state.displayed_item().is_some_and(|item| item.unreviewed_status() == ItemStatus::New) =>
            {
                (vec![bold_span("Actual"), styled_span("  new", self.theme.new)], false)
            }
            PaneRole::Split(kind) => (vec![bold_span(kind.name())], kind == ImageKind::Diff),
            PaneRole::CloseUp(kind) => (vec![self.muted_span(format!("{}, close up", kind.name()))], false),
            PaneRole::Flip(shown_kind) => {
                let build_tab = |kind: ImageKind| match kind == shown_kind {
                    true => styled_span(format!("[{}]", kind.name()), self.theme.accent.bold()),
                    false => self.muted_span(format!(" {} ", kind.name())),
                };
                ([ImageKind::Baseline, ImageKind::Actual, ImageKind::Diff].map(build_tab).into(), true)
            }
            PaneRole::Swipe => (
                vec![
                    bold_span("Swipe"),
                    self.muted_span(format!("  Baseline ◂ {}% ▸ Actual", settings.slider_percent)),
                ],
                true,
            ),
            PaneRole::Onion => (
                vec![
                    bold_span("Onion"),
                    self.muted_span(format!("  Actual at {}% over Baseline", settings.slider_percent)),
                ],
                true,
            ),
        };
        if show_region_index && layout.region_count > 0 {
            title.push(styled_span(
                format!("  {}/{}", settings.region_index + 1, layout.region_count),
                self.theme.accent,
            ));
        }
        title
    }

    /// The coordinates of the pixel cursor, and the color there in each image.
    fn describe_cursor_pixel(&self, pane: &Pane, result: Option<&RenderResult>) -> Spans {
        let (Some((x, y)), Some(RenderResult::Ready(_, colors))) = (pane.request.pixel_cursor, result) else {
            return Vec::new();
        };
        let mut spans = vec![self.muted_span(format!("{x},{y}"))];
        if !self.state.viewer().images().is_current()
            || matches!(pane.role, PaneRole::Split(ImageKind::Diff) | PaneRole::Flip(ImageKind::Diff))
        {
            return spans;
        }
        for (index, color) in colors.iter().enumerate() {
            spans.push(self.muted_span(if index == 0 { " " } else { " → " }));
            let Some([r, g, b, alpha]) = *color else {
                spans.push(plain_span("outside"));
                continue;
            };
            if self.state.viewer().graphics().color_depth == ColorDepth::TrueColor {
                spans.push(styled_span("■ ", Style::new().fg(Color::Rgb(r, g, b))));
            }
            let alpha = if alpha == 255 { String::new() } else { format!("{alpha:02x}") };
            spans.push(plain_span(format!("#{r:02x}{g:02x}{b:02x}{alpha}")));
        }
        spans
    }

    fn draw_aria_diff(&mut self, area: Rect, diff: Option<&AriaDiff>) {
        let block = self.build_block(vec![bold_span("Aria snapshot")]).padding(Padding::horizontal(1));
        let inner = block.inner(area);
        block.render(area, self.buffer);
        let style_line = |(tag, line): &(ChangeTag, String)| match tag {
            ChangeTag::Equal => Line::from(self.muted_span(format!("   {line}"))),
            ChangeTag::Delete => styled_span(format!("−  {line}"), self.theme.error).into(),
            ChangeTag::Insert => styled_span(format!("+  {line}"), self.theme.success).into(),
        };
        let lines = match diff {
            None => return,
            Some(Err(error)) => vec![self.muted_span(error).into()],
            Some(Ok(lines)) if lines.is_empty() => vec![self.muted_span("The snapshot is empty.").into()],
            Some(Ok(lines)) => lines.iter().map(style_line).collect(),
        };
        let scroll = self.state.viewer().settings().aria_scroll;
        self.result.max_scroll = Some(self.draw_lines(inner, lines, |_| scroll));
    }
}
