//! Scales a region of an image by area averaging, which repeats each pixel exactly at integer scales.
//! It reads the image in place, whereas a library would need a full copy of a page that may be
//! 30,000 rows tall.

use image::RgbaImage;

use crate::{
    compare::Image,
    model::{Region, Size},
};

/// `region` must be non-empty and inside `image`.
pub(crate) fn scale_region(image: &Image, region: Region, output_size: Size) -> RgbaImage {
    let column_weights = compute_weights(region.width, output_size.width);
    let row_weights = compute_weights(region.height, output_size.height);
    let mut scaled = RgbaImage::new(output_size.width, output_size.height);
    let mut row_sums = vec![[0.0; 4]; region.width as usize];
    let output_rows = scaled.as_chunks_mut::<4>().0.chunks_exact_mut(output_size.width as usize);
    for (output_row, source_rows) in output_rows.zip(&row_weights) {
        row_sums.fill([0.0; 4]);
        for &(y, weight) in source_rows {
            for (sum, x) in row_sums.iter_mut().zip(region.x..) {
                add_weighted(sum, image.pixel(x, region.y + y).map(f32::from), weight);
            }
        }
        for (pixel, source_columns) in output_row.iter_mut().zip(&column_weights) {
            let mut sum = [0.5; 4];
            source_columns.iter().for_each(|&(x, weight)| add_weighted(&mut sum, row_sums[x as usize], weight));
            *pixel = sum.map(|channel| channel as u8);
        }
    }
    scaled
}

#[inline(always)]
fn add_weighted(sum: &mut [f32; 4], [r, g, b, a]: [f32; 4], weight: f32) {
    *sum = [sum[0] + r * weight, sum[1] + g * weight, sum[2] + b * weight, sum[3] + a * weight];
}

/// For each output pixel along one axis, the index and the weight of each source pixel that it covers.
fn compute_weights(source_length: u32, output_length: u32) -> Vec<Vec<(u32, f32)>> {
    let (source_length, output_length) = (u64::from(source_length), u64::from(output_length));
    let get_weights = |index: u64| {
        let (start, end) = (index * source_length, (index + 1) * source_length);
        let get_weight = |source_index: u64| {
            (end.min((source_index + 1) * output_length) - start.max(source_index * output_length)) as f32
                / source_length as f32
        };
        (start / output_length..end.div_ceil(output_length))
            .map(|source_index| (source_index as u32, get_weight(source_index)))
            .collect()
    };
    (0..output_length).map(get_weights).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scale_red_channel(width: u32) -> Vec<u8> {
        let image = Image::from_fn(Size { width: 4, height: 3 }, |x, _| [[9, 0, 90, 255][x as usize], 0, 0, 255]);
        let scaled = scale_region(&image, Region { x: 1, y: 1, width: 3, height: 2 }, Size { width, height: 1 });
        assert!(scaled.pixels().all(|pixel| pixel[3] == 255));
        scaled.pixels().map(|pixel| pixel[0]).collect()
    }

    #[test]
    fn upscaling_preserves_colors() {
        assert_eq!(scale_red_channel(6), [0, 0, 90, 90, 255, 255]);
    }

    #[test]
    fn downscaling_weights_pixels_by_area() {
        assert_eq!(scale_red_channel(2), [30, 200]);
    }
}
