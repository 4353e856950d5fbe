//! Extracts the shape of a response body, without storing any of its values.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::value::RawValue;

use super::{
    field::{self, SegmentKind},
    shape::{KindSet, Shape, ValueKind},
    values::{self, KnownSecrets},
};

pub(crate) const MAX_BODY_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 100;
const MAX_FIELDS: usize = 20_000;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum BodyLimitError {
    #[error("the response is larger than the limit of {} MiB", MAX_BODY_BYTES >> 20)]
    Size,
    #[error("the response is nested deeper than the limit of {MAX_DEPTH} levels")]
    Depth,
    #[error(
        "the response has more than the limit of {MAX_FIELDS} different fields; list their parent in `ignoreFields`"
    )]
    FieldCount,
}

pub(crate) fn is_json_type(content_type: &str) -> bool {
    let media_type = content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    media_type.ends_with("/json") || media_type.ends_with("+json")
}

/// Whether a body that begins with `prefix` is parsed as JSON regardless of its content type.
pub(crate) fn may_be_json(prefix: &[u8]) -> bool {
    matches!(
        prefix.strip_prefix("\u{feff}".as_bytes()).unwrap_or(prefix).trim_ascii_start().first(),
        None | Some(b'{' | b'[')
    )
}

#[derive(Clone, Default)]
pub(crate) struct BodyReader {
    pub ignored_fields: Vec<String>,
    pub secrets: KnownSecrets,
}

pub(crate) struct Body {
    pub shape: Shape,
    pub is_json: bool,
    /// The IDs in the body, used to recognize ID segments in later URLs. They are never stored.
    pub identifiers: HashSet<String>,
}

impl Body {
    /// Whether the content type is JSON but the body does not parse, so its fields are unknown.
    pub(crate) fn is_malformed(&self) -> bool {
        self.is_json && self.shape == Shape::from_root_kind(ValueKind::Text)
    }
}

impl BodyReader {
    pub(crate) fn read_body(&self, bytes: &[u8], has_json_type: bool) -> Result<Body, BodyLimitError> {
        if bytes.len() > MAX_BODY_BYTES {
            return Err(BodyLimitError::Size);
        }
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let text = text.trim_ascii_start();
        // `RawValue` borrows the input instead of allocating, and accepts lone surrogates, as browsers do.
        let root = (has_json_type || may_be_json(bytes)).then(|| serde_json::from_str::<&RawValue>(text).ok());
        let Some(root) = root.flatten() else {
            let shape = Shape::from_root_kind(if text.is_empty() { ValueKind::Empty } else { ValueKind::Text });
            return Ok(Body { shape, is_json: has_json_type, identifiers: HashSet::new() });
        };
        let mut visitor = BodyVisitor {
            reader: self,
            path: String::new(),
            stats_by_path: HashMap::new(),
            identifiers: HashSet::new(),
        };
        visitor.visit_value(root, 0)?;
        Ok(Body { shape: visitor.to_shape(), is_json: true, identifiers: visitor.identifiers })
    }
}

#[derive(Default)]
struct FieldStats {
    kinds: KindSet,
    value_count: usize,
    object_count: usize,
    is_ignored: bool,
    is_identifier: bool,
}

struct BodyVisitor<'a> {
    reader: &'a BodyReader,
    path: String,
    stats_by_path: HashMap<String, FieldStats>,
    identifiers: HashSet<String>,
}

impl BodyVisitor<'_> {
    fn visit_value(&mut self, raw: &RawValue, depth: usize) -> Result<(), BodyLimitError> {
        let kind = classify_value(raw);
        let stats = self.get_or_insert_stats()?;
        if stats.is_ignored {
            return Ok(());
        }
        stats.kinds.0.insert(kind);
        stats.value_count += 1;
        stats.object_count += usize::from(kind == ValueKind::Object);
        match kind {
            ValueKind::Array | ValueKind::Object if depth == MAX_DEPTH => return Err(BodyLimitError::Depth),
            ValueKind::Array => self.visit_array(raw, depth + 1)?,
            ValueKind::Object => self.visit_object(raw, depth + 1)?,
            ValueKind::String if stats.is_identifier => self.identifiers.extend(parse_string(raw)),
            _ => {}
        }
        Ok(())
    }

    fn get_or_insert_stats(&mut self) -> Result<&mut FieldStats, BodyLimitError> {
        if !self.stats_by_path.contains_key(&self.path) && self.stats_by_path.len() < MAX_FIELDS {
            let is_ignored = field::is_ignored(&self.path, &self.reader.ignored_fields);
            let is_identifier = values::is_identifier_field(self.path.rsplit('.').next().unwrap_or_default());
            self.stats_by_path
                .insert(self.path.clone(), FieldStats { is_ignored, is_identifier, ..FieldStats::default() });
        }
        self.stats_by_path.get_mut(&self.path).ok_or(BodyLimitError::FieldCount)
    }

    fn visit_array(&mut self, array: &RawValue, depth: usize) -> Result<(), BodyLimitError> {
        let parent_length = self.path.len();
        self.path.push_str(field::ANY_ELEMENT);
        for element in serde_json::from_str::<Vec<&RawValue>>(array.get()).unwrap_or_default() {
            self.visit_value(element, depth)?;
        }
        self.path.truncate(parent_length);
        Ok(())
    }

    fn visit_object(&mut self, object: &RawValue, depth: usize) -> Result<(), BodyLimitError> {
        let entries = parse_object(object);
        let is_data =
            |(key, value): (&String, &&RawValue)| self.reader.secrets.is_data_key(key) || is_keyed_by_id(value, key);
        let data_flags: Vec<_> = entries.iter().map(is_data).collect();
        // Some random IDs look like words, so if over two thirds of the keys are data, all are treated as data.
        let is_map = data_flags.iter().filter(|is_data| **is_data).count() * 3 > data_flags.len() * 2;
        let parent_length = self.path.len();
        for ((key, value), is_data) in entries.iter().zip(data_flags) {
            field::push_key(&mut self.path, (!is_map && !is_data).then_some(key));
            self.visit_value(value, depth)?;
            self.path.truncate(parent_length);
        }
        Ok(())
    }

    fn to_shape(&self) -> Shape {
        let get_kinds = |path: &str, stats: &FieldStats| {
            let mut kinds = stats.kinds.clone();
            if let Some((parent, SegmentKind::Key)) = field::split_parent(path)
                && self.stats_by_path.get(parent).is_some_and(|parent| stats.value_count < parent.object_count)
            {
                kinds.0.insert(ValueKind::Missing);
            }
            kinds
        };
        let included = self.stats_by_path.iter().filter(|(_, stats)| !stats.is_ignored);
        Shape(included.map(|(path, stats)| (path.clone(), get_kinds(path, stats))).collect())
    }
}

