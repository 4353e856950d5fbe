//! The built-in static server for `serve`: serves one directory on loopback, excluding dotfiles.

use std::{
    ffi::OsStr,
    net::Ipv4Addr,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    http::{HeaderValue, Method, StatusCode, header},
    response::{IntoResponse, Redirect, Response},
    serve::ListenerExt,
};
use miette::{IntoDiagnostic, Result, ensure};
use mime_guess::{Mime, mime};
use percent_encoding::percent_decode_str;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;
use tower_http::services::ServeFile;
use tracing::info;
use url::Url;

use crate::sys::{fs::paths::is_hidden, http, thread::lock_mutex};

/// Tried first, so that a page that displays its own URL renders the same in every run.
const PREFERRED_PORT: u16 = 47_283;

/// Serves until it is dropped.
#[derive(Debug)]
pub struct StaticServer {
    pub url: Url,
    state: Arc<ServerState>,
    _task: AbortOnDropHandle<std::io::Result<()>>,
}

#[derive(Debug)]
struct ServerState {
    directory: PathBuf,
    /// The first requested file that was not served because its symbolic link has a disallowed target.
    blocked_file: Mutex<Option<PathBuf>>,
}

impl StaticServer {
    pub async fn start(directory: &Path) -> Result<Self> {
        ensure!(
            directory.is_dir(),
            help = "build the app first, or fix `serve`",
            "the directory to serve, {}, does not exist",
            directory.display()
        );
        let listener = match TcpListener::bind((Ipv4Addr::LOCALHOST, PREFERRED_PORT)).await {
            Ok(listener) => listener,
            Err(_) => TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.into_diagnostic()?,
        };
        let url = Url::parse(&format!("http://{}", listener.local_addr().into_diagnostic()?)).into_diagnostic()?;
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let state = Arc::new(ServerState { directory: directory.to_owned(), blocked_file: Mutex::default() });
        let router = Router::new().fallback(handle_request).with_state(state.clone());
        let task = tokio::spawn(axum::serve(listener, router).into_future());
        info!(%url, directory = %directory.display(), "the static server started");
        Ok(Self { url, state, _task: AbortOnDropHandle::new(task) })
    }

    pub fn directory(&self) -> &Path {
        &self.state.directory
    }

    /// Returns a warning if an existing file was blocked since the last call.
    pub(crate) fn take_warning(&self) -> Option<String> {
        let file = lock_mutex(&self.state.blocked_file).take()?;
        Some(format!(
            "{} was not served: a symbolic link resolves it to a dotfile or outside the `serve` directory; \
             serve a directory that contains its target, or copy the target in",
            file.display()
        ))
    }
}

async fn handle_request(State(state): State<Arc<ServerState>>, mut request: Request) -> Response {
    // Prevents DNS rebinding: another site could read the directory by resolving its own host name to loopback.
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let host = host.split(':').next().unwrap_or_default();
    let is_localhost = |url: Url| url.domain().is_some() && http::is_loopback(&url);
    if host != "127.0.0.1" && !Url::parse(&format!("http://{host}")).is_ok_and(is_localhost) {
        return StatusCode::FORBIDDEN.into_response();
    }
    let is_page =
        request.headers().get(header::ACCEPT).is_some_and(|accept| accept.as_bytes().starts_with(b"text/html"));
    let file = match resolve_path(&state, request.uri().path(), is_page) {
        ResolvedPath::File(file) => file,
        ResolvedPath::Directory => {
            let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
            return Redirect::temporary(&format!("/{}/{query}", request.uri().path().trim_start_matches('/')))
                .into_response();
        }
        ResolvedPath::NotFound => return (StatusCode::NOT_FOUND, "Not found").into_response(),
    };
    // HTTP dates have a resolution of one second, and a file can be saved twice in that time.
    request.headers_mut().remove(header::IF_MODIFIED_SINCE);
    if request.method() == Method::POST {
        *request.method_mut() = Method::GET;
    }
    let (content_type, cache_control) = get_content_headers(&file);
    let Ok(response) = ServeFile::new_with_mime(&file, &content_type).try_call(request).await else {
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    };
    let mut response = response.map(Body::new);
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static(cache_control));
    response
}

/// Returns the `Content-Type` and `Cache-Control` of `file`. Stories share scripts, styles and images through the
/// browser's cache, which is cleared before each run and after each database command.
fn get_content_headers(file: &Path) -> (Mime, &'static str) {
    let mime = mime_guess::from_path(file).first_or_octet_stream();
    let is_text = mime.type_() == mime::TEXT;
    let is_data = mime.subtype() == mime::JSON || mime.subtype() == mime::XML;
    let is_asset = [mime::CSS, mime::JAVASCRIPT].contains(&mime.subtype()) || !(is_text || is_data);
    let mime_with_charset = is_text.then(|| format!("{mime}; charset=utf-8").parse().ok()).flatten();
    (mime_with_charset.unwrap_or(mime), if is_asset { "max-age=3600" } else { "no-store" })
}

#[derive(Debug, PartialEq, Eq)]
enum ResolvedPath {
    File(PathBuf),
    /// A directory with an `index.html`, requested without a trailing slash.
    Directory,
    NotFound,
}

/// Resolves `url_path` as static hosts do: `/about` may be `about.html`, and any other page with no extension is a
/// route of a single-page app.
fn resolve_path(state: &ServerState, url_path: &str, is_page: bool) -> ResolvedPath {
    let (Ok(root), Ok(decoded)) = (state.directory.canonicalize(), percent_decode_str(url_path).decode_utf8()) else {
        return ResolvedPath::NotFound;
    };
    let relative_path = decoded.trim_start_matches('/');

    if is_hidden(Path::new(relative_path)) {
        return ResolvedPath::NotFound;
    }
    // A symbolic link is followed only if its target would be served under its own path.
    let check_servable = |path: PathBuf| {
        let real_path = path.canonicalize().ok().filter(|real_path| real_path.is_file())?;
        if real_path.strip_prefix(&root).is_ok_and(|relative_target| !is_hidden(&strip_package_store(relative_target)))
        {
            return Some(path);
        }
        lock_mutex(&state.blocked_file).get_or_insert(path);
        None
    };
    let path = root.join(relative_path);
    let find_named_file =
        || check_servable(path.clone()).or_else(|| check_servable(root.join(format!("{relative_path}.html"))));
    let find_spa_fallback =
        || (is_page && path.extension().is_none()).then(|| check_servable(root.join("index.html"))).flatten();
    match check_servable(path.join("index.html")) {
        Some(index_file) if url_path.ends_with('/') => ResolvedPath::File(index_file),
        Some(_) => ResolvedPath::Directory,
        None => find_named_file().or_else(find_spa_fallback).map_or(ResolvedPath::NotFound, ResolvedPath::File),
    }
}

/// Removes `.pnpm` and `.bun` from `path`: pnpm and Bun link each package to a hidden directory in `node_modules`.
fn strip_package_store(path: &Path) -> PathBuf {
    let parents = ["".as_ref()].into_iter().chain(path.iter());
    let is_package_store =
        |parent: &OsStr, component: &OsStr| parent == "node_modules" && (component == ".pnpm" || component == ".bun");
    parents
        .zip(path)
        .filter(|(parent, component)| !is_package_store(parent, component))
        .map(|(_, component)| component)
        .collect()
}
