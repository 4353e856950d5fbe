//! Takes one case's screenshot, compares it with its baseline, and writes the artifacts.

mod artifacts;
mod causes;
mod sampler;
mod stabilize;

use std::sync::Arc;

use miette::{IntoDiagnostic, Result};
use tracing::debug;

pub(crate) use self::sampler::Sampler;
use self::{
    artifacts::CaptureArtifacts,
    causes::explain_change,
    sampler::ComparisonResult,
    stabilize::{StableScreenshot, stabilize_capture},
};
use super::{
    context::RunContext,
    redact::{AuthSecrets, Redactor},
};
use crate::{
    artifacts::Artifact,
    browser::{CaptureOptions, Screenshot},
    model::{Capture, CaseId, Flake, Outcome, Verdict},
    store::{Baseline, Snapshot},
    suite::{Action, Bindings, MissingVariable},
    sys::fs::files,
};

pub(crate) fn build_capture_options(
    context: &RunContext,
    action: &Action,
    bindings: &Bindings<'_>,
) -> Result<CaptureOptions, MissingVariable> {
    let element = bindings.resolve_hints(action.element.as_slice())?.pop();
    Ok(CaptureOptions {
        mode: context.request.config.capture_mode,
        masks: bindings.resolve_hints(&action.mask)?,
        element,
    })
}

pub(crate) struct CaptureTask<'a> {
    pub sampler: Sampler<'a>,
    pub case_id: CaseId,
    pub auth_secrets: &'a AuthSecrets,
    /// Whether the story produces auth state.
    pub is_producer: bool,
}

