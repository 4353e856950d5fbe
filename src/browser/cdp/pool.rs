//! Implements [`BrowserDriver`] with a pool of clean tabs, and restarts the browser after a crash.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use futures::future::{BoxFuture, join_all};
use tracing::debug;

use super::{
    connection::Session,
    launch::{BrowserInstance, BrowserSource},
    tab::{IdleTabs, Tab, open_tab, prepare_tab},
};
use crate::{
    browser::driver::{BrowserDriver, BrowserIdentity, DriverFuture, PageDriver, PageError, PageSetup},
    model::CaptureMode,
    sys::thread::lock_mutex,
};

/// The browser may crash while a page is being opened, and so may its replacement.
const MAX_OPEN_ATTEMPTS: usize = 3;

pub(crate) struct CdpBrowser {
    source: BrowserSource,
    identity: BrowserIdentity,
    /// One instance per requested rendering mode (viewport or full page), which is fixed at launch.
    /// `None` once closed.
    instances: tokio::sync::Mutex<Option<Vec<BrowserInstance>>>,
    idle_tabs: Arc<IdleTabs>,
    /// Incremented each time the app's files change.
    app_version: AtomicU64,
}

impl BrowserDriver for CdpBrowser {
    fn identity(&self) -> &BrowserIdentity {
        &self.identity
    }

    fn is_remote(&self) -> bool {
        matches!(self.source, BrowserSource::Remote(_))
    }

    fn open_page<'a>(&'a self, setup: &'a PageSetup) -> DriverFuture<'a, Box<dyn PageDriver>> {
        Box::pin(async { Ok(Box::new(self.acquire_tab(setup).await?) as Box<dyn PageDriver>) })
    }

    fn invalidate_cache(&self) {
        self.app_version.fetch_add(1, Ordering::Relaxed);
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            let instances = self.instances.lock().await.take().unwrap_or_default();
            join_all(instances.into_iter().map(BrowserInstance::stop)).await;
            lock_mutex(&self.idle_tabs).clear();
        })
    }
}

impl CdpBrowser {
    pub(crate) async fn launch(source: BrowserSource) -> miette::Result<Self> {
        let instance = source.start_instance(false).await?;
        Ok(Self {
            source,
            identity: instance.identity.clone(),
            instances: Some(vec![instance]).into(),
            idle_tabs: Arc::default(),
            app_version: AtomicU64::default(),
        })
    }

    async fn acquire_tab(&self, setup: &PageSetup) -> Result<Tab, PageError> {
        let app_version = self.app_version.load(Ordering::Relaxed);
        while let Some(mut tab) = self.take_idle_tab(self.should_render_full_page(setup)) {
            // The tab may have crashed while idle.
            if prepare_tab(&mut tab, setup, app_version).await.is_ok() {
                return Ok(tab);
            }
        }
        let mut attempt = 1;
        loop {
            match self.open_new_tab(setup, app_version).await {
                Err(error @ (PageError::BrowserDisconnected | PageError::Crashed)) if attempt < MAX_OPEN_ATTEMPTS => {
                    debug!(%error, attempt, "cannot open a tab; retrying");
                    attempt += 1;
                }
                result => return result,
            }
        }
    }

    fn should_render_full_page(&self, setup: &PageSetup) -> bool {
        setup.capture_mode == CaptureMode::FullPage && !self.is_remote()
    }

    fn take_idle_tab(&self, renders_full_page: bool) -> Option<Tab> {
        let mut idle_tabs = lock_mutex(&self.idle_tabs);
        idle_tabs.retain(|tab| tab.renders_full_page == renders_full_page);
        idle_tabs.pop()
    }

    /// Returns the session and user agent of a connected instance, and launches one if needed.
    async fn ensure_instance(&self, renders_full_page: bool) -> Result<(Session, String), PageError> {
        let mut instances = self.instances.lock().await;
        let instances = instances.as_mut().ok_or(PageError::BrowserDisconnected)?;
        instances.retain(|instance| instance.session.is_connected());
        let instance = match instances.iter().position(|instance| instance.renders_full_page == renders_full_page) {
            Some(index) => &instances[index],
            None => instances.push_mut(
                self.source.start_instance(renders_full_page).await.map_err(|_| PageError::BrowserDisconnected)?,
            ),
        };
        Ok((instance.session.clone(), instance.user_agent.clone()))
    }

    async fn open_new_tab(&self, setup: &PageSetup, app_version: u64) -> Result<Tab, PageError> {
        let renders_full_page = self.should_render_full_page(setup);
        let (session, user_agent) = self.ensure_instance(renders_full_page).await?;
        let open_result = open_tab(&session, &self.identity, user_agent, app_version, &self.idle_tabs).await;
        // A browser that cannot open a blank page is unresponsive, and is replaced as if it had crashed.
        if let Err(PageError::Timeout(_)) = open_result {
            session.disconnect();
            return Err(PageError::BrowserDisconnected);
        }
        let mut tab = open_result?;
        tab.renders_full_page = renders_full_page;
        prepare_tab(&mut tab, setup, app_version).await?;
        Ok(tab)
    }
}
