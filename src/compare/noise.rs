//! The region rule: separates rasterization noise from real changes.
//!
//! Two Chromium renderings of one page can differ in two ways. Blend rounding and gradient dithering
//! vary by one or two levels in scattered pixels. The estimated pixel coverage of a curved or slanted
//! edge also varies, because the scan converter is selected by the current clip. Chromium never
//! changes a paint's color, moves a straight edge, or draws where there was no edge.
//! Any difference that rounding and coverage errors cannot explain is a change.

use std::collections::HashSet;

use super::{
    image::{Image, OPAQUE, Pixel},
    mask::Mask,
};

/// The maximum difference in a channel that rounding can cause.
const ROUNDING_TOLERANCE: i32 = 2;
/// The coarsest scan converter samples four lines per pixel, so its error is up to a quarter of the
/// contrast across an edge. Increasing a corner radius by 1 px moves its edge by 0.41 px.
const COVERAGE_STEPS: i32 = 4;
/// The maximum size of a patch of coverage errors. A larger patch means that an entire shape changed.
const MAX_PATCH_PIXELS: usize = 40;
/// The net coverage that a patch may gain or lose, in pixels: a base for one coarse error, an increment per
/// pixel, and a maximum. Errors mostly cancel, whereas a new radius changes an entire corner in one direction.
const BASE_COVERAGE_TOLERANCE: f32 = 0.3;
const COVERAGE_TOLERANCE_PER_PIXEL: f32 = 0.09;
const MAX_COVERAGE_TOLERANCE: f32 = 1.6;
/// This many pixels in a row or column with an identical delta are a straight edge.
const MIN_STRAIGHT_EDGE_LENGTH: usize = 6;
/// A cell has a uniform shift if this many more of its 64 pixels changed in one direction than in the other.
const MIN_SHIFTED_PIXELS: i32 = 56;
/// This many nearby cells with a uniform shift are an area with a new color, however small the delta.
const MIN_SHIFTED_CELLS: usize = 4;

type Point = (usize, usize);
type Channels = [i32; 4];

/// Returns the subset of `differences` that is not noise. The images have equal size.
pub(crate) fn find_changes(before: &Image, after: &Image, differences: &Mask) -> Mask {
    let mut classifier =
        NoiseClassifier { before, after, differences, changed_cells: vec![false; differences.cell_count()] };
    let inconclusive_cells: Vec<usize> =
        differences.iter_occupied_cells().filter(|&cell_index| !classifier.mark_changed_pixels(cell_index)).collect();
    classifier.mark_changed_patches(&inconclusive_cells);
    classifier.mark_uniform_shifts(&inconclusive_cells);

    // Low-contrast differences adjacent to a changed cell are part of that change.
    let mut changes = differences.clone();
    for cell_index in inconclusive_cells {
        if !differences.iter_nearby_cells(cell_index, 1).any(|neighbor| classifier.changed_cells[neighbor]) {
            changes.clear_cell(cell_index);
        }
    }
    changes
}

/// Whether the images differ only in the color of pixels that are fully transparent in both,
/// which PNG optimizers rewrite.
pub(crate) fn is_difference_invisible(before: &Image, after: &Image, differences: &Mask) -> bool {
    let mut points = differences.iter_occupied_cells().flat_map(|cell_index| differences.iter_cell_pixels(cell_index));
    points.all(|(x, y)| (before.packed_pixel(x, y) | after.packed_pixel(x, y)) & OPAQUE == 0)
}

struct NoiseClassifier<'a> {
    before: &'a Image,
    after: &'a Image,
    differences: &'a Mask,
    /// Indexed by cell. One changed pixel marks its entire cell, which keeps large changes cheap.
    changed_cells: Vec<bool>,
}

