//! The verdict on two images, its metrics, and the regions that it marks.

use std::process::Command;

use proptest::{prelude::*, test_runner::RngSeed};

use crate::support::{CommandOutput, Project, get_repository_path};
use retake::{
    compare::{Comparison, Image, compare_images},
    model::{Difference, Metrics, Region, Size, Thresholds},
};

const WHITE: [u8; 4] = [255; 4];

/// Returns deterministic pseudo-random bits for `seed` and the point `(x, y)`.
fn hash_point(seed: u32, x: u32, y: u32) -> u32 {
    let mix = |value: u32| (value ^ value >> 15).wrapping_mul(0x2c1b_3c6d);
    mix(mix(mix(seed + 1) ^ x) ^ y) >> 8
}

fn create_image(width: u32, height: u32, pixel: impl FnMut(u32, u32) -> [u8; 4]) -> Image {
    Image::from_fn(Size { width, height }, pixel)
}

fn create_gray(level: u32) -> [u8; 4] {
    [level as u8, level as u8, level as u8, 255]
}

fn is_inside(region: Region, x: u32, y: u32) -> bool {
    region.overlaps(Region { x, y, width: 1, height: 1 })
}

fn find_difference(before: &Image, after: &Image, thresholds: Thresholds) -> Option<Difference> {
    match compare_images(before, after, thresholds) {
        Comparison::Same(_) => None,
        Comparison::Changed { difference, .. } => Some(difference),
    }
}

#[track_caller]
fn expect_difference(before: &Image, after: &Image) -> Difference {
    find_difference(before, after, Thresholds::default()).expect("the images should differ")
}

fn compute_metrics(before: &Image, after: &Image, thresholds: Thresholds) -> Metrics {
    match compare_images(before, after, thresholds) {
        Comparison::Same(metrics) => metrics,
        Comparison::Changed { difference, .. } => difference.metrics.unwrap(),
    }
}

/// Draws solid blocks with antialiased slanted edges. A few of the blocks depend on `variant`.
fn draw_blocks(width: u32, height: u32, variant: u32, is_translucent: bool) -> Image {
    create_image(width, height, |x, y| {
        let slant = if y / 40 % 2 == 0 { y / 3 } else { 0 };
        let get_block_color = |x: u32| {
            let (column, row) = ((x + slant) / 23, y / 13);
            let is_edited = hash_point(9, column, row).is_multiple_of(5) && (y / 90).is_multiple_of(2);
            hash_point(if is_edited { variant } else { 2 }, column, row).to_le_bytes()
        };
        let (left, right) = (get_block_color(x + variant * (y / 200 % 2)), get_block_color(x + 1));
        let [r, g, b] = [0, 1, 2].map(|channel| left[channel].midpoint(right[channel]));
        [r, g, b, if is_translucent && r > 100 { g | 1 } else { 255 }]
    })
}

/// Compares the metrics of one pair of images for each width, height and translucency with the reference libraries.
fn assert_metrics_match_references(cases: impl Iterator<Item = ((u32, u32), bool)>) {
    let project = Project::empty();
    let (mut thresholds, mut actual_metrics) = (Vec::new(), Vec::new());
    for (pair_index, ((width, height), is_translucent)) in cases.enumerate() {
        let [before, after] = [0, 1].map(|variant| draw_blocks(width, height, variant, is_translucent));
        project
            .write_file(&format!("{pair_index}.a.png"), before.encode_png())
            .write_file(&format!("{pair_index}.b.png"), after.encode_png());
        let pixel_threshold = [0.1, 0.3, 0.02][pair_index % 3];
        actual_metrics.push(compute_metrics(&before, &after, Thresholds { pixel_threshold, ..Thresholds::default() }));
        thresholds.push(pixel_threshold.to_string());
    }
    let script = get_repository_path("tests/pixels/references.mjs");
    let output = CommandOutput::from_command(Command::new("node").arg(script).arg(project.root()).args(thresholds))
        .assert_exit_code(0);
    let reference_metrics: Vec<(f64, u64)> = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(reference_metrics.len(), actual_metrics.len());
    for (pair_index, (actual_metrics, (ssim, diff_pixels))) in
        actual_metrics.into_iter().zip(reference_metrics).enumerate()
    {
        assert!(
            (actual_metrics.ssim_score - ssim.max(0.0)).abs() < 1e-6,
            "pair {pair_index}: {actual_metrics:?}, and ssim.js gives {ssim}"
        );
        assert_eq!(actual_metrics.diff_pixels, diff_pixels, "pair {pair_index}");
    }
}

