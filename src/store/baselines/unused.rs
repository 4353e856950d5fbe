//! Finds unused baselines and computes screen coverage.

use std::collections::HashSet;

use miette::Result;

use super::set::{BaselineSet, BaselineSetKind};
use crate::{
    config::Config,
    model::{BaselineId, CoverageMetric, Environment, UnusedBaseline},
    store::Store,
    suite::Suite,
};

impl Store {
    /// Reads the committed baselines that no story uses, without their reviews. The caller must hold the store's lock.
    pub(in crate::store) fn read_unused_baselines(&self) -> Result<Vec<UnusedBaseline>> {
        let mut unused_baselines = Vec::new();
        for baseline_id in self.find_unused_ids()? {
            let Some(entry) = self.committed.read_entry(&baseline_id)? else { continue };
            let baseline_path = self.committed.image_path(&baseline_id);
            let BaselineId { action, name } = baseline_id;
            unused_baselines.push(UnusedBaseline { action, name, baseline_path, baseline: entry.hashes, review: None });
        }
        Ok(unused_baselines)
    }

    pub(in crate::store) fn find_unused_ids(&self) -> Result<Vec<BaselineId>> {
        let case_ids = self.usage.groups.values().flatten();
        let used_ids: HashSet<_> = case_ids.filter_map(|case_id| self.committed.resolve_id(case_id)).collect();
        let mut baseline_ids = self.committed.list_ids()?;
        baseline_ids.retain(|baseline_id| {
            !used_ids.contains(baseline_id) && !self.usage.has_unknown_callers(&baseline_id.action)
        });
        if !baseline_ids.is_empty() {
            // With a symbolic link or a case-insensitive file system, a story can use a file under another name.
            let canonical_path = |baseline_id: &BaselineId| self.committed.image_path(baseline_id).canonicalize().ok();
            let used_paths: HashSet<_> = used_ids.iter().filter_map(canonical_path).collect();
            baseline_ids
                .retain(|baseline_id| !canonical_path(baseline_id).is_some_and(|path| used_paths.contains(&path)));
        }
        Ok(baseline_ids)
    }
}

/// Computes how many of the actions under `screens/` have a baseline.
pub(crate) fn compute_screen_coverage(config: &Config, suite: &Suite, environment: &Environment) -> CoverageMetric {
    let screens_directory = config.paths.actions.join("screens");
    let sets = [
        Some(BaselineSet::committed(config)),
        BaselineSet::untracked(config, BaselineSetKind::Local, &environment.platform).ok(),
    ];
    let is_covered = |action| {
        sets.iter()
            .flatten()
            .any(|set| set.list_ids_for_action(action).is_ok_and(|baseline_ids| !baseline_ids.is_empty()))
    };
    let screen_actions = suite.actions.values().filter(|action| action.path.starts_with(&screens_directory));
    CoverageMetric::from_items(screen_actions.map(|action| (action.name.to_string(), is_covered(&action.name))))
}
