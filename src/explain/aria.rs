//! Computes the line diff of two aria snapshots.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use crate::diagnostics::sanitize_line;

const CONTEXT_LINES: usize = 4;
/// After this timeout, the diff is still correct but may not be minimal.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);

/// Returns the changed lines with `CONTEXT_LINES` of context, or all lines if none changed.
pub(crate) fn diff_aria_snapshots(before: &str, after: &str) -> Vec<(ChangeTag, String)> {
    let [before, after] = [before, after].map(|text| text.trim_end().lines().collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_slices(&before, &after);
    let to_line = |change: similar::Change<&str>| (change.tag(), sanitize_line(change.value().trim_end()));
    let hunks = diff.grouped_ops(CONTEXT_LINES);
    if hunks.is_empty() {
        return diff.iter_all_changes().map(to_line).collect();
    }
    let hunks = hunks.iter().map(|hunk| hunk.iter().flat_map(|op| diff.iter_changes(op)).map(to_line).collect());
    hunks.collect::<Vec<Vec<_>>>().join(&(ChangeTag::Equal, "⋯".to_owned()))
}
