//! Tests against a corpus of real stories and screenshots that is not part of this repository.
//! `scripts/corpus DIRECTORY` runs them.

mod pairs;
mod stories;

use std::path::PathBuf;

/// Resolves `path` against the corpus directory, `RETAKE_CORPUS`.
fn get_corpus_path(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("RETAKE_CORPUS").expect("RETAKE_CORPUS must be set to the corpus directory"))
        .join(path)
}
