//! Reads the page URLs in a sitemap. They usually refer to the production site, so only their paths are
//! used, and requests go only to the app.

use std::{collections::VecDeque, io::Read, path::Path, time::Duration};

use miette::{IntoDiagnostic, Result, WrapErr, ensure};
use url::{Position, Url};

use crate::sys::{fs::files, http};

/// The size limit of the sitemap protocol.
const MAX_BYTES: u64 = 50 << 20;
const MAX_SITEMAPS: usize = 50;
const FETCH_TIMEOUT: Duration = Duration::from_secs(60);
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const MAX_REDIRECTS: usize = 5;

/// Returns the pages of the app's sitemaps, found through `robots.txt` and at the conventional paths.
pub(crate) async fn discover_pages(base_url: &Url, target_count: usize) -> Vec<Url> {
    let robots = fetch_from_app(base_url, "/robots.txt").await.unwrap_or_default();
    let robots = String::from_utf8_lossy(&robots);
    let fields = robots.lines().filter_map(|line| line.split_once(':'));
    let declared_sitemaps =
        fields.filter(|(field, _)| field.trim().eq_ignore_ascii_case("sitemap")).map(|(_, url)| url.trim());
    let mut pages = Vec::new();
    for source in declared_sitemaps.take(MAX_SITEMAPS).chain(["sitemap.xml", "/sitemap-index.xml"]) {
        if let Ok(bytes) = fetch_from_app(base_url, source).await {
            pages.extend(collect_pages(base_url, bytes, target_count).await.unwrap_or_default());
        }
    }
    pages
}

/// Returns the pages of the sitemap at `source`, which is a file or a URL path of the app.
pub(crate) async fn read_pages(base_url: &Url, source: &str, target_count: usize) -> Result<Vec<Url>> {
    let read_result = async {
        let file = Path::new(source);
        let bytes =
            if file.is_file() { files::read_bytes(file, MAX_BYTES)? } else { fetch_from_app(base_url, source).await? };
        collect_pages(base_url, bytes, target_count).await
    };
    read_result.await.wrap_err_with(|| format!("cannot read the sitemap {source}"))
}

/// Parses `root_sitemap` and follows sitemap indexes until there are at least `target_count` pages.
async fn collect_pages(base_url: &Url, root_sitemap: Vec<u8>, target_count: usize) -> Result<Vec<Url>> {
    let (mut pages, mut pending_sitemaps) = (Vec::new(), VecDeque::new());
    let mut bytes = root_sitemap;
    for _ in 0..MAX_SITEMAPS {
        match parse_sitemap(&bytes)? {
            SitemapEntries::Pages(urls) => pages.extend(urls.iter().filter_map(|page| rebase_url(base_url, page).ok())),
            SitemapEntries::Sitemaps(urls) => pending_sitemaps.extend(urls),
        }
        let Some(next_url) = pending_sitemaps.pop_front().filter(|_| pages.len() < target_count) else { break };
        bytes = fetch_from_app(base_url, &next_url).await?;
    }
    Ok(pages)
}

enum SitemapEntries {
    Pages(Vec<String>),
    Sitemaps(Vec<String>),
}

fn parse_sitemap(bytes: &[u8]) -> Result<SitemapEntries> {
    let mut inflated = Vec::new();
    if bytes.starts_with(&GZIP_MAGIC) {
        flate2::read::GzDecoder::new(bytes).take(MAX_BYTES).read_to_end(&mut inflated).into_diagnostic()?;
    }
    let (text, ..) = encoding_rs::UTF_8.decode(if inflated.is_empty() { bytes } else { &inflated });
    let document =
        roxmltree::Document::parse(text.trim_start()).into_diagnostic().wrap_err("it is not valid sitemap XML")?;
    let root = document.root_element();
    let locations = root.children().flat_map(|entry| entry.children()).filter(|node| node.tag_name().name() == "loc");
    let locations = locations.filter_map(|node| Some(node.text()?.trim().to_owned())).collect();
    let root_tag = root.tag_name().name();
    ensure!(matches!(root_tag, "urlset" | "sitemapindex"), "its root element is <{root_tag}>, not <urlset>");
    Ok(if root_tag == "urlset" { SitemapEntries::Pages(locations) } else { SitemapEntries::Sitemaps(locations) })
}

/// Resolves `url` and replaces its origin with that of `base_url`.
fn rebase_url(base_url: &Url, url: &str) -> Result<Url> {
    let resolved = base_url.join(url).into_diagnostic()?;
    ensure!(matches!(resolved.scheme(), "http" | "https"), "{url} is not an http or https URL");
    format!("{}{}", &base_url[..Position::BeforePath], &resolved[Position::BeforePath..]).parse().into_diagnostic()
}

async fn fetch_from_app(base_url: &Url, url: &str) -> Result<Vec<u8>> {
    let send_request =
        async |url: &str| http::fetch_url(&rebase_url(base_url, url)?, FETCH_TIMEOUT).await.into_diagnostic();
    let mut response = send_request(url).await?;
    for _ in 0..MAX_REDIRECTS {
        let Some(Ok(next_url)) =
            response.headers().get("location").map(|next_url| next_url.to_str().map(str::to_owned))
        else {
            break;
        };
        response = send_request(&next_url).await?;
    }
    ensure!(
        response.status().is_success(),
        "the app responded with {} for {}",
        response.status(),
        response.url().path()
    );
    http::read_body(response, MAX_BYTES).await.into_diagnostic()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rebased_urls_always_have_the_app_origin() {
        let base_url = "http://localhost:5173/".parse().unwrap();
        for url in ["https://live.example/a?b#c", "//live.example//other.example/a", "https://x@live.example:1/", "a"] {
            assert_eq!(rebase_url(&base_url, url).unwrap().origin(), base_url.origin(), "{url}");
        }
        assert!(rebase_url(&base_url, "mailto:@live.example").is_err());
    }
}
