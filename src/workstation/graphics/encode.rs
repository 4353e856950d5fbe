//! Encodes pixels in a terminal graphics protocol.

use std::{
    fmt::Write,
    io::Cursor,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use base64::{Engine, prelude::BASE64_STANDARD};
use image::{ImageFormat, Rgba, RgbaImage};
use miette::{IntoDiagnostic, Result};
use ratatui::{
    buffer::Buffer,
    layout::{Rect, Size as GridSize},
    style::Color,
    widgets::Widget,
};
use ratatui_image::protocol::{self, iterm2::Iterm2, kitty::Kitty};

use super::render_request::paste_image;
use crate::model::Size;

/// The protocol used to draw images in the terminal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Protocol {
    Kitty,
    Iterm2,
    Sixel,
    /// Colored half-block characters, which work in any terminal.
    #[value(alias = "halfblocks")]
    Blocks,
}

/// The color depth of text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ColorDepth {
    TrueColor,
    Indexed,
    None,
}

/// The terminal's graphics capabilities.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Graphics {
    pub protocol: Protocol,
    /// The cell size in terminal pixels.
    pub cell_size: Size,
    pub color_depth: ColorDepth,
    pub background: [u8; 3],
    pub in_tmux: bool,
}

/// The escape sequences of an image, which are written separately from the text buffer.
#[derive(Debug)]
pub(crate) struct ImageEscapes {
    /// Draws the image at the cursor.
    pub draw_sequence: String,
    /// Removes the image, in protocols where erasing its cells does not.
    pub remove_sequence: Option<String>,
}

/// An [`ImageEscapes`] with its area on the screen.
#[derive(Debug)]
pub(crate) struct Placement {
    pub area: Rect,
    pub escapes: Arc<ImageEscapes>,
}

impl PartialEq for Placement {
    fn eq(&self, other: &Self) -> bool {
        self.area == other.area && Arc::ptr_eq(&self.escapes, &other.escapes)
    }
}

/// An encoded image, ready to draw.
pub(crate) struct TerminalImage {
    pub grid_size: GridSize,
    encoding: Encoding,
}

enum Encoding {
    Text(Buffer),
    /// Kitty's Unicode placeholders, which tmux handles like any other text.
    Placeholders(protocol::Protocol),
    Escapes(Arc<ImageEscapes>),
}

impl TerminalImage {
    /// Draws a text encoding into `buffer`, or returns the placement of an escape encoding.
    /// `area` must have the size `grid_size`.
    pub(crate) fn draw_image(&self, area: Rect, buffer: &mut Buffer) -> Option<Placement> {
        match &self.encoding {
            Encoding::Text(text) => {
                area.positions().zip(&text.content).for_each(|(position, cell)| buffer[position] = cell.clone())
            }
            Encoding::Placeholders(image) => ratatui_image::Image::new(image).render(area, buffer),
            Encoding::Escapes(escapes) => return Some(Placement { area, escapes: escapes.clone() }),
        }
        None
    }
}

impl Graphics {
    /// The number of image pixels that one cell shows.
    pub(crate) fn pixels_per_cell(&self) -> Size {
        if self.protocol == Protocol::Blocks { Size { width: 1, height: 2 } } else { self.cell_size }
    }

    /// `pixels_per_cell` is the value of [`Self::pixels_per_cell`] that `image` was rendered for.
    pub(crate) fn encode_image(&self, image: &RgbaImage, pixels_per_cell: Size) -> Result<TerminalImage> {
        let (columns, rows) =
            (image.width().div_ceil(pixels_per_cell.width), image.height().div_ceil(pixels_per_cell.height));
        let grid_size = GridSize::new(columns as u16, rows as u16);
        // Pad to whole cells, so that the terminal neither stretches the image nor leaves old pixels at its edge.
        let [r, g, b] = self.background;
        let alpha = if self.protocol == Protocol::Sixel { 255 } else { 0 };
        let mut padded = RgbaImage::from_pixel(
            columns * pixels_per_cell.width,
            rows * pixels_per_cell.height,
            Rgba([r, g, b, alpha]),
        );
        paste_image(&mut padded, image);

        let from_sequence =
            |draw_sequence| Encoding::Escapes(Arc::new(ImageEscapes { draw_sequence, remove_sequence: None }));
        let encoding = match self.protocol {
            Protocol::Blocks => Encoding::Text(self.encode_half_blocks(&padded, grid_size)),
            Protocol::Sixel => from_sequence(encode_sixel(&padded)?),
            Protocol::Iterm2 => {
                from_sequence(Iterm2::new(padded.into(), grid_size, self.in_tmux).into_diagnostic()?.data)
            }
            Protocol::Kitty if self.in_tmux => {
                let image =
                    Kitty::new(padded.into(), grid_size, allocate_image_id(), true, true, false).into_diagnostic()?;
                Encoding::Placeholders(protocol::Protocol::Kitty(image))
            }
            Protocol::Kitty => Encoding::Escapes(Arc::new(encode_kitty(&padded, grid_size)?)),
        };
        Ok(TerminalImage { grid_size, encoding })
    }

