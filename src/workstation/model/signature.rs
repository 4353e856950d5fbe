//! Computes the signature that groups captures with the same change. It covers all of a capture's regions, so a
//! capture with an additional change is never in the group.

use std::collections::BTreeSet;

use crate::{
    compare::Image,
    model::{Capture, Cause, Change, Difference, Fingerprint, Size},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ChangeSignature {
    /// The capture is not in any group.
    Ungrouped,
    /// The causes do not explain every region, and the pixels have not been read yet.
    Pending,
    Known(Fingerprint),
}

impl ChangeSignature {
    pub(crate) fn from_capture(capture: &Capture) -> Self {
        match capture.change() {
            Some(change) if change.flake.is_some() => Self::Ungrouped,
            Some(change) => hash_causes(change).map_or(Self::Pending, Self::Known),
            None if capture.is_reviewable() => Self::Known(Fingerprint::from_json(&(capture.baseline, capture.actual))),
            None => Self::Ungrouped,
        }
    }

    /// Hashes the differing pixels, independently of each region's position on the page.
    pub(crate) fn from_pixels(baseline: &Image, actual: &Image, difference: &Difference) -> Self {
        let (baseline_size, actual_size) = (baseline.size(), actual.size());
        let Size { width, height } = baseline_size.union(actual_size);
        let region_hashes = difference.regions.iter().map(|region| {
            let (mut bytes, mut origin) = (Vec::new(), None);
            for y in region.y..region.y.saturating_add(region.height).min(height) {
                for x in region.x..region.x.saturating_add(region.width).min(width) {
                    let (before, after) = (baseline.get_pixel(x, y), actual.get_pixel(x, y));
                    if before != after {
                        let (left, top) = *origin.get_or_insert((x, y));
                        let (offset_x, offset_y) = (x.wrapping_sub(left).to_le_bytes(), (y - top).to_le_bytes());
                        bytes.extend(
                            [offset_x, offset_y, before.unwrap_or_default(), after.unwrap_or_default()].as_flattened(),
                        );
                    }
                }
            }
            Fingerprint::from_bytes(&bytes)
        });
        let region_hashes: Vec<_> = region_hashes.collect();
        if region_hashes.is_empty() {
            return Self::Ungrouped;
        }
        let size_delta = (
            actual_size.width.wrapping_sub(baseline_size.width),
            actual_size.height.wrapping_sub(baseline_size.height),
        );
        let shifts: BTreeSet<_> = difference.moved.iter().map(|moved| moved.offset_y).collect();
        Self::Known(Fingerprint::from_json(&(region_hashes, size_delta, shifts)))
    }
}

fn hash_causes(change: &Change) -> Option<Fingerprint> {
    let explained_regions: BTreeSet<_> = change.causes.iter().flat_map(|cause| &cause.regions).collect();
    let region_count = change.difference.regions.len();
    (region_count > 0 && (0..region_count).all(|index| explained_regions.contains(&index)))
        .then(|| Fingerprint::from_json(&change.causes.iter().map(get_edit_key).collect::<BTreeSet<_>>()))
}

/// Causes from one stylesheet line have the same key, whichever element they affect on each page.
fn get_edit_key(cause: &Cause) -> [Option<&String>; 4] {
    match (&cause.source, &cause.property) {
        (Some(source), Some(property)) => [Some(source), Some(property), cause.before.as_ref(), cause.after.as_ref()],
        _ => [Some(&cause.message), None, cause.before.as_ref(), cause.after.as_ref()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Region;

    /// The signature of a white image in which each `(x, y, red)` of `changed_pixels` has a lower red channel.
    fn compute_signature(changed_pixels: &[(u32, u32, u8)]) -> ChangeSignature {
        let size = Size { width: 40, height: 40 };
        let red = |x, y| changed_pixels.iter().find(|entry| (entry.0, entry.1) == (x, y)).map_or(255, |entry| entry.2);
        let (baseline, actual) =
            (Image::from_fn(size, |_, _| [255; 4]), Image::from_fn(size, |x, y| [red(x, y), 255, 255, 255]));
        let regions = changed_pixels
            .iter()
            .map(|&(x, y, _)| Region { x: x / 8 * 8, y: y / 8 * 8, width: 8, height: 8 })
            .collect();
        let difference = Difference { baseline_size: size, actual_size: size, metrics: None, regions, moved: vec![] };
        ChangeSignature::from_pixels(&baseline, &actual, &difference)
    }

    #[test]
    fn the_signature_ignores_the_position_of_a_change() {
        assert_eq!(compute_signature(&[(3, 3, 0)]), compute_signature(&[(21, 30, 0)]));
    }

    #[test]
    fn the_signature_depends_on_the_color_of_a_change() {
        assert_ne!(compute_signature(&[(3, 3, 0)]), compute_signature(&[(3, 3, 1)]));
    }

    #[test]
    fn an_additional_change_gives_another_signature() {
        assert_ne!(compute_signature(&[(3, 3, 0)]), compute_signature(&[(3, 3, 0), (21, 30, 0)]));
    }

    #[test]
    fn a_capture_with_no_changed_region_is_ungrouped() {
        assert_eq!(compute_signature(&[]), ChangeSignature::Ungrouped);
    }
}
