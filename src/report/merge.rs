//! Merges the reports of a run's shards into one report, equivalent to that of an unsharded run.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use miette::{IntoDiagnostic, Result, bail, ensure, miette};

use super::{
    coverage::Lcov,
    evidence::{Audit, EnvironmentRecord, FailOn, JsonLine, write_environment},
};
use crate::{
    artifacts::{Artifact, ReportLayout, create_report_directory, remove_result_files},
    model::{CoverageMetric, RunResult},
    suite::Shard,
    sys::fs::{
        TempDirectory,
        files::{self, PathContext},
    },
};

/// The report of one shard, with valid evidence.
struct ShardReport {
    report: ReportLayout,
    environment: EnvironmentRecord,
    audit: Audit,
    run: RunResult,
}

/// All shards of one run, without duplicates and ordered by index.
pub(crate) struct Shards(Vec<ShardReport>);

impl ShardReport {
    fn read(report: ReportLayout) -> Result<Self> {
        ensure!(report.root().is_dir(), "the shard {} is missing: there is no such directory", report.root().display());
        let (audit, run) = Audit::from_directory(&report);
        audit.ensure_valid(&report)?;
        let (environment, run) = audit.environment.clone().zip(run).expect("valid evidence has both");
        Ok(Self { report, environment, audit, run })
    }

    fn shard(&self) -> Shard {
        self.environment.shard.unwrap_or(Shard::UNSHARDED)
    }

