//! Finds the stylesheet file and line that set an element's style property.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use chromiumoxide::cdp::browser_protocol::{
    css::{self, GetMatchedStylesForNodeParams},
    dom::{
        self, BackendNodeId, DescribeNodeParams, DescribeNodeReturns, GetDocumentParams, RequestNodeParams,
        RequestNodeReturns,
    },
};
use futures::future::{BoxFuture, join_all};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, de::IgnoredAny};
use url::Url;

use super::cascade::{MatchedStyles, SourcePosition};
use crate::{
    browser::{
        cdp::connection::Session,
        driver::{ElementHandle, StyleSourceDriver},
    },
    model::{StyleQuery, StyleSource},
    sys::{http, thread::lock_mutex},
};

#[derive(Deserialize)]
pub(crate) struct StylesheetAdded {
    header: StylesheetHeader,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StylesheetHeader {
    style_sheet_id: String,
    #[serde(rename = "sourceURL")]
    source_url: String,
    #[serde(rename = "sourceMapURL", default)]
    source_map_url: String,
    /// The line of the document on which a `<style>` element's text starts.
    start_line: f64,
    owner_node: Option<BackendNodeId>,
}

pub(crate) struct StyleInspector {
    session: Session,
    /// Stylesheets by ID, while the CSS domain is enabled.
    stylesheets: Mutex<HashMap<String, StylesheetHeader>>,
}

impl StyleSourceDriver for StyleInspector {
    fn find_style_sources<'a>(
        &'a self,
        queries: Vec<Option<(ElementHandle, &'a StyleQuery)>>,
        timeout: Duration,
    ) -> BoxFuture<'a, Vec<Option<StyleSource>>> {
        Box::pin(async move {
            // The DOM and CSS domains slow the page down, so they are enabled only during this call.
            self.session.post_command(dom::EnableParams::default());
            self.session.post_command(GetDocumentParams { depth: Some(0), pierce: None });
            let is_enabled =
                self.session.send_with_timeout::<IgnoredAny, _>(css::EnableParams {}, timeout).await.is_ok();
            let mut pending_sources = Vec::new();
            for query in queries {
                pending_sources.push(async move {
                    let (element, query) = query.filter(|_| is_enabled)?;
                    self.find_style_source(element, query, timeout).await
                });
            }
            let sources = join_all(pending_sources).await;
            self.session.post_command(css::DisableParams {});
            self.session.post_command(dom::DisableParams {});
            lock_mutex(&self.stylesheets).clear();
            sources
        })
    }
}

impl StyleInspector {
    pub(crate) fn new(session: Session) -> Self {
        Self { session, stylesheets: Mutex::default() }
    }

    pub(crate) fn add_stylesheet(&self, StylesheetAdded { header }: StylesheetAdded) {
        lock_mutex(&self.stylesheets).insert(header.style_sheet_id.clone(), header);
    }

    async fn find_style_source(
        &self,
        element: ElementHandle,
        query: &StyleQuery,
        timeout: Duration,
    ) -> Option<StyleSource> {
        let RequestNodeReturns { node_id } =
            self.session.send_with_timeout(RequestNodeParams::new(element.0), timeout).await.ok()?;
        let matched_styles: MatchedStyles =
            self.session.send_with_timeout(GetMatchedStylesForNodeParams::new(node_id), timeout).await.ok()?;
        let (selector, stylesheet_id, position) = matched_styles.find_source(query)?;
        let stylesheet = lock_mutex(&self.stylesheets).get(stylesheet_id).cloned();
        let location = match stylesheet {
            Some(stylesheet) => self.resolve_location(&stylesheet, position, timeout).await,
            None => None,
        };
        Some(StyleSource { selector, location })
    }

    async fn resolve_location(
        &self,
        stylesheet: &StylesheetHeader,
        position: SourcePosition,
        timeout: Duration,
    ) -> Option<String> {
        if let Some(location) = map_to_source_location(&stylesheet.source_map_url, position) {
            return Some(location);
        }
        let (path, first_line) = match Url::parse(&stylesheet.source_url) {
            Ok(url) => (url_to_file_path(&url)?, stylesheet.start_line as u32),
            Err(_) => (self.find_vite_source_file(stylesheet, timeout).await?, 0),
        };
        Some(format!("{path}:{}", first_line + position.start_line + 1))
    }

    /// Returns the source file of a stylesheet that Vite injected as a `<style>` element.
    async fn find_vite_source_file(&self, stylesheet: &StylesheetHeader, timeout: Duration) -> Option<String> {
        let describe_node = DescribeNodeParams { backend_node_id: Some(stylesheet.owner_node?), ..Default::default() };
        let DescribeNodeReturns { node } = self.session.send_with_timeout(describe_node, timeout).await.ok()?;
        let attributes = node.attributes?;
        let [_, file] = attributes.as_chunks().0.iter().find(|[name, _]| name == "data-vite-dev-id")?;
        // With a query string it is one block of a component, whose line numbers differ from the file's.
        Some(file.clone()).filter(|file| !file.contains('?'))
    }
}

/// Maps `position` to `file:line` in the original source, if `source_map_url` is an inline source map.
fn map_to_source_location(source_map_url: &str, position: SourcePosition) -> Option<String> {
    let source_map = sourcemap::decode_slice(&http::decode_data_url(source_map_url)?).ok()?;
    let token = source_map.lookup_token(position.start_line, position.start_column)?;
    let source = token.get_source()?;
    let path = Url::parse(source).ok().and_then(|url| url_to_file_path(&url));
    Some(format!("{}:{}", path.as_deref().unwrap_or(source), token.get_src_line() + 1))
}

fn url_to_file_path(url: &Url) -> Option<String> {
    let path = percent_decode_str(url.path().strip_prefix('/')?).decode_utf8_lossy();
    Some(if path.is_empty() || path.ends_with('/') { format!("{path}index.html") } else { path.into_owned() })
}
