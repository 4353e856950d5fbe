//! Escapes untrusted text for Markdown.

use std::fmt::Display;

use regex::{Captures, regex};

use crate::diagnostics::sanitize_line;

const MAX_TEXT_CHARS: usize = 400;

/// Escapes `raw` so that it renders literally, inline or in a table cell. Truncates it to `MAX_TEXT_CHARS`.
pub(crate) fn escape_markdown(raw: impl Display) -> String {
    // An underscore inside a word is not markup. GitHub extends Markdown with math, emoji and autolinks.
    let markup_pattern = regex!(r"(?<inert>[^\W_]_+[^\W_])|[<>&]|[\\`*_\[\]|~$]|\#\d+\b|:[\w+-]+:|://|(?i:www)\.");
    let line = sanitize_line(&raw.to_string());
    let truncated =
        line.char_indices().nth(MAX_TEXT_CHARS).map_or(line.clone(), |(end, _)| format!("{}…", &line[..end]));
    let escape = |captures: &Captures<'_>| match &captures[0] {
        inert if captures.name("inert").is_some() => inert.to_owned(),
        "<" => "&lt;".into(),
        ">" => "&gt;".into(),
        "&" => "&amp;".into(),
        markup => markup.chars().map(|c| if c.is_ascii_punctuation() { format!("\\{c}") } else { c.into() }).collect(),
    };
    markup_pattern.replace_all(&truncated, escape).into_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, ..crate::model::build_proptest_config(1) })]

        #[test]
        fn escaped_text_renders_literally_in_a_table(raw in r"([[:punct:]]|[_|\\*a é]|www\.|&lt;|<b>|\n|\x1b){0,14}") {
            let markdown = format!("| h |\n| --- |\n| x{}x |\n", escape_markdown(&raw));
            let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH;
            let mut rendered = String::new();
            for event in Parser::new_ext(&markdown, options) {
                match event {
                    Event::Text(part) => rendered += &part,
                    Event::Start(Tag::Table(_) | Tag::TableHead | Tag::TableRow | Tag::TableCell) | Event::End(_) => {}
                    other => prop_assert!(false, "{markdown} has {other:?}"),
                }
            }
            prop_assert_eq!(rendered, format!("hx{}x", sanitize_line(&raw)));
        }
    }
}
