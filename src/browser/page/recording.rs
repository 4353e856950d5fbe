//! Records a page's script coverage and video frames.

use std::time::Duration;

use tokio::time::Instant;

use super::{Page, require_feature};
use crate::browser::driver::{PageError, ScriptCounts, VideoFrame, await_page_response};

/// Short, because the page may be unresponsive.
const LAST_FRAME_TIMEOUT: Duration = Duration::from_secs(3);

impl Page {
    /// Counts execution until the page is released, in the scripts whose URL satisfies `is_included`.
    pub(crate) async fn start_coverage(&self, is_included: fn(&str) -> bool) -> Result<(), PageError> {
        self.await_response(require_feature(self.driver.coverage(), "coverage")?.start_coverage(is_included)).await
    }

    /// Removes and returns all counts. An unresponsive page contributes none for its last document.
    pub(crate) async fn take_coverage(&self) -> Vec<ScriptCounts> {
        let Some(coverage) = self.driver.coverage() else { return Vec::new() };
        coverage.take_coverage().await
    }

    /// Collects frames until the page is released.
    pub(crate) async fn start_screencast(&self) -> Result<(), PageError> {
        self.await_response(require_feature(self.driver.screencast(), "video recording")?.start_screencast()).await
    }

    /// Returns the frames since the last call, followed by a screenshot of the current page.
    pub(crate) async fn take_frames(&self) -> Vec<VideoFrame> {
        let Some(screencast) = self.driver.screencast() else { return Vec::new() };
        let last_frame =
            await_page_response(self.driver(), LAST_FRAME_TIMEOUT, screencast.take_frame_screenshot()).await;
        let mut frames = screencast.take_frames();
        frames.extend(last_frame.map(|jpeg| VideoFrame { captured_at: Instant::now(), jpeg }));
        frames
    }
}
