//! The page on which one story runs: the operations of its driver, with the story's timeouts applied.

mod inspect;
mod interaction;
mod navigate;
mod recording;
mod requests;
mod script;

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use tokio::time::Instant;

use self::interaction::InteractionState;
pub(crate) use self::{inspect::FocusState, interaction::InputRecord};
use super::{
    driver::{BrowserDriver, DriverFuture, PageDriver, PageError, PageSetup, SharedPageState, await_page_response},
    network::LongPolls,
};
use crate::sys::thread::lock_mutex;

/// Added to a step's timeout to get a command's timeout, so that a wait inside the page times out first.
const COMMAND_TIMEOUT_MARGIN: Duration = Duration::from_secs(3);

/// A tab in use by one story.
pub struct Page {
    driver: Box<dyn PageDriver>,
    browser: Arc<dyn BrowserDriver>,
    long_polls: Arc<Mutex<LongPolls>>,
    setup: PageSetup,
    interaction: Mutex<InteractionState>,
}

impl Page {
    pub(super) fn new(
        driver: Box<dyn PageDriver>,
        browser: Arc<dyn BrowserDriver>,
        long_polls: Arc<Mutex<LongPolls>>,
        setup: PageSetup,
    ) -> Self {
        Self { driver, browser, long_polls, setup, interaction: Mutex::default() }
    }

    pub fn setup(&self) -> &PageSetup {
        &self.setup
    }

    /// Identifies the tab, which successive pages may share.
    pub fn tab_id(&self) -> &str {
        self.driver.main_frame_id()
    }

    /// The URL of the main frame's document.
    pub fn url(&self) -> String {
        self.state().read(|state| state.document.url.clone())
    }

    /// Discards what the browser rasterized while the page was loading or animating.
    pub async fn force_repaint(&self) -> Result<(), PageError> {
        self.driver.force_repaint(self.command_timeout()).await
    }

    pub(super) fn driver(&self) -> &dyn PageDriver {
        &*self.driver
    }

    pub(super) fn state(&self) -> &SharedPageState {
        self.driver.state()
    }

    pub(super) fn is_macos(&self) -> bool {
        self.browser.identity().is_macos()
    }

    pub(super) fn lock_long_polls(&self) -> MutexGuard<'_, LongPolls> {
        lock_mutex(&self.long_polls)
    }

    pub(super) fn command_timeout(&self) -> Duration {
        // The browser defers commands during a navigation.
        let is_navigating = self.state().read(|state| state.is_navigating);
        COMMAND_TIMEOUT_MARGIN + if is_navigating { self.setup.navigation_timeout } else { self.setup.default_timeout }
    }

    /// Awaits the driver's `response` for at most [`Self::command_timeout`].
    pub(super) async fn await_response<T>(&self, response: DriverFuture<'_, T>) -> Result<T, PageError> {
        await_page_response(self.driver(), self.command_timeout(), response).await
    }

    /// Fails as soon as the page has a fatal error.
    pub(super) async fn wait_for_duration(&self, duration: Duration) -> Result<(), PageError> {
        self.state().wait_until(Instant::now() + duration, |_| None::<()>).await.map(drop)
    }

    pub(super) async fn release_driver(self) {
        self.driver.release(&self.setup).await;
    }
}

/// Fails if the driver lacks the optional `feature`, which `description` names.
fn require_feature<'a, T: ?Sized>(feature: Option<&'a T>, description: &str) -> Result<&'a T, PageError> {
    feature.ok_or_else(|| PageError::Other(format!("this browser does not support {description}")))
}
