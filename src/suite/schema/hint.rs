//! Hints, which identify the element that a step targets.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Identifies an element. If several keys are set, `role` (with `text` as its accessible name) is used first, then
/// `selector`, then `text`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hint {
    /// An ARIA role, such as `button`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// A case-insensitive substring of the element's text or accessible name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// A selector in Playwright's syntax.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selector: Option<String>,
    /// The landmark in which a match is preferred.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub position: Option<Position>,
    /// A position, for canvases: relative to the top left of the element that the other keys identify, or else of
    /// the viewport.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub point: Option<Point>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Position {
    Header,
    Main,
    Footer,
    Modal,
}

/// A position in CSS pixels.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

impl Hint {
    pub fn from_selector(selector: impl Into<String>) -> Self {
        Self { selector: Some(selector.into()), ..Self::default() }
    }

    /// Formats `hints` as alternatives joined by "or".
    pub(crate) fn format_alternatives(hints: &[Self]) -> String {
        hints.iter().map(Self::to_string).collect::<Vec<_>>().join(" or ")
    }

    /// Whether `role`, `selector` or `text` is set.
    pub(crate) fn has_element_key(&self) -> bool {
        self.role.is_some() || self.selector.is_some() || self.text.is_some()
    }

    /// The strings in which parameters are substituted.
    pub(crate) fn strings_mut(&mut self) -> impl Iterator<Item = &mut String> {
        [&mut self.role, &mut self.text, &mut self.selector].into_iter().flatten()
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Point { x, y }) = self.point {
            write!(f, "point {x}, {y}{}", if self.has_element_key() { " of " } else { "" })?;
        }
        match (&self.role, &self.selector, &self.text) {
            (Some(role), _, Some(text)) => write!(f, "{role} \"{text}\""),
            (Some(role), _, None) => f.write_str(role),
            (None, Some(selector), _) => write!(f, "`{selector}`"),
            (None, None, Some(text)) => write!(f, "text \"{text}\""),
            (None, None, None) => Ok(()),
        }
    }
}
