//! Draws the tree of stories and captures.

use ratatui::{style::Style, text::Line, widgets::Widget};

use super::{
    Canvas,
    spans::{Spans, bold_span, justify_line, pad_spans, plain_span, styled_span},
};
use crate::workstation::{
    model::{Heading, Item, ItemStatus, Row, Section, StoryPhase},
    viewer::ScreenLayout,
};

impl Canvas<'_> {
    pub(super) fn draw_list(&mut self, layout: &ScreenLayout) {
        let (state, area) = (self.state, layout.list_rows_area());
        if area != layout.list {
            let is_scrollable = state.list().listing().rows.len() > usize::from(area.height);
            let position_label = is_scrollable.then(|| {
                self.muted_span(format!("{}/{}", state.list().selected_index() + 1, state.list().listing().rows.len()))
            });
            let block = self
                .build_block(self.build_list_title())
                .title_bottom(pad_spans(Vec::from_iter(position_label)).right_aligned());
            block.render(layout.list, self.buffer);
        }
        if state.list().listing().rows.is_empty() && state.list().options().filter.is_active() {
            Line::from(self.muted_span(" Nothing matches")).render(area, self.buffer);
        }
        for ((index, row), row_area) in
            state.list().listing().rows.iter().enumerate().skip(state.list().scroll_offset()).zip(area.rows())
        {
            let is_selected = index == state.list().selected_index();
            let Some(item) = state.project().catalog().get_item(&state.list().listing().get_displayed_entry(*row).id)
            else {
                continue;
            };
            let (left, right) =
                if row.entry_index.is_some() { self.build_item_row(item) } else { self.build_heading_row(*row, item) };
            let marker = styled_span(if is_selected { "▌" } else { " " }, self.theme.accent);
            justify_line([vec![marker], left].concat(), pad_spans(right).spans, row_area.width)
                .render(row_area, self.buffer);
            if is_selected {
                self.buffer.set_style(row_area, self.theme.selected);
            }
        }
    }

    fn build_list_title(&self) -> Spans {
        let options = self.state.list().options();
        let mut title = vec![bold_span(if options.group_by_change { "Changes" } else { "Stories" })];
        title.extend(options.filter.status.label().map(|label| styled_span(format!(" {label}"), self.theme.accent)));
        if options.filter.is_searching() {
            title.push(styled_span(format!(" /{}", options.filter.query), self.theme.accent));
        }
        title
    }

    fn build_heading_row(&self, row: Row, displayed_item: &Item) -> (Spans, Spans) {
        let (state, entries) = (self.state, self.state.list().listing().get_branch_entries(row.branch_index));
        let branch = &state.list().listing().branches[row.branch_index];
        let worst_status = entries.iter().map(|entry| entry.status).max().unwrap_or(ItemStatus::Pass);
        let mut symbol = self.build_status_symbol(if worst_status == ItemStatus::Skipped {
            ItemStatus::Failed
        } else {
            worst_status
        });
        let mut right = Vec::from_iter(
            (!branch.is_expanded && worst_status > ItemStatus::Pending)
                .then(|| self.muted_span(format!("▸ {}", entries.len()))),
        );
        let name = match &branch.heading {
            Heading::Section(Section::Story(name)) => {
                let has_results = entries.iter().any(|entry| entry.status != ItemStatus::Pending);
                match state.project().catalog().stories.get(name).map(|story| story.phase) {
                    Some(StoryPhase::Running) => {
                        (symbol, right) = (styled_span("◐ ", self.theme.accent), vec![self.muted_span("running")])
                    }
                    Some(StoryPhase::Stale | StoryPhase::Queued) if has_results => {
                        right = vec![styled_span("stale", self.theme.changed)]
                    }
                    _ => {}
                }
                let [match_indices, ..] = state.list().options().filter.find_match_indices(&displayed_item.get_names());
                self.highlight_matches(
                    name.as_str(),
                    &match_indices,
                    if worst_status > ItemStatus::Approved { Style::new().bold() } else { Style::new() },
                )
            }
            Heading::Section(Section::Problems) => vec![styled_span("Problems", self.theme.error.bold())],
            Heading::Section(Section::Contract) => vec![bold_span("Contract")],
            Heading::Section(Section::UnusedBaselines) => vec![bold_span("Unused baselines")],
            Heading::Group(_) => {
                let cause = displayed_item.change().and_then(|change| change.causes.first());
                right = vec![styled_span(format!("×{}", entries.len()), self.theme.accent)];
                vec![bold_span(cause.map_or_else(
                    || format!("Same as in {}", displayed_item.get_names()[0]),
                    |cause| cause.message.clone(),
                ))]
            }
            Heading::Ungrouped => vec![bold_span("Ungrouped")],
        };
        ([vec![symbol], name].concat(), right)
    }

    fn build_item_row(&self, item: &Item) -> (Spans, Spans) {
        let (names, status) = (item.get_names(), item.status());
        let match_indices = self.state.list().options().filter.find_match_indices(&names);
        let mut left = vec![
            plain_span("  "),
            if item.is_decision_pending { self.muted_span("… ") } else { self.build_status_symbol(status) },
        ];
        if self.state.list().options().group_by_change && !names[0].is_empty() {
            left.extend(self.highlight_matches(&format!("{} ", names[0]), &match_indices[0], self.theme.muted));
        }
        left.extend(self.highlight_matches(
            &names[1],
            &match_indices[1],
            if status <= ItemStatus::Approved { self.theme.muted } else { Style::new() },
        ));
        let mut right =
            Vec::from_iter((status == ItemStatus::Flaky).then(|| styled_span("flaky ", self.theme.changed)));
        right.extend(self.highlight_matches(&names[2], &match_indices[2], self.theme.muted));
        (left, right)
    }

    fn highlight_matches(&self, name: &str, match_indices: &[usize], style: Style) -> Spans {
        let characters: Vec<_> =
            name.chars().enumerate().map(|(index, character)| (match_indices.contains(&index), character)).collect();
        let chunks = characters.chunk_by(|a, b| a.0 == b.0).map(|chunk| {
            let style = if chunk[0].0 { self.theme.accent.bold().underlined() } else { style };
            styled_span(chunk.iter().map(|(_, character)| character).collect::<String>(), style)
        });
        chunks.collect()
    }
}
