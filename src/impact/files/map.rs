//! Records the resources that each story loaded in its last run, and their source files. It persists across runs.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::PathBuf,
    sync::Arc,
};

use jiff::Timestamp;
use miette::{IntoDiagnostic, Result};
use serde::{Deserialize, Serialize, Serializer};

use crate::{
    config::Config,
    model::{Fingerprint, StoryName},
    suite::{Story, Suite},
    sys::fs::files::{self, MAX_DATA_BYTES},
};

const FORMAT: u32 = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ResourceKind {
    Page,
    Script,
    Style,
    /// A response to a script's request.
    Data,
    /// An image, a font or another asset.
    Other,
}

/// How a resource relates to its `files`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ResourceOrigin {
    /// The resource is one of its files, or is built from them.
    Files,
    /// Any one of its files could be the served one, and the others may be unrelated.
    OneOfFiles,
    /// A page with no matching file, in an app that has an `index.html`.
    Route,
    /// The server generated it from unknown files.
    Generated,
}

/// A resource that pages load.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resource {
    /// A URL path in the app, or a full URL on another local server. It may contain a secret, so it is not
    /// serialized, and is empty until a story loads the resource again.
    #[serde(skip)]
    pub url: String,
    pub resource_type: ResourceKind,
    pub origin: ResourceOrigin,
    /// For a 404 response, the files that would have been served. Those paths are derived from `url`, so only
    /// existing files are serialized.
    #[serde(serialize_with = "serialize_existing_files")]
    pub files: Vec<PathBuf>,
}

fn serialize_existing_files<S: Serializer>(files: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(files.iter().filter(|file| file.exists()))
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ResourceUsage {
    pub resource: Arc<Resource>,
    pub stories: BTreeSet<StoryName>,
}

/// A story's most recent run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunRecord {
    /// The story's fingerprint at the time of the run.
    pub story_hash: Fingerprint,
    pub started_at: Timestamp,
    pub has_failed: bool,
    /// The story may depend on more resources than were recorded.
    pub is_partial: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileMap {
    format: u32,
    /// A hash of the settings that affect how URLs resolve.
    settings_hash: Fingerprint,
    /// Keyed by the hash of the URL.
    resources: HashMap<Fingerprint, ResourceUsage>,
    runs: BTreeMap<StoryName, RunRecord>,
}

impl FileMap {
    pub fn new(config: &Config) -> Self {
        let Config { root, app, watch_sources, color_scheme, frozen_time, .. } = config;
        let settings_hash =
            Fingerprint::from_bytes(format!("{:?}", (root, app, watch_sources, color_scheme, frozen_time)).as_bytes());
        Self { format: FORMAT, settings_hash, resources: HashMap::new(), runs: BTreeMap::new() }
    }

    /// Returns an empty map, so that every story runs, if the file is missing, corrupt or from other settings.
    pub fn load(config: &Config) -> Self {
        let empty_map = Self::new(config);
        let stored_map = files::read_bytes(&get_map_path(config), MAX_DATA_BYTES)
            .ok()
            .and_then(|json| serde_json::from_slice::<Self>(&json).ok());
        stored_map
            .filter(|map| (map.format, map.settings_hash) == (empty_map.format, empty_map.settings_hash))
            .unwrap_or(empty_map)
    }

    pub fn save(&self, config: &Config) -> Result<()> {
        files::create_ignored_directory(&config.paths.state)?;
        Ok(files::write_atomic(&get_map_path(config), &serde_json::to_vec(self).into_diagnostic()?)?)
    }

    pub fn record_run(
        &mut self,
        story: &StoryName,
        run: RunRecord,
        resources: impl IntoIterator<Item = Arc<Resource>>,
    ) {
        if self.runs.insert(story.clone(), run).is_some() {
            self.resources.retain(|_, usage| !(usage.stories.remove(story) && usage.stories.is_empty()));
        }
        for resource in resources {
            let new_usage = || ResourceUsage { resource: resource.clone(), stories: BTreeSet::new() };
            let usage =
                self.resources.entry(Fingerprint::from_bytes(resource.url.as_bytes())).or_insert_with(new_usage);
            usage.stories.insert(story.clone());
            if usage.resource != resource {
                // Merge, because other stories may have loaded the previous version.
                usage.resource = Arc::new(merge_resources(&usage.resource, &resource));
            }
        }
    }

    /// Records that `story` may depend on more resources than it loaded.
    pub(crate) fn mark_partial(&mut self, story: &StoryName) {
        self.runs.entry(story.clone()).and_modify(|run| run.is_partial = true);
    }

    /// Removes the stories that are no longer in `suite`.
    pub(crate) fn remove_deleted_stories(&mut self, suite: &Suite) {
        let previous_count = self.runs.len();
        self.runs.retain(|name, _| suite.stories.contains_key(name) || suite.invalid_stories.contains_key(name));
        if self.runs.len() < previous_count {
            self.resources.retain(|_, usage| {
                usage.stories.retain(|name| self.runs.contains_key(name));
                !usage.stories.is_empty()
            });
        }
    }

    pub fn iter_resources(&self) -> impl Iterator<Item = &ResourceUsage> {
        self.resources.values()
    }

    pub(crate) fn get_resource(&self, url: &str) -> Option<&ResourceUsage> {
        self.resources.get(&Fingerprint::from_bytes(url.as_bytes()))
    }

    pub(crate) fn get_last_run(&self, story: &StoryName) -> Option<&RunRecord> {
        self.runs.get(story)
    }

    /// Whether the map has every resource that `story` loads. A failed story stopped before loading all of them.
    pub(crate) fn has_complete_record(&self, story: &Story) -> bool {
        self.get_last_run(&story.name).is_some_and(|run| !run.is_partial && !run.has_failed)
    }
}

fn merge_resources(old: &Resource, new: &Resource) -> Resource {
    let existing_files = old.files.iter().filter(|file| file.exists());
    let files: BTreeSet<_> = new.files.iter().chain(existing_files).cloned().collect();
    Resource { files: files.into_iter().collect(), ..new.clone() }
}

fn get_map_path(config: &Config) -> PathBuf {
    config.paths.state.join("file-map.json")
}
