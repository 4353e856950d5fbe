//! Selects the requests of a page that the app's files could serve, and normalizes their URLs into stable keys.

use url::Url;

use crate::{
    browser::{Request, ResourceType},
    impact::files::ResourceKind,
    sys::http::is_loopback,
};

/// The script that Vite injects into every page, relative to the app's base path.
const VITE_CLIENT_PATH: &str = "/@vite/client";

/// The parts of a request that identify its resource.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct ResourceRequest {
    pub url: String,
    /// The URL path without the app's base path.
    pub path: String,
    pub resource_type: ResourceKind,
    pub was_found: bool,
    pub is_vite: bool,
}

/// Filters one page's requests by the app's base URL.
pub(crate) struct RequestFilter<'a> {
    base_url: &'a Url,
    /// The app's base path, if Vite serves it.
    vite_base_path: Option<String>,
}

impl<'a> RequestFilter<'a> {
    pub(crate) fn new<'r>(base_url: &'a Url, mut requests: impl Iterator<Item = &'r Request>) -> Self {
        let extract_base_path =
            |request: &Request| Some(Url::parse(request.url.strip_suffix(VITE_CLIENT_PATH)?).ok()?.path().to_owned());
        Self { base_url, vite_base_path: requests.find_map(extract_base_path) }
    }

    pub(crate) fn is_vite(&self) -> bool {
        self.vite_base_path.is_some()
    }

    /// Returns `None` if no file in the app could serve `request`.
    pub(crate) fn normalize_request(&self, request: &Request) -> Option<ResourceRequest> {
        let mut url = Url::parse(&request.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        let status = request.response.as_ref().map(|response| response.status);
        // Assets and APIs are often served on a separate port.
        let is_local = url.host() == self.base_url.host() || is_loopback(&url);
        if request.is_mocked || !is_local || matches!(status, Some(301..=303 | 307 | 308)) {
            return None;
        }
        let prefix = self.vite_base_path.as_deref().unwrap_or(self.base_url.path()).trim_end_matches('/');
        let path =
            url.path().strip_prefix(prefix).filter(|rest| rest.starts_with('/')).unwrap_or(url.path()).to_owned();
        if self.is_vite()
            && (path.starts_with("/@vite/") || path == "/@react-refresh" || path.contains("/node_modules/"))
        {
            return None;
        }
        let resource_type = match request.resource_type {
            ResourceType::Document => ResourceKind::Page,
            ResourceType::Script => ResourceKind::Script,
            ResourceType::Stylesheet => ResourceKind::Style,
            // A worker script.
            ResourceType::Other if path.ends_with("js") => ResourceKind::Script,
            ResourceType::Xhr | ResourceType::Fetch | ResourceType::EventSource => ResourceKind::Data,
            _ => ResourceKind::Other,
        };
        // Vite's query selects how a file is transformed, except for `t`, which is the modification time.
        let query = url
            .query()
            .filter(|_| matches!(resource_type, ResourceKind::Script | ResourceKind::Style))
            .unwrap_or_default();
        let query = query
            .split('&')
            .filter(|parameter| !(self.is_vite() && parameter.starts_with("t=")))
            .collect::<Vec<_>>()
            .join("&");
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
        url.set_fragment(None);
        let _ = (url.set_username(""), url.set_password(None));
        // Omit the origin, because the built-in server's port changes between runs.
        let is_relative = url.origin() == self.base_url.origin() && !url.path().starts_with("//");
        let normalized_url = if is_relative { &url[url::Position::BeforePath..] } else { url.as_str() };
        Some(ResourceRequest {
            url: normalized_url.to_owned(),
            path,
            resource_type,
            was_found: status != Some(404),
            is_vite: self.is_vite(),
        })
    }
}
