//! Compares two decoded images, with no file or browser access. `docs/verdicts.md` specifies the rule.

mod align;
mod antialiasing;
mod color;
mod image;
mod mask;
mod noise;
mod overlay;
mod pixel_count;
mod regions;
mod shift;
mod ssim;

pub use self::image::Image;
pub(crate) use self::{
    image::{MAX_DIMENSION, MAX_PIXELS},
    overlay::Overlay,
};
use self::{mask::Mask, shift::AlignedBaseline};
use crate::model::{Difference, Metrics, MovedRegion, Region, Thresholds};

/// Shift detection is skipped if the bounding box of all changes has fewer rows than this.
const MIN_SHIFT_SEARCH_ROWS: u32 = 24;

#[derive(Debug)]
pub enum Comparison {
    /// Identical, or different only by rasterization noise.
    Same(Metrics),
    Changed {
        difference: Difference,
        overlay: Overlay,
    },
}

/// Compares `actual` with `baseline`. CPU-bound and multithreaded: do not call it from an async task.
pub fn compare_images(baseline: &Image, actual: &Image, thresholds: Thresholds) -> Comparison {
    if baseline.size() != actual.size() {
        let aligned = shift::align_with_shifts(baseline, actual, 0..actual.width());
        let changed_areas =
            ChangedAreas::from_aligned(aligned.unwrap_or_else(|| shift::align_at_origin(baseline, actual)), actual);
        let (difference, overlay) = changed_areas.into_difference(baseline, actual);
        return Comparison::Changed { difference, overlay };
    }
    let differences = Mask::from_differences(baseline, actual);
    if noise::is_difference_invisible(baseline, actual, &differences) {
        return Comparison::Same(Metrics::IDENTICAL);
    }

    let (metrics, region_result) = rayon::join(
        || compute_metrics(baseline, actual, &differences, thresholds),
        || {
            let changes = noise::find_changes(baseline, actual, &differences);
            (!changes.is_empty())
                .then(|| ChangedAreas::from_best_alignment(changes, baseline, actual).into_difference(baseline, actual))
        },
    );
    let passes_ssim = metrics.ssim_score >= thresholds.ssim_threshold;
    let is_ssim_only = thresholds.ssim_threshold < Thresholds::default().ssim_threshold;
    if passes_ssim && (is_ssim_only || region_result.is_none()) {
        return Comparison::Same(metrics);
    }
    // If only the mean SSIM fails, every differing pixel is reported as changed.
    let (difference, overlay) =
        region_result.unwrap_or_else(|| ChangedAreas::from_mask(differences).into_difference(baseline, actual));
    Comparison::Changed { difference: Difference { metrics: Some(metrics), ..difference }, overlay }
}

fn compute_metrics(baseline: &Image, actual: &Image, differences: &Mask, thresholds: Thresholds) -> Metrics {
    let (diff_pixels, ssim) = rayon::join(
        || pixel_count::count_diff_pixels(baseline, actual, differences, thresholds.pixel_threshold),
        || ssim::compute_mean_ssim(baseline, actual, differences),
    );
    Metrics {
        diff_pixels,
        diff_ratio: diff_pixels as f64 / (actual.width() * actual.height()) as f64,
        // SSIM ignores hue, and a score of 1 is reserved for identical images.
        ssim_score: ssim.clamp(0.0, 1.0 - 1e-9),
    }
}

/// The changed pixels, inserted or removed bands, and moved content of an image.
struct ChangedAreas {
    changes: Mask,
    bands: Vec<Region>,
    moved: Vec<MovedRegion>,
    regions: Vec<Region>,
}

impl ChangedAreas {
    fn from_mask(changes: Mask) -> Self {
        Self { regions: regions::find_regions(&changes, &[]), changes, bands: Vec::new(), moved: Vec::new() }
    }

    /// Finds the changes that remain between `actual` and the aligned baseline.
    fn from_aligned(AlignedBaseline { expected, bands, moved }: AlignedBaseline, actual: &Image) -> Self {
        let changes = noise::find_changes(&expected, actual, &Mask::from_differences(&expected, actual));
        Self { regions: regions::find_regions(&changes, &bands), changes, bands, moved }
    }

    /// For images of equal size: reports `changes` unaligned or as a shift, whichever marks fewer cells.
    fn from_best_alignment(changes: Mask, baseline: &Image, actual: &Image) -> Self {
        let unaligned = Self::from_mask(changes);
        let shifted = (unaligned.regions.iter().copied().reduce(Region::union))
            .filter(|bounds| bounds.height >= MIN_SHIFT_SEARCH_ROWS)
            .and_then(|bounds| shift::align_with_shifts(baseline, actual, bounds.x as usize..bounds.right() as usize))
            .map(|aligned| Self::from_aligned(aligned, actual));
        match shifted {
            Some(shifted)
                if !shifted.regions.is_empty() && shifted.count_changed_cells() < unaligned.count_changed_cells() =>
            {
                shifted
            }
            _ => unaligned,
        }
    }

    fn count_changed_cells(&self) -> usize {
        self.changes.iter_occupied_cells().count()
    }

    fn into_difference(self, baseline: &Image, actual: &Image) -> (Difference, Overlay) {
        let Self { changes, bands, moved, regions } = self;
        let difference =
            Difference { baseline_size: baseline.size(), actual_size: actual.size(), metrics: None, regions, moved };
        let overlay = Overlay::render(actual, &changes, &bands, &difference);
        (difference, overlay)
    }
}

/// Whether two images have the same size and pixels, regardless of their encoding.
pub fn is_identical(a: &Image, b: &Image) -> bool {
    matches!(compare_images(a, b, Thresholds::default()), Comparison::Same(metrics) if metrics == Metrics::IDENTICAL)
}
