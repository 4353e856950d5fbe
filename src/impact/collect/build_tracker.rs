//! Waits for a dev server to serve the saved changes, and detects which other resources it rebuilt.

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use futures::{StreamExt, stream};
use tokio::time::sleep;
use tracing::debug;

use super::fetcher::{MAX_CONCURRENT_FETCHES, ResourceFetcher, ServedResource};
use crate::{
    app::has_app_server,
    config::{App, Config},
    impact::files::{ChangedFile, FileKind, FileMap, FileRole, Resource, ResourceKind, ResourceOrigin},
    model::Fingerprint,
    sys::thread::lock_mutex,
};

/// How long to wait for a server to react to a save that may not change any response.
const SAVE_GRACE: Duration = Duration::from_secs(1);
/// Replaces `SAVE_GRACE` for a server that builds ahead of time. Vite builds on request.
const BUILD_GRACE: Duration = Duration::from_secs(4);
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(5);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(200);

/// The content hashes that a file has had since the last run started.
#[derive(Debug, Clone, Default)]
struct FileEdit {
    current_hash: Option<Fingerprint>,
    previous_hashes: Vec<Fingerprint>,
}

/// Edits that the server may not have processed yet.
#[derive(Debug, Clone, Default)]
pub(crate) struct PendingEdits {
    files: BTreeMap<PathBuf, FileEdit>,
    /// The time of the last save whose effect cannot be observed at any single URL.
    last_untracked_save: Option<Instant>,
}

impl PendingEdits {
    pub(crate) fn add_changes(&mut self, changes: &[ChangedFile], has_untracked_change: bool) {
        for change in changes.iter().filter(|change| change.role == FileRole::Source) {
            let edit = self.files.entry(change.path.clone()).or_default();
            edit.previous_hashes.extend(change.old_hash.filter(|old_hash| !edit.previous_hashes.contains(old_hash)));
            edit.current_hash = change.new_hash;
        }
        self.last_untracked_save = has_untracked_change.then(Instant::now).or(self.last_untracked_save);
    }

    pub(crate) fn iter_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.keys()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum BuildKind {
    /// The response is the file, unmodified.
    Copied,
    /// Its source map lists its inputs.
    Mapped,
    /// Any file may be an input, as with Tailwind's stylesheet or a bundle with no source map.
    Derived,
}

#[derive(Debug, Clone, Copy)]
struct TrackedResponse {
    normalized_hash: Fingerprint,
    build_kind: BuildKind,
    grace_period: Duration,
}

/// The normalized hashes of the server's responses, by URL.
#[derive(Debug, Default)]
pub(crate) struct PollResult {
    hashes: Vec<(String, Fingerprint)>,
    /// Whether a response was still stale at the timeout.
    pub is_stale: bool,
}

#[derive(Debug)]
pub(crate) struct BuildTracker {
    pub fetcher: Arc<ResourceFetcher>,
    config: Arc<Config>,
    responses: Mutex<HashMap<String, TrackedResponse>>,
}

impl BuildTracker {
    pub(crate) fn new(config: Arc<Config>) -> Self {
        Self { fetcher: Arc::new(ResourceFetcher::new(&config)), config, responses: Mutex::default() }
    }

    /// Whether the current response for `resource` must be recorded, to detect a rebuild later.
    pub(crate) fn should_record_response(&self, resource: &Resource, is_vite: bool) -> bool {
        // Vite's modules embed their source, which is enough to detect a stale response.
        let is_module = is_vite && has_only_files_of_kind(resource, FileKind::Code) && !resource.url.contains('?');
        !is_module && !lock_mutex(&self.responses).contains_key(&resource.url)
    }

    /// `is_copy` means that `served` is byte-identical to a watched file.
    pub(crate) fn record_response(&self, resource: &Resource, served: &ServedResource, is_vite: bool, is_copy: bool) {
        let is_style =
            resource.resource_type == ResourceKind::Style || has_only_files_of_kind(resource, FileKind::Style);
        let is_mapped =
            resource.origin != ResourceOrigin::Generated && !resource.files.is_empty() && !served.sources.is_empty();
        let build_kind = if is_copy {
            BuildKind::Copied
        } else if is_mapped && !is_style {
            BuildKind::Mapped
        } else {
            BuildKind::Derived
        };
        let mut responses = lock_mutex(&self.responses);
        // Only `apply_poll_result` updates a `Derived` entry, so that a change marks all of its stories stale.
        if responses.get(&resource.url).is_none_or(|tracked| tracked.build_kind != BuildKind::Derived) {
            let grace_period = if is_vite { SAVE_GRACE } else { BUILD_GRACE };
            responses.insert(
                resource.url.clone(),
                TrackedResponse { normalized_hash: served.normalized_hash, build_kind, grace_period },
            );
        }
    }

