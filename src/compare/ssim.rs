//! Mean structural similarity, as ssim.js computes it with `bezkrovny` and its defaults: the grayscale image
//! is downsampled to about 256 px on its shorter side and divided into non-overlapping windows.

use std::ops::Range;

use multiversion::multiversion;

use super::{
    image::{Image, compute_luma},
    mask::Mask,
};

const WINDOW_SIZE: usize = 11;
const C1: f64 = (0.01 * 255.0) * (0.01 * 255.0);
const C2: f64 = (0.03 * 255.0) * (0.03 * 255.0);

/// Returns the mean SSIM of two images of equal size. Windows outside `differences` score 1 without being read.
pub(crate) fn compute_mean_ssim(before: &Image, after: &Image, differences: &Mask) -> f64 {
    let (width, height) = (after.width(), after.height());
    let factor = ((width.min(height) + 128) / 256).max(1);
    let (x_axis, y_axis) = (Axis { length: width, factor }, Axis { length: height, factor });
    let mut loss = 0.0;
    for window_row in 0..y_axis.window_count() {
        let rows = y_axis.to_sample_range(window_row..window_row + 1);
        let Some(differing_columns) = differences.find_column_extent(y_axis.to_pixel_range(&rows)) else { continue };
        let columns = x_axis.to_sample_range(
            x_axis.to_window_index(differing_columns.start)..x_axis.to_window_index(differing_columns.end) + 1,
        );
        let [before, after] = [before, after].map(|image| downsample(image, x_axis, y_axis, &columns, &rows));
        for left in (0..columns.len()).step_by(WINDOW_SIZE) {
            let window = left..(left + WINDOW_SIZE).min(columns.len());
            let row_pairs = before.chunks(columns.len()).zip(after.chunks(columns.len()));
            let pairs = row_pairs.flat_map(|(a, b)| a[window.clone()].iter().zip(&b[window.clone()]));
            loss += 1.0 - compute_window_ssim(pairs.map(|(&a, &b)| (a, b)), (factor * factor) as f64);
        }
    }
    1.0 - loss / (x_axis.window_count() * y_axis.window_count()) as f64
}

/// One image axis, on which each sample covers `factor` pixels centered on its position.
#[derive(Clone, Copy)]
struct Axis {
    length: usize,
    factor: usize,
}

impl Axis {
    fn window_count(self) -> usize {
        self.length.div_ceil(self.factor).div_ceil(WINDOW_SIZE)
    }

    fn to_window_index(self, pixel: usize) -> usize {
        ((pixel + self.factor / 2) / self.factor / WINDOW_SIZE).min(self.window_count() - 1)
    }

    fn to_sample_range(self, windows: Range<usize>) -> Range<usize> {
        windows.start * WINDOW_SIZE..(windows.end * WINDOW_SIZE).min(self.length.div_ceil(self.factor))
    }

    /// Returns a pixel range that contains all pixels read by `samples`, with a small margin.
    fn to_pixel_range(self, samples: &Range<usize>) -> Range<usize> {
        (samples.start * self.factor).saturating_sub(self.factor)..(samples.end * self.factor).min(self.length)
    }

    /// Iterates over the pixels summed into `sample`, mirrored at the image edges.
    fn iter_taps(self, sample: usize) -> impl Iterator<Item = usize> {
        (sample * self.factor..(sample + 1) * self.factor).map(move |tap| match tap.checked_sub(self.factor / 2) {
            None => self.factor / 2 - tap - 1,
            Some(pixel) if pixel >= self.length => 2 * self.length - 1 - pixel,
            Some(pixel) => pixel,
        })
    }
}

/// Returns a block of the downsampled grayscale image in row-major order. Each sample is the sum of its pixels.
#[multiversion(targets("x86_64+avx2"))]
fn downsample(image: &Image, x_axis: Axis, y_axis: Axis, columns: &Range<usize>, rows: &Range<usize>) -> Vec<u32> {
    let pixels = x_axis.to_pixel_range(columns);
    let taps: Vec<usize> =
        columns.clone().flat_map(|sample| x_axis.iter_taps(sample)).map(|x| x - pixels.start).collect();
    let (mut gray_levels, mut sums) = (vec![0; pixels.len()], vec![0; pixels.len()]);
    let mut gray_levels_y = None;
    let mut samples = Vec::with_capacity(columns.len() * rows.len());
    for row in rows.clone() {
        sums.fill(0);
        for y in y_axis.iter_taps(row) {
            if !(image.is_repeated_row(y) && gray_levels_y == Some(y - 1)) {
                gray_levels
                    .iter_mut()
                    .zip(&image.row(y)[pixels.clone()])
                    .for_each(|(level, &pixel)| *level = compute_luma(pixel));
            }
            gray_levels_y = Some(y);
            sums.iter_mut().zip(&gray_levels).for_each(|(sum, level)| *sum += level);
        }
        samples.extend(taps.chunks_exact(x_axis.factor).map(|taps| taps.iter().map(|&x| sums[x]).sum::<u32>()));
    }
    samples
}

/// Returns the SSIM of one window. Each sample is the sum of `pixels_per_sample` pixels.
fn compute_window_ssim(pairs: impl Iterator<Item = (u32, u32)>, pixels_per_sample: f64) -> f64 {
    let sums = pairs.fold([0; 5], |[count, sum_a, sum_b, sum_of_squares, sum_of_products], (a, b)| {
        let (a, b) = (u64::from(a), u64::from(b));
        [count + 1, sum_a + a, sum_b + b, sum_of_squares + a * a + b * b, sum_of_products + a * b]
    });
    let [count, sum_a, sum_b, sum_of_squares, sum_of_products] = sums.map(|sum| sum as f64);
    let (mean_a, mean_b) = (sum_a / count / pixels_per_sample, sum_b / count / pixels_per_sample);
    let squared_means = mean_a * mean_a + mean_b * mean_b;
    let variances = sum_of_squares / count / (pixels_per_sample * pixels_per_sample) - squared_means;
    let covariance = sum_of_products / count / (pixels_per_sample * pixels_per_sample) - mean_a * mean_b;
    (2.0 * mean_a * mean_b + C1) * (2.0 * covariance + C2) / ((squared_means + C1) * (variances + C2))
}
