//! Renders the evidence as Markdown: the totals, a coverage grid, and a row for each case.

use std::{cmp::Reverse, collections::BTreeMap};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use url::Url;

use super::{details::format_action_details, markdown::escape_markdown};
use crate::{
    diagnostics::format_count,
    model::{DriverRoute, ObservedBehavior, Oracle, RunResult, Status},
    report::evidence::{Audit, Delivery, ExpectedKind, ResultRow, Targeting, TestStatus},
};

const TITLE: &str = "# Retake E2E\n\n";
const GRID_HEADER: &str = "\n## Declared Coverage\n\n\
    | Harness | Action | AX/BG | AX/FG | PX/BG | PX/FG | Page | NotApplicable |\n\
    | --- | --- | --- | --- | --- | --- | --- | --- |\n";
const TABLE_HEADER: &str = "\n## Detailed Results\n\n\
    | Cell | Harness | Action | Targeting | Delivery | Route | Expected | Observed | Oracles | Status | Time | Evidence |\n\
    | --- | --- | --- | --- | --- | --- | --- | --- | --- | --- | ---: | --- |\n";
/// Reserved for headings, and for the notes about omitted lines.
const RESERVED_BYTES: usize = 2048;

pub(crate) struct Summary<'a> {
    pub audit: &'a Audit,
    pub run: Option<&'a RunResult>,
    /// The download URL of the report archive.
    pub archive_url: Option<&'a Url>,
}

/// A heading and its lines, each with a flag that is set if the line has high priority.
struct Section {
    heading: &'static str,
    lines: Vec<(bool, String)>,
}

