//! Selects the stories that a set of changed files affects. If the effect is uncertain, it selects more.

mod git_changes;
mod references;

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashSet},
    path::Path,
};

use tracing::{debug, info};

pub(crate) use self::git_changes::find_stories_affected_since;
use self::references::get_import_stem;
pub use self::references::{ReferenceGraph, ReferenceKind};
use super::files::{
    ChangeKind, ChangedFile, FileKind, FileMap, FileRole, Resource, ResourceKind, ResourceOrigin, ResourceUsage,
    WatchScope,
};
use crate::{
    app::has_app_server,
    config::Config,
    model::{BaselineId, BaselinePart, StoryName},
    store::Manifest,
    suite::{Story, Suite},
};

/// The maximum number of changed files that are used to rank which stories run first.
const MAX_RANKING_FILES: usize = 8;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct StorySelection {
    pub stories: BTreeSet<StoryName>,
    /// The stories to run first, ordered by how likely they are to have changed.
    pub priority_stories: Vec<StoryName>,
    /// A changed file maps to no request, or runs on the server, so the server may be rebuilding or restarting.
    pub has_untracked_change: bool,
}

/// The project data that selection depends on.
#[derive(Debug, Clone, Copy)]
pub struct StorySelector<'a> {
    pub config: &'a Config,
    pub suite: &'a Suite,
    pub scope: &'a WatchScope,
    pub map: &'a FileMap,
    pub references: &'a ReferenceGraph,
}

impl<'a> StorySelector<'a> {
    pub fn select_stories(&self, changes: &[ChangedFile]) -> StorySelection {
        for ChangedFile { path, role, kind, .. } in changes {
            debug!(path = %self.config.to_relative_path(path).display(), ?role, ?kind, "file changed");
        }
        let changes_with_role = |role| changes.iter().filter(move |change| change.role == role);
        let mut selection = self.select_for_sources(&changes_with_role(FileRole::Source).collect::<Vec<_>>());
        let edited_stories = self
            .select_for_suite_files(&changes_with_role(FileRole::Suite).map(|change| change.path.as_path()).collect());
        selection.priority_stories.splice(0..0, edited_stories.iter().cloned());
        selection.stories.extend(self.add_dependents(edited_stories));
        selection.stories.extend(
            self.select_for_baselines(changes_with_role(FileRole::Baseline).map(|change| change.path.as_path())),
        );
        if let Some(change) = changes_with_role(FileRole::Config).next() {
            selection.stories = self.select_all_stories(&change.path, "it is the config");
        }
        selection.stories.retain(|name| self.suite.stories.contains_key(name));
        info!(
            change_count = changes.len(),
            stories = ?selection.stories.iter().map(StoryName::as_str).collect::<Vec<_>>(),
            "selected the affected stories"
        );
        selection
    }

    fn select_all_stories(&self, changed_path: &Path, reason: &str) -> BTreeSet<StoryName> {
        info!(path = %self.config.to_relative_path(changed_path).display(), reason, "a file affects every story");
        self.suite.story_names()
    }

    fn filter_stories(&self, predicate: impl Fn(&Story) -> bool) -> BTreeSet<StoryName> {
        self.suite.stories.values().filter(|story| predicate(story)).map(|story| story.name.clone()).collect()
    }

    fn add_dependents(&self, stories: BTreeSet<StoryName>) -> BTreeSet<StoryName> {
        if stories.is_empty() { stories } else { self.suite.with_dependents(stories) }
    }

    fn select_for_suite_files(&self, paths: &HashSet<&Path>) -> BTreeSet<StoryName> {
        self.filter_stories(|story| {
            paths.contains(&*story.path) || story.calls.iter().any(|call| paths.contains(&*call.action.path))
        })
    }

