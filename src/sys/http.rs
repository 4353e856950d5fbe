//! Builds HTTP clients: one for the app under test, and one for the public internet.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr},
    time::Duration,
};

use data_url::DataUrl;
use reqwest::{Client, ClientBuilder, Response, redirect::Policy};
use url::{Host, Url};

use super::fs::files::build_size_limit_error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// Returns a builder for a client that verifies certificates, follows redirects and honors the proxy variables.
pub(crate) fn create_web_client_builder() -> ClientBuilder {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but needs no more than a C compiler")]
    let provider = rustls::crypto::ring::default_provider();
    // This fails only if the provider is installed already.
    let _ = provider.install_default();
    Client::builder().user_agent(concat!("retake/", env!("CARGO_PKG_VERSION"))).connect_timeout(CONNECT_TIMEOUT)
}

/// Returns a builder for a client of the app at `url`. As in the browser, certificate errors are ignored and
/// loopback is never proxied. Redirects are not followed, so credentials cannot leak to another host.
pub(crate) fn create_app_client_builder(url: &Url) -> ClientBuilder {
    let mut builder = create_web_client_builder().tls_danger_accept_invalid_certs(true).redirect(Policy::none());
    // Browsers resolve `*.localhost` to loopback without using the system resolver, which may not support it.
    if let Some(name) = url.domain().filter(|name| name.ends_with(".localhost")) {
        builder = builder.resolve_to_addrs(name, &[(Ipv4Addr::LOCALHOST, 0).into(), (Ipv6Addr::LOCALHOST, 0).into()]);
    }
    if is_loopback(url) { builder.no_proxy() } else { builder }
}

/// Sends a GET request to the app. The error omits `url`.
pub(crate) async fn fetch_url(url: &Url, timeout: Duration) -> reqwest::Result<Response> {
    create_app_client_builder(url)
        .timeout(timeout)
        .build()?
        .get(url.clone())
        .send()
        .await
        .map_err(reqwest::Error::without_url)
}

/// Decodes the contents of a `data:` URL.
pub(crate) fn decode_data_url(url: &str) -> Option<Vec<u8>> {
    Some(DataUrl::process(url).ok()?.decode_to_vec().ok()?.0)
}

/// Formats `url` for a message, without its password and query string, either of which may be a secret.
pub(crate) fn redact_url(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// Reads the body of `response`. Fails if it is larger than `max_bytes`.
pub(crate) async fn read_body(mut response: Response, max_bytes: u64) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| io::Error::other(error.without_url()))? {
        body.extend_from_slice(&chunk);
        if body.len() as u64 > max_bytes {
            return Err(build_size_limit_error(max_bytes));
        }
    }
    Ok(body)
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(ip)) => ip.is_loopback() || ip.is_unspecified(),
        Some(Host::Ipv6(ip)) => ip.is_loopback() || ip.is_unspecified(),
        None => false,
    }
}
