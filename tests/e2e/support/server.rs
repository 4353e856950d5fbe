//! The tests' HTTP server, whose responses can be slow, unterminated or cacheable.
//!
//! Every path accepts `?delay=MS`, `?status=CODE` and `?h=NAME:VALUE`. `/never` gets no response, and `/stream` gets
//! one that never ends. `{count}` in a text response is replaced with the number of requests for its path.

use std::{
    collections::HashMap,
    fs, io,
    net::{Ipv4Addr, TcpListener},
    path::PathBuf,
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
    time::Duration,
};

use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    http::{Uri, header},
    response::Response,
};
use futures::{StreamExt, future, stream};
use tokio_util::sync::CancellationToken;

use super::join_unique_names;

/// Serves a router on loopback until it is dropped. It has its own thread, so it works in sync and async tests.
pub struct ServerThread {
    pub port: u16,
    shutdown: CancellationToken,
    thread: Option<JoinHandle<()>>,
}

impl ServerThread {
    /// Listens on `port`, or on any free port if that is 0.
    pub fn start(port: u16, router: Router) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let (port, shutdown) = (listener.local_addr().unwrap().port(), CancellationToken::new());
        let server = shutdown.clone().run_until_cancelled_owned(async {
            axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router).await.unwrap()
        });
        let thread = thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(server);
            // Closes every connection, without waiting for a handler that is blocked.
            runtime.shutdown_background();
        });
        Self { port, shutdown, thread: Some(thread) }
    }
}

impl Drop for ServerThread {
    fn drop(&mut self) {
        self.shutdown.cancel();
        let _ = self.thread.take().unwrap().join();
    }
}

#[derive(Clone)]
struct StubResponse {
    status: u16,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
}

impl StubResponse {
    fn new(status: u16, headers: &[(&str, &str)], body: &[u8]) -> Self {
        let headers = headers.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        Self { status, headers, body: body.into() }
    }
}

struct LoggedRequest {
    path: String,
    /// Whether the browser requested it as an HTML page.
    is_page: bool,
}

type Fallback = dyn Fn(&str) -> Option<Vec<u8>> + Send + Sync;

#[derive(Default)]
struct ServerState {
    /// Keyed by a path, with or without a query.
    responses: HashMap<String, StubResponse>,
    /// Returns the body for a path that has no stubbed response.
    fallback: Option<Arc<Fallback>>,
    requests: Vec<LoggedRequest>,
}

impl ServerState {
    /// Returns the number of requests for `path`, including this one.
    fn log_request(&mut self, path: &str, is_page: bool) -> usize {
        self.requests.push(LoggedRequest { path: path.into(), is_page });
        self.count_requests(path)
    }

    fn count_requests(&self, path: &str) -> usize {
        self.requests.iter().filter(|request| request.path == path).count()
    }
}

type SharedState = Arc<Mutex<ServerState>>;

/// Records every request, and responds with 404 to a path that has no response.
pub struct TestServer {
    /// The origin, with no trailing slash.
    pub url: String,
    state: SharedState,
    thread: ServerThread,
}

impl TestServer {
    pub fn start() -> Self {
        Self::from_state(0, ServerState::default())
    }

    /// Serves the files in `directory` uncached, like a dev server. `handler` can override the body for a path, and
    /// may block. Listens on `port`, or on any free port if that is 0.
    pub fn start_dev_server(
        directory: PathBuf,
        port: u16,
        handler: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        let read_body =
            move |path: &str| handler(path).map(Vec::from).or_else(|| fs::read(directory.join(&path[1..])).ok());
        Self::from_state(port, ServerState { fallback: Some(Arc::new(read_body)), ..ServerState::default() })
    }

    fn from_state(port: u16, state: ServerState) -> Self {
        let state = Arc::new(Mutex::new(state));
        let thread = ServerThread::start(port, Router::new().fallback(handle_request).with_state(state.clone()));
        Self { url: format!("http://127.0.0.1:{}", thread.port), state, thread }
    }

    /// A second origin for this server.
    pub fn other_origin(&self) -> String {
        format!("http://localhost:{}", self.thread.port)
    }