/// Sizes on both sides of each step in ssim.js's downsampling.
const REFERENCE_SIZES: [(u32, u32); 9] =
    [(1, 1), (1, 40), (37, 1), (10, 12), (383, 391), (384, 385), (641, 659), (901, 897), (130, 1203)];

#[test]
fn metrics_of_translucent_images_match_ssim_js_and_pixelmatch() {
    assert_metrics_match_references(REFERENCE_SIZES.into_iter().take(6).map(|size| (size, true)));
}

mod soak {
    use super::*;

    #[test]
    fn metrics_match_ssim_js_and_pixelmatch_at_every_downsampling_step() {
        assert_metrics_match_references(REFERENCE_SIZES.into_iter().map(|size| (size, false)));
    }
}

#[test]
fn rounding_noise_passes() {
    let flat = create_image(400, 400, |_, _| create_gray(240));
    let rounded_down = create_image(400, 400, |x, y| create_gray(240 - [1, 2, 0, 0][hash_point(1, x, y) as usize % 4]));
    let dithered = create_image(400, 400, |x, y| create_gray(238 + hash_point(1, x, y) % 5));
    for noisy in [rounded_down, dithered] {
        assert_eq!(find_difference(&flat, &noisy, Thresholds::default()), None);
        assert!(compute_metrics(&flat, &noisy, Thresholds::default()).ssim_score < 1.0);
    }
}

#[test]
fn a_panel_one_level_darker_is_detected() {
    let flat = create_image(400, 400, |_, _| create_gray(240));
    let panel = Region { x: 13, y: 21, width: 90, height: 35 };
    let darker = create_image(400, 400, |x, y| create_gray(240 - u32::from(is_inside(panel, x, y))));
    assert_eq!(expect_difference(&flat, &darker).regions, [panel]);
}

#[test]
fn a_hue_change_at_equal_brightness_is_detected_and_scores_below_one() {
    let [before, after] = [create_gray(128), [160, 112, 126, 255]].map(|color| create_image(50, 50, |_, _| color));
    assert!(expect_difference(&before, &after).metrics.unwrap().ssim_score < 1.0);
}

#[test]
fn a_low_ssim_threshold_checks_only_size_and_mean_and_a_high_one_is_stricter() {
    let with_ssim_threshold = |ssim_threshold| Thresholds { ssim_threshold, ..Thresholds::default() };
    let blank = create_image(300, 300, |_, _| WHITE);
    let draw_single_pixel = |color| create_image(300, 300, |x, y| if (x, y) == (9, 9) { color } else { WHITE });
    assert!(find_difference(&blank, &draw_single_pixel(create_gray(0)), with_ssim_threshold(0.99)).is_some());
    assert!(find_difference(&blank, &draw_single_pixel(create_gray(0)), with_ssim_threshold(0.995)).is_some());
    assert!(find_difference(&blank, &draw_single_pixel(create_gray(0)), with_ssim_threshold(0.98)).is_none());
    assert!(
        find_difference(&blank, &create_image(300, 300, |_, _| create_gray(0)), with_ssim_threshold(0.98)).is_some()
    );
    assert!(find_difference(&blank, &create_image(300, 301, |_, _| WHITE), with_ssim_threshold(0.0)).is_some());
    assert!(find_difference(&blank, &draw_single_pixel(create_gray(254)), with_ssim_threshold(0.999)).is_none());
    assert_eq!(
        find_difference(&blank, &draw_single_pixel(create_gray(254)), with_ssim_threshold(1.0)).unwrap().regions.len(),
        1
    );
}

#[test]
fn alpha_is_compared_and_the_color_of_transparent_pixels_is_ignored() {
    let [transparent_black, transparent_white, white] =
        [[0; 4], [255, 255, 255, 0], WHITE].map(|color| create_image(20, 20, |_, _| color));
    assert_eq!(compute_metrics(&transparent_black, &transparent_white, Thresholds::default()), Metrics::IDENTICAL);
    assert_eq!(expect_difference(&transparent_white, &white).regions, [Region::from_size(white.size())]);
}

const SIDEBAR_WIDTH: u32 = 100;
const ROW_HEIGHT: u32 = 30;

/// Draws a fixed sidebar and, next to it, a line of synthetic text for each seed in `rows`.
fn draw_list(rows: &[u32], height: u32) -> Image {
    create_image(420, height, |x, y| {
        let is_text_pixel =
            |seed| (10..20).contains(&(y % ROW_HEIGHT)) && hash_point(seed, x / 2, y % ROW_HEIGHT).is_multiple_of(3);
        match rows.get((y / ROW_HEIGHT) as usize) {
            _ if x < SIDEBAR_WIDTH => create_gray(if y < 200 && is_text_pixel(99 + y / ROW_HEIGHT) { 255 } else { 60 }),
            Some(&row) if (SIDEBAR_WIDTH + 20..380).contains(&x) && is_text_pixel(row) => create_gray(20),
            _ => WHITE,
        }
    })
}

