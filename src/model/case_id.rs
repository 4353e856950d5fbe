//! The identity of a case, which names its result, its files and its decision.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::names::{ActionName, StoryName, VariantName};

/// Identifies a case: one occurrence of an action in a story, in one variant.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CaseId {
    pub story: StoryName,
    pub action: ActionName,
    /// 1 for the action's first call in the story.
    pub occurrence: u32,
    #[serde(rename = "breakpoint")]
    pub variant: VariantName,
}

impl CaseId {
    /// The case's `cell_id` in a run's evidence, such as `checkout/pay/desktop`.
    pub fn cell_id(&self) -> String {
        format!("{}/{}/{}", self.story, self.call_name(), self.variant)
    }

    /// The action's name, with `.2` appended for its second call in the story.
    pub(crate) fn call_name(&self) -> String {
        format!("{}{}", self.action, format_occurrence_suffix(self.occurrence))
    }
}

/// Formats `occurrence` for a name: empty for the first call, then `.2`, `.3` and so on.
pub(crate) fn format_occurrence_suffix(occurrence: u32) -> String {
    match occurrence {
        1 => String::new(),
        occurrence => format!(".{occurrence}"),
    }
}

impl fmt::Display for CaseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} › {} ({})", self.story, self.call_name(), self.variant)
    }
}
