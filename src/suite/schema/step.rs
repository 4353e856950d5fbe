//! The schema of an action's steps.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::hint::Hint;

/// The maximum duration of a `wait` step.
pub(crate) const MAX_WAIT_MS: u64 = 5000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase", deny_unknown_fields)]
pub enum Step {
    /// Navigates to a path in the app.
    Navigate {
        /// Starts with `/`.
        path: String,
        #[serde(default)]
        wait_until: WaitUntil,
    },
    /// Clicks an element once it is visible, enabled, stable and not covered.
    Click { hint: Hint },
    /// Replaces a field's value.
    Input { hint: Hint, value: String },
    /// Presses one key or combination, such as `Enter` or `Ctrl+K`.
    Type { value: String },
    /// Scrolls with the mouse wheel.
    Scroll {
        direction: Direction,
        /// In pixels.
        #[serde(default = "default_scroll")]
        amount: f64,
    },
    /// Mocks matching requests for the rest of the story.
    Intercept {
        /// A URL glob.
        pattern: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        method: Option<String>,
        respond: MockResponse,
    },
    /// Waits until an element is visible.
    WaitFor { hint: Hint },
    /// Requires an element to exist now.
    Read { hint: Hint },
    /// Waits for `ms` milliseconds.
    Wait {
        #[schemars(range(max = MAX_WAIT_MS))]
        ms: u64,
    },
    /// Moves the pointer over an element.
    Hover { hint: Hint },
    /// Selects an option of a `<select>` by its value or label.
    Select { hint: Hint, value: String },
    /// Sets the files of a file input.
    Upload {
        hint: Hint,
        /// Relative to the config file.
        files: Vec<String>,
    },
    /// Drags one element onto another.
    Drag { hint: Hint, to: Hint },
    /// Waits for a Storybook story to render and run its play function. Retake adds this step; action files cannot.
    #[serde(skip_deserializing)]
    #[schemars(skip)]
    Storybook,
}

fn default_scroll() -> f64 {
    600.0
}

/// The load state at which a navigation is complete.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum WaitUntil {
    #[default]
    Load,
    DomContentLoaded,
    NetworkIdle,
    Commit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Up,
    Down,
}

/// A mock's response.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MockResponse {
    #[schemars(range(min = 100, max = 599))]
    pub status: u16,
    /// Sent as JSON.
    #[serde(default, deserialize_with = "deserialize_some", skip_serializing_if = "Option::is_none")]
    pub body: Option<Value>,
}

/// Distinguishes `"body": null` from an absent `body`.
fn deserialize_some<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl Step {
    /// The hint for the element that the step targets.
    pub fn hint(&self) -> Option<&Hint> {
        match self {
            Self::Click { hint }
            | Self::Input { hint, .. }
            | Self::WaitFor { hint }
            | Self::Read { hint }
            | Self::Hover { hint }
            | Self::Select { hint, .. }
            | Self::Upload { hint, .. }
            | Self::Drag { hint, .. } => Some(hint),
            Self::Navigate { .. }
            | Self::Type { .. }
            | Self::Scroll { .. }
            | Self::Intercept { .. }
            | Self::Storybook
            | Self::Wait { .. } => None,
        }
    }

    /// The strings in which parameters are substituted.
    pub(crate) fn strings_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Navigate { path: text, .. } | Self::Type { value: text } => vec![text],
            Self::Click { hint } | Self::WaitFor { hint } | Self::Read { hint } | Self::Hover { hint } => {
                hint.strings_mut().collect()
            }
            Self::Input { hint, value } | Self::Select { hint, value } => hint.strings_mut().chain([value]).collect(),
            Self::Upload { hint, files } => hint.strings_mut().chain(files).collect(),
            Self::Drag { hint, to } => hint.strings_mut().chain(to.strings_mut()).collect(),
            Self::Intercept { pattern, method, respond } => {
                let body = respond.body.iter_mut().flat_map(collect_json_strings);
                [pattern].into_iter().chain(method).chain(body).collect()
            }
            Self::Scroll { .. } | Self::Wait { .. } | Self::Storybook => Vec::new(),
        }
    }
}

/// Collects every string in `value`, excluding object keys.
pub(crate) fn collect_json_strings(value: &mut Value) -> Vec<&mut String> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter_mut().flat_map(collect_json_strings).collect(),
        Value::Object(fields) => fields.values_mut().flat_map(collect_json_strings).collect(),
        _ => Vec::new(),
    }
}

/// Describes the step. The `value` of an `input` step is omitted, since it may be a password.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Navigate { path, .. } => write!(f, "navigate to {path}"),
            Self::Click { hint } => write!(f, "click {hint}"),
            Self::Input { hint, .. } => write!(f, "input into {hint}"),
            Self::Type { value } => write!(f, "type {value}"),
            Self::Scroll { direction: Direction::Up, amount } => write!(f, "scroll up {amount} px"),
            Self::Scroll { direction: Direction::Down, amount } => write!(f, "scroll down {amount} px"),
            Self::Intercept { pattern, .. } => write!(f, "intercept {pattern}"),
            Self::WaitFor { hint } => write!(f, "wait for {hint}"),
            Self::Read { hint } => write!(f, "read {hint}"),
            Self::Wait { ms } => write!(f, "wait {ms} ms"),
            Self::Storybook => write!(f, "render and play the Storybook story"),
            Self::Hover { hint } => write!(f, "hover over {hint}"),
            Self::Select { hint, value } => write!(f, "select \"{value}\" in {hint}"),
            Self::Upload { hint, .. } => write!(f, "upload to {hint}"),
            Self::Drag { hint, to } => write!(f, "drag {hint} to {to}"),
        }
    }
}
