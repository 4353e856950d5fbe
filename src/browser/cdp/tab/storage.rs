//! Reads and restores a tab's cookies and local storage.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::{fetch, network::SetBypassServiceWorkerParams};
use serde_json::json;

use super::Tab;
use crate::{
    browser::{
        cdp::{
            connection::BROWSER_TIMEOUT,
            domains::{cookies, intercept::BLANK_PATH},
        },
        driver::{OriginStorage, PageDriver, PageError, StorageState, World, call_function, load_url},
        network::PageLog,
    },
    suite::WaitUntil,
};

pub(crate) async fn restore_storage(tab: &Tab, storage: &StorageState) -> Result<(), PageError> {
    if !storage.cookies.is_empty() {
        cookies::set_cookies(&tab.context.browser, &tab.context.id, &storage.cookies).await?;
    }
    if storage.origins.is_empty() {
        return Ok(());
    }
    tab.session().send_command(fetch::EnableParams::default()).await?;
    for OriginStorage { origin, local_storage } in &storage.origins {
        load_blank_page(tab, origin).await?;
        call_function::<()>(tab, World::Isolated, "writeLocalStorage", &json!([local_storage]), BROWSER_TIMEOUT)
            .await?;
    }
    tab.session().send_command(fetch::DisableParams {}).await?;
    tab.state().update(|state| state.story.log = PageLog::default());
    Ok(())
}

pub(crate) async fn read_storage_state(tab: &Tab, timeout: Duration) -> Result<StorageState, PageError> {
    let mut origins = vec![read_local_storage(tab, timeout).await?];
    let mut other_origins = tab.state().read(|state| state.story.origins.clone());
    other_origins.remove(&origins[0].origin);
    if !other_origins.is_empty() {
        let sibling_tab = Tab::create_in_context(tab.context.clone()).await?;
        // Awaited because a navigation that started before the preceding commands finished would not be reported.
        sibling_tab.session().send_command(SetBypassServiceWorkerParams::new(true)).await?;
        sibling_tab.session().send_command(fetch::EnableParams::default()).await?;
        for origin in other_origins {
            load_blank_page(&sibling_tab, &origin).await?;
            origins.push(read_local_storage(&sibling_tab, BROWSER_TIMEOUT).await?);
        }
    }
    origins.retain(|origin| !origin.local_storage.is_empty());
    Ok(StorageState { origins, cookies: cookies::get_all_cookies(&tab.context.browser, &tab.context.id).await? })
}

/// Request interception must be enabled.
async fn load_blank_page(tab: &Tab, origin: &str) -> Result<(), PageError> {
    load_url(tab, &format!("{origin}{BLANK_PATH}"), WaitUntil::Load, BROWSER_TIMEOUT).await
}

async fn read_local_storage(tab: &Tab, timeout: Duration) -> Result<OriginStorage, PageError> {
    call_function(tab, World::Isolated, "readLocalStorage", &json!([]), timeout).await
}
