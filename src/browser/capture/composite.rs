//! Composites the parts of a capture into one PNG, and paints its masks.

use std::{
    io::{self, Write},
    ops::Range,
};

use image::{ImageFormat, RgbImage};
use serde::{Deserialize, Serialize};

use crate::{browser::driver::PageError, model::Size};

const MASK_COLOR: [u8; 3] = [0xff, 0x00, 0xff];

/// A rectangle in viewport coordinates.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Edges {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

/// A masked element's rectangle, minus the rectangles of the elements that occlude it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Mask {
    edges: Edges,
    occluded_regions: Vec<Edges>,
}

/// Returns the pixel range from `start` to `end`, snapped as the browser snaps a box and clamped to `max`.
fn snap_to_pixels(start: f64, end: f64, origin: f64, max: u32) -> Range<u32> {
    let snap = |position: f64| (position - origin + 0.5).floor().clamp(0.0, max.into()) as u32;
    snap(start)..snap(end)
}

impl Mask {
    /// `origin` is the top-left corner of `strip`.
    fn paint_onto(&self, strip: &mut RgbImage, origin: (f64, f64)) {
        let (width, height) = strip.dimensions();
        let to_pixel_ranges = |edges: &Edges| {
            (
                snap_to_pixels(edges.left, edges.right, origin.0, width),
                snap_to_pixels(edges.top, edges.bottom, origin.1, height),
            )
        };
        let ((columns, rows), occluded_regions) =
            (to_pixel_ranges(&self.edges), self.occluded_regions.iter().map(to_pixel_ranges).collect::<Vec<_>>());
        for y in rows {
            let occluded_regions: Vec<_> = occluded_regions.iter().filter(|(_, rows)| rows.contains(&y)).collect();
            for x in columns.clone().filter(|x| !occluded_regions.iter().any(|(columns, _)| columns.contains(x))) {
                strip[(x, y)].0 = MASK_COLOR;
            }
        }
    }
}

/// A PNG that replaces part of the image.
pub(crate) struct ImagePatch {
    pub png: Vec<u8>,
    pub bounds: Edges,
}

/// The screenshots that make up one capture.
pub(crate) struct CompositeImage {
    pub size: Size,
    /// The top-left corner, in viewport coordinates.
    pub origin: (f64, f64),
    /// PNGs, from top to bottom.
    pub strips: Vec<Vec<u8>>,
    pub patches: Vec<ImagePatch>,
    pub masks: Vec<Mask>,
}

impl CompositeImage {
    pub(crate) async fn into_png(mut self) -> Result<Vec<u8>, PageError> {
        if self.strips.len() == 1 && self.patches.is_empty() && self.masks.is_empty() {
            return Ok(self.strips.remove(0));
        }
        let png =
            tokio::task::spawn_blocking(move || self.encode_png()).await.unwrap_or_else(|panic| Err(panic.into()));
        png.map_err(|error| PageError::Other(format!("cannot read the browser's screenshot: {error}")))
    }

    /// Only one strip is decoded at a time.
    fn encode_png(&self) -> io::Result<Vec<u8>> {
        let Self { size, origin, .. } = *self;
        let mut png = Vec::new();
        let mut encoder = png::Encoder::new(&mut png, size.width, size.height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header()?;
        let mut row_writer = writer.stream_writer_with_size(1 << 16)?;
        let mut strip_top = 0;
        for strip in &self.strips {
            let mut strip = decode_png(strip)?;
            if strip.width() != size.width {
                return Err(io::Error::other(format!("it is {} pixels wide, not {}", strip.width(), size.width)));
            }
            for ImagePatch { png, bounds } in &self.patches {
                let (left, top) = ((bounds.left - origin.0).floor() as i64, (bounds.top - origin.1).floor() as i64);
                image::imageops::replace(&mut strip, &decode_png(png)?, left, top - i64::from(strip_top));
            }
            self.masks.iter().for_each(|mask| mask.paint_onto(&mut strip, (origin.0, origin.1 + f64::from(strip_top))));
            row_writer.write_all(&strip)?;
            strip_top += strip.height();
        }
        row_writer.finish()?;
        writer.finish()?;
        Ok(png)
    }
}

fn decode_png(png: &[u8]) -> io::Result<RgbImage> {
    Ok(image::load_from_memory_with_format(png, ImageFormat::Png).map_err(io::Error::other)?.into_rgb8())
}
