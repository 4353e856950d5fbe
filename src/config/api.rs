//! The `[api]` table, which configures the contract check.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use reqwest::header::HeaderName;
use schemars::JsonSchema;
use serde::Deserialize;

use super::validation_error::{ValidationError, build_error, validate_timeout};
use crate::{diagnostics::format_unknown_name, sys::fs::paths::join_normalized};

/// The first four are safe (read-only) methods.
const METHODS: [&str; 8] = ["GET", "HEAD", "OPTIONS", "QUERY", "POST", "PUT", "PATCH", "DELETE"];

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Api {
    /// The requests to send, in this order.
    pub routes: Vec<ApiRoute>,
    /// An OpenAPI file, in JSON or YAML, whose `GET` routes are requested.
    pub openapi: Option<PathBuf>,
    /// Fields whose shape is not compared: a name at any depth, or a path such as `items[].debug`.
    pub ignore_fields: Vec<String>,
    /// Routes to exclude, by name, such as `POST /api/track`. A trailing `*` matches any suffix.
    pub ignore_routes: Vec<String>,
    pub auth: ApiAuth,
    /// The timeout for each request. The default is `defaultTimeoutMs`.
    pub timeout_ms: Option<u64>,
    /// A shell command that runs the project's own tests.
    pub test_command: Option<String>,
    /// A JUnit XML file that `testCommand` writes.
    pub test_report: Option<PathBuf>,
    /// The timeout for `testCommand`. The default is 600000.
    pub test_timeout_ms: Option<u64>,
}

/// One request. `${env.NAME}` is replaced in its path, headers and body.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApiRoute {
    #[serde(default = "default_method")]
    pub method: String,
    /// Starts with `/`, and may have a query.
    pub path: String,
    /// A string is sent verbatim, and any other value as JSON.
    pub body: Option<serde_json::Value>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// With `false`, the request is sent without credentials.
    #[serde(default = "default_true")]
    pub auth: bool,
}

fn default_method() -> String {
    "GET".into()
}

/// The serde default of a boolean key that is enabled unless it is set to `false`.
pub(crate) fn default_true() -> bool {
    true
}

impl ApiRoute {
    /// Whether the method is read-only, so that the request may be sent concurrently and repeated.
    pub(crate) fn is_safe(&self) -> bool {
        METHODS[..4].contains(&self.method.as_str())
    }

    pub(crate) fn new_get(path: String) -> Self {
        Self { method: default_method(), path, body: None, headers: BTreeMap::new(), auth: true }
    }
}

/// The credentials sent with requests. Write secrets as `${env.NAME}`, or as `${storage.KEY}` to read them from
/// the local storage that a story saved.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ApiAuth {
    /// A token, sent as `Authorization: Bearer`.
    pub bearer: Option<String>,
    /// Any other headers, such as `Cookie` or `X-Api-Key`.
    pub headers: BTreeMap<String, String>,
    /// The label whose saved cookies are sent. The default is `logged-in`, if a story produces it.
    pub needs: Option<String>,
}

impl Api {
    /// Whether any route, OpenAPI file or test command is configured.
    pub(crate) fn has_checks(&self) -> bool {
        !self.routes.is_empty() || self.openapi.is_some() || self.test_command.is_some()
    }

    /// Collects all strings in which `${env.NAME}` is substituted.
    pub(crate) fn collect_templates(&self) -> Vec<String> {
        let route_templates = self.routes.iter().flat_map(|ApiRoute { path, headers, body, .. }| {
            headers.values().chain([path]).cloned().chain(body.as_ref().map(ToString::to_string))
        });
        self.auth.bearer.iter().chain(self.auth.headers.values()).cloned().chain(route_templates).collect()
    }

    pub(crate) fn validate(mut self, root: &Path) -> Result<Self, ValidationError> {
        for (index, route) in self.routes.iter_mut().enumerate() {
            let key_path = |name: &str| format!("api.routes.{index}.{name}");
            route.method.make_ascii_uppercase();
            if !METHODS.contains(&route.method.as_str()) {
                return Err(build_error(key_path("method"), format_unknown_name("method", &route.method, METHODS)));
            }
            if !route.path.starts_with('/') || route.path.contains(char::is_control) {
                let message = "a route's `path` starts with `/`, as in \"/api/users\"; `apiHost` names the server";
                return Err(build_error(key_path("path"), message));
            }
            validate_header_names(&key_path("headers"), &route.headers)?;
        }
        validate_header_names("api.auth.headers", &self.auth.headers)?;
        for (key, timeout_ms) in [("api.timeoutMs", self.timeout_ms), ("api.testTimeoutMs", self.test_timeout_ms)] {
            timeout_ms.map(|timeout_ms| validate_timeout(key, timeout_ms)).transpose()?;
        }
        if self.test_report.is_some() && self.test_command.is_none() {
            return Err(build_error("api.testReport", "`testReport` needs the `testCommand` that writes it"));
        }
        for path in [&mut self.openapi, &mut self.test_report].into_iter().flatten() {
            *path = join_normalized(root, &*path);
        }
        Ok(self)
    }
}

fn validate_header_names(key: &str, headers: &BTreeMap<String, String>) -> Result<(), ValidationError> {
    match headers.keys().find(|name| name.parse::<HeaderName>().is_err()) {
        Some(name) => Err(build_error(format!("{key}.{name}"), format!("`{name}` is not a valid header name"))),
        None => Ok(()),
    }
}
