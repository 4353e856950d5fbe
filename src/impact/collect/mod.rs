//! Collects the resources that each story loads during one run.

mod build_tracker;
mod fetcher;
mod locate;
mod request_filter;
mod resolve;
mod source_map;

use std::{
    collections::{HashMap, HashSet},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use futures::{FutureExt, StreamExt, future::BoxFuture, stream};
use jiff::Timestamp;
use tokio::{sync::OnceCell, task::spawn_blocking};
use tracing::debug;

pub(crate) use self::{
    build_tracker::{BuildTracker, PendingEdits, PollResult},
    locate::FileLocator,
};
use self::{
    fetcher::{MAX_CONCURRENT_FETCHES, ResourceFetcher},
    request_filter::{RequestFilter, ResourceRequest},
    resolve::ResourceResolver,
};
use super::files::{FileMap, Resource, ResourceKind, ResourceOrigin, RunRecord};
use crate::{
    app::has_app_server,
    browser::{Page, Request},
    config::Config,
    model::{ActionResult, RunResult, Status, StoryName, StoryResult},
    run::Observer,
    suite::{Job, Suite},
    sys::thread::lock_mutex,
};

pub(crate) type SharedFileMap = Arc<Mutex<FileMap>>;

/// The resources that a story has loaded so far, across all variants.
#[derive(Default)]
struct LoadedResources {
    resources: Vec<Arc<Resource>>,
    is_partial: bool,
}

type ResourceCell = Arc<OnceCell<Option<Arc<Resource>>>>;

pub(crate) struct DependencyCollector {
    config: Arc<Config>,
    suite: Arc<Suite>,
    started_at: Timestamp,
    map: SharedFileMap,
    resolver: Arc<ResourceResolver>,
    fetcher: Arc<ResourceFetcher>,
    /// Set in a live session, which also tracks the server's responses.
    build_tracker: Option<Arc<BuildTracker>>,
    resource_cache: Mutex<HashMap<ResourceRequest, ResourceCell>>,
    loaded_by_story: Mutex<HashMap<StoryName, LoadedResources>>,
    /// Vite shows a module's error overlay on every open page, even those that did not load the module.
    was_overlay_shown: AtomicBool,
}

impl DependencyCollector {
    /// Creates a collector for a standalone run, which loads and saves the map on disk.
    pub(crate) fn new(config: Arc<Config>, suite: Arc<Suite>) -> Self {
        let map = Arc::new(Mutex::new(FileMap::load(&config)));
        Self::with_shared_map(config, suite, map, None)
    }

    pub(crate) fn with_shared_map(
        config: Arc<Config>,
        suite: Arc<Suite>,
        map: SharedFileMap,
        build_tracker: Option<Arc<BuildTracker>>,
    ) -> Self {
        Self {
            started_at: Timestamp::now(),
            resolver: Arc::new(ResourceResolver::new(&config)),
            fetcher: build_tracker
                .as_ref()
                .map_or_else(|| Arc::new(ResourceFetcher::new(&config)), |build_tracker| build_tracker.fetcher.clone()),
            resource_cache: Mutex::default(),
            loaded_by_story: Mutex::default(),
            was_overlay_shown: AtomicBool::new(false),
            config,
            suite,
            map,
            build_tracker,
        }
    }

    /// Writes the story's resources to the map, unless this run already did.
    pub(crate) fn record_story(&self, result: &StoryResult) {
        let (has_failed, loaded) =
            (result.status() == Status::Failed, lock_mutex(&self.loaded_by_story).remove(&result.name));
        let mut map = lock_mutex(&self.map);
        let is_recorded = map.get_last_run(&result.name).is_some_and(|run| run.started_at == self.started_at);
        let Some(story) = self.suite.stories.get(&result.name).filter(|_| !is_recorded) else { return };
        let LoadedResources { resources, is_partial } =
            loaded.unwrap_or(LoadedResources { is_partial: true, ..LoadedResources::default() });
        let run = RunRecord { story_hash: story.fingerprint(), started_at: self.started_at, has_failed, is_partial };
        debug!(story = %story.name, resource_count = resources.len(), has_failed, is_partial, "recorded the loaded resources");
        map.record_run(&story.name, run, resources);
    }

    async fn collect_page_resources(&self, job: &Job, page: &Page) {
        let log = page.read_log();
        let filter = RequestFilter::new(&page.setup().base_url, log.requests.iter());
        let requests: Vec<_> =
            log.requests.iter().filter_map(|request| Some((filter.normalize_request(request)?, request))).collect();
        let is_server_error =
            |request: &Request| request.response.as_ref().is_some_and(|response| response.status >= 500);
        if filter.is_vite()
            && requests.iter().any(|(resource_request, request)| {
                resource_request.resource_type == ResourceKind::Script && is_server_error(request)
            })
        {
            self.was_overlay_shown.store(true, Ordering::Relaxed);
        }
        let is_detached = |(resource_request, request): &(ResourceRequest, &Request)| {
            matches!(resource_request.resource_type, ResourceKind::Script | ResourceKind::Page) && request.is_detached
        };
        let is_partial = log.has_dropped_requests
            || requests.iter().any(is_detached)
            || self.was_overlay_shown.load(Ordering::Relaxed);

        let unique_requests: HashSet<_> = requests.into_iter().map(|(resource_request, _)| resource_request).collect();
        let lookups: Vec<_> =
            unique_requests.into_iter().map(|request| self.get_or_resolve_resource(request)).collect();
        let resources: Vec<_> = stream::iter(lookups).buffer_unordered(MAX_CONCURRENT_FETCHES).collect().await;
        let mut loaded_by_story = lock_mutex(&self.loaded_by_story);
        let loaded = loaded_by_story.entry(job.story.name.clone()).or_default();
        loaded.is_partial |= is_partial || resources.iter().any(Option::is_none);
        loaded.resources.extend(resources.into_iter().flatten());
    }

    /// Resolves each distinct `request` only once per run.
    async fn get_or_resolve_resource(&self, request: ResourceRequest) -> Option<Arc<Resource>> {
        let cell = lock_mutex(&self.resource_cache).entry(request.clone()).or_default().clone();
        cell.get_or_init(|| self.resolve_resource(request)).await.clone()
    }

    async fn resolve_resource(&self, request: ResourceRequest) -> Option<Arc<Resource>> {
        let (resolver, task_request) = (self.resolver.clone(), request.clone());
        let resource = spawn_blocking(move || resolver.resolve_request(&task_request, None)).await.ok()?;
        let is_server_asset = has_app_server(&self.config)
            && matches!(request.resource_type, ResourceKind::Script | ResourceKind::Style)
            && request.was_found;
        let should_record_response = || {
            self.build_tracker
                .as_ref()
                .is_some_and(|build_tracker| build_tracker.should_record_response(&resource, request.is_vite))
        };
        // Fetch from the server only if the files on disk are not enough.
        if !is_server_asset || (resource.origin == ResourceOrigin::Files && !should_record_response()) {
            return Some(Arc::new(resource));
        }
        let served = self.fetcher.fetch_resource(&request.url).await?;
        let (resolver, build_tracker) = (self.resolver.clone(), self.build_tracker.clone());
        let resolve = move || {
            let resource = resolver.resolve_request(&request, Some(&served));
            if let Some(build_tracker) = build_tracker {
                build_tracker.record_response(
                    &resource,
                    &served,
                    request.is_vite,
                    resolver.is_verbatim_copy(&request, &served),
                );
            }
            Arc::new(resource)
        };
        spawn_blocking(resolve).await.ok()
    }
}

impl Observer for DependencyCollector {
    fn on_job_finished<'a>(&'a self, job: &'a Job, page: &'a Page, _: &'a [ActionResult]) -> BoxFuture<'a, ()> {
        if job.is_reported { self.collect_page_resources(job, page).boxed() } else { async {}.boxed() }
    }

    fn on_run_finished<'a>(&'a self, result: &'a RunResult) -> BoxFuture<'a, ()> {
        result.stories.iter().for_each(|story| self.record_story(story));
        let mut map = lock_mutex(&self.map);
        if self.was_overlay_shown.load(Ordering::Relaxed) {
            result.stories.iter().for_each(|story| map.mark_partial(&story.name));
        }
        map.remove_deleted_stories(&self.suite);
        // A session saves the map when idle. Ignore errors: a missing map only makes the next selection larger.
        if self.build_tracker.is_none() {
            let _ = map.save(&self.config);
        }
        async {}.boxed()
    }
}
