//! The in-memory image type, with PNG decoding and encoding.

use std::{
    fmt,
    io::{self, Cursor},
};

use memmap2::MmapMut;
use multiversion::multiversion;
use png::{ColorType, Transformations};

use crate::{
    model::Size,
    sys::{fs::files::LFS_POINTER_PREFIX, memory::allocate_zeroed},
};

/// The maximum width or height of an image, in pixels.
pub(crate) const MAX_DIMENSION: u32 = 250_000;
/// The maximum pixel count of an image. It allows a desktop page over 100,000 px tall.
pub(crate) const MAX_PIXELS: u64 = 1 << 27;
/// The maximum expansion ratio of a deflate stream. A file whose header declares more data is truncated.
const MAX_DEFLATE_RATIO: usize = 1032;

/// Red, green, blue and alpha, from the lowest byte up.
pub(crate) type Pixel = u32;

pub(crate) const OPAQUE: Pixel = 0xff00_0000;

/// Brightness from 0 to 255, in the integer form that ssim.js uses.
#[inline]
pub(crate) fn compute_luma(pixel: Pixel) -> u32 {
    // One multiplication weights two channels: the products are summed in the upper 16 bits.
    let red_and_blue = (pixel & 0x00ff_00ff).wrapping_mul(77 << 16 | 29) >> 16;
    (red_and_blue + 150 * (pixel >> 8 & 0xff) + 128) >> 8
}

#[derive(Debug, thiserror::Error, miette::Diagnostic)]
pub enum DecodeError {
    #[error("it is a Git LFS pointer, not the image; run `git lfs pull`")]
    LfsPointer,
    #[error("it is empty")]
    Empty,
    #[error("it is not a PNG image")]
    NotPng,
    #[error("the PNG is truncated")]
    Truncated,
    #[error("the PNG is corrupt: {0}")]
    Corrupt(String),
    #[error("it is {0}, which exceeds the limit of {MAX_DIMENSION} pixels per side or {MAX_PIXELS} in total")]
    TooLarge(Size),
    #[error("cannot allocate memory for its pixels")]
    OutOfMemory(#[source] io::Error),
}

impl From<png::DecodingError> for DecodeError {
    fn from(error: png::DecodingError) -> Self {
        match error {
            // An in-memory read fails only at end of input.
            png::DecodingError::IoError(_) => Self::Truncated,
            other => Self::Corrupt(other.to_string()),
        }
    }
}

/// An image in 8-bit RGBA.
///
/// About half of a screenshot's rows equal the row above. Such rows are stored once, which also lets
/// each pass over the image reuse its result for them.
pub struct Image {
    width: usize,
    /// Sized for every row. Only the pages that are written use physical memory.
    buffer: MmapMut,
    /// The index in `buffer` of each row's first pixel.
    row_offsets: Vec<usize>,
}

impl Image {
    /// Decodes a PNG of any color type and bit depth.
    pub fn decode_png(bytes: &[u8]) -> Result<Self, DecodeError> {
        match bytes {
            [] => return Err(DecodeError::Empty),
            _ if bytes.starts_with(LFS_POINTER_PREFIX.as_bytes()) => return Err(DecodeError::LfsPointer),
            _ if !bytes.starts_with(b"\x89PNG") => return Err(DecodeError::NotPng),
            _ => {}
        }
        let mut decoder = png::Decoder::new(Cursor::new(bytes));
        decoder.set_transformations(Transformations::normalize_to_color8());
        decoder.set_ignore_text_chunk(true);
        decoder.set_ignore_iccp_chunk(true);
        let (width, height) = decoder.read_header_info()?.size();
        let size = Size { width, height };
        if !is_within_limits(size) {
            return Err(DecodeError::TooLarge(size));
        }

        let mut reader = decoder.read_info()?;
        if reader.info().raw_bytes() / MAX_DEFLATE_RATIO > bytes.len() {
            return Err(DecodeError::Truncated);
        }
        let color_type = reader.output_color_type().0;
        let row_bytes = width as usize * color_type.samples();
        let mut image = Self::try_with_capacity(size).map_err(DecodeError::OutOfMemory)?;
        if reader.info().interlaced {
            let mut frame = vec![0; row_bytes * height as usize];
            reader.next_frame(&mut frame)?;
            frame
                .chunks(row_bytes)
                .for_each(|samples| image.push_row_with(|row| expand_to_rgba(samples, color_type, row)));
        } else {
            let (mut samples, mut previous_samples) = (vec![0; row_bytes], vec![0; row_bytes]);
            while reader.read_row(&mut samples)?.is_some() {
                match image.row_offsets.last() {
                    Some(&start) if samples == previous_samples => image.row_offsets.push(start),
                    _ => image.push_row_with(|row| expand_to_rgba(&samples, color_type, row)),
                }
                std::mem::swap(&mut samples, &mut previous_samples);
            }
        }
        reader.finish()?;
        if image.size() == size { Ok(image) } else { Err(DecodeError::Truncated) }
    }

    /// Creates an image by calling `get_pixel` with each `x` and `y`.
    pub fn from_fn(size: Size, mut get_pixel: impl FnMut(u32, u32) -> [u8; 4]) -> Self {
        let mut image = Self::with_capacity(size);
        for y in 0..size.height {
            image.push_row_with(|row| {
                row.iter_mut()
                    .zip(0..)
                    .for_each(|(destination, x)| *destination = Pixel::from_le_bytes(get_pixel(x, y)))
            });
        }
        image
    }

