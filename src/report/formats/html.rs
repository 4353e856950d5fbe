//! `index.html`: a page with the run's data embedded, which needs no server and no network.

use std::path::{Path, PathBuf};

use miette::{IntoDiagnostic, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::json;
use similar::ChangeTag;

use crate::{
    artifacts::{Artifact, ReportLayout},
    diagnostics::{sanitize_line, sanitize_text},
    explain::diff_aria_snapshots,
    model::{
        ActionResult, Capture, Cause, Decision, Failure, Metrics, Outcome, RefusalCode, Region, Review, RunResult,
        Size, Status, StoryName, StoryResult, UnusedBaseline,
    },
    report::evidence::Audit,
    suite::collect_json_strings,
    sys::fs::files,
};

const PAGE_TEMPLATE: &str = include_str!("../../../assets/report/index.html");
const DATA_PLACEHOLDER: &str = "{\"data\":null}";
const ASSETS: [(&str, &str); 6] = [
    ("report.css", include_str!("../../../assets/report/report.css")),
    ("common.js", include_str!("../../../assets/report/common.js")),
    ("list.js", include_str!("../../../assets/report/list.js")),
    ("viewer.js", include_str!("../../../assets/report/viewer.js")),
    ("details.js", include_str!("../../../assets/report/details.js")),
    ("main.js", include_str!("../../../assets/report/main.js")),
];
const MAX_ARIA_LINES: usize = 60;
const MAX_ERRORS: usize = 20;

/// `audit` is `None` for a workstation session, which has no evidence.
pub(crate) fn write_html(report: &ReportLayout, run: &RunResult, audit: Option<&Audit>) -> Result<()> {
    let cases = run
        .stories
        .iter()
        .flat_map(|story| story.actions.iter().map(move |action| CaseView::new(report, story, action)));
    let environment = audit.and_then(|audit| audit.environment.as_ref());
    let mut data = json!({
        "totals": run.compute_totals(),
        "startedAt": run.time_range.started,
        "durationMs": run.time_range.duration_ms(),
        "environment": run.environment,
        "sourceSha": environment.map(|environment| &environment.source_sha).filter(|sha| *sha != "unknown"),
        "shard": environment.and_then(|environment| environment.shard),
        "errors": audit.map_or(&[][..], |audit| &audit.errors[..audit.errors.len().min(MAX_ERRORS)]),
        "notRun": run.not_run,
        "unused": run.unused_baselines.iter().map(UnusedBaseline::relative_path).collect::<Vec<_>>(),
        "coverage": run.coverage,
        "reportDirectory": report.root().to_string_lossy(),
        "cases": cases.collect::<Vec<_>>(),
    });
    collect_json_strings(&mut data).into_iter().for_each(|text| *text = sanitize_text(text));
    // Escape `<`, so that no text can close the `<script>` element that contains the data.
    let data = serde_json::to_string(&data).into_diagnostic()?.replace('<', "\\u003c");
    for (name, text) in ASSETS {
        files::write_atomic(&report.assets_directory().join(name), text.as_bytes())?;
    }
    Ok(files::write_atomic(&report.html_path(), PAGE_TEMPLATE.replacen(DATA_PLACEHOLDER, &data, 1).as_bytes())?)
}

/// One action at one breakpoint. `common.js` declares the same shape.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CaseView<'a> {
    id: String,
    story: &'a StoryName,
    title: String,
    action: String,
    breakpoint: &'a str,
    viewport: Size,
    status: Status,
    duration_ms: u64,
    files: ArtifactUrls,
    #[serde(skip_serializing_if = "Option::is_none")]
    review: Option<&'a Review>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<Failure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<ChangeView<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    aria: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refused: Option<RefusalCode>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    recorded: bool,
    /// The command-line arguments that approve only this capture.
    #[serde(skip_serializing_if = "Option::is_none")]
    approve: Option<Vec<String>>,
}

/// URLs relative to `index.html`.
#[derive(Serialize)]
struct ArtifactUrls {
    #[serde(skip_serializing_if = "Option::is_none")]
    actual: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    video: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ChangeView<'a> {
    baseline_size: Size,
    actual_size: Size,
    metrics: Option<Metrics>,
    regions: &'a [Region],
    causes: &'a [Cause],
    flake: Option<String>,
}

