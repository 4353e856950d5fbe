//! Indexes the cases that use baselines.

use std::collections::BTreeMap;

use crate::{
    model::{ActionName, BaselineGroupKey, CaseId},
    suite::Suite,
};

#[derive(Debug)]
pub(crate) struct BaselineUsage {
    /// The cases of each group, in file name order.
    pub groups: BTreeMap<BaselineGroupKey, Vec<CaseId>>,
    /// The texts of the stories that failed to load, whose cases are unknown.
    pub invalid_story_texts: Vec<String>,
}

impl BaselineUsage {
    pub(crate) fn from_suite(suite: &Suite) -> Self {
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for case_id in suite.list_captured_cases() {
            groups.entry(BaselineGroupKey::from_case_id(&case_id)).or_default().push(case_id);
        }
        Self { groups, invalid_story_texts: suite.invalid_stories.values().cloned().collect() }
    }

    /// Whether a story that failed to load may call `action`.
    pub(crate) fn has_unknown_callers(&self, action: &ActionName) -> bool {
        let quoted_name = format!("\"{action}\"");
        self.invalid_story_texts.iter().any(|text| text.contains(&quoted_name) || !text.contains("\"actions\""))
    }

    pub(crate) fn get_cases(&self, key: &BaselineGroupKey) -> &[CaseId] {
        self.groups.get(key).map_or(&[], Vec::as_slice)
    }
}
