//! Queries a project's git repository. Path arguments and results are absolute.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fmt,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use miette::{Result, ensure, miette};

use super::fs::paths::join_normalized;
use crate::diagnostics::sanitize_line;

/// A commit's full SHA. Only these are passed to other git commands, so a user's ref is never parsed as an
/// option or a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Commit(String);

impl Commit {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A git working tree.
#[derive(Debug, Clone)]
pub(crate) struct Repository {
    root: PathBuf,
}

impl Repository {
    /// Returns the repository that contains `directory`.
    pub(crate) fn discover(directory: &Path) -> Result<Self> {
        let root = run_git(directory, ["rev-parse", "--show-toplevel"])
            .map_err(|error| miette!("cannot find the git repository of {}: {error}", directory.display()))?;
        Ok(Self { root: OsStr::from_bytes(root.strip_suffix(b"\n").unwrap_or(&root)).into() })
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// Returns the checked-out commit, or `None` if there are no commits yet.
    pub(crate) fn resolve_head(&self) -> Option<Commit> {
        self.resolve_commit("HEAD").ok()
    }

    /// Resolves a branch, tag, SHA or expression such as `HEAD~2` to a commit.
    pub(crate) fn resolve_commit(&self, reference: &str) -> Result<Commit> {
        let revision = format!("{reference}^{{commit}}");
        let commit = self.query_commit(["rev-parse", "--verify", "--quiet", "--end-of-options", &revision]);
        commit.ok_or_else(|| {
            let help = "specify a branch, tag or commit; a shallow clone may need `git fetch` first";
            miette!(help = help, "git cannot resolve `{}` to a commit", sanitize_line(reference))
        })
    }

    /// Returns every file that differs between `commit` and the working tree, including untracked files that are not
    /// ignored. A renamed file is listed under both names, and a submodule as its directory.
    pub(crate) fn list_changed_files(&self, commit: &Commit) -> Result<BTreeSet<PathBuf>> {
        let diff_arguments =
            ["diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", commit.as_str(), "--"];
        let mut changed_files = self.query_paths(diff_arguments)?;
        changed_files.extend(self.query_paths(["ls-files", "-z", "--others", "--exclude-standard"])?);
        Ok(changed_files)
    }

    /// Returns the files in `commit` at or under `path`.
    pub(crate) fn list_committed_files(&self, commit: &Commit, path: &Path) -> Result<BTreeSet<PathBuf>> {
        let Ok(relative_path) = path.strip_prefix(&self.root) else { return Ok(BTreeSet::new()) };
        let arguments = ["ls-tree", "-r", "-z", "--name-only", commit.as_str(), "--"].map(OsStr::new);
        self.query_paths(arguments.into_iter().chain([Path::new(".").join(relative_path).as_os_str()]))
    }

    /// Returns the untracked files under `path` that git ignores.
    pub(crate) fn list_ignored_files(&self, path: &Path) -> Result<BTreeSet<PathBuf>> {
        let options = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"];
        self.query_paths(options.map(OsStr::new).into_iter().chain([path.as_os_str()]))
    }

    /// Checks out the files in `commit` at or under `path` into `output_directory`, including Git LFS content
    /// and the targets of symbolic links. Returns the directory that corresponds to the repository root.
    pub(crate) fn export_files(&self, commit: &Commit, path: &Path, output_directory: &Path) -> Result<PathBuf> {
        /// Keeps a command line within the system's limit.
        const MAX_FILES_PER_COMMAND: usize = 400;
        let (index_file, export_root) = (output_directory.join("index"), output_directory.join("tree"));
        let run_with_index = |arguments: &[&OsStr]| {
            read_stdout(build_git_command(&self.root).env("GIT_INDEX_FILE", &index_file).args(arguments))
        };
        run_with_index(&["read-tree", commit.as_str()].map(OsStr::new))?;
        let mut prefix = OsStr::new("--prefix=").to_owned();
        prefix.push(export_root.join(""));
        let (mut pending_paths, mut exported_files) = (vec![path.to_owned()], BTreeSet::new());
        while let Some(path) = pending_paths.pop() {
            let new_files = self
                .list_committed_files(commit, &path)?
                .into_iter()
                .filter(|file| exported_files.insert(file.clone()));
            let files: Vec<_> =
                new_files.filter_map(|file| Some(file.strip_prefix(&self.root).ok()?.as_os_str().to_owned())).collect();
            for files in files.chunks(MAX_FILES_PER_COMMAND) {
                let options = ["checkout-index".as_ref(), "--force".as_ref(), &*prefix, "--".as_ref()];
                run_with_index(&options.into_iter().chain(files.iter().map(|file| &**file)).collect::<Vec<_>>())?;
            }
            for file in files {
                let Ok(link_path) = export_root.join(&file).read_link() else { continue };
                let target = join_normalized(&self.root.join(&file).with_file_name(""), &link_path);
                ensure!(
                    link_path.is_relative() && target.starts_with(&self.root),
                    "{} is a symbolic link to a path outside the repository",
                    file.display()
                );
                pending_paths.push(target);
            }
        }
        Ok(export_root)
    }

    fn query_commit<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Option<Commit> {
        let sha = String::from_utf8(run_git(&self.root, arguments).ok()?).ok()?.trim().to_owned();
        // `rev-parse` prints `^SHA` for `^main`.
        sha.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(Commit(sha))
    }

    fn query_paths(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<BTreeSet<PathBuf>> {
        let stdout = run_git(&self.root, arguments)?;
        let names = stdout.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        Ok(names.map(|name| self.root.join(OsStr::from_bytes(name))).collect())
    }
}

fn run_git(directory: &Path, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Vec<u8>> {
    read_stdout(build_git_command(directory).args(arguments))
}

fn build_git_command(directory: &Path) -> Command {
    let mut command = Command::new("git");
    // Taking the index lock would make the user's concurrent git commands fail.
    command.args(["--no-optional-locks", "--literal-pathspecs"]).current_dir(directory).stdin(Stdio::null());
    command
}

fn read_stdout(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().map_err(|error| miette!("cannot run git: {error}"))?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(miette!("git failed: {}", sanitize_line(String::from_utf8_lossy(&output.stderr).trim())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::fs::files;

    fn create_repository(paths: &[&str]) -> (tempfile::TempDir, Repository) {
        let directory = tempfile::tempdir().unwrap();
        paths.iter().for_each(|path| files::write_atomic(&directory.path().join(path), path.as_bytes()).unwrap());
        run_git(directory.path(), ["init", "-q"]).unwrap();
        let repository = Repository::discover(directory.path()).unwrap();
        assert_eq!(repository.resolve_head(), None);
        run_git(directory.path(), ["add", "."]).unwrap();
        run_git(directory.path(), ["-c", "user.name=t", "-c", "user.email=t@example.test", "commit", "-qm", "first"])
            .unwrap();
        (directory, repository)
    }

    #[test]
    fn changes_include_uncommitted_untracked_and_both_names_of_a_rename() {
        let (_directory, repository) = create_repository(&["a b/é.css", "old.js", "same.js"]);
        let to_absolute = |name: &str| repository.root().join(name);
        run_git(repository.root(), ["mv", "old.js", "new.js"]).unwrap();
        for (name, text) in [("a b/é.css", "x"), (".gitignore", "*.log"), ("out.log", "")] {
            files::write_atomic(&to_absolute(name), text.as_bytes()).unwrap();
        }
        let changed_files = repository.list_changed_files(&repository.resolve_head().unwrap()).unwrap();
        assert_eq!(changed_files, [".gitignore", "a b/é.css", "new.js", "old.js"].map(to_absolute).into());
    }

    #[test]
    fn files_are_listed_at_a_commit() {
        let (_directory, repository) = create_repository(&["[id]/a.txt", "[id]/deep/b.txt", "i/c.txt"]);
        let (head, to_absolute) = (repository.resolve_head().unwrap(), |name: &str| repository.root().join(name));
        assert_eq!(
            repository.list_committed_files(&head, &to_absolute("[id]")).unwrap(),
            ["[id]/a.txt", "[id]/deep/b.txt"].map(to_absolute).into()
        );
        assert_eq!(repository.list_committed_files(&head, repository.root()).unwrap().len(), 3);
    }

    #[test]
    fn ref_is_not_parsed_as_option_range_or_path() {
        let (_directory, repository) = create_repository(&["a.txt"]);
        for reference in ["--all", "-h", "^HEAD", "HEAD..HEAD", "a.txt", ""] {
            assert!(repository.resolve_commit(reference).is_err(), "{reference}");
        }
    }
}
