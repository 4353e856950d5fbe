//! Names used as path components. Each is validated on construction, which prevents path traversal.

use std::{fmt, str::FromStr, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::fingerprint::Fingerprint;

/// File systems allow 255 bytes, and a baseline's file name joins two names and a suffix.
const MAX_NAME_BYTES: usize = 160;
const MAX_BREAKPOINT_BYTES: usize = 40;

/// An invalid name, with the rule that it violates.
#[derive(Debug, thiserror::Error, miette::Diagnostic)]
#[error("`{}` is not a valid {kind}: use {rule}", crate::diagnostics::sanitize_line(.name))]
pub struct InvalidName {
    name: String,
    kind: &'static str,
    rule: &'static str,
}

macro_rules! name_type {
    ($(#[$meta:meta])* $name:ident, $kind:literal, $rule:literal, $is_valid:expr) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(try_from = "String")]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = InvalidName;

            fn from_str(name: &str) -> Result<Self, InvalidName> {
                if $is_valid(name) {
                    Ok(Self(name.into()))
                } else {
                    Err(InvalidName { name: name.into(), kind: $kind, rule: $rule })
                }
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidName;

            fn try_from(name: String) -> Result<Self, InvalidName> {
                name.parse()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

name_type!(
    /// An action's unique name, in lowercase kebab-case.
    ActionName,
    "action name",
    "up to 160 lower-case letters, digits and hyphens, as in `open-login`",
    |name: &str| is_valid_name(name, MAX_NAME_BYTES, |c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
);

name_type!(
    /// A viewport's name, such as `desktop`.
    BreakpointName,
    "breakpoint name",
    "up to 40 letters, digits, hyphens and underscores, as in `wide-desktop`",
    is_valid_breakpoint_name
);

name_type!(
    /// A variant's name, which is part of the names of its baselines. Stored formats call it `breakpoint`.
    VariantName,
    "breakpoint name",
    "up to 40 letters, digits, hyphens and underscores, as in `wide-desktop`",
    is_valid_breakpoint_name
);

impl From<BreakpointName> for VariantName {
    fn from(breakpoint: BreakpointName) -> Self {
        Self(breakpoint.0)
    }
}

name_type!(
    /// A story's file name without `.json`.
    StoryName,
    "story file name",
    "up to 160 bytes with no leading dot, slash or control character",
    |name: &str| !name.starts_with('.')
        && is_valid_name(name, MAX_NAME_BYTES, |c| !c.is_control() && c != '/' && c != '\\')
);

name_type!(
    /// The directory name of one action's recording.
    RecordingName,
    "recording name",
    "up to 160 letters, digits and hyphens",
    |name: &str| is_valid_name(name, MAX_NAME_BYTES, |c| c.is_ascii_alphanumeric() || c == '-')
);

impl RecordingName {
    /// The hash distinguishes cases whose sanitized labels are equal, even across machines.
    pub fn new(cell_id: &str, process_id: u32, sequence: u32) -> Self {
        const MAX_LABEL_CHARS: usize = 100;
        let label: String =
            cell_id.replace(|c: char| !c.is_ascii_alphanumeric(), "-").chars().take(MAX_LABEL_CHARS).collect();
        let hash = Fingerprint::from_bytes(cell_id.as_bytes()).to_short_hex(8);
        Self(format!("{label}-{hash}-pid{process_id}-{sequence:03}").into())
    }
}

fn is_valid_breakpoint_name(name: &str) -> bool {
    is_valid_name(name, MAX_BREAKPOINT_BYTES, |c| c.is_alphanumeric() || c == '-' || c == '_')
}

fn is_valid_name(name: &str, max_bytes: usize, is_allowed: fn(char) -> bool) -> bool {
    (1..=max_bytes).contains(&name.len()) && name.chars().all(is_allowed)
}

impl StoryName {
    /// The story's file name, as `results.json` gives it.
    pub fn file_name(&self) -> String {
        format!("{self}.json")
    }
}

/// Normalizes case and Unicode composition, so that names which some file systems treat as equal compare equal.
pub(crate) fn normalize_name(name: &str) -> String {
    name.to_lowercase().nfc().collect()
}
