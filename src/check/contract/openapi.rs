//! Extracts the `GET` routes from an OpenAPI 3 or Swagger 2 file.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;
use url::Url;

use crate::diagnostics::Problem;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// A longer chain of `$ref` references is treated as a cycle.
const MAX_REFERENCE_DEPTH: usize = 32;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct OpenApiRoutes {
    /// Request paths, with example values substituted for their parameters.
    pub paths: Vec<String>,
    /// The reason for each route that cannot be requested.
    pub skipped: Vec<String>,
}

/// Parses `text`, the contents of the file at `path`.
pub(crate) fn parse_routes(path: &Path, text: &str) -> Result<OpenApiRoutes, Problem> {
    let build_error = |error: &dyn std::fmt::Display| Problem::new(path, format!("not a valid OpenAPI file: {error}"));
    let document = Document(if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
        jsonc_parser::parse_to_serde_value(text, &Default::default()).map_err(|error| build_error(&error))?
    } else {
        // Every route may alias the same anchor. The other limits still bound alias expansion.
        let options = serde_saphyr::options! { budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false } };
        serde_saphyr::from_str_with_options(text, options).map_err(|error| build_error(&error.without_snippet()))?
    });
    let path_items = document.0["paths"].as_object().ok_or_else(|| build_error(&"it has no `paths`"))?;
    let mut routes = OpenApiRoutes::default();
    for (template, item) in path_items.iter().filter(|(template, _)| template.starts_with('/')) {
        match document.build_request_path(template, item) {
            Ok(path) => routes.paths.extend(path),
            Err(reason) => routes.skipped.push(format!("GET {template} is not checked: {reason}")),
        }
    }
    Ok(routes)
}

struct Document(Value);

impl Document {
    /// Returns the path and query of the `GET` operation of `item`, if it has one.
    fn build_request_path(&self, template: &str, item: &Value) -> Result<Option<String>, String> {
        let item = self.resolve_reference(item)?;
        let Some(operation) = item.get("get") else { return Ok(None) };
        let mut path = format!("{}{template}", self.find_base_path([operation, item, &self.0]));
        let (mut query, mut seen_parameters) = (Vec::new(), Vec::new());
        // An operation's parameter overrides its path's.
        for parameter in [operation, item].into_iter().filter_map(|owner| owner["parameters"].as_array()).flatten() {
            let parameter = self.resolve_reference(parameter)?;
            let (Some(name), Some(location)) = (parameter["name"].as_str(), parameter["in"].as_str()) else { continue };
            if seen_parameters.contains(&(name, location)) {
                continue;
            }
            seen_parameters.push((name, location));
            let get_example =
                || self.find_example(parameter).ok_or_else(|| format!("give its parameter `{name}` an `example`"));
            match location {
                "path" => path = path.replace(&format!("{{{name}}}"), &get_example()?),
                "query" if parameter["required"] == true => {
                    query.push(format!("{}={}", encode_url_component(name), get_example()?))
                }
                _ => {}
            }
        }
        if path.contains('{') {
            return Err("describe each parameter of its path, with an `example`".into());
        }
        Ok(Some(if query.is_empty() { path } else { format!("{path}?{}", query.join("&")) }))
    }

    /// Returns the path of the first server in `owners`. Its host is never used: the app under test is at `apiHost`.
    fn find_base_path(&self, owners: [&Value; 3]) -> String {
        let server = owners.iter().find_map(|owner| owner["servers"].get(0)).unwrap_or(&Value::Null);
        let mut server_url = server["url"].as_str().or(self.0["basePath"].as_str()).unwrap_or_default().to_owned();
        for (name, variable) in server["variables"].as_object().into_iter().flatten() {
            server_url =
                server_url.replace(&format!("{{{name}}}"), &format_scalar(&variable["default"]).unwrap_or_default());
        }
        let url = Url::parse("http://localhost").and_then(|base| base.join(&server_url));
        url.map(|url| url.path().trim_end_matches('/').to_owned()).unwrap_or_default()
    }

    fn find_example(&self, parameter: &Value) -> Option<String> {
        let find_owner_example = |owner: &Value| {
            let named_example = owner["examples"]
                .as_object()
                .and_then(|examples| self.resolve_reference(examples.values().next()?).ok());
            let named_example = named_example.map_or(&Value::Null, |example| &example["value"]);
            [
                &owner["example"],
                named_example,
                &owner["examples"][0],
                &owner["x-example"],
                &owner["default"],
                &owner["enum"][0],
            ]
            .into_iter()
            .find_map(format_scalar)
        };
        find_owner_example(parameter)
            .or_else(|| find_owner_example(self.resolve_reference(&parameter["schema"]).ok()?))
            .map(|value| encode_url_component(&value))
    }

    fn resolve_reference<'a>(&'a self, mut value: &'a Value) -> Result<&'a Value, String> {
        for _ in 0..MAX_REFERENCE_DEPTH {
            let Some(reference) = value["$ref"].as_str() else { return Ok(value) };
            let pointer = reference.strip_prefix('#').map(|pointer| percent_decode_str(pointer).decode_utf8_lossy());
            value = (pointer.and_then(|pointer| self.0.pointer(&pointer)))
                .ok_or_else(|| format!("`{reference}` is not in this file; bundle the files into one"))?;
        }
        Err("its `$ref` references form a cycle".into())
    }
}

fn format_scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Array(items) => format_scalar(items.first()?),
        Value::Null | Value::Object(_) => None,
    }
}

/// Percent-encodes `text` for use in a path or query.
pub(crate) fn encode_url_component(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn get_routes_use_example_values_and_the_server_base_path() {
        let text = include_str!("../../../tests/fixtures/check/openapi.yaml");
        let OpenApiRoutes { paths, skipped } = parse_routes(Path::new("openapi.yaml"), text).unwrap();
        assert_eq!(paths, ["/api/health", "/api/users/1", "/api/search?q=a%20b"]);
        assert_eq!(skipped, ["GET /orders/{id} is not checked: give its parameter `id` an `example`"]);
    }

    #[test]
    fn json_comments_and_heavily_aliased_yaml_anchors_are_accepted() {
        let paths: String = (0..300).map(|index| format!("  /{index}: *item\n")).collect();
        let parsed = parse_routes(Path::new("api.yml"), &format!("x: &item {{ get: {{}} }}\npaths:\n{paths}")).unwrap();
        assert_eq!(parsed.paths.len(), 300);
        assert_eq!(
            parse_routes(Path::new("api.json"), r#"{"paths": {"/a": {"get": {}},} /* */}"#).unwrap().paths,
            ["/a"]
        );
    }

    #[test]
    fn swagger_2_json_is_parsed_and_errors_name_the_invalid_file() {
        let text = r##"{"basePath": "/v1", "paths": {"/a": {"get": {}}, "/b": {"$ref": "#/paths/~1b"}}}"##;
        let parsed = parse_routes(Path::new("api.json"), text).unwrap();
        assert_eq!((parsed.paths, parsed.skipped.len()), (vec!["/v1/a".to_owned()], 1));
        for text in ["a: 1", "a: [", ""] {
            assert!(
                parse_routes(Path::new("api.yml"), text).unwrap_err().to_string().starts_with("api.yml: not a valid")
            );
        }
    }
}
