//! Takes a capture's page snapshot, and uses it and the live page to find the causes of a change.

use std::sync::Arc;

use miette::{IntoDiagnostic, Result};

use super::sampler::Sampler;
use crate::{
    browser::{PageError, take_page_snapshot},
    explain,
    model::{CaseId, Cause, Difference, PageSnapshot},
    run::{context::RunContext, redact::Redactor},
    store::Baseline,
};

/// Returns the serialized page snapshot to store with the capture, and the causes of `change`, if any.
pub(crate) async fn explain_change(
    Sampler { context, page, options, .. }: &Sampler<'_>,
    case_id: &CaseId,
    change: Option<(Arc<Baseline>, Difference)>,
    redactor: Redactor,
) -> Result<(Option<Vec<u8>>, Vec<Cause>)> {
    let mut actual_snapshot = match take_page_snapshot(page, options).await {
        Ok(snapshot) => snapshot,
        // The verdict is still valid without causes.
        Err(error @ PageError::Other(_)) => {
            let reason = context.secrets.redact(&error.to_string());
            context.events.emit_notice(format!("{case_id} has no causes because its page snapshot failed: {reason}"));
            return Ok((None, Vec::new()));
        }
        Err(error) => return Err(error).into_diagnostic(),
    };
    let find_causes = move |_: &RunContext| {
        actual_snapshot.redact(|text| redactor.redact_known_values(text));
        let mut findings = Vec::new();
        if let Some((baseline, difference)) = change
            && let Some(baseline_bytes) = &baseline.snapshot.page
        {
            findings = explain::find_causes(&PageSnapshot::parse(baseline_bytes)?, &actual_snapshot, &difference);
        }
        Ok((actual_snapshot.to_bytes(), findings))
    };
    let (snapshot_bytes, findings) = context.run_blocking(find_causes).await?;
    let queries: Vec<_> = findings.iter().map(|finding| finding.style_query.as_ref()).collect();
    let mut style_sources = page.find_style_sources(&queries).await;
    for source in style_sources.iter_mut().flatten() {
        source.selector = context.secrets.redact(&source.selector);
        source.location = source.location.as_deref().map(|location| context.secrets.redact(location));
    }
    Ok((
        Some(snapshot_bytes),
        findings.into_iter().zip(style_sources).map(|(finding, source)| finding.into_cause(source)).collect(),
    ))
}
