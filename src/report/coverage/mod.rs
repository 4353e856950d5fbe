//! `--coverage`: collects which lines of the app's sources the stories executed.

mod lcov;
mod lines;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::future::{BoxFuture, FutureExt};
use miette::Result;
use sourcemap::{DecodedMap, SourceMap};
use tokio::sync::OnceCell;
use url::{Origin, Url};

pub(crate) use self::lcov::Lcov;
use self::lines::{ScriptLines, SourceResolver};
use crate::{
    artifacts::ReportLayout,
    browser::{Page, ScriptCounts},
    config::Config,
    model::{ActionResult, Fingerprint},
    run::Observer,
    suite::Job,
    sys::{fs::files, http, thread::lock_mutex},
};

const SOURCE_MAP_TIMEOUT: Duration = Duration::from_secs(30);

/// The line counters of a script, initialized once and shared by all pages that load it.
type SharedScriptLines = Arc<OnceCell<Mutex<ScriptLines>>>;

pub(crate) struct CoverageCollector {
    sources: Arc<SourceResolver>,
    /// Keyed by URL path and content hash.
    scripts: Mutex<HashMap<(String, Fingerprint), SharedScriptLines>>,
}

impl CoverageCollector {
    pub(crate) fn new(config: &Config) -> Self {
        Self { sources: Arc::new(SourceResolver::new(config)), scripts: Mutex::default() }
    }

    /// Writes the lcov file, and returns the number of executed lines and the total number of lines.
    pub(crate) fn write_lcov(&self, report: &ReportLayout) -> Result<(usize, usize)> {
        let mut lcov = Lcov::default();
        lock_mutex(&self.scripts)
            .values()
            .filter_map(|script| script.get())
            .for_each(|lines| lock_mutex(lines).add_to(&mut lcov));
        lcov.write_file(report)?;
        Ok(lcov.count_lines())
    }

    /// Returns the cached line counters of a script, or `None` if it is served from an origin other than `app_origin`.
    async fn get_or_load_script(&self, app_origin: Origin, url: &str, source: Arc<str>) -> Option<SharedScriptLines> {
        let url = Url::parse(url).ok()?;
        let is_served = matches!(url.scheme(), "http" | "https");
        if is_served && url.origin() != app_origin {
            return None;
        }
        let cache_key = (url.path().to_owned(), Fingerprint::from_bytes(source.as_bytes()));
        let script = lock_mutex(&self.scripts).entry(cache_key).or_default().clone();
        let load_lines = async {
            let map = match lines::find_source_map_url(&source).and_then(|map_url| url.join(&map_url).ok()) {
                Some(map_url) if map_url.scheme() == "data" => {
                    http::decode_data_url(map_url.as_str()).map(|json| (url.clone(), json))
                }
                Some(map_url) if map_url.origin() == app_origin => {
                    fetch_source_map(&map_url).await.map(|json| (map_url, json))
                }
                _ => None,
            };
            let sources = self.sources.clone();
            let build_lines = move || match map.and_then(|(map_url, json)| Some((map_url, decode_source_map(&json)?))) {
                Some((map_url, map)) => ScriptLines::from_source_map(&source, &map, map_url.path(), &sources),
                None if is_served => ScriptLines::from_unmapped(&source, url.path(), &sources),
                None => ScriptLines::default(),
            };
            Mutex::new(tokio::task::spawn_blocking(build_lines).await.unwrap_or_default())
        };
        script.get_or_init(|| load_lines).await;
        Some(script)
    }
}

fn decode_source_map(json: &[u8]) -> Option<SourceMap> {
    match sourcemap::decode_slice(json).ok()? {
        DecodedMap::Regular(map) => Some(map),
        DecodedMap::Index(index) => index.flatten().ok(),
        DecodedMap::Hermes(_) => None,
    }
}

async fn fetch_source_map(map_url: &Url) -> Option<Vec<u8>> {
    let response = http::fetch_url(map_url, SOURCE_MAP_TIMEOUT).await.ok()?.error_for_status().ok()?;
    http::read_body(response, files::MAX_DATA_BYTES).await.ok()
}

impl Observer for CoverageCollector {
    /// Skips a producer that runs only as a dependency, so that the shards' counts sum to those of a full run.
    fn on_job_started<'a>(&'a self, job: &'a Job, page: &'a Page) -> BoxFuture<'a, ()> {
        async move {
            if job.is_reported {
                // Errors are ignored: an unresponsive page fails its story, which reports the cause.
                let _ = page.start_coverage(|url| url.contains(':') && !lines::is_third_party(url)).await;
            }
        }
        .boxed()
    }

    fn on_job_finished<'a>(&'a self, _: &'a Job, page: &'a Page, _: &'a [ActionResult]) -> BoxFuture<'a, ()> {
        async move {
            for ScriptCounts { url, source, ranges } in page.take_coverage().await {
                let script = self.get_or_load_script(page.setup().base_url.origin(), &url, source).await;
                script.as_deref().and_then(OnceCell::get).inspect(|lines| lock_mutex(lines).add_sample(&ranges));
            }
        }
        .boxed()
    }
}
