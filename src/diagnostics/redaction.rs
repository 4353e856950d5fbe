//! Recognizes secrets by their names, and holds the secret values that the log must not contain.

use std::{
    borrow::Cow,
    cmp::Reverse,
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use aho_corasick::{AhoCorasick, MatchKind};
use regex::Regex;

/// The replacement for a secret that has no name.
pub(crate) const REDACTED: &str = "[redacted]";

/// The number of sets that stay registered after their last [`SecretRegistration`] is dropped, since a late event
/// may still quote them.
const MAX_UNUSED_SETS: usize = 64;

const SENSITIVE_KEYWORDS: &str =
    "passw|passcode|pwd|secret|token|cookie|authorization|api[-_]?key|session|[cx]srf|credential|signature|jwt";
static SENSITIVE_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"(?i){SENSITIVE_KEYWORDS}|\bauth\b")).expect("a valid pattern"));
static URL_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let parameter_pattern = format!(r"[?&#](?:[\w.%-]*(?:{SENSITIVE_KEYWORDS})[\w.%-]*|auth|code|key|pass|pw|sig)=");
    Regex::new(&format!(r#"(?i)({parameter_pattern})[^&#\s"'<>]+|(://[^/:@\s]*:)[^/@\s]+(@)"#))
        .expect("a valid pattern")
});

/// Whether a header or storage item called `name` is likely to hold a secret.
pub(crate) fn is_sensitive_name(name: &str) -> bool {
    SENSITIVE_NAME.is_match(name)
}

/// Redacts the userinfo password and the values of sensitive parameters in each URL in `text`.
pub(crate) fn redact_url_secrets(text: &str) -> Cow<'_, str> {
    URL_SECRET.replace_all(text, format!("${{1}}${{2}}{REDACTED}${{3}}"))
}

/// Keeps a set of secrets registered for as long as it or a clone exists.
#[derive(Debug, Clone)]
pub(crate) struct SecretRegistration {
    _set: Arc<SecretSet>,
}

struct SecretSet {
    /// Each pattern of `matcher` with its replacement, sorted by pattern.
    replacements: Vec<(String, String)>,
    matcher: AhoCorasick,
}

impl std::fmt::Debug for SecretSet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SecretSet").finish_non_exhaustive()
    }
}

pub(super) struct SecretRegistry {
    /// Least recently used first.
    sets: Vec<Arc<SecretSet>>,
}

impl SecretRegistry {
    pub(crate) const fn new() -> Self {
        Self { sets: Vec::new() }
    }

    /// Adds a set of `(secret, replacement)` pairs. Equal sets share one entry.
    pub(crate) fn register_set<'a>(
        &mut self,
        secrets: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> SecretRegistration {
        let mut replacements = BTreeMap::new();
        for (secret, replacement) in secrets {
            // `tracing` formats a string field with `Debug`, which escapes quotes and unprintable characters.
            let quoted = format!("{secret:?}");
            replacements.extend([secret, &quoted[1..quoted.len() - 1]].map(|text| (text.into(), replacement.into())));
        }
        let replacements: Vec<(String, String)> = replacements.into_iter().collect();
        let existing_set = self.sets.iter().find(|set| set.replacements == replacements).cloned();
        let set = existing_set.unwrap_or_else(|| {
            let matcher = AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(replacements.iter().map(|(pattern, _)| pattern))
                .expect("the patterns are within Aho-Corasick's size limits");
            let set = Arc::new(SecretSet { replacements, matcher });
            self.sets.push(set.clone());
            set
        });
        let (used_sets, mut unused_sets): (Vec<_>, Vec<_>) =
            self.sets.drain(..).partition(|set| Arc::strong_count(set) > 1);
        self.sets.extend(unused_sets.drain(unused_sets.len().saturating_sub(MAX_UNUSED_SETS)..).chain(used_sets));
        SecretRegistration { _set: set }
    }

    /// Replaces every registered secret in `text`. All sets are matched against the original text, because replacing
    /// one secret first would leave the remainder of another that overlaps it.
    pub(crate) fn redact_text(&self, text: &str) -> String {
        let mut matches: Vec<_> = self
            .sets
            .iter()
            .flat_map(|set| {
                set.matcher.find_iter(text).map(|found| (found.range(), &set.replacements[found.pattern()].1))
            })
            .collect();
        matches.sort_by_key(|(range, _)| (range.start, Reverse(range.end)));
        let (mut redacted, mut offset) = (String::with_capacity(text.len()), 0);
        for (range, replacement) in matches {
            if range.start >= offset {
                redacted.extend([&text[offset..range.start], replacement]);
            }
            offset = offset.max(range.end);
        }
        redacted + &text[offset..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_secrets_of_different_sets_are_redacted_completely() {
        let mut registry = SecretRegistry::new();
        for secret in ["hunt", "hunter2", "er2-extra"] {
            registry.register_set([(secret, "*")]);
        }
        assert_eq!(registry.redact_text("<hunter2-extra> <hunt>"), "<*> <*>");
    }

    #[test]
    fn equal_sets_share_one_entry() {
        let mut registry = SecretRegistry::new();
        let _registrations = [(); 3].map(|()| registry.register_set([("hunter2", "*")]));
        assert_eq!(registry.sets.len(), 1);
    }

    #[test]
    fn only_the_oldest_unused_sets_are_evicted() {
        let mut registry = SecretRegistry::new();
        let _registration = registry.register_set([("hunter2", "*")]);
        for index in 0..2 * MAX_UNUSED_SETS {
            registry.register_set([(format!("token-{index:03}").as_str(), "*")]);
        }
        // The set that was registered last was in use during the eviction.
        assert_eq!(registry.sets.len(), MAX_UNUSED_SETS + 2);
        assert_eq!(registry.redact_text("hunter2 token-000 token-100"), "* token-000 *");
    }
}
