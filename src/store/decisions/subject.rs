//! The subject of a review decision.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    artifacts::CaptureFiles,
    model::{ActionResult, BaselineId, CaseId, ContentHashes, UnusedBaseline},
    store::baselines::ContractPatch,
};

/// Identifies exactly what the reviewer saw, by its content hashes.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Subject {
    Capture {
        #[serde(rename = "place")]
        case_id: CaseId,
        baseline: Option<ContentHashes>,
        actual: ContentHashes,
    },
    /// A baseline that no story uses. Approving removes it.
    #[serde(rename = "deleted")]
    UnusedBaseline {
        #[serde(flatten)]
        baseline_id: BaselineId,
        baseline: ContentHashes,
    },
    Contract(ContractPatch),
}

/// A subject, with the files that approving it copies.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DecisionTarget {
    pub subject: Subject,
    /// `None` if the subject is not a capture.
    pub actual: Option<CaptureFiles>,
}

impl Subject {
    /// Returns the subject for the action's capture, if the capture is reviewable.
    pub fn from_result(result: &ActionResult) -> Option<Self> {
        let capture = result.capture().filter(|capture| capture.is_reviewable())?;
        Some(Self::Capture { case_id: result.case_id.clone(), baseline: capture.baseline, actual: capture.actual })
    }

    pub(crate) fn from_unused_baseline(unused: &UnusedBaseline) -> Self {
        Self::UnusedBaseline { baseline_id: unused.id(), baseline: unused.baseline }
    }

    /// The journal key. All subjects for one case or file share a key, so only the latest decision is retained.
    pub fn key(&self) -> String {
        match self {
            Self::Capture { case_id, .. } => {
                format!("{}/{}/{}/{}", case_id.story, case_id.action, case_id.occurrence, case_id.variant)
            }
            Self::UnusedBaseline { baseline_id: BaselineId { action, name }, .. } => format!("{action}/{name}"),
            Self::Contract(patch) => format!("contract:{patch}"),
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Capture { case_id, .. } => case_id.fmt(f),
            Self::UnusedBaseline { baseline_id, .. } => baseline_id.fmt(f),
            Self::Contract(patch) => patch.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::Fingerprint;

    #[test]
    fn an_unused_baseline_round_trips_in_the_stored_format() {
        let hashes = json!({ "image": Fingerprint::from_bytes(b"") });
        let stored = json!({ "kind": "deleted", "action": "pay", "name": "desktop.a", "baseline": hashes });
        let subject: Subject = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!((json!(subject), subject.key()), (stored, "pay/desktop.a".into()));
    }
}
