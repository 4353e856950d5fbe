//! Route names, and the list of declared routes.

use std::{
    collections::{HashMap, HashSet},
    fmt,
    path::Path,
};

use miette::Result;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    openapi,
    values::{self, KnownSecrets},
};
use crate::{
    config::{Api, ApiRoute},
    diagnostics::Problems,
};

/// `METHOD /path`, with secrets redacted.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct RouteName(String);

impl RouteName {
    /// The name of a configured route, with credentials replaced by `:secret`.
    fn from_declared(route: &ApiRoute) -> Self {
        let redact = |text: &str, is_secret: bool| {
            if !text.contains("${") && (is_secret || values::is_token(text)) { ":secret" } else { text }.to_owned()
        };
        let redact_pair = |pair: &str| match pair.split_once('=') {
            Some((name, value)) => format!("{name}={}", redact(value, values::is_secret_parameter(name))),
            None => redact(pair, false),
        };
        let (path, query) = route.path.split_once('?').unwrap_or((&route.path, ""));
        let path = path.split('/').map(|segment| redact(segment, false)).collect::<Vec<_>>().join("/");
        let query = query.split('&').map(redact_pair).collect::<Vec<_>>().join("&");
        Self(format!("{} {path}{}{query}", route.method, if query.is_empty() { "" } else { "?" }))
    }

    /// The name of a call that a page made. The query is omitted, and `:id` replaces each segment that is data,
    /// either by its format or because it is one of the `identifiers` found in responses.
    pub(crate) fn from_observed(
        method: &str,
        url: &Url,
        secrets: &KnownSecrets,
        identifiers: &HashSet<String>,
    ) -> Self {
        let (mut name, mut follows_collection) = (format!("{method} "), false);
        for raw_segment in url.path().split('/').skip(1) {
            let segment = percent_decode_str(raw_segment).decode_utf8_lossy();
            let stem = segment.strip_suffix(".json").unwrap_or(&segment);
            let is_data = secrets.is_data_segment(&segment) || follows_collection && identifiers.contains(stem);
            name.push('/');
            name.push_str(if is_data { ":id" } else { raw_segment });
            follows_collection = !is_data && raw_segment != "api" && !values::is_version(raw_segment);
        }
        Self(name)
    }

    pub(crate) fn is_ignored(&self, api: &Api) -> bool {
        let is_match = |pattern: &String| {
            pattern.strip_suffix('*').map_or(self.0 == *pattern, |prefix| self.0.starts_with(prefix))
        };
        api.ignore_routes.iter().any(is_match)
    }

    /// Returns the path segments that may also occur in the name of a source file.
    pub(crate) fn keywords(&self) -> impl Iterator<Item = &str> {
        let path = self.0.split([' ', '?']).nth(1).unwrap_or_default();
        let names = path.split('/').map(|segment| segment.split('.').next().unwrap_or_default());
        names.filter(|word| word.starts_with(char::is_alphabetic) && *word != "api" && !values::is_version(word))
    }
}

impl fmt::Display for RouteName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// The routes that Retake requests itself, in order.
#[derive(Debug, Clone, Default)]
pub(crate) struct DeclaredRoutes {
    pub routes: Vec<(RouteName, ApiRoute)>,
    /// The reason for each route of the OpenAPI file that was skipped.
    pub skipped: Vec<String>,
}

impl DeclaredRoutes {
    /// `read_openapi` returns the text of the OpenAPI file. Its routes are ordered first, before any unsafe route.
    pub(crate) fn from_config(api: &Api, read_openapi: impl FnOnce(&Path) -> Result<String>) -> Result<Self> {
        let openapi_routes = match &api.openapi {
            Some(path) => openapi::parse_routes(path, &read_openapi(path)?).map_err(Problems::from)?,
            None => openapi::OpenApiRoutes::default(),
        };
        let configured_names: HashSet<_> = api.routes.iter().map(RouteName::from_declared).collect();
        let openapi_only = openapi_routes
            .paths
            .into_iter()
            .map(ApiRoute::new_get)
            .filter(|route| !configured_names.contains(&RouteName::from_declared(route)));
        let mut occurrence_counts = HashMap::new();
        let routes = openapi_only.chain(api.routes.iter().cloned()).map(|route| {
            let name = RouteName::from_declared(&route);
            match *occurrence_counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
                1 => (name, route),
                count => (RouteName(format!("{name} #{count}")), route),
            }
        });
        Ok(Self { routes: routes.filter(|(name, _)| !name.is_ignored(api)).collect(), skipped: openapi_routes.skipped })
    }

    pub(crate) fn route_names(&self) -> HashSet<RouteName> {
        self.routes.iter().map(|(name, _)| name.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declared_route_names_redact_credentials() {
        let paths = ["/users/1?page=2", "/a?api_key=abc&t=${env.T}&token=${env.T}", "/users/1?page=2"];
        let api = Api { routes: paths.map(|path| ApiRoute::new_get(path.into())).into(), ..Api::default() };
        let declared = DeclaredRoutes::from_config(&api, |_| unreachable!()).unwrap();
        let names: Vec<_> = declared.routes.iter().map(|(name, _)| name.to_string()).collect();
        assert_eq!(
            names,
            ["GET /users/1?page=2", "GET /a?api_key=:secret&t=${env.T}&token=${env.T}", "GET /users/1?page=2 #2"]
        );
    }

    #[test]
    fn observed_route_names_contain_no_data_values() {
        let identifiers = ["ada", "settings"].map(String::from).into();
        let cases = [
            ("/api/v1/users/42/posts?token=abc#top", "GET /api/v1/users/:id/posts"),
            ("/api/users/ada", "GET /api/users/:id"),
            ("/api/settings", "GET /api/settings"),
            ("/invite/ada%40example.test/", "GET /invite/:id/"),
            ("/cart;jsessionid=abc", "GET /:id"),
        ];
        for (path, expected_name) in cases {
            let url = Url::parse(&format!("http://localhost{path}")).unwrap();
            assert_eq!(
                RouteName::from_observed("GET", &url, &KnownSecrets::default(), &identifiers).to_string(),
                expected_name
            );
        }
    }
}
