//! References to the files of a capture. Reading one verifies its location and its hash.

use std::path::{Path, PathBuf};

use crate::{
    compare::Image,
    model::{BaselinePart, Fingerprint},
    sys::fs::files::{self, PathContext},
};

/// The files of one capture or baseline.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CaptureFiles {
    pub image: ArtifactFile,
    pub aria: Option<ArtifactFile>,
    /// The file does not exist if no page snapshot was taken.
    pub page_snapshot: Option<ArtifactFile>,
}

impl CaptureFiles {
    /// Returns the file that becomes `part` of the baseline when the capture is approved.
    pub(crate) fn get_file(&self, part: BaselinePart) -> Option<&ArtifactFile> {
        match part {
            BaselinePart::Image => Some(&self.image),
            BaselinePart::Aria => self.aria.as_ref(),
            BaselinePart::PageSnapshot => self.page_snapshot.as_ref(),
            BaselinePart::CommittedHash => None,
        }
    }
}

/// One version of a file.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ArtifactFile {
    /// The directory that must contain the file, after symbolic links and `..` are resolved.
    pub root_directory: PathBuf,
    pub path: PathBuf,
    /// The hash that a decision applies to. Reading fails if the file has a different hash.
    pub expected_hash: Option<Fingerprint>,
    /// Distinguishes the versions of a file whose hash is unknown.
    pub version: i128,
}

impl ArtifactFile {
    /// Returns the canonical path, or an error if it is outside `root_directory`.
    pub fn resolve_path(&self) -> Result<PathBuf, String> {
        let canonicalize = |path: &Path| path.canonicalize().with_path("read", path).map_err(|error| error.to_string());
        let path = canonicalize(&self.path)?;
        if !path.starts_with(canonicalize(&self.root_directory)?) {
            return Err(format!(
                "{} resolves to a path outside {}",
                self.path.display(),
                self.root_directory.display()
            ));
        }
        Ok(path)
    }

    /// Reads the file as an aria snapshot.
    pub fn read_text(&self) -> Result<String, String> {
        let text = files::read_text(&self.resolve_path()?, files::MAX_DATA_BYTES).map_err(|error| error.to_string())?;
        self.verify_hash(|| Fingerprint::from_normalized_text(&text))?;
        Ok(text)
    }

    pub(crate) fn decode_image(&self) -> Result<Image, String> {
        let bytes =
            files::read_bytes(&self.resolve_path()?, files::MAX_DATA_BYTES).map_err(|error| error.to_string())?;
        self.verify_hash(|| Fingerprint::from_bytes(&bytes))?;
        Image::decode_png(&bytes).map_err(|error| format!("{}: {error}", self.path.display()))
    }

    fn verify_hash(&self, compute_hash: impl FnOnce() -> Fingerprint) -> Result<(), String> {
        match self.expected_hash.is_none_or(|expected| expected == compute_hash()) {
            true => Ok(()),
            false => Err(format!("{} has changed since it was compared", self.path.display())),
        }
    }
}
