//! Detects an app's start command and URL from the project's files.

use std::{fs, path::Path, sync::LazyLock};

use miette::Result;
use serde::Deserialize;

use super::package_json::{Package, Server, Tool};

/// The scripts that may start the app, in order of preference.
const APP_SCRIPTS: [&str; 5] = ["dev", "start", "serve", "develop", "preview"];
const WORKSPACE_DIRECTORIES: [&str; 2] = ["apps", "packages"];
const SITE_DIRECTORIES: [&str; 9] = [".", "public", "site", "www", "dist", "build", "_site", "out", "docs"];
const STORYBOOK: &str = "Storybook";
const STORYBOOK_BUILD_DIRECTORY: &str = "storybook-static";
const DEFAULT_PORT: u16 = 3000;

static KNOWN_SERVERS: LazyLock<KnownServers> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../assets/setup/servers.toml")).expect("servers.toml is valid")
});

#[derive(Deserialize)]
struct KnownServers {
    tools: Vec<Tool>,
    stacks: Vec<Stack>,
}

#[derive(Deserialize)]
struct Stack {
    name: String,
    file: String,
    command: String,
    port: u16,
    /// Whether a `package.json` script takes precedence, since `file` may only configure the project's documentation.
    #[serde(default)]
    unless_script: bool,
}

/// The value of `baseUrl` or of `serve`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Target {
    Url(String),
    Directory(String),
}

