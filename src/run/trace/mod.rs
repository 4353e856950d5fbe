//! Collects and writes the trace of a failed job.

mod format;

use std::sync::Arc;

use miette::Result;

use self::format::TraceInput;
use super::{context::RunContext, redact::Redactor, step_log::StepLog};
use crate::{
    artifacts::Artifact,
    browser::{Page, PageLog, screenshot_viewport},
    model::{ActionResult, Outcome, Status},
    suite::Job,
    sys::fs::files,
};

/// Writes the trace of a failed job. A job that was skipped because a producer failed gets the producer's trace,
/// since the producer may have run only as a dependency and so have no result of its own.
pub(crate) async fn write_trace(
    context: &Arc<RunContext>,
    job: &Job,
    results: &[ActionResult],
    step_log: &StepLog,
    page: Option<(&Page, Redactor)>,
) -> Result<()> {
    let was_skipped = results.iter().all(|result| result.status() == Status::Skipped);
    let producer_trace =
        job.producers.iter().filter(|_| was_skipped).find_map(|producer| context.trace_state.get_trace(&producer.name));
    let trace_zip = match producer_trace {
        Some(trace_zip) => trace_zip,
        None => {
            let (page_log, final_screenshot, redactor) = match page {
                Some((page, redactor)) if job.is_reported => (page.read_log(), None, redactor),
                Some((page, redactor)) => (page.read_log(), screenshot_viewport(page).await.ok(), redactor),
                None => (PageLog::default(), None, Redactor::new(context)),
            };
            let (job, results, step_log) = (job.clone(), results.to_vec(), step_log.clone());
            let build_zip = move |context: &RunContext| {
                let mut images: Vec<_> =
                    results.iter().map(|result| read_report_image(context, &job, result)).collect();
                if let Some(last_image) = images.last_mut().filter(|_| !job.is_reported) {
                    *last_image = final_screenshot;
                }
                let trace_input = TraceInput {
                    title: format!("{} ({})", job.story.title, job.variant.name),
                    platform: context.browser.identity().platform.to_string(),
                    base_url: context.base_url.to_string(),
                    viewport: job.variant.breakpoint.size,
                    actions: results.into_iter().zip(images).collect(),
                    step_log,
                    page_log,
                    redactor,
                };
                trace_input.to_zip()
            };
            context.run_blocking(build_zip).await?.into()
        }
    };
    if !job.story.produces.is_empty() {
        context.trace_state.store_trace(&job.story.name, trace_zip.clone());
    }
    if job.is_reported {
        let path = context.request.report.trace_path(&job.story.name, &job.variant.name);
        context.run_blocking(move |_| Ok(files::write_atomic(&path, &trace_zip)?)).await?;
    }
    Ok(())
}

/// Reads the screenshot that the report already has for `result`, to reuse it in the trace.
fn read_report_image(context: &RunContext, job: &Job, result: &ActionResult) -> Option<Vec<u8>> {
    let artifact = match result.outcome {
        Outcome::Captured(_) => Artifact::Actual,
        Outcome::Failed(_) if job.is_reported => Artifact::Failure,
        _ => return None,
    };
    files::read_bytes(&context.request.report.artifact_path(&result.case_id, artifact), files::MAX_DATA_BYTES).ok()
}
