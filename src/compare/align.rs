//! Aligns the rows of two images, as a text diff aligns lines.
//!
//! Full rows rarely match, because a sidebar is fixed while the content beside it moves, so rows are
//! matched in narrow vertical strips. Shingles that occur once in each image give candidate offsets, and
//! dynamic programming selects one of those offsets for each row.

use std::{collections::hash_map::Entry, hash::BuildHasher, ops::Range};

use foldhash::fast::FixedState;

use super::image::Image;

type HashMap<K, V> = std::collections::HashMap<K, V, FixedState>;

/// The width of a strip, in pixels.
const STRIP_WIDTH: usize = 64;
/// A shingle is this many consecutive row hashes of a strip, with repeated rows skipped.
const SHINGLE_LENGTH: usize = 3;
/// The maximum number of candidate offsets, and the number of shingles that must vote for each.
const MAX_OFFSETS: usize = 12;
const MIN_VOTES: u32 = 3;
/// The score of a strip row that matches and differs from the row above. Blank rows match at any offset,
/// so they score 0. A mismatch scores -1, which only determines where a band ends.
const MATCH_SCORE: i64 = 64;
/// The cost of changing offset, so that a few coincidental matches do not form a band.
const OFFSET_CHANGE_PENALTY: i64 = 4 * MATCH_SCORE;

/// Rows of the actual image that are `offset` rows lower than in the baseline.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Band {
    pub rows: Range<usize>,
    pub offset: isize,
}

/// Returns the bands of `actual` from top to bottom, or `None` if none moved. Rows between bands are inserted.
/// Only `columns` are compared.
pub(crate) fn find_bands(baseline: &Image, actual: &Image, columns: Range<usize>) -> Option<Vec<Band>> {
    let (before, after) =
        rayon::join(|| StripHashes::from_image(baseline, &columns), || StripHashes::from_image(actual, &columns));
    let (offsets, moved_strips) = find_candidate_offsets(&before, &after)?;
    let (before, after) = (before.select_strips(&moved_strips), after.select_strips(&moved_strips));
    let mut bands = find_best_alignment(&before, &after, &offsets);
    center_gaps(&mut bands, &after);
    bands.iter().any(|band| band.offset != 0).then_some(bands)
}

/// A hash of each row of each strip.
struct StripHashes {
    strip_count: usize,
    hashes: Vec<u32>,
}

impl StripHashes {
    fn from_image(image: &Image, columns: &Range<usize>) -> Self {
        let strip_count = columns.len().div_ceil(STRIP_WIDTH);
        let mut hashes = Vec::with_capacity(strip_count * image.height());
        for y in 0..image.height() {
            if image.is_repeated_row(y) {
                hashes.extend_from_within(hashes.len() - strip_count..);
            } else {
                hashes.extend(image.row(y)[columns.clone()].chunks(STRIP_WIDTH).map(hash_pixels));
            }
        }
        Self { strip_count, hashes }
    }

    fn select_strips(&self, strip_indices: &[usize]) -> Self {
        let hashes = self
            .hashes
            .chunks(self.strip_count)
            .flat_map(|row| strip_indices.iter().map(|&strip_index| row[strip_index]))
            .collect();
        Self { strip_count: strip_indices.len(), hashes }
    }

    fn height(&self) -> usize {
        self.hashes.len() / self.strip_count
    }

    fn row(&self, y: usize) -> &[u32] {
        &self.hashes[y * self.strip_count..][..self.strip_count]
    }

    /// Maps each shingle of a strip to the row at which it ends, or to `None` if it occurs more than once.
    fn index_shingles(&self, strip_index: usize) -> HashMap<[u32; SHINGLE_LENGTH], Option<usize>> {
        let mut shingles = HashMap::default();
        let mut shingle = [0; SHINGLE_LENGTH];
        for (y, &hash) in self.hashes[strip_index..].iter().step_by(self.strip_count).enumerate() {
            if hash != shingle[0] {
                shingle.rotate_right(1);
                shingle[0] = hash;
                match shingles.entry(shingle) {
                    Entry::Vacant(vacant) => *vacant.insert(None) = Some(y),
                    Entry::Occupied(occupied) => *occupied.into_mut() = None,
                }
            }
        }
        shingles
    }
}

fn hash_pixels(pixels: &[u32]) -> u32 {
    FixedState::default().hash_one(pixels) as u32
}

