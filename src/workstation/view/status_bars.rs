//! Draws the header, the status line and the key hints.

use ratatui::{
    layout::Rect,
    style::Style,
    text::{Line, Span},
    widgets::Widget,
};

use super::{
    Canvas,
    spans::{Spans, bold_span, justify_line, measure_width, plain_span, styled_span, truncate_spans},
};
use crate::{
    diagnostics::format_count,
    workstation::{
        input::{Command, PromptCommand},
        model::{ItemContent, ItemStatus, Section, StoryPhase},
        state::{LiveState, MessageLevel, Prompt},
        viewer::ScreenLayout,
    },
};

const PROGRESS_BAR_WIDTH: usize = 10;

/// A rank, and spans that are shown in full or omitted. The segment with the highest rank is omitted first.
type Segment = (u8, Spans);

impl Canvas<'_> {
    pub(super) fn draw_header(&mut self, area: Rect) {
        let (theme, catalog) = (self.theme, self.state.project().catalog());
        let totals = catalog.compute_totals();
        let count_segment = |rank, count: usize, label, style| {
            (rank, Vec::from_iter((count > 0).then(|| styled_span(format!("{count} {label}"), style))))
        };
        let segments = vec![
            (2, vec![styled_span("Retake", theme.accent.bold())]),
            (3, vec![self.build_activity_indicator()]),
            (5, vec![plain_span(format_count(catalog.stories.len(), "story", "stories"))]),
            count_segment(4, totals.passed, "pass", theme.success),
            count_segment(1, totals.changed, "changed", theme.changed),
            count_segment(1, totals.new, "new", theme.new),
            count_segment(0, totals.failed, "failed", theme.error),
            (1, self.build_contract_count()),
        ];
        let right = if area.width < 76 { Vec::new() } else { self.build_progress_bar() };
        let left = fit_segments(segments, usize::from(area.width).saturating_sub(measure_width(&right)));
        justify_line(left, right, area.width).render(area, self.buffer);
    }

    fn build_activity_indicator(&self) -> Span<'static> {
        match self.state.project().live() {
            None => self.muted_span("■ report"),
            Some(live) if live.blocking_error.is_some() => styled_span("✗ stopped", self.theme.error),
            Some(live) if live.unconfirmed_server.is_some() => styled_span("? waiting", self.theme.changed),
            Some(live) if live.is_idle => styled_span("● watching", self.theme.success),
            Some(_) => styled_span("◐ running", self.theme.changed),
        }
    }

    /// A progress bar of finished stories during a run, and of decisions otherwise.
    fn build_progress_bar(&self) -> Spans {
        let catalog = self.state.project().catalog();
        let (done_count, total_count, label) = match self.state.project().live() {
            Some(LiveState { is_idle: false, batch_stories, .. }) => {
                let stories = batch_stories.iter().filter_map(|name| catalog.stories.get(name));
                (stories.clone().filter(|story| story.phase == StoryPhase::Done).count(), stories.count(), "")
            }
            _ => {
                let decidable = || catalog.items().filter(|item| item.subject().is_some());
                (decidable().filter(|item| item.is_decided()).count(), decidable().count(), " decided")
            }
        };
        let Some(filled_width) = (done_count * PROGRESS_BAR_WIDTH).checked_div(total_count) else { return Vec::new() };
        vec![
            styled_span("━".repeat(filled_width), self.theme.accent),
            styled_span("─".repeat(PROGRESS_BAR_WIDTH - filled_width), self.theme.border),
            self.muted_span(format!(" {done_count}/{total_count}{label} ")),
        ]
    }

    pub(super) fn draw_footer(&mut self, layout: &ScreenLayout) {
        let max_width = usize::from(layout.status.width);
        let prompt_or_message = self.build_prompt(max_width).or_else(|| self.build_status_message());
        let is_single_line = layout.status == layout.hints;
        if !is_single_line || prompt_or_message.is_none() {
            Line::from(fit_segments(self.build_hints(), max_width)).render(layout.hints, self.buffer);
        }
        if let Some(status) = prompt_or_message.or_else(|| (!is_single_line).then(|| self.build_default_status())) {
            Line::from(truncate_spans([vec![plain_span(" ")], status].concat(), max_width))
                .render(layout.status, self.buffer);
        }
    }

    fn build_prompt(&self, max_width: usize) -> Option<Spans> {
        let build_input = |label: &str, input: &str| {
            let hidden_count = input.chars().count().saturating_sub(max_width.saturating_sub(label.len() + 2));
            let visible: String = input.chars().skip(hidden_count).collect();
            vec![
                styled_span(label, self.theme.accent.bold()),
                plain_span(visible),
                styled_span(" ", Style::new().reversed()),
            ]
        };
        Some(match self.state.input().prompt()? {
            Prompt::Find => build_input("/", &self.state.list().options().filter.query),
            Prompt::Note { text, .. } => build_input("Note: ", text),
            Prompt::Confirm(confirmation) => vec![styled_span(&confirmation.question, self.theme.changed.bold())],
        })
    }

    fn build_status_message(&self) -> Option<Spans> {
        if !self.state.input().pending_keys().is_empty() {
            return Some(self.state.input().pending_keys().iter().map(|key| bold_span(format!("{key} "))).collect());
        }
        let message = self.state.input().status_message()?;
        let style = match message.level {
            MessageLevel::Info => Style::new(),
            MessageLevel::Success => self.theme.success,
            MessageLevel::Error => self.theme.error,
        };
        Some(vec![styled_span(&message.text, style)])
    }

    /// The status line when there is no prompt or message.
    fn build_default_status(&self) -> Spans {
        let state = self.state;
        match state.project().catalog().get_section_items(&Section::Problems).first().map(|item| &item.content) {
            Some(ItemContent::Problem(problem)) => {
                return vec![styled_span(format!("✗ {}", self.format_problem(problem)), self.theme.error)];
            }
            Some(ItemContent::BlockingError(error)) => {
                return vec![styled_span(format!("✗ {error}"), self.theme.error)];
            }
            _ => {}
        }
        match state.project().live() {
            Some(LiveState { trigger: Some(files), batch_stories, is_idle, .. }) => {
                let (verb, stories) = (
                    if *is_idle { "reran" } else { "rerunning" },
                    format_count(batch_stories.len(), "story", "stories"),
                );
                vec![
                    styled_span("↻ ", self.theme.accent),
                    self.muted_span(format!("{verb} {stories} for ")),
                    plain_span(files),
                ]
            }
            Some(LiveState { is_idle: false, .. }) => Vec::new(),
            _ => match state.project().catalog().items().filter(|item| item.needs_decision()).count() {
                0 => vec![self.muted_span("Nothing needs a decision")],
                count => vec![self.muted_span(format!("{count} to decide"))],
            },
        }
    }

    fn build_hints(&self) -> Vec<Segment> {
        let state = self.state;
        let command_hint = |rank, command, description: &str| (rank, self.build_command_hint(command, description));
        let prompt_hints = |accept_label, cancel_label| {
            let label = |command| state.input().keymap().prompt.get_first_label(command);
            vec![
                (0, self.build_hint(label(PromptCommand::Accept), accept_label)),
                (0, self.build_hint(label(PromptCommand::Cancel), cancel_label)),
            ]
        };
        match (state.input().prompt(), state.input().page()) {
            _ if state.project().unconfirmed_server().is_some() => prompt_hints("use it", "do not"),
            (Some(Prompt::Find), _) => prompt_hints("keep the filter", "clear it"),
            (Some(Prompt::Note { .. }), _) => prompt_hints("keep the note", "cancel"),
            (Some(Prompt::Confirm(_)), _) => prompt_hints("yes", "no"),
            (None, Some(_)) => {
                vec![
                    command_hint(0, Command::Back, "close"),
                    command_hint(2, Command::Down, "down"),
                    command_hint(2, Command::Up, "up"),
                    command_hint(1, Command::Quit, "quit"),
                ]
            }
            (None, None) => {
                let mut hints = vec![
                    command_hint(1, Command::Approve, "approve"),
                    command_hint(2, Command::Reject, "reject"),
                    command_hint(3, Command::Undo, "undo"),
                ];
                if state.project().live().is_some()
                    && state.displayed_item().is_some_and(|item| item.status() >= ItemStatus::Skipped)
                {
                    hints.extend([
                        command_hint(4, Command::Rerun, "rerun"),
                        command_hint(4, Command::OpenEditor, "edit"),
                    ]);
                }
                let layout = state.compute_screen_layout();
                if state.viewer().is_list_hidden() || layout.list == layout.body {
                    hints.push(command_hint(
                        4,
                        Command::ToggleList,
                        if state.viewer().is_list_hidden() { "list" } else { "images" },
                    ));
                }
                if state.list().options().filter.is_active() {
                    hints.push(command_hint(4, Command::Back, "clear"));
                }
                hints.extend([
                    command_hint(7, Command::NextChange, "next change"),
                    command_hint(6, Command::ToggleZoom, "zoom"),
                    command_hint(6, Command::CycleView, "view"),
                    command_hint(8, Command::Flip, "flip"),
                    command_hint(9, Command::ApproveAll, "approve all"),
                    command_hint(
                        9,
                        Command::ToggleGrouping,
                        if state.list().options().group_by_change { "by story" } else { "by change" },
                    ),
                    command_hint(5, Command::Find, "find"),
                    command_hint(0, Command::Help, "help"),
                    command_hint(0, Command::Quit, "quit"),
                ]);
                hints
            }
        }
    }
}

/// Joins `segments` in order, omitting them by rank until the rest fit in `max_width`.
fn fit_segments(mut segments: Vec<Segment>, max_width: usize) -> Spans {
    segments.retain(|(_, spans)| !spans.is_empty());
    while segments.len() > 1
        && segments.iter().map(|(_, spans)| measure_width(spans) + 2).sum::<usize>() > max_width + 1
    {
        let omitted_index = (0..segments.len()).max_by_key(|&index| segments[index].0).unwrap_or(0);
        segments.remove(omitted_index);
    }
    let segments: Vec<_> = segments.into_iter().map(|(_, spans)| spans).collect();
    [vec![plain_span(" ")], segments.join(&plain_span("  "))].concat()
}
