//! Reads the format version of a JSON document without parsing the rest of it.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};

/// Returns the value of the top-level `version` or `schemaVersion` key, if it is an integer. Parsing stops at that key.
pub(crate) fn find_format_version(json: &str) -> Option<u32> {
    let mut version = None;
    // The result is an error whenever the visitor stops early. Syntax errors are left to the full parse.
    let _ = serde_json::Deserializer::from_str(json).deserialize_map(VersionVisitor(&mut version));
    version
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "lowercase")]
enum Key {
    #[serde(alias = "schemaVersion")]
    Version,
    #[serde(other)]
    Other,
}

struct VersionVisitor<'a>(&'a mut Option<u32>);

impl<'de> Visitor<'de> for VersionVisitor<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key()? {
            if let Key::Version = key {
                *self.0 = Some(map.next_value()?);
                break;
            }
            map.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_is_found_at_any_top_level_position() {
        for json in [r#"{"schemaVersion": 2, "a": 1}"#, r#"{"a": {"version": 1}, "version": 2}"#] {
            assert_eq!(find_format_version(json), Some(2), "{json}");
        }
    }

    #[test]
    fn text_after_the_version_is_not_parsed() {
        assert_eq!(find_format_version(r#"{"version": 2, not JSON"#), Some(2));
    }

    #[test]
    fn missing_or_invalid_version_is_none() {
        for json in ["", "[2]", "{}", r#"{"a": {"version": 2}}"#, r#"{"version": "2"}"#] {
            assert_eq!(find_format_version(json), None, "{json}");
        }
    }
}