/// Returns the candidate offsets, with 0 first, and the indices of the strips that moved by one of them.
fn find_candidate_offsets(before: &StripHashes, after: &StripHashes) -> Option<(Vec<isize>, Vec<usize>)> {
    let find_strip_offsets = |strip_index| {
        let before_shingles = before.index_shingles(strip_index);
        let compute_offset =
            |(shingle, y): (_, Option<usize>)| Some(y? as isize - (*before_shingles.get(&shingle)?)? as isize);
        after.index_shingles(strip_index).into_iter().filter_map(compute_offset).filter(|&offset| offset != 0).collect()
    };
    let offsets_by_strip: Vec<Vec<isize>> = (0..after.strip_count).map(find_strip_offsets).collect();
    let mut votes = HashMap::<isize, u32>::default();
    offsets_by_strip.iter().flatten().for_each(|&offset| *votes.entry(offset).or_default() += 1);
    let mut ranked: Vec<_> = votes.into_iter().filter(|&(_, votes)| votes >= MIN_VOTES).collect();
    ranked.sort_by_key(|&(offset, votes)| (std::cmp::Reverse(votes), offset));
    let offsets: Vec<isize> =
        [0].into_iter().chain(ranked.iter().map(|&(offset, _)| offset)).take(MAX_OFFSETS).collect();
    let moved_strips: Vec<usize> = (0..after.strip_count)
        .filter(|&index| offsets_by_strip[index].iter().any(|offset| offsets.contains(offset)))
        .collect();
    (!moved_strips.is_empty()).then_some((offsets, moved_strips))
}

/// Assigns each row the offset that maximizes the total score. An offset increases by skipping rows of
/// the actual image and decreases by skipping rows of the baseline, so row order is preserved.
fn find_best_alignment(before: &StripHashes, after: &StripHashes, offsets: &[isize]) -> Vec<Band> {
    const UNREACHABLE_SCORE: i64 = i64::MIN / 2;
    let (height, state_count) = (after.height(), offsets.len());
    let count_skipped_rows =
        |from_state: usize, to_state: usize| (offsets[to_state] - offsets[from_state]).max(0) as usize;
    // Indexed by the number of rows processed and the last row's offset state: the score and the previous state.
    let mut score_table = vec![(UNREACHABLE_SCORE, 0_u8); (height + 1) * state_count];
    score_table[0].0 = 0;
    for y in 0..height {
        for (to_state, &offset) in offsets.iter().enumerate() {
            let mut best_entry = (score_table[y * state_count + to_state].0, to_state as u8);
            for from_state in 0..state_count {
                let Some(processed_rows) = y.checked_sub(count_skipped_rows(from_state, to_state)) else { continue };
                if score_table[processed_rows * state_count + from_state].0 - OFFSET_CHANGE_PENALTY > best_entry.0 {
                    best_entry = (
                        score_table[processed_rows * state_count + from_state].0 - OFFSET_CHANGE_PENALTY,
                        from_state as u8,
                    );
                }
            }
            score_table[(y + 1) * state_count + to_state] =
                (best_entry.0 + score_row(before, after, y, offset), best_entry.1);
        }
    }

    let mut state = (0..state_count).rev().max_by_key(|state| score_table[height * state_count + state].0).unwrap_or(0);
    let (mut processed_rows, mut bands) = (height, Vec::<Band>::new());
    while processed_rows > 0 {
        match bands.last_mut() {
            Some(band) if band.offset == offsets[state] && band.rows.start == processed_rows => band.rows.start -= 1,
            _ => bands.push(Band { rows: processed_rows - 1..processed_rows, offset: offsets[state] }),
        }
        let from_state = usize::from(score_table[processed_rows * state_count + state].1);
        processed_rows -= 1 + count_skipped_rows(from_state, state);
        state = from_state;
    }
    bands.reverse();
    // Rows past the end of the baseline have no match.
    bands
        .iter_mut()
        .for_each(|band| band.rows.end = band.rows.end.min(before.height().saturating_add_signed(band.offset)));
    bands.retain(|band| !band.rows.is_empty());
    bands
}

fn score_row(before: &StripHashes, after: &StripHashes, y: usize, offset: isize) -> i64 {
    let Some(baseline_y) = y.checked_add_signed(-offset).filter(|&baseline_y| baseline_y < before.height()) else {
        return 0;
    };
    let (mut edge_matches, mut mismatches) = (0, 0);
    for ((after_hash, before_hash), above_hash) in
        after.row(y).iter().zip(before.row(baseline_y)).zip(after.row(y.saturating_sub(1)))
    {
        edge_matches += i32::from(after_hash == before_hash && after_hash != above_hash);
        mismatches += i32::from(after_hash != before_hash);
    }
    i64::from(edge_matches) * MATCH_SCORE - i64::from(mismatches)
}

/// An inserted table row has the same padding as its neighbors, so its gap has several equivalent
/// positions. Selects the middle one, which encloses the row.
fn center_gaps(bands: &mut [Band], after: &StripHashes) {
    for index in 1..bands.len() {
        let (above, below) = (bands[index - 1].rows.clone(), bands[index].rows.clone());
        let gap = below.start - above.end;
        let can_slide = |&y: &usize| gap > 0 && after.row(y) == after.row(y + gap);
        let rows_up = above.clone().skip(1).rev().take_while(can_slide).count();
        let rows_down = (above.end..below.end - 1 - gap).take_while(can_slide).count();
        bands[index - 1].rows.end = above.end - rows_up + (rows_up + rows_down) / 2;
        bands[index].rows.start = bands[index - 1].rows.end + gap;
    }
}
