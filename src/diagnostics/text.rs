//! Sanitizes and formats text from users and pages for display.

/// Returns `text` as a single line, with terminal control characters replaced.
pub(crate) fn sanitize_line(text: &str) -> String {
    text.chars().map(|c| if c == '\n' { ' ' } else { sanitize_char(c) }).collect()
}

/// Returns `text` with its line breaks preserved and all other control characters replaced.
pub(crate) fn sanitize_text(text: &str) -> String {
    text.lines().map(sanitize_line).collect::<Vec<_>>().join("\n")
}

fn sanitize_char(c: char) -> char {
    match c {
        '\t' | '\r' => ' ',
        // Bidirectional overrides would reorder the surrounding text.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        c if c.is_control() => char::REPLACEMENT_CHARACTER,
        c => c,
    }
}

/// Formats `count` with its noun, as in "1 story" or "2 stories".
pub(crate) fn format_count(count: usize, singular: &str, plural: &str) -> String {
    format!("{count} {}", if count == 1 { singular } else { plural })
}

/// Formats `error` with its chain of causes, and its help text on a separate line.
pub(crate) fn format_error(error: &miette::Report) -> String {
    let causes: Vec<_> = error.chain().map(ToString::to_string).collect();
    let help = error.help().map(|help| format!("\nhelp: {help}"));
    sanitize_text(&(causes.join(": ") + &help.unwrap_or_default()))
}

/// Returns the first `max_lines` lines, followed by a count of the omitted lines, if any.
pub(crate) fn truncate_lines(lines: impl IntoIterator<Item = String>, max_lines: usize) -> Vec<String> {
    let mut lines = lines.into_iter();
    let mut retained: Vec<_> = lines.by_ref().take(max_lines).collect();
    retained.extend(
        Some(lines.count())
            .filter(|omitted_count| *omitted_count > 0)
            .map(|omitted_count| format!("and {omitted_count} more")),
    );
    retained
}

/// Decodes a program's `output` and strips its ANSI escape codes.
pub(crate) fn strip_ansi(output: &[u8]) -> String {
    console::strip_ansi_codes(&String::from_utf8_lossy(output)).into_owned()
}

/// Formats `value` as indented JSON with all terminal control characters escaped.
pub(crate) fn format_json(value: &impl serde::Serialize) -> String {
    let text = serde_json::to_string_pretty(value).expect("the value is serializable");
    regex::regex!(r"[\x7f-\x9f]")
        .replace_all(&text, |captures: &regex::Captures<'_>| {
            captures[0].chars().map(|c| format!("\\u{:04x}", u32::from(c))).collect::<String>()
        })
        .into_owned()
}
