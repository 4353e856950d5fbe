//! Opens a tab, prepares it for a story, and resets it for the next one.

use std::{sync::Arc, time::Duration};

use chromiumoxide::cdp::browser_protocol::{
    browser::{
        PermissionDescriptor, PermissionSetting, SetDownloadBehaviorBehavior, SetDownloadBehaviorParams,
        SetPermissionParams,
    },
    emulation::SetScriptExecutionDisabledParams,
    fetch,
    network::{ClearBrowserCacheParams, SetBypassServiceWorkerParams, SetCacheDisabledParams},
    page::{
        AddScriptToEvaluateOnNewDocumentParams, RemoveScriptToEvaluateOnNewDocumentParams, ResetNavigationHistoryParams,
    },
    storage::{ClearCookiesParams, ClearDataForOriginParams},
    target::CreateBrowserContextParams,
};
use serde_json::json;
use tokio::time::Instant;
use tracing::debug;

use super::{BrowserContext, IdleTabs, Tab, evaluate::build_main_bundle_command, storage::restore_storage};
use crate::{
    browser::{
        cdp::{
            connection::{BROWSER_TIMEOUT, CommandBatch, Session},
            domains::emulation::{add_emulation_commands, build_media_override, build_screen_override},
        },
        driver::{
            BrowserIdentity, PageDriver, PageError, PageSetup, PageState, StoryState, World, bundle, call_function,
            load_url,
        },
    },
    suite::WaitUntil,
    sys::thread::lock_mutex,
};

/// A renderer's memory grows with every document, so a tab is replaced after this many stories.
const MAX_STORIES: u32 = 100;
/// Each idle tab keeps a renderer process alive.
const MAX_IDLE_TABS: usize = 16;
/// A tab that takes longer to reset is discarded.
const RESET_TIMEOUT: Duration = Duration::from_secs(3);

/// Opens a tab in a new browser context. Once released, it is added to `idle_tabs`.
pub(crate) async fn open_tab(
    browser: &Session,
    identity: &BrowserIdentity,
    user_agent: String,
    app_version: u64,
    idle_tabs: &Arc<IdleTabs>,
) -> Result<Tab, PageError> {
    let create_command = CreateBrowserContextParams { dispose_on_detach: Some(true), ..Default::default() };
    let context =
        BrowserContext { browser: browser.clone(), id: browser.send_command(create_command).await?.browser_context_id };
    let mut batch = CommandBatch::default();
    configure_permissions(&context, &mut batch);
    let mut tab = Tab::create_in_context(Arc::new(context)).await?;
    (tab.app_version, tab.is_macos, tab.idle_tabs) = (app_version, identity.is_macos(), Arc::downgrade(idle_tabs));
    batch.add_command(tab.session(), build_main_bundle_command());
    add_emulation_commands(&mut batch, tab.session(), identity, user_agent);
    batch.wait_for_all().await?;
    tab.browser_time =
        (call_function(&tab, World::Main, "getRealTime", &json!([]), BROWSER_TIMEOUT).await?, Instant::now());
    Ok(tab)
}

/// Applies `setup` to a new or reset tab.
pub(crate) async fn prepare_tab(tab: &mut Tab, setup: &PageSetup, app_version: u64) -> Result<(), PageError> {
    tab.state().ensure_usable()?;
    tab.story_count += 1;
    let session = tab.session().clone();
    let mut batch = CommandBatch::default();
    if std::mem::replace(&mut tab.app_version, app_version) != app_version {
        clear_cache(&session, &mut batch);
    }
    batch.add_command(&session, build_screen_override(setup.viewport()));
    batch.add_command(&session, build_media_override(setup.variant.color_scheme));
    if let Some(old_script_id) = tab.settings_script_id.take() {
        batch.add_command(&session, RemoveScriptToEvaluateOnNewDocumentParams::new(old_script_id));
    }
    restore_storage(tab, &setup.storage).await?;
    let browser_now_ms = tab.browser_time.0 + tab.browser_time.1.elapsed().as_millis() as f64;
    let clock_offset_ms = setup.frozen_time.as_millisecond() as f64 - browser_now_ms;
    let settings_script = bundle::build_settings_script(clock_offset_ms, tab.renders_full_page);
    let settings_response = session.send_command(AddScriptToEvaluateOnNewDocumentParams::new(settings_script));
    batch.add_command(&session, ResetNavigationHistoryParams {});
    tab.settings_script_id = Some(tokio::try_join!(settings_response, batch.wait_for_all())?.0.identifier);
    Ok(())
}

