//! The workstation's text colors. Color is never the only indicator: a symbol or a label has the same meaning.

use ratatui::style::{Color, Modifier, Style};

/// A color palette that the user can select.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Palette {
    Dark,
    Light,
    /// Midtones from the 256-color palette, legible on any background.
    Neutral,
    /// No color.
    None,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Theme {
    pub accent: Style,
    pub muted: Style,
    pub border: Style,
    pub selected: Style,
    pub success: Style,
    pub changed: Style,
    pub new: Style,
    pub error: Style,
}

impl Theme {
    pub(crate) fn from_palette(palette: Palette) -> Self {
        let plain = Style::new();
        let fg = |color| plain.fg(Color::from_u32(color));
        let indexed = |index| plain.fg(Color::Indexed(index));
        match palette {
            Palette::Dark => Self {
                accent: fg(0xb69cff),
                muted: fg(0x8b93a7),
                border: fg(0x454c5e),
                selected: plain.bg(Color::from_u32(0x33304f)),
                success: fg(0x6fd49a),
                changed: fg(0xf5c062),
                new: fg(0x6cb8ff),
                error: fg(0xff7b86),
            },
            Palette::Light => Self {
                accent: fg(0x6639ba),
                muted: fg(0x636c7a),
                border: fg(0xb8bfcb),
                selected: plain.bg(Color::from_u32(0xe6dffa)),
                success: fg(0x17753a),
                changed: fg(0x9a5b00),
                new: fg(0x0960c8),
                error: fg(0xc4202e),
            },
            Palette::Neutral => Self {
                accent: indexed(135),
                muted: indexed(244),
                border: indexed(244),
                selected: indexed(231).bg(Color::Indexed(60)),
                success: indexed(35),
                changed: indexed(172),
                new: indexed(33),
                error: indexed(203),
            },
            Palette::None => Self {
                accent: plain,
                muted: plain.add_modifier(Modifier::DIM),
                border: plain.add_modifier(Modifier::DIM),
                selected: plain.add_modifier(Modifier::REVERSED),
                success: plain,
                changed: plain,
                new: plain,
                error: plain,
            },
        }
    }
}
