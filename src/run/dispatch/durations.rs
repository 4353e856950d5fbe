//! Stores each story's duration, so that the slowest stories can start first.

use std::{collections::BTreeMap, path::PathBuf};

use crate::{
    config::Config,
    model::{StoryName, StoryResult},
    suite::{Story, Suite},
    sys::fs::files,
};

/// Milliseconds per variant. This only affects scheduling, so a corrupt file is treated as empty.
pub(crate) struct StoryDurations {
    path: PathBuf,
    duration_ms_by_story: BTreeMap<StoryName, u64>,
}

impl StoryDurations {
    pub(crate) fn load(config: &Config) -> Self {
        let path = config.paths.state.join("durations.json");
        Self { duration_ms_by_story: files::read_json(&path).unwrap_or_default(), path }
    }

    pub(crate) fn estimate_duration_ms(&self, story: &Story) -> u64 {
        self.duration_ms_by_story.get(&story.name).copied().unwrap_or_else(|| story.estimate_duration_ms())
    }

    pub(crate) fn update_and_save(mut self, suite: &Suite, results: &[StoryResult]) {
        self.duration_ms_by_story.retain(|name, _| suite.stories.contains_key(name));
        for result in results {
            let variant_count = suite.stories.get(&result.name).map_or(1, |story| story.variants.len());
            self.duration_ms_by_story.insert(result.name.clone(), result.active_duration_ms() / variant_count as u64);
        }
        let _ = serde_json::to_vec(&self.duration_ms_by_story).map(|json| files::write_atomic(&self.path, &json));
    }
}
