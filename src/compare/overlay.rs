//! Renders the diff image: the actual image faded to gray, with changes in red and content
//! that only moved in blue.

use std::fmt;

use memmap2::MmapMut;
use multiversion::multiversion;

use super::{
    image::{self, Image, OPAQUE, compute_luma},
    mask::{CELL_SIZE, Mask},
};
use crate::{
    model::{Difference, Region, Size},
    sys::memory::allocate_zeroed,
};

/// Brightness levels per tint. A palette index has the brightness in its low bits and the [`Tint`] in its high bits.
const LEVELS_PER_TINT: u8 = 32;
/// The margin in pixels between a region and its outline, which keeps a one-pixel change visible.
const OUTLINE_MARGIN: u32 = 3;

#[derive(Clone, Copy)]
enum Tint {
    Unchanged,
    Moved,
    Band,
    Changed,
    Outline,
    /// Where only the baseline has pixels.
    BaselineOnly,
}

impl Tint {
    /// For each tint in declaration order, the colors that black and white map to.
    const RAMPS: [([u8; 3], [u8; 3]); 6] = [
        ([150, 150, 150], [255, 255, 255]),
        ([125, 148, 188], [222, 236, 255]),
        ([175, 130, 130], [255, 228, 228]),
        ([170, 0, 0], [255, 70, 70]),
        ([255, 0, 0], [255, 0, 0]),
        ([225, 170, 170], [245, 245, 245]),
    ];

    fn apply_to_index(self, index: u8) -> u8 {
        self as u8 * LEVELS_PER_TINT + index % LEVELS_PER_TINT
    }
}

/// An indexed-color image, which has a quarter of the bytes of RGBA to draw and encode.
pub struct Overlay {
    /// Large enough for both images, aligned at their top left corners.
    size: Size,
    indices: MmapMut,
}

impl Overlay {
    /// `changes` marks pixels of `actual`. `bands` are the regions of `actual` where content was inserted or
    /// removed.
    pub fn render(actual: &Image, changes: &Mask, bands: &[Region], difference: &Difference) -> Self {
        let size =
            if image::is_within_limits(difference.canvas_size()) { difference.canvas_size() } else { actual.size() };
        let mut overlay = Self { size, indices: render_grayscale(actual, size) };
        difference.moved.iter().for_each(|moved| overlay.fill_region(moved.region, Tint::Moved));
        bands.iter().for_each(|&band| overlay.fill_region(band, Tint::Band));
        difference.regions.iter().for_each(|&region| overlay.draw_outline(region.expand_by(OUTLINE_MARGIN)));
        overlay.mark_changed_pixels(changes, actual.height());
        overlay
    }

    /// Encodes the overlay as a PNG.
    pub fn encode_png(&self) -> Vec<u8> {
        let max_level = i32::from(LEVELS_PER_TINT - 1);
        let build_ramp = |(black, white): ([u8; 3], [u8; 3])| {
            (0..=max_level).flat_map(move |level| {
                [0, 1, 2].map(|channel| {
                    ((i32::from(black[channel]) * (max_level - level) + i32::from(white[channel]) * level) / max_level)
                        as u8
                })
            })
        };
        let palette: Vec<u8> = Tint::RAMPS.into_iter().flat_map(build_ramp).collect();
        image::encode_png(self.size, Some(&palette), &self.indices[..self.size.area() as usize])
    }

    fn fill_region(&mut self, region: Region, tint: Tint) {
        let Some(region) = region.intersection(Region::from_size(self.size)) else { return };
        let rows = self.indices.chunks_mut(self.size.width as usize).skip(region.y as usize);
        for row in rows.take(region.height as usize) {
            row[region.x as usize..region.right() as usize]
                .iter_mut()
                .for_each(|index| *index = tint.apply_to_index(*index));
        }
    }

    fn draw_outline(&mut self, region: Region) {
        let (top_edge, left_edge) = (Region { height: 1, ..region }, Region { width: 1, ..region });
        for edge in [
            top_edge,
            left_edge,
            Region { y: region.bottom() - 1, ..top_edge },
            Region { x: region.right() - 1, ..left_edge },
        ] {
            self.fill_region(edge, Tint::Outline);
        }
    }

    fn mark_changed_pixels(&mut self, changes: &Mask, height: usize) {
        for (y, row) in self.indices.chunks_mut(self.size.width as usize).take(height).enumerate() {
            for (bits, indices) in
                changes.iter_row_bits(y).zip(row.chunks_mut(CELL_SIZE)).filter(|(bits, _)| *bits != 0)
            {
                if let (u8::MAX, Some(full_row)) = (bits, indices.first_chunk_mut::<CELL_SIZE>()) {
                    *full_row = full_row.map(|index| Tint::Changed.apply_to_index(index));
                    continue;
                }
                for (column, index) in indices.iter_mut().enumerate() {
                    *index = if bits >> column & 1 == 1 { Tint::Changed.apply_to_index(*index) } else { *index };
                }
            }
        }
    }
}

impl fmt::Debug for Overlay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Overlay({})", self.size)
    }
}

/// Returns the palette indices of `image` in grayscale, on a hatched canvas of `size`.
#[multiversion(targets("x86_64+avx2"))]
fn render_grayscale(image: &Image, size: Size) -> MmapMut {
    let (width, height) = (size.width as usize, size.height as usize);
    let mut indices = allocate_zeroed(width * height).expect("allocating the overlay's pixel buffer succeeds");
    for (y, row) in indices.chunks_mut(width).take(height).enumerate() {
        let pixels = if y < image.height() { image.row(y) } else { &[] };
        for (index, &pixel) in row.iter_mut().zip(pixels) {
            let brightness = if pixel & OPAQUE == 0 { 255 } else { compute_luma(pixel) };
            *index = Tint::Unchanged.apply_to_index((brightness * u32::from(LEVELS_PER_TINT) / 256) as u8);
        }
        for (x, index) in row.iter_mut().enumerate().skip(pixels.len()) {
            *index = Tint::BaselineOnly.apply_to_index(if (x + y) % 16 < 4 { 0 } else { LEVELS_PER_TINT - 1 });
        }
    }
    indices
}