/// Resets `tab` and adds it to the idle tabs, or discards it if a reset might be incomplete.
pub(crate) async fn release_tab(tab: Tab, setup: &PageSetup) {
    let app_origin = setup.base_url.origin().ascii_serialization();
    let is_reset = is_reusable(&tab, &app_origin) && reset_tab(&tab, &app_origin).await.is_ok();
    debug!(is_reset, story_count = tab.story_count, "released the tab");
    if is_reset && let Some(idle_tabs) = tab.idle_tabs.upgrade() {
        let mut idle_tabs = lock_mutex(&idle_tabs);
        if idle_tabs.len() < MAX_IDLE_TABS {
            idle_tabs.push(tab);
        }
    }
}

/// Whether a reset is guaranteed to undo all of the story's effects.
fn is_reusable(tab: &Tab, app_origin: &str) -> bool {
    // Read first, since the event handler locks the page state before the resources.
    let is_dirty = tab.event_handler.lock_resources().is_dirty;
    tab.story_count < MAX_STORIES
        && !is_dirty
        && tab.state().read(|PageState { fatal_error, story, document, is_navigating, .. }| {
            // Session storage can only be cleared from a document of its origin.
            let is_on_app_origin_only =
                story.origins.iter().all(|origin| origin == app_origin && document.url.starts_with(app_origin));
            fatal_error.is_none()
                && !is_navigating
                && !story.is_unresponsive
                && !story.pending_requests.can_outlive_page()
                && is_on_app_origin_only
        })
}

/// Clears all of the story's state, except the app's static files in the cache.
async fn reset_tab(tab: &Tab, app_origin: &str) -> Result<(), PageError> {
    let session = tab.session();
    let mut batch = CommandBatch::default();
    // Disabling scripts stops the page's timers. Unload listeners would still run.
    batch.add_command(session, SetScriptExecutionDisabledParams::new(true));
    if tab.state().read(|state| !state.story.origins.is_empty()) {
        call_function::<()>(tab, World::Isolated, "clearSession", &json!([]), RESET_TIMEOUT).await?;
    }
    load_url(tab, "about:blank", WaitUntil::Commit, RESET_TIMEOUT).await?;
    batch.add_command(session, SetScriptExecutionDisabledParams::new(false));
    batch.add_command(session, ClearDataForOriginParams::new(app_origin, "all"));
    batch.add_command(&tab.context.browser, ClearCookiesParams { browser_context_id: Some(tab.context.id.clone()) });
    let (was_intercepting, can_cache_leak) = tab
        .state()
        .read(|state| (!state.story.mocks.is_empty() || state.story.proxy.is_some(), state.story.can_cache_leak));
    if was_intercepting {
        batch.add_command(session, fetch::DisableParams {});
        batch.add_command(session, SetBypassServiceWorkerParams::new(false));
    }
    if was_intercepting || can_cache_leak {
        clear_cache(session, &mut batch);
    }
    batch.wait_for_all().await?;
    if tab.event_handler.lock_resources().is_dirty {
        return Err(PageError::Other("the page left a tab or worker running".into()));
    }
    tab.state().update(|state| state.story = StoryState::default());
    Ok(())
}

fn clear_cache(session: &Session, batch: &mut CommandBatch) {
    batch.add_command(session, ClearBrowserCacheParams {});
    // Toggling this setting is what clears the renderer's memory cache.
    batch.add_command(session, SetCacheDisabledParams::new(true));
    batch.add_command(session, SetCacheDisabledParams::new(false));
}

fn configure_permissions(context: &BrowserContext, batch: &mut CommandBatch) {
    let browser_context_id = Some(context.id.clone());
    let deny_command = SetDownloadBehaviorParams::new(SetDownloadBehaviorBehavior::Deny);
    batch.add_command(
        &context.browser,
        SetDownloadBehaviorParams { browser_context_id: browser_context_id.clone(), ..deny_command },
    );
    for permission_name in ["clipboard-read", "clipboard-write"] {
        let grant_command =
            SetPermissionParams::new(PermissionDescriptor::new(permission_name), PermissionSetting::Granted);
        batch.add_command(
            &context.browser,
            SetPermissionParams { browser_context_id: browser_context_id.clone(), ..grant_command },
        );
    }
}
