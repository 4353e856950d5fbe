//! Loads and validates actions and stories, and plans their execution order.

#[cfg(test)]
pub(crate) mod fixtures;
mod flow_coverage;
mod json;
mod load;
mod plan;
mod schema;
mod secrets;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub(crate) use self::{
    flow_coverage::compute_flow_coverage,
    plan::{Job, Pass, Shard},
    schema::{
        Action, ActionCall, Bindings, Direction, Expect, LOGGED_IN_LABEL, MissingVariable, MockResponse, Story,
        StoryFile, WaitUntil, collect_json_strings, substitute_placeholders,
    },
    secrets::Secrets,
};
pub use self::{
    plan::Plan,
    schema::{Hint, Point, Step},
};
use crate::{
    diagnostics::{Problem, Problems, format_unknown_name},
    model::{ActionName, CaseId, StoryName},
};

/// A project's actions and stories. An invalid file excludes only the stories that depend on it.
#[derive(Debug, Clone, Default)]
pub struct Suite {
    pub actions: BTreeMap<ActionName, Arc<Action>>,
    /// The runnable stories.
    pub stories: BTreeMap<StoryName, Arc<Story>>,
    /// The stories that failed to load, each with its file's text (empty if unreadable).
    pub invalid_stories: BTreeMap<StoryName, String>,
    pub problems: Vec<Problem>,
    /// The producer of each label.
    producers: BTreeMap<String, StoryName>,
}

impl Suite {
    /// Returns the suite, or its problems if any file is invalid.
    pub fn into_validated(self) -> Result<Self, Problems> {
        if self.problems.is_empty() { Ok(self) } else { Err(Problems(self.problems)) }
    }

    /// Finds the stories that match the command-line `query`: by file name or path (`.json` is optional), else by exact
    /// title, else by a substring of the file name or title.
    pub(crate) fn find_stories(&self, query: &str) -> miette::Result<Vec<StoryName>> {
        let file_name = query.rsplit('/').next().unwrap_or(query);
        let stem = file_name.strip_suffix(".json").unwrap_or(file_name);
        let lowercase_query = query.to_lowercase();
        let matches_name = |story: &Story| story.name.as_str() == stem;
        let matches_title = |story: &Story| story.title == query;
        let matches_substring = |story: &Story| {
            [story.name.as_str(), &story.title].iter().any(|text| text.to_lowercase().contains(&lowercase_query))
        };
        [&matches_name as &dyn Fn(&Story) -> bool, &matches_title, &matches_substring]
            .iter()
            .map(|predicate| {
                self.stories.values().filter(|story| predicate(story)).map(|story| story.name.clone()).collect()
            })
            .find(|names: &Vec<_>| !names.is_empty() && !query.is_empty())
            .ok_or_else(|| {
                miette::miette!("{}", format_unknown_name("story", query, self.stories.keys().map(StoryName::as_str)))
            })
    }

    pub fn story_names(&self) -> BTreeSet<StoryName> {
        self.stories.keys().cloned().collect()
    }

    /// Lists every case that takes a screenshot, in file name order.
    pub fn list_captured_cases(&self) -> Vec<CaseId> {
        let mut stories: Vec<_> = self.stories.values().collect();
        stories.sort_by_cached_key(|story| story.name.file_name());
        let cases = stories.into_iter().flat_map(|story| story.cases());
        cases.filter(|(_, call)| call.action.screenshot).map(|(case_id, _)| case_id).collect()
    }
}