    fn select_for_baselines<'p>(&self, paths: impl Iterator<Item = &'p Path>) -> BTreeSet<StoryName> {
        let (manifest_path, mut changed_ids) = (Manifest::path(self.config), HashSet::new());
        for path in paths {
            if path == manifest_path {
                return self.select_all_stories(path, "it is the baseline manifest");
            }
            // The other parts do not affect a result's status.
            if let Some((baseline_id, BaselinePart::Image | BaselinePart::Aria)) = BaselineId::from_path(path) {
                changed_ids.insert(baseline_id);
            }
        }
        if changed_ids.is_empty() {
            return BTreeSet::new();
        }
        let changed_actions: HashSet<_> = changed_ids.iter().map(|baseline_id| &baseline_id.action).collect();
        self.filter_stories(|story| {
            story.cases().any(|(case_id, _)| {
                changed_actions.contains(&case_id.action)
                    && BaselineId::list_candidates(&case_id).iter().any(|baseline_id| changed_ids.contains(baseline_id))
            })
        })
    }

    fn select_for_sources(&self, changes: &[&ChangedFile]) -> StorySelection {
        if changes.is_empty() {
            return StorySelection::default();
        }
        let paths: Vec<_> = changes.iter().map(|change| change.path.as_path()).collect();
        let usages = self.find_resources_using(paths.iter().copied());
        let unambiguous_usages = usages.iter().filter(|usage| usage.resource.origin != ResourceOrigin::OneOfFiles);
        let mapped_files: HashSet<_> =
            unambiguous_usages.flat_map(|usage| &usage.resource.files).map(|file| file.as_os_str()).collect();
        let is_mapped = |change: &&ChangedFile| {
            // Deleting a module breaks its importers, even in stories that never loaded it.
            let breaks_importers = change.kind == ChangeKind::Removed
                && has_app_server(self.config)
                && !FileKind::from_path(&change.path).is_cosmetic();
            (mapped_files.contains(change.path.as_os_str()) && !breaks_importers)
                || self.scope.get_uploading_stories(&change.path).is_some()
        };
        if let Some(change) = changes.iter().find(|change| !is_mapped(change)) {
            return StorySelection {
                stories: self.select_all_stories(&change.path, "it maps to no single request, or is a removed module"),
                priority_stories: self.rank_stories(changes, &usages),
                has_untracked_change: true,
            };
        }

        let mut direct_stories = self.collect_loading_stories(usages);
        direct_stories
            .extend(paths.iter().filter_map(|path| self.scope.get_uploading_stories(path)).flatten().cloned());
        let non_cosmetic_paths: Vec<_> =
            paths.iter().copied().filter(|path| !FileKind::from_path(path).is_cosmetic()).collect();
        let is_generated_response = |resource: &Resource| {
            resource.origin == ResourceOrigin::Generated
                && matches!(resource.resource_type, ResourceKind::Page | ResourceKind::Data)
        };
        let affects_server = self.map.iter_resources().any(|usage| is_generated_response(&usage.resource))
            && self.is_used_by_server(&non_cosmetic_paths);
        let has_page = non_cosmetic_paths.iter().any(|path| FileKind::from_path(path) == FileKind::Page);
        let indirect_usages =
            self.map.iter_resources().filter(|usage| match (usage.resource.origin, usage.resource.resource_type) {
                // Any HTML file may be the template, fallback or error page for a page that has no file.
                (ResourceOrigin::Route, _) => has_page,
                (ResourceOrigin::Generated, ResourceKind::Page) => has_page || affects_server,
                (ResourceOrigin::Generated, ResourceKind::Data) => affects_server,
                _ => false,
            });
        let mut stories = self.collect_loading_stories(indirect_usages);
        stories.extend(direct_stories.iter().cloned());
        if !non_cosmetic_paths.is_empty() {
            // A producer may now produce different state.
            stories = self.add_dependents(stories);
        }
        if has_app_server(self.config) {
            let including_files =
                self.references.find_transitive_referrers(paths.iter().copied(), &[ReferenceKind::Includes]);
            stories.extend(self.collect_loading_stories(self.find_resources_using(including_files.into_keys())));
        }
        let unrecorded_stories = self.filter_stories(|story| !self.map.has_complete_record(story));
        debug!(
            loading_count = direct_stories.len(),
            affects_server,
            unrecorded = ?unrecorded_stories.iter().map(StoryName::as_str).collect::<Vec<_>>(),
            "selected the stories that load a changed source, and those with no complete record of their requests"
        );
        stories.extend(unrecorded_stories);
        StorySelection {
            stories,
            priority_stories: direct_stories.into_iter().collect(),
            has_untracked_change: affects_server,
        }
    }

    /// Whether any of `modules` is also imported from an entry point that no page loads.
    fn is_used_by_server(&self, modules: &[&Path]) -> bool {
        let referrers = self.references.find_transitive_referrers(modules.iter().copied(), &[ReferenceKind::Imports]);
        let entry_points = referrers
            .into_iter()
            .filter(|(file, is_entry_point)| *is_entry_point && !is_test_file(self.config.to_relative_path(file)));
        let mut entry_points: HashSet<_> = entry_points.map(|(file, _)| file.as_os_str()).collect();
        for file in self.map.iter_resources().flat_map(|usage| &usage.resource.files) {
            if entry_points.is_empty() {
                break;
            }
            entry_points.remove(file.as_os_str());
        }
        !entry_points.is_empty()
    }

    /// Returns the resources that are, or are built from, any of `files`.
    fn find_resources_using<'p>(&self, files: impl Iterator<Item = &'p Path>) -> Vec<&'a ResourceUsage> {
        // All paths here are normalized, and hashing bytes is several times faster than hashing components.
        let files: HashSet<_> = files.map(Path::as_os_str).collect();
        let uses_any_file = |resource: &Resource| resource.files.iter().any(|file| files.contains(file.as_os_str()));
        if files.is_empty() {
            Vec::new()
        } else {
            self.map.iter_resources().filter(|usage| uses_any_file(&usage.resource)).collect()
        }
    }

    pub(crate) fn collect_loading_stories(
        &self,
        resources: impl IntoIterator<Item = &'a ResourceUsage>,
    ) -> BTreeSet<StoryName> {
        self.list_loading_stories(resources).into_iter().collect()
    }

    fn list_loading_stories(&self, resources: impl IntoIterator<Item = &'a ResourceUsage>) -> Vec<StoryName> {
        let (mut seen_stories, mut ordered_stories) = (HashSet::new(), Vec::new());
        for usage in resources {
            // Stop early: a git checkout can change many files that every story loads.
            if ordered_stories.len() == self.suite.stories.len() {
                break;
            }
            let new_stories = usage
                .stories
                .iter()
                .filter(|name| seen_stories.insert(*name) && self.suite.stories.contains_key(*name));
            ordered_stories.extend(new_stories.cloned());
        }
        ordered_stories
    }

    /// Ranks stories by proximity to `changes`: first those that load a changed file or one of its referrers, or have
    /// a similar name, then those that load a sibling file. Resources that fewer stories load rank higher.
    fn rank_stories(&self, changes: &[&ChangedFile], usages: &[&'a ResourceUsage]) -> Vec<StoryName> {
        let changed_paths: Vec<_> =
            changes.iter().take(MAX_RANKING_FILES).map(|change| change.path.as_path()).collect();
        let referrers = self.references.find_transitive_referrers(
            changed_paths.iter().copied(),
            &[ReferenceKind::Includes, ReferenceKind::Imports],
        );
        let mut direct_usages: Vec<_> = usages.to_vec();
        direct_usages.extend(self.find_resources_using(referrers.into_keys()));
        direct_usages.sort_by_key(|usage| usage.stories.len());
        let directories: HashSet<_> =
            changed_paths.iter().filter_map(|path| path.parent()).map(Path::as_os_str).collect();
        let has_sibling_file = |usage: &&ResourceUsage| {
            usage
                .resource
                .files
                .iter()
                .filter_map(|file| file.parent())
                .any(|directory| directories.contains(directory.as_os_str()))
        };
        let mut sibling_usages: Vec<_> = self.map.iter_resources().filter(has_sibling_file).collect();
        sibling_usages.sort_by_key(|usage| usage.stories.len());

        let stems: Vec<_> = changed_paths
            .iter()
            .map(|path| get_import_stem(path).to_lowercase())
            .filter(|file_stem| file_stem.len() > 2)
            .collect();
        let has_similar_name = |story: &Story| stems.iter().any(|file_stem| story.name.as_str().contains(file_stem));
        let mut ordered_stories = self.list_loading_stories(direct_usages);
        ordered_stories.sort_by_key(|name| Reverse(has_similar_name(&self.suite.stories[name])));
        ordered_stories.extend(self.filter_stories(has_similar_name));
        ordered_stories.extend(self.list_loading_stories(sibling_usages));
        let mut seen_stories = HashSet::new();
        ordered_stories.retain(|name| seen_stories.insert(name.clone()));
        ordered_stories
    }
}

/// Whether `path` is a test or an example, which imports the app's modules but is not part of the app.
fn is_test_file(path: &Path) -> bool {
    let mut words =
        path.iter().filter_map(|component| component.to_str()).flat_map(|component| component.split(['.', '_']));
    words.any(|word| {
        matches!(word, "test" | "tests" | "spec" | "stories" | "story" | "cy" | "e2e" | "mocks" | "md" | "storybook")
    })
}
