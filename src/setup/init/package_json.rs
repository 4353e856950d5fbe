//! Parses a `package.json` to find which servers its scripts start, and on which ports.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use regex::{Regex, regex};
use serde::Deserialize;

use crate::sys::fs::files;

const SCRIPT_RUNNERS: [&str; 9] =
    ["npm", "pnpm", "yarn", "bun", "run-p", "run-s", "npm-run-all", "concurrently", "--run"];
const LOCKFILES: [(&str, &str); 5] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("package-lock.json", "npm"),
];
const CONFIG_EXTENSIONS: [&str; 6] = ["ts", "js", "mts", "mjs", "cjs", "json"];

/// A program that serves an app.
#[derive(Debug, Deserialize)]
pub(crate) struct Tool {
    pub name: String,
    command: String,
    port: u16,
    config: Option<String>,
    section: Option<String>,
    /// Whether `PORT` in a `.env` file overrides its port.
    #[serde(default)]
    reads_env: bool,
}

/// The server that a script starts.
#[derive(Debug)]
pub(crate) struct Server<'a> {
    pub tool: Option<&'a Tool>,
    pub port: u16,
    pub https: bool,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Package {
    #[serde(default)]
    scripts: BTreeMap<String, String>,
    package_manager: Option<String>,
    #[serde(skip)]
    directory: PathBuf,
}

impl Package {
    pub(crate) fn read(directory: &Path) -> Result<Option<Self>, files::FileError> {
        let package: Option<Self> = files::ignore_not_found(files::read_json(&directory.join("package.json")))?;
        Ok(package.map(|package| Self { directory: directory.to_owned(), ..package }))
    }

    pub(crate) fn script_names(&self) -> impl Iterator<Item = &str> {
        self.scripts.keys().map(String::as_str)
    }

    /// Returns the package manager command that runs `script` with the extra `arguments`.
    pub(crate) fn format_run_command(&self, script: &str, arguments: &str) -> String {
        let declared_manager =
            self.package_manager.as_deref().and_then(|declared_manager| declared_manager.split('@').next());
        let declared_manager = declared_manager
            .filter(|declared_manager| LOCKFILES.iter().any(|(_, manager)| manager == declared_manager));
        let find_lockfile = |directory: &Path| LOCKFILES.iter().find(|(file, _)| directory.join(file).exists());
        let manager =
            declared_manager.or_else(|| Some(self.directory.ancestors().find_map(find_lockfile)?.1)).unwrap_or("npm");
        let separator = if manager == "npm" && !arguments.is_empty() { " --" } else { "" };
        format!("{manager} run {}{separator} {arguments}", shell_words::quote(script)).trim_end().into()
    }

