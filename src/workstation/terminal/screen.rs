//! Sets up the terminal, draws frames and images, and restores the terminal on every exit path.

use std::{
    io::{self, BufWriter, Stdout, Write},
    panic,
    sync::{
        Once,
        atomic::{AtomicBool, Ordering},
    },
};

use crossterm::{
    cursor::{Hide, MoveTo, Show},
    event::{DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture},
    execute, queue,
    terminal::{self, BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen},
};
use ratatui::{Terminal, backend::CrosstermBackend, buffer::Buffer, layout::Rect};
use tokio::sync::Notify;

use crate::workstation::graphics::Placement;

/// Whether raw mode and the alternate screen are active. The panic hook reads it.
static TERMINAL_ACQUIRED: AtomicBool = AtomicBool::new(false);
static PANIC_NOTIFY: Notify = Notify::const_new();

/// The terminal in raw mode, on the alternate screen. Dropping this value restores it.
pub(crate) struct Screen {
    terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    /// The images on screen. Ratatui treats their cells as blank.
    placements: Vec<Placement>,
}

impl Screen {
    pub(crate) fn open() -> io::Result<Self> {
        install_panic_hook();
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 20, io::stdout()));
        let mut screen = Self { terminal: Terminal::new(backend)?, placements: Vec::new() };
        screen.acquire_terminal()?;
        Ok(screen)
    }

    pub(crate) fn acquire_terminal(&mut self) -> io::Result<()> {
        TERMINAL_ACQUIRED.store(true, Ordering::SeqCst);
        terminal::enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen, Hide, EnableMouseCapture, EnableBracketedPaste)
    }

    /// Restores the terminal. [`Self::acquire_terminal`] can set it up again.
    pub(crate) fn release_terminal(&mut self) {
        // Ignore errors: a closed terminal needs no restoring.
        let _ = self.remove_images(&[]).and_then(|()| self.terminal.backend_mut().flush());
        restore_terminal();
    }

    pub(crate) fn area(&mut self) -> Rect {
        self.terminal.get_frame().area()
    }

    /// Clears the screen and resizes it to the terminal. The change becomes visible with the next frame.
    pub(crate) fn clear_and_resize(&mut self) -> io::Result<()> {
        queue!(self.terminal.backend_mut(), BeginSynchronizedUpdate)?;
        self.remove_images(&[])?;
        let size = self.terminal.size()?;
        self.terminal.resize(size.into())
    }

    /// Writes the text that `render` draws and the images that it returns as one synchronized update.
    pub(crate) fn draw_frame(&mut self, render: impl FnOnce(&mut Buffer) -> Vec<Placement>) -> io::Result<()> {
        let images = render(self.terminal.current_buffer_mut());
        queue!(self.terminal.backend_mut(), BeginSynchronizedUpdate)?;
        self.remove_images(&images)?;
        self.terminal.flush()?;
        self.terminal.swap_buffers();
        let writer = self.terminal.backend_mut();
        for image in images.iter().filter(|image| !self.placements.contains(image)) {
            queue!(writer, MoveTo(image.area.x, image.area.y))?;
            writer.write_all(image.escapes.draw_sequence.as_bytes())?;
        }
        self.placements = images;
        execute!(writer, EndSynchronizedUpdate)
    }

    fn remove_images(&mut self, next_placements: &[Placement]) -> io::Result<()> {
        let writer = self.terminal.backend_mut();
        for old in self.placements.extract_if(.., |old| !next_placements.contains(old)) {
            match &old.escapes.remove_sequence {
                Some(remove_sequence) => writer.write_all(remove_sequence.as_bytes())?,
                // Erasing cells that a new image will cover flickers on terminals without synchronized updates.
                None if next_placements.iter().any(|new| new.area == old.area) => {}
                None => {
                    for row in old.area.rows() {
                        queue!(writer, MoveTo(row.x, row.y))?;
                        write!(writer, "\x1b[{}X", row.width)?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.release_terminal();
    }
}

fn restore_terminal() {
    if TERMINAL_ACQUIRED.swap(false, Ordering::SeqCst) {
        let mut writer = io::stdout();
        let _ = execute!(writer, EndSynchronizedUpdate, DisableBracketedPaste, DisableMouseCapture);
        let _ = execute!(writer, LeaveAlternateScreen, Show);
        let _ = terminal::disable_raw_mode();
    }
}

/// Returns once a panic on any thread has restored the terminal.
pub(crate) async fn wait_for_panic() {
    PANIC_NOTIFY.notified().await;
}

/// Installs a hook that leaves the alternate screen first, since the panic message would otherwise be lost.
fn install_panic_hook() {
    static INSTALL_ONCE: Once = Once::new();
    INSTALL_ONCE.call_once(|| {
        let previous_hook = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            restore_terminal();
            previous_hook(info);
            PANIC_NOTIFY.notify_one();
        }));
    });
}

#[cfg(test)]
mod tests {
    use std::{env, process::Command, thread};

    use super::*;
    use crate::sys::terminal::run_and_assert_terminal_restored;

    /// Runs itself as a child process on a pseudoterminal, and panics there on a second thread.
    #[test]
    fn a_panic_is_reported_on_a_restored_terminal() {
        const CHILD_ENV_VARIABLE: &str = "RETAKE_TEST_PANIC";
        if env::var_os(CHILD_ENV_VARIABLE).is_some() {
            std::mem::forget(Screen::open().unwrap());
            thread::spawn(|| panic!("intentional panic")).join().unwrap_err();
            return futures::executor::block_on(wait_for_panic());
        }
        let mut command = Command::new(env::current_exe().unwrap());
        command
            .args(["a_panic_is_reported_on_a_restored_terminal", "--nocapture"])
            .env(CHILD_ENV_VARIABLE, "1")
            .env("RUST_BACKTRACE", "0");
        let output = run_and_assert_terminal_restored(command);
        let offsets = ["\x1b[?1049h", "\x1b[?1049l", "intentional panic"].map(|text| output.find(text).unwrap());
        assert!(offsets.is_sorted(), "{output:?}");
    }
}
