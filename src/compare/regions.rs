//! Clusters changed pixels into a limited number of bounding boxes, ideally one for each change.

use super::mask::Mask;
use crate::model::Region;

/// Changes fewer than this many pixels apart are merged, which joins the words of a line.
const MERGE_DISTANCE: u32 = 16;
/// While there are more regions than this, the merge distance is doubled.
const MAX_REGIONS: usize = 64;

/// Returns non-overlapping regions, from top to bottom, that cover `changes` and `extra_regions`.
pub(crate) fn find_regions(changes: &Mask, extra_regions: &[Region]) -> Vec<Region> {
    let mut regions = merge_nearby(find_cell_runs(changes), MERGE_DISTANCE);
    regions.extend(extra_regions);
    let mut distance = 0;
    loop {
        regions = merge_nearby(regions, distance);
        if regions.len() <= MAX_REGIONS {
            return regions;
        }
        distance = distance.max(MERGE_DISTANCE) * 2;
    }
}

/// Returns a bounding box for each run of horizontally adjacent cells.
fn find_cell_runs(changes: &Mask) -> Vec<Region> {
    let mut runs = Vec::<Region>::new();
    for region in changes.iter_occupied_cells().map(|cell_index| changes.compute_cell_bounds(cell_index)) {
        match runs.last_mut() {
            Some(run) if run.expand_by(MERGE_DISTANCE).overlaps(region) => *run = run.union(region),
            _ => runs.push(region),
        }
    }
    runs
}

/// Merges regions that are less than `distance` apart, until no such pair remains.
fn merge_nearby(mut regions: Vec<Region>, distance: u32) -> Vec<Region> {
    loop {
        regions.sort_by_key(|region| (region.y, region.x));
        let previous_count = regions.len();
        let (mut finished, mut active) = (Vec::new(), Vec::<Region>::new());
        for region in regions {
            finished.extend(active.extract_if(.., |above| above.bottom() + distance <= region.y));
            match active.iter_mut().find(|other| other.expand_by(distance).overlaps(region)) {
                Some(other) => *other = other.union(region),
                None => active.push(region),
            }
        }
        finished.append(&mut active);
        regions = finished;
        if regions.len() == previous_count {
            regions.sort_by_key(|region| (region.y, region.x));
            return regions;
        }
    }
}
