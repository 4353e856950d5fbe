//! Read-only queries about the page.

use futures::future::join_all;
use serde::Deserialize;
use serde_json::json;

use super::Page;
use crate::{
    browser::driver::{OriginStorage, PageError, StorageState},
    diagnostics::sanitize_line,
    model::{StyleQuery, StyleSource},
    suite::Hint,
};

/// The current URL and focused element. A refused step must not change either.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FocusState {
    pub url: String,
    /// An ID that is unique to the focused element. `None` if no element has focus.
    pub focus_id: Option<String>,
}

impl Page {
    /// Returns the body's aria snapshot, without passwords or the text of elements that match `masks`.
    pub async fn take_aria_snapshot(&self, masks: &[Hint]) -> Result<String, PageError> {
        self.call_script("takeAriaSnapshot", json!([masks])).await
    }

    /// Describes the elements that an unmatched `hint` probably refers to, most likely first.
    pub async fn find_near_matches(&self, hint: &Hint) -> Vec<String> {
        // Near matches only add detail to an existing failure, so an error here is ignored.
        let matches: Vec<String> = self.call_script("findNearMatches", json!([hint])).await.unwrap_or_default();
        matches.iter().map(|description| sanitize_line(description)).collect()
    }

    /// Whether keyboard input goes to a password field. Returns `true` if the query fails.
    pub(crate) async fn is_in_password_field(&self) -> bool {
        self.call_script("isPasswordFieldFocused", json!([])).await.unwrap_or(true)
    }

    pub async fn get_focus_state(&self) -> Result<FocusState, PageError> {
        self.call_script("getFocusState", json!([])).await
    }

    /// Returns the name and value of each cookie that the browser would send to any of `urls`.
    pub(crate) async fn get_cookies(&self, urls: Vec<String>) -> Result<Vec<(String, String)>, PageError> {
        self.await_response(self.driver.get_cookies(urls)).await
    }

    /// Returns the local storage of the current document's origin.
    pub(crate) async fn read_local_storage(&self) -> Result<OriginStorage, PageError> {
        self.call_script("readLocalStorage", json!([])).await
    }

    /// Returns every cookie, and the local storage of every origin that the story was given or has loaded.
    pub async fn read_storage_state(&self) -> Result<StorageState, PageError> {
        self.driver.read_storage_state(self.command_timeout()).await
    }

    /// Resolves each of `queries` against the latest page snapshot, in order. A failed query yields `None`.
    pub(crate) async fn find_style_sources(&self, queries: &[Option<&StyleQuery>]) -> Vec<Option<StyleSource>> {
        let mut pending_queries = Vec::new();
        for &query in queries {
            pending_queries.push(async move {
                let query = query?;
                Some((self.call_for_handle("getSnapshotElement", json!([query.node_index])).await.ok()?, query))
            });
        }
        let queries = join_all(pending_queries).await;
        match self.driver.style_sources() {
            Some(driver) if queries.iter().any(Option::is_some) => {
                driver.find_style_sources(queries, self.command_timeout()).await
            }
            _ => vec![None; queries.len()],
        }
    }
}
