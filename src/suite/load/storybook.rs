//! Creates a story for each entry in a Storybook's `index.json`.

use std::{
    collections::{BTreeMap, HashSet},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use miette::{IntoDiagnostic, Result, bail, ensure, miette};
use serde::Deserialize;
use serde_json::json;
use url::{Url, form_urlencoded};

use crate::{
    config::{App, Config},
    diagnostics::Problem,
    model::{ActionName, Fingerprint, StoryName, normalize_name},
    suite::{
        Suite,
        schema::{Action, ActionCall, Step, Story, WaitUntil},
    },
    sys::{fs::files, http, thread},
};

const INDEX_FILE_NAME: &str = "index.json";
/// Stories with this tag are excluded.
const SKIP_TAG: &str = "no-retake";
/// The key in `invalid_stories` that represents all stories if the index is unreadable, so that no baseline is reported unused.
const UNREADABLE_INDEX_NAME: &str = "Storybook index";
/// A dev server responds only after it has indexed every file.
const FETCH_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_INDEX_BYTES: u64 = 64 << 20;
/// The maximum number of an id's characters that a generated name retains.
const MAX_ID_PREFIX_CHARS: usize = 100;

/// What to do if the Storybook server is not running.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum OfflinePolicy {
    Fail,
    /// Use the last index that was fetched.
    UseCache,
}

#[derive(Deserialize)]
struct StorybookIndex {
    entries: BTreeMap<String, IndexEntry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct IndexEntry {
    id: String,
    title: String,
    name: String,
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    import_path: PathBuf,
    #[serde(default)]
    tags: Vec<String>,
}

impl Suite {
    /// Whether the Storybook index could not be read, in which case reloading may find more stories.
    pub(crate) fn is_storybook_unavailable(&self) -> bool {
        self.invalid_stories.keys().any(|name| name.as_str() == UNREADABLE_INDEX_NAME)
    }

    pub(crate) fn add_storybook_stories(&mut self, config: &Config, offline_policy: OfflinePolicy) {
        let index = match read_index(config, offline_policy) {
            Ok(index) => index,
            Err(error) => {
                self.problems.push(Problem::new(&config.path, error));
                self.invalid_stories.extend(UNREADABLE_INDEX_NAME.parse().map(|name| (name, String::new())));
                return;
            }
        };
        let names = self.stories.keys().chain(self.invalid_stories.keys());
        let mut used_names: HashSet<_> = names.map(|name| normalize_name(name.as_str())).collect();
        let is_included = |entry: &&IndexEntry| entry.kind == "story" && !entry.tags.iter().any(|tag| tag == SKIP_TAG);
        for entry in index.entries.values().filter(is_included) {
            match self.build_story(entry, config) {
                Ok(story) if used_names.insert(normalize_name(story.name.as_str())) => {
                    self.stories.insert(story.name.clone(), Arc::new(story));
                }
                Ok(Story { name, .. }) => {
                    let message = format!("a Storybook story is also named `{name}`; rename {}", name.file_name());
                    self.problems.push(Problem::new(&config.paths.stories, message));
                }
                Err(error) => self.problems.push(Problem::new(&config.path, error)),
            }
        }
    }

