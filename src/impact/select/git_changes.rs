//! Implements `run --changed REF`: selects stories from git's changes, as a live session does for a save.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use miette::Result;
use regex::bytes::{Regex, regex};
use tracing::info;

use super::{
    StorySelector,
    references::{ReferenceGraph, ReferenceKind},
};
use crate::{
    config::Config,
    impact::files::{
        ChangeKind, ChangedFile, FileKind, FileMap, FileRole, ResourceKind, ResourceOrigin, ResourceUsage, ScopeWalker,
        WatchScope,
    },
    model::StoryName,
    suite::Suite,
    sys::{
        fs::{
            files::{self, MAX_SOURCE_BYTES},
            paths::{join_normalized, resolve_symlinks},
        },
        git::Repository,
    },
};

/// Matches a stylesheet whose rules are generated from the class names in all other files.
fn get_utility_css_regex() -> &'static Regex {
    regex!(r#"@tailwind\s+utilities|@import\s+["']tailwindcss|@unocss"#)
}

/// Returns the stories that the changes since `git_ref` may affect, including uncommitted changes.
pub(crate) fn find_stories_affected_since(
    config: &Config,
    suite: &Suite,
    git_ref: &str,
) -> Result<BTreeSet<StoryName>> {
    let repository = Repository::discover(&config.root)?;
    let mut scope = WatchScope::new(config);
    scope.update_uploads(config, suite);
    scope.include_build_inputs(repository.root());
    let symlinks = list_symlinked_paths(&mut scope);
    let changes: Vec<_> = repository
        .list_changed_files(&repository.resolve_commit(git_ref)?)?
        .into_iter()
        .flat_map(|path| {
            let linked_paths = symlinks.iter().filter_map(|(real_path, link_path)| {
                Some(join_normalized(link_path, path.strip_prefix(real_path).ok()?))
            });
            linked_paths.chain([path.clone()]).collect::<BTreeSet<_>>()
        })
        .filter_map(|path| {
            let kind = if path.exists() { ChangeKind::Modified } else { ChangeKind::Removed };
            Some(ChangedFile { role: scope.classify_path(&path)?, path, kind, old_hash: None, new_hash: None })
        })
        .collect();
    let sources: HashSet<_> =
        changes.iter().filter(|change| change.role == FileRole::Source).map(|change| change.path.as_path()).collect();

    let mut references =
        ReferenceGraph::new(&[ReferenceKind::Includes, ReferenceKind::Imports, ReferenceKind::Mentions]);
    if !sources.is_empty() {
        references.update_files(ScopeWalker::list_source_files(&mut scope));
    }
    let map = FileMap::load(config);
    let selector = StorySelector { config, suite, scope: &scope, map: &map, references: &references };
    let selection = selector.select_stories(&changes);
    let mut stories = selection.stories;
    let mut add_stories = |mut added_stories: BTreeSet<StoryName>, reason: &str| {
        added_stories.retain(|name| stories.insert(name.clone()));
        if !added_stories.is_empty() {
            info!(stories = ?added_stories.iter().map(StoryName::as_str).collect::<Vec<_>>(), reason, "selected more stories");
        }
    };
    if !sources.is_empty() {
        add_stories(find_outdated_stories(&selector, &sources), "their record of requests is outdated");
        let usages = map.iter_resources().filter(|usage| may_have_unlisted_input(usage, &sources));
        add_stories(selector.collect_loading_stories(usages), "they load a resource whose inputs are unknown");
    }
    Ok(stories)
}

/// Returns the canonical path, which git reports, and the project's path for each symlinked file or directory.
fn list_symlinked_paths(scope: &mut WatchScope) -> Vec<(PathBuf, PathBuf)> {
    let paths = [scope.find_walk_roots(), ScopeWalker::list_symlinks(scope)].concat();
    paths
        .into_iter()
        .map(|path| (resolve_symlinks(&path), path))
        .filter(|(real_path, path)| real_path != path)
        .collect()
}

/// Returns the stories that may have started to load one of `sources` since their last run. The map can be much
/// older than the git ref.
fn find_outdated_stories(selector: &StorySelector<'_>, sources: &HashSet<&Path>) -> BTreeSet<StoryName> {
    let StorySelector { suite, map, references, .. } = selector;
    let mut last_modified_by_story: HashMap<StoryName, Timestamp> = HashMap::new();
    let mut last_unmapped_modified = Timestamp::MIN;
    let referrers = references.find_transitive_referrers(
        sources.iter().copied(),
        &[ReferenceKind::Includes, ReferenceKind::Imports, ReferenceKind::Mentions],
    );
    let get_modified_time = |file: &Path| Timestamp::try_from(file.metadata().ok()?.modified().ok()?).ok();
    let modified_times: HashMap<_, _> =
        referrers.into_keys().filter_map(|file| Some((file, get_modified_time(file)?))).collect();
    let mut unmapped_files: HashSet<_> = modified_times.keys().copied().collect();
    for ResourceUsage { resource, stories: loading_stories } in map.iter_resources() {
        for (file, time) in resource.files.iter().filter_map(|file| modified_times.get_key_value(file.as_path())) {
            unmapped_files.remove(file);
            for name in loading_stories {
                last_modified_by_story
                    .entry(name.clone())
                    .and_modify(|latest| *latest = (*latest).max(*time))
                    .or_insert(*time);
            }
        }
    }
    for file in unmapped_files {
        last_unmapped_modified = last_unmapped_modified.max(modified_times[file]);
    }
    let stories = suite.stories.values().filter(|story| {
        let last_modified = last_modified_by_story
            .get(&story.name)
            .map_or(last_unmapped_modified, |time| last_unmapped_modified.max(*time));
        map.get_last_run(&story.name)
            .is_none_or(|run| run.story_hash != story.fingerprint() || run.started_at < last_modified)
    });
    stories.map(|story| story.name.clone()).collect()
}

/// Whether one of `sources` may be an input of a resource that does not list it. A live session queries the server
/// instead.
fn may_have_unlisted_input(ResourceUsage { resource, .. }: &ResourceUsage, sources: &HashSet<&Path>) -> bool {
    let has_source_of_kind = |kinds: &[FileKind]| sources.iter().any(|path| kinds.contains(&FileKind::from_path(path)));
    let is_utility_css = |file: &PathBuf| {
        FileKind::from_path(file) == FileKind::Style
            && files::read_bytes(file, MAX_SOURCE_BYTES).is_ok_and(|text| get_utility_css_regex().is_match(&text))
    };
    match (resource.origin, resource.resource_type) {
        (ResourceOrigin::Generated, ResourceKind::Script) => {
            has_source_of_kind(&[FileKind::Code, FileKind::Style, FileKind::Other])
        }
        (ResourceOrigin::Generated, ResourceKind::Style) => {
            has_source_of_kind(&[FileKind::Code, FileKind::Style, FileKind::Page])
        }
        _ => resource.files.iter().any(is_utility_css) && has_source_of_kind(&[FileKind::Code, FileKind::Page]),
    }
}
