//! Redacts passwords, cookies and tokens from failures, traces, recordings and snapshots.

use std::time::Duration;

use serde_json::{Value, json};

use super::context::RunContext;
use crate::{
    browser::{OriginStorage, Page, StorageState},
    diagnostics::{REDACTED, is_sensitive_name, logging, redact_url_secrets},
    suite::{Secrets, collect_json_strings},
};

/// Shorter values are settings such as `en-US`, which would match unrelated text.
const MIN_TOKEN_BYTES: usize = 8;
const MIN_STORED_BYTES: usize = 16;
const COOKIE_READ_TIMEOUT: Duration = Duration::from_secs(3);

/// A `(name, value)` pair.
type NameValuePair = (String, String);

/// The secrets in the auth state that a job starts with.
#[derive(Default)]
pub(crate) struct AuthSecrets {
    /// Every value that could be used to impersonate the user.
    credentials: Vec<String>,
    /// The values that snapshots omit.
    tokens: Vec<String>,
    /// Matches `tokens`.
    token_secrets: Secrets,
    /// Keeps `credentials` out of the log.
    _log_secrets: Option<Secrets>,
}

impl AuthSecrets {
    pub(crate) fn new(auth_state: &StorageState) -> Self {
        let cookies: Vec<_> =
            auth_state.cookies.iter().map(|cookie| (cookie.name.clone(), cookie.value.clone())).collect();
        let storage_items: Vec<_> = auth_state.origins.iter().flat_map(extract_storage_strings).collect();
        let stored_credentials =
            storage_items.iter().filter(|(name, value)| value.len() >= MIN_STORED_BYTES || is_sensitive_name(name));
        let mut credentials: Vec<_> = cookies.iter().cloned().filter_map(format_cookie_credential).collect();
        credentials.extend(stored_credentials.map(|(_, value)| value.clone()));
        let tokens = select_tokens(cookies, storage_items);
        Self {
            token_secrets: Secrets::with_mask(tokens.clone(), REDACTED),
            _log_secrets: logging::is_enabled().then(|| Secrets::with_mask(credentials.clone(), REDACTED)),
            credentials,
            tokens,
        }
    }
}

/// Redacts the run's environment variables and typed passwords, and one page's cookies, tokens and auth state.
#[derive(Clone)]
pub(crate) struct Redactor {
    variables: Secrets,
    literals: Secrets,
}

impl Redactor {
    /// For a job that has no page.
    pub(crate) fn new(context: &RunContext) -> Self {
        Self::with_credentials(context, Vec::new())
    }

    pub(crate) async fn for_page(context: &RunContext, page: &Page, auth_secrets: &AuthSecrets) -> Self {
        let mut credentials = collect_page_credentials(page).await;
        credentials.extend_from_slice(&auth_secrets.credentials);
        Self::with_credentials(context, credentials)
    }

    fn with_credentials(context: &RunContext, mut credentials: Vec<String>) -> Self {
        credentials.extend(context.trace_state.list_passwords());
        Self { variables: context.secrets.clone(), literals: Secrets::with_mask(credentials, REDACTED) }
    }

    /// For aria and page snapshots, which are compared and must retain the page's ordinary text, so only the tokens
    /// in the auth state are redacted. If `is_producer`, the auth state is also read from `page`.
    pub(crate) async fn for_snapshots(
        context: &RunContext,
        page: &Page,
        auth_secrets: &AuthSecrets,
        is_producer: bool,
    ) -> Self {
        let literals = if is_producer {
            let cookies = page.get_cookies(vec![page.url()]).await.unwrap_or_default();
            let storage_items = page.read_local_storage().await.iter().flat_map(extract_storage_strings).collect();
            let tokens = select_tokens(cookies, storage_items).into_iter().chain(auth_secrets.tokens.iter().cloned());
            Secrets::with_mask(tokens, REDACTED)
        } else {
            auth_secrets.token_secrets.clone()
        };
        Self { variables: context.secrets.clone(), literals }
    }

    /// Redacts only known secret values, without the URL patterns.
    pub(crate) fn redact_known_values(&self, text: &str) -> String {
        self.literals.redact(&self.variables.redact(text))
    }

    pub(crate) fn redact_text(&self, text: &str) -> String {
        redact_url_secrets(&self.redact_known_values(text)).into_owned()
    }

    pub(crate) fn redact_header(&self, name: &str, value: &str) -> String {
        if is_sensitive_name(name) { REDACTED.into() } else { self.redact_text(value) }
    }

    /// Redacts secrets in every string in `value`.
    pub(crate) fn redact_json(&self, mut value: Value) -> Value {
        collect_json_strings(&mut value).into_iter().for_each(|text| *text = self.redact_text(text));
        value
    }
}

