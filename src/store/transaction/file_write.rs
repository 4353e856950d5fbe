//! A pending write or removal of one file, with its content hashes before and after.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
    sync::Arc,
};

use miette::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::{
    config::Config,
    model::Fingerprint,
    sys::fs::files::{self, MAX_DATA_BYTES, ignore_not_found},
};

/// A file's contents, in memory or on disk. Contents on disk are verified against `fingerprint` when read.
#[derive(Debug, Clone)]
pub(crate) struct FileContents {
    pub fingerprint: Fingerprint,
    location: ContentLocation,
}

#[derive(Debug, Clone)]
enum ContentLocation {
    Memory(Arc<Vec<u8>>),
    File(PathBuf),
}

impl FileContents {
    pub(crate) fn from_bytes(bytes: Vec<u8>) -> Self {
        Self { fingerprint: Fingerprint::from_bytes(&bytes), location: ContentLocation::Memory(bytes.into()) }
    }

    pub(crate) fn from_hashed_file(path: PathBuf, fingerprint: Fingerprint) -> Self {
        Self { fingerprint, location: ContentLocation::File(path) }
    }

    /// Hashes the current contents of `path`. Returns `None` if the file does not exist.
    pub(crate) fn from_file(path: PathBuf) -> Result<Option<Self>> {
        Ok(hash_file(&path)?.map(|fingerprint| Self::from_hashed_file(path, fingerprint)))
    }

    pub(crate) fn read_bytes(&self) -> Result<Cow<'_, [u8]>> {
        match &self.location {
            ContentLocation::Memory(bytes) => Ok(Cow::Borrowed(bytes)),
            ContentLocation::File(path) => {
                let bytes = files::read_bytes(path, MAX_DATA_BYTES)?;
                ensure!(
                    Fingerprint::from_bytes(&bytes) == self.fingerprint,
                    "{} changed while it was being read",
                    path.display()
                );
                Ok(Cow::Owned(bytes))
            }
        }
    }
}

pub(crate) fn hash_file(path: &Path) -> Result<Option<Fingerprint>> {
    Ok(ignore_not_found(files::read_bytes(path, MAX_DATA_BYTES))?.map(|bytes| Fingerprint::from_bytes(&bytes)))
}

#[derive(Debug, Clone)]
pub(crate) struct FileWrite {
    pub path: PathBuf,
    pub before: Option<Fingerprint>,
    pub after: Option<FileContents>,
}

impl FileWrite {
    pub(crate) fn new(path: PathBuf, after: Option<FileContents>) -> Result<Self> {
        Ok(Self { before: hash_file(&path)?, path, after })
    }

    pub(crate) fn to_change(&self, config: &Config) -> FileChange {
        let after = self.after.as_ref().map(|contents| contents.fingerprint);
        FileChange { path: config.to_relative_path(&self.path).to_owned(), before: self.before, after }
    }
}

/// The serialized form of a [`FileWrite`]. `path` is relative to the project root, so that the project can be moved.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct FileChange {
    pub path: PathBuf,
    pub before: Option<Fingerprint>,
    pub after: Option<Fingerprint>,
}

impl FileChange {
    pub(crate) fn is_effective(&self) -> bool {
        self.before != self.after
    }
}