    /// Waits until the server's responses reflect `edits`, or until the timeout.
    pub(crate) fn wait_for_rebuild(
        self: &Arc<Self>,
        edits: &PendingEdits,
        map: &FileMap,
    ) -> impl Future<Output = PollResult> + use<> {
        let (tracker, last_untracked_save) = (self.clone(), edits.last_untracked_save);
        let targets: Vec<_> =
            map.iter_resources().filter_map(|usage| self.find_poll_target(&usage.resource, edits)).collect();
        let has_edits = !edits.files.is_empty();
        async move {
            let started_at = Instant::now();
            let polls: Vec<_> =
                targets.iter().map(|(url, edits)| tracker.poll_until_current(url, edits, started_at)).collect();
            let mut poll_result = PollResult::default();
            for target_result in stream::iter(polls).buffer_unordered(MAX_CONCURRENT_FETCHES).collect::<Vec<_>>().await
            {
                poll_result.hashes.extend(target_result.hashes);
                poll_result.is_stale |= target_result.is_stale;
            }
            if let Some(saved_at) = last_untracked_save.filter(|_| has_app_server(&tracker.config)) {
                debug!("waiting for a rebuild or restart, since the edit maps to no single URL");
                tracker.wait_for_any_output(saved_at).await;
            }
            if has_edits {
                poll_result.hashes.extend(tracker.scan_derived_resources().await.hashes);
            }
            poll_result
        }
    }

    /// Returns the resource's URL and the edits to its files, if its response could lag behind them.
    fn find_poll_target(&self, resource: &Resource, edits: &PendingEdits) -> Option<(String, Vec<FileEdit>)> {
        let is_served_statically =
            |file: &PathBuf| matches!(&self.config.app, App::Directory(directory) if file.starts_with(directory));
        // Requesting a route or a server-side script could have side effects.
        let is_safe_to_fetch = |file: &PathBuf| {
            matches!(resource.resource_type, ResourceKind::Script | ResourceKind::Style)
                || (resource.origin == ResourceOrigin::Files && FileKind::from_path(file) != FileKind::Code)
        };
        let files = resource.files.iter().filter(|file| !is_served_statically(file) && is_safe_to_fetch(file));
        let edits: Vec<_> = files.filter_map(|file| edits.files.get(file)).cloned().collect();
        (!edits.is_empty() && !resource.url.is_empty()).then(|| (resource.url.clone(), edits))
    }

    async fn poll_until_current(&self, url: &str, edits: &[FileEdit], started_at: Instant) -> PollResult {
        let tracked = lock_mutex(&self.responses).get(url).copied();
        let mut poll_interval = MIN_POLL_INTERVAL;
        loop {
            let served = self.fetcher.fetch_resource(url).await;
            let lag = detect_lag(served.as_ref(), edits, tracked);
            let timeout = match lag {
                ServerLag::None => Duration::ZERO,
                ServerLag::Possible => tracked.map_or(SAVE_GRACE, |tracked| tracked.grace_period),
                // The served directory is watched, so a later build still reruns its stories.
                ServerLag::Certain if !has_app_server(&self.config) => BUILD_GRACE,
                ServerLag::Certain => self.config.navigation_timeout,
            };
            if started_at.elapsed() >= timeout {
                debug!(url, ?lag, elapsed = ?started_at.elapsed(), "finished waiting for the server to serve the edit");
                let hashes = served.iter().map(|served| (url.to_owned(), served.normalized_hash)).collect();
                return PollResult { hashes, is_stale: lag == ServerLag::Certain };
            }
            sleep(poll_interval).await;
            poll_interval = (poll_interval * 3 / 2).min(MAX_POLL_INTERVAL);
        }
    }

