//! Renders one pane: a scaled region of one or two images, with outlines, a pixel grid and a cursor.

use image::{Rgba, RgbaImage};

use super::scale::scale_region;
use crate::{
    artifacts::ArtifactFile,
    compare::Image,
    model::{Region, Size},
};

const SELECTED_OUTLINE_COLOR: Rgba<u8> = Rgba([255, 45, 135, 255]);
const OUTLINE_COLOR: Rgba<u8> = Rgba([255, 150, 60, 255]);
const DIVIDER_COLOR: Rgba<u8> = Rgba([140, 100, 255, 255]);
const BLACK: Rgba<u8> = Rgba([0, 0, 0, 255]);
const WHITE: Rgba<u8> = Rgba([255; 4]);
/// The minimum scale at which grid lines are drawn between pixels.
const MIN_GRID_SCALE: u32 = 12;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Layers {
    Single(ArtifactFile),
    /// The first image left of a divider and the second right of it, with the divider's position in percent.
    Swipe([ArtifactFile; 2], u8),
    /// The second image blended over the first, with its opacity in percent.
    Onion([ArtifactFile; 2], u8),
}

impl Layers {
    pub(crate) fn files(&self) -> &[ArtifactFile] {
        match self {
            Self::Single(file) => std::slice::from_ref(file),
            Self::Swipe(files, _) | Self::Onion(files, _) => files,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Outline {
    pub region: Region,
    pub is_selected: bool,
}

/// All inputs that determine a pane's pixels. It is also their cache key.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct RenderRequest {
    pub layers: Layers,
    /// The region of the page to show.
    pub source_region: Region,
    /// The size to scale `source_region` to.
    pub output_size: Size,
    pub outlines: Vec<Outline>,
    /// The pixel whose color is displayed.
    pub pixel_cursor: Option<(u32, u32)>,
    /// The image size that the layout assumed, if the real size was unknown.
    pub assumed_size: Option<Size>,
    /// The size of a terminal cell, in output pixels.
    pub pixels_per_cell: Size,
}

impl RenderRequest {
    /// `images` are the decoded [`Layers::files`], in the same order.
    pub(crate) fn render_image(&self, images: &[&Image]) -> RgbaImage {
        let mut canvas = self.scale_layer(images[0]);
        match self.layers {
            Layers::Single(_) => {}
            Layers::Swipe(_, percent) => self.draw_swipe(&mut canvas, &self.scale_layer(images[1]), percent),
            Layers::Onion(_, percent) => blend_images(&mut canvas, &self.scale_layer(images[1]), percent),
        }
        if self.output_size.width >= self.source_region.width * MIN_GRID_SCALE {
            self.draw_grid(&mut canvas);
        }
        let line_width = self.line_width();
        for outline in &self.outlines {
            let (color, width) =
                if outline.is_selected { (SELECTED_OUTLINE_COLOR, line_width) } else { (OUTLINE_COLOR, 1) };
            draw_outline(&mut canvas, self.project_region(outline.region), line_width + 1, width, color);
        }
        if let Some((x, y)) = self.pixel_cursor {
            let pixel_bounds = self.project_region(Region { x, y, width: 1, height: 1 });
            draw_outline(&mut canvas, pixel_bounds, 0, line_width, BLACK);
            draw_outline(&mut canvas, pixel_bounds, line_width, 1, WHITE);
        }
        canvas
    }

    fn line_width(&self) -> i64 {
        (i64::from(self.pixels_per_cell.height) / 9).max(1)
    }

    /// Converts a page `region` to `[left, top, right, bottom]` in output pixels.
    fn project_region(&self, region: Region) -> [i64; 4] {
        let project_axis = |position: u32, extent: u32, source_start: u32, source_extent: u32, output_extent: u32| {
            let scale = f64::from(output_extent) / f64::from(source_extent);
            let start = f64::from(position) - f64::from(source_start);
            ((start * scale).floor() as i64, ((start + f64::from(extent)) * scale).ceil() as i64)
        };
        let (left, right) = project_axis(
            region.x,
            region.width,
            self.source_region.x,
            self.source_region.width,
            self.output_size.width,
        );
        let (top, bottom) = project_axis(
            region.y,
            region.height,
            self.source_region.y,
            self.source_region.height,
            self.output_size.height,
        );
        [left, top, right, bottom]
    }

    /// Scales the `source_region` of `image`. Any part outside the image is filled with stripes.
    fn scale_layer(&self, image: &Image) -> RgbaImage {
        let Region { x, y, width, height } = self.source_region;
        let (width, height) =
            (width.min(image.size().width.saturating_sub(x)), height.min(image.size().height.saturating_sub(y)));
        let [_, _, right, bottom] = self.project_region(Region { x, y, width, height });
        let (right, bottom) =
            ((right as u32).min(self.output_size.width), (bottom as u32).min(self.output_size.height));
        let scaled = if [width, height, right, bottom].contains(&0) {
            RgbaImage::new(0, 0)
        } else {
            scale_region(image, Region { x, y, width, height }, Size { width: right, height: bottom })
        };
        if scaled.dimensions() == (self.output_size.width, self.output_size.height) {
            return scaled;
        }
        let stripe_width = self.pixels_per_cell.height / 3 + 2;
        let mut canvas = RgbaImage::from_fn(self.output_size.width, self.output_size.height, |x, y| {
            let gray = if ((x + y) / stripe_width).is_multiple_of(2) { 120 } else { 136 };
            Rgba([gray, gray, gray, 255])
        });
        paste_image(&mut canvas, &scaled);
        canvas
    }

    fn draw_swipe(&self, canvas: &mut RgbaImage, second: &RgbaImage, percent: u8) {
        let divider_x = self.output_size.width as usize * usize::from(percent) / 100;
        let stride = self.output_size.width as usize * 4;
        for (row, second_row) in canvas.chunks_exact_mut(stride).zip(second.chunks_exact(stride)) {
            row[divider_x * 4..].copy_from_slice(&second_row[divider_x * 4..]);
        }
        let x = divider_x as i64;
        fill_rectangle(canvas, [x - self.line_width(), 0, x, self.output_size.height.into()], DIVIDER_COLOR);
    }

    fn draw_grid(&self, canvas: &mut RgbaImage) {
        let step = self.output_size.width / self.source_region.width;
        for (x, y, pixel) in canvas.enumerate_pixels_mut() {
            if x.is_multiple_of(step) || y.is_multiple_of(step) {
                pixel.0[..3].iter_mut().for_each(|channel| *channel = *channel - *channel / 4 + 32);
            }
        }
    }
}

/// Copies `image` to the top-left corner of `canvas`, which must be at least as large.
pub(crate) fn paste_image(canvas: &mut RgbaImage, image: &RgbaImage) {
    let (stride, row_length) = (canvas.width() as usize * 4, image.width() as usize * 4);
    for (row, source_row) in canvas.chunks_exact_mut(stride).zip(image.chunks_exact(row_length.max(1))) {
        row[..row_length].copy_from_slice(source_row);
    }
}

fn blend_images(canvas: &mut RgbaImage, overlay: &RgbaImage, percent: u8) {
    let weight = u16::from(percent);
    for (channel, overlay) in canvas.iter_mut().zip(overlay.iter()) {
        *channel = ((u16::from(*channel) * (100 - weight) + u16::from(*overlay) * weight) / 100) as u8;
    }
}

/// Draws an outline `gap` pixels outside a rectangle, so that it does not cover the contents.
fn draw_outline(canvas: &mut RgbaImage, [left, top, right, bottom]: [i64; 4], gap: i64, width: i64, color: Rgba<u8>) {
    let [left, top, right, bottom] = [left - gap, top - gap, right + gap, bottom + gap];
    fill_rectangle(canvas, [left - width, top - width, right + width, top], color);
    fill_rectangle(canvas, [left - width, bottom, right + width, bottom + width], color);
    fill_rectangle(canvas, [left - width, top, left, bottom], color);
    fill_rectangle(canvas, [right, top, right + width, bottom], color);
}

fn fill_rectangle(canvas: &mut RgbaImage, [left, top, right, bottom]: [i64; 4], color: Rgba<u8>) {
    for y in top.max(0)..bottom.min(canvas.height().into()) {
        for x in left.max(0)..right.min(canvas.width().into()) {
            canvas.put_pixel(x as u32, y as u32, color);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render_layers(build_layers: impl FnOnce([ArtifactFile; 2]) -> Layers) -> RgbaImage {
        let file = ArtifactFile { root_directory: "".into(), path: "".into(), expected_hash: None, version: 0 };
        let request = RenderRequest {
            layers: build_layers([file.clone(), file]),
            source_region: Region { x: 0, y: 0, width: 20, height: 20 },
            output_size: Size { width: 40, height: 40 },
            outlines: Vec::new(),
            pixel_cursor: None,
            assumed_size: None,
            pixels_per_cell: Size { width: 1, height: 2 },
        };
        request.render_image(&[
            &Image::from_fn(Size { width: 20, height: 10 }, |_, _| BLACK.0),
            &Image::from_fn(Size { width: 20, height: 20 }, |_, _| WHITE.0),
        ])
    }

    #[test]
    fn the_swipe_view_splits_the_images_at_the_divider() {
        let canvas = render_layers(|files| Layers::Swipe(files, 25));
        assert_eq!(
            [canvas[(8, 19)], canvas[(9, 0)], canvas[(10, 0)], canvas[(10, 39)]],
            [BLACK, DIVIDER_COLOR, WHITE, WHITE]
        );
    }

    #[test]
    fn rows_outside_an_image_are_filled_with_stripes() {
        let canvas = render_layers(|files| Layers::Swipe(files, 25));
        assert!((120..=136).contains(&canvas[(0, 20)][0]));
    }

    #[test]
    fn the_onion_view_blends_the_images() {
        assert_eq!(render_layers(|files| Layers::Onion(files, 20))[(3, 3)], Rgba([51, 51, 51, 255]));
    }
}
