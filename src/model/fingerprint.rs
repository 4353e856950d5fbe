//! Content hashes.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The hash of a file's bytes. Decisions refer to files by hash, not by path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint(blake3::Hash);

impl Fingerprint {
    pub(crate) fn from_bytes(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes))
    }

    /// Hashes an aria snapshot, ignoring line endings and trailing whitespace, which git and editors may change.
    pub(crate) fn from_normalized_text(text: &str) -> Self {
        Self::from_bytes(text.replace("\r\n", "\n").trim_end().as_bytes())
    }

    pub(crate) fn from_json(value: &impl Serialize) -> Self {
        Self::from_bytes(&serde_json::to_vec(value).expect("the value is serializable"))
    }

    /// The first `digit_count` hex digits, for use in a name or a message.
    pub(crate) fn to_short_hex(self, digit_count: usize) -> String {
        self.0.to_hex()[..digit_count].to_owned()
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Fingerprint {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Fingerprint {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Self).map_err(serde::de::Error::custom)
    }
}
