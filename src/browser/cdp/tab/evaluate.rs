//! Installs scripts in a tab's documents, and evaluates expressions in them.

use chromiumoxide::cdp::{
    browser_protocol::page::AddScriptToEvaluateOnNewDocumentParams, js_protocol::runtime::EvaluateParams,
};
use serde::Deserialize;
use serde_json::Value;

use crate::browser::{
    cdp::connection::{Session, events::ExceptionDetails},
    driver::{
        DriverFuture, ElementHandle, PageError,
        bundle::{self, ISOLATED_WORLD},
    },
};

/// Substrings of the errors with which an evaluation fails only because its document was unloaded.
const CONTEXT_LOST_KEYWORDS: [&str; 4] = ["context", "Context", "navigated", "collected"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct EvaluateResponse {
    result: ScriptValue,
    exception_details: Option<ExceptionDetails>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ScriptValue {
    #[serde(default)]
    value: Value,
    object_id: Option<String>,
}

/// Creates an empty isolated world in each document.
pub(crate) fn build_isolated_world_command() -> AddScriptToEvaluateOnNewDocumentParams {
    AddScriptToEvaluateOnNewDocumentParams {
        world_name: Some(ISOLATED_WORLD.into()),
        run_immediately: Some(true),
        ..AddScriptToEvaluateOnNewDocumentParams::new("")
    }
}

pub(crate) fn build_main_bundle_command() -> AddScriptToEvaluateOnNewDocumentParams {
    AddScriptToEvaluateOnNewDocumentParams {
        run_immediately: Some(true),
        ..AddScriptToEvaluateOnNewDocumentParams::new(bundle::build_main_bundle())
    }
}

pub(crate) fn evaluate_script(session: &Session, context_id: &str, expression: &str) -> DriverFuture<'static, Value> {
    let result = send_evaluate_command(session, context_id, expression, true);
    Box::pin(async { Ok(result.await?.value) })
}

pub(crate) fn evaluate_handle(
    session: &Session,
    context_id: &str,
    expression: &str,
) -> DriverFuture<'static, Option<ElementHandle>> {
    let result = send_evaluate_command(session, context_id, expression, false);
    Box::pin(async { Ok(result.await?.object_id.map(ElementHandle)) })
}

fn send_evaluate_command(
    session: &Session,
    context_id: &str,
    expression: &str,
    should_return_json: bool,
) -> impl Future<Output = Result<ScriptValue, PageError>> + use<> {
    let response = session.send_without_timeout(EvaluateParams {
        unique_context_id: Some(context_id.into()),
        await_promise: Some(true),
        return_by_value: Some(should_return_json),
        ..EvaluateParams::new(expression)
    });
    async {
        match response.await {
            Ok(EvaluateResponse { exception_details: Some(exception), .. }) => {
                let text = exception.into_text();
                let first_line = text.lines().next().unwrap_or_default();
                Err(PageError::Other(first_line.trim_start_matches("Error: ").into()))
            }
            Ok(EvaluateResponse { result, .. }) => Ok(result),
            Err(PageError::Protocol { message, .. })
                if CONTEXT_LOST_KEYWORDS.iter().any(|keyword| message.contains(keyword)) =>
            {
                Err(PageError::RealmDestroyed)
            }
            Err(error) => Err(error),
        }
    }
}
