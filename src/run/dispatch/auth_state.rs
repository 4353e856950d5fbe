//! Caches the auth state (cookies and local storage) that producers pass to dependents, in memory and on disk.

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::Arc,
};

use jiff::Timestamp;
use miette::{IntoDiagnostic, Result};
use serde::{Deserialize, Serialize};
use tracing::debug;
use url::Url;

use crate::{
    browser::StorageState,
    config::Config,
    model::{Fingerprint, StoryName, VariantName},
    suite::{Job, Story, Suite},
    sys::fs::files,
};

/// A producer runs again if one of its saved cookies expires within this margin.
const EXPIRY_MARGIN_SECONDS: f64 = 60.0;

#[derive(Debug, Serialize, Deserialize)]
struct SavedAuthState {
    /// A hash of all the inputs that produced `states`.
    #[serde(rename = "origin")]
    input_hash: Fingerprint,
    states: BTreeMap<VariantName, StorageState>,
}

/// A producer's auth state by variant, or the reason that it has none.
type ProducerState = Result<BTreeMap<VariantName, StorageState>, String>;

pub(crate) struct AuthStateCache {
    config: Arc<Config>,
    input_hashes: HashMap<StoryName, Fingerprint>,
    producer_states: HashMap<StoryName, ProducerState>,
}

impl AuthStateCache {
    pub(crate) fn new(config: Arc<Config>, suite: &Suite, base_url: &Url) -> Self {
        let mut input_hashes: HashMap<StoryName, Fingerprint> = HashMap::new();
        for story in suite.sort_topologically().into_iter().filter(|story| !story.produces.is_empty()) {
            let producer_hashes: Vec<_> =
                suite.find_producers(story).map(|producer| input_hashes.get(&producer.name)).collect();
            let variable_values: Vec<_> = story.collect_env_variables().into_iter().map(std::env::var_os).collect();
            let inputs = format!(
                "{base_url} {} {} {producer_hashes:?} {variable_values:?}",
                config.frozen_time,
                story.fingerprint()
            );
            input_hashes.insert(story.name.clone(), Fingerprint::from_bytes(inputs.as_bytes()));
        }
        Self { config, input_hashes, producer_states: HashMap::new() }
    }

    fn get_state_path(&self, story: &StoryName) -> PathBuf {
        self.config.paths.auth_state.join(format!("{story}.state.json"))
    }

    /// Reads the producer's saved auth state, if it covers every variant and is up to date.
    fn read_saved_state(&self, story: &Story) -> Option<SavedAuthState> {
        let saved_state: SavedAuthState = files::read_json(&self.get_state_path(&story.name)).ok()?;
        let min_expiry_seconds = Timestamp::now().as_second() as f64 + EXPIRY_MARGIN_SECONDS;
        let mut cookies = saved_state.states.values().flat_map(|state| &state.cookies);
        let is_current = self.input_hashes.get(&story.name) == Some(&saved_state.input_hash)
            && story.variants.iter().all(|variant| saved_state.states.contains_key(&variant.name))
            && !cookies.any(|cookie| cookie.expires > 0.0 && cookie.expires < min_expiry_seconds);
        is_current.then_some(saved_state)
    }

    /// Loads the saved auth state of each producer for which `is_selected` returns false.
    pub(crate) fn load_saved_states(&mut self, suite: &Suite, is_selected: impl Fn(&StoryName) -> bool) {
        for story in suite
            .sort_topologically()
            .into_iter()
            .filter(|story| !story.produces.is_empty() && !is_selected(&story.name))
        {
            // Saved state is stale if one of the story's own producers will run again.
            if suite.find_producers(story).all(|producer| self.has_state(producer))
                && let Some(saved_state) = self.read_saved_state(story)
            {
                debug!(producer = %story.name, "reusing the saved auth state");
                self.producer_states.insert(story.name.clone(), Ok(saved_state.states));
            }
        }
    }

    pub(crate) fn has_state(&self, story: &Story) -> bool {
        self.producer_states.contains_key(&story.name)
    }

    /// Clears the state that `jobs` produced in an earlier pass.
    pub(crate) fn clear_states(&mut self, jobs: &[Job]) {
        jobs.iter().for_each(|job| drop(self.producer_states.remove(&job.story.name)));
    }

    /// Stores the auth state of a producer's job, or the reason that it failed.
    pub(crate) fn store_state(&mut self, job: &Job, state: Result<StorageState, String>) -> Result<()> {
        let path = self.get_state_path(&job.story.name);
        let producer_state = self.producer_states.entry(job.story.name.clone()).or_insert_with(|| Ok(BTreeMap::new()));
        match (producer_state.as_mut(), state, self.input_hashes.get(&job.story.name)) {
            (Ok(states), Ok(state), Some(&input_hash)) => {
                states.insert(job.variant.name.clone(), state);
                let directory = &self.config.paths.auth_state;
                files::add_gitignore_pattern(
                    directory,
                    if files::is_empty_directory(directory) { "*" } else { "*.state.json" },
                )?;
                files::write_private(
                    &path,
                    &serde_json::to_vec(&SavedAuthState { input_hash, states: states.clone() }).into_diagnostic()?,
                )?;
            }
            (Ok(_), Err(reason), _) => {
                *producer_state = Err(reason);
                files::remove_file(&path)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Returns the merged auth state of the job's producers, or the reason that the job cannot start.
    pub(crate) fn merge_producer_states(&self, job: &Job) -> Result<StorageState, String> {
        let mut merged_state = StorageState::default();
        for producer in &job.producers {
            match self.producer_states.get(&producer.name) {
                Some(Ok(states)) => {
                    let find_last_state =
                        || producer.variants.iter().rev().find_map(|variant| states.get(&variant.name));
                    merged_state
                        .merge(states.get(&job.variant.name).or_else(find_last_state).cloned().unwrap_or_default());
                }
                Some(Err(reason)) => return Err(reason.clone()),
                None => return Err(format!("it depends on {}, which did not run", producer.name.file_name())),
            }
        }
        Ok(merged_state)
    }
}