impl Summary<'_> {
    pub(crate) fn to_markdown(&self) -> String {
        self.to_truncated_markdown(usize::MAX)
    }

    /// Renders at most `max_bytes` bytes. High-priority lines are omitted last.
    pub(crate) fn to_truncated_markdown(&self, max_bytes: usize) -> String {
        let rows: Vec<_> = self.audit.rows.iter().map(|line| &line.record).collect();
        let (header, sections) = match self.run.filter(|_| self.audit.errors.is_empty()) {
            Some(run) => (
                self.format_totals(run, &rows),
                vec![build_review_list(run), build_coverage_grid(&rows), self.build_results_table(&rows)],
            ),
            None => {
                let reason =
                    if self.audit.has_environment_failure() { "Environment failure" } else { "Invalid evidence" };
                let lines =
                    self.audit.errors.iter().map(|error| (true, format!("- {}\n", escape_markdown(error)))).collect();
                let header = format!("**FAILED:** {reason}. No result is valid.\n\n{}", self.format_source_sha());
                (header, vec![Section { heading: "\n## Errors\n\n", lines }])
            }
        };
        let mut available_bytes = max_bytes.saturating_sub(TITLE.len() + header.len() + RESERVED_BYTES);
        // Lines are selected round-robin, so that one long section cannot use all the available space.
        let mut order = Vec::new();
        for (section_index, section) in sections.iter().enumerate() {
            let mut lines: Vec<_> = section.lines.iter().enumerate().collect();
            lines.sort_by_key(|(_, (is_high_priority, _))| Reverse(*is_high_priority));
            order.extend(lines.into_iter().enumerate().map(|(rank, (line_index, (is_high_priority, _)))| {
                (Reverse(*is_high_priority), rank, section_index, line_index)
            }));
        }
        order.sort_unstable();
        let mut selected_lines = vec![BTreeMap::new(); sections.len()];
        for (.., section_index, line_index) in order {
            let line = &sections[section_index].lines[line_index].1;
            let Some(remaining_bytes) = available_bytes.checked_sub(line.len()) else { break };
            available_bytes = remaining_bytes;
            selected_lines[section_index].insert(line_index, line.as_str());
        }
        let mut markdown = format!("{TITLE}{header}");
        for (section, selected_lines) in sections.iter().zip(selected_lines) {
            let omitted_count = section.lines.len() - selected_lines.len();
            markdown += section.heading;
            markdown.extend(selected_lines.into_values());
            if omitted_count > 0 {
                markdown += &format!(
                    "\n_{} omitted because of the size limit; see summary.md in the report._\n",
                    format_count(omitted_count, "line is", "lines are")
                );
            }
        }
        if markdown.len() <= max_bytes { markdown } else { String::new() }
    }

    fn format_source_sha(&self) -> String {
        let sha = self.audit.environment.as_ref().map(|record| record.source_sha.as_str());
        let sha = sha.filter(|sha| (1..=64).contains(&sha.len()) && sha.chars().all(|c| c.is_ascii_alphanumeric()));
        format!("**Source SHA:** `{}`\n", sha.unwrap_or("unknown"))
    }

    fn format_totals(&self, run: &RunResult, rows: &[&ResultRow]) -> String {
        let count_rows = |label| rows.iter().filter(|row| classify_row(row).2 == label).count();
        let [delivered, refused, failed, skipped] = ["PASS", "REFUSED", "FAIL", "SKIP"].map(count_rows);
        let [changed, new] = [Status::Changed, Status::New]
            .map(|status| run.actions().filter(|action| action.status() == status).count());
        let mut parts = vec![
            format!("**Result:** {delivered} delivered, {refused} refused, {failed} failed, {skipped} skipped\n"),
            format!("**Visual:** {changed} changed, {new} new\n"),
            self.format_source_sha(),
        ];
        parts.push(format!("**Environment:** ready; {}\n", escape_markdown(&run.environment)));
        if !run.not_run.is_empty() {
            let shard = self.audit.environment.as_ref().and_then(|record| record.shard);
            let shard = shard.map(|shard| format!("shard {shard}; ")).unwrap_or_default();
            parts.push(format!(
                "**Partial run:** {shard}{} not run\n",
                format_count(run.not_run.len(), "story", "stories")
            ));
        }
        match rows.iter().filter(|row| row.evidence.video.is_some()).count() {
            0 => parts.extend(self.archive_url.map(|_| format!("**Report:** {}\n", self.format_link("archive")))),
            video_count => parts.push(format!(
                "**Trajectories:** {}\n",
                self.format_link(&format_count(video_count, "video", "videos"))
            )),
        }
        parts.join("\n")
    }

    /// Files inside an archive have no URL of their own, so every link targets the archive.
    fn format_link(&self, label: &str) -> String {
        let Some(archive_url) = self.archive_url else { return escape_markdown(label) };
        const LINK_DELIMITERS: &AsciiSet =
            &CONTROLS.add(b'(').add(b')').add(b'|').add(b'<').add(b'>').add(b'\\').add(b' ');
        format!("[{}]({})", escape_markdown(label), utf8_percent_encode(archive_url.as_str(), LINK_DELIMITERS))
    }

    fn build_results_table(&self, rows: &[&ResultRow]) -> Section {
        let mut rows = rows.to_vec();
        rows.sort_by_key(|row| (Reverse(row.test_status), &row.case.story, &row.case.harness));
        let lines =
            rows.into_iter().map(|row| (row.test_status != TestStatus::Pass, self.format_table_row(row))).collect();
        Section { heading: TABLE_HEADER, lines }
    }

    fn format_table_row(&self, row: &ResultRow) -> String {
        let case = &row.case;
        let oracles = case.oracles.iter().map(|oracle: &Oracle| {
            if row.passed_oracles.contains(oracle) { oracle.to_string() } else { format!("~~{oracle}~~") }
        });
        let codes = case.expected_behavior.allowed_codes.iter().map(ToString::to_string).collect::<Vec<_>>();
        let observed = match row.observed_behavior {
            ObservedBehavior::Delivered => "Delivered",
            ObservedBehavior::Refused => "Refused",
            ObservedBehavior::NoEffect => "No effect",
            ObservedBehavior::Error => "Error",
            ObservedBehavior::NotRun => "Not run",
        };
        let code = row.refusal_code.map(|code| format!(" ({code})")).unwrap_or_default();
        let message =
            if row.message.is_empty() { String::new() } else { format!(": {}", escape_markdown(&row.message)) };
        let cells: [String; 12] = [
            escape_markdown(&case.cell_id),
            escape_markdown(&case.harness),
            escape_markdown(&case.action),
            match case.targeting {
                Targeting::Ax => "AX",
                Targeting::Px => "PX",
                Targeting::Page => "Page",
                Targeting::NotApplicable => "N/A",
            }
            .into(),
            format!("{:?}", case.delivery),
            match row.observed_route.unwrap_or(case.driver_route) {
                DriverRoute::CdpMouse => "CDP mouse",
                DriverRoute::CdpKeyboard => "CDP keyboard",
                DriverRoute::PageScript => "Page script",
                DriverRoute::CdpNavigate => "CDP navigate",
                DriverRoute::NoInput => "No input",
            }
            .into(),
            match case.expected_behavior.kind {
                ExpectedKind::Deliver => "Deliver".into(),
                ExpectedKind::Refuse => format!("Refuse ({})", codes.join(", ")),
            },
            format!("{observed}{code}{message}"),
            oracles.collect::<Vec<_>>().join(", "),
            row.test_status.label().into(),
            format!("{:.1}s", row.duration_ms as f64 / 1000.0),
            row.evidence.video.as_ref().map_or("-".into(), |video| self.format_link(&video.to_string_lossy())),
        ];
        format!("| {} |\n", cells.join(" | "))
    }
}

