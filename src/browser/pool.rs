//! A running browser, which opens clean pages and releases them for reuse.

use std::sync::{Arc, Mutex};

use super::{
    cdp::{BrowserSource, CdpBrowser},
    driver::{BrowserDriver, BrowserIdentity, LaunchOptions, PageError, PageSetup},
    network::LongPolls,
    page::Page,
};
use crate::sys::thread::lock_mutex;

/// A running browser. Clones share it.
#[derive(Clone)]
pub struct Browser {
    driver: Arc<dyn BrowserDriver>,
    /// Shared by all pages, until the app changes.
    long_polls: Arc<Mutex<LongPolls>>,
}

impl Browser {
    /// Launches the browser that `RETAKE_BROWSER` specifies, or else the preferred installed one.
    pub async fn launch(options: LaunchOptions) -> miette::Result<Self> {
        Self::launch_source(BrowserSource::from_environment(options)?).await
    }

    /// Launches the executable at `location` in headless mode, or connects to `location` if it is a `ws://` URL.
    pub async fn launch_from(location: &str) -> miette::Result<Self> {
        Self::launch_source(BrowserSource::from_location(location.into(), false)).await
    }

    async fn launch_source(source: BrowserSource) -> miette::Result<Self> {
        Ok(Self { driver: Arc::new(CdpBrowser::launch(source).await?), long_polls: Arc::default() })
    }

    pub fn identity(&self) -> &BrowserIdentity {
        self.driver.identity()
    }

    /// Returns a blank page whose only state comes from `setup`.
    pub async fn open_page(&self, setup: PageSetup) -> Result<Page, PageError> {
        let page_driver = self.driver.open_page(&setup).await?;
        Ok(Page::new(page_driver, self.driver.clone(), self.long_polls.clone(), setup))
    }

    /// Ends the story of `page`, so that a later story can reuse its tab. Dropping a page discards the tab instead.
    pub async fn release_page(&self, page: Page) {
        page.state()
            .read(|state| state.story.pending_requests.remove_completed_from(&mut lock_mutex(&self.long_polls)));
        page.release_driver().await;
    }

    /// Records that the app has changed, so that no later page loads a stale file from the cache.
    pub fn invalidate_cache(&self) {
        self.driver.invalidate_cache();
        lock_mutex(&self.long_polls).clear();
    }

    /// Stops the browser, for every clone.
    pub async fn close(&self) {
        self.driver.close().await;
    }
}
