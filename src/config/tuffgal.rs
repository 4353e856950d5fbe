//! Evaluates `tuffgal.config.ts` with the project's Node and converts it to Retake's config keys.

use std::{
    io,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use miette::{IntoDiagnostic, Result, bail, ensure, miette};
use serde_json::{Map, Value};
use serde_path_to_error::Segment;

use super::{Config, file::ConfigFile, validate};
use crate::{
    diagnostics::{Problem, SerdeMessage},
    sys::{
        fs::{
            TempDirectory, files,
            paths::{make_relative, resolve_symlinks},
        },
        process::CapturedOutput,
        thread,
    },
};

pub(crate) const FILE_NAMES: [&str; 4] =
    ["tuffgal.config.ts", "tuffgal.config.js", "tuffgal.config.mts", "tuffgal.config.mjs"];
/// Tuffgal keys that do not affect captures.
pub(crate) const NON_CAPTURE_KEYS: [&str; 2] = ["storageStatePins", "interactiveMode"];

const SCRIPTS: [(&str, &str); 4] = [
    ("main.mjs", include_str!("../../assets/tuffgal/main.mjs")),
    ("hooks.mjs", include_str!("../../assets/tuffgal/hooks.mjs")),
    ("compilers.mjs", include_str!("../../assets/tuffgal/compilers.mjs")),
    ("tuffgal-stub.mjs", include_str!("../../assets/tuffgal/tuffgal-stub.mjs")),
];
const DEFAULT_PATHS: [(&str, &str); 5] = [
    ("actions", "tuffgal/actions"),
    ("stories", "tuffgal/stories"),
    ("baselines", "tuffgal/baselines"),
    ("report", "tuffgal/report"),
    ("authState", "tuffgal/.auth"),
];
const LOAD_TIMEOUT: Duration = Duration::from_secs(60);
/// The maximum number of lines of Node's output that an error quotes.
const MAX_ERROR_LINES: usize = 12;

/// Whether a config file is a script, rather than TOML.
pub(crate) fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|extension| ["ts", "js", "mts", "mjs"].iter().any(|known| extension == *known))
}

/// A Tuffgal config converted to Retake's format.
pub(crate) struct ImportedConfig {
    pub config: Config,
    /// The same config as the keys of a `retake.toml` in the same directory.
    pub keys: Value,
}

pub(crate) fn import_config(path: &Path) -> Result<ImportedConfig, Problem> {
    let path = &std::path::absolute(path).map_err(|error| Problem::new(path, error))?;
    let to_problem = |error: miette::Report| Problem::new(path, error);
    let mut keys = evaluate_config(path).map_err(to_problem)?;
    make_paths_portable(&mut keys, get_parent_directory(path));
    replace_functions(&mut keys, path).map_err(to_problem)?;
    let (file, ignored_keys) = read_known_keys(&mut keys).map_err(to_problem)?;
    let config = validate::validate_config(file, path).map_err(|error| error.into_problem(path, ""))?;
    Ok(ImportedConfig { config: Config { ignored_keys, ..config }, keys })
}

/// Calls the config's function at the key path `keys`, inheriting stdout and stderr. Returns whether it succeeded.
pub(crate) fn call_config_function(path: &Path, keys: &[String]) -> Result<bool> {
    let (mut command, _script_directory) = build_node_command(&std::path::absolute(path).into_diagnostic()?)?;
    Ok(command.arg("call").args(keys).status().map_err(build_spawn_error)?.success())
}

