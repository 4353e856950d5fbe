//! The serialized form of a `Contract` in `snapshot.json`.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Caller, Contract, ResponseRecord, Status, shape::Shape};
use crate::model::StoryName;

/// A stored response, shared by all stories that received the same status and shape.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StoredResponse {
    ms: u64,
    shape: Shape,
    status: u16,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    status_after_redirects: Option<u16>,
    /// Empty for Retake's own request.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    stories: BTreeSet<StoryName>,
}

impl StoredResponse {
    fn to_status(&self) -> Status {
        Status { code: self.status, after_redirects: self.status_after_redirects }
    }
}

impl From<Contract> for Vec<StoredResponse> {
    fn from(contract: Contract) -> Self {
        let mut entries = Self::new();
        for (caller, responses) in contract.0 {
            let stories: BTreeSet<_> = if let Caller::Story(story) = caller { [story].into() } else { [].into() };
            for (status, ResponseRecord { shape, duration_ms: ms, .. }) in responses {
                let is_duplicate = |entry: &&mut StoredResponse| {
                    !entry.stories.is_empty() && entry.to_status() == status && entry.shape == shape
                };
                if let Some(duplicate) = entries.iter_mut().find(is_duplicate) {
                    duplicate.stories.extend(stories.clone());
                    duplicate.ms = duplicate.ms.min(ms);
                } else {
                    let Status { code: status, after_redirects: status_after_redirects } = status;
                    entries.push(StoredResponse {
                        ms,
                        shape,
                        status,
                        status_after_redirects,
                        stories: stories.clone(),
                    });
                }
            }
        }
        entries
    }
}

impl TryFrom<Vec<StoredResponse>> for Contract {
    type Error = &'static str;

    fn try_from(entries: Vec<StoredResponse>) -> Result<Self, Self::Error> {
        // A contract without a root type would match every response.
        if entries.is_empty() || entries.iter().any(|entry| !entry.shape.0.contains_key("")) {
            return Err("a route has no response, or its shape has no root type");
        }
        let mut contract = Self::default();
        for entry in entries {
            let stories = entry.stories.iter().cloned().map(Caller::Story);
            for caller in stories.chain(entry.stories.is_empty().then_some(Caller::Retake)) {
                contract.add_response(
                    caller,
                    entry.to_status(),
                    ResponseRecord { shape: entry.shape.clone(), duration_ms: entry.ms, is_malformed: false },
                );
            }
        }
        Ok(contract)
    }
}
