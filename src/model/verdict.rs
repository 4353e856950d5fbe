//! Comparison results and review decisions.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::geometry::{Region, Size};

/// The state of an action or a story, ordered from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    New,
    Changed,
    Skipped,
    Failed,
}

impl Status {
    /// Whether the action failed, or was skipped because of an earlier failure.
    pub(crate) fn is_failure(self) -> bool {
        self >= Self::Skipped
    }

    /// A symbol that distinguishes the statuses without color.
    pub(crate) fn symbol(self) -> char {
        match self {
            Self::Pass => '✓',
            Self::New => '+',
            Self::Changed => '~',
            Self::Skipped => '-',
            Self::Failed => '✗',
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::New => "new",
            Self::Changed => "changed",
            Self::Skipped => "skipped",
            Self::Failed => "failed",
        })
    }
}

/// Content that changed only its position.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct MovedRegion {
    /// Its bounds in the actual image.
    #[serde(flatten)]
    pub region: Region,
    /// The vertical offset in pixels; negative is up.
    #[serde(rename = "by")]
    pub offset_y: i32,
}

/// Difference metrics for two images of the same size.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metrics {
    pub diff_pixels: u64,
    pub diff_ratio: f64,
    pub ssim_score: f64,
}

impl Metrics {
    pub const IDENTICAL: Self = Self { diff_pixels: 0, diff_ratio: 0.0, ssim_score: 1.0 };
}

/// An action's `diff` settings.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Thresholds {
    /// The minimum mean SSIM that passes. Below 0.99, the verdict depends only on the image size and this mean.
    #[schemars(range(min = 0, max = 1))]
    pub ssim_threshold: f64,
    /// The color distance at which a pixel is counted in `diffPixels`.
    #[schemars(range(min = 0, max = 1))]
    pub pixel_threshold: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { ssim_threshold: 0.99, pixel_threshold: 0.1 }
    }
}

/// How a changed image differs from its baseline.
#[derive(Debug, Clone, PartialEq)]
pub struct Difference {
    pub baseline_size: Size,
    pub actual_size: Size,
    /// `None` if the sizes differ.
    pub metrics: Option<Metrics>,
    /// The bounding boxes of the changes in the actual image, from top to bottom.
    pub regions: Vec<Region>,
    pub moved: Vec<MovedRegion>,
}

impl Difference {
    /// The smallest size that contains both images.
    pub(crate) fn canvas_size(&self) -> Size {
        self.baseline_size.union(self.actual_size)
    }
}

/// One edit that explains a change.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cause {
    /// The full description, such as `link "Docs": color #007bff → #d63384`.
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub element: Option<String>,
    /// A CSS property, or `text`, `added` or `removed`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub property: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// The stylesheet and line that set the new value, as `path:line`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The indices of the capture's regions that this edit accounts for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub regions: Vec<usize>,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.source.iter().try_for_each(|source| write!(f, " ({source})"))
    }
}

/// The element that prevented a page from stabilizing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Flake {
    /// A readable description of the unstable element.
    pub element: String,
    /// A selector that would mask the element, if one is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mask: Option<String>,
}

impl fmt::Display for Flake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is unstable", self.element)?;
        let mask = self.mask.as_deref().map(|selector| serde_json::json!([{ "selector": selector }]));
        mask.iter().try_for_each(|mask| write!(f, "; to mask it, add \"mask\": {mask} to the action"))
    }
}

/// The details of a capture that differs from its baseline.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub difference: Difference,
    /// Most likely first.
    pub causes: Vec<Cause>,
    pub flake: Option<Flake>,
}

impl Change {
    /// Describes a mismatch other than changed pixels: an unstable page or a different image size.
    pub(crate) fn describe_mismatch(&self) -> Option<String> {
        let Difference { baseline_size, actual_size, .. } = self.difference;
        let size_message =
            (baseline_size != actual_size).then(|| format!("the size changed from {baseline_size} to {actual_size}"));
        self.flake.as_ref().map(|flake| format!("flaky: {flake}")).or(size_message)
    }
}

/// The result of comparing a capture with its baseline.
#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Pass(Metrics),
    /// No baseline existed. If `recorded` is true, the run wrote this capture as the baseline.
    New {
        recorded: bool,
    },
    Changed(Box<Change>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Approved,
    Rejected,
}

/// A reviewer's decision, with an optional note.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    pub decision: Decision,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}
