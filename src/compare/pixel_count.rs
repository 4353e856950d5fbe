//! Counts `diffPixels` as pixelmatch 8 does: pixels whose color distance exceeds a threshold and that
//! are not anti-aliased. The count does not affect the verdict.

use rayon::prelude::*;

use super::{
    antialiasing,
    color::ColorComparator,
    image::{Image, OPAQUE, Pixel},
    mask::{CELL_SIZE, Mask},
};

/// The minimum chunk size. For fewer cells, dispatching to another thread costs more than it saves.
const MIN_CELLS_PER_TASK: usize = 2000;

/// Counts the pixels of `differences` that exceed `threshold` and are not anti-aliased. The images have equal size.
pub(crate) fn count_diff_pixels(before: &Image, after: &Image, differences: &Mask, threshold: f64) -> u64 {
    let cell_indices: Vec<usize> = differences.iter_occupied_cells().collect();
    let count_chunk = |cell_indices: &[usize]| {
        let mut counter = DiffPixelCounter { before, after, differences, comparator: ColorComparator::new(threshold) };
        cell_indices.iter().map(|&cell_index| u64::from(counter.count_in_cell(cell_index))).sum::<u64>()
    };
    cell_indices
        .par_chunks(MIN_CELLS_PER_TASK.max(cell_indices.len() / (4 * rayon::current_num_threads())))
        .map(count_chunk)
        .sum()
}

struct DiffPixelCounter<'a> {
    before: &'a Image,
    after: &'a Image,
    differences: &'a Mask,
    comparator: ColorComparator,
}

impl DiffPixelCounter<'_> {
    fn count_in_cell(&mut self, cell_index: usize) -> u32 {
        let origin = self.differences.cell_origin(cell_index);
        if let Some(before) = find_uniform_color(self.before, origin)
            && let Some(after) = find_uniform_color(self.after, origin)
        {
            return if self.comparator.exceeds_threshold(before, after) { (CELL_SIZE * CELL_SIZE) as u32 } else { 0 };
        }
        let mut diff_bits = 0_u64;
        for (row, mut bits) in
            self.differences.cell_rows(cell_index).into_iter().enumerate().filter(|&(_, bits)| bits != 0)
        {
            let y = origin.1 + row;
            let (before, after) = (self.before.row(y), self.after.row(y));
            while bits != 0 {
                let column = bits.trailing_zeros() as usize;
                bits &= bits - 1;
                let x = origin.0 + column;
                let exceeds_threshold = if before[x] & after[x] >= OPAQUE {
                    self.comparator.exceeds_threshold(before[x], after[x])
                } else {
                    self.comparator.exceeds_threshold_over_backdrop(before[x], after[x], y * after.len() + x)
                };
                diff_bits |= u64::from(exceeds_threshold) << (row * CELL_SIZE + column);
            }
        }
        if diff_bits == 0 {
            0
        } else {
            (diff_bits & !antialiasing::find_antialiased_pixels(self.before, self.after, origin)).count_ones()
        }
    }
}

/// Returns the cell's color if the cell is uniform and opaque. Such a cell has no anti-aliased pixels.
fn find_uniform_color(image: &Image, (left, top): (usize, usize)) -> Option<Pixel> {
    let color = image.packed_pixel(left, top);
    let is_uniform_row = |y| image.row(y)[left..left + CELL_SIZE] == [color; CELL_SIZE];
    let is_full_cell = left + CELL_SIZE <= image.width() && top + CELL_SIZE <= image.height();
    (is_full_cell && color >= OPAQUE && (top..top + CELL_SIZE).all(is_uniform_row)).then_some(color)
}
