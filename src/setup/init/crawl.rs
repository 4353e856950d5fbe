//! Discovers an app's pages by loading them in the browser, which includes links created by scripts.

use std::collections::{HashMap, HashSet, VecDeque};

use futures::future::join_all;
use miette::Result;
use regex::{Regex, regex};
use serde::Deserialize;
use serde_json::json;
use url::{Position, Url};

use super::{pages::AppPage, sitemap};
use crate::{
    browser::{
        Browser, CaptureOptions, PageError, PageSetup, ResourceType, StorageState, capture_screenshot, execute_step,
    },
    config::Config,
    suite::{Step, WaitUntil},
};

const PAGE_INFO_SCRIPT: &str = include_str!("../../../assets/page/standalone/links.js");
const MAX_CONCURRENT_PAGES: usize = 4;
/// Sorting, pagination and calendars generate unlimited query strings for one path.
const MAX_QUERIES_PER_PATH: usize = 5;
/// The visit budget per requested page, since some URLs fail to load or redirect to a page already found.
const VISITS_PER_PAGE: usize = 3;

/// Substrings of the media types that are never pages, and are skipped without a request.
const NON_PAGE_MEDIA_TYPES: [&str; 8] = ["image/", "audio/", "video/", "font", "/pdf", "zip", "/csv", "/octet-stream"];

/// Matches paths that may have side effects when requested, such as logout or delete.
fn get_side_effect_pattern() -> &'static Regex {
    regex!(r"(?i)[/=?&_-]((log|sign)[-_]?(out|off)|delete|destroy|remove|unsubscribe)($|[/?&=#.])")
}

pub(crate) struct Crawler<'a> {
    pub config: &'a Config,
    pub browser: &'a Browser,
    pub base_url: &'a Url,
    /// If set, pages come only from this sitemap instead of the app's own sitemap and links.
    pub sitemap: Option<&'a str>,
    pub max_pages: usize,
}

#[derive(Debug, Default)]
pub(crate) struct CrawlResult {
    pub pages: Vec<AppPage>,
    /// The paths that failed to load, each with its error message.
    pub failures: Vec<(String, String)>,
    /// Whether URLs remained unvisited because of `max_pages`.
    pub has_more: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    title: String,
    is_html: bool,
    links: Vec<String>,
}

