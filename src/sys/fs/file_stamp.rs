//! Uses a file's metadata to identify the file and to detect modifications.

use std::{fs::Metadata, os::unix::fs::MetadataExt};

/// The device and inode numbers, which are the same for every path to one file or directory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct FileIdentity(u64, u64);

/// Changes when a file is written or replaced, even by a tool that preserves its modification time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct FileStamp {
    pub identity: FileIdentity,
    size_bytes: u64,
    ctime: (i64, i64),
}

impl FileStamp {
    pub(crate) fn from_metadata(metadata: &Metadata) -> Self {
        let identity = FileIdentity(metadata.dev(), metadata.ino());
        Self { identity, size_bytes: metadata.len(), ctime: (metadata.ctime(), metadata.ctime_nsec()) }
    }
}
