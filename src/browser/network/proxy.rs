//! Proxies the app's requests for a remote browser, which cannot reach the local loopback interface.

use std::time::Duration;

use reqwest::{Client, Method};
use url::{Origin, Url};

use super::message::{OutgoingRequest, SyntheticResponse};
use crate::sys::http;

const MAX_BODY_BYTES: u64 = 64 << 20;

/// Proxies only the app's origin, so the browser cannot reach any other local service.
#[derive(Clone)]
pub(crate) struct LoopbackProxy {
    origin: Origin,
    client: Client,
}

impl LoopbackProxy {
    pub(crate) fn new(base_url: &Url, timeout: Duration) -> reqwest::Result<Self> {
        Ok(Self {
            origin: base_url.origin(),
            client: http::create_app_client_builder(base_url).timeout(timeout).build()?,
        })
    }

    pub(crate) fn can_serve(&self, url: &str) -> bool {
        Url::parse(url).is_ok_and(|url| url.origin() == self.origin)
    }

    /// Returns the app's response to `request`, or `None` if the request failed.
    pub(crate) async fn forward_request(&self, request: OutgoingRequest) -> Option<SyntheticResponse> {
        let mut builder = self.client.request(Method::from_bytes(request.method.as_bytes()).ok()?, &request.url);
        // The browser does not decompress the body of a synthetic response.
        for (name, value) in request.headers.iter().filter(|(name, _)| *name != "accept-encoding") {
            builder = builder.header(name, value);
        }
        let response = builder.body(request.body).send().await.ok()?;
        let status = response.status().as_u16();
        let headers = response.headers().iter();
        let headers =
            headers.map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned()));
        let headers = headers.collect();
        Some(SyntheticResponse { status, headers, body: http::read_body(response, MAX_BODY_BYTES).await.ok()? })
    }
}
