//! Draws the text pages: the help, an item's details, the dev server log and the server confirmation.

use ratatui::{
    layout::Rect,
    text::Line,
    widgets::{Padding, Widget},
};

use super::{
    Canvas,
    spans::{Lines, Spans, bold_span, justify_line, pad_spans, plain_span, styled_span},
};
use crate::workstation::{input::Command, model::ItemStatus, state::Page};

const HELP_COLUMN_WIDTH: u16 = 38;
const LEGEND: [(ItemStatus, &str); 9] = [
    (ItemStatus::Pass, "pass"),
    (ItemStatus::Changed, "changed"),
    (ItemStatus::New, "new: no baseline yet"),
    (ItemStatus::AriaChanged, "only the aria snapshot changed"),
    (ItemStatus::UnusedBaseline, "a baseline that no story uses"),
    (ItemStatus::Approved, "approved"),
    (ItemStatus::Rejected, "rejected"),
    (ItemStatus::Failed, "failed"),
    (ItemStatus::Skipped, "skipped"),
];

impl Canvas<'_> {
    pub(super) fn draw_page(&mut self, area: Rect, page: Page, scroll: usize) {
        let state = self.state;
        let (title, lines) = match (page, state.displayed_item()) {
            (Page::Help, _) => (vec![bold_span("Help")], self.build_help(area.width.saturating_sub(4))),
            (Page::Details, Some(item)) => (self.build_explanation_title(item), self.build_explanation(item)),
            (Page::Details, None) => (vec![bold_span("Why")], Vec::new()),
            (Page::ServerLog, _) => {
                let mut lines: Lines = state
                    .project()
                    .live()
                    .into_iter()
                    .flat_map(|live| &live.server_log)
                    .map(|line| plain_span(line).into())
                    .collect();
                if lines.is_empty() {
                    lines.push(self.muted_span("No dev server that Retake started has printed anything.").into());
                }
                (vec![bold_span("Dev server")], lines)
            }
        };
        let block = self.build_block(title).padding(Padding::horizontal(1));
        let get_start_line =
            |max_scroll: usize| if page == Page::ServerLog { max_scroll.saturating_sub(scroll) } else { scroll };
        let max_scroll = self.draw_lines(block.inner(area), lines, get_start_line);
        let more_hint = if get_start_line(max_scroll) < max_scroll {
            self.build_command_hint(Command::Down, "more")
        } else {
            Vec::new()
        };
        block.title_bottom(pad_spans(more_hint).right_aligned()).render(area, self.buffer);
        self.result.max_scroll = Some(max_scroll);
    }

    /// Lays out the help topics in as many columns as fit in `width`.
    fn build_help(&self, width: u16) -> Lines {
        let column_count = (width / HELP_COLUMN_WIDTH).clamp(1, 4);
        let keys_per_command = if width / column_count > HELP_COLUMN_WIDTH + 8 { 2 } else { 1 };
        let topics = Command::TOPICS.iter().map(|(topic, commands)| {
            let format_keys = |command| {
                self.state
                    .input()
                    .keymap()
                    .keys
                    .get_labels(command)
                    .take(keys_per_command)
                    .collect::<Vec<_>>()
                    .join(", ")
            };
            let bound_commands = commands
                .iter()
                .map(|(command, description)| (format_keys(*command), description))
                .filter(|(keys, _)| !keys.is_empty());
            let key_width = bound_commands.clone().map(|(keys, _)| keys.chars().count()).max().unwrap_or(0);
            (
                *topic,
                bound_commands
                    .map(|(keys, description)| {
                        vec![styled_span(format!("{keys:key_width$}  "), self.theme.accent), plain_span(description)]
                    })
                    .collect::<Vec<_>>(),
            )
        });
        let legend = LEGEND.map(|(status, label)| vec![self.build_status_symbol(status), plain_span(label)]);

        let mut columns: Vec<Vec<Spans>> = vec![Vec::new(); column_count.into()];
        for (topic, lines) in topics.chain([("Legend", legend.into())]) {
            let Some(shortest) = columns.iter_mut().min_by_key(|column| column.len()) else { continue };
            shortest.extend([vec![bold_span(topic)]].into_iter().chain(lines).chain([Vec::new()]));
        }
        let height = columns.iter().map(Vec::len).max().unwrap_or(1) - 1;
        let build_row = |index: usize| {
            let cells = columns.iter().map(|column| column.get(index).cloned().unwrap_or_default());
            cells.flat_map(|cell| justify_line(cell, Vec::new(), width / column_count).spans).collect()
        };
        (0..height).map(build_row).collect()
    }

    pub(super) fn draw_server_confirmation(&mut self, area: Rect, url: &str) {
        let lines = vec![
            bold_span(format!("Use the server at {url}?")).into(),
            Line::default(),
            plain_span(
                "Retake did not start it. Running the stories executes the [database] commands, which reset its data.",
            )
            .into(),
        ];
        let block = self
            .build_block(vec![styled_span("A server is already running", self.theme.changed.bold())])
            .padding(Padding::horizontal(1));
        self.draw_lines(block.inner(area), lines, |_| 0);
        block.render(area, self.buffer);
    }
}
