//! Deserializes a user's JSON file, and converts any error into a [`Problem`] with a line number.

use std::{collections::HashSet, fmt::Display, path::Path};

use jsonc_parser::{
    CollectOptions, ParseOptions,
    ast::{ObjectProp, Value as Node},
    common::Ranged,
};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use crate::diagnostics::{Problem, SerdeMessage};

/// Allows comments and trailing commas, as editors do. Any other non-standard syntax is treated as a typo.
const PARSE_OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

const MAX_DEPTH: usize = 100;

/// A parsed JSON file, with the source offset of each value.
pub(crate) struct Document<'a> {
    pub path: &'a Path,
    text: &'a str,
    root: Node<'a>,
}

impl<'a> Document<'a> {
    pub(crate) fn parse(path: &'a Path, text: &'a str) -> Result<Self, Problem> {
        let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &PARSE_OPTIONS).map_err(|error| {
            let offset = error.range().start;
            match text.find("\n=======").and(text.find("<<<<<<<")) {
                Some(marker_offset) => Problem::at_offset(
                    path,
                    text,
                    marker_offset,
                    "the file has merge-conflict markers; resolve the conflict",
                ),
                None => Problem::at_offset(path, text, offset, format!("not valid JSON: {}", error.kind())),
            }
        })?;
        let root = parsed
            .value
            .ok_or_else(|| Problem::at_offset(path, text, 0, "the file is empty; expected a JSON object"))?;
        Ok(Self { path, text, root })
    }

    pub(crate) fn deserialize<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        if self.root.as_object().is_none() {
            return Err(self.build_problem("", "expected a JSON object, in braces"));
        }
        serde_path_to_error::deserialize(self.convert_node(&self.root, 0)?).map_err(|error| {
            let keys = error.path().iter().filter_map(|segment| match segment {
                Segment::Seq { index } => Some(index.to_string()),
                Segment::Map { key } => Some(key.clone()),
                _ => None,
            });
            let (node, start) = self.find_node(keys);
            let SerdeMessage { message, token } = SerdeMessage::new(&error.inner().to_string());
            // The error path ends at a step, because serde buffers a tagged enum to read its `kind` first.
            let offset = token.and_then(|token| find_token(node, &token)).unwrap_or(start);
            Problem::at_offset(self.path, self.text, offset, message)
        })
    }

    /// Builds a problem located at the dotted `key_path`, such as `steps.2.hint`.
    pub(crate) fn build_problem(&self, key_path: &str, message: impl Display) -> Problem {
        Problem::at_offset(self.path, self.text, self.find_node(key_path.split('.').map(Into::into)).1, message)
    }

    /// Returns the node at `keys`, or its closest existing ancestor, and the start offset of its entry.
    fn find_node(&self, keys: impl Iterator<Item = String>) -> (&Node<'a>, usize) {
        let mut current = (&self.root, self.root.start());
        for key in keys {
            let child = match current.0 {
                Node::Object(object) => object.get(&key).map(|entry| (&entry.value, entry.start())),
                Node::Array(array) => key
                    .parse()
                    .ok()
                    .and_then(|index: usize| array.elements.get(index))
                    .map(|element| (element, element.start())),
                _ => None,
            };
            let Some(child) = child else { break };
            current = child;
        }
        current
    }

    /// Converts `node` to a JSON value. Fails on a duplicate key or on nesting deeper than `MAX_DEPTH`.
    fn convert_node(&self, node: &Node<'a>, depth: usize) -> Result<Value, Problem> {
        let build_problem = |offset, message: String| Problem::at_offset(self.path, self.text, offset, message);
        if depth > MAX_DEPTH {
            return Err(build_problem(node.start(), format!("nested deeper than the limit of {MAX_DEPTH} levels")));
        }
        match node {
            Node::StringLit(text) => Ok(Value::from(text.value.as_ref())),
            Node::BooleanLit(boolean) => Ok(Value::from(boolean.value)),
            Node::NullKeyword(_) => Ok(Value::Null),
            Node::NumberLit(number) => match number.value.parse::<serde_json::Number>() {
                // Some programs write the integer 500 as `500.0`.
                Ok(parsed) => Ok(parsed
                    .as_f64()
                    .filter(|float| parsed.is_f64() && float.fract() == 0.0 && float.abs() < 1e15)
                    .map_or(Value::Number(parsed), |float| Value::from(float as i64))),
                Err(_) => {
                    Err(build_problem(node.start(), format!("`{}` is not a number that JSON allows", number.value)))
                }
            },
            Node::Array(array) => array.elements.iter().map(|item| self.convert_node(item, depth + 1)).collect(),
            Node::Object(object) => {
                let mut seen_keys = HashSet::new();
                let convert_entry = |entry: &ObjectProp<'a>| {
                    let key = entry.name.as_str().to_owned();
                    if !seen_keys.insert(key.clone()) {
                        return Err(build_problem(entry.start(), format!("the key `{key}` is repeated; keep one")));
                    }
                    Ok((key, self.convert_node(&entry.value, depth + 1)?))
                };
                object.properties.iter().map(convert_entry).collect()
            }
        }
    }
}

/// Returns the offset at which `token` occurs as a key or a value in `node`, preferring the outermost.
fn find_token(node: &Node<'_>, token: &str) -> Option<usize> {
    match node {
        Node::StringLit(text) => (text.value == token).then(|| node.start()),
        Node::NumberLit(number) => (number.value == token).then(|| node.start()),
        Node::BooleanLit(boolean) => (boolean.value.to_string() == token).then(|| node.start()),
        Node::NullKeyword(_) => None,
        Node::Array(array) => array.elements.iter().find_map(|item| find_token(item, token)),
        Node::Object(object) => (object.get(token).map(Ranged::start))
            .or_else(|| object.properties.iter().find_map(|entry| find_token(&entry.value, token))),
    }
}
