//! The shape of a response: the types at each of its fields, and how two shapes differ.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::{Deserialize, Serialize, de::IntoDeserializer};

use super::field::{self, SegmentKind};
use crate::model::Fingerprint;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ValueKind {
    Array,
    Boolean,
    Date,
    Null,
    Number,
    Object,
    String,
    Token,
    Uuid,
    /// An empty body.
    Empty,
    /// A body that is not JSON.
    Text,
    /// The field is absent from some of the objects at its parent path.
    Missing,
}

impl ValueKind {
    /// Returns the underlying JSON type.
    fn json_type(self) -> Self {
        if matches!(self, Self::Date | Self::Token | Self::Uuid) { Self::String } else { self }
    }
}

/// All kinds observed at one field. Serialized as, for example, `null|string`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct KindSet(pub BTreeSet<ValueKind>);

impl KindSet {
    fn contains(&self, kind: ValueKind) -> bool {
        self.0.contains(&kind)
    }

    fn iter_present(&self) -> impl Iterator<Item = ValueKind> {
        self.0.iter().copied().filter(|kind| *kind != ValueKind::Missing)
    }

    fn json_types(&self) -> BTreeSet<ValueKind> {
        self.iter_present().filter(|kind| *kind != ValueKind::Null).map(ValueKind::json_type).collect()
    }

    /// Whether `current` could result from different data with the same schema: a nullable field may be always null
    /// or never null, and some values of a free-text field may look like dates.
    fn is_compatible_with(&self, current: &Self) -> bool {
        let is_free_text = self.contains(ValueKind::String) && current.contains(ValueKind::String);
        current.iter_present().all(|kind| self.contains(kind) || is_free_text && kind.json_type() == ValueKind::String)
            && (current.json_types().is_empty() || current.json_types() == self.json_types())
    }

    /// Formats the kinds for a finding, without `missing`.
    fn format_present(&self) -> String {
        Self(self.iter_present().collect()).into()
    }
}

impl From<KindSet> for String {
    fn from(kinds: KindSet) -> Self {
        kinds.0.iter().map(|kind| format!("{kind:?}").to_lowercase()).collect::<Vec<_>>().join("|")
    }
}

impl TryFrom<String> for KindSet {
    type Error = serde::de::value::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.split('|').map(|name| ValueKind::deserialize(name.into_deserializer())).collect::<Result<_, _>>().map(Self)
    }
}

/// The kinds at each [`field`] path.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Shape(pub BTreeMap<String, KindSet>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FieldAction {
    Added,
    Removed,
    Changed,
}

/// An entry of a finding's `schemaDiff`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(crate) struct FieldChange {
    pub field: String,
    pub action: FieldAction,
    pub before: String,
    pub after: String,
    /// The field was removed from some, but not all, of the objects that had it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partly: bool,
}

impl fmt::Display for FieldChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { field, before, after, .. } = self;
        match self.action {
            FieldAction::Added => write!(f, "+ {field}: {after}"),
            FieldAction::Removed if self.partly => write!(f, "- {field}: {before} (in some items)"),
            FieldAction::Removed => write!(f, "- {field}: {before}"),
            FieldAction::Changed => write!(f, "~ {field}: {before} -> {after}"),
        }
    }
}

impl Shape {
    /// The shape of a body of `kind` that has no fields.
    pub(crate) fn from_root_kind(kind: ValueKind) -> Self {
        Self([(String::new(), KindSet([kind].into()))].into())
    }

    /// Returns the first 8 hex digits of the shape's hash.
    pub(crate) fn short_hash(&self) -> String {
        Fingerprint::from_json(self).to_short_hex(8)
    }

    pub(crate) fn without_fields(mut self, ignored_fields: &[String]) -> Self {
        self.0.retain(|path, _| !field::is_ignored(path, ignored_fields));
        self
    }

    /// Whether the parent of `path` is an object that lacks that key. Always false for array elements and map values,
    /// since an empty array or map gives no information about their type.
    fn is_field_missing(&self, path: &str) -> bool {
        let is_object = |parent| self.0.get(parent).is_some_and(|kinds| kinds.contains(ValueKind::Object));
        !self.0.contains_key(path)
            && field::split_parent(path)
                .is_some_and(|(parent, segment_kind)| segment_kind == SegmentKind::Key && is_object(parent))
    }

    /// Merges `other` into this shape, as if both bodies were elements of one array.
    pub(crate) fn merge(&mut self, other: &Self) {
        let list_missing_paths = |source: &Self, target: &Self| {
            source.0.keys().filter(|path| target.is_field_missing(path)).cloned().collect::<Vec<_>>()
        };
        for path in [list_missing_paths(self, other), list_missing_paths(other, self)].concat() {
            self.0.entry(path).or_default().0.insert(ValueKind::Missing);
        }
        for (path, kinds) in &other.0 {
            self.0.entry(path.clone()).or_default().0.extend(&kinds.0);
        }
    }

