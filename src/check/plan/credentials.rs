//! Resolves the credentials for Retake's own requests.

use std::collections::BTreeMap;

use miette::{Result, miette};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;
use url::Url;

use crate::{
    browser::{Cookie, StorageState},
    check::contract::KnownSecrets,
    config::ApiAuth,
    diagnostics::sanitize_line,
    model::StoryName,
    suite::{LOGGED_IN_LABEL, Suite, collect_json_strings, substitute_placeholders},
    sys::http::is_loopback,
};

/// A shorter cookie is treated as a setting, such as a language, and not as a secret.
const MIN_SESSION_BYTES: usize = 12;

/// Returns the story whose storage state authenticates the requests, if there is one.
pub(crate) fn find_login_story(auth: &ApiAuth, suite: &Suite) -> Result<Option<StoryName>> {
    let find_producer = |label| suite.find_producer(label).map(|story| story.name.clone());
    match &auth.needs {
        Some(label) => find_producer(label)
            .map(Some)
            .ok_or_else(|| miette!("`api.auth.needs` is `{label}`, which no story produces")),
        None => {
            let mut values = auth.bearer.iter().chain(auth.headers.values()).peekable();
            let needs_state = values.peek().is_none() || values.any(|value| value.contains("${storage."));
            Ok(find_producer(LOGGED_IN_LABEL).filter(|_| needs_state))
        }
    }
}

/// Substitutes `${env.NAME}` and `${storage.KEY}`, and records the substituted values as secrets.
#[derive(Default)]
pub(crate) struct CredentialResolver {
    state: StorageState,
    pub secrets: KnownSecrets,
}

impl CredentialResolver {
    pub(crate) fn new(state: StorageState) -> Self {
        let mut secrets = KnownSecrets::default();
        let session_cookies = state.cookies.iter().filter(|cookie| cookie.value.len() >= MIN_SESSION_BYTES);
        session_cookies.for_each(|cookie| secrets.add(&cookie.value));
        Self { state, secrets }
    }

    pub(crate) fn interpolate(&mut self, text: &str) -> Result<String> {
        self.interpolate_with(text, str::to_owned)
    }

    /// Substitutes the variables in `text`, escaping each value with `encode`.
    pub(crate) fn interpolate_with(&mut self, text: &str, encode: fn(&str) -> String) -> Result<String> {
        let mut last_error = None;
        let interpolated = substitute_placeholders(text, |name| {
            let value = match name.split_once('.')? {
                ("env", name) => std::env::var(name)
                    .map_err(|_| miette!("`[api]` needs the environment variable {name}, which is not set")),
                ("storage", key) => self.get_storage_value(key).ok_or_else(|| {
                    let help = "`api.auth.needs` names the label of the story that logs in";
                    miette!(help = help, "`[api]` needs `{key}` from local storage, but no login story saved it")
                }),
                _ => return None,
            };
            let value = value.map_err(|error| last_error = Some(error)).ok()?;
            self.secrets.add(&value);
            Some(encode(&value))
        });
        last_error.map_or(Ok(interpolated), Err)
    }

    pub(crate) fn interpolate_json(&mut self, value: &mut Value) -> Result<()> {
        collect_json_strings(value)
            .into_iter()
            .try_for_each(|text| self.interpolate(text).map(|interpolated| *text = interpolated))
    }

    /// Returns the local storage item `key`, or a string inside an item that holds JSON, as in `session.token`.
    fn get_storage_value(&self, key: &str) -> Option<String> {
        let items = || self.state.origins.iter().flat_map(|origin| &origin.local_storage);
        items().find(|item| item.name == key).map(|item| item.value.clone()).or_else(|| {
            items().find_map(|item| {
                let pointer = format!("/{}", key.strip_prefix(&item.name)?.strip_prefix('.')?.replace('.', "/"));
                Some(serde_json::from_str::<Value>(&item.value).ok()?.pointer(&pointer)?.as_str()?.to_owned())
            })
        })
    }