    pub(crate) fn detect_server<'a>(&self, script: &str, tools: &'a [Tool]) -> Option<Server<'a>> {
        let commands = self.expand_script(script, &mut Vec::new());
        let tool_match = tools
            .iter()
            .find_map(|tool| Some((tool, commands.iter().find(|line| self.is_tool_invocation(line, tool))?)));
        let Some((tool, line)) = tool_match else {
            let port = commands.iter().find_map(|line| find_port_in_command(line)).or_else(|| self.find_port_in_env());
            let port = port.or_else(|| commands.iter().find_map(|line| self.find_port_in_source(line)))?;
            return Some(Server { tool: None, port, https: false });
        };
        let config =
            tool.config.iter().flat_map(|stem| CONFIG_EXTENSIONS.map(|extension| format!("{stem}.{extension}")));
        let config = config.filter_map(|file| self.read_source(&file)).next().unwrap_or_default();
        let port = find_port_in_command(line).or_else(|| find_port_in_config(&config, tool.section.as_deref()));
        let port = port.or_else(|| self.find_port_in_env().filter(|_| tool.reads_env)).unwrap_or(tool.port);
        let https = regex!(r"--(experimental-)?https\b|--ssl\b").is_match(line)
            || regex!(r"\b(basicSsl|mkcert)\(|\bhttps\s*:\s*(true|\{)").is_match(&config);
        Some(Server { tool: Some(tool), port, https })
    }

    /// Returns the simple commands of `script`, and recursively those of the scripts that it runs.
    fn expand_script<'a>(&'a self, script: &str, visited_scripts: &mut Vec<&'a str>) -> Vec<String> {
        let Some((name, text)) = self.scripts.get_key_value(script).filter(|_| !visited_scripts.contains(&script))
        else {
            return Vec::new();
        };
        visited_scripts.push(name);
        let mut commands = Vec::new();
        for line in
            text.split(['&', ';', '|', '"', '\'']).filter(|line| !split_tokens(line).any(|token| token == "build"))
        {
            commands.push(line.to_owned());
            if !split_tokens(line).any(|token| SCRIPT_RUNNERS.contains(&token.split(':').next().unwrap_or(token))) {
                continue;
            }
            let forwarded_arguments =
                line.split_once(" -- ").map_or("", |(_, forwarded_arguments)| forwarded_arguments);
            for token in split_tokens(line).map(|token| token.trim_start_matches("pnpm:").trim_start_matches("npm:")) {
                let matches_token =
                    |name: &&str| token.strip_suffix('*').map_or(*name == token, |prefix| name.starts_with(prefix));
                for nested in self.script_names().filter(matches_token) {
                    commands.extend(
                        self.expand_script(nested, visited_scripts)
                            .iter()
                            .map(|nested| format!("{nested} {forwarded_arguments}")),
                    );
                }
            }
        }
        commands
    }

    fn is_tool_invocation(&self, line: &str, tool: &Tool) -> bool {
        let tokens: Vec<_> = split_tokens(line).map(|token| token.rsplit('/').next().unwrap_or(token)).collect();
        let expected_tokens: Vec<_> = split_tokens(&tool.command).collect();
        // In `npm run serve` and `nx serve`, `serve` is a task name, not a program.
        let is_task = |index: usize| {
            index > 0
                && !tokens[index - 1].contains('=')
                && !["npx", "exec", "--", "node", "bunx"].contains(&tokens[index - 1])
                && (expected_tokens == ["serve"]
                    || self.scripts.contains_key(expected_tokens[0]) && expected_tokens.len() == 1)
        };
        tokens
            .windows(expected_tokens.len())
            .enumerate()
            .any(|(index, window)| window == expected_tokens && !is_task(index))
    }

    /// Reads `file` from the package directory and strips its line comments.
    fn read_source(&self, file: &str) -> Option<String> {
        let text = files::read_text(&self.directory.join(file), files::MAX_SOURCE_BYTES).ok()?;
        Some(regex!(r"(?m)(^|\s)//.*$").replace_all(&text, "").into_owned())
    }

    fn find_port_in_env(&self) -> Option<u16> {
        let mut env_files = [".env.development.local", ".env.local", ".env.development", ".env"].into_iter();
        env_files.find_map(|file| {
            capture_port(regex!(r#"(?m)^(?:export )?PORT\s*=\s*["']?(\d+)"#), &self.read_source(file)?)
        })
    }

    /// Finds the port in the source file of a command such as `node server.js`.
    fn find_port_in_source(&self, line: &str) -> Option<u16> {
        let mut source_files = split_tokens(line).filter(|token| token.ends_with("js") || token.ends_with("ts"));
        source_files.find_map(|file| {
            capture_port(regex!(r"(?i)(?:\blisten\(|port\b\s*[=:])[^;\n]*?\b(\d{4,5})\b"), &self.read_source(file)?)
        })
    }
}

fn split_tokens(line: &str) -> impl Iterator<Item = &str> {
    line.split_whitespace()
}

fn capture_port(pattern: &Regex, text: &str) -> Option<u16> {
    pattern.captures(text)?[1].parse().ok().filter(|port| *port > 0)
}

fn find_port_in_command(line: &str) -> Option<u16> {
    capture_port(regex!(r"(?:^|\s)(?:--port|--listen|-p|-l|PORT)[= ]*(?:\$\{\w+:?[-=])?(\d+)(?:[\s}]|$)"), line)
}

fn find_port_in_config(config: &str, section: Option<&str>) -> Option<u16> {
    let settings =
        section.map_or_else(|| Some(config.to_owned()), |section| extract_top_level_text(config, section))?;
    let find_port_variable = || capture_port(regex!(r"(?i)\b(?:const|let)\s+\w*port\b[^;\n]*?\b(\d{2,5})\b"), config);
    capture_port(regex!(r#"\bport["']?\s*:[^,\n]*?\b(\d{2,5})\b"#), &settings)
        .or_else(|| regex!(r"\bport\b").is_match(&settings).then(find_port_variable)?)
}

/// Returns the text of the object under `key`, excluding nested objects such as `hmr` and `proxy`.
fn extract_top_level_text(config: &str, key: &str) -> Option<String> {
    let start = Regex::new(&format!(r#"\b{key}["']?\s*:\s*\{{"#)).ok()?.find(config)?.end();
    let chars_with_depth = config[start..].chars().scan(1, |depth, c| {
        *depth += i32::from(c == '{') - i32::from(c == '}');
        (*depth > 0).then_some((*depth, c))
    });
    Some(chars_with_depth.filter(|(depth, _)| *depth == 1).map(|(_, c)| c).collect())
}
