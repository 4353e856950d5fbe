//! Playwright's URL globs: `*` within a segment, `**` across them, `{a,b}`, and a literal `?`.

use regex::Regex;
use url::{Position, Url};

#[derive(Debug, Clone)]
pub(crate) struct Glob(Regex);

impl Glob {
    /// A `pattern` that starts with neither `*` nor a scheme is relative to `base_url`.
    pub(crate) fn new(pattern: &str, base_url: &Url) -> Result<Self, String> {
        let regex_source =
            if pattern.is_empty() { ".*".into() } else { translate_to_regex(&resolve_pattern(pattern, base_url))? };
        Regex::new(&format!("^(?:{regex_source})$")).map(Self).map_err(|_| "it is too long".into())
    }

    pub(crate) fn is_match(&self, url: &str) -> bool {
        self.0.is_match(url)
    }
}

/// Placeholders that replace glob metacharacters while the pattern passes through the URL parser.
const PLACEHOLDERS: [(&str, &str); 4] = [("*", "0star0"), ("{", "0open0"), ("}", "0close0"), ("\\", "0escape0")];

/// Normalizes `pattern` as the browser would a URL: adds the origin, lowercases the host and percent-encodes.
fn resolve_pattern(pattern: &str, base_url: &Url) -> String {
    if pattern.starts_with('*') {
        return pattern.into();
    }
    let substituted = PLACEHOLDERS.iter().fold(pattern.replace(r"\\?", "?"), |text, (metacharacter, placeholder)| {
        text.replace(metacharacter, placeholder)
    });
    let has_scheme = substituted.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?']));
    let parsed = if has_scheme { Url::parse(&substituted) } else { base_url.join(&substituted) };
    // A pattern with a wildcard in the scheme or port is not a valid URL, and needs no resolution.
    let resolved = parsed.map_or(substituted, |url| url[..Position::AfterQuery].to_owned());
    PLACEHOLDERS.iter().fold(resolved, |text, (metacharacter, placeholder)| text.replace(placeholder, metacharacter))
}

fn translate_to_regex(glob: &str) -> Result<String, String> {
    let mut regex_source = String::new();
    let mut is_in_group = false;
    let mut chars = glob.chars().peekable();
    while let Some(character) = chars.next() {
        let escape_literal = |character: char| regex::escape(character.encode_utf8(&mut [0; 4]));
        regex_source += &match character {
            '\\' => escape_literal(chars.next().unwrap_or(character)),
            '*' if chars.peek() != Some(&'*') => "[^/]*".into(),
            '*' => {
                while chars.next_if_eq(&'*').is_some() {}
                match chars.next_if_eq(&'/') {
                    Some(_) if regex_source.ends_with('/') => "(?:.+/)?".into(),
                    Some(_) => ".*/".into(),
                    None => ".*".into(),
                }
            }
            '{' if is_in_group => return Err("braces cannot be nested".into()),
            '}' if !is_in_group => return Err("a `}` has no `{`".into()),
            '{' | '}' => {
                is_in_group = !is_in_group;
                if is_in_group { "(?:" } else { ")" }.into()
            }
            ',' if is_in_group => "|".into(),
            _ => escape_literal(character),
        };
    }
    if is_in_group { Err("a `{` has no `}`".into()) } else { Ok(regex_source) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse_glob(pattern: &str) -> Result<Glob, String> {
        Glob::new(pattern, &"http://app.test:3000/shop/".parse().unwrap())
    }

    #[test]
    fn patterns_match_complete_urls() {
        for (pattern, url, expected) in [
            ("**/api/links", "http://api.test/v1/api/links", true),
            ("**/api/links", "http://api.test/api/links?page=2", false),
            ("**/api/links*", "http://api.test/api/links?page=2", true),
            ("**/api/*", "http://api.test/api/links/7", false),
            ("**/api/**/7", "http://api.test/api/7", true),
            ("**/links?page=*", "http://api.test/links?page=2", true),
            ("**/link?", "http://api.test/links", false),
            ("**/*.{png,jpg}", "http://cdn.test/a/b.jpg", true),
            (r"**/a\*", "http://cdn.test/ab", false),
            ("/api/*", "http://app.test:3000/api/links", true),
            ("/api/*", "http://other.test/api/links", false),
            ("cart/{a,b}", "http://app.test:3000/shop/cart/b", true),
            ("/café", "http://app.test:3000/caf%C3%A9", true),
            ("HTTP://*.Test:80", "http://api.test/", true),
            ("http://localhost:*/me", "http://localhost:81/me", true),
            ("{http,https}://api.test/**", "https://api.test/a/b", true),
        ] {
            assert_eq!(parse_glob(pattern).unwrap().is_match(url), expected, "{pattern} on {url}");
        }
    }

    #[test]
    fn unbalanced_braces_are_rejected() {
        assert!(["**/{a", "**/a}", "**/{a,{b}}"].iter().all(|pattern| parse_glob(pattern).is_err()));
    }

    proptest! {
        #![proptest_config(crate::model::build_proptest_config(1))]

        #[test]
        fn pattern_without_braces_is_valid(pattern in r"[*/\\?,.:\[\]()|+^$aé{}]{0,16}") {
            let has_braces = pattern.contains(['{', '}']);
            prop_assert!(has_braces || parse_glob(&pattern).is_ok());
        }

        #[test]
        fn escaped_url_matches_itself(path in "[ -~]{0,20}") {
            let escaped: String = path.chars().flat_map(|character| ['\\', character]).collect();
            let (pattern, url) = (format!("**/{escaped}"), format!("http://a/{path}"));
            prop_assert!(parse_glob(&pattern).unwrap().is_match(&url));
        }
    }
}
