//! The `intercept` step: mock responses that replace the server's.

use url::Url;

use super::{
    glob::Glob,
    message::{OutgoingRequest, SyntheticResponse},
};
use crate::suite::MockResponse;

pub(crate) struct Mock {
    glob: Glob,
    method: Option<String>,
    status: u16,
    json_body: Option<String>,
}

impl Mock {
    /// `pattern` is a URL glob, which may be relative to `base_url`. Without a `method`, every method matches.
    pub(crate) fn new(
        pattern: &str,
        base_url: &Url,
        method: Option<&str>,
        response: &MockResponse,
    ) -> Result<Self, String> {
        Ok(Self {
            glob: Glob::new(pattern, base_url).map_err(|reason| format!("`{pattern}` is not a URL glob: {reason}"))?,
            method: method.map(String::from),
            status: response.status,
            json_body: response.body.as_ref().map(ToString::to_string),
        })
    }

    fn is_match(&self, method: &str, url: &str) -> bool {
        self.method.as_ref().is_none_or(|expected| expected.eq_ignore_ascii_case(method)) && self.glob.is_match(url)
    }
}

/// Returns the response to a request that is mocked, or that is the CORS preflight of a mocked request.
pub(crate) fn build_mock_response(mocks: &[Mock], request: &OutgoingRequest) -> Option<SyntheticResponse> {
    let get_header = |name: &str| request.headers.get(name).map(String::as_str);
    let preflight_method = get_header("access-control-request-method").filter(|_| request.method == "OPTIONS");
    let mock =
        mocks.iter().rev().find(|mock| mock.is_match(preflight_method.unwrap_or(&request.method), &request.url))?;
    let (status, body) =
        if preflight_method.is_some() { (204, None) } else { (mock.status, mock.json_body.as_deref()) };
    let headers = [
        ("content-type", body.map(|_| "application/json")),
        ("access-control-allow-origin", get_header("origin")),
        ("access-control-allow-credentials", get_header("origin").map(|_| "true")),
        ("access-control-allow-methods", preflight_method),
        ("access-control-allow-headers", get_header("access-control-request-headers")),
        ("access-control-max-age", preflight_method.map(|_| "0")),
    ];
    let headers = headers.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())));
    Some(SyntheticResponse { status, headers: headers.collect(), body: body.unwrap_or_default().into() })
}
