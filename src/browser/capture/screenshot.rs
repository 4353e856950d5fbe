//! Takes screenshots of the viewport or of a given area.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::Instant;

use super::composite::{CompositeImage, Edges, Mask};
use crate::{
    browser::{
        driver::{PageError, ScreenshotClip, World, await_page_response, call_function},
        page::Page,
    },
    compare::{MAX_DIMENSION, MAX_PIXELS},
    model::Size,
    suite::Point,
};

/// Chromium leaves the bottom of very tall screenshots blank, so they are taken in strips.
const STRIP_HEIGHT: u32 = 5000;
/// The widest surface that Chromium renders.
const MAX_WIDTH: u32 = 16_384;
/// The timeout for a diagnostic screenshot, where the page may be unresponsive.
const DIAGNOSTIC_SCREENSHOT_TIMEOUT: Duration = Duration::from_secs(3);

/// The area to capture, in viewport coordinates.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CaptureArea {
    edges: Edges,
    scroll_offset: (f64, f64),
    pub masks: Vec<Mask>,
    /// The number of cross-origin frames in the area that are outside the viewport.
    pub offscreen_frame_count: usize,
}

impl CaptureArea {
    pub(crate) fn from_viewport(viewport: Size) -> Self {
        let edges = Edges { left: 0.0, top: 0.0, right: viewport.width.into(), bottom: viewport.height.into() };
        Self { edges, scroll_offset: (0.0, 0.0), masks: Vec::new(), offscreen_frame_count: 0 }
    }
}

/// Returns a PNG of the current viewport, without waiting for the page to settle.
pub async fn screenshot_viewport(page: &Page) -> Result<Vec<u8>, PageError> {
    if page.state().read(|state| state.story.is_unresponsive) {
        page.driver().terminate_script();
    }
    take_screenshot(page, None, DIAGNOSTIC_SCREENSHOT_TIMEOUT).await
}

pub(crate) async fn screenshot_area(
    page: &Page,
    CaptureArea { edges, scroll_offset, .. }: &CaptureArea,
) -> Result<CompositeImage, PageError> {
    let (origin, size) = compute_pixel_bounds(*edges)?;
    let (viewport, timeout) = (page.setup().viewport(), page.command_timeout());
    let mut image = CompositeImage { size, origin, strips: Vec::new(), patches: Vec::new(), masks: Vec::new() };
    if origin == (0.0, 0.0) && size == viewport {
        image.strips.push(take_screenshot(page, None, timeout).await?);
        return Ok(image);
    }
    let is_in_viewport =
        origin.0.min(origin.1) >= 0.0 && edges.right <= viewport.width.into() && edges.bottom <= viewport.height.into();
    let should_resize_viewport = !is_in_viewport && !page.driver().renders_full_page();
    if should_resize_viewport {
        page.call_in_all_frames::<()>("suppressResizeEvents", json!([])).await?;
    }
    for top in (0..size.height).step_by(STRIP_HEIGHT as usize) {
        let clip = ScreenshotClip {
            origin: Point { x: origin.0 + scroll_offset.0, y: origin.1 + scroll_offset.1 + f64::from(top) },
            size: Size { width: size.width, height: STRIP_HEIGHT.min(size.height - top) },
            should_resize_viewport,
        };
        image.strips.push(take_screenshot(page, Some(clip), timeout).await?);
    }
    Ok(image)
}

/// Retries until `timeout` if the page navigates or has not rendered yet.
async fn take_screenshot(page: &Page, clip: Option<ScreenshotClip>, timeout: Duration) -> Result<Vec<u8>, PageError> {
    let driver = page.driver();
    let deadline = Instant::now() + timeout;
    while Instant::now() < deadline {
        let navigation_id = page.state().read(|state| state.document.navigation_id.clone());
        let pending_response = await_page_response(driver, timeout, driver.take_screenshot(clip));
        // The browser never responds to a screenshot command that a navigation interrupts.
        match page
            .state()
            .await_or_cancel(|state| state.document.navigation_id != navigation_id, pending_response)
            .await
        {
            // A new document cannot be captured until it has rendered its first frame.
            None | Some(Err(PageError::Protocol { .. })) => {
                call_function::<String>(driver, World::Isolated, "waitForNextFrame", &json!([]), timeout).await?;
            }
            Some(response) => return response,
        }
    }
    Err(PageError::Timeout(format!("the page kept navigating or rendered no frame for {} ms", timeout.as_millis())))
}

/// Returns the top-left corner and size of the smallest pixel-aligned rectangle that contains the given edges.
fn compute_pixel_bounds(Edges { left, top, right, bottom }: Edges) -> Result<((f64, f64), Size), PageError> {
    const EPSILON: f64 = 1e-3;
    let origin = ((left + EPSILON).floor(), (top + EPSILON).floor());
    let compute_extent = |start: f64, end: f64| ((end - EPSILON).ceil() - start).max(1.0) as u32;
    let size = Size { width: compute_extent(origin.0, right), height: compute_extent(origin.1, bottom) };
    if size.width > MAX_WIDTH || size.height > MAX_DIMENSION || size.area() > MAX_PIXELS {
        return Err(PageError::Other(format!(
            "the capture would be {size}, which exceeds the limit of {MAX_WIDTH}×{MAX_DIMENSION} and {MAX_PIXELS} total pixels; \
             capture the viewport or one element instead"
        )));
    }
    Ok((origin, size))
}
