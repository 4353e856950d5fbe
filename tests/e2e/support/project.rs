//! A project in a temporary directory, with helpers that run the real binary in it.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs::{self, File},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::LazyLock,
};

use serde_json::{Value, json};

use super::{command_output::CommandOutput, results::Results};

pub const RETAKE_BINARY: &str = env!("CARGO_BIN_EXE_retake");
/// A config line for tests that do not depend on the viewport's size. Small images are faster to process.
pub const SMALL_BREAKPOINT: &str = "breakpoints = [{ name = 'small', width = 200, height = 100 }]";

/// Identifies a run of `cargo test`, whose tests share one process.
static PROCESS_RUN_ID: LazyLock<String> = LazyLock::new(|| jiff::Timestamp::now().to_string());

/// Resolves `path` against the root of Retake's own repository.
pub fn get_repository_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn list_files_under(root: &Path) -> Vec<String> {
    let entries = ignore::WalkBuilder::new(root).standard_filters(false).build().flatten();
    let files = entries.filter(|entry| entry.path().is_file());
    let mut files: Vec<_> = files.map(|file| file.path().strip_prefix(root).unwrap().display().to_string()).collect();
    files.sort();
    files
}

/// Copies the contents of `source` into `destination`, which is created if it does not exist.
fn copy_tree(source: &Path, destination: &Path) {
    fs::create_dir_all(destination).unwrap();
    CommandOutput::from_command(Command::new("cp").arg("-R").arg(source.join(".")).arg(destination))
        .assert_exit_code(0);
}

pub struct Project {
    directory: tempfile::TempDir,
}

impl Project {
    /// Creates a project with no files.
    pub fn empty() -> Self {
        Self { directory: tempfile::Builder::new().prefix("retake-test-").tempdir().unwrap() }
    }

    /// Creates a project whose `retake.toml` contains `config`.
    pub fn with_config(config: &str) -> Self {
        let project = Self::empty();
        project.write_file("retake.toml", config);
        project
    }

    /// Creates a project that serves its `site` directory. `extra_config` is appended to `retake.toml`.
    pub fn with_static_site(extra_config: &str) -> Self {
        let project = Self::with_config(&format!("serve = \"site\"\n{extra_config}\n"));
        fs::create_dir(project.resolve_path("site")).unwrap();
        project
    }

    /// Returns a copy of the project that `build` creates. `build` is called once per test run for each `cache_key`,
    /// although every test has its own process. Absolute paths in the copy refer to a directory that no longer exists.
    pub fn from_cache(cache_key: &str, build: impl FnOnce() -> Self) -> Self {
        let cache_directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("projects").join(cache_key);
        let [lock_path, run_id_path, cached_root] = ["lock", "run-id", "root"].map(|name| cache_directory.join(name));
        fs::create_dir_all(&cache_directory).unwrap();
        let lock_file = File::create(lock_path).unwrap();
        lock_file.lock().unwrap();
        let run_id = std::env::var("NEXTEST_RUN_ID").unwrap_or_else(|_| PROCESS_RUN_ID.clone());
        if !fs::read_to_string(&run_id_path).is_ok_and(|cached_run_id| cached_run_id == run_id) {
            let _ = (fs::remove_file(&run_id_path), fs::remove_dir_all(&cached_root));
            copy_tree(build().root(), &cached_root);
            fs::write(run_id_path, run_id).unwrap();
        }
        let project = Self::empty();
        copy_tree(&cached_root, project.root());
        project
    }

    pub fn root(&self) -> &Path {
        self.directory.path()
    }

    pub fn resolve_path(&self, path: &str) -> PathBuf {
        self.root().join(path)
    }