#[test]
fn an_inserted_or_removed_row_is_marked_and_later_rows_are_reported_as_moved() {
    let (short, long) = ([0, 1, 2, 3, 4, 5, 6, 7, 8, 9], [0, 1, 2, 50, 3, 4, 5, 6, 7, 8, 9]);
    // A viewport taller than the list, one that clips the list, and a page that grows with it.
    for (short_height, long_height) in [(400, 400), (240, 240), (300, 330)] {
        let (short, long) = (draw_list(&short, short_height), draw_list(&long, long_height));
        let Difference { regions, moved, .. } = expect_difference(&short, &long);
        assert!(
            matches!(regions[..], [Region { x: SIDEBAR_WIDTH.., y: 88..=92, height: ROW_HEIGHT, .. }]),
            "{regions:?}"
        );
        assert!(
            matches!(moved[..], [moved_region] if moved_region.offset_y == 30 && moved_region.region.x >= SIDEBAR_WIDTH),
            "{moved:?}"
        );

        let Difference { regions, moved, .. } = expect_difference(&long, &short);
        assert!(matches!(regions[..], [Region { x: SIDEBAR_WIDTH.., y: 78..=102, height: ..=4, .. }]), "{regions:?}");
        assert!(matches!(moved[..], [moved_region] if moved_region.offset_y == -30), "{moved:?}");
    }
}

#[test]
fn an_edit_inside_a_moved_region_is_still_marked() {
    let before = draw_list(&[0, 1, 2, 3, 4, 5, 6, 7], 300);
    let after = draw_list(&[0, 50, 1, 2, 3, 4, 51, 6, 7], 300);
    let regions = expect_difference(&before, &after).regions;
    assert!(matches!(regions[..], [Region { y: 28..=32, .. }, Region { y: 190, height: 10, .. }]), "{regions:?}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_changed_pixel_is_in_exactly_one_region(
        (width, height) in (1..90_u32, 1..90_u32),
        points in prop::collection::vec((0..90_u32, 0..90_u32), 1..40),
    ) {
        let points: Vec<_> = points.into_iter().map(|(x, y)| (x % width, y % height)).collect();
        let after = create_image(width, height, |x, y| if points.contains(&(x, y)) { create_gray(250) } else { WHITE });
        let regions = expect_difference(&create_image(width, height, |_, _| WHITE), &after).regions;
        for (x, y) in points {
            prop_assert_eq!(regions.iter().filter(|&&region| is_inside(region, x, y)).count(), 1);
        }
    }

    #[test]
    fn any_two_lists_produce_in_bounds_regions_and_an_overlay_that_covers_both(
        rows in prop::array::uniform2(prop::collection::vec(0..7_u32, 0..6)),
        sizes in prop::array::uniform2((prop::sample::select(vec![3, 150, 150, 150, 203]), prop::sample::select(vec![1, 95, 150]))),
    ) {
        let [before, after] = [0, 1].map(|variant| {
            let full_image = draw_list(&rows[variant], sizes[variant].1);
            create_image(sizes[variant].0, sizes[variant].1, |x, y| full_image.pixel(x + 80, y))
        });
        match compare_images(&before, &after, Thresholds::default()) {
            Comparison::Same(_) => prop_assert!(before.to_rgba() == after.to_rgba()),
            Comparison::Changed { difference, overlay } => {
                prop_assert!(!difference.regions.is_empty());
                for region in difference.regions.into_iter().chain(difference.moved.iter().map(|moved| moved.region)) {
                    prop_assert_eq!(region.intersection(Region::from_size(after.size())), Some(region));
                }
                let combined_bounds = Region::from_size(before.size()).union(Region::from_size(after.size()));
                prop_assert_eq!(Region::from_size(Image::decode_png(&overlay.encode_png()).unwrap().size()), combined_bounds);
            }
        }
    }

    #[test]
    fn a_corrupt_png_is_rejected_or_decoded_unchanged(byte_index in any::<prop::sample::Index>(), xor_mask in 1..=255_u8) {
        let original = draw_blocks(30, 30, 0, true);
        let mut bytes = original.encode_png();
        let byte_index = byte_index.index(bytes.len());
        prop_assert!(Image::decode_png(&bytes[..byte_index]).is_err());
        bytes[byte_index] ^= xor_mask;
        prop_assert!(Image::decode_png(&bytes).ok().is_none_or(|decoded| decoded.to_rgba() == original.to_rgba()));
    }
}
