//! The final stage of a run or a merge: writes the report and the CI job summary, validates the evidence, and
//! evaluates the gate.

use miette::Result;
use tracing::{debug, info};
use url::Url;

use super::{
    event::{EventHandler, PipelineEvent},
    gate::RunOutcome,
};
use crate::{
    artifacts::ReportLayout,
    config::Config,
    diagnostics::format_error,
    model::RunResult,
    report::{self, Audit, EvidenceWriter, FailOn, Summary, append_job_summary, format_annotations},
    suite::Suite,
};

/// Writes the report of `run`. Fails if its evidence is invalid.
pub(crate) fn publish_results(
    config: &Config,
    suite: &Suite,
    run: &RunResult,
    fail_on: &[FailOn],
    on_event: &EventHandler,
) -> Result<RunOutcome> {
    let report = ReportLayout::from_config(config);
    let audit = report::write_report(&report, run)?;
    debug!(directory = %report.root().display(), evidence_error_count = audit.errors.len(), "wrote the report");
    on_event(PipelineEvent::ReportWritten { run, annotations: &format_annotations(config, suite, run, fail_on) });
    append_job_summary(&Summary { audit: &audit, run: Some(run), archive_url: None })?;
    audit.ensure_valid(&report)?;
    let outcome = RunOutcome::from_run(run, fail_on);
    info!(?fail_on, totals = ?outcome.totals, gated_status = ?outcome.gated_status, "evaluated the gate");
    on_event(PipelineEvent::GateEvaluated(outcome));
    Ok(outcome)
}

/// Records `error` in the evidence and the summary of a run that could not complete.
pub(crate) fn publish_error(config: &Config, evidence_writer: &EvidenceWriter, error: &miette::Report) -> Result<()> {
    let report = ReportLayout::from_config(config);
    evidence_writer.record_failure(format_error(error))?;
    let audit = Audit::from_run(&report, Err(String::new()));
    report::write_summary(&report, &audit, None)?;
    append_job_summary(&Summary { audit: &audit, run: None, archive_url: None })
}

/// Passes the Markdown summary of a finished `report` to `on_summary`, and appends it to the CI job summary. Then
/// fails if the evidence is invalid.
pub(crate) fn summarize_report(
    report: &ReportLayout,
    archive_url: Option<&Url>,
    on_summary: impl FnOnce(&str),
) -> Result<RunOutcome> {
    let (audit, run) = Audit::from_directory(report);
    let summary = Summary { audit: &audit, run: run.as_ref(), archive_url };
    on_summary(&summary.to_markdown());
    append_job_summary(&summary)?;
    audit.ensure_valid(report)?;
    Ok(RunOutcome::from_run(&run.expect("valid evidence has results"), &[]))
}
