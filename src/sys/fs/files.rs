//! Reads and writes entire files, with errors that include the path.

use std::{
    fs::{self, File, Permissions},
    io::{self, Read, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use serde::de::DeserializeOwned;

use super::format_version::find_format_version;

/// The maximum size of a story, action or config file.
pub(crate) const MAX_SOURCE_BYTES: u64 = 16 << 20;
/// The maximum size of an image, snapshot or `results.json`.
pub(crate) const MAX_DATA_BYTES: u64 = 256 << 20;
/// The start of a Git LFS pointer file, whose content has not been fetched.
pub(crate) const LFS_POINTER_PREFIX: &str = "version https://git-lfs";

#[derive(Debug, thiserror::Error, miette::Diagnostic)]
#[error("cannot {operation} {}: {cause}", path.display())]
pub struct FileError {
    operation: &'static str,
    pub path: PathBuf,
    pub cause: io::Error,
}

/// Adds the operation and the path to an I/O error.
pub trait PathContext<T> {
    fn with_path(self, operation: &'static str, path: &Path) -> Result<T, FileError>;
}

impl<T> PathContext<T> for io::Result<T> {
    fn with_path(self, operation: &'static str, path: &Path) -> Result<T, FileError> {
        self.map_err(|cause| FileError { operation, path: path.to_owned(), cause })
    }
}

/// Converts a `NotFound` error into `None`.
pub(crate) fn ignore_not_found<T>(result: Result<T, FileError>) -> Result<Option<T>, FileError> {
    match result {
        Err(error) if error.cause.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Reads a regular file. Fails if it is larger than `max_bytes`.
pub(crate) fn read_bytes(path: &Path, max_bytes: u64) -> Result<Vec<u8>, FileError> {
    let try_read = || {
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        if metadata.len() > max_bytes {
            return Err(build_size_limit_error(max_bytes));
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        File::open(path)?.take(max_bytes).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    try_read().with_path("read", path)
}

pub(crate) fn build_size_limit_error(max_bytes: u64) -> io::Error {
    io::Error::other(format!("it is larger than the limit of {} MiB", max_bytes >> 20))
}

/// Reads a text file as UTF-8, or in the encoding that its byte-order mark specifies.
pub fn read_text(path: &Path, max_bytes: u64) -> Result<String, FileError> {
    let bytes = read_bytes(path, max_bytes)?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(io::Error::other("it is not valid UTF-8; save it as UTF-8")).with_path("read", path),
    }
}

/// Reads a machine-generated JSON file.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, FileError> {
    parse_json(&read_text(path, MAX_DATA_BYTES)?).with_path("read", path)
}

/// Reads one of Retake's JSON files, whose format version must be at most `max_version`. The version is read first,
/// since a later format could appear corrupt, or parse as an earlier one with a different meaning.
pub(crate) fn read_versioned<T: DeserializeOwned>(path: &Path, max_version: u32) -> Result<T, FileError> {
    let text = read_text(path, MAX_DATA_BYTES)?;
    let result = match find_format_version(&text) {
        Some(version) if version > max_version => {
            Err(io::Error::other(format!("a newer Retake wrote it, in format version {version}; upgrade to use it")))
        }
        _ => parse_json(&text),
    };
    result.with_path("read", path)
}

fn parse_json<T: DeserializeOwned>(text: &str) -> io::Result<T> {
    serde_json::from_str(text).or_else(|error| {
        reject_git_artifacts(text)?;
        Err(io::Error::other(describe_json_error(&error)))
    })
}

/// Describes `error` from parsing machine-generated JSON.
pub(crate) fn describe_json_error(error: &serde_json::Error) -> String {
    format!("it is {} ({error})", if error.is_eof() { "truncated" } else { "corrupt" })
}

/// Fails if `text` has merge-conflict markers or is a Git LFS pointer.
pub(crate) fn reject_git_artifacts(text: &str) -> io::Result<()> {
    let message = match text.lines().position(|line| line.starts_with("<<<<<<<")) {
        Some(line_index) => format!("it has merge-conflict markers at line {}; resolve the conflict", line_index + 1),
        None if text.starts_with(LFS_POINTER_PREFIX) => "it is a Git LFS pointer; run `git lfs pull`".into(),
        None => return Ok(()),
    };
    Err(io::Error::other(message))
}

/// Serializes `items` as JSON Lines.
pub(crate) fn to_json_lines<T: serde::Serialize>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| serde_json::to_string(&item).expect("items are serializable") + "\n").collect()
}

/// Writes a file non-atomically, for a `path` that has no readers yet. If `should_sync`, flushes it to disk.
pub(crate) fn create_file(path: &Path, bytes: &[u8], should_sync: bool) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let mut file = File::create(path)?;
    file.write_all(bytes)?;
    if should_sync { file.sync_data() } else { Ok(()) }
}

/// Replaces a file atomically, so that a reader sees either the old or the new contents.
pub fn write_atomic(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    replace_file(path, bytes, 0o666, false)
}

/// Like [`write_atomic`], but flushes the contents to disk before it returns.
pub(crate) fn write_durable(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    replace_file(path, bytes, 0o666, true)
}

/// Like [`write_atomic`], for a file that only its owner may read.
pub(crate) fn write_private(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    replace_file(path, bytes, 0o600, false)
}

/// The name prefix of files that are still being written.
pub(crate) const TEMPORARY_PREFIX: &str = ".retake-tmp-";

fn replace_file(path: &Path, bytes: &[u8], mode: u32, should_sync: bool) -> Result<(), FileError> {
    let try_write = || {
        let directory = path.parent().filter(|directory| !directory.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(directory)?;
        let mut file = tempfile::Builder::new()
            .prefix(TEMPORARY_PREFIX)
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(directory)?;
        file.write_all(bytes)?;
        if should_sync {
            file.as_file().sync_data()?;
        }
        file.persist(path)?;
        Ok(())
    };
    try_write().with_path("write", path)
}

/// Removes a file, if it exists.
pub fn remove_file(path: &Path) -> Result<(), FileError> {
    ignore_not_found(fs::remove_file(path).with_path("remove", path)).map(drop)
}

/// Removes a directory recursively, if it exists.
pub fn remove_directory(path: &Path) -> Result<(), FileError> {
    ignore_not_found(fs::remove_dir_all(path).with_path("remove", path)).map(drop)
}

const IGNORE_FILE: &str = ".gitignore";
const IGNORE_ALL: &str = "*";

/// Creates a directory with a `.gitignore` that ignores all of its contents.
pub(crate) fn create_ignored_directory(path: &Path) -> Result<(), FileError> {
    add_gitignore_pattern(path, IGNORE_ALL)
}

/// Whether [`create_ignored_directory`] created `path`.
pub(crate) fn is_ignored_directory(path: &Path) -> bool {
    read_text(&path.join(IGNORE_FILE), MAX_SOURCE_BYTES).is_ok_and(|rules| rules.trim() == IGNORE_ALL)
}

/// Adds `pattern` to the `.gitignore` in `directory`, unless that already has it or ignores everything.
pub(crate) fn add_gitignore_pattern(directory: &Path, pattern: &str) -> Result<(), FileError> {
    let path = directory.join(IGNORE_FILE);
    let rules = ignore_not_found(read_text(&path, MAX_SOURCE_BYTES))?.unwrap_or_default();
    if rules.lines().any(|rule| rule == pattern || rule == IGNORE_ALL) {
        return Ok(());
    }
    write_atomic(&path, rules.lines().chain([pattern]).flat_map(|rule| [rule, "\n"]).collect::<String>().as_bytes())
}

/// Whether a directory is empty or does not exist.
pub(crate) fn is_empty_directory(path: &Path) -> bool {
    fs::read_dir(path).into_iter().flatten().next().is_none()
}

/// Makes a file executable for all users.
pub(crate) fn make_executable(path: &Path) -> Result<(), FileError> {
    fs::set_permissions(path, Permissions::from_mode(0o755)).with_path("write", path)
}
