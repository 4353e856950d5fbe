//! Builds and sends one request for a declared route, and reads the shape of its response.

use std::{
    error::Error,
    sync::Arc,
    time::{Duration, Instant},
};

use miette::{IntoDiagnostic, Result};
use reqwest::{
    Client, Method, Response,
    header::{ACCEPT, CONTENT_TYPE, COOKIE, HeaderMap, HeaderValue, LOCATION},
};
use serde_json::Value;
use url::Url;

use crate::{
    check::{
        contract::{
            BodyLimitError, BodyReader, MAX_BODY_BYTES, ResponseRecord, Status, encode_url_component, is_json_type,
            may_be_json,
        },
        plan::CredentialResolver,
    },
    config::{ApiAuth, ApiRoute},
};

const MAX_REDIRECTS: usize = 10;

#[derive(Clone)]
pub(crate) struct Request {
    pub is_safe: bool,
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Option<Vec<u8>>,
}

/// The reason why a route could not be measured. It never includes the URL, which may contain a secret.
#[derive(Debug, thiserror::Error)]
pub(crate) enum RequestError {
    #[error("no complete response within {} ms", .0.as_millis())]
    Timeout(Duration),
    #[error("{0}")]
    Connection(String),
    #[error(transparent)]
    BodyLimit(#[from] BodyLimitError),
}

impl From<reqwest::Error> for RequestError {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
        Self::Connection(causes.last().map(ToString::to_string).unwrap_or_default())
    }
}

impl Request {
    pub(crate) fn get(url: Url) -> Self {
        Self { is_safe: true, method: Method::GET, url, headers: HeaderMap::new(), body: None }
    }

    pub(crate) fn new(
        route: &ApiRoute,
        origin: &Url,
        auth: &ApiAuth,
        credentials: &mut CredentialResolver,
    ) -> Result<Self> {
        let target = credentials.interpolate_with(&route.path, encode_url_component)?;
        let (path, query) = target.split_once('?').map_or((&*target, None), |(path, query)| (path, Some(query)));
        // Unlike `Url::join`, `set_path` cannot change the host.
        let mut url = origin.clone();
        url.set_path(path);
        url.set_query(query);

        let mut headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("application/json, */*;q=0.8"))]);
        let body =
            route.body.clone().map(|mut body| credentials.interpolate_json(&mut body).map(|()| body)).transpose()?;
        let body = body.map(|body| if let Value::String(text) = body { text } else { body.to_string() });
        if body.as_ref().is_some_and(|text| serde_json::from_str::<Value>(text).is_ok()) {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        if route.auth {
            headers.extend(credentials.build_cookie_header(&url).map(|cookies| (COOKIE, cookies)));
            headers.extend(credentials.build_auth_headers(auth)?);
        }
        headers.extend(credentials.build_headers(&route.headers)?);
        Ok(Self {
            is_safe: route.is_safe(),
            method: route.method.parse().into_diagnostic()?,
            url,
            headers,
            body: body.map(String::into_bytes),
        })
    }

    pub(crate) async fn measure_response(
        &self,
        client: &Client,
        timeout: Duration,
        reader: &Arc<BodyReader>,
    ) -> Result<(Status, ResponseRecord), RequestError> {
        let start_time = Instant::now();
        let exchange = async {
            let (status, response) = self.send_following_redirects(client).await?;
            Ok::<_, RequestError>((status, read_response_body(response).await?))
        };
        let (status, (bytes, has_json_type)) =
            tokio::time::timeout(timeout, exchange).await.map_err(|_| RequestError::Timeout(timeout))??;
        let duration = start_time.elapsed();
        let reader = reader.clone();
        let body = tokio::task::spawn_blocking(move || reader.read_body(&bytes, has_json_type)).await;
        Ok((status, ResponseRecord::new(body.map_err(|error| RequestError::Connection(error.to_string()))??, duration)))
    }

    /// Sends the request and follows same-origin redirects. A cross-origin redirect is returned as the response.
    async fn send_following_redirects(&self, client: &Client) -> Result<(Status, Response), RequestError> {
        let mut response = self.send(client).await?;
        let mut status = Status { code: response.status().as_u16(), after_redirects: None };
        let mut request = self.clone();
        for _ in 0..MAX_REDIRECTS {
            let Some(next_request) = request.build_redirect(&response) else { break };
            (response, request) = (next_request.send(client).await?, next_request);
            status.after_redirects = Some(response.status().as_u16());
        }
        Ok((status, response))
    }

    fn build_redirect(&self, response: &Response) -> Option<Self> {
        let url = self.url.join(response.headers().get(LOCATION)?.to_str().ok()?).ok();
        let url = url.filter(|url| url.origin() == self.url.origin())?;
        match response.status().as_u16() {
            301..=303 if !self.is_safe => Some(Self { headers: self.headers.clone(), ..Self::get(url) }),
            301..=303 | 307 | 308 => Some(Self { url, ..self.clone() }),
            _ => None,
        }
    }

    async fn send(&self, client: &Client) -> reqwest::Result<Response> {
        let request = client.request(self.method.clone(), self.url.clone()).headers(self.headers.clone());
        self.body.iter().fold(request, |request, body| request.body(body.clone())).send().await
    }
}

/// Returns the body, and whether its content type is JSON. Any other body, such as an event stream or a download,
/// is read only until it is known not to be JSON.
async fn read_response_body(mut response: Response) -> Result<(Vec<u8>, bool), RequestError> {
    let content_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    if content_type.starts_with("text/event-stream") {
        return Ok((b"events".into(), false));
    }
    let has_json_type = is_json_type(content_type);
    let mut bytes = Vec::new();
    while (has_json_type || may_be_json(&bytes))
        && let Some(chunk) = response.chunk().await?
    {
        if bytes.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(BodyLimitError::Size.into());
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok((bytes, has_json_type))
}
