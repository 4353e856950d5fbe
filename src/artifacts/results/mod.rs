//! `results.json`: converts between the model and the flat format that other programs read.

mod action;
pub(crate) mod time_range;

use std::{collections::HashMap, path::PathBuf};

use miette::{IntoDiagnostic, Result, bail, ensure, miette};
use serde::{Deserialize, Serialize};

use self::{action::ActionJson, time_range::TimeRangeJson};
use super::report_layout::ReportLayout;
use crate::{
    model::{CaseId, Coverage, Environment, Mode, RunResult, Status, StoryName, StoryResult, Totals, UnusedBaseline},
    sys::fs::files,
};

const VERSION: u32 = 1;

/// Atomically replaces the report's `results.json`.
pub(crate) fn write_results(report: &ReportLayout, run: &RunResult) -> Result<()> {
    let mut json = serde_json::to_vec_pretty(&RunJson::new(report, run)).into_diagnostic()?;
    json.push(b'\n');
    Ok(files::write_atomic(&report.results_path(), &json)?)
}

/// Reads the `results.json` of `report`, which is untrusted input.
pub fn read_results(report: &ReportLayout) -> Result<RunResult> {
    let path = report.results_path();
    ensure!(path.exists(), help = "it is written when a run finishes", "there is no {}", path.display());
    reject_symlinks(report)?;
    let json: RunJson = files::read_versioned(&path, VERSION)?;
    json.into_model().map_err(|error| miette!("cannot read {}: {error}", path.display()))
}

/// Fails if `report` contains a symbolic link, which could make a reader open, or an approval copy, any local file.
pub(crate) fn reject_symlinks(report: &ReportLayout) -> Result<()> {
    let entries = ignore::WalkBuilder::new(report.root()).standard_filters(false).build().flatten();
    match entries.skip(1).find(ignore::DirEntry::path_is_symlink) {
        Some(link) => {
            bail!("{} is a symbolic link, which is not allowed in a report", link.path().display());
        }
        None => Ok(()),
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct RunJson {
    schema_version: u32,
    #[serde(flatten)]
    time_range: TimeRangeJson,
    mode: Mode,
    environment: Environment,
    totals: Totals,
    custom_coverage: Coverage,
    stories: Vec<StoryJson>,
    not_run: Vec<String>,
    deleted: Vec<UnusedBaseline>,
}

impl RunJson {
    fn new(report: &ReportLayout, run: &RunResult) -> Self {
        Self {
            schema_version: VERSION,
            time_range: run.time_range.into(),
            mode: run.mode,
            environment: run.environment.clone(),
            totals: run.compute_totals(),
            custom_coverage: run.coverage.clone(),
            stories: run.stories.iter().map(|story| StoryJson::new(report, story)).collect(),
            not_run: run.not_run.iter().map(StoryName::file_name).collect(),
            deleted: run.unused_baselines.clone(),
        }
    }

    fn into_model(self) -> Result<RunResult> {
        if let Some(unused) = self.deleted.iter().find(|unused| !unused.id().has_valid_name()) {
            bail!("`{}` is not the name of a baseline", unused.name);
        }
        Ok(RunResult {
            time_range: self.time_range.into(),
            mode: self.mode,
            environment: self.environment,
            stories: self.stories.into_iter().map(StoryJson::into_model).collect::<Result<_>>()?,
            not_run: self.not_run.iter().map(|file| parse_story_name(file)).collect::<Result<_>>()?,
            unused_baselines: self.deleted,
            coverage: self.custom_coverage,
        })
    }
}

fn parse_story_name(file: &str) -> Result<StoryName> {
    Ok(file.strip_suffix(".json").unwrap_or(file).parse()?)
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoryJson {
    story: String,
    file: String,
    status: Status,
    #[serde(flatten)]
    time_range: TimeRangeJson,
    actions: Vec<ActionJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace_path: Option<PathBuf>,
}

impl StoryJson {
    fn new(report: &ReportLayout, story: &StoryResult) -> Self {
        Self {
            story: story.title.clone(),
            file: story.name.file_name(),
            status: story.status(),
            time_range: story.time_range.into(),
            actions: story.actions.iter().map(|action| ActionJson::new(report, action)).collect(),
            trace_path: story.trace_path.as_ref().and_then(|_| report.first_trace_path(story)),
        }
    }

    fn into_model(self) -> Result<StoryResult> {
        let name = parse_story_name(&self.file)?;
        let mut occurrence_counts = HashMap::new();
        let actions = self.actions.into_iter().map(|json| {
            let (action, variant) = (json.action.clone(), json.breakpoint.clone());
            let occurrence = *occurrence_counts
                .entry((action.clone(), variant.clone()))
                .and_modify(|count| *count += 1)
                .or_insert(1);
            json.into_model(CaseId { story: name.clone(), action, occurrence, variant })
        });
        let actions = actions.collect::<Result<_>>()?;
        Ok(StoryResult {
            name,
            title: self.story,
            time_range: self.time_range.into(),
            actions,
            trace_path: self.trace_path,
        })
    }
}