    fn encode_half_blocks(&self, image: &RgbaImage, grid_size: GridSize) -> Buffer {
        let mut buffer = Buffer::empty(grid_size.into());
        for position in buffer.area.positions() {
            let [upper, lower] = [0, 1].map(|half| image[(u32::from(position.x), u32::from(position.y) * 2 + half)].0);
            match self.color_depth {
                ColorDepth::None => buffer[position].set_char(self.select_shade_char(upper, lower)),
                _ => buffer[position]
                    .set_char('▀')
                    .set_fg(self.to_terminal_color(upper))
                    .set_bg(self.to_terminal_color(lower)),
            };
        }
        buffer
    }

    fn to_terminal_color(self, [r, g, b, alpha]: [u8; 4]) -> Color {
        // The 256-color palette has a 6x6x6 color cube from index 16, and 24 grays from index 232.
        let to_cube_level = |channel: u8| if channel < 48 { 0 } else { (channel.saturating_sub(35) / 40).max(1) };
        match self.color_depth {
            _ if alpha == 0 => Color::Reset,
            ColorDepth::TrueColor => Color::Rgb(r, g, b),
            _ if r.max(g).max(b) - r.min(g).min(b) < 12 && (8..243).contains(&g) => Color::Indexed(232 + (g - 3) / 10),
            _ => Color::Indexed(16 + 36 * to_cube_level(r) + 6 * to_cube_level(g) + to_cube_level(b)),
        }
    }

    /// Selects a block character that is denser the more the pixels differ from the terminal's background.
    fn select_shade_char(&self, upper: [u8; 4], lower: [u8; 4]) -> char {
        let is_light_background = compute_brightness(self.background) > 127;
        let [upper, lower] = [upper, lower]
            .map(|[r, g, b, _]| compute_brightness([r, g, b]))
            .map(|value| if is_light_background { !value } else { value });
        match i16::from(upper) - i16::from(lower) {
            100.. => '▀',
            ..=-100 => '▄',
            _ => [' ', '░', '▒', '▓', '█'][usize::from(upper.midpoint(lower)) / 52],
        }
    }
}

pub(crate) fn compute_brightness([r, g, b]: [u8; 3]) -> u8 {
    ((u32::from(r) * 299 + u32::from(g) * 587 + u32::from(b) * 114) / 1000) as u8
}

/// Disables dithering, which would make identical areas look different.
fn encode_sixel(image: &RgbaImage) -> Result<String> {
    let options = icy_sixel::EncodeOptions { diffusion: 0.0, ..Default::default() };
    icy_sixel::sixel_encode(image, image.width() as usize, image.height() as usize, &options).into_diagnostic()
}

/// Uses direct placement: kitty before 0.28, Konsole and WezTerm report support but print placeholders as text.
fn encode_kitty(image: &RgbaImage, grid_size: GridSize) -> Result<ImageEscapes> {
    /// The protocol allows 4096 Base64 characters per chunk.
    const CHUNK_BYTES: usize = 3072;
    let mut png = Vec::new();
    image.write_to(&mut Cursor::new(&mut png), ImageFormat::Png).into_diagnostic()?;
    let id = allocate_image_id();
    let mut header = format!("a=T,f=100,i={id},c={},r={},C=1,", grid_size.width, grid_size.height);
    let mut draw_sequence = String::new();
    for (index, chunk) in png.chunks(CHUNK_BYTES).enumerate() {
        let has_more = u8::from((index + 1) * CHUNK_BYTES < png.len());
        write!(draw_sequence, "\x1b_G{header}q=2,m={has_more};{}\x1b\\", BASE64_STANDARD.encode(chunk))
            .into_diagnostic()?;
        header.clear();
    }
    Ok(ImageEscapes { draw_sequence, remove_sequence: Some(format!("\x1b_Ga=d,d=I,i={id},q=2\x1b\\")) })
}

/// tmux panes share one terminal's image IDs, so each process starts at an offset derived from its process ID.
fn allocate_image_id() -> u32 {
    static COUNTER: AtomicU32 = AtomicU32::new(0);
    (std::process::id() << 16).wrapping_add(COUNTER.fetch_add(1, Ordering::Relaxed)).max(1)
}