    pub fn write_file(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.resolve_path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub fn read_file(&self, path: &str) -> Vec<u8> {
        fs::read(self.resolve_path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn read_text(&self, path: &str) -> String {
        String::from_utf8(self.read_file(path)).unwrap()
    }

    pub fn has_path(&self, path: &str) -> bool {
        self.resolve_path(path).exists()
    }

    pub fn remove_file(&self, path: &str) -> &Self {
        fs::remove_file(self.resolve_path(path)).unwrap_or_else(|error| panic!("{path}: {error}"));
        self
    }

    pub fn remove_directory(&self, path: &str) -> &Self {
        fs::remove_dir_all(self.resolve_path(path)).unwrap_or_else(|error| panic!("{path}: {error}"));
        self
    }

    pub fn rename_path(&self, from: &str, to: &str) -> &Self {
        fs::rename(self.resolve_path(from), self.resolve_path(to)).unwrap_or_else(|error| panic!("{from}: {error}"));
        self
    }

    /// Replaces every `from` with `to` in the file at `path`. Panics if the file does not contain `from`.
    pub fn replace_in_file(&self, path: &str, from: &str, to: &str) -> &Self {
        let text = self.read_text(path);
        assert!(text.contains(from), "{path} does not contain {from}");
        self.write_file(path, text.replace(from, to))
    }

    /// Lists the files under `directory` recursively, as sorted paths relative to it.
    pub fn list_files(&self, directory: &str) -> Vec<String> {
        list_files_under(&self.resolve_path(directory))
    }

    /// Maps each path from [`Self::list_files`] to the file's contents.
    pub fn read_files(&self, directory: &str) -> BTreeMap<String, Vec<u8>> {
        let read_entry = |file: String| (file.clone(), fs::read(self.resolve_path(directory).join(file)).unwrap());
        self.list_files(directory).into_iter().map(read_entry).collect()
    }

    /// Copies the files under `source` into the project directory `destination`.
    pub fn copy_directory(&self, source: &Path, destination: &str) -> &Self {
        for file in list_files_under(source) {
            self.write_file(Path::new(destination).join(&file).to_str().unwrap(), fs::read(source.join(file)).unwrap());
        }
        self
    }

    /// Links `node_modules` to the packages that are installed for the tests.
    pub fn link_node_modules(&self) -> &Self {
        let node_modules = get_repository_path("node_modules");
        assert!(node_modules.exists(), "{} does not exist; run `scripts/test`", node_modules.display());
        symlink(node_modules, self.resolve_path("node_modules")).unwrap();
        self
    }

    /// Writes a shell script that runs `setup_command` and then `exec`s the real browser. Returns its path.
    pub fn write_browser_wrapper(&self, setup_command: &str) -> PathBuf {
        let browser_path = retake::browser::find_executable(false).unwrap();
        let path = self
            .write_file("browser.sh", format!("#!/bin/sh\n{setup_command}\nexec '{}' \"$@\"\n", browser_path.display()))
            .resolve_path("browser.sh");
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// Writes an action file. `fields` contains every key except the action's name.
    pub fn write_action(&self, name: &str, mut fields: Value) -> &Self {
        fields["action"] = name.into();
        self.write_file(&format!("retake/actions/{name}.json"), format!("{fields:#}"))
    }

    /// Writes a story file that calls `actions`. `fields` adds or overrides keys.
    pub fn write_story(&self, name: &str, actions: &[&str], fields: Value) -> &Self {
        let mut story = json!({ "story": name, "actions": actions.iter().map(|action| json!({ "action": action })).collect::<Value>() });
        story.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.write_file(&format!("retake/stories/{name}.json"), format!("{story:#}"))
    }

    /// Writes `site/NAME.html`, an action `open-NAME` that navigates to it, and a story `NAME`.
    pub fn write_page(&self, name: &str, html: &str) -> &Self {
        self.write_file(&format!("site/{name}.html"), format!("<!doctype html><meta charset=utf-8>{html}"));
        self.write_action(
            &format!("open-{name}"),
            json!({ "steps": [{ "kind": "navigate", "path": format!("/{name}.html") }] }),
        );
        self.write_story(name, &[&format!("open-{name}")], json!({}))
    }

    /// Writes the page and story `login`. The story produces the label `logged-in`.
    pub fn write_login_page(&self, html: &str) -> &Self {
        self.write_page("login", html).write_story("login", &["open-login"], json!({ "produces": ["logged-in"] }))
    }

    pub fn run_git(&self, args: &[&str]) -> &Self {
        self.get_git_output(args);
        self
    }

    /// Runs git, asserts that it succeeds, and returns its stdout.
    pub fn get_git_output(&self, args: &[&str]) -> String {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test", "-c", "commit.gpgsign=false"];
        CommandOutput::from_command(Command::new("git").args(identity).args(args).current_dir(self.root()))
            .assert_exit_code(0)
            .stdout
    }

    /// Commits every file that git does not ignore.
    pub fn commit_all(&self) -> &Self {
        self.run_git(&["add", "-A"]).run_git(&["commit", "-qm", "Save"])
    }

    /// Builds a `retake` command that runs in the project root, without the CI environment variables.
    pub fn build_command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(RETAKE_BINARY);
        command.args(args).current_dir(self.root()).stdin(Stdio::null());
        for name in ["CI", "GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY"] {
            command.env_remove(name);
        }
        command
    }

    pub fn run_retake(&self, args: &[&str]) -> CommandOutput {
        CommandOutput::from_command(&mut self.build_command(args))
    }

    pub fn run_retake_with_env(&self, name: &str, value: impl AsRef<OsStr>, args: &[&str]) -> CommandOutput {
        CommandOutput::from_command(self.build_command(args).env(name, value))
    }

    /// Runs the binary in a shell, after the shell command `limits`, such as `ulimit -d 1000`.
    pub fn run_retake_with_limits(&self, limits: &str, args: &[&str]) -> CommandOutput {
        let script = format!("{limits}; exec \"$0\" \"$@\"");
        CommandOutput::from_command(
            Command::new("sh").args(["-c", &script, RETAKE_BINARY]).args(args).current_dir(self.root()),
        )
    }

    /// Runs `retake run --ci`, asserts exit code 0, and returns the parsed `results.json`.
    pub fn run_ci(&self) -> Results {
        self.run_retake(&["run", "--ci"]).assert_exit_code(0);
        self.read_results()
    }

    pub fn read_results(&self) -> Results {
        self.read_results_in("retake/report")
    }

    pub fn read_results_in(&self, report_directory: &str) -> Results {
        Results(serde_json::from_slice(&self.read_file(&format!("{report_directory}/results.json"))).unwrap())
    }
}
