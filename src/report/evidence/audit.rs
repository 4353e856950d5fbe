//! Reads a report's evidence, which is untrusted input, and collects all of its validation errors.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use miette::Result;
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    records::{Case, EnvironmentRecord, Readiness, ResultRow, SCHEMA_VERSION, TestStatus},
    rules,
};
use crate::{
    artifacts::{ReportLayout, read_results, reject_symlinks},
    diagnostics::{format_error, sanitize_line, truncate_lines},
    model::{Mode, RefusalCode, RunResult},
    sys::fs::files,
};

/// The maximum number of validation errors listed in one error message.
const MAX_LISTED_ERRORS: usize = 20;

/// The raw text of a JSONL line, and its parsed record.
#[derive(Debug, Clone)]
pub(crate) struct JsonLine<T> {
    pub text: String,
    pub record: T,
}

#[derive(Debug, Default)]
pub(crate) struct Audit {
    pub environment: Option<EnvironmentRecord>,
    pub cases: Vec<JsonLine<Case>>,
    pub rows: Vec<JsonLine<ResultRow>>,
    /// If this is not empty, the other fields must not be trusted.
    pub errors: Vec<String>,
}

impl Audit {
    /// Reads and validates a report directory, including its `results.json`.
    pub(crate) fn from_directory(report: &ReportLayout) -> (Self, Option<RunResult>) {
        if let Err(error) = reject_symlinks(report) {
            return (Self { errors: vec![format_error(&error)], ..Self::default() }, None);
        }
        let run = read_results(report);
        (Self::from_run(report, run.as_ref().map_err(format_error)), run.ok())
    }

    /// Validates the evidence internally and against `run`, which is the run's results or the error from reading them.
    pub(crate) fn from_run(report: &ReportLayout, run: Result<&RunResult, String>) -> Self {
        let mut audit = Self::default();
        if run.as_ref().is_ok_and(|run| run.mode == Mode::Workstation) {
            audit.errors.push("a workstation session is not one run, so it has no evidence; use `retake run`".into());
            return audit;
        }
        audit.read_environment(report);
        if audit.has_environment_failure() {
            return audit;
        }
        let previous_error_count = audit.errors.len();
        (audit.cases, audit.rows) = (audit.read_records(&report.cases_path()), audit.read_records(&report.rows_path()));
        // Skipped after a parse error, since the unparsed line would also be reported as missing.
        if audit.errors.len() == previous_error_count {
            audit.check_cases();
        }
        audit.check_rows(report);
        match run {
            Ok(run) if audit.errors.is_empty() => audit.check_against_results(run),
            Ok(_) => {}
            Err(reason) => audit.errors.push(format!("the run's results are missing or corrupt: {reason}")),
        }
        audit
    }

    pub(crate) fn has_environment_failure(&self) -> bool {
        self.environment.as_ref().is_some_and(|environment| environment.status != Readiness::Ready)
    }

    /// Fails with a list of the validation errors, if there are any.
    pub(crate) fn ensure_valid(&self, report: &ReportLayout) -> Result<()> {
        let listed_errors = truncate_lines(
            self.errors.iter().map(|message| format!("· {}", sanitize_line(message))),
            MAX_LISTED_ERRORS,
        );
        miette::ensure!(
            self.errors.is_empty(),
            "the evidence in {} is not valid:\n  {}",
            report.root().display(),
            listed_errors.join("\n  ")
        );
        Ok(())
    }

    fn read_records<T: DeserializeOwned>(&mut self, path: &Path) -> Vec<JsonLine<T>> {
        let text = files::read_text(path, files::MAX_DATA_BYTES).unwrap_or_else(|error| {
            self.errors.push(error.to_string());
            String::new()
        });
        let file_name = path.file_name().unwrap_or_default().display();
        let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
        let parsed = lines.filter_map(|(line_number, line)| match serde_json::from_str(line) {
            Ok(record) => Some(JsonLine { text: line.to_owned(), record }),
            Err(error) => {
                self.errors.push(format!("{file_name}, line {line_number}: {}", describe_parse_error(line, &error)));
                None
            }
        });
        parsed.collect()
    }