    /// Builds the story for `entry`. An action file with the same name contributes its steps and settings.
    fn build_story(&self, entry: &IndexEntry, config: &Config) -> Result<Story> {
        let name = derive_action_name(&entry.id)?;
        let path = config.root.join(&entry.import_path).components().collect::<PathBuf>();
        let mut action = self
            .actions
            .get(&name)
            .map_or_else(|| build_empty_action(&name), |file_action| Ok(Action::clone(file_action)))?;
        ensure!(
            action.parameters.is_empty(),
            "action `{name}` belongs to a Storybook story, so it cannot have parameters"
        );
        let navigate_step =
            Step::Navigate { path: build_story_path(&entry.id, &config.app), wait_until: WaitUntil::Load };
        action.steps.splice(..0, [navigate_step, Step::Storybook]);
        Ok(Story {
            name: entry.id.parse::<StoryName>().or_else(|_| name.as_str().parse())?,
            title: format!("{}/{}", entry.title, entry.name),
            path,
            calls: vec![ActionCall { action: Arc::new(action), parameters: BTreeMap::new(), occurrence: 1 }],
            produces: Vec::new(),
            needs: Vec::new(),
            fixtures: Vec::new(),
            variants: config.build_variants(&config.breakpoints),
            flow: None,
        })
    }
}

/// Builds an action with no steps and default settings.
fn build_empty_action(name: &ActionName) -> Result<Action> {
    serde_json::from_value(json!({ "action": name, "steps": [] })).into_diagnostic()
}

/// Returns `id` if it is a valid action name. Otherwise (non-ASCII or too long), its valid characters plus its hash.
fn derive_action_name(id: &str) -> Result<ActionName> {
    let generate_name = || {
        let prefix =
            id.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').take(MAX_ID_PREFIX_CHARS).collect::<String>();
        let hash = Fingerprint::from_bytes(id.as_bytes()).to_short_hex(10);
        format!("{}-{hash}", prefix.trim_matches('-').to_lowercase()).trim_start_matches('-').parse()
    };
    Ok(id.parse().or_else(|_| generate_name())?)
}

/// Returns the Storybook's base path on its server, with leading and trailing slashes.
fn get_base_path(url: &Url) -> String {
    format!("{}/", url.path().trim_end_matches("index.html").trim_end_matches('/'))
}

fn build_story_path(id: &str, app: &App) -> String {
    let base_path = if let App::Url(url) = app { get_base_path(url) } else { "/".into() };
    let id: String = form_urlencoded::byte_serialize(id.as_bytes()).collect();
    format!("{base_path}iframe.html?id={id}&viewMode=story")
}

fn read_index(config: &Config, offline_policy: OfflinePolicy) -> Result<StorybookIndex> {
    let url = match &config.app {
        App::Url(url) => url.join(&(get_base_path(url) + INDEX_FILE_NAME)).into_diagnostic()?,
        App::Directory(directory) => {
            let bytes = files::read_bytes(&directory.join(INDEX_FILE_NAME), MAX_INDEX_BYTES);
            return parse_index(
                &bytes.map_err(|error| miette!("{error}; build the Storybook with `npx storybook build`"))?,
            );
        }
    };
    let cache_path = config
        .paths
        .state
        .join(format!("storybook-{}.json", Fingerprint::from_bytes(url.as_str().as_bytes()).to_short_hex(10)));
    match thread::block_on(fetch_index(&url)).into_diagnostic()? {
        Ok(bytes) => {
            let index = parse_index(&bytes)?;
            // The cache is optional, so a write error, as in a read-only checkout, is ignored.
            let _ = files::create_ignored_directory(&config.paths.state)
                .and_then(|()| files::write_atomic(&cache_path, &bytes));
            Ok(index)
        }
        Err(_) if offline_policy == OfflinePolicy::UseCache && cache_path.exists() => {
            parse_index(&files::read_bytes(&cache_path, MAX_INDEX_BYTES)?)
        }
        Err(error) => {
            bail!("cannot read the Storybook's index at {}: {error}", http::redact_url(&url));
        }
    }
}

async fn fetch_index(url: &Url) -> Result<Vec<u8>> {
    let response = http::fetch_url(url, FETCH_TIMEOUT).await.map_err(|error| match error.is_connect() {
        true => miette!(
            "connection failed; start Storybook (`retake` and `run --manage-servers` start it if `[devServers]` is set)"
        ),
        false => miette!("{error}"),
    })?;
    let status = response.status();
    let body = http::read_body(response, MAX_INDEX_BYTES).await.into_diagnostic()?;
    // On a server error, the dev server's response body names the file that it could not index.
    let reason = if status.is_server_error() { String::from_utf8_lossy(&body) } else { "".into() };
    ensure!(status.is_success(), "the server responded with {status} {reason:.500}");
    Ok(body)
}

fn parse_index(bytes: &[u8]) -> Result<StorybookIndex> {
    serde_json::from_slice(bytes)
        .map_err(|error| miette!("{INDEX_FILE_NAME} is not the index of Storybook 7 or later: {error}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::model::build_proptest_config(9))]

        #[test]
        fn distinct_ids_get_distinct_action_names(id in "\\PC{0,200}") {
            prop_assert_ne!(derive_action_name(&id).unwrap(), derive_action_name(&format!("{id}é")).unwrap());
        }
    }

    #[test]
    fn story_path_includes_the_base_path_of_the_url() {
        for base_url in ["http://localhost/ui", "http://localhost/ui/", "http://localhost/ui/index.html?path=/story/a"]
        {
            let app = App::Url(base_url.parse().unwrap());
            assert_eq!(build_story_path("a--${b}", &app), "/ui/iframe.html?id=a--%24%7Bb%7D&viewMode=story");
        }
    }
}
