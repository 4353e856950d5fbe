//! Takes screenshots of one page, and compares them with a baseline or with each other.

use std::sync::Arc;

use miette::{IntoDiagnostic, Result, miette};

use crate::{
    browser::{self, CaptureOptions, Page, Screenshot},
    compare::{Comparison, Image, compare_images},
    model::{Difference, Flake, Metrics, Region, Thresholds},
    run::context::RunContext,
    store::Baseline,
};

/// The result of comparing a screenshot with its baseline.
pub(crate) enum ComparisonResult {
    New,
    Same(Metrics),
    Changed { difference: Difference, overlay: Vec<u8> },
}

pub(crate) struct Sampler<'a> {
    pub context: &'a Arc<RunContext>,
    pub page: &'a Page,
    pub options: CaptureOptions,
    pub thresholds: Thresholds,
}

impl Sampler<'_> {
    pub(crate) async fn take_screenshot(&self) -> Result<Arc<Screenshot>> {
        browser::capture_screenshot(self.page, &self.options).await.map(Arc::new).into_diagnostic()
    }

    pub(crate) async fn compare_with_baseline(
        &self,
        baseline: Option<&Arc<Baseline>>,
        screenshot: &Arc<Screenshot>,
    ) -> Result<ComparisonResult> {
        let Some(baseline) = baseline.cloned() else { return Ok(ComparisonResult::New) };
        if baseline.snapshot.png == screenshot.png {
            return Ok(ComparisonResult::Same(Metrics::IDENTICAL));
        }
        let (screenshot, thresholds) = (screenshot.clone(), self.thresholds);
        let compare_images = move |_: &RunContext| {
            let (baseline_image, actual_image) =
                rayon::join(|| Image::decode_png(&baseline.snapshot.png), || Image::decode_png(&screenshot.png));
            let baseline_image = baseline_image
                .map_err(|error| miette!("the baseline {} cannot be used: {error}", baseline.path.display()))?;
            Ok(match compare_images(&baseline_image, &actual_image.into_diagnostic()?, thresholds) {
                Comparison::Same(metrics) => ComparisonResult::Same(metrics),
                Comparison::Changed { difference, overlay } => {
                    ComparisonResult::Changed { difference, overlay: overlay.encode_png() }
                }
            })
        };
        self.context.run_blocking(compare_images).await
    }

    /// Returns the regions in which `before` and `after` differ, or `None` if they match within `thresholds`.
    pub(crate) async fn find_changed_regions(
        &self,
        before: &Arc<Screenshot>,
        after: &Arc<Screenshot>,
    ) -> Result<Option<Vec<Region>>> {
        if before.png == after.png {
            return Ok(None);
        }
        let (before, after, thresholds) = (before.clone(), after.clone(), self.thresholds);
        let compare_images = move |_: &_| {
            let (before, after) = rayon::join(|| Image::decode_png(&before.png), || Image::decode_png(&after.png));
            Ok(match compare_images(&before.into_diagnostic()?, &after.into_diagnostic()?, thresholds) {
                Comparison::Same(_) => None,
                Comparison::Changed { difference, .. } => Some(difference.regions),
            })
        };
        self.context.run_blocking(compare_images).await
    }

    /// Identifies the unstable element in `regions` of `screenshot`.
    pub(crate) async fn identify_flake(&self, screenshot: &Screenshot, regions: &[Region]) -> Flake {
        let Flake { element, mask } = browser::find_unstable_element(self.page, screenshot, regions)
            .await
            .unwrap_or(Flake { element: "the page".into(), mask: None });
        let secrets = &self.context.secrets;
        Flake { element: secrets.redact(&element), mask: mask.map(|mask| secrets.redact(&mask)) }
    }
}