    /// Waits for a server to restart, and for a bundler to change any of its output, up to the grace periods.
    async fn wait_for_any_output(&self, saved_at: Instant) {
        let built_hashes = self
            .filter_responses(|tracked| tracked.build_kind != BuildKind::Copied && tracked.grace_period > SAVE_GRACE);
        sleep(SAVE_GRACE.saturating_sub(saved_at.elapsed())).await;
        while !built_hashes.is_empty()
            && saved_at.elapsed() < BUILD_GRACE
            && self.fetch_changed_hashes(&built_hashes).await.is_empty()
        {
            sleep(MAX_POLL_INTERVAL).await;
        }
    }

    /// Refetches every `Derived` resource, and returns those that changed.
    pub(crate) async fn scan_derived_resources(&self) -> PollResult {
        let derived_hashes = self.filter_responses(|tracked| tracked.build_kind == BuildKind::Derived);
        let mut hashes = Vec::new();
        for (url, hash) in self.fetch_changed_hashes(&derived_hashes).await {
            // Ignore a response that differs on every fetch, for example because it contains a timestamp or a nonce.
            if self.fetcher.fetch_resource(&url).await.is_some_and(|refetched| refetched.normalized_hash == hash) {
                hashes.push((url, hash));
            }
        }
        PollResult { hashes, is_stale: false }
    }

    /// Stores the hashes in `poll_result` as current, and returns the URLs whose hash changed.
    pub(crate) fn apply_poll_result(&self, poll_result: PollResult, map: &FileMap) -> Vec<String> {
        let mut responses = lock_mutex(&self.responses);
        responses.retain(|url, _| map.get_resource(url).is_some());
        let mut update_hash = |url: &String, hash| {
            responses.get_mut(url).is_some_and(|tracked| std::mem::replace(&mut tracked.normalized_hash, hash) != hash)
        };
        poll_result.hashes.into_iter().filter(|(url, hash)| update_hash(url, *hash)).map(|(url, _)| url).collect()
    }

    fn filter_responses(&self, predicate: impl Fn(&TrackedResponse) -> bool) -> Vec<(String, Fingerprint)> {
        lock_mutex(&self.responses)
            .iter()
            .filter(|(_, tracked)| predicate(tracked))
            .map(|(url, tracked)| (url.clone(), tracked.normalized_hash))
            .collect()
    }

    async fn fetch_changed_hashes(&self, known_hashes: &[(String, Fingerprint)]) -> Vec<(String, Fingerprint)> {
        let fetch_if_changed = async |(url, hash): &(String, Fingerprint)| {
            self.fetcher
                .fetch_resource(url)
                .await
                .filter(|served| served.normalized_hash != *hash)
                .map(|served| (url.clone(), served.normalized_hash))
        };
        let fetches: Vec<_> = known_hashes.iter().map(fetch_if_changed).collect();
        stream::iter(fetches)
            .buffer_unordered(MAX_CONCURRENT_FETCHES)
            .collect::<Vec<_>>()
            .await
            .into_iter()
            .flatten()
            .collect()
    }
}

fn has_only_files_of_kind(resource: &Resource, kind: FileKind) -> bool {
    !resource.files.is_empty() && resource.files.iter().all(|file| FileKind::from_path(file) == kind)
}

/// Whether a server's response lags behind the edits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ServerLag {
    None,
    /// The response is unchanged, which is also the result of editing only a comment.
    Possible,
    Certain,
}

fn detect_lag(served: Option<&ServedResource>, edits: &[FileEdit], tracked: Option<TrackedResponse>) -> ServerLag {
    // A restarting server refuses connections, or its proxy responds with 502 to 504.
    let Some(served) = served.filter(|served| !matches!(served.status, 502..=504)) else { return ServerLag::Possible };
    let detect_edit_lag = |edit: &FileEdit| {
        if edit.current_hash.is_some_and(|current_hash| served.contains_content(current_hash)) {
            ServerLag::None
        } else if edit.previous_hashes.iter().any(|previous_hash| served.contains_content(*previous_hash)) {
            ServerLag::Certain
        } else if (served.status == 404 && edit.current_hash.is_some())
            || tracked.is_some_and(|tracked| tracked.normalized_hash == served.normalized_hash)
        {
            ServerLag::Possible
        } else {
            ServerLag::None
        }
    };
    edits.iter().map(detect_edit_lag).max().unwrap_or(ServerLag::None)
}