impl NoiseClassifier<'_> {
    /// Marks a cell if a pixel's delta exceeds the tolerance for its edge contrast. Returns whether it did.
    fn mark_changed_pixels(&mut self, cell_index: usize) -> bool {
        self.changed_cells[cell_index] = self.differences.iter_cell_pixels(cell_index).any(|point| {
            self.exceeds_rounding(point) && {
                let delta = self.compute_delta(point);
                let exceeds_tolerance = |contrast: Channels| {
                    (0..4).any(|channel| {
                        delta[channel].abs() > ROUNDING_TOLERANCE.max(contrast[channel] / COVERAGE_STEPS + 1)
                    })
                };
                exceeds_tolerance([255; 4]) || exceeds_tolerance(self.compute_contrast(point))
            }
        });
        self.changed_cells[cell_index]
    }

    /// Marks patches of edge pixels that are within tolerance individually but not as a group.
    fn mark_changed_patches(&mut self, cell_indices: &[usize]) {
        let mut noise_points = HashSet::new();
        for &cell_index in cell_indices {
            for point in self.differences.iter_cell_pixels(cell_index) {
                if self.changed_cells[cell_index] || !self.exceeds_rounding(point) || noise_points.contains(&point) {
                    continue;
                }
                let patch = self.find_patch(point);
                if self.is_coverage_error(&patch) {
                    noise_points.extend(patch);
                } else {
                    patch.iter().for_each(|&(x, y)| self.changed_cells[self.differences.cell_index_at(x, y)] = true);
                }
            }
        }
    }

    /// Marks areas whose levels all shifted in one direction. Rounding goes both ways and leaves many pixels equal.
    fn mark_uniform_shifts(&mut self, cell_indices: &[usize]) {
        let mut shifted_cells = vec![false; self.changed_cells.len()];
        for &cell_index in cell_indices
            .iter()
            .filter(|&&cell_index| self.differences.count_cell_pixels(cell_index) as i32 >= MIN_SHIFTED_PIXELS)
        {
            let net_direction = sum_channels(
                self.differences.iter_cell_pixels(cell_index).map(|point| self.compute_delta(point).map(i32::signum)),
            );
            shifted_cells[cell_index] = net_direction.iter().any(|channel_sum| channel_sum.abs() >= MIN_SHIFTED_PIXELS);
        }
        for &cell_index in cell_indices.iter().filter(|&&cell_index| shifted_cells[cell_index]) {
            self.changed_cells[cell_index] |=
                self.differences.iter_nearby_cells(cell_index, 2).filter(|&neighbor| shifted_cells[neighbor]).count()
                    >= MIN_SHIFTED_CELLS;
        }
    }

    /// Flood-fills the pixels that exceed `ROUNDING_TOLERANCE` from `start`, stopping just past `MAX_PATCH_PIXELS`.
    fn find_patch(&self, start: Point) -> Vec<Point> {
        let mut patch = vec![start];
        let mut next_index = 0;
        while let Some(&(x, y)) = patch.get(next_index).filter(|_| patch.len() <= MAX_PATCH_PIXELS) {
            for point in self.after.iter_neighborhood(x, y) {
                if self.exceeds_rounding(point) && !patch.contains(&point) {
                    patch.push(point);
                }
            }
            next_index += 1;
        }
        patch
    }

    fn is_coverage_error(&self, patch: &[Point]) -> bool {
        patch.len() <= MAX_PATCH_PIXELS
            && !patch.iter().any(|&(x, y)| self.changed_cells[self.differences.cell_index_at(x, y)])
            && !patch.iter().any(|&point| self.starts_straight_edge(point))
            && !patch.iter().any(|&point| is_aliased(self.before, point) || is_aliased(self.after, point))
            && !(0..4).any(|channel| self.has_paint_changed(patch, channel))
    }

    /// Boxes are snapped to whole pixels, so a difference along a straight edge is never noise.
    fn starts_straight_edge(&self, (x, y): Point) -> bool {
        let delta = self.compute_delta((x, y));
        let has_same_delta =
            |(x, y): Point| x < self.after.width() && y < self.after.height() && self.compute_delta((x, y)) == delta;
        (1..MIN_STRAIGHT_EDGE_LENGTH).all(|step| has_same_delta((x + step, y)))
            || (1..MIN_STRAIGHT_EDGE_LENGTH).all(|step| has_same_delta((x, y + step)))
    }

    /// Whether the net coverage of `patch` changed beyond the tolerance, or its paint color changed.
    fn has_paint_changed(&self, patch: &[Point], channel: usize) -> bool {
        let compute_channel_delta = |point: Point| self.compute_delta(point)[channel];
        let net_coverage: f32 = patch
            .iter()
            .map(|&point| compute_channel_delta(point) as f32 / self.compute_contrast(point)[channel].max(8) as f32)
            .sum();
        // The center of a stroke has the paint's color. If a thin stroke only shifts by a subpixel, a neighbor
        // gains what the center loses. A single recolored pixel can be noise.
        let is_recolored = |&&(x, y): &&Point| {
            let center_delta = compute_channel_delta((x, y));
            center_delta.abs() > ROUNDING_TOLERANCE
                && [self.before, self.after].iter().all(|image| is_local_extremum(image, (x, y), channel))
                && !self
                    .after
                    .iter_neighborhood(x, y)
                    .any(|neighbor| compute_channel_delta(neighbor) * center_delta < 0)
        };
        net_coverage.abs()
            > MAX_COVERAGE_TOLERANCE.min(BASE_COVERAGE_TOLERANCE + COVERAGE_TOLERANCE_PER_PIXEL * patch.len() as f32)
            || patch.iter().filter(is_recolored).count() > 1
    }

    #[inline]
    fn exceeds_rounding(&self, point: Point) -> bool {
        self.compute_delta(point).iter().fold(0, |max_delta, delta| delta.abs().max(max_delta)) > ROUNDING_TOLERANCE
    }

    #[inline(always)]
    fn compute_delta(&self, (x, y): Point) -> Channels {
        let ([r, g, b, alpha], after) =
            (premultiply_alpha(self.before.packed_pixel(x, y)), premultiply_alpha(self.after.packed_pixel(x, y)));
        [after[0] - r, after[1] - g, after[2] - b, after[3] - alpha]
    }

    /// Returns the edge contrast at `point` for each channel: the smaller of its values in the two images.
    fn compute_contrast(&self, point: Point) -> Channels {
        let [before, after] = [self.before, self.after].map(|image| find_level_range(image, point));
        std::array::from_fn(|channel| (before.1[channel] - before.0[channel]).min(after.1[channel] - after.0[channel]))
    }
}

