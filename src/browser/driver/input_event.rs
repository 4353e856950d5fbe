//! The input events that a driver dispatches.

use crate::suite::Point;

/// Points are in viewport coordinates. The only pointer button is the primary one.
#[derive(Clone, Copy)]
pub(crate) enum InputEvent<'a> {
    PointerMove {
        point: Point,
        is_pressed: bool,
    },
    PointerDown(Point),
    PointerUp(Point),
    Wheel {
        point: Point,
        delta_y: f64,
    },
    KeyDown(KeyEvent),
    KeyUp(KeyEvent),
    /// Inserts the text in one piece, without key events.
    InsertText(&'a str),
}

impl InputEvent<'_> {
    pub(crate) fn is_pointer_event(&self) -> bool {
        matches!(self, Self::PointerMove { .. } | Self::PointerDown(_) | Self::PointerUp(_) | Self::Wheel { .. })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct KeyEvent {
    pub key: &'static KeyDefinition,
    /// The modifiers that are held after the event.
    pub modifiers: Modifiers,
}

/// A key, with the `key`, `code` and `keyCode` of its DOM events.
pub(crate) struct KeyDefinition {
    pub key: &'static str,
    pub code: &'static str,
    pub key_code: i64,
}

impl KeyDefinition {
    pub(crate) fn is_keypad(&self) -> bool {
        self.code.starts_with("Numpad")
    }

    pub(crate) fn is_modifier(&self) -> bool {
        Modifiers::default().with_key(self) != Modifiers::default()
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Modifiers {
    pub alt: bool,
    pub control: bool,
    pub meta: bool,
    pub shift: bool,
}

impl Modifiers {
    /// Returns the modifiers that are held once `key` is pressed too.
    pub(crate) fn with_key(self, key: &KeyDefinition) -> Self {
        match key.key {
            "Alt" => Self { alt: true, ..self },
            "Control" => Self { control: true, ..self },
            "Meta" => Self { meta: true, ..self },
            "Shift" => Self { shift: true, ..self },
            _ => self,
        }
    }
}
