//! Calls the functions of the scripts in `assets/page`.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Page;
use crate::{
    browser::driver::{
        ElementHandle, PageError, World, bundle::build_call, call_function, evaluate_for_handle,
        evaluate_in_all_frames, evaluate_in_main_frame, parse_script_result,
    },
    sys::thread::lock_mutex,
};

impl Page {
    /// Evaluates `expression` in the main world, and awaits its result. If the page navigates meanwhile, it is
    /// evaluated again in the new document.
    pub async fn evaluate_expression(&self, expression: &str) -> Result<Value, PageError> {
        evaluate_in_main_frame(self.driver(), World::Main, expression, self.command_timeout()).await
    }

    /// Calls an isolated-world `function` with the JSON array `args`, and awaits its result. If
    /// the page navigates meanwhile, the call is retried in the new document.
    pub async fn call_script<T: DeserializeOwned>(&self, function: &str, args: Value) -> Result<T, PageError> {
        // The masks are sent with each call, since it may be the first in a new document.
        let masks = json!(lock_mutex(&self.interaction).masks);
        let expression = format!("setActionMasks({masks}), {}", build_call(World::Isolated, function, &args));
        let result =
            evaluate_in_main_frame(self.driver(), World::Isolated, &expression, self.command_timeout()).await?;
        parse_script_result(function, result)
    }

    /// Like [`Self::call_script`], for a `function` that returns an element.
    pub(in crate::browser) async fn call_for_handle(
        &self,
        function: &str,
        args: Value,
    ) -> Result<ElementHandle, PageError> {
        let expression = build_call(World::Isolated, function, &args);
        let handle = evaluate_for_handle(self.driver(), &expression, self.command_timeout()).await?;
        handle.ok_or_else(|| PageError::NotFound("the element was removed from the page".into()))
    }

    /// Like [`Self::call_script`], for a main-world `function`.
    pub(in crate::browser) async fn call_main_world<T: DeserializeOwned>(
        &self,
        function: &str,
        args: &Value,
    ) -> Result<T, PageError> {
        call_function(self.driver(), World::Main, function, args, self.command_timeout()).await
    }

    /// Calls a main-world `function` in all frames concurrently. A frame that navigated or was detached meanwhile
    /// yields `None`. A frame in which `function` returns nothing, or scripts are disabled, is omitted.
    pub(in crate::browser) async fn call_in_all_frames<T: DeserializeOwned>(
        &self,
        function: &str,
        args: Value,
    ) -> Result<Vec<Option<T>>, PageError> {
        let expression = build_call(World::Main, function, &args);
        let results = evaluate_in_all_frames(self.driver(), &expression, self.command_timeout()).await?;
        results
            .into_iter()
            .filter(|result| *result != Some(Value::Null))
            .map(|result| result.map(|value| parse_script_result(function, value)).transpose())
            .collect()
    }
}