    pub(crate) fn build_headers(&mut self, templates: &BTreeMap<String, String>) -> Result<HeaderMap> {
        templates.iter().map(|(name, value)| parse_header(name, &self.interpolate(value)?)).collect()
    }

    /// Builds the headers that `api.auth` configures.
    pub(crate) fn build_auth_headers(&mut self, auth: &ApiAuth) -> Result<HeaderMap> {
        let mut headers = self.build_headers(&auth.headers)?;
        if let Some(token) = &auth.bearer {
            headers.extend([parse_header(AUTHORIZATION.as_str(), &format!("Bearer {}", self.interpolate(token)?))?]);
        }
        // A credential is secret even if it is a literal in the config.
        let credentials = auth.bearer.iter().chain(auth.headers.values());
        credentials.filter(|text| text.len() >= MIN_SESSION_BYTES).for_each(|text| self.secrets.add(text));
        Ok(headers)
    }

    /// Builds a `Cookie` header from the saved cookies that a browser would send to `url`.
    pub(crate) fn build_cookie_header(&self, url: &Url) -> Option<HeaderValue> {
        let matching_cookies = self.state.cookies.iter().filter(|cookie| should_send_cookie(cookie, url));
        let pairs: Vec<_> = matching_cookies.map(|Cookie { name, value, .. }| format!("{name}={value}")).collect();
        HeaderValue::from_bytes(pairs.join("; ").as_bytes()).ok().filter(|value| !value.is_empty())
    }
}

fn parse_header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue)> {
    // Trim, since a secret that is read from a file often ends in a newline.
    let parts = name.parse().ok().zip(HeaderValue::from_bytes(value.trim().as_bytes()).ok());
    parts.ok_or_else(|| {
        miette!("the value of the header `{}` has a line break or control character", sanitize_line(name))
    })
}

fn should_send_cookie(cookie: &Cookie, url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let is_host_match = host == cookie.domain.trim_start_matches('.')
        || cookie.domain.starts_with('.') && host.ends_with(&cookie.domain);
    let path_suffix = url.path().strip_prefix(cookie.path.trim_end_matches('/'));
    let is_secure_context = url.scheme() == "https" || is_loopback(url);
    is_host_match
        && path_suffix.is_some_and(|path_suffix| path_suffix.is_empty() || path_suffix.starts_with('/'))
        && (is_secure_context || !cookie.secure)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn create_resolver() -> CredentialResolver {
        let build_cookie = |name, domain, path, secure| json!({"name": name, "value": "1", "domain": domain, "path": path, "expires": -1, "httpOnly": true, "secure": secure});
        let cookies = [
            build_cookie("host", "shop.test", "/", false),
            build_cookie("wide", ".shop.test", "/api", false),
            build_cookie("secure", ".shop.test", "/", true),
        ];
        let storage = json!([{"name": "auth.v2", "value": r#"{"user": {"token": "t0k"}}"#}]);
        CredentialResolver::new(
            serde_json::from_value(json!({"cookies": cookies, "origins": [{"origin": "", "localStorage": storage}]}))
                .unwrap(),
        )
    }

    #[test]
    fn cookies_are_matched_by_domain_path_and_scheme() {
        let get_cookie_header = |url: &str| {
            create_resolver().build_cookie_header(&url.parse().unwrap()).map(|value| value.to_str().unwrap().to_owned())
        };
        assert_eq!(get_cookie_header("https://shop.test/api/me").unwrap(), "host=1; wide=1; secure=1");
        assert_eq!(get_cookie_header("http://api.shop.test/api").unwrap(), "wide=1");
        assert_eq!(
            (get_cookie_header("http://api.shop.test/apiary"), get_cookie_header("https://evilshop.test/api")),
            (None, None)
        );
    }

    #[test]
    fn a_token_is_found_inside_stored_json() {
        assert_eq!(
            create_resolver().interpolate("Bearer ${storage.auth.v2.user.token} ${other}").unwrap(),
            "Bearer t0k ${other}"
        );
        assert!(create_resolver().interpolate("${storage.none}").is_err());
    }
}