fn parse_object(object: &RawValue) -> BTreeMap<String, &RawValue> {
    serde_json::from_str(object.get()).unwrap_or_default()
}

fn parse_string(raw: &RawValue) -> Option<String> {
    serde_json::from_str(raw.get()).ok()
}

/// Whether `value` is a record whose ID equals `key`, as in `{"ada": {"username": "ada"}}`.
fn is_keyed_by_id(value: &RawValue, key: &str) -> bool {
    let is_own_id = |(name, id): (&String, &&RawValue)| {
        values::is_identifier_field(name) && parse_string(id).is_some_and(|id| id == key)
    };
    value.get().starts_with('{') && value.get().contains(key) && parse_object(value).iter().any(is_own_id)
}

fn classify_value(raw: &RawValue) -> ValueKind {
    match raw.get().as_bytes().first() {
        Some(b'{') => ValueKind::Object,
        Some(b'[') => ValueKind::Array,
        Some(b't' | b'f') => ValueKind::Boolean,
        Some(b'n') => ValueKind::Null,
        Some(b'"') => match parse_string(raw) {
            Some(text) if values::is_uuid(&text) => ValueKind::Uuid,
            Some(text) if values::is_date(&text) => ValueKind::Date,
            Some(text) if values::is_token(&text) => ValueKind::Token,
            _ => ValueKind::String,
        },
        _ => ValueKind::Number,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read_shape_json(reader: &BodyReader, body: &str) -> Result<Value, BodyLimitError> {
        reader.read_body(body.as_bytes(), true).map(|body| json!(body.shape))
    }

    #[test]
    fn data_keys_are_not_stored() {
        let body = json!({
            "byEmail": {"ada@example.test": 1, "total": 1},
            "byName": {"ada": {"username": "ada"}},
            "byId": {"a1b2c3d4": 1, "b2c3d4e5": 1, "c3d4e5f6": 1, "wordlike": 1},
        });
        let expected = json!({
            "": "object", "byEmail": "object", "byEmail.*": "number", "byEmail.total": "number",
            "byId": "object", "byId.*": "number",
            "byName": "object", "byName.*": "object", "byName.*.username": "string",
        });
        assert_eq!(read_shape_json(&BodyReader::default(), &body.to_string()), Ok(expected));
    }

    #[test]
    fn json_that_browsers_accept_is_parsed() {
        let shape = read_shape_json(&BodyReader::default(), "\u{feff} {\"cut\": \"\\ud83d\", \"big\": 1e999}");
        assert_eq!(shape, Ok(json!({"": "object", "big": "number", "cut": "string"})));
        assert_eq!(read_shape_json(&BodyReader::default(), "{\"cut\": "), Ok(json!({"": "text"})));
    }

    #[test]
    fn bodies_over_a_limit_are_rejected_unless_the_fields_are_ignored() {
        let build_nested_arrays = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
        assert!(read_shape_json(&BodyReader::default(), &build_nested_arrays(MAX_DEPTH)).is_ok());
        assert_eq!(read_shape_json(&BodyReader::default(), &build_nested_arrays(50_000)), Err(BodyLimitError::Depth));

        let to_field_name =
            |index: usize| index.to_string().bytes().map(|digit| char::from(digit - b'0' + b'k')).collect::<String>();
        let wide_body =
            json!({"words": (0..MAX_FIELDS).map(|index| (to_field_name(index), 1)).collect::<Value>()}).to_string();
        assert_eq!(read_shape_json(&BodyReader::default(), &wide_body), Err(BodyLimitError::FieldCount));
        let reader = BodyReader { ignored_fields: vec!["words".into()], ..BodyReader::default() };
        assert_eq!(read_shape_json(&reader, &wide_body), Ok(json!({"": "object"})));
    }
}
