//! Decides which cached responses a later story may reuse: only the app's static files.

use super::{
    log::{Request, Response},
    message::{Headers, ResourceType},
};

/// Whether the browser might serve `response` from its cache to a later story, although it is not a static file.
pub(crate) fn can_leak_from_cache(request: &Request, response: &Response) -> bool {
    request.method == "GET" && is_reusable_without_validation(request, response) && !is_static_file(request, response)
}

fn get_lowercase_header(headers: &Headers, name: &str) -> String {
    headers.get(name).map(|value| value.to_ascii_lowercase()).unwrap_or_default()
}

/// Whether `response` can be reused without revalidation. Revalidation by `Last-Modified` alone counts too,
/// since a date cannot distinguish two users, or two versions within one second.
fn is_reusable_without_validation(request: &Request, Response { status, headers, .. }: &Response) -> bool {
    let cache_control = get_lowercase_header(headers, "cache-control");
    if cache_control.contains("no-store") {
        return false;
    }
    let has_last_modified = headers.contains_key("last-modified");
    if cache_control.contains("no-cache") || cache_control.split(',').any(|directive| directive.trim() == "max-age=0") {
        return cache_control.contains("stale-while-revalidate")
            || (has_last_modified && !headers.contains_key("etag"));
    }
    // Chromium's memory cache also stores images that have no caching headers.
    has_last_modified
        || cache_control.contains("max-age")
        || headers.contains_key("expires")
        || matches!(status, 300 | 301 | 308 | 410)
        || request.resource_type == ResourceType::Image
}

fn is_static_file(request: &Request, Response { status, headers, mime_type, .. }: &Response) -> bool {
    let path = request.url.split(['?', '#']).next().unwrap_or_default();
    let cache_control = get_lowercase_header(headers, "cache-control");
    let has_known_extension = mime_guess::from_path(path).first().is_some();
    let is_asset = match request.resource_type {
        ResourceType::Script
        | ResourceType::Stylesheet
        | ResourceType::Font
        | ResourceType::Image
        | ResourceType::Media => true,
        ResourceType::Other => mime_type.starts_with("image/"),
        // A static file server sends `Last-Modified` and no freshness lifetime.
        ResourceType::Document => !cache_control.contains("max-age") && !headers.contains_key("expires"),
        _ => false,
    };
    let is_user_specific = cache_control.contains("private")
        || get_lowercase_header(headers, "vary").contains("cookie")
        || path.contains("/api/");
    is_asset && has_known_extension && !is_user_specific && matches!(status, 200 | 206 | 304)
}
