//! Fetches a script or stylesheet, with its source map, as the app currently serves it.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use percent_encoding::percent_decode_str;
use regex::bytes::{Regex, regex};
use reqwest::Client;
use tokio::sync::OnceCell;
use url::Url;

use super::source_map::{self, SourceEntry, SourceMapComments};
use crate::{
    config::{App, Config},
    model::Fingerprint,
    sys::{
        fs::{
            files::{self, MAX_DATA_BYTES},
            paths::join_normalized,
        },
        http,
    },
};

/// The maximum number of resources that are fetched concurrently.
pub(crate) const MAX_CONCURRENT_FETCHES: usize = 8;

/// Matches text that cannot affect a page: the modification time that Vite adds to imports, and inline maps,
/// which also contain it.
fn get_volatile_text_regex() -> &'static Regex {
    regex!(r"(?-u)[?&]t=\d{13}|sourceMappingURL=data:[\w/;=,+-]+")
}

/// The response for a URL at one point in time.
#[derive(Debug, Clone)]
pub(crate) struct ServedResource {
    pub status: u16,
    /// The hash of the body.
    pub body_hash: Fingerprint,
    /// The hash of the body without the text that cannot affect a page.
    pub normalized_hash: Fingerprint,
    pub sources: Vec<SourceEntry>,
    /// The source map's path, if it was read from disk.
    pub map_file: Option<PathBuf>,
}

impl ServedResource {
    /// Also returns the URL of an external source map, if any.
    fn from_body(status: u16, body: &[u8]) -> (Self, Option<String>) {
        let SourceMapComments { sources, map_url } = SourceMapComments::parse(body);
        let (body_hash, normalized_hash) =
            (Fingerprint::from_bytes(body), Fingerprint::from_bytes(&get_volatile_text_regex().replace_all(body, b"")));
        (Self { status, body_hash, normalized_hash, sources, map_file: None }, map_url)
    }

    /// Reads the file at `path` as if it were a 200 response.
    pub(crate) fn from_file(path: &Path) -> Option<Self> {
        let (mut served, map_url) = Self::from_body(200, &files::read_bytes(path, MAX_DATA_BYTES).ok()?);
        let map_file = map_url.zip(path.parent()).map(|(map_url, directory)| {
            let name = map_url.split('?').next().unwrap_or_default();
            join_normalized(directory, &*percent_decode_str(name).decode_utf8_lossy())
        });
        if let Some(json) = map_file.as_ref().and_then(|map_path| files::read_bytes(map_path, MAX_DATA_BYTES).ok()) {
            served.sources.extend(source_map::parse_sources(&json));
        }
        Some(Self { map_file, ..served })
    }

    /// Whether the body, or one of its sources, has the hash `content_hash`.
    pub(crate) fn contains_content(&self, content_hash: Fingerprint) -> bool {
        self.body_hash == content_hash || self.sources.iter().any(|source| source.content_hash == Some(content_hash))
    }
}

#[derive(Debug)]
pub(crate) struct ResourceFetcher {
    app: App,
    timeout: Duration,
    /// Created lazily, because most runs do not need it.
    client: OnceCell<Option<Client>>,
}

impl ResourceFetcher {
    pub(crate) fn new(config: &Config) -> Self {
        Self { app: config.app.clone(), timeout: config.navigation_timeout, client: OnceCell::new() }
    }

    /// `url` is a URL path in the app, or a full URL. Returns `None` if there is no response.
    pub(crate) async fn fetch_resource(&self, url: &str) -> Option<ServedResource> {
        match &self.app {
            App::Directory(directory) => {
                let path = percent_decode_str(url.split('?').next()?).decode_utf8_lossy();
                let file = join_normalized(directory, path.trim_start_matches('/'));
                tokio::task::spawn_blocking(move || ServedResource::from_file(&file)).await.ok()?
            }
            App::Url(base_url) => self.fetch_over_http(base_url, base_url.join(url).ok()?).await,
        }
    }

    async fn fetch_over_http(&self, base_url: &Url, url: Url) -> Option<ServedResource> {
        let client = self
            .client
            .get_or_init(async || http::create_app_client_builder(base_url).timeout(self.timeout).build().ok())
            .await
            .as_ref()?;
        let (status, map_header, body) = send_get_request(client, url.clone()).await?;
        let (mut served, map_url) =
            tokio::task::spawn_blocking(move || ServedResource::from_body(status, &body)).await.ok()?;
        // A script can reference any URL, so fetch only same-origin maps.
        if let Some(resolved_url) = map_header
            .or(map_url)
            .and_then(|map_url| url.join(&map_url).ok())
            .filter(|resolved_url| resolved_url.origin() == url.origin())
            && let Some((200, _, json)) = send_get_request(client, resolved_url).await
        {
            served.sources.extend(tokio::task::spawn_blocking(move || source_map::parse_sources(&json)).await.ok()?);
        }
        Some(served)
    }
}

/// Returns the status, the `SourceMap` header and the body.
async fn send_get_request(client: &Client, url: Url) -> Option<(u16, Option<String>, Vec<u8>)> {
    let response = client.get(url).send().await.ok()?;
    let map_header = response.headers().get("sourcemap").and_then(|value| value.to_str().ok()).map(Into::into);
    Some((response.status().as_u16(), map_header, http::read_body(response, MAX_DATA_BYTES).await.ok()?))
}
