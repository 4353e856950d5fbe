//! Tests the region rule in isolation from mean SSIM, on real Chromium renderings.

use std::{fs, process::Command};

use serde::Deserialize;

use super::*;

#[derive(Deserialize)]
struct TileGrid {
    width: usize,
    height: usize,
    columns: usize,
    names: Vec<String>,
}

impl TileGrid {
    /// Returns, for each tile, the maximum channel delta among the pixels of `mask`.
    fn find_max_deltas(&self, mask: &Mask, before: &Image, after: &Image) -> Vec<i32> {
        let mut max_deltas = vec![0; self.names.len()];
        for (x, y) in mask.iter_occupied_cells().flat_map(|cell_index| mask.iter_cell_pixels(cell_index)) {
            let tile_max = &mut max_deltas[y / self.height * self.columns + x / self.width];
            let pairs = premultiply_alpha(before.packed_pixel(x, y))
                .into_iter()
                .zip(premultiply_alpha(after.packed_pixel(x, y)));
            *tile_max = pairs.map(|(a, b)| (a - b).abs()).fold(*tile_max, i32::max);
        }
        max_deltas
    }
}

#[test]
fn tiny_edits_are_changes_and_repainting_is_noise() {
    let output_directory = tempfile::tempdir().unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pixels/tiny-edits.mjs");
    let browser = crate::browser::find_executable(false).expect("Chromium is installed");
    assert!(Command::new("node").arg(script).arg(output_directory.path()).arg(browser).status().unwrap().success());
    let read_output = |name: &str| fs::read(output_directory.path().join(name)).unwrap();
    let tiles: TileGrid = serde_json::from_slice(&read_output("tiles.json")).unwrap();
    let before = Image::decode_png(&read_output("before.png")).unwrap();
    let classify_tiles = |name| {
        let after = Image::decode_png(&read_output(name)).unwrap();
        let differences = Mask::from_differences(&before, &after);
        [&differences, &find_changes(&before, &after, &differences)]
            .map(|mask| tiles.find_max_deltas(mask, &before, &after))
    };
    let count_nonzero = |deltas: &[i32]| deltas.iter().filter(|&&delta| delta > 0).count();

    let [raw_deltas, changed_deltas] = classify_tiles("edited.png");
    // On a very low-contrast shape, a radius change is within the rounding tolerance.
    let is_missed =
        |&tile_index: &usize| raw_deltas[tile_index] > ROUNDING_TOLERANCE + 1 && changed_deltas[tile_index] == 0;
    let missed: Vec<_> =
        (0..changed_deltas.len()).filter(is_missed).map(|tile_index| &tiles.names[tile_index]).collect();
    println!("edits: {} of {} are changed", count_nonzero(&changed_deltas), count_nonzero(&raw_deltas));
    assert!(count_nonzero(&changed_deltas) > 1200 && missed.is_empty(), "misclassified as noise: {missed:#?}");

    let [raw_deltas, changed_deltas] = classify_tiles("repainted.png");
    println!("repaints: {} of {} are changed", count_nonzero(&changed_deltas), count_nonzero(&raw_deltas));
    // A few repaints are indistinguishable from a radius change, so they must be classified as changes.
    assert!(count_nonzero(&raw_deltas) > 20 && count_nonzero(&changed_deltas) * 10 < count_nonzero(&raw_deltas));
}