    /// Returns the named settings that must be equal in all shards of one run.
    fn list_settings(&self) -> [(&'static str, String); 8] {
        let Self { environment, run, .. } = self;
        let browser = &run.environment;
        let suite =
            environment.suite.map(|suite| format!("{} stories with the hash {}", suite.stories, suite.fingerprint));
        [
            ("number of shards", self.shard().count.to_string()),
            ("source SHA", environment.source_sha.clone()),
            ("suite", suite.unwrap_or_default()),
            ("browser", browser.to_string()),
            ("version of Retake", browser.retake_version.clone()),
            ("capture settings", format!("{:?}, {:?}", browser.capture_mode, browser.color_scheme)),
            ("mode", format!("{:?}", run.mode)),
            ("use of --record", environment.recorded.to_string()),
        ]
    }

    /// Copies this shard's artifacts. Their paths come from `ReportLayout`, never from `results.json`.
    fn copy_files(&self, destination: &ReportLayout) -> Result<()> {
        let source = &self.report;
        for action in self.run.actions() {
            for artifact in Artifact::ALL {
                let was_copied = copy_if_exists(
                    &source.artifact_path(&action.case_id, artifact),
                    &destination.artifact_path(&action.case_id, artifact),
                )?;
                let is_required = artifact == Artifact::Actual && action.capture().is_some();
                ensure!(
                    was_copied || !is_required,
                    "{} is missing",
                    source.artifact_path(&action.case_id, artifact).display()
                );
            }
            let case_id = &action.case_id;
            if action.status().is_failure() && !destination.trace_path(&case_id.story, &case_id.variant).exists() {
                copy_if_exists(
                    &source.trace_path(&case_id.story, &case_id.variant),
                    &destination.trace_path(&case_id.story, &case_id.variant),
                )?;
            }
            if let Some(name) = &action.behavior.recording {
                let recording_directory = source.recording_directory(name);
                for entry in ignore::WalkBuilder::new(&recording_directory).standard_filters(false).build() {
                    let path = entry.into_diagnostic()?.into_path();
                    if !path.is_dir() {
                        copy_if_exists(
                            &path,
                            &destination
                                .recording_directory(name)
                                .join(path.strip_prefix(&recording_directory).into_diagnostic()?),
                        )?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// Copies `source` to `destination`. Returns `false` if `source` does not exist.
fn copy_if_exists(source: &Path, destination: &Path) -> Result<bool> {
    let Some(bytes) = files::ignore_not_found(files::read_bytes(source, files::MAX_DATA_BYTES))? else {
        return Ok(false);
    };
    files::create_file(destination, &bytes, false).with_path("write", destination)?;
    Ok(true)
}

impl Shards {
    pub(crate) fn read(reports: Vec<ReportLayout>) -> Result<Self> {
        let shard_reports = reports.into_iter().map(ShardReport::read).collect::<Result<Vec<_>>>()?;
        let first = shard_reports.first().ok_or_else(|| miette!("there are no shards to merge"))?;
        let (shard_count, story_count) = (first.shard().count, first.environment.suite.map(|suite| suite.stories));
        let format_directory = |shard_report: &ShardReport| shard_report.report.root().display().to_string();
        for shard_report in &shard_reports {
            if let Some(((setting_name, expected), (_, actual))) =
                first.list_settings().into_iter().zip(shard_report.list_settings()).find(|(a, b)| a != b)
            {
                bail!(
                    "mismatched shards: the {setting_name} is {expected} in {}, and {actual} in {}",
                    format_directory(first),
                    format_directory(shard_report)
                );
            }
        }
        let mut by_index = BTreeMap::new();
        for shard_report in shard_reports {
            let (shard, duplicate_directory) = (shard_report.shard(), format_directory(&shard_report));
            if let Some(earlier) = by_index.insert(shard.index, shard_report) {
                bail!("shard {shard} is repeated: in {} and in {duplicate_directory}", format_directory(&earlier));
            }
        }
        let missing = (1..=shard_count).filter(|index| !by_index.contains_key(index));
        let missing: Vec<_> = missing.map(|index| Shard { index, count: shard_count }.to_string()).collect();
        ensure!(
            missing.is_empty(),
            help = "pass the report directory of every shard",
            "missing shard {}",
            missing.join(", ")
        );

        let mut seen_stories = HashSet::new();
        if let Some(story) = by_index
            .values()
            .flat_map(|shard_report| &shard_report.run.stories)
            .find(|story| !seen_stories.insert(&story.name))
        {
            bail!("mismatched shards: {} is in more than one", story.name.file_name());
        }
        ensure!(
            story_count == Some(seen_stories.len()),
            "mismatched shards: they contain {} stories, which is not the complete suite",
            seen_stories.len()
        );
        Ok(Self(by_index.into_values().collect()))
    }

    /// Writes the shards' artifacts and evidence to `report`, and returns the merged results for `write_report`.
    pub(crate) fn merge_into(&self, report: &ReportLayout, fail_on: &[FailOn]) -> Result<RunResult> {
        create_report_directory(report)?;
        // `report` may be one of the shards, so everything is read before anything is replaced.
        let staging = TempDirectory::new(report.root(), files::TEMPORARY_PREFIX)?;
        let staged = ReportLayout::new(staging.path());
        self.0.iter().try_for_each(|shard_report| shard_report.copy_files(&staged))?;
        let lcov = self.merge_lcov()?;

        remove_result_files(report)?;
        let directory_getters: [fn(&ReportLayout) -> PathBuf; 3] =
            [ReportLayout::screenshots_directory, ReportLayout::traces_directory, ReportLayout::recordings_directory];
        for get_directory in directory_getters {
            files::remove_directory(&get_directory(report))?;
            files::ignore_not_found(
                fs::rename(get_directory(&staged), get_directory(report)).with_path("write", &get_directory(report)),
            )?;
        }
        lcov.map(|lcov| lcov.write_file(report)).transpose()?;
        let environment = self.0[0].environment.clone();
        write_environment(report, &EnvironmentRecord { shard: None, fail_on: fail_on.to_vec(), ..environment })?;
        files::write_atomic(
            &report.cases_path(),
            join_raw_lines(self.0.iter().flat_map(|shard_report| &shard_report.audit.cases)).as_bytes(),
        )?;
        files::write_atomic(
            &report.rows_path(),
            join_raw_lines(self.0.iter().flat_map(|shard_report| &shard_report.audit.rows)).as_bytes(),
        )?;
        Ok(self.merge_results())
    }

    fn merge_lcov(&self) -> Result<Option<Lcov>> {
        let mut merged: Option<Lcov> = None;
        for shard_report in &self.0 {
            if let Some(text) =
                files::ignore_not_found(files::read_text(&shard_report.report.lcov_path(), files::MAX_DATA_BYTES))?
            {
                merged.get_or_insert_default().add_lcov_text(&text);
            }
        }
        Ok(merged)
    }

    fn merge_results(&self) -> RunResult {
        let mut merged = self.0[0].run.clone();
        for ShardReport { run, .. } in &self.0[1..] {
            merged.time_range = merged.time_range.union(run.time_range);
            merged.stories.extend(run.stories.iter().cloned());
            merged.unused_baselines.retain(|unused| {
                run.unused_baselines.iter().any(|other| (&other.action, &other.name) == (&unused.action, &unused.name))
            });
            merged.coverage.screens = merge_coverage(&merged.coverage.screens, &run.coverage.screens);
        }
        let completed_stories: HashSet<_> = merged.stories.iter().map(|story| story.name.clone()).collect();
        merged.not_run.retain(|name| !completed_stories.contains(name));
        merged
    }
}

fn join_raw_lines<'a, T: 'a>(lines: impl Iterator<Item = &'a JsonLine<T>>) -> String {
    lines.flat_map(|line| [line.text.as_str(), "\n"]).collect()
}

/// A screen is covered if any shard has its baseline, which may be only the shard that recorded it.
fn merge_coverage(first: &CoverageMetric, second: &CoverageMetric) -> CoverageMetric {
    let missing: Vec<_> = first.missing.iter().filter(|name| second.missing.contains(name)).cloned().collect();
    CoverageMetric::from_missing(first.total, missing)
}
