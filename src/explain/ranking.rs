//! Associates edits with changed regions and sorts them by likelihood.

use std::{cmp::Reverse, collections::HashMap};

use super::edits::{Change, Edit};
use crate::model::{Difference, Region};

/// The [`score_side_effect`] value of size and position changes, which scripts often compute.
const GEOMETRY_SCORE: u8 = 2;

/// A visible edit, with the indices of the regions that it explains.
pub(crate) struct RankedEdit {
    pub edit: Edit,
    pub region_indices: Vec<usize>,
    /// The area of those regions that the edit overlaps, in pixels.
    overlap_area: u64,
}

/// Returns the edits that can explain `difference`, most likely first.
pub(crate) fn rank_edits(edits: Vec<Edit>, difference: &Difference) -> Vec<RankedEdit> {
    let mut ranked_edits: Vec<_> = edits.into_iter().map(|edit| match_regions(edit, &difference.regions)).collect();
    if ranked_edits.iter().any(|ranked| ranked.edit.changes_layout && !is_script_computed(&ranked.edit.change)) {
        ranked_edits.retain(|ranked| !is_script_computed(&ranked.edit.change));
    }
    // A region that overlaps no edit is attributed to the edits that changed the layout.
    let unexplained_regions = find_unexplained_regions(&ranked_edits, difference);
    let has_movement = !unexplained_regions.is_empty() || !difference.moved.is_empty();
    let is_visible_layout_edit = |ranked: &RankedEdit| ranked.edit.changes_layout && !ranked.region_indices.is_empty();
    let has_visible_layout_edit = ranked_edits.iter().any(is_visible_layout_edit);
    ranked_edits.retain(|ranked| !ranked.region_indices.is_empty() || (ranked.edit.changes_layout && has_movement));
    for ranked in ranked_edits
        .iter_mut()
        .filter(|ranked| ranked.edit.changes_layout && (is_visible_layout_edit(ranked) || !has_visible_layout_edit))
    {
        ranked.region_indices.extend(&unexplained_regions);
        ranked.region_indices.sort_unstable();
    }

    ranked_edits.sort_by_key(|ranked| {
        (ranked.overlap_area == 0, score_side_effect(&ranked.edit.change), Reverse(ranked.overlap_area))
    });
    // Interleave the properties, so that many text changes do not outrank a single color change.
    let mut counts_by_property = HashMap::<String, usize>::new();
    let mut interleaved = Vec::new();
    for ranked in ranked_edits {
        let occurrence = counts_by_property.entry(ranked.edit.change.property().into()).or_default();
        *occurrence += 1;
        interleaved.push((*occurrence, ranked));
    }
    interleaved.sort_by_key(|(occurrence, ranked)| {
        (ranked.overlap_area == 0, score_side_effect(&ranked.edit.change) >= GEOMETRY_SCORE, *occurrence)
    });
    interleaved.into_iter().map(|(_, ranked)| ranked).collect()
}

/// Returns the indices of the regions that none of `ranked_edits` explains.
pub(crate) fn find_unexplained_regions(ranked_edits: &[RankedEdit], difference: &Difference) -> Vec<usize> {
    (0..difference.regions.len())
        .filter(|region_index| !ranked_edits.iter().any(|ranked| ranked.region_indices.contains(region_index)))
        .collect()
}

fn match_regions(edit: Edit, regions: &[Region]) -> RankedEdit {
    let compute_overlap = |&region: &Region| {
        let intersections = edit.areas.iter().filter_map(|area| area.intersection(region));
        intersections.map(Region::area).sum::<u64>().min(region.area())
    };
    let overlaps: Vec<u64> = regions.iter().map(compute_overlap).collect();
    let region_indices = (0..regions.len()).filter(|&region_index| overlaps[region_index] > 0).collect();
    RankedEdit { edit, region_indices, overlap_area: overlaps.iter().sum() }
}

/// Whether a size or position changed between two lengths, one with 2 or more decimals, which suggests a script.
fn is_script_computed(change: &Change) -> bool {
    let count_decimals =
        |value: &str| Some(value.strip_suffix("px")?.split_once('.').map_or(0, |(_, fraction)| fraction.len()));
    let decimal_counts =
        change.delta().and_then(|delta| count_decimals(&delta.before).zip(count_decimals(&delta.after)));
    score_side_effect(change) == GEOMETRY_SCORE && decimal_counts.is_some_and(|(before, after)| before.max(after) >= 2)
}

/// Scores how likely `change` is to be only a side effect: scripts measure the page and then set
/// sizes and positions.
fn score_side_effect(change: &Change) -> u8 {
    match (change, change.property()) {
        (_, "scroll" | "size") => GEOMETRY_SCORE + 1,
        (Change::Style(_), "width" | "height" | "top" | "left" | "right" | "bottom" | "transform") => GEOMETRY_SCORE,
        (Change::Style(_), _) => 1,
        _ => 0,
    }
}
