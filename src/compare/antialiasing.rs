//! Vyšniauskas's anti-aliasing detector, as pixelmatch applies it: a pixel is anti-aliased if it is not
//! in a flat area, has brighter and darker neighbors, and the brightest or darkest of those is in a
//! flat area of both images.
//!
//! A full cell is tested at once, in branchless loops that compile to SIMD instructions.

use multiversion::multiversion;

use super::{
    image::{Image, Pixel},
    mask::CELL_SIZE,
};

/// A block is a cell plus this many pixels on each side, to include the neighbors of each pixel's neighbors.
const BLOCK_PADDING: usize = 2;
const BLOCK_SIZE: usize = CELL_SIZE + 2 * BLOCK_PADDING;
/// A block's values in row-major order, with one extra row so that reads past the end stay in bounds.
type Block = [u32; BLOCK_SIZE * (BLOCK_SIZE + 1)];

/// The index offsets from the top left of a 3×3 neighborhood to each neighbor of its center. If two neighbors
/// are equally bright, the earlier one is used.
const NEIGHBOR_OFFSETS: [usize; 8] =
    [0, BLOCK_SIZE, 2 * BLOCK_SIZE, 1, 2 * BLOCK_SIZE + 1, 2, BLOCK_SIZE + 2, 2 * BLOCK_SIZE + 2];
const CENTER_OFFSET: usize = BLOCK_SIZE + 1;
/// The sentinel for pixels outside the image: a transparent color that no encoder writes.
const OUT_OF_BOUNDS: Pixel = 0x00fd_01fe;

/// A rank packs, from the high bits down, a pixel's darkness, its neighbor priority and `FLAT_BIT`,
/// so that one `max` finds the darkest neighbor, breaks ties, and reports whether that neighbor is flat.
const DARKNESS_SHIFT: u32 = 4;
const DARKNESS_MASK: u32 = u32::MAX << DARKNESS_SHIFT;
const FLAT_BIT: u32 = 1;

/// Returns the bitmask of the pixels that are anti-aliased in either image, for the cell at `origin`.
#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn find_antialiased_pixels(before: &Image, after: &Image, origin: (usize, usize)) -> u64 {
    let (before, after) = (read_block(before, origin), read_block(after, origin));
    let (flat_before, flat_after) = (find_flat_pixels(&before), find_flat_pixels(&after));
    let mut flat_in_both = flat_before;
    for index in 0..flat_in_both.len() {
        flat_in_both[index] &= flat_after[index];
    }
    find_gradient_pixels(&before, &flat_before, &flat_in_both)
        | find_gradient_pixels(&after, &flat_after, &flat_in_both)
}

#[inline(always)]
fn read_block(image: &Image, (left, top): (usize, usize)) -> Block {
    let mut block = [OUT_OF_BOUNDS; _];
    let columns = left.saturating_sub(BLOCK_PADDING)..(left + CELL_SIZE + BLOCK_PADDING).min(image.width());
    for y in top.saturating_sub(BLOCK_PADDING)..(top + CELL_SIZE + BLOCK_PADDING).min(image.height()) {
        let (destination, source) = (
            &mut block[(y + BLOCK_PADDING - top) * BLOCK_SIZE + columns.start + BLOCK_PADDING - left..],
            &image.row(y)[columns.clone()],
        );
        match source.first_chunk::<BLOCK_SIZE>() {
            // A constant length avoids a `memcpy` call.
            Some(full_row) => destination[..BLOCK_SIZE].copy_from_slice(full_row),
            None => destination[..source.len()].copy_from_slice(source),
        }
    }
    block
}

/// Sets [`FLAT_BIT`] for each pixel with at least three neighbors of its color. The image edge counts as one.
#[inline(always)]
fn find_flat_pixels(block: &Block) -> Block {
    let mut flat = [0; _];
    for index in 0..BLOCK_SIZE * (BLOCK_SIZE - 2) {
        let mut equal_count =
            u32::from((block[index] == OUT_OF_BOUNDS) | (block[index + 2 * CENTER_OFFSET] == OUT_OF_BOUNDS));
        for offset in NEIGHBOR_OFFSETS {
            equal_count += u32::from(block[index + offset] == block[index + CENTER_OFFSET]);
        }
        flat[index + CENTER_OFFSET] = u32::from(equal_count > 2);
    }
    flat
}

#[inline(always)]
fn find_gradient_pixels(block: &Block, flat: &Block, flat_in_both: &Block) -> u64 {
    let (mut dark_ranks, mut bright_ranks): (Block, Block) = ([0; _], [0; _]);
    for index in CENTER_OFFSET..CENTER_OFFSET + BLOCK_SIZE * (BLOCK_SIZE - 2) {
        let in_bounds_mask = if block[index] == OUT_OF_BOUNDS { 0 } else { u32::MAX };
        let darkness = compute_darkness(block[index]) << DARKNESS_SHIFT;
        dark_ranks[index] = (darkness | flat_in_both[index]) & in_bounds_mask;
        bright_ranks[index] = (darkness ^ DARKNESS_MASK | flat_in_both[index]) & in_bounds_mask;
    }
    let mut bits = 0;
    for row in 0..CELL_SIZE {
        let mut row_bits = 0;
        for column in 0..CELL_SIZE {
            let index = row * BLOCK_SIZE + column + CENTER_OFFSET;
            let (mut darkest, mut brightest) = (0, 0);
            for (neighbor_index, offset) in NEIGHBOR_OFFSETS.into_iter().enumerate() {
                let priority = (7 - neighbor_index as u32) << 1;
                darkest = darkest.max(dark_ranks[index + offset] | priority);
                brightest = brightest.max(bright_ranks[index + offset] | priority);
            }
            let is_between = (darkest > dark_ranks[index + CENTER_OFFSET] | !DARKNESS_MASK)
                & (brightest > bright_ranks[index + CENTER_OFFSET] | !DARKNESS_MASK);
            row_bits |=
                (u32::from(is_between) & (darkest | brightest) & !flat[index + CENTER_OFFSET] & FLAT_BIT) << column;
        }
        bits |= u64::from(row_bits) << (row * CELL_SIZE);
    }
    bits
}

/// Returns the 28-bit darkness of `pixel` composited over white, with Rec. 601 weights. Alpha breaks ties.
#[inline(always)]
fn compute_darkness(pixel: Pixel) -> u32 {
    let (inverted, alpha) = (!pixel, pixel >> 24);
    let opaque_darkness =
        (inverted & 0xff) * 313_414 + (inverted >> 8 & 0xff) * 615_118 + (inverted >> 16 & 0xff) * 120_043;
    // Approximates x / 255 as x / 256 + x / 256² + x / 256³.
    let weighted = (opaque_darkness >> 8) * alpha;
    if alpha == 255 { opaque_darkness } else { weighted + (weighted >> 8) + (weighted >> 16) + (255 - alpha) }
}
