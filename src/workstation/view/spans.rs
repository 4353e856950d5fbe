//! Builds, measures and truncates styled text.

use ratatui::{
    style::Style,
    text::{Line, Span},
};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::diagnostics::sanitize_line;

pub(crate) type Spans = Vec<Span<'static>>;
pub(crate) type Lines = Vec<Line<'static>>;

/// Sanitizes `content`. All text from a user, a page or a server must go through this function.
pub(crate) fn styled_span(content: impl AsRef<str>, style: Style) -> Span<'static> {
    Span::styled(sanitize_line(content.as_ref()), style)
}

pub(crate) fn plain_span(content: impl AsRef<str>) -> Span<'static> {
    styled_span(content, Style::new())
}

pub(crate) fn bold_span(content: impl AsRef<str>) -> Span<'static> {
    styled_span(content, Style::new().bold())
}

/// Adds a space on each side of `spans`, unless it is empty.
pub(crate) fn pad_spans(spans: Spans) -> Line<'static> {
    if spans.is_empty() {
        Line::default()
    } else {
        [vec![plain_span(" ")], spans, vec![plain_span(" ")]].concat().into()
    }
}

pub(crate) fn measure_width(spans: &[Span]) -> usize {
    spans.iter().map(Span::width).sum()
}

/// Truncates `spans` to `max_width` columns, with an ellipsis if anything was removed.
pub(crate) fn truncate_spans(spans: Spans, max_width: usize) -> Spans {
    if measure_width(&spans) <= max_width {
        return spans;
    }
    let (mut remaining_width, mut truncated) = (max_width.saturating_sub(1), Vec::new());
    for span in spans {
        if span.content.width() > remaining_width {
            let fits = |character: &char| {
                remaining_width.checked_sub(character.width().unwrap_or(0)).map(|rest| remaining_width = rest).is_some()
            };
            truncated
                .push(Span::styled(span.content.chars().take_while(fits).chain(['…']).collect::<String>(), span.style));
            break;
        }
        remaining_width -= span.content.width();
        truncated.push(span);
    }
    truncated
}

/// Builds a line of `line_width` columns with `right` right-aligned. Truncates `left` if both do not fit.
pub(crate) fn justify_line(left: Spans, right: Spans, line_width: u16) -> Line<'static> {
    let left_width = usize::from(line_width).saturating_sub(measure_width(&right));
    let left = truncate_spans(left, left_width);
    let gap = plain_span(" ".repeat(left_width.saturating_sub(measure_width(&left))));
    [left, vec![gap], right].concat().into()
}
