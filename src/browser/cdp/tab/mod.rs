//! A tab in its own browser context: opened once, prepared before each story and reset after it.

mod evaluate;
mod event_handler;
mod lifecycle;
mod page_driver;
mod storage;

use std::sync::{Arc, Mutex, Weak};

use chromiumoxide::cdp::{
    browser_protocol::{
        browser::BrowserContextId,
        inspector, network,
        page::{self, ScriptIdentifier, SetLifecycleEventsEnabledParams},
        target::{AttachToTargetParams, CreateTargetParams, DisposeBrowserContextParams},
    },
    js_protocol::runtime,
};
use tokio::time::Instant;

use self::event_handler::EventHandler;
pub(crate) use self::lifecycle::{open_tab, prepare_tab};
use super::connection::Session;
use crate::browser::driver::PageError;

const WINDOW_MARGIN: i64 = 50;

/// The tabs that have been reset and can be reused.
pub(crate) type IdleTabs = Mutex<Vec<Tab>>;

/// A browser context. Dropping it disposes of the context and all of its tabs and data.
struct BrowserContext {
    browser: Session,
    id: BrowserContextId,
}

impl Drop for BrowserContext {
    fn drop(&mut self) {
        self.browser.post_command(DisposeBrowserContextParams::new(self.id.clone()));
    }
}

pub(crate) struct Tab {
    event_handler: Arc<EventHandler>,
    context: Arc<BrowserContext>,
    /// Whether the tab's browser renders content outside the viewport.
    pub renders_full_page: bool,
    is_macos: bool,
    /// Where the tab goes when it is released.
    idle_tabs: Weak<IdleTabs>,
    story_count: u32,
    /// The version of the app whose files are in the cache.
    app_version: u64,
    settings_script_id: Option<ScriptIdentifier>,
    /// A sample of the browser's clock, which may be on a remote host, and when the sample was received.
    browser_time: (f64, Instant),
}

impl Drop for Tab {
    fn drop(&mut self) {
        self.session().close_session(&PageError::Closed);
    }
}

impl Tab {
    /// Creates a blank tab in `context`, and starts to track its state.
    async fn create_in_context(context: Arc<BrowserContext>) -> Result<Self, PageError> {
        let browser = &context.browser;
        let create_command = CreateTargetParams {
            browser_context_id: Some(context.id.clone()),
            // The headless pointer starts at the screen's top-left corner, and would hover the page there.
            left: Some(WINDOW_MARGIN),
            top: Some(WINDOW_MARGIN),
            new_window: Some(true),
            ..CreateTargetParams::new("about:blank")
        };
        let target_id = browser.send_command(create_command).await?.target_id;
        let attach_command = AttachToTargetParams { target_id: target_id.clone(), flatten: Some(true) };
        let session = browser.with_id(browser.send_command(attach_command).await?.session_id.as_ref());
        let event_handler = Arc::new(EventHandler::new(session.clone(), target_id.into(), context.id.clone().into()));
        session.set_listener(event_handler.clone());
        // Commands run in order, so awaiting a later one is enough.
        session.post_command(inspector::EnableParams {});
        session.post_command(page::EnableParams::default());
        session.post_command(SetLifecycleEventsEnabledParams::new(true));
        session.post_command(runtime::EnableParams {});
        session.post_command(network::EnableParams { max_post_data_size: Some(4096), ..Default::default() });
        session.post_command(evaluate::build_isolated_world_command());
        Ok(Self {
            event_handler,
            context,
            renders_full_page: false,
            is_macos: false,
            idle_tabs: Weak::new(),
            story_count: 0,
            app_version: 0,
            settings_script_id: None,
            browser_time: (0.0, Instant::now()),
        })
    }

    fn session(&self) -> &Session {
        &self.event_handler.session
    }
}
