//! Compares the distance between two colors with a threshold, using the HyAB distance in Oklab with
//! Ottosson's toe-corrected lightness. The distance between black and white is 1.

use std::sync::LazyLock;

use super::image::Pixel;

/// Lightness and the two chromatic axes.
type Lab = [f64; 3];

const CACHE_BITS: u32 = 12;
/// The multiplier for Fibonacci hashing.
const HASH_MULTIPLIER: u32 = 0x9e37_79b1;

/// Linear intensity by sRGB level. The last entry is repeated for interpolation.
static SRGB_TO_LINEAR: LazyLock<[f64; 257]> = LazyLock::new(|| {
    std::array::from_fn(|level| match level.min(255) as f64 / 255.0 {
        value if value <= 0.04045 => value / 12.92,
        value => ((value + 0.055) / 1.055).powf(2.4),
    })
});

/// Compares colors and caches recent Oklab conversions, since a page has few distinct colors.
pub(crate) struct ColorComparator {
    threshold: f64,
    oklab_cache: Vec<(Pixel, Lab)>,
    last_comparison: (Pixel, Pixel, bool),
}

impl ColorComparator {
    pub(crate) fn new(threshold: f64) -> Self {
        // No opaque pixel is 0, so empty cache entries never match.
        Self { threshold, oklab_cache: vec![(0, [0.0; 3]); 1 << CACHE_BITS], last_comparison: (0, 0, false) }
    }

    /// Whether the distance between opaque pixels `a` and `b` exceeds the threshold.
    #[inline]
    pub(crate) fn exceeds_threshold(&mut self, a: Pixel, b: Pixel) -> bool {
        if (self.last_comparison.0, self.last_comparison.1) != (a, b) {
            self.last_comparison = (a, b, exceeds_distance(self.get_oklab(a), self.get_oklab(b), self.threshold));
        }
        self.last_comparison.2
    }

    /// The same for translucent pixels, composited over the backdrop that pixelmatch uses at `pixel_index`.
    pub(crate) fn exceeds_threshold_over_backdrop(&self, a: Pixel, b: Pixel, pixel_index: usize) -> bool {
        let hash = (pixel_index as u32).wrapping_mul(HASH_MULTIPLIER);
        let backdrop = [31, 30, 29].map(|bit| if hash >> bit & 1 == 1 { 207.0 } else { 48.0 });
        let [a, b] = [a, b].map(|pixel| {
            let rgba = pixel.to_le_bytes().map(f64::from);
            srgb_to_oklab(
                [0, 1, 2].map(|channel| (rgba[channel] * rgba[3] + backdrop[channel] * (255.0 - rgba[3])) / 255.0),
            )
        });
        exceeds_distance(a, b, self.threshold)
    }

    #[inline]
    fn get_oklab(&mut self, pixel: Pixel) -> Lab {
        let entry = &mut self.oklab_cache[(pixel.wrapping_mul(HASH_MULTIPLIER) >> (32 - CACHE_BITS)) as usize];
        if entry.0 != pixel {
            *entry = (pixel, pixel_to_oklab(pixel));
        }
        entry.1
    }
}

/// Whether the HyAB distance, the lightness difference plus the chromatic distance, exceeds `threshold`.
fn exceeds_distance(a: Lab, b: Lab, threshold: f64) -> bool {
    let remaining_distance = threshold - (a[0] - b[0]).abs();
    remaining_distance < 0.0 || (a[1] - b[1]).powi(2) + (a[2] - b[2]).powi(2) > remaining_distance.powi(2)
}

#[cold]
fn pixel_to_oklab(pixel: Pixel) -> Lab {
    let [r, g, b, _] = pixel.to_le_bytes().map(f64::from);
    srgb_to_oklab([r, g, b])
}

fn srgb_to_oklab(levels: [f64; 3]) -> Lab {
    const RGB_TO_LMS: [[f64; 3]; 3] = [
        [0.412_221_470_8, 0.536_332_536_3, 0.051_445_992_9],
        [0.211_903_498_2, 0.680_699_545_1, 0.107_396_956_6],
        [0.088_302_461_9, 0.281_718_837_6, 0.629_978_700_5],
    ];
    const LMS_TO_OKLAB: [[f64; 3]; 3] = [
        [0.210_454_255_3, 0.793_617_785, -0.004_072_046_8],
        [1.977_998_495_1, -2.428_592_205, 0.450_593_709_9],
        [0.025_904_037_1, 0.782_771_766_2, -0.808_675_766],
    ];
    let multiply = |matrix: [[f64; 3]; 3], [x, y, z]: [f64; 3]| matrix.map(|[a, b, c]| a * x + b * y + c * z);
    let linear_table = &*SRGB_TO_LINEAR;
    let linear_rgb = levels.map(|level| {
        let floor = level as usize;
        linear_table[floor] + (linear_table[floor + 1] - linear_table[floor]) * (level - floor as f64)
    });
    let [lightness, a, b] = multiply(LMS_TO_OKLAB, multiply(RGB_TO_LMS, linear_rgb).map(f64::cbrt));
    [apply_toe_correction(lightness), a, b]
}

fn apply_toe_correction(lightness: f64) -> f64 {
    const K1: f64 = 0.206;
    const K2: f64 = 0.03;
    let scaled = lightness * (1.0 + K1) / (1.0 + K2);
    (scaled - K1 + ((scaled - K1).powi(2) + 4.0 * K2 * scaled).sqrt()) / 2.0
}
