//! Tracks the stale stories and the order in which they run.

use std::collections::BTreeSet;

use crate::model::{Status, StoryName, StoryResult};

#[derive(Debug, Default)]
pub(crate) struct StoryQueue {
    pub stale_stories: BTreeSet<StoryName>,
    selected_story: Option<StoryName>,
    /// Ordered by save, most recent first.
    priority_stories: Vec<StoryName>,
    failing_stories: BTreeSet<StoryName>,
}

impl StoryQueue {
    pub(crate) fn select_story(&mut self, story: StoryName) {
        self.selected_story = Some(story);
    }

    /// Moves `stories` ahead of all others except the selected story.
    pub(crate) fn prioritize_stories(&mut self, mut stories: Vec<StoryName>) {
        let new_stories: BTreeSet<_> = stories.iter().cloned().collect();
        stories.extend(
            self.priority_stories
                .drain(..)
                .filter(|name| self.stale_stories.contains(name) && !new_stories.contains(name)),
        );
        self.priority_stories = stories;
    }

    pub(crate) fn list_priority_stories(&self) -> Vec<StoryName> {
        self.selected_story.iter().chain(&self.priority_stories).cloned().collect()
    }

    /// Records `result`, and returns whether the story started or stopped failing.
    pub(crate) fn record_result(&mut self, result: &StoryResult) -> bool {
        self.stale_stories.remove(&result.name);
        match result.status() {
            Status::Failed => self.failing_stories.insert(result.name.clone()),
            _ => self.failing_stories.remove(&result.name),
        }
    }
}
