//! Evaluates scripts in a page whose documents may be replaced at any time.

use std::time::Duration;

use futures::future::join_all;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::Instant;

use super::{
    DriverFuture, ElementHandle, PageDriver,
    bundle::{self, ISOLATED_BUNDLE, World},
    command::await_page_response,
    error::PageError,
    page_state::PageState,
};

/// Calls `function` of the bundle in `world`, as [`evaluate_in_main_frame`] does.
pub(crate) async fn call_function<T: DeserializeOwned>(
    driver: &dyn PageDriver,
    world: World,
    function: &str,
    args: &Value,
    timeout: Duration,
) -> Result<T, PageError> {
    let expression = bundle::build_call(world, function, args);
    parse_script_result(function, evaluate_in_main_frame(driver, world, &expression, timeout).await?)
}

pub(crate) fn parse_script_result<T: DeserializeOwned>(function: &str, result: Value) -> Result<T, PageError> {
    serde_json::from_value(result)
        .map_err(|error| PageError::Other(format!("cannot parse the result of the page script {function}: {error}")))
}

/// Evaluates `expression` in the main frame. If the document is unloaded, retries in the next one.
pub(crate) async fn evaluate_in_main_frame(
    driver: &dyn PageDriver,
    world: World,
    expression: &str,
    timeout: Duration,
) -> Result<Value, PageError> {
    retry_across_documents(driver, world, timeout, |realm_id| driver.evaluate_script(realm_id, expression)).await
}

/// Like [`evaluate_in_main_frame`], for an isolated-world `expression` that returns an element or nothing.
pub(crate) async fn evaluate_for_handle(
    driver: &dyn PageDriver,
    expression: &str,
    timeout: Duration,
) -> Result<Option<ElementHandle>, PageError> {
    retry_across_documents(driver, World::Isolated, timeout, |realm_id| driver.evaluate_handle(realm_id, expression))
        .await
}

/// Evaluates `expression` in the main world of all frames concurrently. A frame that navigated or was detached
/// meanwhile yields `None`.
pub(crate) async fn evaluate_in_all_frames(
    driver: &dyn PageDriver,
    expression: &str,
    timeout: Duration,
) -> Result<Vec<Option<Value>>, PageError> {
    let realm_ids: Vec<_> = driver.state().read(|state| {
        state.realms.iter().filter(|((_, world), _)| *world == World::Main).map(|(_, id)| id.clone()).collect()
    });
    let mut responses = Vec::new();
    for realm_id in &realm_ids {
        responses.push(await_in_realm(driver, realm_id, timeout, driver.evaluate_script(realm_id, expression)));
    }
    join_all(responses).await.into_iter().collect()
}

async fn retry_across_documents<'a, T>(
    driver: &'a dyn PageDriver,
    world: World,
    timeout: Duration,
    evaluate: impl Fn(&str) -> DriverFuture<'a, T>,
) -> Result<T, PageError> {
    let deadline = Instant::now() + timeout;
    let realm_key = (driver.main_frame_id().to_owned(), world);
    let mut destroyed_realm_id = None;
    loop {
        let pending_realm = driver.state().wait_until(deadline, |state| {
            state.realms.get(&realm_key).filter(|id| Some(*id) != destroyed_realm_id.as_ref()).cloned()
        });
        let Some(realm_id) = pending_realm.await?.filter(|_| Instant::now() < deadline) else {
            return Err(PageError::Timeout(format!("the page kept navigating for {} ms", timeout.as_millis())));
        };
        if world == World::Isolated {
            load_isolated_bundle(driver, &realm_id);
        }
        match await_in_realm(driver, &realm_id, timeout, evaluate(&realm_id)).await? {
            Some(result) => return Ok(result),
            None => destroyed_realm_id = Some(realm_id),
        }
    }
}

fn load_isolated_bundle(driver: &dyn PageDriver, realm_id: &str) {
    // Sent with the state locked, so that no concurrent call can precede the bundle.
    driver.state().update(|state| {
        if state.bundle_realm_id != realm_id {
            state.bundle_realm_id = realm_id.into();
            drop(driver.evaluate_script(realm_id, &ISOLATED_BUNDLE));
        }
    });
}

/// Awaits `response`. Returns `None` if the realm is destroyed first.
async fn await_in_realm<T>(
    driver: &dyn PageDriver,
    realm_id: &str,
    timeout: Duration,
    response: DriverFuture<'_, T>,
) -> Result<Option<T>, PageError> {
    let is_destroyed = |state: &PageState| !state.realms.values().any(|id| id == realm_id);
    match driver.state().await_or_cancel(is_destroyed, await_page_response(driver, timeout, response)).await {
        None | Some(Err(PageError::RealmDestroyed)) => Ok(None),
        Some(result) => result.map(Some),
    }
}
