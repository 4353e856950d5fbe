//! Error messages for unknown names, with "did you mean" suggestions.

/// The maximum number of valid choices that a message lists.
const MAX_LISTED_CHOICES: usize = 16;

/// Formats an error for an unknown `name` of the given `kind`, suggesting the closest of `candidates`.
pub(crate) fn format_unknown_name<'a>(kind: &str, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let candidates: Vec<_> = candidates.into_iter().filter(|candidate| *candidate != "$schema").collect();
    let suggestion = match find_closest_match(name, candidates.iter().copied()) {
        Some(best_match) => format!("; did you mean `{best_match}`?"),
        None if (1..=MAX_LISTED_CHOICES).contains(&candidates.len()) => {
            format!("; expected `{}`", candidates.join("`, `"))
        }
        None => String::new(),
    };
    format!("unknown {kind} `{name}`{suggestion}")
}

/// A serde error message about a user's file, with Rust's type names replaced by JSON and TOML terms.
pub(crate) struct SerdeMessage {
    pub message: String,
    /// The key or value that `message` quotes, used to locate its line.
    pub token: Option<String>,
}

impl SerdeMessage {
    pub(crate) fn new(message: &str) -> Self {
        let quoted: Vec<_> = message.split('`').skip(1).step_by(2).collect();
        let kinds = [("unknown field", "key"), ("unknown variant", "value")];
        if let Some((_, kind)) = kinds.iter().find(|(prefix, _)| message.starts_with(prefix))
            && let Some((token, candidates)) = quoted.split_first()
        {
            return Self {
                message: format_unknown_name(kind, token, candidates.iter().copied()),
                token: Some((*token).into()),
            };
        }
        let value = message.starts_with("invalid").then(|| message.split(['`', '"']).nth(1)).flatten();
        let (found, expected) = message.rsplit_once(", expected ").unwrap_or((message, ""));
        let found = found.replace("missing field", "missing key").replace("type: sequence", "type: list");
        let found = found.replace("type: map", "type: object");
        let message = match expected {
            "" => found,
            "u16" | "u32" | "u64" | "usize" => format!("{found}, expected a non-negative integer"),
            "f64" => format!("{found}, expected a number"),
            "a sequence" => format!("{found}, expected a list"),
            _ if expected == "a map" || expected.starts_with("struct") || expected.contains("tagged enum") => {
                format!("{found}, expected an object")
            }
            _ => format!("{found}, expected {expected}"),
        };
        Self { message, token: value.map(Into::into) }
    }
}

/// Returns the candidate most similar to `name`, if its similarity is at least 0.5.
pub(crate) fn find_closest_match<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| {
            let lowercase = candidate.to_lowercase();
            let similarity = strsim::normalized_damerau_levenshtein(&name, &lowercase);
            let is_substring =
                name.len().min(lowercase.len()) >= 3 && (lowercase.contains(&name) || name.contains(&lowercase));
            (if is_substring { similarity.max(0.5 + similarity / 4.0) } else { similarity }, candidate)
        })
        .filter(|(similarity, _)| *similarity >= 0.5)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}
