//! A real terminal: a tmux server private to one test, with a shell in the project directory.

use std::process::Command;

use super::{
    project::{Project, RETAKE_BINARY},
    wait::poll_until,
};

pub struct Tmux {
    /// Contains the server's socket, and is also `XDG_CONFIG_HOME`.
    config_directory: tempfile::TempDir,
}

impl Tmux {
    /// Starts a shell with job control, in which `$RETAKE` is the binary's path.
    pub fn start_shell(project: &Project) -> Self {
        let tmux = Self { config_directory: tempfile::tempdir().unwrap() };
        let root = project.root().to_str().unwrap();
        tmux.run_tmux(&[
            "new-session",
            "-d",
            "-x",
            "140",
            "-y",
            "40",
            "-c",
            root,
            "PS1='ready> ' HISTFILE= exec bash --norc --noprofile",
        ]);
        tmux.wait_for_text("ready>");
        tmux
    }

    /// Runs `retake` with `arguments`, and waits until the workstation is displayed.
    pub fn start_retake(project: &Project, arguments: &str) -> Self {
        let tmux = Self::start_shell(project);
        tmux.enter_line(&format!("\"$RETAKE\" {arguments}")).wait_for_text(" Stories ");
        tmux
    }

    fn run_tmux(&self, arguments: &[&str]) -> String {
        let mut tmux = Command::new("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(self.config_directory.path().join("socket")).args(arguments);
        tmux.env("RETAKE", RETAKE_BINARY).env("XDG_CONFIG_HOME", self.config_directory.path());
        for name in ["TMUX", "CI", "NO_COLOR", "RETAKE_GRAPHICS", "RETAKE_THEME", "RETAKE_KEYMAP"] {
            tmux.env_remove(name);
        }
        let output = tmux.output().expect("the tests need tmux");
        let is_success = output.status.success() || arguments == ["kill-server"];
        assert!(is_success, "tmux {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Sends `keys`, a space-separated list of tmux key names.
    pub fn press_keys(&self, keys: &str) -> &Self {
        self.run_tmux(&["send-keys", "--"].into_iter().chain(keys.split(' ')).collect::<Vec<_>>());
        self
    }

    pub fn type_text(&self, text: &str) -> &Self {
        self.run_tmux(&["send-keys", "-l", "--", text]);
        self
    }

    pub fn enter_line(&self, line: &str) -> &Self {
        self.type_text(line).press_keys("Enter")
    }

    /// Clicks the first occurrence of `text` on the screen.
    pub fn click_text(&self, text: &str) -> &Self {
        let screen = self.capture_screen();
        let position = screen
            .lines()
            .enumerate()
            .find_map(|(row, line)| Some((line[..line.find(text)?].chars().count() + 1, row + 1)));
        let (column, row) = position.unwrap_or_else(|| panic!("no {text:?} in:\n{screen}"));
        self.type_text(&format!("\x1b[<0;{column};{row}M\x1b[<0;{column};{row}m"))
    }

    pub fn resize_window(&self, columns: u16, rows: u16) -> &Self {
        self.run_tmux(&["resize-window", "-x", &columns.to_string(), "-y", &rows.to_string()]);
        self
    }

    pub fn capture_screen(&self) -> String {
        self.run_tmux(&["capture-pane", "-p"])
    }

    /// Captures the screen, including its color escape codes.
    pub fn capture_styled_screen(&self) -> String {
        self.run_tmux(&["capture-pane", "-p", "-e"])
    }

    #[track_caller]
    pub fn wait_for_screen(&self, description: &str, predicate: impl Fn(&str) -> bool) -> &Self {
        let is_satisfied = poll_until(|| predicate(&self.capture_screen()));
        assert!(is_satisfied, "timed out waiting for {description}:\n{}", self.capture_screen());
        self
    }

    #[track_caller]
    pub fn wait_for_text(&self, text: &str) -> &Self {
        self.wait_for_screen(&format!("{text:?}"), |screen| screen.contains(text))
    }

    #[track_caller]
    pub fn wait_for_no_text(&self, text: &str) -> &Self {
        self.wait_for_screen(&format!("{text:?} to disappear"), |screen| !screen.contains(text))
    }

    /// Waits for the shell prompt. Asserts that the exit code is `expected_code` and the terminal modes are restored.
    #[track_caller]
    pub fn wait_for_exit(&self, expected_code: u8) -> &Self {
        self.wait_for_screen("the shell", |screen| screen.trim_end().ends_with("ready>"));
        let modes = self.run_tmux(&["display-message", "-p", "#{alternate_on} #{mouse_any_flag} #{cursor_flag}"]);
        assert_eq!(modes.trim(), "0 0 1", "the alternate screen, the mouse and the cursor");
        self.enter_line("code=$?; clear; echo \"exit $code\" $(stty -a | grep -o -e '-*icanon')")
            .wait_for_text(&format!("exit {expected_code} icanon"))
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        self.run_tmux(&["kill-server"]);
    }
}