impl Target {
    pub(crate) fn port(&self) -> Option<u16> {
        let Self::Url(url_text) = self else { return None };
        url::Url::parse(url_text).ok()?.port_or_known_default()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct DetectedApp {
    /// The detected tool or project type, such as `Vite`. If `None`, the URL is a default.
    pub kind: Option<String>,
    pub target: Target,
    /// The command that starts the app.
    pub command: Option<String>,
    pub storybook: bool,
}

impl DetectedApp {
    /// Detects the app. Falls back to the Storybook, then to `DEFAULT_PORT`.
    pub(crate) fn detect_app(root: &Path) -> Result<Self> {
        let package = Package::read(root)?;
        let script_app = package.as_ref().and_then(|package| Self::from_package_scripts(package, root));
        let stack = KNOWN_SERVERS.stacks.iter().find(|stack| root.join(&stack.file).exists());
        if let Some(stack) = stack.filter(|stack| !(stack.unless_script && script_app.is_some())) {
            return Ok(Self::from_server(Some(&stack.name), stack.port, false, Some(stack.command.clone())));
        }
        let storybook = Self::detect_storybook(root)?;
        let find_site_directory =
            || SITE_DIRECTORIES.iter().find(|directory| root.join(directory).join("index.html").is_file());
        // An unrecognized script still starts the app, but has lower priority than a Storybook or a static site.
        let (known, unknown) = script_app.into_iter().partition::<Vec<_>, _>(|detected| detected.kind.is_some());
        let candidates = known
            .into_iter()
            .chain(storybook)
            .chain(find_site_directory().map(|directory| Self::from_directory(root, directory)));
        Ok(candidates.chain(unknown).next().unwrap_or_else(|| Self::from_server(None, DEFAULT_PORT, false, None)))
    }

    /// Detects the Storybook's dev server. Falls back to its build directory.
    pub(crate) fn detect_storybook(root: &Path) -> Result<Option<Self>> {
        let dev_server = Package::read(root)?.and_then(|package| {
            let mut names: Vec<_> = package.script_names().collect();
            names.sort_by_key(|name| *name != "storybook");
            names.into_iter().find_map(|script| {
                let server = package.detect_server(script, &KNOWN_SERVERS.tools).filter(is_storybook)?;
                // Without `--ci`, Storybook opens a browser window and may block on a prompt.
                Some(Self::from_server(
                    Some(STORYBOOK),
                    server.port,
                    server.https,
                    Some(package.format_run_command(script, "--ci")),
                ))
            })
        });
        Ok(dev_server
            .or_else(|| Some(Self::from_directory(root, STORYBOOK_BUILD_DIRECTORY)).filter(|built| built.storybook)))
    }

    /// For a `directory` of static files, which may be a built Storybook.
    pub(crate) fn from_directory(root: &Path, directory: &str) -> Self {
        let storybook = ["index.json", "iframe.html"].iter().all(|file| root.join(directory).join(file).is_file());
        let kind = if storybook { "a built Storybook" } else { "a static site" };
        Self { kind: Some(kind.into()), target: Target::Directory(directory.into()), command: None, storybook }
    }

    fn from_server(kind: Option<&str>, port: u16, https: bool, command: Option<String>) -> Self {
        let target = Target::Url(format!("{}://localhost:{port}", if https { "https" } else { "http" }));
        Self { kind: kind.map(Into::into), target, command, storybook: kind == Some(STORYBOOK) }
    }

    fn from_package_scripts(package: &Package, root: &Path) -> Option<Self> {
        let script = find_app_script(package)?;
        let root_server = package.detect_server(script, &KNOWN_SERVERS.tools);
        if root_server.as_ref().is_some_and(is_storybook) {
            return None;
        }
        let command = Some(package.format_run_command(script, ""));
        let server = match root_server {
            Some(Server { tool: Some(_), .. }) => root_server,
            _ => find_workspace_server(root).or(root_server),
        };
        Some(match server {
            Some(Server { tool, port, https }) => {
                Self::from_server(Some(tool.map_or("a Node server", |tool| &tool.name)), port, https, command)
            }
            None => Self::from_server(None, DEFAULT_PORT, false, command),
        })
    }
}

fn find_app_script(package: &Package) -> Option<&'static str> {
    APP_SCRIPTS.into_iter().find(|expected| package.script_names().any(|name| name == *expected))
}

fn is_storybook(server: &Server<'_>) -> bool {
    server.tool.is_some_and(|tool| tool.name == STORYBOOK)
}

/// Finds the front-end server of a monorepo whose root script starts all of its packages.
fn find_workspace_server(root: &Path) -> Option<Server<'static>> {
    let directory_listings =
        WORKSPACE_DIRECTORIES.iter().filter_map(|directory| fs::read_dir(root.join(directory)).ok());
    let mut directories: Vec<_> = directory_listings.flatten().flatten().map(|entry| entry.path()).collect();
    directories.extend(["client", "frontend", "web"].map(|directory| root.join(directory)));
    directories.sort_by_key(|directory| (!directory.ends_with("web"), directory.ends_with("docs"), directory.clone()));
    directories.iter().find_map(|directory| {
        let package = Package::read(directory).ok()??;
        package
            .detect_server(find_app_script(&package)?, &KNOWN_SERVERS.tools)
            .filter(|server| server.tool.is_some() && !is_storybook(server))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::sys::fs::files;

    fn detect_and_format(scripts: Value, extra_files: &[(&str, &str)]) -> String {
        let root = tempfile::tempdir().unwrap();
        let package = json!({ "scripts": scripts }).to_string();
        for (path, text) in extra_files.iter().chain(&[("package.json", package.as_str())]) {
            files::write_atomic(&root.path().join(path), text.as_bytes()).unwrap();
        }
        let DetectedApp { kind, target: Target::Url(location) | Target::Directory(location), command, .. } =
            DetectedApp::detect_app(root.path()).unwrap();
        format!(
            "{} | {} | {}",
            kind.unwrap_or_default(),
            location.replace("http://localhost", ""),
            command.unwrap_or_default()
        )
    }

    #[test]
    fn port_is_detected_from_the_script_and_nested_scripts() {
        let cases = [
            (json!({ "dev": "vite", "start": "node x.js" }), "Vite | :5173 | npm run dev"),
            (json!({ "dev": "vite --port=4000 --host" }), "Vite | :4000 | npm run dev"),
            (json!({ "dev": "next dev -p ${PORT:-3100}" }), "Next.js | :3100 | npm run dev"),
            (json!({ "start": "cross-env PORT=3006 react-scripts start" }), "Create React App | :3006 | npm run start"),
            (json!({ "start": "vite build && vite preview" }), "Vite | :4173 | npm run start"),
            (json!({ "dev": "concurrently \"node api.js --port 9000\" \"astro dev\"" }), "Astro | :4321 | npm run dev"),
            (
                json!({ "dev": "run-p dev:*", "dev:api": "node a.js", "dev:ui": "vite --port 81" }),
                "Vite | :81 | npm run dev",
            ),
            (json!({ "dev": "npm run serve -- --port 82", "serve": "ng serve" }), "Angular | :82 | npm run dev"),
            (json!({ "dev": "npm run dev" }), " | :3000 | npm run dev"),
            (json!({ "start": "serve -l 5000 dist" }), "serve | :5000 | npm run start"),
            (json!({ "storybook": "storybook dev -p 6007" }), "Storybook | :6007 | npm run storybook -- --ci"),
            (json!({}), " | :3000 | "),
        ];
        for (scripts, expected) in cases {
            assert_eq!(detect_and_format(scripts.clone(), &[]), expected, "{scripts}");
        }
    }

    #[test]
    fn port_is_detected_from_the_tool_config() {
        let detect_vite =
            |config| detect_and_format(json!({ "dev": "vite" }), &[("vite.config.ts", config), ("pnpm-lock.yaml", "")]);
        let nested = "{ preview: { port: 1111 }, server: {\n // port: 2222\n hmr: { port: 3333 }, port: 4444 } }";
        assert_eq!(detect_vite(nested), "Vite | :4444 | pnpm run dev");
        assert_eq!(
            detect_vite("{ server: { port: Number(process.env.PORT) || 8081 } }"),
            "Vite | :8081 | pnpm run dev"
        );
        assert_eq!(
            detect_vite("const port = 8082; export default { server: { port } }"),
            "Vite | :8082 | pnpm run dev"
        );
        assert_eq!(
            detect_vite("{ server: { proxy: { '/api': 'http://localhost:9000' } } }"),
            "Vite | :5173 | pnpm run dev"
        );
        assert_eq!(detect_vite("{ plugins: [basicSsl()] }"), "Vite | https://localhost:5173 | pnpm run dev");
    }

    #[test]
    fn other_project_types_are_detected() {
        let server = [("server.js", "app.listen(process.env.PORT || 4100)")];
        assert_eq!(
            detect_and_format(json!({ "start": "node server.js" }), &server),
            "a Node server | :4100 | npm run start"
        );
        let web = [("apps/web/package.json", r#"{ "scripts": { "dev": "next dev --port 3200" } }"#), ("yarn.lock", "")];
        assert_eq!(detect_and_format(json!({ "dev": "turbo dev" }), &web), "Next.js | :3200 | yarn run dev");
        assert_eq!(
            detect_and_format(json!({ "dev": "vite" }), &[("artisan", "")]),
            "Laravel | :8000 | php artisan serve"
        );
        assert_eq!(detect_and_format(json!({}), &[("public/index.html", "")]), "a static site | public | ");
    }
}