/// Returns the pixel's RGBA channels with premultiplied alpha.
#[inline(always)]
fn premultiply_alpha(pixel: Pixel) -> Channels {
    let [r, g, b, alpha] = pixel.to_le_bytes();
    let [r, g, b, alpha] = [i32::from(r), i32::from(g), i32::from(b), i32::from(alpha)];
    if alpha == 255 { [r, g, b, alpha] } else { [r * alpha / 255, g * alpha / 255, b * alpha / 255, alpha] }
}

/// Returns the minimum and maximum of each channel in the 3×3 neighborhood of a point.
fn find_level_range(image: &Image, (x, y): Point) -> (Channels, Channels) {
    image.iter_neighborhood(x, y).map(|(x, y)| premultiply_alpha(image.packed_pixel(x, y))).fold(
        ([255; 4], [0; 4]),
        |(min_levels, max_levels), levels| {
            (
                std::array::from_fn(|channel| min_levels[channel].min(levels[channel])),
                std::array::from_fn(|channel| max_levels[channel].max(levels[channel])),
            )
        },
    )
}

/// Whether a point's 3×3 neighborhood has at most two colors, and therefore no partially covered pixel.
fn is_aliased(image: &Image, (x, y): Point) -> bool {
    let mut other_colors = image
        .iter_neighborhood(x, y)
        .map(|(x, y)| image.packed_pixel(x, y))
        .filter(|&pixel| pixel != image.packed_pixel(x, y));
    other_colors.next().is_none_or(|first| other_colors.all(|pixel| pixel == first))
}

fn is_local_extremum(image: &Image, (x, y): Point, channel: usize) -> bool {
    let (min_levels, max_levels) = find_level_range(image, (x, y));
    [min_levels[channel], max_levels[channel]].contains(&premultiply_alpha(image.packed_pixel(x, y))[channel])
}

fn sum_channels(values: impl Iterator<Item = Channels>) -> Channels {
    values.fold([0; 4], |sum, value| std::array::from_fn(|channel| sum[channel] + value[channel]))
}

#[cfg(test)]
mod tests;