/// Returns the sort key and label of `row` in the coverage grid. A more severe result compares greater.
fn classify_row(row: &ResultRow) -> (TestStatus, bool, &'static str) {
    let is_refused = row.test_status == TestStatus::Pass && row.observed_behavior == ObservedBehavior::Refused;
    (row.test_status, is_refused, if is_refused { "REFUSED" } else { row.test_status.label() })
}

/// Lists the cases that failed, changed or are new, most severe first.
fn build_review_list(run: &RunResult) -> Section {
    let actions = run.stories.iter().flat_map(|story| story.actions.iter().map(move |action| (story, action)));
    let mut listed_actions: Vec<_> =
        actions.filter(|(_, action)| !matches!(action.status(), Status::Pass | Status::Skipped)).collect();
    listed_actions.sort_by_key(|(story, action)| (Reverse(action.status()), &story.name));
    let lines = listed_actions.into_iter().map(|(story, action)| {
        let explanation: Vec<_> = format_action_details(action).iter().take(2).map(escape_markdown).collect();
        let explanation = if explanation.is_empty() { String::new() } else { format!(": {}", explanation.join("; ")) };
        let line = format!(
            "- **{}** {} ({}){explanation}\n",
            action.status(),
            escape_markdown(action.case_id.cell_id()),
            escape_markdown(&story.title)
        );
        (action.status() > Status::New, line)
    });
    let lines: Vec<_> = lines.collect();
    Section { heading: if lines.is_empty() { "" } else { "\n" }, lines }
}

fn build_coverage_grid(rows: &[&ResultRow]) -> Section {
    let mut grid: BTreeMap<_, [Option<_>; 6]> = BTreeMap::new();
    for row in rows {
        let column = match (row.case.targeting, row.case.delivery) {
            (Targeting::Ax, Delivery::Background) => 0,
            (Targeting::Ax, Delivery::Foreground) => 1,
            (Targeting::Px, Delivery::Background) => 2,
            (Targeting::Px, Delivery::Foreground) => 3,
            (Targeting::Page, _) => 4,
            (Targeting::NotApplicable, _) => 5,
        };
        let cell = &mut grid.entry((&row.case.harness, &row.case.action)).or_default()[column];
        *cell = Some(classify_row(row)).max(*cell);
    }
    let lines = grid.into_iter().map(|((harness, action), cells)| {
        let labels = cells.map(|cell| cell.map_or("-", |(.., label)| label));
        let is_high_priority = cells.iter().flatten().any(|(status, ..)| *status != TestStatus::Pass);
        (
            is_high_priority,
            format!("| {} | {} | {} |\n", escape_markdown(harness), escape_markdown(action), labels.join(" | ")),
        )
    });
    Section { heading: GRID_HEADER, lines: lines.collect() }
}
