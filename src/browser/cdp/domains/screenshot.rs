//! Takes screenshots.

use chromiumoxide::cdp::browser_protocol::page::{CaptureScreenshotParams, CaptureScreenshotReturns, Viewport};

use crate::browser::{
    cdp::connection::{Session, decode_base64},
    driver::{DriverFuture, ScreenshotClip},
};

pub(crate) fn take_png_screenshot(session: &Session, clip: Option<ScreenshotClip>) -> DriverFuture<'static, Vec<u8>> {
    let build_viewport = |ScreenshotClip { origin, size, .. }| Viewport {
        x: origin.x,
        y: origin.y,
        width: size.width.into(),
        height: size.height.into(),
        scale: 1.0,
    };
    let command = CaptureScreenshotParams {
        clip: clip.map(build_viewport),
        capture_beyond_viewport: clip.map(|clip| clip.should_resize_viewport),
        optimize_for_speed: Some(true),
        ..Default::default()
    };
    send_screenshot_command(session, command)
}

/// Resolves to the encoded image.
pub(crate) fn send_screenshot_command(
    session: &Session,
    command: CaptureScreenshotParams,
) -> DriverFuture<'static, Vec<u8>> {
    let response = session.send_without_timeout::<CaptureScreenshotReturns, _>(command);
    Box::pin(async { decode_base64(response.await?.data.as_ref()) })
}
