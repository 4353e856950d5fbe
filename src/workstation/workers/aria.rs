//! Reads and diffs a capture's aria snapshots.

use similar::ChangeTag;

use crate::{artifacts::ArtifactFile, explain::diff_aria_snapshots, workstation::model::AriaPair};

/// The lines of the diff, or the error from reading a snapshot.
pub(crate) type AriaDiff = Result<Vec<(ChangeTag, String)>, String>;

/// A snapshot that has no file counts as empty.
pub(crate) fn diff_aria_files(pair: &AriaPair) -> AriaDiff {
    let [before, after] = pair.each_ref().map(|file| file.as_ref().map_or(Ok(String::new()), ArtifactFile::read_text));
    Ok(diff_aria_snapshots(&before?, &after?))
}
