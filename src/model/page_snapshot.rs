//! A snapshot of a page's elements and styles at capture time, used to explain later pixel changes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

/// Maps property names to values.
pub(crate) type PropertyMap = BTreeMap<String, String>;

/// The elements in and near a capture. It contains no host or port, and no content from masked elements or
/// password fields.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
pub struct PageSnapshot {
    /// The left, top, right and bottom of the area whose elements were recorded, in capture coordinates.
    #[serde(rename = "reach")]
    pub recorded_area: [i64; 4],
    /// Every recorded property, with the value that applies unless a node's style overrides it.
    #[serde(rename = "usual")]
    pub default_values: PropertyMap,
    /// The properties that default to the parent's value instead.
    pub inherited: Vec<String>,
    /// The root element's custom properties.
    pub variables: PropertyMap,
    /// Keyed by a name derived from each style's values.
    pub styles: BTreeMap<String, PropertyMap>,
    /// In document order, so each node follows its parent.
    pub nodes: Vec<PageNode>,
}

/// An element or a pseudo-element.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PageNode {
    pub depth: usize,
    /// Such as `div` or `::before`.
    pub tag: String,
    #[serde(skip_serializing_if = "is_default")]
    pub id: String,
    #[serde(skip_serializing_if = "is_default")]
    pub class: String,
    /// Set only for roles that are useful in describing an element.
    #[serde(skip_serializing_if = "is_default")]
    pub role: String,
    /// The accessible name, if it differs from the element's text.
    #[serde(skip_serializing_if = "is_default")]
    pub label: String,
    /// The text of the element's direct text children.
    #[serde(skip_serializing_if = "is_default")]
    pub text: String,
    /// Other rendered state, such as a field's `value` or an image's `src`.
    #[serde(rename = "facts", skip_serializing_if = "is_default")]
    pub attributes: PropertyMap,
    /// Left, top, width and height. The position is relative to the parent, so that a layout shift changes few
    /// lines of the file. The root's position is relative to the capture's origin.
    #[serde(rename = "box")]
    pub bounds: [i32; 4],
    #[serde(skip_serializing_if = "is_default")]
    pub style: String,
    /// The element has `display: none`. Its content is omitted.
    #[serde(skip_serializing_if = "is_default")]
    pub hidden: bool,
    /// The element is masked. Everything except `tag` and `bounds` is omitted.
    #[serde(skip_serializing_if = "is_default")]
    pub masked: bool,
    /// The element has more children outside `recorded_area`.
    #[serde(rename = "cut", skip_serializing_if = "is_default")]
    pub is_truncated: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Debug, thiserror::Error, miette::Diagnostic)]
pub enum PageSnapshotError {
    #[error("the page snapshot is truncated or corrupt ({0}); restore it from git, or delete it")]
    Corrupt(#[from] serde_json::Error),
    #[error("the page snapshot has version {0}, but this Retake reads version {VERSION}; update Retake")]
    UnsupportedVersion(u32),
}

impl PageSnapshot {
    /// Parses the contents of a `.page.json` file.
    pub fn parse(bytes: &[u8]) -> Result<Self, PageSnapshotError> {
        Self::validate(bytes)?;
        Ok(serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0)?)
    }

    /// Checks that `bytes` is complete JSON with the supported version. Much faster than [`Self::parse`].
    pub(crate) fn validate(bytes: &[u8]) -> Result<(), PageSnapshotError> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        match serde_json::from_str::<Header>(&encoding_rs::UTF_8.decode(bytes).0)?.version {
            VERSION => Ok(()),
            version => Err(PageSnapshotError::UnsupportedVersion(version)),
        }
    }

    /// Applies `redact_text` to every string that came from the page.
    pub(crate) fn redact(&mut self, redact_text: impl Fn(&str) -> String) {
        let node_strings = self.nodes.iter_mut().flat_map(|PageNode { id, class, label, text, attributes, .. }| {
            [id, class, label, text].into_iter().chain(attributes.values_mut())
        });
        let style_strings = self.styles.values_mut().chain([&mut self.variables]).flat_map(PropertyMap::values_mut);
        node_strings.chain(style_strings).filter(|text| !text.is_empty()).for_each(|text| *text = redact_text(text));
    }

    /// Serializes to JSON with one line per style and node, so that diffs stay small.
    pub fn to_bytes(&self) -> Vec<u8> {
        fn to_json(value: &impl Serialize) -> String {
            serde_json::to_string(value).expect("a page snapshot is serializable")
        }
        let styles: Vec<_> =
            self.styles.iter().map(|(name, values)| format!("{}:{}", to_json(name), to_json(values))).collect();
        let nodes: Vec<_> = self.nodes.iter().map(to_json).collect();
        let fields = [
            ("version", to_json(&VERSION)),
            ("reach", to_json(&self.recorded_area)),
            ("usual", to_json(&self.default_values)),
            ("inherited", to_json(&self.inherited)),
            ("variables", to_json(&self.variables)),
            ("styles", format!("{{\n{}\n}}", styles.join(",\n"))),
            ("nodes", format!("[\n{}\n]", nodes.join(",\n"))),
        ];
        format!("{{\n{}\n}}\n", fields.map(|(name, value)| format!("\"{name}\":{value}")).join(",\n")).into_bytes()
    }
}

/// A query for the CSS rule that sets `property` on a node of the live page's latest snapshot.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct StyleQuery {
    /// An index into [`PageSnapshot::nodes`].
    pub node_index: usize,
    /// The node's tag, if it is a pseudo-element.
    pub pseudo_element: Option<String>,
    pub property: String,
    /// The custom properties that changed. If the rule uses one, the query returns that property's definition.
    pub variables: Vec<String>,
}

/// The result of a [`StyleQuery`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct StyleSource {
    /// The rule's selector that matched.
    pub selector: String,
    /// Formatted as `path:line`.
    pub location: Option<String>,
}
