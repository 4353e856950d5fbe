//! The steps that find an element and send input to it.

mod actionability;
mod fields;
mod keyboard;
mod pointer;

pub use self::actionability::wait_for_visible;
pub(crate) use self::{
    actionability::ensure_exists,
    fields::{fill_field, select_option, upload_files},
    keyboard::press_keys,
    pointer::{click_element, drag_element, hover_element, scroll_wheel},
};
