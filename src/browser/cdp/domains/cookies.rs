//! Reads and writes cookies.

use chromiumoxide::cdp::browser_protocol::{
    browser::BrowserContextId,
    network::{self, CookieParam, GetCookiesReturns, TimeSinceEpoch},
    storage::{self, SetCookiesParams},
};

use crate::browser::{
    cdp::connection::{BROWSER_TIMEOUT, Session},
    driver::{Cookie, DriverFuture, PageError, StorageState},
};

/// Returns the name and value of each cookie that the page of `session` would send to any of `urls`.
pub(crate) fn get_cookies_for_urls(
    session: &Session,
    urls: Vec<String>,
) -> DriverFuture<'static, Vec<(String, String)>> {
    let response = session.send_without_timeout::<GetCookiesReturns, _>(network::GetCookiesParams { urls: Some(urls) });
    Box::pin(async { Ok(response.await?.cookies.into_iter().map(|cookie| (cookie.name, cookie.value)).collect()) })
}

pub(crate) async fn get_all_cookies(
    browser: &Session,
    context_id: &BrowserContextId,
) -> Result<Vec<Cookie>, PageError> {
    let command = storage::GetCookiesParams { browser_context_id: Some(context_id.clone()) };
    // The response has the format of a storage state without origins.
    Ok(browser.send_with_timeout::<StorageState, _>(command, BROWSER_TIMEOUT).await?.cookies)
}

pub(crate) async fn set_cookies(
    browser: &Session,
    context_id: &BrowserContextId,
    cookies: &[Cookie],
) -> Result<(), PageError> {
    let cookies = cookies.iter().map(build_cookie_param).collect();
    browser.send_command(SetCookiesParams { cookies, browser_context_id: Some(context_id.clone()) }).await.map(drop)
}

fn build_cookie_param(cookie: &Cookie) -> CookieParam {
    CookieParam {
        domain: Some(cookie.domain.clone()),
        path: Some(cookie.path.clone()),
        expires: (cookie.expires > 0.0).then(|| TimeSinceEpoch::new(cookie.expires)),
        http_only: Some(cookie.http_only),
        secure: Some(cookie.secure),
        same_site: cookie.same_site.as_ref().and_then(|policy| policy.parse().ok()),
        ..CookieParam::new(&cookie.name, &cookie.value)
    }
}
