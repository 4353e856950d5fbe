//! Draws the state into a buffer. Views never modify the state.

mod contract;
mod explanation;
mod list;
mod pages;
mod panes;
mod spans;
mod status_bars;
mod theme;

use ratatui::{
    buffer::Buffer,
    layout::Rect,
    style::Style,
    text::Span,
    widgets::{Block, BorderType, Paragraph, Widget, Wrap},
};

use self::spans::{Lines, Spans, pad_spans, styled_span};
pub(crate) use self::theme::{Palette, Theme};
use super::{graphics::Placement, input::Command, model::ItemStatus, state::State};

/// The output of a frame other than its text.
#[derive(Default)]
pub(crate) struct DrawResult {
    pub images: Vec<Placement>,
    /// The maximum scroll offset, if scrollable text is visible.
    pub max_scroll: Option<usize>,
}

pub(crate) fn draw_frame(state: &State, theme: &Theme, buffer: &mut Buffer) -> DrawResult {
    let layout = state.compute_screen_layout();
    let mut canvas = Canvas { state, theme, buffer, result: DrawResult::default() };
    canvas.draw_header(layout.header);
    if let Some(url) = state.project().unconfirmed_server() {
        canvas.draw_server_confirmation(layout.body, url);
    } else if let Some((page, scroll)) = state.input().page() {
        canvas.draw_page(layout.body, page, scroll);
    } else {
        canvas.draw_list(&layout);
        canvas.draw_panes(layout.panes);
        canvas.draw_explanation(layout.explanation);
    }
    canvas.draw_footer(&layout);
    canvas.result
}

struct Canvas<'a> {
    state: &'a State,
    theme: &'a Theme,
    buffer: &'a mut Buffer,
    result: DrawResult,
}

impl Canvas<'_> {
    fn build_block(&self, title: Spans) -> Block<'static> {
        let block = Block::bordered().border_type(BorderType::Rounded).border_style(self.theme.border);
        block.title_style(Style::reset()).title(pad_spans(title))
    }

    fn muted_span(&self, content: impl AsRef<str>) -> Span<'static> {
        styled_span(content, self.theme.muted)
    }

    fn get_status_style(&self, status: ItemStatus) -> Style {
        match status {
            ItemStatus::Pass | ItemStatus::Approved => self.theme.success,
            ItemStatus::Pending | ItemStatus::Skipped => self.theme.muted,
            ItemStatus::New | ItemStatus::AriaChanged => self.theme.new,
            ItemStatus::Changed | ItemStatus::Flaky | ItemStatus::UnusedBaseline => self.theme.changed,
            ItemStatus::Rejected | ItemStatus::Failed => self.theme.error,
        }
    }

    fn build_status_symbol(&self, status: ItemStatus) -> Span<'static> {
        styled_span(format!("{} ", status.symbol_and_label().0), self.get_status_style(status).bold())
    }

    /// A key label and its `description`. Empty if `key` is `None`.
    fn build_hint(&self, key: Option<String>, description: &str) -> Spans {
        key.map_or_else(Vec::new, |key| {
            vec![styled_span(key, self.theme.accent.bold()), self.muted_span(format!(" {description}"))]
        })
    }

    fn build_command_hint(&self, command: Command, description: &str) -> Spans {
        self.build_hint(self.state.input().keymap().keys.get_first_label(command), description)
    }

    /// Draws `lines` with wrapping, starting at the index that `get_scroll` returns. The maximum scroll offset,
    /// which is the last start index that still fills `area`, is passed to `get_scroll` and returned.
    fn draw_lines(&mut self, area: Rect, lines: Lines, get_scroll: impl FnOnce(usize) -> usize) -> usize {
        let mut available_rows = usize::from(area.height);
        let fitting_lines = lines.iter().rev().take_while(|line| {
            let row_count = line.width().div_ceil(usize::from(area.width).max(1)).max(1);
            available_rows.checked_sub(row_count).map(|remaining| available_rows = remaining).is_some()
        });
        let max_scroll = lines.len().saturating_sub(fitting_lines.count().max(1));
        let visible_lines: Vec<_> =
            lines.into_iter().skip(get_scroll(max_scroll).min(max_scroll)).take(area.height.into()).collect();
        Paragraph::new(visible_lines).wrap(Wrap { trim: false }).render(area, self.buffer);
        max_scroll
    }
}
