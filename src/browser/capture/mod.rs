//! Performs a capture: waits for the page to settle, prepares it, takes the screenshot and restores the page.

mod composite;
mod page_snapshot;
mod screenshot;
mod settle;

use serde_json::json;
use tokio::time::Instant;
use tracing::debug;

pub(crate) use self::settle::Settler;
use self::{
    composite::{CompositeImage, Edges, ImagePatch},
    screenshot::{CaptureArea, screenshot_area},
    settle::{CaptureActivity, SettleStatus},
};
pub use self::{page_snapshot::take_page_snapshot, screenshot::screenshot_viewport};
use super::{driver::PageError, input::wait_for_visible, page::Page};
use crate::{
    compare::MAX_DIMENSION,
    model::{CaptureMode, Flake, Region},
    suite::Hint,
};

/// The maximum number of attempts to capture a page that changes during its screenshot.
const MAX_CAPTURE_ATTEMPTS: usize = 4;
/// The timeout for scrolling through a page, as a multiple of the default timeout.
const SCROLL_THROUGH_TIMEOUT_FACTOR: u32 = 6;

#[derive(Debug, Clone, Default)]
pub struct CaptureOptions {
    pub mode: CaptureMode,
    pub masks: Vec<Hint>,
    /// Captures only this element, including its scrollable content.
    pub element: Option<Hint>,
}

#[derive(Debug, Clone)]
pub struct Screenshot {
    pub png: Vec<u8>,
    /// The image's top-left corner, in viewport coordinates.
    pub origin: (f64, f64),
    /// Whether something in the image was still changing when settling ended.
    pub is_unstable: bool,
    /// Whether the page has a timer that may change it within about a second.
    pub has_periodic_timer: bool,
}

impl CaptureOptions {
    fn is_full_page(&self) -> bool {
        self.element.is_none() && self.mode == CaptureMode::FullPage
    }

    /// Whether the capture needs more than a plain viewport screenshot.
    fn should_prepare_page(&self) -> bool {
        self.mode == CaptureMode::FullPage || self.element.is_some() || !self.masks.is_empty()
    }
}

/// Waits for the page to settle and takes a screenshot. The page is restored afterward.
pub async fn capture_screenshot(page: &Page, options: &CaptureOptions) -> Result<Screenshot, PageError> {
    if let Some(element) = &options.element {
        wait_for_visible(page, std::slice::from_ref(element), page.setup().default_timeout).await?;
    }
    let mut settler = Settler::new(page);
    let mut attempt_count = 1;
    loop {
        let result = try_capture(page, options, &mut settler).await;
        if options.should_prepare_page() && !matches!(result, Err(PageError::Timeout(_))) {
            page.call_script::<()>("restorePage", json!([])).await?;
        }
        page.ensure_loaded()?;
        let (screenshot, has_changed) = result?;
        if !has_changed || attempt_count == MAX_CAPTURE_ATTEMPTS || settler.is_timed_out() {
            return Ok(Screenshot { is_unstable: screenshot.is_unstable || has_changed, ..screenshot });
        }
        debug!(attempt_count, "the page changed during its screenshot; retrying");
        attempt_count += 1;
    }
}

/// Also returns whether the page changed after it had appeared to be settled.
async fn try_capture(
    page: &Page,
    options: &CaptureOptions,
    settler: &mut Settler<'_>,
) -> Result<(Screenshot, bool), PageError> {
    let mut status = settler.settle_page().await?;
    let mut scroll_offset = (0.0, 0.0);
    if let Some(element) = &options.element {
        page.call_script::<()>("prepareElement", json!([element])).await?;
        status = settler.settle_page().await?;
    } else if options.is_full_page() {
        scroll_offset = page.call_script("preparePage", json!([])).await?;
        status = scroll_through_page(page, settler).await?;
    }
    let area = if options.should_prepare_page() {
        measure_capture_area(page, options).await?
    } else {
        CaptureArea::from_viewport(page.setup().viewport())
    };
    let image = match screenshot_area(page, &area).await {
        Err(timeout_error @ PageError::Timeout(_)) => return Err(timeout_error),
        image => image,
    };
    let CaptureActivity { has_changed, is_unstable, has_periodic_timer } = settler.unfreeze_page(Some(&area)).await?;
    let (image, patches) = (image?, capture_offscreen_frames(page, area.offscreen_frame_count, settler).await?);
    let origin = (image.origin.0 - scroll_offset.0, image.origin.1 - scroll_offset.1);
    let png = CompositeImage { patches, masks: area.masks, ..image }.into_png().await?;
    Ok((Screenshot { png, origin, is_unstable, has_periodic_timer }, has_changed && status != SettleStatus::TimedOut))
}

/// Finds the element that keeps changing within `regions` of `screenshot`.
pub async fn find_unstable_element(page: &Page, screenshot: &Screenshot, regions: &[Region]) -> Option<Flake> {
    let (x, y) = screenshot.origin;
    let edges = regions.iter().map(|region| Edges {
        left: x + f64::from(region.x),
        top: y + f64::from(region.y),
        right: x + f64::from(region.right()),
        bottom: y + f64::from(region.bottom()),
    });
    page.call_script("findUnstableElement", json!([edges.collect::<Vec<_>>()])).await.ok()?
}

/// Scrolls through the page to trigger content that loads or appears on scroll.
async fn scroll_through_page(page: &Page, settler: &mut Settler<'_>) -> Result<SettleStatus, PageError> {
    let mut status = settler.settle_page().await?;
    if !page.call_main_world("observesScrollPosition", &json!([])).await? {
        return Ok(status);
    }
    let deadline = Instant::now() + SCROLL_THROUGH_TIMEOUT_FACTOR * page.setup().default_timeout;
    while page.call_script("advanceScrollThrough", json!([MAX_DIMENSION, Instant::now() >= deadline])).await? {
        settler.restart_timeout(status);
        status = settler.settle_page().await?;
    }
    if page.call_script("restoreRevealedElements", json!([])).await? {
        status = settler.settle_page().await?;
    }
    Ok(status)
}

async fn measure_capture_area(page: &Page, options: &CaptureOptions) -> Result<CaptureArea, PageError> {
    let area: Option<CaptureArea> =
        page.call_script("getCaptureArea", json!([options.masks, options.element, options.is_full_page()])).await?;
    area.ok_or_else(|| PageError::NotFound("the element to capture was removed from the page".into()))
}

/// Chromium does not render a cross-origin frame that is outside the viewport, so each is
/// scrolled into view and captured separately.
async fn capture_offscreen_frames(
    page: &Page,
    frame_count: usize,
    settler: &mut Settler<'_>,
) -> Result<Vec<ImagePatch>, PageError> {
    let mut patches = Vec::new();
    for index in 0..frame_count {
        let bounds = page.call_script("scrollToOffscreenFrame", json!([index])).await?;
        settler.settle_page().await?;
        let area: CaptureArea = page.call_script("getOffscreenFrameArea", json!([index])).await?;
        let image = screenshot_area(page, &area).await;
        settler.unfreeze_page(None).await?;
        patches.extend(image?.strips.into_iter().take(1).map(|png| ImagePatch { png, bounds }));
    }
    Ok(patches)
}