impl<'a> CaseView<'a> {
    fn new(report: &ReportLayout, story: &'a StoryResult, result: &'a ActionResult) -> Self {
        let (case_id, capture) = (&result.case_id, result.capture());
        let action = case_id.call_name();
        let change = capture.and_then(Capture::change);
        let recorded = capture.is_some_and(Capture::is_recorded);
        let is_approvable =
            capture.is_some_and(Capture::is_reviewable) && result.decision() != Some(Decision::Approved);
        // An argument that starts with a dash would be parsed as an option.
        let story_argument = if story.name.as_str().starts_with('-') {
            format!("--story={}", story.name)
        } else {
            story.name.to_string()
        };
        Self {
            id: case_id.cell_id(),
            story: &story.name,
            title: sanitize_line(&story.title),
            breakpoint: case_id.variant.as_str(),
            viewport: result.viewport,
            status: result.status(),
            duration_ms: result.time_range.duration_ms(),
            files: ArtifactUrls::new(report, result),
            review: result.review.as_ref(),
            failure: result.failure(),
            change: change.map(|change| ChangeView {
                baseline_size: change.difference.baseline_size,
                actual_size: change.difference.actual_size,
                metrics: change.difference.metrics,
                regions: &change.difference.regions,
                causes: &change.causes,
                flake: change.flake.as_ref().map(ToString::to_string),
            }),
            aria: capture.filter(|capture| capture.aria_changed).map(|_| list_aria_changes(report, result)),
            refused: result.behavior.refusal,
            recorded,
            approve: is_approvable.then(|| {
                vec![
                    story_argument,
                    "--breakpoint".into(),
                    case_id.variant.to_string(),
                    "--action".into(),
                    action.clone(),
                ]
            }),
            action,
        }
    }
}

impl ArtifactUrls {
    fn new(report: &ReportLayout, result: &ActionResult) -> Self {
        let (case_id, capture, relative_layout) = (&result.case_id, result.capture(), ReportLayout::relative());
        let get_path = |artifact| relative_layout.artifact_path(case_id, artifact);
        let url_if_exists = |path: PathBuf| report.root().join(&path).exists().then(|| encode_path_as_url(&path));
        let is_compared = capture.is_some_and(|capture| capture.is_reviewable() && capture.baseline.is_some());
        let has_failed = result.status().is_failure();
        Self {
            actual: match &result.outcome {
                Outcome::Captured(_) => Some(encode_path_as_url(&get_path(Artifact::Actual))),
                Outcome::Failed(_) => url_if_exists(get_path(Artifact::Failure)),
                Outcome::Executed | Outcome::Skipped(_) => None,
            },
            baseline: is_compared.then(|| encode_path_as_url(&get_path(Artifact::Baseline))),
            diff: capture.and_then(Capture::change).and_then(|_| url_if_exists(get_path(Artifact::Diff))),
            video: result.behavior.recording.as_ref().map(|name| encode_path_as_url(&relative_layout.video_path(name))),
            trace: has_failed
                .then(|| relative_layout.trace_path(&case_id.story, &case_id.variant))
                .and_then(url_if_exists),
        }
    }
}

fn encode_path_as_url(path: &Path) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    utf8_percent_encode(&path.to_string_lossy(), ESCAPED).to_string()
}

/// Returns the removed and added lines of the aria snapshot, prefixed with `-` or `+`.
fn list_aria_changes(report: &ReportLayout, result: &ActionResult) -> Vec<String> {
    let [before, after] = [Artifact::BaselineAria, Artifact::ActualAria].map(|artifact| {
        files::read_text(&report.artifact_path(&result.case_id, artifact), files::MAX_SOURCE_BYTES).unwrap_or_default()
    });
    let changes = diff_aria_snapshots(&before, &after).into_iter().filter(|(tag, _)| *tag != ChangeTag::Equal);
    changes.take(MAX_ARIA_LINES).map(|(tag, line)| format!("{tag}{}", line.trim().trim_start_matches("- "))).collect()
}
