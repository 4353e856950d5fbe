//! Renders a run's events and results in each output format.

mod coverage;
mod evidence;
mod formats;
mod merge;
mod progress;

use miette::Result;

pub(crate) use self::{
    coverage::CoverageCollector,
    evidence::{Audit, Delivery, EvidenceWriter, FailOn},
    formats::{DiffReport, Summary, append_job_summary, format_action_details, format_annotations},
    merge::Shards,
    progress::{ProgressReporter, format_totals},
};
use crate::{
    artifacts::{ReportLayout, remove_result_files, write_results},
    model::{Mode, RunResult},
    sys::fs::files,
};

/// Writes all report formats from the same `run`, so that they are consistent, and returns the audit of the
/// evidence in the report directory.
pub(crate) fn write_report(report: &ReportLayout, run: &RunResult) -> Result<Audit> {
    // A workstation session combines many runs of changing sources, so it has no valid evidence.
    let is_session = run.mode == Mode::Workstation;
    if is_session {
        remove_result_files(report)?;
    }
    let audit = Audit::from_run(report, Ok(run));
    if !is_session {
        write_summary(report, &audit, Some(run))?;
    }
    formats::write_junit(report, run, audit.environment.as_ref().map_or(&[], |record| &record.fail_on))?;
    formats::write_html(report, run, (!is_session).then_some(&audit))?;
    // Written last: the presence of `results.json` marks the report as complete.
    write_results(report, run)?;
    Ok(audit)
}

pub(crate) fn write_summary(report: &ReportLayout, audit: &Audit, run: Option<&RunResult>) -> Result<()> {
    Ok(files::write_atomic(&report.summary_path(), Summary { audit, run, archive_url: None }.to_markdown().as_bytes())?)
}