impl CaptureTask<'_> {
    /// `previous_outcome` is the case's outcome from earlier rounds, if the story is repeated.
    pub(crate) async fn execute_capture(&self, previous_outcome: Option<&Outcome>) -> Result<Outcome> {
        let case_id = self.case_id.clone();
        let baseline = self.sampler.context.run_blocking(move |context| context.store.read_baseline(&case_id));
        let (baseline, first_screenshot) = tokio::join!(baseline, self.sampler.take_screenshot());
        let (baseline, first_screenshot) = (baseline?.map(Arc::new), first_screenshot?);
        let (mut stable, mut comparison) = self.stabilize_and_compare(baseline.as_ref(), first_screenshot).await?;
        match previous_outcome {
            None => {}
            Some(Outcome::Captured(previous_capture)) => {
                match (self.compare_with_previous_round(&stable.screenshot).await?, previous_capture.clone()) {
                    (Some(flake), Capture { verdict: Verdict::Changed(mut change), .. }) => {
                        change.flake.get_or_insert(flake);
                        return Ok(Outcome::Captured(Capture {
                            verdict: Verdict::Changed(change),
                            ..previous_capture.clone()
                        }));
                    }
                    (Some(flake), _) if matches!(comparison, ComparisonResult::Changed { .. }) => {
                        stable.flake.get_or_insert(flake);
                    }
                    (_, previous_capture) => return Ok(Outcome::Captured(previous_capture)),
                }
            }
            Some(previous_outcome) => return Ok(previous_outcome.clone()),
        }
        // An unstable page must not pass because its last screenshot happens to match the baseline.
        if let (ComparisonResult::Same(_), Some(previous_screenshot)) = (&comparison, stable.previous_screenshot.take())
        {
            comparison = self.sampler.compare_with_baseline(baseline.as_ref(), &previous_screenshot).await?;
            stable.screenshot = previous_screenshot;
        }
        match &comparison {
            ComparisonResult::New => debug!(verdict = "new", "the capture has no baseline"),
            ComparisonResult::Same(metrics) => debug!(verdict = "pass", ?metrics, "compared with the baseline"),
            ComparisonResult::Changed { difference, .. } => debug!(
                verdict = "changed",
                region_count = difference.regions.len(),
                is_flaky = stable.flake.is_some(),
                "compared with the baseline"
            ),
        }
        self.save_capture(baseline, stable, comparison).await.map(Outcome::Captured)
    }

    async fn stabilize_and_compare(
        &self,
        baseline: Option<&Arc<Baseline>>,
        first_screenshot: Arc<Screenshot>,
    ) -> Result<(StableScreenshot, ComparisonResult)> {
        let comparison = self.sampler.compare_with_baseline(baseline, &first_screenshot).await?;
        if matches!(comparison, ComparisonResult::Same(_)) && !first_screenshot.is_unstable {
            return Ok((StableScreenshot::new(first_screenshot), comparison));
        }
        debug!(
            has_baseline = baseline.is_some(),
            is_unstable = first_screenshot.is_unstable,
            has_periodic_timer = first_screenshot.has_periodic_timer,
            "the first screenshot does not pass; repainting"
        );
        // Repaint, so that a screenshot that may be reported or recorded does not depend on the page's paint history.
        self.sampler.page.force_repaint().await.into_diagnostic()?;
        let second_screenshot = self.sampler.take_screenshot().await?;
        let mut comparisons = vec![(first_screenshot.clone(), comparison)];
        if second_screenshot.png != first_screenshot.png
            && !(first_screenshot.is_unstable || first_screenshot.has_periodic_timer || second_screenshot.is_unstable)
        {
            match self.sampler.compare_with_baseline(baseline, &second_screenshot).await? {
                same @ ComparisonResult::Same(_) => {
                    debug!("the repainted page matches the baseline");
                    return Ok((StableScreenshot::new(second_screenshot), same));
                }
                comparison => comparisons.push((second_screenshot.clone(), comparison)),
            }
        }
        let stable = stabilize_capture(&self.sampler, first_screenshot, second_screenshot).await?;
        let comparison = match comparisons.into_iter().find(|(compared, _)| Arc::ptr_eq(compared, &stable.screenshot)) {
            Some((_, comparison)) => comparison,
            None => self.sampler.compare_with_baseline(baseline, &stable.screenshot).await?,
        };
        Ok((stable, comparison))
    }

    /// Returns the flake if `screenshot` differs from the one that an earlier round wrote to the report.
    async fn compare_with_previous_round(&self, screenshot: &Arc<Screenshot>) -> Result<Option<Flake>> {
        let path = self.sampler.context.request.report.artifact_path(&self.case_id, Artifact::Actual);
        let png =
            self.sampler.context.run_blocking(move |_| Ok(files::read_bytes(&path, files::MAX_DATA_BYTES)?)).await?;
        let previous_screenshot = Arc::new(Screenshot { png, ..Screenshot::clone(screenshot) });
        match self.sampler.find_changed_regions(&previous_screenshot, screenshot).await? {
            Some(regions) => Ok(Some(self.sampler.identify_flake(screenshot, &regions).await)),
            None => Ok(None),
        }
    }

    /// Collects the aria snapshot, page snapshot and causes from the page, and writes the artifacts.
    async fn save_capture(
        &self,
        baseline: Option<Arc<Baseline>>,
        StableScreenshot { screenshot, flake, .. }: StableScreenshot,
        comparison: ComparisonResult,
    ) -> Result<Capture> {
        let Sampler { context, page, options, .. } = &self.sampler;
        let redactor = Redactor::for_snapshots(context, page, self.auth_secrets, self.is_producer).await;
        let aria = redactor.redact_known_values(&page.take_aria_snapshot(&options.masks).await.into_diagnostic()?);
        let mut actual = Snapshot { png: Arc::unwrap_or_clone(screenshot).png, aria: Some(aria), page: None };
        let mut causes = Vec::new();
        // Only a capture that could become a baseline needs a page snapshot.
        let has_new_aria = |baseline: &Arc<Baseline>| baseline.snapshot.has_aria_change(&actual);
        if !matches!(comparison, ComparisonResult::Same(_)) || baseline.as_ref().is_some_and(has_new_aria) {
            let difference = if let ComparisonResult::Changed { difference, .. } = &comparison {
                Some(difference.clone())
            } else {
                None
            };
            (actual.page, causes) =
                explain_change(&self.sampler, &self.case_id, baseline.clone().zip(difference), redactor).await?;
        }
        let artifacts = CaptureArtifacts { case_id: self.case_id.clone(), baseline, actual, comparison, causes, flake };
        context.run_blocking(move |context| artifacts.write_artifacts(context)).await
    }
}
