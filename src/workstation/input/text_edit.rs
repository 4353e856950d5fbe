//! The edits that a prompt can make to its text. The cursor is always at the end.

use crate::diagnostics::sanitize_line;

/// Not `Debug`, so that typed text cannot be logged.
#[derive(Clone, Copy)]
pub(crate) enum TextEdit<'a> {
    Insert(&'a str),
    DeleteChar,
    DeleteWord,
    Clear,
}

impl TextEdit<'_> {
    /// Edits `text`. An insertion is sanitized, and truncated so that `text` has at most `max_chars` characters.
    pub(crate) fn apply_to(self, text: &mut String, max_chars: usize) {
        match self {
            Self::Insert(inserted) => {
                text.extend(sanitize_line(inserted).chars().take(max_chars.saturating_sub(text.chars().count())));
            }
            Self::DeleteChar => _ = text.pop(),
            Self::DeleteWord => text.truncate(text.trim_end().rfind(' ').map_or(0, |space_index| space_index + 1)),
            Self::Clear => text.clear(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit_text(text: &str, edit: TextEdit) -> String {
        let mut text = text.to_owned();
        edit.apply_to(&mut text, 5);
        text
    }

    #[test]
    fn an_insertion_is_truncated_at_the_maximum_character_count() {
        assert_eq!(edit_text("éé", TextEdit::Insert("ßßßß")), "ééßßß");
    }

    #[test]
    fn deleting_a_word_also_deletes_the_spaces_after_it() {
        assert_eq!(edit_text("a b  ", TextEdit::DeleteWord), "a ");
    }
}
