//! Collects a page's screencast frames for video recording.

use std::{collections::VecDeque, time::Duration};

use chromiumoxide::cdp::browser_protocol::page::{
    CaptureScreenshotFormat, CaptureScreenshotParams, ScreencastFrameAckParams, StartScreencastFormat,
    StartScreencastParams,
};
use serde::Deserialize;
use tokio::time::Instant;

use super::screenshot::send_screenshot_command;
use crate::browser::{
    cdp::connection::{Session, decode_base64},
    driver::{DriverFuture, FRAMES_PER_SECOND, VideoFrame},
};

const JPEG_QUALITY: i64 = 85;
/// For a page that animates continuously, only the last two minutes are retained.
const MAX_FRAMES: usize = 120 * FRAMES_PER_SECOND as usize;

#[derive(Default)]
pub(crate) struct Screencast(VecDeque<VideoFrame>);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ScreencastFrameEvent {
    data: String,
    session_id: i64,
}

impl Screencast {
    /// Stores the latest frame of each frame interval, and acknowledges it so that the browser sends the next.
    pub(crate) fn add_frame(
        &mut self,
        session: &Session,
        ScreencastFrameEvent { data, session_id }: ScreencastFrameEvent,
    ) {
        session.post_command(ScreencastFrameAckParams::new(session_id));
        let Ok(jpeg) = decode_base64(&data) else { return };
        match self.0.back_mut() {
            Some(last_frame) if last_frame.captured_at.elapsed() < Duration::from_secs(1) / FRAMES_PER_SECOND => {
                last_frame.jpeg = jpeg
            }
            _ => self.0.push_back(VideoFrame { captured_at: Instant::now(), jpeg }),
        }
        if self.0.len() > MAX_FRAMES {
            self.0.pop_front();
        }
    }

    pub(crate) fn take_frames(&mut self) -> Vec<VideoFrame> {
        std::mem::take(&mut self.0).into()
    }
}

pub(crate) fn start_screencast(session: &Session) -> DriverFuture<'static, ()> {
    let format = Some(StartScreencastFormat::Jpeg);
    session.send_for_status(StartScreencastParams { format, quality: Some(JPEG_QUALITY), ..Default::default() })
}

pub(crate) fn take_frame_screenshot(session: &Session) -> DriverFuture<'static, Vec<u8>> {
    let format = Some(CaptureScreenshotFormat::Jpeg);
    send_screenshot_command(
        session,
        CaptureScreenshotParams { format, quality: Some(JPEG_QUALITY), ..Default::default() },
    )
}
