//! Separates changed content from moved content by shifting the baseline's rows to match the actual image.
//! This affects only the regions and the overlay, not the verdict.

use std::ops::Range;

use super::{
    align::{self, Band},
    image::Image,
    mask::{CELL_SIZE, diff_rows},
};
use crate::model::{MovedRegion, Region};

/// The thickness in pixels of the marker drawn where rows or columns were removed.
const REMOVAL_MARKER_SIZE: usize = 4;

/// The baseline, aligned with the actual image.
pub(crate) struct AlignedBaseline {
    /// The expected image if content had only moved. Inside `bands` it is a copy of the actual image.
    pub expected: Image,
    /// Inserted regions, and markers where content was removed.
    pub bands: Vec<Region>,
    pub moved: Vec<MovedRegion>,
}

/// Aligns `baseline` using the shifts detected within `columns`. Returns `None` if nothing moved.
pub(crate) fn align_with_shifts(baseline: &Image, actual: &Image, columns: Range<usize>) -> Option<AlignedBaseline> {
    let pair = ImagePair::new(baseline, actual);
    let bands = align::find_bands(baseline, actual, columns.start..columns.end.min(pair.common_width))?;
    Some(pair.align_baseline(&bands)).filter(|aligned| !aligned.moved.is_empty())
}

/// Aligns a baseline of a different size at the top left corner.
pub(crate) fn align_at_origin(baseline: &Image, actual: &Image) -> AlignedBaseline {
    ImagePair::new(baseline, actual)
        .align_baseline(&[Band { rows: 0..baseline.height().min(actual.height()), offset: 0 }])
}

struct ImagePair<'a> {
    baseline: &'a Image,
    actual: &'a Image,
    /// The smaller of the two widths.
    common_width: usize,
}

impl<'a> ImagePair<'a> {
    fn new(baseline: &'a Image, actual: &'a Image) -> Self {
        Self { baseline, actual, common_width: baseline.width().min(actual.width()) }
    }

    fn align_baseline(&self, bands: &[Band]) -> AlignedBaseline {
        let column_ranges: Vec<_> = bands.iter().map(|band| self.find_moved_columns(band)).collect();
        let mut aligned = AlignedBaseline {
            expected: self.render_expected(bands, &column_ranges),
            bands: Vec::new(),
            moved: Vec::new(),
        };
        let spans: Vec<_> =
            column_ranges.iter().map(|column_ranges| merge_ranges(column_ranges.iter().cloned())).collect();
        for (band, span) in bands.iter().zip(&spans) {
            if let Some(span) = span {
                push_moved_region(
                    &mut aligned.moved,
                    MovedRegion { region: to_region(span, &band.rows), offset_y: band.offset as i32 },
                );
            }
        }

        // The top and bottom edges of the images are treated as zero-height bands.
        let height = self.actual.height();
        let top = Band { rows: 0..0, offset: 0 };
        let bottom = Band { rows: height..height, offset: height as isize - self.baseline.height() as isize };
        for band_index in 0..=bands.len() {
            let (above, below) = (
                band_index.checked_sub(1).map_or(&top, |band_index| &bands[band_index]),
                bands.get(band_index).unwrap_or(&bottom),
            );
            let adjacent_spans =
                spans[band_index.saturating_sub(1)..spans.len().min(band_index + 1)].iter().flatten().cloned();
            self.mark_band_boundary(above, below, merge_ranges(adjacent_spans), &mut aligned);
        }

        if self.actual.width() != self.baseline.width() {
            let left = if self.actual.width() > self.common_width {
                self.common_width
            } else {
                self.common_width.saturating_sub(REMOVAL_MARKER_SIZE)
            };
            aligned.bands.push(to_region(&(left..self.actual.width()), &(0..height)));
        }
        aligned
    }

    /// Marks the rows inserted or removed between `above` and `below`, which moved within `moved_columns`.
    fn mark_band_boundary(
        &self,
        above: &Band,
        below: &Band,
        moved_columns: Option<Range<usize>>,
        aligned: &mut AlignedBaseline,
    ) {
        let gap = above.rows.end..below.rows.start;
        let offset_delta = below.offset - above.offset;
        // Each line of text is snapped to whole pixels, so a fractional shift varies by 1 px between lines.
        let is_rounding_jitter = offset_delta.abs() == 1 && gap.len() <= 1 && above.offset != 0;
        if is_rounding_jitter || (offset_delta == 0 && gap.is_empty()) {
            return;
        }
        // The shift ends at the edge of the viewport or of a panel, where content enters or leaves
        // the visible area.
        if below.offset == 0 && above.offset != 0 && gap.len() <= above.offset.unsigned_abs() {
            if let Some(columns) = moved_columns.filter(|_| !gap.is_empty()) {
                push_moved_region(
                    &mut aligned.moved,
                    MovedRegion { region: to_region(&columns, &gap), offset_y: above.offset as i32 },
                );
            }
            return;
        }
        let height = self.actual.height();
        let marker_top =
            gap.start.saturating_sub(REMOVAL_MARKER_SIZE / 2).min(height.saturating_sub(REMOVAL_MARKER_SIZE));
        let rows = if gap.is_empty() { marker_top..(marker_top + REMOVAL_MARKER_SIZE).min(height) } else { gap };
        let columns = moved_columns.map_or(0..self.common_width, |moved_columns| {
            let differing_columns =
                self.merge_cell_columns(self.count_mismatches(&rows, 0).into_iter().map(|count| count > 0));
            merge_ranges(differing_columns.into_iter().chain([moved_columns])).unwrap_or(0..self.common_width)
        });
        aligned.bands.push(to_region(&columns, &rows));
    }

