//! Prints a run's progress: a line for each story, with a progress bar if the output is a terminal.

use std::{io::Write, sync::Mutex, time::Duration};

use console::{Style, style};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::formats::format_story_details;
use crate::{
    diagnostics::{format_count, sanitize_line},
    model::{RunEvent, RunEventKind, RunResult, Status, StoryName, StoryResult, Totals},
    sys::thread::lock_mutex,
};

pub(crate) struct ProgressReporter {
    bar: ProgressBar,
    running_stories: Mutex<Vec<StoryName>>,
}

impl ProgressReporter {
    /// The bar is drawn only if `show_bar` is set and stdout is a terminal.
    pub(crate) fn new(show_bar: bool) -> Self {
        let bar = ProgressBar::with_draw_target(
            None,
            if show_bar { ProgressDrawTarget::stdout() } else { ProgressDrawTarget::hidden() },
        );
        let template = ProgressStyle::with_template("{spinner:.cyan} {bar:24.cyan/dim} {pos}/{len}  {wide_msg:.dim}");
        bar.set_style(template.expect("a valid template").progress_chars("━╸─"));
        Self { bar, running_stories: Mutex::default() }
    }

    pub(crate) fn handle_event(&self, event: &RunEvent) {
        let mut running_stories = lock_mutex(&self.running_stories);
        match &event.kind {
            RunEventKind::Notice(text) => self.print_notice(text),
            RunEventKind::Planned(stories) => {
                self.bar.set_length(stories.len() as u64);
                if !self.bar.is_hidden() {
                    self.bar.enable_steady_tick(Duration::from_millis(100));
                }
            }
            RunEventKind::StoryStarted(name) => running_stories.push(name.clone()),
            RunEventKind::StoryFinished(story) => {
                running_stories.retain(|name| *name != story.name);
                self.bar.inc(1);
                self.print_line(&format_story(story));
            }
            RunEventKind::Finished(_) | RunEventKind::Aborted(_) => return self.bar.finish_and_clear(),
            RunEventKind::Ready(_) | RunEventKind::ActionFinished(_) => return,
        }
        if !self.bar.is_hidden() {
            self.bar.set_message(running_stories.iter().map(StoryName::as_str).collect::<Vec<_>>().join(", "));
        }
    }

    pub(crate) fn print_notice(&self, text: &str) {
        self.print_line(&format!("{} {}", style("note:").cyan(), sanitize_line(text)));
    }

    fn print_line(&self, text: &str) {
        // GitHub Actions interprets `##[` as a workflow command anywhere in a line.
        let text = text.replace("##[", "## [");
        self.bar.suspend(|| drop(writeln!(std::io::stdout(), "{text}")));
    }
}

fn get_status_style(status: Status) -> Style {
    match status {
        Status::Pass => Style::new().green(),
        Status::New => Style::new().cyan(),
        Status::Changed => Style::new().yellow(),
        Status::Skipped => Style::new().dim(),
        Status::Failed => Style::new().red(),
    }
}

fn format_story(story: &StoryResult) -> String {
    let status = story.status();
    let label = get_status_style(status).apply_to(format!("{} {status:7}", status.symbol()));

    let title =
        if story.title == story.name.as_str() { String::new() } else { format!("{}  ", sanitize_line(&story.title)) };
    let heading = format!(
        "{label} {}  {}",
        story.name,
        style(format!("{title}{}", format_seconds(story.active_duration_ms()))).dim()
    );
    format_story_details(story).lines().fold(heading, |lines, line| format!("{lines}\n    {line}"))
}

fn format_seconds(duration_ms: u64) -> String {
    format!("{:.1} s", duration_ms as f64 / 1000.0)
}

/// Formats the totals of a finished run, including stories that did not run and unused baselines.
pub(crate) fn format_totals(run: &RunResult) -> String {
    let Totals { stories, passed, new, changed, failed } = run.compute_totals();
    let counts = [(passed, Status::Pass), (new, Status::New), (changed, Status::Changed), (failed, Status::Failed)];
    let counts = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, status)| get_status_style(*status).apply_to(format!("{count} {status}")).to_string());
    let counts: Vec<_> =
        counts.chain((!run.not_run.is_empty()).then(|| format!("{} not run", run.not_run.len()))).collect();
    let mut text = format!(
        "{} in {}: {}",
        format_count(stories, "story", "stories"),
        format_seconds(run.time_range.duration_ms()),
        counts.join(", ")
    );
    if !run.unused_baselines.is_empty() {
        text += &format!(
            "\n{} no story; `retake prune` lists them",
            format_count(run.unused_baselines.len(), "baseline belongs to", "baselines belong to")
        );
    }
    text
}
