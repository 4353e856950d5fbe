//! The `navigate` step, and waits for the navigations that other steps trigger.

use tokio::time::Instant;
use tracing::debug;

use super::Page;
use crate::{
    browser::{
        driver::{PageError, PageState, abort_navigation, await_page_response, load_url},
        network::{LoopbackProxy, NetworkError, NetworkErrorKind, ResourceType},
    },
    model::RefusalCode,
    suite::WaitUntil,
    sys::http,
};

impl Page {
    pub(in crate::browser) async fn navigate_to(&self, path: &str, wait_until: WaitUntil) -> Result<(), PageError> {
        let base_url = &self.setup().base_url;
        let url = base_url.join(path).ok().filter(|url| path.starts_with('/') && url.origin() == base_url.origin());
        let url = url.ok_or_else(|| PageError::Refused {
            cause: RefusalCode::OffOrigin,
            message: format!("`{path}` is not a path on {}", base_url.origin().ascii_serialization()),
        })?;
        let load_page = || load_url(self.driver(), url.as_str(), wait_until, self.setup.navigation_timeout);
        match load_page().await {
            Err(PageError::Navigation { error, .. }) if self.can_proxy_fix(&error) => {
                self.start_proxy().await?;
                load_page().await
            }
            result => result,
        }
    }

    fn can_proxy_fix(&self, error: &NetworkError) -> bool {
        error.is_unreachable()
            && self.browser.is_remote()
            && http::is_loopback(&self.setup.base_url)
            && self.state().read(|state| state.story.proxy.is_none())
    }

    async fn start_proxy(&self) -> Result<(), PageError> {
        debug!("the remote browser cannot reach the app; proxying its requests");
        let proxy = LoopbackProxy::new(&self.setup.base_url, self.setup.navigation_timeout)
            .map_err(|error| PageError::Other(error.to_string()))?;
        self.state().update(|state| state.story.proxy = Some(proxy));
        self.await_response(self.driver.enable_interception(false)).await
    }

    /// Called after input. If the input triggered a navigation, waits for it to commit.
    pub(in crate::browser) async fn wait_for_triggered_navigation(&self) -> Result<(), PageError> {
        let timeout = self.command_timeout().max(self.setup.navigation_timeout);
        await_page_response(self.driver(), timeout, self.driver.flush_events()).await?;
        self.wait_for_pending_navigation().await
    }

    /// Waits for the pending navigation, if any, to commit.
    pub(in crate::browser) async fn wait_for_pending_navigation(&self) -> Result<(), PageError> {
        let timeout = self.setup.navigation_timeout;
        let committed =
            self.state().wait_until(Instant::now() + timeout, |state| (!state.is_navigating).then_some(())).await?;
        committed.ok_or_else(|| abort_navigation(self.driver(), "the next page", timeout))
    }

    /// Fails if a link, form or script navigated to the browser's error page, which is not part of the app.
    pub(crate) fn ensure_loaded(&self) -> Result<(), PageError> {
        self.state().read(|PageState { document, story, .. }| {
            let Some(url) = document.unreachable_url.clone() else { return Ok(()) };
            let document_requests =
                story.log.requests.iter().filter(|request| request.resource_type == ResourceType::Document);
            let error = document_requests.rev().find_map(|request| request.error.clone());
            let error = error
                .filter(|error| !error.text.is_empty())
                .unwrap_or_else(|| NetworkError { kind: NetworkErrorKind::Other, text: "it did not load".into() });
            Err(PageError::Navigation { url, error })
        })
    }
}