    /// Returns the column ranges of `band` that match the baseline better shifted than unshifted.
    fn find_moved_columns(&self, band: &Band) -> Vec<Range<usize>> {
        if band.offset == 0 {
            return Vec::new();
        }
        let (shifted, unshifted) =
            rayon::join(|| self.count_mismatches(&band.rows, band.offset), || self.count_mismatches(&band.rows, 0));
        self.merge_cell_columns(shifted.into_iter().zip(unshifted).map(|(shifted, unshifted)| shifted < unshifted))
    }

    /// Merges consecutive selected cell columns into ranges of pixel columns.
    fn merge_cell_columns(&self, selected: impl Iterator<Item = bool>) -> Vec<Range<usize>> {
        let mut column_ranges = Vec::<Range<usize>>::new();
        for (cell_column, _) in selected.enumerate().filter(|&(_, selected)| selected) {
            let columns = cell_column * CELL_SIZE..((cell_column + 1) * CELL_SIZE).min(self.common_width);
            match column_ranges.last_mut() {
                Some(column_range) if column_range.end == columns.start => column_range.end = columns.end,
                _ => column_ranges.push(columns),
            }
        }
        column_ranges
    }

    /// For each cell column, counts the `rows` that differ from the baseline row `offset` rows higher.
    fn count_mismatches(&self, rows: &Range<usize>, offset: isize) -> Vec<u32> {
        let mut bits = vec![0; self.common_width.div_ceil(CELL_SIZE)];
        let mut counts = vec![0; bits.len()];
        for y in rows.clone() {
            let baseline_y = self.to_baseline_row(y, offset);
            if y == rows.start || !(self.actual.is_repeated_row(y) && self.baseline.is_repeated_row(baseline_y)) {
                diff_rows(
                    &self.baseline.row(baseline_y)[..self.common_width],
                    &self.actual.row(y)[..self.common_width],
                    &mut bits,
                );
            }
            counts.iter_mut().zip(&bits).for_each(|(count, &bits)| *count += u32::from(bits != 0));
        }
        counts
    }

    fn render_expected(&self, bands: &[Band], column_ranges: &[Vec<Range<usize>>]) -> Image {
        let mut expected = Image::with_capacity(self.actual.size());
        for y in 0..self.actual.height() {
            let band_index = bands.partition_point(|band| band.rows.end <= y);
            expected.push_row_with(|row| {
                row.copy_from_slice(self.actual.row(y));
                let Some(band) = bands.get(band_index).filter(|band| band.rows.contains(&y)) else { return };
                row[..self.common_width]
                    .copy_from_slice(&self.baseline.row(self.to_baseline_row(y, 0))[..self.common_width]);
                for column_range in &column_ranges[band_index] {
                    row[column_range.clone()].copy_from_slice(
                        &self.baseline.row(self.to_baseline_row(y, band.offset))[column_range.clone()],
                    );
                }
            });
        }
        expected
    }

    /// Returns `y - offset`, clamped to the baseline. Its last row is repeated, as a sidebar is on a longer page.
    fn to_baseline_row(&self, y: usize, offset: isize) -> usize {
        y.saturating_add_signed(-offset).min(self.baseline.height() - 1)
    }
}

/// Appends `next` to `moved_regions`, or merges it into the last entry if it continues that entry.
fn push_moved_region(moved_regions: &mut Vec<MovedRegion>, next: MovedRegion) {
    match moved_regions.last_mut() {
        Some(last) if last.offset_y.abs_diff(next.offset_y) <= 1 && next.region.y <= last.region.bottom() + 1 => {
            last.region = last.region.union(next.region);
        }
        _ => moved_regions.push(next),
    }
}

fn merge_ranges(ranges: impl Iterator<Item = Range<usize>>) -> Option<Range<usize>> {
    ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
}

fn to_region(columns: &Range<usize>, rows: &Range<usize>) -> Region {
    Region { x: columns.start as u32, y: rows.start as u32, width: columns.len() as u32, height: rows.len() as u32 }
}
