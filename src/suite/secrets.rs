//! Redacts the values of `${env.NAME}` from all text that Retake displays or stores.

use std::{collections::BTreeSet, ops::Range};

use aho_corasick::{AhoCorasick, MatchKind};
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use url::{Url, form_urlencoded};

use super::{Suite, schema::find_env_variables};
use crate::{
    config::Config,
    diagnostics::{SecretRegistration, logging},
};

/// A shorter value is not treated as a secret, because it would match unrelated page text.
const MIN_SECRET_CHARS: usize = 4;
/// Messages truncate page text with an ellipsis, so a secret's prefixes of these lengths are also redacted.
const TRUNCATED_LENGTHS: Range<usize> = 6..120;
/// The characters that `encodeURIComponent` escapes.
const URI_COMPONENT_ESCAPES: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'~')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

/// The characters that `encodeURI` escapes.
const URI_ESCAPES: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'%')
    .add(b'<')
    .add(b'>')
    .add(b'[')
    .add(b'\\')
    .add(b']')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// A set of secrets. Building one also redacts its values from the diagnostic log.
#[derive(Debug, Clone, Default)]
pub(crate) struct Secrets {
    /// Matches any encoding of any secret.
    matcher: Option<AhoCorasick>,
    /// The replacement for each pattern in `matcher`.
    replacements: Vec<String>,
    _log_registration: Option<SecretRegistration>,
}

impl Secrets {
    /// Collects the variables of the entire project, since one story may display what another story or a request sent.
    pub(crate) fn from_project(config: &Config, suite: &Suite) -> Self {
        let mut names: BTreeSet<_> = suite.stories.values().flat_map(|story| story.collect_env_variables()).collect();
        names.extend(suite.actions.values().flat_map(|action| action.collect_env_variables()));
        names.extend(config.api.collect_templates().iter().flat_map(|text| find_env_variables(text)));
        Self::new(names.into_iter().filter_map(|name| Some((std::env::var(&name).ok()?, format!("${{env.{name}}}")))))
    }

    /// Builds a set that replaces each of `values`, which are not environment variables, with `mask`.
    pub(crate) fn with_mask(values: impl IntoIterator<Item = String>, mask: &str) -> Self {
        Self::new(values.into_iter().collect::<BTreeSet<_>>().into_iter().map(|value| (value, mask.to_owned())))
    }

    fn new(values: impl Iterator<Item = (String, String)>) -> Self {
        let values = values.filter(|(value, _)| value.trim().chars().count() >= MIN_SECRET_CHARS);
        let (encodings, replacements): (Vec<_>, Vec<_>) = values
            .flat_map(|(value, replacement)| {
                list_encodings(&value).into_iter().map(move |encoding| (encoding, replacement.clone()))
            })
            .unzip();
        if encodings.is_empty() {
            return Self::default();
        }
        let matcher = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(&encodings)
            .expect("the patterns are within Aho-Corasick's size limits");
        let pairs = encodings.iter().map(String::as_str).zip(replacements.iter().map(String::as_str));
        Self { matcher: Some(matcher), _log_registration: logging::register_secrets(pairs), replacements }
    }

    /// Returns `text` with each secret replaced by its `${env.NAME}` placeholder.
    pub(crate) fn redact(&self, text: &str) -> String {
        self.matcher.as_ref().map_or_else(|| text.to_owned(), |matcher| matcher.replace_all(text, &self.replacements))
    }
}

/// Lists the encodings in which `value` can appear in page text, quoted strings and URLs.
fn list_encodings(value: &str) -> BTreeSet<String> {
    let visible = value.replace(['\u{200b}', '\u{ad}'], "");
    let normalized = [value, &visible].map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
    let mut encodings = BTreeSet::new();
    for text in normalized.iter().map(String::as_str).chain([value]) {
        let quoted = serde_json::Value::from(text).to_string();
        encodings.extend([text.to_owned(), text.replace('\'', "''"), quoted[1..quoted.len() - 1].to_owned()]);
    }
    let truncation_points = value.char_indices().take(TRUNCATED_LENGTHS.end).skip(TRUNCATED_LENGTHS.start);
    encodings.extend(truncation_points.map(|(end, _)| format!("{}…", value[..end].trim_end())));
    encodings.insert(form_urlencoded::byte_serialize(value.as_bytes()).collect());
    let percent_encoded =
        [URI_COMPONENT_ESCAPES, URI_ESCAPES].map(|escapes| utf8_percent_encode(value, escapes).to_string());
    for text in [value, &percent_encoded[1]] {
        for base_url in ["http://a/", "http://a/?"] {
            let url = Url::parse(&format!("{base_url}{text}")).ok();
            encodings.extend(url.as_ref().and_then(|url| url.as_str().strip_prefix(base_url)).map(Into::into));
        }
    }
    encodings.extend(percent_encoded);
    // A request's URL excludes the fragment.
    let without_fragments: Vec<_> =
        encodings.iter().filter_map(|encoding| Some(encoding.split_once('#')?.0.to_owned())).collect();
    encodings.extend(
        without_fragments.into_iter().filter(|prefix| prefix.len() >= TRUNCATED_LENGTHS.start && !prefix.contains(' ')),
    );
    encodings.retain(|encoding| encoding.chars().count() >= MIN_SECRET_CHARS);
    encodings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secret_is_redacted_after_reencoding_by_a_script_or_the_browser() {
        let redact = |value: &str, encoding| Secrets::with_mask([value.to_owned()], "*").redact(encoding);
        assert_eq!(redact(r"ab\cd@ef#gh", "ab%5Ccd@ef#gh"), "*");
        assert_eq!(redact(r"ab\cd@ef#gh", "/?q=ab%5Ccd@ef"), "/?q=*");
        assert_eq!(redact("ab\u{a0}\"cd\u{200b}ef", r#"ab \"cdef"#), "*");
    }

    #[test]
    fn secret_is_redacted_in_text_quoted_strings_and_urls() {
        let secrets = Secrets::new([("p@ss \"w/d".to_owned(), "${env.KEY}".to_owned())].into_iter());
        for encoding in
            ["p@ss \"w/d", r#"p@ss \"w/d"#, "p%40ss+%22w%2Fd", "p%40ss%20%22w%2Fd", "p@ss%20%22w/d", "p@ss \"w…"]
        {
            assert_eq!(secrets.redact(&format!("<{encoding}>")), "<${env.KEY}>");
        }
    }
}
