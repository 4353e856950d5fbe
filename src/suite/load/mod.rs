//! Reads every action and story file of a project.

mod dependencies;
mod name_collisions;
mod storybook;

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};

use ignore::WalkBuilder;

use self::storybook::OfflinePolicy;
use super::{
    Suite,
    json::Document,
    schema::{Action, StoryFile},
};
use crate::{
    config::Config,
    diagnostics::Problem,
    model::{StoryName, normalize_name},
    sys::fs::{files, paths::is_hidden},
};

/// A file's path and text. `text` is empty if `read_error` is set.
struct SourceFile {
    path: PathBuf,
    text: String,
    read_error: Option<Problem>,
}

impl SourceFile {
    fn read(path: PathBuf) -> Self {
        match files::read_text(&path, files::MAX_SOURCE_BYTES) {
            Ok(text) => Self { path, text, read_error: None },
            Err(error) => Self { read_error: Some(Problem::new(&path, error.cause)), path, text: String::new() },
        }
    }

    fn parse_document(&self) -> Result<Document<'_>, Problem> {
        self.read_error.clone().map_or_else(|| Document::parse(&self.path, &self.text), Err)
    }

    fn stem(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }
}

impl Suite {
    /// Loads all action and story files. Errors are collected in `problems`.
    pub fn load(config: &Config) -> Self {
        Self::load_with_policy(config, OfflinePolicy::Fail)
    }

    /// Like [`Self::load`], but uses the cached Storybook index if the server has stopped, as it may after a run.
    pub fn load_for_review(config: &Config) -> Self {
        Self::load_with_policy(config, OfflinePolicy::UseCache)
    }

    fn load_with_policy(config: &Config, offline_policy: OfflinePolicy) -> Self {
        let mut suite = Self::default();
        let action_sources = suite.read_sources(&config.paths.actions);
        let invalid_actions: Vec<_> =
            action_sources.iter().filter(|source| !suite.add_action(source, config)).collect();

        let story_sources = suite.read_sources(&config.paths.stories);
        let mut used_names = HashMap::new();
        let mut parsed = BTreeMap::new();
        for source in &story_sources {
            let Some(name) = suite.record_problem(reserve_story_name(source, &mut used_names, config)) else {
                continue;
            };
            suite.invalid_stories.insert(name.clone(), source.text.clone());
            let result =
                source.parse_document().and_then(|document| Ok((document.deserialize::<StoryFile>()?, document)));
            if let Some(file) = suite.record_problem(result) {
                parsed.insert(name, file);
            }
        }
        for (name, (file, document)) in &parsed {
            // An invalid action is already reported, so it is not reported as unknown in each story that calls it.
            let is_invalid = |action: &str| {
                !action.parse().is_ok_and(|name| suite.actions.contains_key(&name))
                    && invalid_actions.iter().any(|invalid_action| {
                        invalid_action.stem() == action || invalid_action.text.contains(&format!("\"{action}\""))
                    })
            };
            if !file.actions.iter().any(|call| is_invalid(&call.action))
                && let Some(story) = suite.record_problem(file.resolve(name.clone(), document, &suite.actions, config))
            {
                suite.stories.insert(name.clone(), Arc::new(story));
            }
        }
        name_collisions::remove_colliding_stories(&mut suite);
        dependencies::resolve_dependencies(&mut suite, &parsed);
        suite.invalid_stories.retain(|name, _| !suite.stories.contains_key(name));
        if config.storybook {
            suite.add_storybook_stories(config, offline_policy);
        }
        suite.problems.sort();
        suite
    }

    fn record_problem<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.problems.push(problem)).ok()
    }

    /// Reads the JSON files under `directory` in path order. Skips hidden files, which editors and the OS create.
    fn read_sources(&mut self, directory: &Path) -> Vec<SourceFile> {
        if directory.symlink_metadata().is_err() {
            return Vec::new();
        }
        let mut walker = WalkBuilder::new(directory);
        walker.standard_filters(false).hidden(true).follow_links(true).sort_by_file_path(Path::cmp);
        let entries = walker.build().filter_map(|entry| match entry {
            // An Emacs lock file is a hidden, broken symbolic link.
            Err(ignore::Error::WithPath { path, .. }) if is_hidden(path.strip_prefix(directory).unwrap_or(&path)) => {
                None
            }
            entry => self.record_problem(entry.map_err(|error| Problem::new(directory, error))),
        });
        let is_json = |path: &PathBuf| {
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) && !path.is_dir()
        };
        entries.map(ignore::DirEntry::into_path).filter(is_json).map(SourceFile::read).collect()
    }

    fn add_action(&mut self, source: &SourceFile, config: &Config) -> bool {
        let result = source.parse_document().and_then(|document| {
            let action = Action::from_document(&document)?;
            match self.actions.get(&action.name) {
                Some(existing) => {
                    let existing_path = config.to_relative_path(&existing.path).display();
                    Err(document.build_problem(
                        "action",
                        format!("action `{}` is also defined in {existing_path}; rename one", action.name),
                    ))
                }
                None => Ok(action),
            }
        });
        self.record_problem(result).map(|action| self.actions.insert(action.name.clone(), Arc::new(action))).is_some()
    }
}

/// Returns the story's name, unless it is in `used_names`. Names become directories, which may be case-insensitive.
fn reserve_story_name<'a>(
    source: &'a SourceFile,
    used_names: &mut HashMap<String, &'a Path>,
    config: &Config,
) -> Result<StoryName, Problem> {
    let name: StoryName = source.stem().parse().map_err(|error| Problem::new(&source.path, error))?;
    match used_names.insert(normalize_name(name.as_str()), &source.path) {
        Some(other_path) => {
            let other_path = config.to_relative_path(other_path).display();
            let message = format!(
                "story file names must be unique, regardless of directory, case or Unicode normalization, and {other_path} has the same name"
            );
            Err(Problem::new(&source.path, message))
        }
        None => Ok(name),
    }
}
