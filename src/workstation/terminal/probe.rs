//! Detects the terminal's graphics support, and whether its background is light or dark.

use std::{
    env,
    io::{self, Write},
    time::{Duration, Instant},
};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui_image::picker::{
    ProtocolType,
    cap_parser::{Parser, QueryStdioOptions, Response},
};

use crate::{
    model::Size,
    sys::terminal::read_byte,
    workstation::{
        graphics::{ColorDepth, Graphics, Protocol, compute_brightness},
        view::Palette,
    },
};

/// Terminals respond within one round trip, so this only elapses for one that never responds.
const QUERY_TIMEOUT: Duration = Duration::from_secs(1);
/// Used if one of `TERMINAL_ENV_VARIABLES` is set. Such a terminal responds, but may be starting up or remote.
const KNOWN_TERMINAL_QUERY_TIMEOUT: Duration = Duration::from_secs(5);
const TERMINAL_ENV_VARIABLES: [&str; 5] =
    ["KITTY_WINDOW_ID", "TERM_PROGRAM", "XTERM_VERSION", "KONSOLE_VERSION", "SSH_TTY"];
const DEFAULT_CELL_SIZE: Size = Size { width: 10, height: 20 };
/// Values of `TERM_PROGRAM` or `LC_TERMINAL` that support the iTerm2 image protocol, which has no capability query.
const ITERM2_TERMINALS: [&str; 3] = ["iTerm", "WezTerm", "mintty"];

/// The terminal's responses to the capability queries.
#[derive(Debug, Default)]
pub(crate) struct TerminalResponses(Vec<Response>);

impl TerminalResponses {
    /// Queries the terminal. It must be in raw mode, with no other reader.
    pub(crate) fn query_terminal() -> io::Result<Self> {
        let options = QueryStdioOptions {
            terminal_background_color_osc: true,
            // A multiplexer interprets the kitty query as a new window title, and Apple Terminal prints it.
            blacklist_protocols: Vec::from_iter(
                (is_multiplexed() || is_apple_terminal()).then_some(ProtocolType::Kitty),
            ),
            ..QueryStdioOptions::default()
        };
        let mut stdout = io::stdout();
        stdout.write_all(Parser::query(false, options).as_bytes())?;
        stdout.flush()?;

        let is_known_terminal = TERMINAL_ENV_VARIABLES.iter().any(|name| env::var_os(name).is_some());
        let deadline = Instant::now() + if is_known_terminal { KNOWN_TERMINAL_QUERY_TIMEOUT } else { QUERY_TIMEOUT };
        let (mut parser, mut responses) = (Parser::new(), Self::default());
        // Read one byte at a time, so that key presses after the last response are not consumed.
        while !responses.is_complete()
            && let Some(byte) = read_byte(deadline)?
        {
            responses.0.extend(parser.push(byte.into()));
        }
        Ok(responses)
    }

    /// Whether the response to the last query has arrived.
    pub(crate) fn is_complete(&self) -> bool {
        self.0.last() == Some(&Response::Status)
    }

    pub(crate) fn detect_graphics(&self, requested_protocol: Option<Protocol>, palette: Palette) -> Graphics {
        let reported_size = self.0.iter().find_map(|response| match response {
            Response::CellSize(Some((width, height))) => {
                Some(Size { width: (*width).into(), height: (*height).into() })
            }
            _ => None,
        });
        let known_cell_size = reported_size.or_else(get_cell_size);
        let color_depth = match palette {
            Palette::None => ColorDepth::None,
            _ if has_true_color() => ColorDepth::TrueColor,
            _ => ColorDepth::Indexed,
        };
        Graphics {
            protocol: requested_protocol.unwrap_or_else(|| self.detect_protocol(known_cell_size.is_some())),
            cell_size: known_cell_size.unwrap_or(DEFAULT_CELL_SIZE),
            color_depth,
            background: self.get_background_color().unwrap_or(if palette == Palette::Light {
                [255; 3]
            } else {
                [0; 3]
            }),
            in_tmux: env::var_os("TMUX").is_some(),
        }
    }

    fn detect_protocol(&self, is_cell_size_known: bool) -> Protocol {
        let matches_iterm2 = |variable| {
            env::var(variable).is_ok_and(|name| ITERM2_TERMINALS.iter().any(|terminal| name.contains(terminal)))
        };
        if is_multiplexed() {
            Protocol::Blocks
        } else if matches_iterm2("TERM_PROGRAM") || matches_iterm2("LC_TERMINAL") {
            Protocol::Iterm2
        } else if self.0.contains(&Response::Kitty) {
            Protocol::Kitty
        } else if self.0.contains(&Response::Sixel) && is_cell_size_known {
            Protocol::Sixel
        } else {
            Protocol::Blocks
        }
    }

    pub(crate) fn detect_palette(&self) -> Palette {
        match self.get_background_color() {
            _ if env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) => Palette::None,
            Some(color) if has_true_color() && compute_brightness(color) > 127 => Palette::Light,
            Some(_) if has_true_color() => Palette::Dark,
            _ => Palette::Neutral,
        }
    }

    fn get_background_color(&self) -> Option<[u8; 3]> {
        self.0.iter().find_map(|response| match response {
            Response::Background(r, g, b) => Some([*r, *g, *b]),
            _ => None,
        })
    }
}

/// The cell size in pixels, if the terminal reports its pixel size to the operating system.
pub(crate) fn get_cell_size() -> Option<Size> {
    let window = crossterm::terminal::window_size().ok()?;
    let (width, height) = (window.width.checked_div(window.columns)?, window.height.checked_div(window.rows)?);
    (width > 0 && height > 0).then(|| Size { width: width.into(), height: height.into() })
}

fn is_multiplexed() -> bool {
    ["TMUX", "STY", "ZELLIJ"].iter().any(|name| env::var_os(name).is_some())
        || env::var("TERM").is_ok_and(|term| term.starts_with("tmux") || term.starts_with("screen"))
}

fn is_apple_terminal() -> bool {
    env::var("TERM_PROGRAM").is_ok_and(|name| name == "Apple_Terminal")
}

/// SSH does not forward `COLORTERM`, so 24-bit color is assumed except on terminals known to lack it.
fn has_true_color() -> bool {
    env::var("COLORTERM").is_ok_and(|depth| depth == "truecolor" || depth == "24bit")
        || !(is_apple_terminal() || env::var_os("STY").is_some())
}

/// Discards responses that arrive after the timeout. They are parsed as key presses, so `rgb:1a1a/…` would
/// reject and approve captures.
#[derive(Debug)]
pub(crate) struct LateResponseFilter {
    is_response_pending: bool,
    is_in_response: bool,
}

impl LateResponseFilter {
    pub(crate) fn new(responses: &TerminalResponses) -> Self {
        Self { is_response_pending: !responses.is_complete(), is_in_response: false }
    }

    /// Returns whether `key` is part of a late response and must be ignored.
    pub(crate) fn consume_key(&mut self, key: &KeyEvent) -> bool {
        let (has_alt, has_control) =
            (key.modifiers.contains(KeyModifiers::ALT), key.modifiers.contains(KeyModifiers::CONTROL));
        match key.code {
            KeyCode::Char(']' | '_') if has_alt && self.is_response_pending => self.is_in_response = true,
            KeyCode::Char('\\') if has_alt && self.is_in_response => self.is_in_response = false,
            _ if has_control && self.is_in_response => self.is_in_response = false,
            _ => return self.is_in_response,
        }
        true
    }
}