    /// Sets the response for `path`. If `body` is shorter than a `content-length` header, the connection is closed
    /// after it.
    pub fn serve_response(&self, path: &str, status: u16, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> &Self {
        self.state.lock().unwrap().responses.insert(path.into(), StubResponse::new(status, headers, body.as_ref()));
        self
    }

    pub fn serve_content(&self, path: &str, content_type: &str, body: impl AsRef<[u8]>) -> &Self {
        self.serve_response(path, 200, &[("content-type", content_type)], body)
    }

    /// Serves `contents` with the content type of `path`'s extension, or as HTML if it has none.
    pub fn serve_file(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        self.serve_content(path, guess_content_type(path), contents)
    }

    /// Serves an HTML page at `path`. `{other}` in `body` is replaced with [`Self::other_origin`].
    pub fn serve_page(&self, path: &str, body: &str) -> &Self {
        let body = body.replace("{other}", &self.other_origin());
        self.serve_file(
            path,
            format!("<!doctype html><meta charset=utf-8><style>body {{ margin: 0 }}</style><body>{body}"),
        )
    }

    pub fn list_requested_paths(&self) -> Vec<String> {
        self.state.lock().unwrap().requests.iter().map(|request| request.path.clone()).collect()
    }

    pub fn get_request_count(&self, path: &str) -> usize {
        self.state.lock().unwrap().count_requests(path)
    }

    /// Clears the request log and returns the pages in it, as `a b` for `/a.html` and `/b.html`.
    pub fn take_requested_pages(&self) -> String {
        let requests = std::mem::take(&mut self.state.lock().unwrap().requests);
        let pages = requests.iter().filter(|request| request.is_page);
        join_unique_names(pages.map(|page| page.path[1..].trim_end_matches(".html").to_owned()))
    }
}

fn guess_content_type(path: &str) -> &'static str {
    mime_guess::from_path(path).first_raw().unwrap_or("text/html")
}

async fn handle_request(State(state): State<SharedState>, request: Request) -> Response {
    let uri = request.uri().clone();
    let is_page = request.headers().get(header::ACCEPT).is_some_and(|value| value.as_bytes().starts_with(b"text/html"));
    let (mut response, mut status_override) = (Response::builder(), None);
    for (key, value) in url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()) {
        match (&*key, value.split_once(':')) {
            ("delay", _) => tokio::time::sleep(Duration::from_millis(value.parse().unwrap())).await,
            ("status", _) => status_override = Some(value.parse().unwrap()),
            ("h", Some((name, value))) => response = response.header(name, value),
            _ => {}
        }
    }
    let request_count = state.lock().unwrap().log_request(uri.path(), is_page);
    if uri.path() == "/never" {
        return future::pending().await;
    }
    if uri.path() == "/stream" {
        let events = stream::iter([io::Result::Ok("data: hello\n\n")]).chain(stream::pending());
        return response.header("content-type", "text/event-stream").body(Body::from_stream(events)).unwrap();
    }
    let Some(StubResponse { status, headers, body }) = find_response(&state, &uri).await else {
        return response.status(404).header("content-type", "text/plain").body("Not found".into()).unwrap();
    };
    let body = match str::from_utf8(&body) {
        _ if headers.iter().any(|(name, _)| name == "content-length") => build_unsized_body(body),
        Ok(text) => text.replace("{count}", &request_count.to_string()).into(),
        Err(_) => body.into(),
    };
    let response = headers.into_iter().fold(response, |response, (name, value)| response.header(name, value));
    response.status(status_override.unwrap_or(status)).body(body).unwrap()
}

async fn find_response(state: &SharedState, uri: &Uri) -> Option<StubResponse> {
    let fallback = {
        let state = state.lock().unwrap();
        if let Some(response) = state.responses.get(&uri.to_string()).or(state.responses.get(uri.path())) {
            return Some(response.clone());
        }
        state.fallback.clone()?
    };
    let path = uri.path().to_owned();
    let body = tokio::task::spawn_blocking(move || fallback(&path)).await.unwrap()?;
    let headers = [("content-type", guess_content_type(uri.path())), ("cache-control", "no-store")];
    Some(StubResponse::new(200, &headers, &body))
}

/// Builds a body that yields before it ends, so that the server flushes `bytes` before it detects a wrong length.
fn build_unsized_body(bytes: Vec<u8>) -> Body {
    let end = stream::once(tokio::task::yield_now()).map(|()| Vec::new());
    Body::from_stream(stream::iter([bytes]).chain(end).map(io::Result::Ok))
}