    fn read_environment(&mut self, report: &ReportLayout) {
        let records: Vec<JsonLine<EnvironmentRecord>> = self.read_records(&report.environment_path());
        if records.len() != 1 {
            self.errors.push(format!("there must be exactly one environment record, and there are {}", records.len()));
        }
        self.environment = records.into_iter().next().map(|line| line.record);
        match &self.environment {
            Some(record) if record.schema_version > SCHEMA_VERSION => {
                self.errors.push("the environment record is from a newer Retake; upgrade to read it".into());
            }
            Some(record) if record.status != Readiness::Ready => {
                self.errors.push(format!(
                    "the environment was not ready: {}",
                    record.message.as_deref().unwrap_or("no reason is given")
                ));
            }
            _ => {}
        }
    }

    /// Requires exactly one declaration and one result for each case.
    fn check_cases(&mut self) {
        let mut declared = HashMap::new();
        for JsonLine { record: case, .. } in &self.cases {
            if declared.insert(&case.cell_id, case).is_some() {
                self.errors.push(format!("{}: duplicate declaration", case.cell_id));
            }
        }
        let mut reported = HashSet::new();
        for JsonLine { record: ResultRow { case, .. }, .. } in &self.rows {
            let message = match declared.get(&case.cell_id) {
                _ if !reported.insert(&case.cell_id) => "duplicate result",
                None => "undeclared result: it has no declaration",
                Some(declaration) if *declaration != case => "its result contradicts its declaration",
                Some(_) => continue,
            };
            self.errors.push(format!("{}: {message}", case.cell_id));
        }
        let missing = self.cases.iter().map(|line| &line.record.cell_id).filter(|id| !reported.contains(id));
        self.errors.extend(missing.map(|id| format!("{id}: missing result: it is declared, and has no result")));
    }

    fn check_rows(&mut self, report: &ReportLayout) {
        let is_recorded = self.environment.as_ref().is_some_and(|environment| environment.recorded);
        let check_row = |JsonLine { record: row, .. }: &JsonLine<ResultRow>| {
            let error =
                rules::check_status(row).and_then(|()| rules::check_recording(report, row, is_recorded)).err()?;
            Some(format!("{}: {}", row.case.cell_id, format_error(&error)))
        };
        self.errors.par_extend(self.rows.par_iter().filter_map(check_row));
    }

    /// Requires `results.json` to be from the same run, and to agree with the evidence.
    fn check_against_results(&mut self, run: &RunResult) {
        let time_range = run.time_range.started.as_millisecond()..=run.time_range.finished.as_millisecond();
        if self.environment.as_ref().is_some_and(|record| !time_range.contains(&record.checked_at.as_millisecond())) {
            return self.errors.push("the environment record and results.json are from different runs".into());
        }
        let actions: HashMap<_, _> = run.actions().map(|action| (&action.case_id, action)).collect();
        let mut covered = HashSet::new();
        for JsonLine { record: row, .. } in &self.rows {
            let message = match actions.get(&row.case.to_case_id()) {
                None => "it is missing from results.json",
                Some(action) => {
                    covered.insert(&action.case_id);
                    if TestStatus::from(action.status()) != row.test_status {
                        "its status contradicts results.json"
                    } else if action.behavior.recording != row.evidence.parse_recording_name() {
                        "its video evidence contradicts results.json"
                    } else {
                        continue;
                    }
                }
            };
            self.errors.push(format!("{}: {message}", row.case.cell_id));
        }
        let undeclared = run.actions().filter(|action| !covered.contains(&action.case_id));
        self.errors.extend(undeclared.map(|action| {
            format!("{}: it is in results.json, with no declaration or result", action.case_id.cell_id())
        }));
    }
}

fn describe_parse_error(line: &str, error: &serde_json::Error) -> String {
    let value: Value = serde_json::from_str(line).unwrap_or_default();
    let allowed_codes = value["expected_behavior"]["allowed_codes"].as_array().into_iter().flatten();
    let is_unknown =
        |code: &&Value| code.is_string() && serde_json::from_value::<RefusalCode>(Value::clone(code)).is_err();
    match allowed_codes.chain([&value["refusal_code"]]).find(is_unknown) {
        Some(code) => format!("unknown refusal code {code}"),
        None => files::describe_json_error(error),
    }
}
