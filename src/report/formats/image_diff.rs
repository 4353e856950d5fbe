//! The result of comparing two image files, as text or JSON.

use serde::Serialize;

use crate::{
    diagnostics::format_count,
    model::{Difference, Metrics, MovedRegion, Region, Size, Status},
};

/// The comparison result, with the same fields as an action in `results.json`.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DiffReport {
    pub status: Status,
    #[serde(flatten)]
    metrics: Option<Metrics>,
    baseline_size: Size,
    actual_size: Size,
    regions: Vec<Region>,
    moved: Vec<MovedRegion>,
}

impl DiffReport {
    /// For two images of `size` that are identical or differ only by noise.
    pub(crate) fn from_metrics(metrics: Metrics, size: Size) -> Self {
        Self {
            status: Status::Pass,
            metrics: Some(metrics),
            baseline_size: size,
            actual_size: size,
            regions: Vec::new(),
            moved: Vec::new(),
        }
    }

    pub(crate) fn from_difference(difference: Difference) -> Self {
        let Difference { baseline_size, actual_size, metrics, regions, moved } = difference;
        Self { status: Status::Changed, metrics, baseline_size, actual_size, regions, moved }
    }

    /// Returns the verdict, followed by a line for each changed or moved region.
    pub(crate) fn to_text(&self) -> String {
        let region_count_text = format_count(self.regions.len(), "region", "regions");
        let verdict = match self.metrics {
            None => format!("changed: size {} → {}, {region_count_text}", self.baseline_size, self.actual_size),
            Some(Metrics::IDENTICAL) => "pass: identical".to_owned(),
            Some(Metrics { diff_pixels, ssim_score, .. }) => {
                // Rounded down, so that only identical images are displayed as 1.
                let metrics_text = format!("SSIM {:.4}, diffPixels {diff_pixels}", (ssim_score * 1e4).floor() / 1e4);
                let description =
                    if self.status == Status::Pass { "rasterization noise only" } else { &region_count_text };
                format!("{}: {description} ({metrics_text})", self.status)
            }
        };
        let format_region = |Region { x, y, width, height }| format!("  {width}×{height} at {x},{y}");
        let moved_lines = self.moved.iter().map(|&MovedRegion { region, offset_y: offset }| {
            format!("{} moved {} {} px", format_region(region), if offset < 0 { "up" } else { "down" }, offset.abs())
        });
        let region_lines = self.regions.iter().copied().map(format_region);
        [verdict].into_iter().chain(region_lines).chain(moved_lines).collect::<Vec<_>>().join("\n")
    }
}