fn get_parent_directory(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Builds the Node command that loads a config. The returned temporary directory holds its scripts and must outlive it.
fn build_node_command(config_path: &Path) -> Result<(Command, TempDirectory)> {
    files::read_bytes(config_path, files::MAX_SOURCE_BYTES).map_err(|error| miette!("{error}"))?;
    let script_directory = TempDirectory::new(&std::env::temp_dir(), "retake-node-")?;
    for (name, source) in SCRIPTS {
        files::write_atomic(&script_directory.path().join(name), source.as_bytes())?;
    }
    let mut command = Command::new("node");
    command
        .args(["--no-warnings", "--enable-source-maps"])
        .arg(script_directory.path().join(SCRIPTS[0].0))
        .arg(config_path);
    command.current_dir(get_parent_directory(config_path)).stdin(Stdio::null());
    Ok((command, script_directory))
}

fn build_spawn_error(error: io::Error) -> miette::Report {
    miette!("a Tuffgal config needs Node 26 or later, and `node` did not start: {error}")
}

fn evaluate_config(path: &Path) -> Result<Value> {
    let (command, script_directory) = build_node_command(path)?;
    let (output_path, log) = (script_directory.path().join("config.json"), CapturedOutput::new().into_diagnostic()?);
    let mut command = tokio::process::Command::from(command);
    command.arg("read").arg(&output_path).stdout(Stdio::null()).stderr(log.to_stdio().into_diagnostic()?);
    let wait_result =
        thread::block_on(async { tokio::time::timeout(LOAD_TIMEOUT, command.kill_on_drop(true).status()).await });
    let Ok(status) = wait_result.into_diagnostic()? else {
        bail!("the config did not load within {} s", LOAD_TIMEOUT.as_secs());
    };
    let status = status.map_err(build_spawn_error)?;
    if !status.success() || !output_path.exists() {
        let lines = log.read_last_lines(MAX_ERROR_LINES);
        ensure!(!lines.is_empty(), "Node exited ({status}) before the config loaded");
        bail!("the config did not load: {}", lines.iter().map(|line| line.trim()).collect::<Vec<_>>().join(" "));
    }
    let keys: Value = files::read_json(&output_path)?;
    ensure!(keys.is_object(), "its default export must be the config object");
    Ok(keys)
}

/// Adds defaults for omitted directories, and makes absolute paths, such as those built from `__dirname`, relative.
fn make_paths_portable(keys: &mut Value, root: &Path) {
    if keys["paths"].is_null() {
        keys["paths"] = Map::new().into();
    }
    if let Some(paths) = keys["paths"].as_object_mut() {
        for (key, default) in DEFAULT_PATHS {
            paths.entry(key).or_insert_with(|| default.into());
        }
    }
    // Node resolves symbolic links in module paths.
    let root = resolve_symlinks(root);
    let other_pointers = ["/flowInventory".into(), "/devServers/cwd".into()];
    for pointer in DEFAULT_PATHS.iter().map(|(key, _)| format!("/paths/{key}")).chain(other_pointers) {
        if let Some(Value::String(path)) = keys.pointer_mut(&pointer)
            && Path::new(path).is_absolute()
        {
            *path = make_relative(&root, Path::new(path)).to_string_lossy().into_owned();
        }
    }
}

/// Replaces each database function with a shell command that calls it.
fn replace_functions(keys: &mut Value, path: &Path) -> Result<()> {
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    let replace_function = |value: &mut Value, keys: &[&str]| {
        ensure!(*value == Value::Bool(true), "`{}` must be a function", keys.join("."));
        *value = format!("\"$RETAKE\" call {} {}", shell_words::quote(&file_name), shell_words::join(keys)).into();
        Ok(())
    };
    if let Some(reset) = keys.pointer_mut("/database/reset") {
        replace_function(reset, &["database", "reset"])?;
    }
    for (name, fixture) in keys.pointer_mut("/database/fixtures").and_then(Value::as_object_mut).into_iter().flatten() {
        replace_function(fixture, &["database", "fixtures", name])?;
    }
    Ok(())
}

/// Deserializes `keys`, removing unknown keys and returning their paths. Tuffgal accepts them, so they are no error.
fn read_known_keys(keys: &mut Value) -> Result<(ConfigFile, Vec<String>)> {
    let mut ignored_keys = Vec::new();
    loop {
        let error = match serde_path_to_error::deserialize(&*keys) {
            Ok(file) => return Ok((file, ignored_keys)),
            Err(error) => error,
        };
        let message = error.inner().to_string();
        let segments: Vec<_> = error.path().iter().collect();
        let is_removed = message.starts_with("unknown field") && remove_key(keys, &segments).is_some();
        ensure!(is_removed, "`{}`: {}", error.path(), SerdeMessage::new(&message).message);
        ignored_keys.push(error.path().to_string());
    }
}

fn remove_key(value: &mut Value, path: &[&Segment]) -> Option<Value> {
    match path {
        [Segment::Map { key }] => value.as_object_mut()?.shift_remove(key),
        [Segment::Map { key }, rest @ ..] => remove_key(value.get_mut(key)?, rest),
        [Segment::Seq { index }, rest @ ..] => remove_key(value.get_mut(index)?, rest),
        _ => None,
    }
}
