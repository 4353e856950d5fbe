//! A bitmask with one bit per pixel, stored in square cells so that empty areas are cheap to skip.

use std::ops::Range;

use wide::u32x4;

use super::image::{Image, Pixel};
use crate::model::Region;

/// The width and height of a cell, in pixels.
pub(crate) const CELL_SIZE: usize = 8;

/// A set of pixels. A cell has one byte per row, with the leftmost pixel in the least significant bit.
#[derive(Clone)]
pub struct Mask {
    column_count: usize,
    cells: Vec<[u8; CELL_SIZE]>,
}

impl Mask {
    /// Creates the mask of the pixels that differ between two images of equal size.
    pub(crate) fn from_differences(before: &Image, after: &Image) -> Self {
        let column_count = after.width().div_ceil(CELL_SIZE);
        let mut cells = vec![[0; CELL_SIZE]; column_count * after.height().div_ceil(CELL_SIZE)];
        let mut bits = vec![0; column_count];
        let mut row_differs = false;
        for y in 0..after.height() {
            if !(before.is_repeated_row(y) && after.is_repeated_row(y)) {
                row_differs = before.row(y) != after.row(y);
                if row_differs {
                    diff_rows(before.row(y), after.row(y), &mut bits);
                }
            }
            if row_differs {
                cells[y / CELL_SIZE * column_count..]
                    .iter_mut()
                    .zip(&bits)
                    .for_each(|(cell, &bits)| cell[y % CELL_SIZE] = bits);
            }
        }
        Self { column_count, cells }
    }

    pub fn is_empty(&self) -> bool {
        self.iter_occupied_cells().next().is_none()
    }

    pub(crate) fn cell_count(&self) -> usize {
        self.cells.len()
    }

    pub(crate) fn cell_index_at(&self, x: usize, y: usize) -> usize {
        y / CELL_SIZE * self.column_count + x / CELL_SIZE
    }

    pub(crate) fn is_occupied(&self, cell_index: usize) -> bool {
        self.cell_bits(cell_index) != 0
    }

    /// Iterates over the indices of the non-empty cells, in row-major order.
    pub(crate) fn iter_occupied_cells(&self) -> impl Iterator<Item = usize> {
        (0..self.cells.len()).filter(|&cell_index| self.is_occupied(cell_index))
    }

    /// Iterates over the cells within `radius` cells of `cell_index`, including that cell.
    pub(crate) fn iter_nearby_cells(&self, cell_index: usize, radius: usize) -> impl Iterator<Item = usize> + use<> {
        let column_count = self.column_count;
        let clamp_range = |center: usize, end: usize| center.saturating_sub(radius)..(center + radius + 1).min(end);
        let column_range = clamp_range(cell_index % column_count, column_count);
        clamp_range(cell_index / column_count, self.cells.len() / column_count)
            .flat_map(move |row| row * column_count + column_range.start..row * column_count + column_range.end)
    }

    /// Iterates over the `x` and `y` of each set pixel in a cell.
    pub(crate) fn iter_cell_pixels(&self, cell_index: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let (left, top) = self.cell_origin(cell_index);
        let mut bits = self.cell_bits(cell_index);
        std::iter::from_fn(move || {
            let bit = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
            bits &= bits - 1;
            Some((left + bit % CELL_SIZE, top + bit / CELL_SIZE))
        })
    }

    pub(crate) fn cell_rows(&self, cell_index: usize) -> [u8; CELL_SIZE] {
        self.cells[cell_index]
    }

    pub(crate) fn count_cell_pixels(&self, cell_index: usize) -> u32 {
        self.cell_bits(cell_index).count_ones()
    }

    /// Returns the bounding box of the set pixels in a non-empty cell.
    pub(crate) fn compute_cell_bounds(&self, cell_index: usize) -> Region {
        let (left, top) = self.cell_origin(cell_index);
        let (row_bits, column_bits) =
            (self.cell_bits(cell_index), self.cells[cell_index].iter().fold(0, |combined, row| combined | row));
        let (x, y) = (column_bits.trailing_zeros(), row_bits.trailing_zeros() / 8);
        Region {
            x: left as u32 + x,
            y: top as u32 + y,
            width: column_bits.ilog2() + 1 - x,
            height: row_bits.ilog2() / 8 + 1 - y,
        }
    }

    /// Iterates over the bits of row `y`, one byte per cell.
    pub(crate) fn iter_row_bits(&self, y: usize) -> impl Iterator<Item = u8> {
        self.cells[y / CELL_SIZE * self.column_count..][..self.column_count].iter().map(move |cell| cell[y % CELL_SIZE])
    }

    /// Returns the range of pixel columns spanned by the non-empty cells that intersect `rows`.
    pub(crate) fn find_column_extent(&self, rows: Range<usize>) -> Option<Range<usize>> {
        let is_column_occupied = |column: &usize| {
            (rows.start / CELL_SIZE..rows.end.div_ceil(CELL_SIZE))
                .any(|row| self.is_occupied(row * self.column_count + column))
        };
        Some(
            (0..self.column_count).find(is_column_occupied)? * CELL_SIZE
                ..((0..self.column_count).rfind(is_column_occupied)? + 1) * CELL_SIZE,
        )
    }

    pub(crate) fn clear_cell(&mut self, cell_index: usize) {
        self.cells[cell_index] = [0; CELL_SIZE];
    }

    fn cell_bits(&self, cell_index: usize) -> u64 {
        u64::from_le_bytes(self.cells[cell_index])
    }

    /// The `x` and `y` of a cell's top left pixel.
    pub(crate) fn cell_origin(&self, cell_index: usize) -> (usize, usize) {
        (cell_index % self.column_count * CELL_SIZE, cell_index / self.column_count * CELL_SIZE)
    }
}

/// Sets a bit in `bits` for each pixel that differs between two rows of equal length.
pub(crate) fn diff_rows(before: &[Pixel], after: &[Pixel], bits: &mut [u8]) {
    let ((chunks_before, rest_before), (chunks_after, rest_after)) = (before.as_chunks(), after.as_chunks());
    let split_into_vectors = |&[a, b, c, d, e, f, g, h]: &[Pixel; CELL_SIZE]| {
        (u32x4::from_array([a, b, c, d]), u32x4::from_array([e, f, g, h]))
    };
    for ((before, after), bits) in
        chunks_before.iter().map(split_into_vectors).zip(chunks_after.iter().map(split_into_vectors)).zip(&mut *bits)
    {
        *bits = !(before.0.simd_eq(after.0).to_bitmask() | before.1.simd_eq(after.1).to_bitmask() << 4) as u8;
    }
    if let Some(last) = bits.get_mut(chunks_after.len()) {
        *last = rest_before.iter().zip(rest_after).rfold(0, |bits, (a, b)| bits << 1 | u8::from(a != b));
    }
}
