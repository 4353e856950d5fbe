//! Determines which files are relevant to a project, and the role of each.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use ignore::{IncrementalIgnore, WalkBuilder};

use super::kind::{get_extension, is_temporary_file};
use crate::{
    config::{App, Config},
    model::StoryName,
    suite::{Bindings, Step, Story, Suite},
    sys::{
        fs::paths::{join_normalized, resolve_symlinks},
        git::Repository,
    },
};

/// Directories that never contain app source code, whether or not git ignores them.
const EXCLUDED_DIRECTORIES: [&str; 8] =
    [".git", ".hg", ".jj", ".svn", ".idea", ".retake", "node_modules", "__pycache__"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileRole {
    Config,
    /// A story or action file.
    Suite,
    Baseline,
    /// App code, or a file that a story uploads.
    Source,
}

#[derive(Debug, Clone)]
pub(crate) struct SourceDirectory {
    path: PathBuf,
    /// Git's ignore rules, or `None` if they ignore the directory itself.
    ignore_rules: Option<IncrementalIgnore>,
}

impl SourceDirectory {
    pub(crate) fn new(path: PathBuf) -> Self {
        let real_path = resolve_symlinks(&path);
        let is_directory_ignored = real_path.parent().zip(real_path.file_name()).is_some_and(|(parent, name)| {
            let repository_root = parent.ancestors().find(|ancestor| ancestor.join(".git").exists()).unwrap_or(parent);
            let relative_path = parent.strip_prefix(repository_root).unwrap_or(parent).join(name);
            // Testing a placeholder file name matches a `dist/*` rule as well as `dist/`.
            !path.join(".git").exists()
                && load_ignore_rules(repository_root)
                    .is_some_and(|mut rules| rules.matched(relative_path.join("any-file"), false).is_ignore())
        });
        Self { ignore_rules: if is_directory_ignored { None } else { load_ignore_rules(&path) }, path }
    }

    pub(crate) fn is_included(&mut self, path: &Path, is_directory: bool) -> bool {
        let Ok(relative_path) = path.strip_prefix(&self.path) else { return false };
        let is_excluded =
            relative_path.iter().any(|component| EXCLUDED_DIRECTORIES.iter().any(|name| component == *name));
        relative_path.as_os_str().is_empty()
            || !(is_excluded
                || self
                    .ignore_rules
                    .as_mut()
                    .is_some_and(|rules| rules.matched(relative_path, is_directory).is_ignore()))
    }
}

fn load_ignore_rules(directory: &Path) -> Option<IncrementalIgnore> {
    // In a repository, rules above its root do not apply. Outside one, a `.gitignore` still marks generated files.
    let is_in_repository = directory.ancestors().any(|directory| directory.join(".git").exists());
    WalkBuilder::new(directory).hidden(false).ignore(false).require_git(is_in_repository).build_matchers().pop()
}

#[derive(Debug, Clone, Default)]
pub struct WatchScope {
    config_path: PathBuf,
    suite_directories: Vec<PathBuf>,
    baseline_directories: Vec<PathBuf>,
    source_directories: Vec<SourceDirectory>,
    /// Maps each uploaded file to the stories that upload it.
    uploads: BTreeMap<PathBuf, BTreeSet<StoryName>>,
    /// Paths that Retake writes, or that only Retake reads.
    internal_paths: Vec<PathBuf>,
}

impl WatchScope {
    /// Creates a scope with only the config file, for use before the config is loaded.
    pub(crate) fn from_config_file(path: &Path) -> Self {
        Self { config_path: path.to_owned(), ..Self::default() }
    }

    pub fn new(config: &Config) -> Self {
        let paths = &config.paths;
        let internal_paths = [&paths.report, &paths.auth_state, &paths.state].into_iter().chain(&config.flow_inventory);
        Self {
            config_path: config.path.clone(),
            suite_directories: vec![paths.actions.clone(), paths.stories.clone()],
            baseline_directories: vec![paths.baselines.clone(), paths.state.join("baselines")],
            source_directories: resolve_source_directories(config).into_iter().map(SourceDirectory::new).collect(),
            uploads: BTreeMap::new(),
            internal_paths: internal_paths.cloned().collect(),
        }
    }

    /// Records the files that the stories in `suite` upload, and returns whether that set of files changed.
    pub(crate) fn update_uploads(&mut self, config: &Config, suite: &Suite) -> bool {
        let previous_uploads = std::mem::take(&mut self.uploads);
        for story in suite.stories.values() {
            for file in list_uploaded_files(story) {
                self.uploads.entry(join_normalized(&config.root, file)).or_default().insert(story.name.clone());
            }
        }
        !previous_uploads.keys().eq(self.uploads.keys())
    }

    pub(crate) fn get_uploading_stories(&self, path: &Path) -> Option<&BTreeSet<StoryName>> {
        self.uploads.get(path)
    }

    /// Adds all of `repository` as a source if git ignores every source directory, such as `dist`. Git reports no
    /// changes in those, and any file in the repository may be an input to their build.
    pub(crate) fn include_build_inputs(&mut self, repository: &Path) {
        if self.source_directories.iter().all(|directory| directory.ignore_rules.is_none())
            && !self.source_directories.is_empty()
        {
            self.source_directories.push(SourceDirectory::new(repository.to_owned()));
        }
    }

    /// Reloads git's ignore files.
    pub(crate) fn reload_ignore_rules(&mut self) {
        self.source_directories =
            self.source_directories.drain(..).map(|directory| SourceDirectory::new(directory.path)).collect();
    }

    /// Returns the role of `path`, or `None` if it is out of scope. The file need not exist.
    pub(crate) fn classify_path(&mut self, path: &Path) -> Option<FileRole> {
        let name = path.file_name()?.to_string_lossy();
        let is_under = |directories: &[PathBuf]| directories.iter().any(|directory| path.starts_with(directory));
        let is_visible = !name.starts_with('.');
        if path == self.config_path {
            Some(FileRole::Config)
        } else if self.uploads.contains_key(path) {
            Some(FileRole::Source)
        } else if is_temporary_file(&name) || name == ".gitignore" {
            None
        } else if is_under(&self.baseline_directories) {
            is_visible.then_some(FileRole::Baseline)
        } else if is_under(&self.suite_directories) {
            (is_visible && get_extension(path) == "json").then_some(FileRole::Suite)
        } else {
            (!is_under(&self.internal_paths)
                && self.source_directories.iter_mut().any(|directory| directory.is_included(path, false)))
            .then_some(FileRole::Source)
        }
    }

    /// Whether `directory` or its descendants may contain files in scope.
    pub(crate) fn should_visit_directory(&mut self, directory: &Path) -> bool {
        let is_under = |directories: &[PathBuf]| directories.iter().any(|root| directory.starts_with(root));
        is_under(&self.suite_directories)
            || is_under(&self.baseline_directories)
            || self.iter_roots().any(|root| root != directory && root.starts_with(directory))
            || (!is_under(&self.internal_paths)
                && self.source_directories.iter_mut().any(|source| source.is_included(directory, true)))
    }

    /// Returns the directories from which a walk reaches every file in scope. A root that is deleted and recreated,
    /// such as `dist`, is only detected from its parent.
    pub(crate) fn find_walk_roots(&self) -> Vec<PathBuf> {
        let project_root = self.config_path.parent().unwrap_or(&self.config_path);
        let to_walk_root = |root: &Path| {
            let existing_ancestor = root.ancestors().skip(1).find(|directory| directory.is_dir());
            if project_root.starts_with(root) { root } else { existing_ancestor.unwrap_or(root) }.to_owned()
        };
        let mut walk_roots: Vec<_> = self.iter_roots().map(|root| to_walk_root(root)).collect();
        walk_roots.sort();
        walk_roots.dedup_by(|inner, outer| inner.starts_with(outer));
        walk_roots
    }

    fn iter_roots(&self) -> impl Iterator<Item = &PathBuf> {
        let sources = self.source_directories.iter().map(|directory| &directory.path);
        [&self.config_path]
            .into_iter()
            .chain(&self.suite_directories)
            .chain(&self.baseline_directories)
            .chain(sources)
            .chain(self.uploads.keys())
    }
}

fn list_uploaded_files(story: &Story) -> Vec<String> {
    let mut uploaded_files = Vec::new();
    for call in &story.calls {
        let steps = call.action.steps.iter().filter(|step| matches!(step, Step::Upload { .. }));
        for (step, breakpoint) in
            steps.flat_map(|step| story.variants.iter().map(move |variant| (step, &variant.breakpoint.name)))
        {
            if let Ok(Step::Upload { files, .. }) =
                (Bindings { parameters: &call.parameters, breakpoint }).resolve_step(step)
            {
                uploaded_files.extend(files);
            }
        }
    }
    uploaded_files
}

/// Returns `watch.sources` or its default.
fn resolve_source_directories(config: &Config) -> Vec<PathBuf> {
    match (&config.watch_sources, &config.app) {
        // The served directory is then build output, and changes some time after the sources do.
        (Some(sources), App::Directory(served_directory))
            if !sources.is_empty()
                && !sources.iter().any(|source| source.starts_with(served_directory) || source == &config.root) =>
        {
            sources.iter().chain([served_directory]).cloned().collect()
        }
        (Some(sources), _) => sources.clone(),
        (None, App::Directory(served_directory)) => vec![served_directory.clone()],
        (None, App::Url(_)) => {
            vec![Repository::discover(&config.root).map_or_else(|_| config.root.clone(), |git| git.root().to_owned())]
        }
    }
}
