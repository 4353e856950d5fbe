//! Dispatches mouse and keyboard events.

use std::sync::LazyLock;

use chromiumoxide::{
    cdp::browser_protocol::input::{
        DispatchKeyEventParams, DispatchKeyEventType, DispatchMouseEventParams,
        DispatchMouseEventType::{self, MouseMoved, MousePressed, MouseReleased, MouseWheel},
        InsertTextParams, MouseButton,
    },
    keys::USKEYBOARD_LAYOUT,
};

use crate::{
    browser::{
        cdp::connection::Session,
        driver::{DriverFuture, InputEvent, KeyDefinition, KeyEvent, Modifiers},
    },
    suite::Point,
};

const ALT: i64 = 1;
const CONTROL: i64 = 2;
const META: i64 = 4;
const SHIFT: i64 = 8;
const KEYPAD_LOCATION: i64 = 3;

/// Keys that are missing or wrong in chromiumoxide's table. A code's second entry is the key with Shift.
const EXTRA_KEYS: [KeyDefinition; 15] = [
    define_key("Enter", 13, "NumpadEnter"),
    define_key("*", 56, "Digit8"),
    define_key("+", 187, "Equal"),
    define_key("Delete", 46, "NumpadDecimal"),
    define_key(".", 110, "NumpadDecimal"),
    define_key("0", 96, "Numpad0"),
    define_key("1", 97, "Numpad1"),
    define_key("2", 98, "Numpad2"),
    define_key("3", 99, "Numpad3"),
    define_key("4", 100, "Numpad4"),
    define_key("5", 101, "Numpad5"),
    define_key("6", 102, "Numpad6"),
    define_key("7", 103, "Numpad7"),
    define_key("8", 104, "Numpad8"),
    define_key("9", 105, "Numpad9"),
];

const fn define_key(key: &'static str, key_code: i64, code: &'static str) -> KeyDefinition {
    KeyDefinition { key, key_code, code }
}

pub(crate) fn get_keyboard_layout() -> &'static [KeyDefinition] {
    static LAYOUT: LazyLock<Vec<KeyDefinition>> = LazyLock::new(|| {
        let valid_keys = USKEYBOARD_LAYOUT.iter().filter(|key| key.key != "\0" && key.code != "undefined");
        valid_keys.map(|key| define_key(key.key, key.key_code, key.code)).chain(EXTRA_KEYS).collect()
    });
    &LAYOUT
}

pub(crate) fn dispatch_event(session: &Session, event: InputEvent, is_macos: bool) -> DriverFuture<'static, ()> {
    match event {
        InputEvent::PointerMove { point, is_pressed } => session.send_for_status(DispatchMouseEventParams {
            button: Some(if is_pressed { MouseButton::Left } else { MouseButton::None }),
            ..build_mouse_event(MouseMoved, point, is_pressed)
        }),
        InputEvent::PointerDown(point) => session.send_for_status(build_button_event(MousePressed, point)),
        InputEvent::PointerUp(point) => session.send_for_status(build_button_event(MouseReleased, point)),
        InputEvent::Wheel { point, delta_y } => session.send_for_status(DispatchMouseEventParams {
            delta_x: Some(0.0),
            delta_y: Some(delta_y),
            ..DispatchMouseEventParams::new(MouseWheel, point.x, point.y)
        }),
        InputEvent::KeyDown(event) => session.send_for_status(build_key_down_event(event, is_macos)),
        InputEvent::KeyUp(event) => session.send_for_status(build_key_event(DispatchKeyEventType::KeyUp, event)),
        InputEvent::InsertText(text) => session.send_for_status(InsertTextParams::new(text)),
    }
}

pub(crate) fn move_pointer_off_page(session: &Session) {
    session.post_command(DispatchMouseEventParams::new(MouseMoved, -1, -1));
}

fn build_mouse_event(
    event_type: DispatchMouseEventType,
    Point { x, y }: Point,
    is_pressed: bool,
) -> DispatchMouseEventParams {
    DispatchMouseEventParams {
        buttons: Some(is_pressed.into()),
        // The pressure that a real mouse reports. Drawing apps scale their strokes by it.
        force: Some(if is_pressed { 0.5 } else { 0.0 }),
        ..DispatchMouseEventParams::new(event_type, x, y)
    }
}

