//! What the story's steps have done to the page, as opposed to what the browser reports about it.

use super::Page;
use crate::{
    browser::driver::{InputEvent, PageError},
    model::DriverRoute,
    suite::{Hint, Point},
    sys::thread::lock_mutex,
};

/// The input that a step sent to the page.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct InputRecord {
    /// `None` if the step sent no input.
    pub route: Option<DriverRoute>,
    /// Each point that the pointer moved to, in order.
    pub pointer_path: Vec<Point>,
    /// Whether text was entered into a password field.
    pub is_password: bool,
}

#[derive(Default)]
pub(super) struct InteractionState {
    settle_id: u64,
    /// The masks of the current action.
    pub(super) masks: Vec<Hint>,
    input_record: InputRecord,
    /// The point that a step last moved the pointer to, in this document or an earlier one.
    pointer_position: Option<Point>,
}

impl Page {
    /// Redacts the text of elements that match `masks` from later error messages and near matches.
    pub fn set_masks(&self, masks: Vec<Hint>) {
        lock_mutex(&self.interaction).masks = masks;
    }

    /// The input that the last step sent, even if the step then failed.
    pub fn input_record(&self) -> InputRecord {
        lock_mutex(&self.interaction).input_record.clone()
    }

    pub(in crate::browser) fn begin_step(&self) {
        self.record_input(|record| *record = InputRecord::default());
        self.restart_settling();
        self.state().update(|state| state.story.pending_requests.clear_repeat_counts());
    }

    /// The page's scripts have one settle budget for each value of this ID.
    pub(in crate::browser) fn settle_id(&self) -> u64 {
        lock_mutex(&self.interaction).settle_id
    }

    pub(in crate::browser) fn restart_settling(&self) {
        lock_mutex(&self.interaction).settle_id += 1;
    }

    pub(in crate::browser) fn record_input(&self, update: impl FnOnce(&mut InputRecord)) {
        update(&mut lock_mutex(&self.interaction).input_record);
    }

    pub(in crate::browser) fn pointer_position(&self) -> Point {
        lock_mutex(&self.interaction).pointer_position.unwrap_or(Point { x: 0.0, y: 0.0 })
    }

    /// Records `events`, sends them together, and waits until the page has handled all of them.
    pub(in crate::browser) async fn dispatch_input(&self, events: &[InputEvent<'_>]) -> Result<(), PageError> {
        for event in events {
            let InteractionState { input_record, pointer_position, .. } = &mut *lock_mutex(&self.interaction);
            input_record.route =
                Some(if event.is_pointer_event() { DriverRoute::CdpMouse } else { DriverRoute::CdpKeyboard });
            if let InputEvent::PointerMove { point, .. } = *event {
                *pointer_position = Some(point);
                input_record.pointer_path.push(point);
            }
        }
        self.await_response(self.driver.dispatch_input(events)).await
    }
}