    /// Lists the differences in `current`. An added or removed field is reported once, without its descendants.
    pub(crate) fn diff_fields(&self, current: &Self) -> Vec<FieldChange> {
        let paths: BTreeSet<_> = self.0.keys().chain(current.0.keys()).collect();
        let diff_field = |path: &String| {
            let (action, before, after, partly) = match (self.0.get(path), current.0.get(path)) {
                (Some(old), Some(new)) if !old.is_compatible_with(new) => {
                    (FieldAction::Changed, Some(old), Some(new), false)
                }
                (Some(old), Some(new)) if new.contains(ValueKind::Missing) && !old.contains(ValueKind::Missing) => {
                    (FieldAction::Removed, Some(old), None, true)
                }
                (Some(old), None) if current.is_field_missing(path) => (FieldAction::Removed, Some(old), None, false),
                (None, Some(new)) if self.is_field_missing(path) => (FieldAction::Added, None, Some(new), false),
                _ => return None,
            };
            let [before, after] = [before, after].map(|kinds| kinds.map(KindSet::format_present).unwrap_or_default());
            let field = if path.is_empty() { "(root)" } else { path }.to_owned();
            Some(FieldChange { field, action, before, after, partly })
        };
        paths.into_iter().filter_map(diff_field).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::super::body::BodyReader;
    use super::*;

    fn read_shape(body: &Value) -> Shape {
        BodyReader::default().read_body(body.to_string().as_bytes(), true).unwrap().shape
    }

    fn format_changes(before: Value, after: Value) -> String {
        read_shape(&before)
            .diff_fields(&read_shape(&after))
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(", ")
    }

    #[test]
    fn different_data_with_the_same_schema_is_not_a_change() {
        let cases = [
            (json!({"a": 1, "b": "x"}), json!({"b": "y", "a": 2.5})),
            (json!({"items": [{"a": 1}]}), json!({"items": []})),
            (json!({"items": []}), json!({"items": [{"a": 1}]})),
            (json!({"at": "2026-01-15"}), json!({"at": "2031-12-01T08:00:00.123+01:00"})),
            (json!([{"a": null}, {"a": {"b": 1}}]), json!([{"a": null}])),
            (json!([{"a": null}, {"a": 1}]), json!([{"a": 2}])),
            (json!([{"a": 1}, {}]), json!([{"a": 1}])),
            (json!(["hello"]), json!(["hi", "2026-01-15"])),
            (json!({"17": {"a": 1}}), json!({"18": {"a": 1}, "19": {"a": 1}})),
            (json!({"2026-01-15": 3}), json!({})),
        ];
        for (before, after) in cases {
            assert_eq!(format_changes(before.clone(), after), "", "{before}");
        }
    }

    #[test]
    fn each_change_is_reported_once_at_its_field() {
        let cases = [
            (json!({"user": {"a": 1, "b": {"c": 1}}}), json!({"user": {"a": 1}}), "- user.b: object"),
            (json!({}), json!({"id": "3f2b8c1e-aaaa-4bbb-8ccc-ddddeeeeffff"}), "+ id: uuid"),
            (
                json!({"items": [{"n": 1}]}),
                json!({"items": [{"n": 1}, {"n": "2"}]}),
                "~ items[].n: number -> number|string",
            ),
            (json!([{"n": 1}, {"n": 2}]), json!([{"n": 1}, {}]), "- [].n: number (in some items)"),
            (json!({"at": "2026-01-15"}), json!({"at": "Jan 15"}), "~ at: date -> string"),
            (json!({"a": {"b": 1}}), json!({"a": null}), "~ a: object -> null"),
            (json!([{"a": 1}]), json!({"a": 1}), "~ (root): array -> object"),
            (json!({"17": {"a": 1}}), json!({"18": {"a": true}}), "~ *.a: number -> boolean"),
        ];
        for (before, after, expected) in cases {
            assert_eq!(format_changes(before, after), expected);
        }
    }

    fn arbitrary_body() -> impl Strategy<Value = Value> {
        let leaf = prop::sample::select(vec![json!(null), json!(1), json!(true), json!("x"), json!("2026-01-15")]);
        leaf.prop_recursive(4, 32, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::btree_map("[ab.*]{0,2}", inner, 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(crate::model::build_proptest_config(1))]

        #[test]
        fn a_stored_shape_matches_its_body(body in arbitrary_body()) {
            let stored: Shape = serde_json::from_str(&serde_json::to_string(&read_shape(&body)).unwrap()).unwrap();
            prop_assert_eq!(stored.diff_fields(&read_shape(&body)), []);
        }

        #[test]
        fn merging_shapes_equals_merging_array_elements_in_any_order(a in arbitrary_body(), b in arbitrary_body()) {
            let mut merged = read_shape(&json!([a]));
            merged.merge(&read_shape(&json!([b])));
            prop_assert_eq!(merged, read_shape(&json!([b, a])));
        }
    }
}