/// Returns the page's current cookies, and the tokens in the headers of its requests and responses.
async fn collect_page_credentials(page: &Page) -> Vec<String> {
    let log = page.read_log();
    let mut urls: Vec<_> = log.requests.iter().map(|request| request.url.clone()).chain([page.url()]).collect();
    urls.sort();
    urls.dedup();
    let live_cookies = tokio::time::timeout(COOKIE_READ_TIMEOUT, page.get_cookies(urls)).await;
    let mut values: Vec<_> =
        live_cookies.into_iter().flatten().flatten().filter_map(format_cookie_credential).collect();
    let headers = log.requests.iter().flat_map(|request| {
        request.headers.iter().chain(request.response.iter().flat_map(|response| &response.headers))
    });
    // Use the last word, so that the token of `Bearer <token>` is also matched on its own.
    let tokens = headers.filter(|(name, _)| is_sensitive_name(name)).filter_map(|(_, value)| value.rsplit(' ').next());
    values.extend(tokens.filter(|token| token.len() >= MIN_TOKEN_BYTES).map(Into::into));
    values
}

/// Returns the text that identifies a cookie: its value, or `name=value` if the value alone is too short.
fn format_cookie_credential((name, value): NameValuePair) -> Option<String> {
    match value.len() {
        0 => None,
        1..MIN_TOKEN_BYTES => Some(format!("{name}={value}")),
        _ => Some(value),
    }
}

/// Returns the values that are almost certainly tokens, and not text that a page displays.
fn select_tokens(cookies: Vec<NameValuePair>, storage_items: Vec<NameValuePair>) -> Vec<String> {
    let sensitive_items = storage_items.into_iter().filter(|(name, _)| is_sensitive_name(name));
    let values = cookies.into_iter().chain(sensitive_items).map(|(_, value)| value);
    values.filter(|value| value.len() >= MIN_STORED_BYTES && !value.contains(' ')).collect()
}

/// Returns each item's value and, if that is JSON, each nested string, paired with its nearest key.
fn extract_storage_strings(storage: &OriginStorage) -> Vec<NameValuePair> {
    let mut pending_values: Vec<_> =
        storage.local_storage.iter().map(|item| (item.name.clone(), json!(item.value))).collect();
    let mut strings = Vec::new();
    while let Some((name, value)) = pending_values.pop() {
        match value {
            Value::Object(entries) => pending_values.extend(entries),
            Value::Array(items) => pending_values.extend(items.into_iter().map(|item| (name.clone(), item))),
            Value::String(text) => {
                pending_values.extend(serde_json::from_str(&text).map(|parsed| (name.clone(), parsed)));
                strings.push((name, text));
            }
            _ => {}
        }
    }
    strings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_auth_secrets() -> AuthSecrets {
        let build_cookie = |name, value| json!({ "name": name, "value": value, "domain": "a.test", "path": "/", "expires": -1, "httpOnly": true, "secure": false });
        let user = json!({ "accessToken": "token-0123456789", "city": "Springfield-on-Sea" }).to_string();
        let auth_state = json!({
            "cookies": [build_cookie("sid", "cookie-0123456789"), build_cookie("lang", "en")],
            "origins": [{ "origin": "http://a.test", "localStorage": [{ "name": "user", "value": user }] }],
        });
        AuthSecrets::new(&serde_json::from_value(auth_state).unwrap())
    }

    #[test]
    fn snapshots_omit_only_the_tokens_of_the_auth_state() {
        assert_eq!(build_auth_secrets().tokens, ["cookie-0123456789", "token-0123456789"]);
    }

    #[test]
    fn credentials_include_short_cookies_and_long_stored_values() {
        let secrets = Secrets::with_mask(build_auth_secrets().credentials, "*");
        assert_eq!(secrets.redact("lang=en en Springfield-on-Sea cookie-0123456789"), "* en * *");
    }

    #[test]
    fn redacts_only_secrets_in_urls_and_headers() {
        let literals = Secrets::with_mask(["hunter 2".to_owned()], REDACTED);
        let redactor = Redactor { variables: Secrets::default(), literals };
        assert_eq!(
            redactor.redact_text("GET http://ann:pw@a.test/?q=hunter+2&access_token=abc&page=2#code=9 failed"),
            "GET http://ann:[redacted]@a.test/?q=[redacted]&access_token=[redacted]&page=2#code=[redacted] failed"
        );
        for name in ["authorization", "proxy-authorization", "cookie", "set-cookie", "x-api-key", "x-auth"] {
            assert_eq!(redactor.redact_header(name, "abc"), REDACTED);
        }
        assert_eq!(redactor.redact_header("referer", "http://a.test:80/a@b"), "http://a.test:80/a@b");
    }
}
