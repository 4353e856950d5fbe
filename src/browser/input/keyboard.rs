//! Presses a key combination such as `Control+Shift+K` on a US keyboard.

use crate::{
    browser::{
        driver::{InputEvent, KeyDefinition, KeyEvent, Modifiers, PageError},
        page::Page,
    },
    diagnostics::{find_closest_match, sanitize_line},
};

/// More keys than a user can press at once.
const MAX_KEYS: usize = 10;

const KEY_ALIASES: [(&str, &str); 6] =
    [("Ctrl", "Control"), ("Cmd", "Meta"), ("Opt", "Alt"), ("Esc", "Escape"), ("\n", "Enter"), ("\r", "Enter")];

pub(crate) async fn press_keys(page: &Page, combination: &str) -> Result<(), PageError> {
    let events =
        build_key_events(page.driver().keyboard_layout(), combination, page.is_macos()).map_err(PageError::Other)?;
    // Sent sequentially: the page's `keydown` handler may change which element receives `keyup`.
    for event in events {
        page.dispatch_input(&[event]).await?;
    }
    page.wait_for_triggered_navigation().await
}

/// Returns a key-down event for each key in order, then the key-up events in reverse order.
fn build_key_events(
    layout: &'static [KeyDefinition],
    combination: &str,
    is_macos: bool,
) -> Result<Vec<InputEvent<'static>>, String> {
    let names = split_combination(combination);
    if names.len() > MAX_KEYS {
        return Err(format!("a combination has at most {MAX_KEYS} keys"));
    }
    let mut modifiers = Modifiers::default();
    let mut down_events = Vec::new();
    let mut up_events = Vec::new();
    for name in names {
        let key = find_key(layout, name, modifiers.shift, is_macos)
            .ok_or_else(|| format_unknown_key_error(layout, name, combination))?;
        up_events.push(InputEvent::KeyUp(KeyEvent { key, modifiers }));
        modifiers = modifiers.with_key(key);
        down_events.push(InputEvent::KeyDown(KeyEvent { key, modifiers }));
    }
    Ok(down_events.into_iter().chain(up_events.into_iter().rev()).collect())
}

/// Splits at `+`. A `+` in the position of a key is the plus key, as in `Control++`.
fn split_combination(combination: &str) -> Vec<&str> {
    let mut names = Vec::new();
    let mut rest = combination;
    while let Some((index, _)) = rest.char_indices().skip(1).find(|(_, character)| *character == '+') {
        names.push(&rest[..index]);
        rest = &rest[index + 1..];
    }
    names.push(rest);
    names
}

/// `name` is either a physical key code (`KeyA`), which Shift affects, or a key value (`a`), which it does not.
fn find_key(
    layout: &'static [KeyDefinition],
    name: &str,
    is_shifted: bool,
    is_macos: bool,
) -> Option<&'static KeyDefinition> {
    let name = match name {
        "ControlOrMeta" if is_macos => "Meta",
        "ControlOrMeta" => "Control",
        _ => KEY_ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, full_name)| full_name),
    };
    let mut definitions = layout.iter().filter(|key| key.code == name);
    match definitions.next() {
        Some(unshifted) if is_shifted => {
            definitions.find(|definition| definition.key != unshifted.key).or(Some(unshifted))
        }
        Some(unshifted) => Some(unshifted),
        None => layout.iter().find(|key| key.key == name && !key.is_keypad()),
    }
}

/// Quotes the entire `combination`, because a secret can be redacted from a message only if it appears in full.
fn format_unknown_key_error(layout: &[KeyDefinition], name: &str, combination: &str) -> String {
    let names = layout.iter().map(|key| key.key).chain(["Space"]).chain(KEY_ALIASES.map(|(alias, _)| alias));
    let suggestion = match find_closest_match(name, names.filter(|known| known.len() > 1)) {
        Some(closest_name) => format!("did you mean `{closest_name}`?"),
        None => "`type` presses one key or combination, such as `Enter` or `Ctrl+K`; for text use `input`".into(),
    };
    format!("unknown key `{}`; {suggestion}", sanitize_line(combination))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::browser::cdp::get_keyboard_layout;

    /// Returns the key-down events and the key-up events.
    fn parse_combination(combination: &str, is_macos: bool) -> Result<(Vec<KeyEvent>, Vec<KeyEvent>), String> {
        let (mut down_events, mut up_events) = (Vec::new(), Vec::new());
        for event in build_key_events(get_keyboard_layout(), combination, is_macos)? {
            match event {
                InputEvent::KeyDown(event) if up_events.is_empty() => down_events.push(event),
                InputEvent::KeyUp(event) => up_events.push(event),
                _ => panic!("expected key-down events followed by key-up events for {combination:?}"),
            }
        }
        Ok((down_events, up_events))
    }

    fn list_pressed_keys(combination: &str, is_macos: bool) -> Vec<&'static str> {
        parse_combination(combination, is_macos).unwrap().0.iter().map(|event| event.key.key).collect()
    }

    #[test]
    fn every_printable_character_is_a_key() {
        for character in (' '..='~').map(String::from) {
            assert_eq!(list_pressed_keys(&character, false), [character]);
        }
    }

    #[test]
    fn aliases_resolve_for_the_platform() {
        assert_eq!(list_pressed_keys("ControlOrMeta+a", true), ["Meta", "a"]);
        assert_eq!(list_pressed_keys("ControlOrMeta+a", false), ["Control", "a"]);
        assert_eq!(list_pressed_keys("Cmd+Opt+ArrowLeft", false), ["Meta", "Alt", "ArrowLeft"]);
    }

    #[test]
    fn unknown_key_error_includes_suggestion() {
        assert_eq!(parse_combination("enter", false).err().unwrap(), "unknown key `enter`; did you mean `Enter`?");
        assert!(parse_combination("some words to type", false).err().unwrap().contains("use `input`"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, ..crate::model::build_proptest_config(7) })]

        #[test]
        fn any_text_is_rejected_or_releases_every_key(
            text in r"((Shift|Ctrl|Alt|Cmd|KeyA|Numpad1|Enter|[ -~]|(?s:.))?\+?){0,12}",
            is_macos: bool,
        ) {
            match parse_combination(&text, is_macos) {
                Err(message) => prop_assert!(!message.contains(char::is_control)),
                Ok((down_events, up_events)) => {
                    let released_codes = up_events.iter().rev().map(|up| up.key.code);
                    prop_assert!(down_events.iter().map(|down| down.key.code).eq(released_codes));
                    prop_assert_eq!(up_events.last().unwrap().modifiers, Modifiers::default());
                }
            }
        }
    }
}
