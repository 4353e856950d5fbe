//! Draws an item's explanation: the causes of a change, the details of a failure, and the review note.

use ratatui::{
    layout::{Margin, Rect},
    style::{Color, Style},
    text::{Line, Span},
    widgets::{Padding, Widget},
};

use super::{
    Canvas,
    spans::{Lines, Spans, bold_span, pad_spans, plain_span, styled_span},
};
use crate::{
    diagnostics::{Problem, format_count},
    model::{Capture, Cause, Change, Difference, Failure, Outcome, Verdict},
    review::ReviewItem,
    workstation::{
        graphics::ColorDepth,
        input::Command,
        model::{Item, ItemContent, StoryPhase},
    },
};

/// The number of trailing dev server log lines shown. They often explain why the app is down.
const LOG_EXCERPT_LINES: usize = 12;

impl Canvas<'_> {
    pub(super) fn draw_explanation(&mut self, area: Rect) {
        let Some(item) = self.state.displayed_item() else { return self.draw_empty_state(area) };
        let block = self.build_block(self.build_explanation_title(item)).padding(Padding::horizontal(1));
        let is_truncated = self.draw_lines(block.inner(area), self.build_explanation(item), |_| 0) > 0;
        let more_hint = if is_truncated { self.build_command_hint(Command::Details, "more") } else { Vec::new() };
        block
            .title_bottom(pad_spans(self.build_group_hint(item)))
            .title_bottom(pad_spans(more_hint).right_aligned())
            .render(area, self.buffer);
    }

    fn draw_empty_state(&mut self, area: Rect) {
        let state = self.state;
        let message = match state.project().live() {
            _ if state.list().options().filter.is_active() || state.list().options().group_by_change => {
                "Nothing is listed.".into()
            }
            Some(live) if !live.is_idle => "Loading…".into(),
            Some(_) => format!(
                "There are no stories yet. Add one under {}.",
                state.project().config().to_relative_path(&state.project().config().paths.stories).display()
            ),
            None => "The report has no stories.".into(),
        };
        self.build_block(Vec::new()).render(area, self.buffer);
        self.draw_lines(area.inner(Margin::new(2, 1)), vec![self.muted_span(message).into()], |_| 0);
    }

    pub(super) fn build_explanation_title(&self, item: &Item) -> Spans {
        let status = item.status();
        vec![
            bold_span("Why  "),
            plain_span(item.format_title()),
            styled_span(format!("  {}", status.symbol_and_label().1), self.get_status_style(status)),
        ]
    }

    /// The number of undecided captures with the same change as `item`, and the key that approves them.
    fn build_group_hint(&self, item: &Item) -> Spans {
        let undecided_count =
            self.state.project().catalog().iter_group_items(item).filter(|other| other.needs_decision()).count();
        if undecided_count < 2 {
            return Vec::new();
        }
        [
            vec![plain_span(format!("The same change is in {undecided_count} captures  "))],
            self.build_command_hint(Command::ApproveGroup, "approve them"),
        ]
        .concat()
    }

    pub(super) fn build_explanation(&self, item: &Item) -> Lines {
        let mut lines = self.build_notices(item);
        match &item.content {
            ItemContent::Pending => lines.push(self.muted_span("It has not run yet.").into()),
            ItemContent::Review(review_item) => lines.extend(self.describe_review_item(review_item)),
            ItemContent::Contract(_, change) => lines.extend(self.describe_contract_change(item, change)),
            ItemContent::Problem(problem) => {
                lines.push(styled_span(self.format_problem(problem), self.theme.error).into());
                lines.extend(problem.location.iter().map(|location| {
                    vec![self.muted_span(format!("{:>4} │ ", location.line)), plain_span(&location.excerpt)].into()
                }));
            }
            ItemContent::BlockingError(reason) => {
                lines.extend(reason.lines().map(|line| styled_span(line, self.theme.error).into()));
                let log = self.state.project().live().into_iter().flat_map(|live| {
                    live.server_log.iter().skip(live.server_log.len().saturating_sub(LOG_EXCERPT_LINES))
                });
                lines.extend(log.map(|line| self.muted_span(line).into()));
            }
        }
        if let Some(story) = self.state.project().catalog().get_story(&item.id) {
            let trigger = story.trigger.as_ref().filter(|_| story.phase == StoryPhase::Done);
            let trigger = trigger.map(|files| format!(" · rerun for {files}")).unwrap_or_default();
            lines.push(self.muted_span(format!("Story: {}{trigger}", story.title)).into());
        }
        lines
    }

    /// The lines shown above the result: a warning if it is stale, and the reviewer's note.
    fn build_notices(&self, item: &Item) -> Lines {
        let stale = self
            .state
            .project()
            .catalog()
            .get_story(&item.id)
            .filter(|story| matches!(story.phase, StoryPhase::Stale | StoryPhase::Queued));
        let stale = stale.filter(|_| item.result().is_some()).map(|story| match &story.trigger {
            Some(files) => format!("Stale: this ran before the edit to {files}."),
            None => "Stale: this is an earlier result.".into(),
        });
        let note = self.state.decisions().get_note(self.state.project().catalog(), item);
        let note = note.map(|note| vec![styled_span("Note: ", self.theme.accent), plain_span(note)].into());
        stale.map(|stale| styled_span(stale, self.theme.changed).into()).into_iter().chain(note).collect()
    }

    pub(super) fn format_problem(&self, problem: &Problem) -> String {
        Problem { path: self.state.project().config().to_relative_path(&problem.path).into(), ..problem.clone() }
            .to_string()
    }

    fn describe_review_item(&self, review_item: &ReviewItem) -> Lines {
        match (review_item.result.as_ref().map(|result| &result.outcome), &review_item.baseline) {
            (Some(Outcome::Executed), _) => vec![self.muted_span("Its steps ran. It takes no screenshot.").into()],
            (Some(Outcome::Skipped(reason)), _) => vec![plain_span(format!("Skipped: {reason}")).into()],
            (Some(Outcome::Failed(failure)), _) => self.describe_failure(failure),
            (Some(Outcome::Captured(capture)), _) => self.describe_capture(capture),
            (None, Some(unused_baseline)) => {
                let path = self.state.project().config().to_relative_path(&unused_baseline.image.path).display();
                vec![plain_span(format!("No story uses {path}. Approving removes it.")).into()]
            }
            (None, None) => Lines::new(),
        }
    }

    fn describe_capture(&self, capture: &Capture) -> Lines {
        let mut lines = match &capture.verdict {
            Verdict::Changed(change) => self.describe_change(change),
            Verdict::New { recorded: true } => {
                vec![plain_span("It had no baseline, so the run recorded this as one.").into()]
            }
            Verdict::New { recorded: false } => {
                vec![plain_span("It has no baseline. Approving makes this the baseline.").into()]
            }
            Verdict::Pass(_) => vec![plain_span("It looks the same as its baseline.").into()],
        };
        if capture.aria_changed {
            lines.push(
                [
                    vec![self.muted_span("The aria snapshot differs  ")],
                    self.build_command_hint(Command::ShowAria, "show or hide"),
                ]
                .concat()
                .into(),
            );
        }
        lines
    }

    fn describe_change(&self, change: &Change) -> Lines {
        let flake = change
            .flake
            .iter()
            .map(|flake| vec![styled_span("Flaky: ", self.theme.changed.bold()), plain_span(flake.to_string())].into());
        let moved = change.difference.moved.iter().map(|moved| {
            let (start_row, direction) = (moved.region.y, if moved.offset_y < 0 { "up" } else { "down" });
            let rows = format!("rows {start_row}–{}", start_row.saturating_add(moved.region.height));
            vec![
                styled_span("↕ ", self.theme.new),
                plain_span(format!("{rows} only moved, {} px {direction}", moved.offset_y.unsigned_abs())),
            ]
            .into()
        });
        let causes = change.causes.iter().map(|cause| self.describe_cause(cause));
        flake.chain(causes).chain(moved).chain([self.muted_span(format_metrics(&change.difference)).into()]).collect()
    }

    /// Highlights the old and new values of `cause`, and adds a marker if it explains the selected region.
    fn describe_cause(&self, cause: &Cause) -> Line<'static> {
        let marker = if cause.regions.contains(&self.state.viewer().settings().region_index) {
            styled_span("❯ ", self.theme.accent)
        } else {
            self.muted_span("· ")
        };
        let mut spans = vec![marker];
        let values = cause.before.as_ref().zip(cause.after.as_ref());
        match values.and_then(|(before, after)| {
            Some((cause.message.rsplit_once(&format!("{before} → {after}"))?, before, after))
        }) {
            Some(((prefix, suffix), before, after)) => {
                spans.extend([
                    plain_span(prefix),
                    styled_span(before, self.theme.error),
                    self.muted_span(" → "),
                    styled_span(after, self.theme.success),
                    plain_span(suffix),
                ]);
                if let Some((before, after)) = self.build_color_swatch(before).zip(self.build_color_swatch(after)) {
                    spans.extend([plain_span("  "), before, after]);
                }
            }
            None => spans.push(plain_span(&cause.message)),
        }
        let source = cause.source.iter().filter(|source| !cause.message.contains(*source));
        spans.extend(source.map(|source| self.muted_span(format!("  {source}"))));
        spans.into()
    }

    fn build_color_swatch(&self, value: &str) -> Option<Span<'static>> {
        let color: Color = value.parse().ok().filter(|_| value.starts_with('#'))?;
        (self.state.viewer().graphics().color_depth == ColorDepth::TrueColor)
            .then(|| styled_span("██", Style::new().fg(color)))
    }

    fn describe_failure(&self, failure: &Failure) -> Lines {
        let mut lines = Lines::new();
        if let Some(step) = &failure.step {
            let step_number =
                failure.step_index.map_or_else(String::new, |index| format!(" {}", index.saturating_add(1)));
            lines.push(vec![self.muted_span(format!("Step{step_number}: ")), bold_span(step)].into());
        }
        lines.extend(failure.message.lines().map(|line| styled_span(line, self.theme.error).into()));
        let lists = [
            ("Near matches", &failure.near_matches),
            ("Console errors", &failure.console_errors),
            ("Network errors", &failure.network_errors),
        ];
        for (heading, entries) in lists.into_iter().filter(|(_, entries)| !entries.is_empty()) {
            lines.push(styled_span(heading, self.theme.accent).into());
            lines.extend(entries.iter().map(|entry| plain_span(format!("  {entry}")).into()));
        }
        lines
    }
}

fn format_metrics(difference: &Difference) -> String {
    let regions = format_count(difference.regions.len(), "region", "regions");
    match difference.metrics {
        Some(metrics) => {
            let percent = Some(metrics.diff_ratio * 100.0).filter(|percent| *percent >= 0.01);
            let percent = percent.map(|percent| format!(" ({percent:.2}%)")).unwrap_or_default();
            format!(
                "{regions} · {} px differ{percent} · SSIM {:.4}",
                metrics.diff_pixels,
                metrics.ssim_score.min(0.9999)
            )
        }
        None => format!("{regions} · size {} → {}", difference.baseline_size, difference.actual_size),
    }
}
