//! The files of one baseline, which are always written together.

use std::path::PathBuf;

use miette::{Result, miette};

use crate::{
    compare::{Image, is_identical},
    model::{BaselinePart, BaselineParts, ContentHashes, Fingerprint},
    store::transaction::FileContents,
    sys::fs::files::{self, MAX_DATA_BYTES, ignore_not_found},
};

/// The screenshot, aria snapshot and page snapshot of one capture.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Snapshot {
    pub png: Vec<u8>,
    pub aria: Option<String>,
    /// The serialized page snapshot, used to explain a later change.
    pub page: Option<Vec<u8>>,
}

impl Snapshot {
    /// Whether `self` has an aria snapshot and that of `later` is different or absent.
    pub(crate) fn has_aria_change(&self, later: &Self) -> bool {
        let [before, after] =
            [self, later].map(|snapshot| snapshot.aria.as_deref().map(Fingerprint::from_normalized_text));
        before.is_some() && before != after
    }

    pub fn compute_hashes(&self) -> ContentHashes {
        compute_content_hashes(&self.png, self.aria.as_deref())
    }
}

fn compute_content_hashes(png: &[u8], aria: Option<&str>) -> ContentHashes {
    ContentHashes { image: Fingerprint::from_bytes(png), aria: aria.map(Fingerprint::from_normalized_text) }
}

#[derive(Debug)]
pub struct Baseline {
    /// The image's path.
    pub path: PathBuf,
    pub snapshot: Snapshot,
}

/// The contents of an existing or proposed baseline.
#[derive(Debug, Clone)]
pub(crate) struct BaselineEntry {
    pub hashes: ContentHashes,
    pub parts: BaselineParts<FileContents>,
}

impl BaselineEntry {
    pub(crate) fn from_snapshot(snapshot: Snapshot) -> Self {
        let (hashes, mut parts) = (snapshot.compute_hashes(), BaselineParts::default());
        parts.set(BaselinePart::Image, Some(FileContents::from_bytes(snapshot.png)));
        parts.set(BaselinePart::Aria, snapshot.aria.map(String::into_bytes).map(FileContents::from_bytes));
        parts.set(BaselinePart::PageSnapshot, snapshot.page.map(FileContents::from_bytes));
        Self { hashes, parts }
    }

    /// Reads each part from the file that `get_path` returns, if it exists. Returns `None` if there is no image.
    pub(crate) fn read_files(get_path: impl Fn(BaselinePart) -> Option<PathBuf>) -> Result<Option<Self>> {
        let Some(image_path) = get_path(BaselinePart::Image) else { return Ok(None) };
        let Some(png) = ignore_not_found(files::read_bytes(&image_path, MAX_DATA_BYTES))? else { return Ok(None) };
        let aria = get_path(BaselinePart::Aria)
            .map_or(Ok(None), |path| ignore_not_found(files::read_text(&path, MAX_DATA_BYTES)))?;
        let (hashes, mut parts) = (compute_content_hashes(&png, aria.as_deref()), BaselineParts::default());
        for part in BaselinePart::ALL {
            let contents = match part {
                BaselinePart::Image => Some(FileContents::from_hashed_file(image_path.clone(), hashes.image)),
                _ => get_path(part).map_or(Ok(None), FileContents::from_file)?,
            };
            parts.set(part, contents);
        }
        Ok(Some(Self { hashes, parts }))
    }

    pub(crate) fn with_committed_hash(mut self, committed_hash: String) -> Self {
        self.parts.set(BaselinePart::CommittedHash, Some(FileContents::from_bytes(committed_hash.into_bytes())));
        self
    }

    pub(crate) fn decode_image(&self) -> Result<Image> {
        let contents = self.parts.get(BaselinePart::Image).ok_or_else(|| miette!("the image is missing"))?;
        Image::decode_png(&contents.read_bytes()?).map_err(|error| miette!("{error}"))
    }

    /// Whether either entry could replace the other without changing any verdict.
    pub(crate) fn is_equivalent(&self, other: &Self) -> bool {
        let has_same_pixels =
            || matches!((self.decode_image(), other.decode_image()), (Ok(a), Ok(b)) if is_identical(&a, &b));
        self.hashes.aria == other.hashes.aria && (self.hashes.image == other.hashes.image || has_same_pixels())
    }
}