    /// Encodes the image as a PNG, favoring speed over file size.
    pub fn encode_png(&self) -> Vec<u8> {
        encode_png(self.size(), None, &self.to_rgba())
    }

    pub fn size(&self) -> Size {
        Size { width: self.width as u32, height: self.height() as u32 }
    }

    /// The RGBA value at (`x`, `y`), which must be inside the image.
    pub fn pixel(&self, x: u32, y: u32) -> [u8; 4] {
        self.row(y as usize)[x as usize].to_le_bytes()
    }

    /// The RGBA value at (`x`, `y`), or `None` if that is outside the image.
    pub fn get_pixel(&self, x: u32, y: u32) -> Option<[u8; 4]> {
        let size = self.size();
        (x < size.width && y < size.height).then(|| self.pixel(x, y))
    }

    pub fn to_rgba(&self) -> image::RgbaImage {
        let mut rgba = image::RgbaImage::new(self.width as u32, self.height() as u32);
        for (y, destination) in rgba.as_chunks_mut().0.chunks_mut(self.width.max(1)).enumerate() {
            destination.iter_mut().zip(self.row(y)).for_each(|(destination, pixel)| *destination = pixel.to_le_bytes());
        }
        rgba
    }

    /// Creates an image with capacity for `size` and no rows.
    pub(crate) fn with_capacity(size: Size) -> Self {
        Self::try_with_capacity(size).expect("allocating the image's pixel buffer succeeds")
    }

    fn try_with_capacity(size: Size) -> io::Result<Self> {
        let (width, height) = (size.width as usize, size.height as usize);
        Ok(Self {
            width,
            buffer: allocate_zeroed(width * height * size_of::<Pixel>())?,
            row_offsets: Vec::with_capacity(height),
        })
    }

    /// Appends a row. `fill` must write every pixel of it.
    pub(crate) fn push_row_with(&mut self, fill: impl FnOnce(&mut [Pixel])) {
        let start = self.row_offsets.last().map_or(0, |last| last + self.width);
        let (previous_rows, rest) = bytemuck::cast_slice_mut(&mut self.buffer).split_at_mut(start);
        let row = &mut rest[..self.width];
        fill(row);
        self.row_offsets.push(if previous_rows.ends_with(row) { start - self.width } else { start });
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn height(&self) -> usize {
        self.row_offsets.len()
    }

    #[inline]
    pub fn row(&self, y: usize) -> &[Pixel] {
        &bytemuck::cast_slice(&self.buffer)[self.row_offsets[y]..][..self.width]
    }

    #[inline]
    pub(crate) fn packed_pixel(&self, x: usize, y: usize) -> Pixel {
        self.row(y)[x]
    }

    /// Whether row `y` equals the row above it.
    #[inline]
    pub(crate) fn is_repeated_row(&self, y: usize) -> bool {
        y > 0 && self.row_offsets[y] == self.row_offsets[y - 1]
    }

    /// Iterates over the 3×3 neighborhood of (`x`, `y`) in column-major order, clipped to the image.
    #[inline]
    pub(crate) fn iter_neighborhood(&self, x: usize, y: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let rows = y.saturating_sub(1)..(y + 2).min(self.height());
        (x.saturating_sub(1)..(x + 2).min(self.width)).flat_map(move |x| rows.clone().map(move |y| (x, y)))
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Image({})", self.size())
    }
}

pub(crate) fn is_within_limits(size: Size) -> bool {
    size.width.max(size.height) <= MAX_DIMENSION && size.area() <= MAX_PIXELS
}

#[multiversion(targets("x86_64+avx2"))]
fn expand_to_rgba(samples: &[u8], color_type: ColorType, row: &mut [Pixel]) {
    #[inline(always)]
    fn convert_pixels<const N: usize>(samples: &[u8], row: &mut [Pixel], to_rgba: impl Fn([u8; N]) -> [u8; 4]) {
        row.iter_mut()
            .zip(samples.as_chunks().0)
            .for_each(|(destination, &source)| *destination = Pixel::from_le_bytes(to_rgba(source)));
    }
    match color_type {
        ColorType::Rgba => convert_pixels(samples, row, |rgba| rgba),
        // The decoder has already expanded palette indices to RGB.
        ColorType::Rgb | ColorType::Indexed => convert_pixels(samples, row, |[r, g, b]| [r, g, b, 255]),
        ColorType::GrayscaleAlpha => convert_pixels(samples, row, |[gray, alpha]| [gray, gray, gray, alpha]),
        ColorType::Grayscale => convert_pixels(samples, row, |[gray]| [gray, gray, gray, 255]),
    }
}

/// Encodes `samples` as a PNG. They are RGBA, or indices into the RGB `palette` if there is one.
pub(crate) fn encode_png(size: Size, palette: Option<&[u8]>, samples: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, size.width, size.height);
    encoder.set_compression(png::Compression::Fastest);
    encoder.set_color(if palette.is_some() { ColorType::Indexed } else { ColorType::Rgba });
    if let Some(palette) = palette {
        encoder.set_palette(palette);
    }
    encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(samples).and_then(|()| writer.finish()))
        .expect("encoding a non-empty image to memory cannot fail");
    bytes
}