fn build_button_event(event_type: DispatchMouseEventType, point: Point) -> DispatchMouseEventParams {
    let is_pressed = event_type == MousePressed;
    DispatchMouseEventParams {
        button: Some(MouseButton::Left),
        click_count: Some(1),
        ..build_mouse_event(event_type, point, is_pressed)
    }
}

fn encode_modifiers(Modifiers { alt, control, meta, shift }: Modifiers) -> i64 {
    [(alt, ALT), (control, CONTROL), (meta, META), (shift, SHIFT)]
        .iter()
        .filter(|(is_held, _)| *is_held)
        .map(|(_, bit)| bit)
        .sum()
}

fn get_key_location(key: &KeyDefinition) -> i64 {
    match key.is_modifier() {
        false if key.is_keypad() => KEYPAD_LOCATION,
        false => 0,
        true if key.code.ends_with("Left") => 1,
        true => 2,
    }
}

fn build_key_event(event_type: DispatchKeyEventType, KeyEvent { key, modifiers }: KeyEvent) -> DispatchKeyEventParams {
    DispatchKeyEventParams {
        modifiers: Some(encode_modifiers(modifiers)),
        key: Some(key.key.into()),
        code: Some(key.code.into()),
        windows_virtual_key_code: Some(key.key_code),
        location: Some(get_key_location(key)),
        is_keypad: Some(key.is_keypad()),
        ..DispatchKeyEventParams::new(event_type)
    }
}

fn build_key_down_event(event: KeyEvent, is_macos: bool) -> DispatchKeyEventParams {
    let (key, modifiers) = (event.key, encode_modifiers(event.modifiers));
    let text = match key.key {
        _ if modifiers & !SHIFT != 0 => None,
        "Enter" => Some("\r".to_owned()),
        character => (character.len() == 1).then(|| character.to_owned()),
    };
    let event_type = if text.is_some() { DispatchKeyEventType::KeyDown } else { DispatchKeyEventType::RawKeyDown };
    DispatchKeyEventParams {
        unmodified_text: text.clone(),
        text,
        commands: get_macos_edit_command(key.code, modifiers).filter(|_| is_macos).map(|command| vec![command]),
        ..build_key_event(event_type, event)
    }
}

/// On macOS the OS, not the browser, maps these shortcuts to editing commands, so the command is sent too.
fn get_macos_edit_command(code: &str, modifiers: i64) -> Option<String> {
    let is_shifted = modifiers & SHIFT != 0;
    let command = match (modifiers & !SHIFT, code, is_shifted) {
        (META, "KeyA", false) => "selectAll",
        (META, "KeyC", false) => "copy",
        (META, "KeyX", false) => "cut",
        (META, "KeyV", false) => "paste",
        (META, "KeyZ", false) => "undo",
        (META, "KeyZ", true) => "redo",
        (META, "Backspace", _) => "deleteToBeginningOfLine",
        (ALT, "Backspace", _) => "deleteWordBackward",
        (META, "ArrowLeft", _) => "moveToLeftEndOfLine",
        (META, "ArrowRight", _) => "moveToRightEndOfLine",
        (META, "ArrowUp", _) => "moveToBeginningOfDocument",
        (META, "ArrowDown", _) => "moveToEndOfDocument",
        (ALT, "ArrowLeft", _) => "moveWordLeft",
        (ALT, "ArrowRight", _) => "moveWordRight",
        _ => return None,
    };
    let extends_selection = is_shifted && command.starts_with("move");
    Some(format!("{command}{}", if extends_selection { "AndModifySelection" } else { "" }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn press_key(name: &str, modifiers: Modifiers, is_macos: bool) -> DispatchKeyEventParams {
        let key = get_keyboard_layout().iter().find(|key| key.key == name).unwrap();
        build_key_down_event(KeyEvent { key, modifiers }, is_macos)
    }

    #[test]
    fn every_printable_character_types_itself() {
        for character in (' '..='~').map(String::from) {
            assert_eq!(press_key(&character, Modifiers::default(), false).text, Some(character));
        }
    }

    #[test]
    fn macos_shortcuts_include_edit_command() {
        let meta = Modifiers { meta: true, ..Modifiers::default() };
        assert_eq!(press_key("a", meta, true).commands, Some(vec!["selectAll".into()]));
        assert_eq!(press_key("a", meta, false).commands, None);
        let commands =
            press_key("ArrowLeft", Modifiers { shift: true, alt: true, ..Modifiers::default() }, true).commands;
        assert_eq!(commands, Some(vec!["moveWordLeftAndModifySelection".into()]));
    }
}