impl Crawler<'_> {
    /// Crawls breadth first, so that `max_pages` retains the pages closest to the start page.
    pub(crate) async fn crawl_pages(&self) -> Result<CrawlResult> {
        let mut frontier = Frontier::default();
        let mut remaining_visits = self.max_pages.saturating_mul(VISITS_PER_PAGE);
        let seed_urls = match self.sitemap {
            Some(source) => sitemap::read_pages(self.base_url, source, remaining_visits).await?,
            None => {
                [vec![self.base_url.clone()], sitemap::discover_pages(self.base_url, remaining_visits).await].concat()
            }
        };
        seed_urls.iter().filter_map(|url| self.to_page_path(url.as_str())).for_each(|path| frontier.add_path(path));

        let (mut crawl_result, mut final_paths) = (CrawlResult::default(), HashSet::new());
        while let batch_size @ 1.. = frontier
            .queue
            .len()
            .min(MAX_CONCURRENT_PAGES)
            .min(remaining_visits)
            .min(self.max_pages - crawl_result.pages.len())
        {
            remaining_visits -= batch_size;
            let paths: Vec<_> = frontier.queue.drain(..batch_size).collect();
            let visit_results = join_all(paths.iter().map(|path| self.visit_page(path))).await;
            for (path, visit_result) in paths.into_iter().zip(visit_results) {
                match visit_result {
                    Ok((final_path, PageInfo { title, is_html: true, links }))
                        if final_paths.insert(normalize_path(&final_path)) =>
                    {
                        frontier.seen_paths.insert(normalize_path(&final_path));
                        let links = links.iter().filter(|_| self.sitemap.is_none());
                        links.filter_map(|link| self.to_page_path(link)).for_each(|link| frontier.add_link(link));
                        crawl_result.pages.push(AppPage { path: final_path, title });
                    }
                    Ok(_) => {}
                    Err(error) => crawl_result.failures.push((path, error.to_string())),
                }
            }
        }
        Ok(CrawlResult { has_more: !frontier.queue.is_empty(), ..crawl_result })
    }

    /// Loads `path`, and returns its final path after redirects, with its title and links.
    async fn visit_page(&self, path: &str) -> Result<(String, PageInfo), PageError> {
        let page = self
            .browser
            .open_page(PageSetup::new(
                self.config,
                self.base_url,
                &self.config.build_default_variant(),
                StorageState::default(),
            ))
            .await?;
        let result = async {
            execute_step(&page, &Step::Navigate { path: path.into(), wait_until: WaitUntil::Load }).await?;
            // Capturing waits for the page to settle, so that script-rendered content is included.
            capture_screenshot(&page, &CaptureOptions::default()).await?;
            let (url, log) = (page.url(), page.read_log());
            let document_url = url.split('#').next().unwrap_or_default();
            let document = log
                .requests
                .iter()
                .rfind(|request| request.resource_type == ResourceType::Document && request.url == document_url);
            if let Some(status @ 400..) = document.and_then(|request| Some(request.response.as_ref()?.status)) {
                return Err(PageError::Other(format!("the server responded with status {status}")));
            }
            let final_path = self
                .to_page_path(&url)
                .ok_or_else(|| PageError::Other("it redirects outside the app's pages".into()))?;
            Ok((final_path, page.call_script(&format!("({PAGE_INFO_SCRIPT})"), json!([])).await?))
        };
        let result = result.await;
        self.browser.release_page(page).await;
        result
    }

    /// Converts `url_text` to the `path` of a `navigate` step. Returns `None` unless it is a page of the app.
    fn to_page_path(&self, url_text: &str) -> Option<String> {
        let mut url = Url::parse(url_text).ok().filter(|url| url.origin() == self.base_url.origin())?;
        // Any fragment other than a hash route is an anchor within the page.
        if !url.fragment().is_some_and(|fragment| fragment.starts_with('/') || fragment.starts_with("!/")) {
            url.set_fragment(None);
        }
        let media_type = mime_guess::from_path(url.path()).first_raw().unwrap_or_default();
        let is_page = !NON_PAGE_MEDIA_TYPES.iter().any(|excluded| media_type.contains(excluded));
        // A step would parse `${` as a parameter reference.
        let path = url[Position::BeforePath..].replace("${", "$%7B");
        (is_page && !path.starts_with("//") && !get_side_effect_pattern().is_match(&path)).then_some(path)
    }
}

/// Returns a key that is equal for equivalent paths of one page.
fn normalize_path(path: &str) -> String {
    let path = path.trim_end_matches("#/");
    let (base_path, suffix) = path.split_at(path.find(['?', '#']).unwrap_or(path.len()));
    format!("{}{suffix}", base_path.strip_suffix("/index.html").unwrap_or(base_path).trim_end_matches('/'))
}

#[derive(Default)]
struct Frontier {
    queue: VecDeque<String>,
    seen_paths: HashSet<String>,
    query_counts: HashMap<String, usize>,
}

impl Frontier {
    fn add_path(&mut self, path: String) {
        if self.seen_paths.insert(normalize_path(&path)) {
            self.queue.push_back(path);
        }
    }

    fn add_link(&mut self, path: String) {
        if let Some((base_path, _)) = path.split_once('?').filter(|_| !self.seen_paths.contains(&normalize_path(&path)))
        {
            let query_count = self.query_counts.entry(base_path.into()).or_default();
            *query_count += 1;
            if *query_count > MAX_QUERIES_PER_PATH {
                return;
            }
        }
        self.add_path(path);
    }
}
