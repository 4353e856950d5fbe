//! Selects the stories of a run from `--story`, `--changed`, `--failed` and `--shard`.

use std::collections::BTreeSet;

use miette::{Result, WrapErr};
use tracing::{debug, info};

use crate::{
    artifacts::{ReportLayout, read_results},
    config::Config,
    impact::find_stories_affected_since,
    model::{Status, StoryName},
    suite::{Shard, Suite},
};

/// The default selects every story.
#[derive(Debug, Clone, Default)]
pub(crate) struct StoryFilter {
    /// File names or titles, or parts of them.
    pub queries: Vec<String>,
    /// Selects the stories affected by changes since this git ref.
    pub changed_since: Option<String>,
    /// Selects the stories that failed in the last run.
    pub failed: bool,
    pub shard: Option<Shard>,
}

pub(crate) struct Selection {
    /// The stories of all shards together.
    pub all_stories: BTreeSet<StoryName>,
    /// The subset of `all_stories` that this process runs.
    pub shard_stories: BTreeSet<StoryName>,
}

/// A [`StoryFilter`] with the data that it needs from the last run's report.
pub(crate) struct Selector<'a> {
    filter: &'a StoryFilter,
    failed_stories: Option<BTreeSet<StoryName>>,
}

impl<'a> Selector<'a> {
    /// Reads the last run's results if `filter.failed` is set, so it must be called before they are removed.
    pub(crate) fn new(filter: &'a StoryFilter, config: &Config) -> Result<Self> {
        Ok(Self { filter, failed_stories: filter.failed.then(|| read_failed_stories(config)).transpose()? })
    }

    /// Selects the union of `changed_since` and `failed`, intersected with `queries`, and then the shard's subset.
    pub(crate) fn select_stories(&self, config: &Config, suite: &Suite) -> Result<Selection> {
        let StoryFilter { queries, changed_since, shard, .. } = self.filter;
        let mut all_stories = suite.story_names();
        if !queries.is_empty() {
            let matches = queries.iter().map(|query| suite.find_stories(query)).collect::<Result<Vec<_>>>()?;
            all_stories = matches.into_iter().flatten().collect();
            debug!(?queries, stories = ?list_names(&all_stories), "--story selected stories");
        }
        let mut affected_stories = None;
        if let Some(git_ref) = changed_since {
            let stories = affected_stories.insert(find_stories_affected_since(config, suite, git_ref)?);
            debug!(git_ref, stories = ?list_names(stories), "--changed selected stories");
        }
        if let Some(stories) = &self.failed_stories {
            debug!(stories = ?list_names(stories), "--failed selected stories");
        }
        if affected_stories.is_some() || self.failed_stories.is_some() {
            let subsets = || affected_stories.iter().chain(&self.failed_stories);
            all_stories.retain(|name| subsets().any(|subset| subset.contains(name)));
        }
        let shard_stories = shard.unwrap_or(Shard::UNSHARDED).select_stories(suite, &all_stories);
        if let Some(shard) = shard {
            debug!(%shard, stories = ?list_names(&shard_stories), "--shard selected stories");
        }
        info!(selected_count = shard_stories.len(), story_count = suite.stories.len(), "selected stories");
        Ok(Selection { all_stories, shard_stories })
    }
}

fn read_failed_stories(config: &Config) -> Result<BTreeSet<StoryName>> {
    let last_run =
        read_results(&ReportLayout::from_config(config)).wrap_err("`--failed` needs the results of an earlier run")?;
    Ok(last_run.stories.into_iter().filter(|story| story.status() == Status::Failed).map(|story| story.name).collect())
}

fn list_names(stories: &BTreeSet<StoryName>) -> Vec<&str> {
    stories.iter().map(StoryName::as_str).collect()
}
