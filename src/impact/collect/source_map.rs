//! A minimal source map parser that lists the files from which a script or stylesheet was built.

use regex::bytes::{Regex, regex};
use serde::Deserialize;

use crate::{model::Fingerprint, sys::http};

/// Matches source map comments anywhere, because webpack's `eval` modes put one in each module's string literal.
fn get_comment_regex() -> &'static Regex {
    regex!(r#"(?-u)/[/*][#@] (sourceMappingURL|sourceURL)=([^\s"'`\\*]+)"#)
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct SourceEntry {
    /// As written by the bundler: a path, or a URL such as `webpack://app/./src/a.js`.
    pub name: String,
    /// The hash of the source text, if the map includes it.
    pub content_hash: Option<Fingerprint>,
}

/// The data in a script's or stylesheet's source map comments.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct SourceMapComments {
    pub sources: Vec<SourceEntry>,
    /// The URL of an external source map.
    pub map_url: Option<String>,
}

impl SourceMapComments {
    pub(crate) fn parse(body: &[u8]) -> Self {
        let mut comments = Self::default();
        for (_, [key, value]) in get_comment_regex().captures_iter(body).map(|captures| captures.extract()) {
            let value = String::from_utf8_lossy(value);
            if key == b"sourceURL" {
                comments.sources.push(SourceEntry { name: value.into(), content_hash: None });
            } else if value.starts_with("data:") {
                comments.sources.extend(parse_sources(&http::decode_data_url(&value).unwrap_or_default()));
            } else {
                comments.map_url = Some(value.into());
            }
        }
        comments
    }
}

/// Omits `mappings`, which is the most expensive part of a map to parse.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct SourceMap {
    source_root: Option<String>,
    sources: Vec<Option<String>>,
    sources_content: Option<Vec<Option<String>>>,
    sections: Vec<Section>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Section {
    map: SourceMap,
}

impl SourceMap {
    fn collect_sources(self, output: &mut Vec<SourceEntry>) {
        let mut source_texts = self.sources_content.unwrap_or_default().into_iter();
        let root = self.source_root.filter(|root| !root.is_empty());
        for name in self.sources {
            let content_hash = source_texts.next().flatten().map(|text| Fingerprint::from_bytes(text.as_bytes()));
            let name = name.map(|name| match &root {
                Some(root) if !root.ends_with('/') => format!("{root}/{name}"),
                Some(root) => format!("{root}{name}"),
                None => name,
            });
            output.extend(name.map(|name| SourceEntry { name, content_hash }));
        }
        self.sections.into_iter().for_each(|section| section.map.collect_sources(output));
    }
}

/// Returns the sources that the map `json` lists, or none if it is invalid.
pub(crate) fn parse_sources(json: &[u8]) -> Vec<SourceEntry> {
    let mut sources = Vec::new();
    serde_json::from_slice::<SourceMap>(json).unwrap_or_default().collect_sources(&mut sources);
    sources
}

#[cfg(test)]
mod tests {
    use base64::{Engine, prelude::BASE64_STANDARD};

    use super::*;

    fn list_names(sources: &[SourceEntry]) -> Vec<&str> {
        sources.iter().map(|source| source.name.as_str()).collect()
    }

    #[test]
    fn finds_maps_in_scripts_stylesheets_and_eval_strings() {
        assert_eq!(
            SourceMapComments::parse(b"a{}/*# sourceMappingURL=a.css.map*/").map_url.as_deref(),
            Some("a.css.map")
        );
        let map = BASE64_STANDARD.encode(r#"{"sources":["a.ts"],"sourcesContent":["let a"]}"#);
        let body = format!(
            r#"eval("a\n//# sourceMappingURL=data:application/json;charset=utf-8;base64,{map}\n");eval("b\n//# sourceURL=webpack://app/./b.js?");"#
        );
        let sources = SourceMapComments::parse(body.as_bytes()).sources;
        assert_eq!(list_names(&sources), ["a.ts", "webpack://app/./b.js?"]);
        assert_eq!(sources[0].content_hash, Some(Fingerprint::from_bytes(b"let a")));
    }

    #[test]
    fn parses_sections_source_roots_and_nulls() {
        let json = br#"{"sections":[{"map":{"sourceRoot":"src","sources":[null,"a.js"],"sourcesContent":null}}]}"#;
        assert_eq!(list_names(&parse_sources(json)), ["src/a.js"]);
        assert_eq!(parse_sources(b"<!doctype html>"), []);
    }
}
