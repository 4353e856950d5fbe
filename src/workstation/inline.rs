//! Prints a capture's images inline in a command's output, using the workstation's pane layout.

use std::{
    collections::BTreeMap,
    io::{self, IsTerminal, Write},
    sync::mpsc,
    thread,
    time::Duration,
};

use crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use image::{DynamicImage, RgbaImage, imageops};
use miette::{IntoDiagnostic, Result, miette};
use ratatui::{buffer::Buffer, layout::Rect};

use super::{
    graphics::{ColorDepth, Graphics, Protocol},
    model::ItemImages,
    terminal::TerminalResponses,
    view::Palette,
    viewer::{Pane, PaneLayout, PaneRole, View, ViewerSettings},
};
use crate::review::ReviewItem;

/// The maximum height of one capture, in terminal rows.
const MAX_ROWS: u16 = 30;
/// viuer queries the terminal again, and has no timeout of its own.
const PRINT_TIMEOUT: Duration = Duration::from_secs(10);

/// Returns no responses unless both stdin and stdout are terminals.
fn query_terminal() -> Result<TerminalResponses> {
    if !(io::stdin().is_terminal() && io::stdout().is_terminal()) {
        return Ok(TerminalResponses::default());
    }
    enable_raw_mode().into_diagnostic()?;
    let responses = TerminalResponses::query_terminal();
    disable_raw_mode().into_diagnostic()?;
    responses.into_diagnostic()
}

/// The image protocol that the workstation would use in this terminal.
pub(crate) fn detect_terminal_protocol() -> Result<Protocol> {
    Ok(query_terminal()?.detect_graphics(None, Palette::None).protocol)
}

pub(crate) struct InlinePrinter {
    graphics: Graphics,
    column_count: u16,
}

impl InlinePrinter {
    pub(crate) fn new(protocol: Option<Protocol>) -> Result<Self> {
        let responses = query_terminal()?;
        let protocol = protocol.or((!responses.is_complete()).then_some(Protocol::Blocks));
        let mut graphics = responses.detect_graphics(protocol, Palette::Neutral);
        if graphics.in_tmux && graphics.protocol != Protocol::Sixel {
            // viuer cannot pass an image through tmux.
            graphics.protocol = Protocol::Blocks;
        }
        Ok(Self { graphics, column_count: viuer::terminal_size().0 })
    }

    pub(crate) fn print_item(&self, item: &ReviewItem) -> Result<()> {
        let Some(item_images) = ItemImages::from_review_item(item) else { return Ok(()) };
        let images = item_images.files.iter().map(|(kind, file)| Ok((*kind, file.decode_image()?)));
        let images: Vec<_> = images.collect::<Result<_, String>>().map_err(|error| miette!("{error}"))?;
        let canvas_size = item_images.canvas_size.unwrap_or(images[0].1.size());
        let area = Rect::new(0, 0, self.column_count, MAX_ROWS);
        let layout = PaneLayout::new(
            &item_images,
            canvas_size,
            &ViewerSettings::new(View::Split),
            area,
            self.graphics.pixels_per_cell(),
        );

        let mut rows: BTreeMap<u16, Vec<(&Pane, &str, RgbaImage)>> = BTreeMap::new();
        for pane in layout.iter().flat_map(|layout| &layout.panes) {
            let (PaneRole::Split(kind) | PaneRole::CloseUp(kind)) = pane.role else { continue };
            let Some((_, image)) = images.iter().find(|(image_kind, _)| *image_kind == kind) else { continue };
            let label = if pane.role == PaneRole::Split(kind) { kind.name() } else { "Close up" };
            rows.entry(pane.area.y).or_default().push((pane, label, pane.request.render_image(&[image])));
        }
        rows.values().try_for_each(|row| self.print_row(row))
    }

    /// Prints a line of labels, then the panes of `row` as one image.
    fn print_row(&self, row: &[(&Pane, &str, RgbaImage)]) -> Result<()> {
        let pixels_per_cell = self.graphics.pixels_per_cell();
        let row_count =
            row.iter().map(|(.., image)| image.height().div_ceil(pixels_per_cell.height)).max().unwrap_or(1);
        let column_count = row
            .iter()
            .map(|(pane, _, image)| u32::from(pane.area.x) + image.width().div_ceil(pixels_per_cell.width))
            .max()
            .unwrap_or(1);
        let (mut labels, mut row_image) =
            (String::new(), RgbaImage::new(column_count * pixels_per_cell.width, row_count * pixels_per_cell.height));
        for (pane, label, image) in row {
            labels = format!("{labels:start$}{label}", start = usize::from(pane.area.x));
            imageops::replace(&mut row_image, image, i64::from(pane.area.x) * i64::from(pixels_per_cell.width), 0);
        }
        writeln!(io::stdout(), "{}", console::style(labels).dim()).into_diagnostic()?;
        if self.graphics.protocol == Protocol::Sixel {
            // viuer dithers its sixel output, which would show false differences.
            let sixel =
                self.graphics.encode_image(&row_image, pixels_per_cell)?.draw_image(Rect::ZERO, &mut Buffer::default());
            return sixel
                .iter()
                .try_for_each(|sixel| writeln!(io::stdout(), "{}", sixel.escapes.draw_sequence))
                .into_diagnostic();
        }
        let config = viuer::Config {
            transparent: true,
            absolute_offset: false,
            width: Some(column_count),
            height: Some(row_count),
            truecolor: self.graphics.color_depth == ColorDepth::TrueColor,
            use_kitty: self.graphics.protocol == Protocol::Kitty,
            use_iterm: self.graphics.protocol == Protocol::Iterm2,
            ..viuer::Config::default()
        };
        let queries_terminal = config.use_kitty;
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            sender.send(viuer::print(&DynamicImage::ImageRgba8(row_image), &config).map(drop)).is_ok()
        });
        let print_result =
            if queries_terminal { receiver.recv_timeout(PRINT_TIMEOUT).ok() } else { receiver.recv().ok() };
        print_result
            .ok_or_else(|| {
                miette!(help = "try --graphics blocks", "the terminal did not respond to the graphics query")
            })?
            .into_diagnostic()
    }
}
