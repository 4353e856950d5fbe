//! The optional features of a [`super::PageDriver`]. Its rules for sending commands and for timeouts apply here too.

use std::{ops::Range, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use tokio::time::Instant;

use super::{DriverFuture, ElementHandle};
use crate::model::{StyleQuery, StyleSource};

pub(crate) const FRAMES_PER_SECOND: u32 = 20;

/// One script's execution counts since the previous read.
#[derive(Debug)]
pub(crate) struct ScriptCounts {
    pub url: String,
    pub source: Arc<str>,
    /// Ranges of UTF-16 code units with their counts. A range precedes the ranges nested in it.
    pub ranges: Vec<(Range<usize>, u64)>,
}

#[derive(Debug, Clone)]
pub(crate) struct VideoFrame {
    pub captured_at: Instant,
    pub jpeg: Vec<u8>,
}

pub(crate) trait CoverageDriver: Sync {
    /// Counts execution until the story ends, in the scripts whose URL satisfies `is_included`.
    fn start_coverage(&self, is_included: fn(&str) -> bool) -> DriverFuture<'_, ()>;

    /// Removes and returns all counts. An unresponsive page contributes none for its last document. The driver
    /// applies its own timeouts.
    fn take_coverage(&self) -> BoxFuture<'_, Vec<ScriptCounts>>;
}

pub(crate) trait ScreencastDriver: Sync {
    /// Collects up to [`FRAMES_PER_SECOND`] frames per second until the story ends.
    fn start_screencast(&self) -> DriverFuture<'_, ()>;

    /// Removes and returns the collected frames.
    fn take_frames(&self) -> Vec<VideoFrame>;

    /// Returns a JPEG of the viewport, in the format of a frame.
    fn take_frame_screenshot(&self) -> DriverFuture<'_, Vec<u8>>;
}

pub(crate) trait StyleSourceDriver: Sync {
    /// Finds the rule that sets each query's property on its element. A missing or failed query yields `None`.
    fn find_style_sources<'a>(
        &'a self,
        queries: Vec<Option<(ElementHandle, &'a StyleQuery)>>,
        timeout: Duration,
    ) -> BoxFuture<'a, Vec<Option<StyleSource>>>;
}

pub(crate) trait ResponseBodyDriver: Sync {
    /// Retains response bodies of up to `max_bytes` each, across navigations and even if the page does not read them.
    /// The oldest are evicted once the total exceeds four times `max_bytes`.
    fn retain_bodies(&self, max_bytes: u32) -> DriverFuture<'_, ()>;

    fn get_response_body(&self, request_id: &str) -> DriverFuture<'_, Vec<u8>>;
}
