//! Retakes a screenshot until the page is stable.

use std::{sync::Arc, time::Duration};

use miette::Result;
use tokio::time::{Instant, sleep};
use tracing::debug;

use super::sampler::Sampler;
use crate::{browser::Screenshot, model::Flake};

/// After a page changes, it must stay unchanged for this long, because two consecutive screenshots of a blinking
/// element often match.
const MIN_STABLE_DURATION: Duration = Duration::from_millis(1100);
/// The delay between screenshots during `MIN_STABLE_DURATION`.
const POLL_INTERVAL: Duration = Duration::from_millis(90);
/// A capture is flaky once it has changed `MAX_CHANGES` times and `STABILIZE_TIMEOUT` has elapsed.
const MAX_CHANGES: u32 = 3;
const STABILIZE_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) struct StableScreenshot {
    pub screenshot: Arc<Screenshot>,
    /// Set if the page never stabilized.
    pub flake: Option<Flake>,
    /// If `flake` is set, the preceding screenshot, which differs from `screenshot`.
    pub previous_screenshot: Option<Arc<Screenshot>>,
}

impl StableScreenshot {
    pub(crate) fn new(screenshot: Arc<Screenshot>) -> Self {
        Self { screenshot, flake: None, previous_screenshot: None }
    }
}

/// Takes screenshots until the page is stable or flaky. `screenshot` and `next_screenshot` are the first two.
pub(crate) async fn stabilize_capture(
    sampler: &Sampler<'_>,
    mut screenshot: Arc<Screenshot>,
    mut next_screenshot: Arc<Screenshot>,
) -> Result<StableScreenshot> {
    let started_at = Instant::now();
    let mut last_changed_at = (screenshot.is_unstable || screenshot.has_periodic_timer).then_some(started_at);
    let mut change_count = 0;
    loop {
        if let Some(regions) = sampler.find_changed_regions(&screenshot, &next_screenshot).await? {
            change_count += 1;
            debug!(change_count, region_count = regions.len(), "the page changed between two screenshots");
            if change_count >= MAX_CHANGES && started_at.elapsed() >= STABILIZE_TIMEOUT {
                let flake = sampler.identify_flake(&next_screenshot, &regions).await;
                debug!(element = %flake.element, elapsed = ?started_at.elapsed(), "the page did not stabilize");
                return Ok(StableScreenshot {
                    flake: Some(flake),
                    screenshot: next_screenshot,
                    previous_screenshot: Some(screenshot),
                });
            }
            (screenshot, last_changed_at) = (next_screenshot, Some(Instant::now()));
        } else if let Some(stable_duration) =
            last_changed_at.map(|changed_at| changed_at.elapsed()).filter(|elapsed| *elapsed < MIN_STABLE_DURATION)
        {
            debug!(?stable_duration, required = ?MIN_STABLE_DURATION, "waiting for the page to stay unchanged");
            sleep(POLL_INTERVAL).await;
        } else {
            debug!(change_count, elapsed = ?started_at.elapsed(), "the page is stable");
            return Ok(StableScreenshot::new(screenshot));
        }
        next_screenshot = sampler.take_screenshot().await?;
    }
}
