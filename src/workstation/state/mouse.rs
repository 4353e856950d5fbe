//! Dispatches mouse events to the list, the explanation or the images, by the pointer's position.

use crossterm::event::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::State;
use crate::workstation::input::Command;

impl State {
    pub(super) fn handle_mouse(&mut self, event: MouseEvent) {
        use MouseEventKind::*;
        if self.input.prompt().is_some() || self.project.unconfirmed_server().is_some() {
            return;
        }
        let position = Position::new(event.column, event.row);
        let layout = self.compute_screen_layout();
        let (is_over_list, should_zoom) =
            (layout.list.contains(position), event.modifiers.contains(KeyModifiers::CONTROL));
        match event.kind {
            ScrollDown if is_over_list => self.handle_command(Command::Down),
            ScrollUp if is_over_list => self.handle_command(Command::Up),
            ScrollDown => self.handle_command(if should_zoom { Command::ZoomOut } else { Command::PanDown }),
            ScrollUp => self.handle_command(if should_zoom { Command::ZoomIn } else { Command::PanUp }),
            ScrollLeft => self.handle_command(Command::PanLeft),
            ScrollRight => self.handle_command(Command::PanRight),
            _ if self.input.page().is_some() => {}
            Down(MouseButton::Left) if layout.list_rows_area().contains(position) => {
                self.list.click_row(usize::from(position.y - layout.list_rows_area().y));
            }
            Down(MouseButton::Left) if layout.explanation.contains(position) => self.handle_command(Command::Details),
            Down(MouseButton::Left) => self.viewer.start_drag(position),
            Drag(MouseButton::Left) => self.viewer.continue_drag(position),
            Up(MouseButton::Left) => self.viewer.end_drag(position),
            _ => {}
        }
    }
}
