//! Writes the evidence during a run: all declared cases first, then each result as it arrives.

use std::{
    collections::{BTreeSet, HashMap},
    fs::File,
    io::Write,
    path::Path,
    sync::Mutex,
};

use jiff::Timestamp;
use miette::Result;

use super::records::{Case, Delivery, EnvironmentRecord, FailOn, Readiness, ResultRow, SCHEMA_VERSION, SuiteRecord};
use crate::{
    artifacts::{ReportLayout, create_report_directory},
    model::{CaseId, RunEvent, RunEventKind, StoryName},
    suite::{Shard, Suite},
    sys::{
        fs::files::{self, PathContext},
        git::Repository,
        thread::lock_mutex,
    },
};

pub(crate) struct EvidenceWriter {
    report: ReportLayout,
    state: Mutex<WriterState>,
}

struct WriterState {
    environment: EnvironmentRecord,
    cases: Vec<Case>,
    case_indexes: HashMap<CaseId, usize>,
    rows_file: Option<File>,
    /// The first write error.
    write_error: Option<miette::Report>,
}

impl EvidenceWriter {
    pub(crate) fn new(report: ReportLayout, is_recorded: bool, fail_on: Vec<FailOn>, shard: Option<Shard>) -> Self {
        let environment = EnvironmentRecord {
            schema_version: SCHEMA_VERSION,
            status: Readiness::Ready,
            message: None,
            source_sha: "unknown".into(),
            checked_at: Timestamp::now(),
            browser: None,
            recorded: is_recorded,
            fail_on,
            shard,
            suite: None,
        };
        let state = WriterState {
            environment,
            cases: Vec::new(),
            case_indexes: HashMap::new(),
            rows_file: None,
            write_error: None,
        };
        Self { report, state: Mutex::new(state) }
    }

    /// Records the `HEAD` commit of the repository that contains `root`. This call blocks.
    pub(crate) fn record_source_sha(&self, root: &Path) {
        if let Some(commit) = Repository::discover(root).ok().and_then(|repository| repository.resolve_head()) {
            lock_mutex(&self.state).environment.source_sha = commit.to_string();
        }
    }

    /// Declares the cases of `shard_stories`, which is this shard's subset of `all_stories`.
    pub(crate) fn declare_cases(
        &self,
        suite: &Suite,
        all_stories: &BTreeSet<StoryName>,
        shard_stories: &BTreeSet<StoryName>,
        delivery: Delivery,
    ) {
        let state = &mut *lock_mutex(&self.state);
        state.environment.suite =
            Some(SuiteRecord { stories: all_stories.len(), fingerprint: suite.fingerprint(all_stories) });
        let case_ids = shard_stories.iter().flat_map(|name| suite.stories[name].cases());
        state.cases = case_ids.map(|(case_id, call)| Case::new(case_id, &call.action, delivery)).collect();
        state.case_indexes = state.cases.iter().map(Case::to_case_id).zip(0..).collect();
    }

    pub(crate) fn handle_event(&self, event: &RunEvent) {
        let state = &mut *lock_mutex(&self.state);
        let write_result = match &event.kind {
            RunEventKind::Ready(browser) => {
                (state.environment.browser, state.environment.checked_at) = (Some(browser.clone()), Timestamp::now());
                self.create_files(state)
            }
            RunEventKind::ActionFinished(result) => {
                match (&mut state.rows_file, state.case_indexes.get(&result.case_id)) {
                    (Some(rows_file), Some(&index)) => {
                        let line = files::to_json_lines([ResultRow::new(state.cases[index].clone(), result)]);
                        rows_file
                            .write_all(line.as_bytes())
                            .with_path("write", &self.report.rows_path())
                            .map_err(Into::into)
                    }
                    _ => Ok(()),
                }
            }
            _ => Ok(()),
        };
        state.write_error = state.write_error.take().or(write_result.err());
    }

    fn create_files(&self, state: &mut WriterState) -> Result<()> {
        write_environment(&self.report, &state.environment)?;
        files::write_atomic(&self.report.cases_path(), files::to_json_lines(&state.cases).as_bytes())?;
        let path = self.report.rows_path();
        state.rows_file = Some(File::create_new(&path).with_path("write", &path)?);
        Ok(())
    }

    /// Fails if any of the evidence could not be written.
    pub(crate) fn ensure_written(&self) -> Result<()> {
        lock_mutex(&self.state).write_error.take().map_or(Ok(()), Err)
    }

    /// Records an environment failure: the run could not start, or continued without something that it requires.
    pub(crate) fn record_failure(&self, reason: String) -> Result<()> {
        let state = &mut *lock_mutex(&self.state);
        (state.environment.status, state.environment.message) = (Readiness::Error, Some(reason));
        if state.rows_file.is_some() {
            write_environment(&self.report, &state.environment)
        } else {
            self.create_files(state)
        }
    }
}

pub(crate) fn write_environment(report: &ReportLayout, record: &EnvironmentRecord) -> Result<()> {
    create_report_directory(report)?;
    Ok(files::write_atomic(&report.environment_path(), files::to_json_lines([record]).as_bytes())?)
}
