//! Waits until a page is stable. In each iteration, every frame's script fast-forwards its timers and animations.
//! Between iterations, the requests that they started are awaited.

use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;
use tracing::{Level, debug};

use super::screenshot::CaptureArea;
use crate::browser::{
    driver::{PageError, PageState},
    network::{LongPolls, NetworkWait, redact_url_text},
    page::Page,
};

/// The status that a frame's script reports after an iteration, ordered from most to least stable.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SettleStatus {
    Stable,
    /// The frame was still changing at its timeout.
    TimedOut,
    Changing(WaitCause),
}

/// What an iteration waited for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WaitCause {
    /// A frame had to be rendered, for observers and lazy loading.
    Rendering,
    /// Animations were finished or videos were rewound, which the page may react to.
    Animations,
    Timers,
    AnimationFrames,
    PostedTasks,
    /// A long timer was run, because the page shows a loading indicator.
    LoadingIndicator,
    /// A worker, socket, database, decoder or idle callback.
    AsyncWork,
    /// A frame's document was replaced during the iteration.
    Navigation,
}

/// The page's activity during a screenshot.
#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CaptureActivity {
    /// The page changed after it had appeared to be settled.
    pub has_changed: bool,
    /// Something in the captured area changes continuously.
    pub is_unstable: bool,
    /// The page has a timer that fires about once a second.
    pub has_periodic_timer: bool,
}

/// Waits for the page to settle during one capture.
pub(crate) struct Settler<'a> {
    page: &'a Page,
    started_at: Instant,
    deadline: Instant,
    /// The load activity when the page last settled.
    settled_activity: LoadActivity,
}

/// The navigation ID and the started request count. Changes with each new document and each relevant request.
#[derive(Default, PartialEq)]
struct LoadActivity(String, u64);

impl LoadActivity {
    fn from_state(state: &PageState) -> Self {
        Self(state.document.navigation_id.clone(), state.story.pending_requests.started_count)
    }
}

impl<'a> Settler<'a> {
    pub(crate) fn new(page: &'a Page) -> Self {
        let started_at = Instant::now();
        Self {
            page,
            started_at,
            deadline: started_at + page.setup().default_timeout,
            settled_activity: LoadActivity::default(),
        }
    }

    /// Restarts the timeout, as after a step, unless `last_status` shows that the page never settles.
    pub(crate) fn restart_timeout(&mut self, last_status: SettleStatus) {
        if last_status != SettleStatus::TimedOut {
            self.deadline = Instant::now() + self.page.setup().default_timeout;
            self.page.restart_settling();
        }
    }

    pub(crate) fn is_timed_out(&self) -> bool {
        Instant::now() >= self.deadline
    }

    /// Waits for the page to settle, and leaves it frozen until [`Self::unfreeze_page`].
    pub(crate) async fn settle_page(&mut self) -> Result<SettleStatus, PageError> {
        let mut last_cause = None;
        let status = loop {
            self.wait_for_network().await?;
            self.settled_activity = self.page.state().read(LoadActivity::from_state);
            if self.is_timed_out() {
                self.page.call_in_all_frames::<()>("freezePage", json!([])).await?;
                break SettleStatus::TimedOut;
            }
            let frame_statuses =
                self.page.call_in_all_frames("runSettleIteration", json!([self.page.settle_id()])).await?;
            let status = frame_statuses
                .into_iter()
                .map(|status| status.unwrap_or(SettleStatus::Changing(WaitCause::Navigation)))
                .max();
            match status.unwrap_or(SettleStatus::Stable) {
                SettleStatus::Changing(cause) => {
                    if last_cause.replace(cause) != Some(cause) {
                        debug!(?cause, "waiting for the page");
                    }
                }
                SettleStatus::Stable if self.has_new_activity() => {}
                status => break status,
            }
        };
        debug!(?status, elapsed = ?self.started_at.elapsed(), "finished settling");
        Ok(status)
    }

    /// Unfreezes the page after a screenshot. `area` is the captured area, or `None` for the entire viewport.
    pub(crate) async fn unfreeze_page(&self, area: Option<&CaptureArea>) -> Result<CaptureActivity, PageError> {
        let frame_activities = self.page.call_in_all_frames::<CaptureActivity>("unfreezePage", json!([area])).await?;
        let is_true_for_any_frame =
            |predicate: fn(&CaptureActivity) -> bool| frame_activities.iter().flatten().any(predicate);
        Ok(CaptureActivity {
            has_changed: is_true_for_any_frame(|frame| frame.has_changed)
                || frame_activities.contains(&None)
                || self.has_new_activity(),
            is_unstable: is_true_for_any_frame(|frame| frame.is_unstable),
            has_periodic_timer: is_true_for_any_frame(|frame| frame.has_periodic_timer),
        })
    }

    fn has_new_activity(&self) -> bool {
        self.page.state().read(|state| state.is_navigating || LoadActivity::from_state(state) != self.settled_activity)
    }

    async fn wait_for_network(&self) -> Result<(), PageError> {
        let page = self.page;
        page.wait_for_pending_navigation().await?;
        self.wait_for_requests(false).await?;
        if !page.state().read(|state| state.story.pending_requests.has_pending_data_request()) {
            return Ok(());
        }
        if page.call_main_world("hasLoadingIndicator", &json!([])).await? {
            return self.wait_for_requests(true).await;
        }
        page.state().read(|state| {
            page.lock_long_polls().extend(state.story.pending_requests.list_stalled_signatures(Instant::now()));
        });
        Ok(())
    }

    async fn wait_for_requests(&self, is_page_busy: bool) -> Result<(), PageError> {
        let compute_deadline = |state: &PageState| {
            let long_polls = self.page.lock_long_polls();
            state.story.pending_requests.compute_deadline(&self.build_wait(is_page_busy, &long_polls), Instant::now())
        };
        while let Some(deadline) = self.page.state().read(compute_deadline).filter(|_| !self.is_timed_out()) {
            if tracing::enabled!(Level::DEBUG) {
                self.page.state().read(|state| self.log_awaited_requests(state, is_page_busy));
            }
            let has_deadline_changed = |state: &PageState| (compute_deadline(state) != Some(deadline)).then_some(());
            self.page.state().wait_until(deadline.min(self.deadline), has_deadline_changed).await?;
        }
        Ok(())
    }

    fn build_wait<'b>(&self, is_page_busy: bool, long_polls: &'b LongPolls) -> NetworkWait<'b> {
        NetworkWait {
            started_at: self.started_at,
            timeout: self.page.setup().default_timeout,
            is_page_busy,
            long_polls,
        }
    }

    fn log_awaited_requests(&self, state: &PageState, is_page_busy: bool) {
        let (long_polls, now) = (self.page.lock_long_polls(), Instant::now());
        for request in state.story.pending_requests.list_awaited(&self.build_wait(is_page_busy, &long_polls), now) {
            let (url, remaining) = (redact_url_text(request.url), request.deadline - now);
            debug!(url, reason = ?request.reason, ?remaining, "waiting for a request");
        }
    }
}
