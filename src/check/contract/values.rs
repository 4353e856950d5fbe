//! Distinguishes data values from field names. IDs and tokens occur as object keys and in URLs, where they would
//! leak into the snapshot and differ in every run.

use regex::regex;

/// A longer object key is treated as data.
const MAX_NAME_BYTES: usize = 64;
/// A shorter secret could occur inside ordinary words, so it must match the entire text.
const MIN_EMBEDDED_SECRET_BYTES: usize = 6;

pub(crate) fn is_uuid(text: &str) -> bool {
    text.parse::<uuid::fmt::Hyphenated>().is_ok()
}

/// Whether `text` is an ISO 8601 date, with or without a time.
pub(crate) fn is_date(text: &str) -> bool {
    let date_pattern =
        regex!(r"(?-u)^\d{4}-[01]\d-[0-3]\d([T ]\d\d:\d\d(:\d\d([.,]\d+)?)?( ?(Z|UTC|[+-]\d\d(:?\d\d)?))?)?$");
    text.starts_with(|c: char| c.is_ascii_digit()) && date_pattern.is_match(text)
}

/// Whether `text` is a JWT, or a long hex or base64 string. The rule must match every random value of a format, or
/// a field's type would change between runs, so it does not require a digit.
pub(crate) fn is_token(text: &str) -> bool {
    let is_alphanumeric_or =
        |extra_bytes: &[u8]| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || extra_bytes.contains(&byte));
    if text.starts_with("eyJ") && text.matches('.').count() >= 2 {
        return is_alphanumeric_or(b"-_=.");
    }
    text.len() >= 32
        && is_alphanumeric_or(b"-_=+/")
        && (split_words(text).any(|word| word.len() >= 24)
            || count_bytes(text, u8::is_ascii_uppercase).min(count_bytes(text, u8::is_ascii_lowercase)) >= 4)
}

fn count_bytes(text: &str, predicate: fn(&u8) -> bool) -> usize {
    text.bytes().filter(predicate).count()
}

fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `segment` is an API version, such as `v1` or `v2.1`.
pub(crate) fn is_version(segment: &str) -> bool {
    segment.strip_prefix('v').is_some_and(|rest| rest.split('.').all(|part| is_number(part) && part.len() < 3))
}

/// Whether `word` looks machine-generated: `5f3a9c1e` and `NffrFeUfNV2Hib` do, but `addressLine2` and `sha256`
/// do not.
fn is_generated(word: &str) -> bool {
    let digit_runs = || word.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let count_lowercase_runs =
        || word.split(|c: char| !c.is_ascii_lowercase()).filter(|letters| !letters.is_empty()).count();
    let (uppercase_count, lowercase_count) =
        (count_bytes(word, u8::is_ascii_uppercase), count_bytes(word, u8::is_ascii_lowercase));
    digit_runs().any(|digits| digits.len() >= 4)
        || word.len() >= 6 && digit_runs().count() >= 2 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
        || word.len() >= 8 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
        || word.len() >= 10 && digit_runs().count() >= 2
        || word.len() >= 12
            && uppercase_count * 3 >= word.len()
            && count_lowercase_runs() >= 3
            && lowercase_count < count_lowercase_runs() * 3
}

/// Whether a field called `name` holds the identifier of a record or a user.
pub(crate) fn is_identifier_field(name: &str) -> bool {
    let pattern =
        regex!(r"(?-u)(^|_|-)(?i:id|slug|username|handle|login|sku|token|code|key)$|[a-z](Id|ID|Slug|Token|Code|Key)$");
    pattern.is_match(name)
}

/// Whether a query parameter called `name` holds a credential. Stored route names depend on this pattern, so
/// unlike the run redactor's pattern it cannot be extended.
pub(crate) fn is_secret_parameter(name: &str) -> bool {
    let pattern =
        regex!(r"(?i-u)token|secret|passw|credential|session|signature|key$|^(auth|authorization|sig|jwt|pwd|code)$");
    pattern.is_match(name)
}

/// Values that are known to be secret, regardless of their format.
#[derive(Clone, Default)]
pub(crate) struct KnownSecrets(Vec<String>);

impl KnownSecrets {
    pub(crate) fn add(&mut self, secret: &str) {
        if !secret.is_empty() && !self.0.iter().any(|known| known == secret) {
            self.0.push(secret.to_owned());
        }
    }

    fn is_found_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| secret == text || secret.len() >= MIN_EMBEDDED_SECRET_BYTES && text.contains(secret))
    }

    /// Whether the object key `key` is data, such as an ID, a date, a URL or an email address.
    pub(crate) fn is_data_key(&self, key: &str) -> bool {
        let is_url_or_email = key.contains("://")
            || key.split_once('@').is_some_and(|(user, host)| !user.is_empty() && host.contains('.'));
        let is_numeric = split_words(key).next().is_some() && split_words(key).all(is_number);
        // A long camel-case name has the mixed case of a token, but no digit.
        let is_token = is_token(key) && key.contains(|c: char| c.is_ascii_digit());
        key.len() > MAX_NAME_BYTES
            || is_url_or_email
            || is_numeric
            || is_token
            || split_words(key).any(is_generated)
            || self.is_found_in(key)
    }

    /// Whether the URL path segment `segment` is data. `order-7` is data as a segment, but not as a key.
    pub(crate) fn is_data_segment(&self, segment: &str) -> bool {
        !is_version(segment)
            && (self.is_data_key(segment) || split_words(segment).any(is_number) || segment.contains([' ', '=']))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn field_names_are_not_classified_as_data() {
        let names = "id addressLine2 address_line_2 sha256 p95 last_30_days i18n oauth2 createdAt @type $ref x-rate-limit \
                     avatarURL isHTMLEnabled utf8 größe 名前 maximumNumberOfConcurrentUploadsPerUser";
        for name in names.split(' ') {
            assert!(!KnownSecrets::default().is_data_key(name), "{name}");
        }
        for segment in ["v1", "v2.1", "oauth2", "2fa", "users.json", "sign-in"] {
            assert!(!KnownSecrets::default().is_data_segment(segment), "{segment}");
        }
    }

    #[test]
    fn ids_urls_emails_and_secrets_are_classified_as_data() {
        let mut secrets = KnownSecrets::default();
        secrets.add("opensesame");
        let data = "42 2026-01-15 2026-01-15T12:00:00Z 10.0.0.1 ada@example.test https://example.test cus_NffrFeUfNV2Hib \
                    507f1f77bcf86cd799439011 01ARZ3NDEKTSV4RRFFQ69G5FAV ORD-10023 key-opensesame \
                    3f2b8c1e-aaaa-4bbb-8ccc-ddddeeeeffff";
        for text in data.split(' ') {
            assert!(secrets.is_data_key(text) && secrets.is_data_segment(text), "{text}");
        }
    }

    #[test]
    fn slugs_and_sentences_are_not_tokens() {
        assert!(!is_token("ten-things-we-learned-about-caching-in-2026"));
        assert!(!is_token("A Sentence With Many Capitals And Enough Length"));
    }

    proptest! {
        #![proptest_config(crate::model::build_proptest_config(1))]

        #[test]
        fn every_random_value_of_a_format_is_a_token(bytes: [u8; 32]) {
            use base64::prelude::*;
            let hex = blake3::Hash::from_bytes(bytes).to_string();
            for text in [BASE64_STANDARD.encode(bytes), BASE64_URL_SAFE_NO_PAD.encode(bytes), hex] {
                prop_assert!(is_token(&text), "{text}");
            }
        }
    }
}
