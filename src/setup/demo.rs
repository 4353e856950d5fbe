//! Writes the built-in demo project, and applies the edits that change its captures.

use std::{
    fs,
    path::{Path, PathBuf},
};

use include_dir::{Dir, include_dir};
use miette::{IntoDiagnostic, Result, ensure};
use serde::Deserialize;

use crate::sys::fs::files::{self, PathContext};

static PROJECT_FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/assets/demo/project");
/// A story that is added with the edits, and therefore has no baseline.
static ADDED_FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/assets/demo/added");
const EDITS_TOML: &str = include_str!("../../assets/demo/edits.toml");

#[derive(Deserialize)]
struct EditsFile {
    edit: Vec<Edit>,
}

/// Replaces the text `from` with `to` in `file`.
#[derive(Deserialize)]
struct Edit {
    description: String,
    file: PathBuf,
    from: String,
    to: String,
}

/// Writes the project into `directory`, which must be new or empty, or else into a new temporary directory. Returns
/// the project's directory.
pub(crate) fn create_demo_project(directory: Option<&Path>) -> Result<PathBuf> {
    let directory = match directory {
        Some(directory) => directory.to_owned(),
        None => tempfile::Builder::new().prefix("retake-demo-").tempdir().into_diagnostic()?.keep(),
    };
    fs::create_dir_all(&directory).with_path("create", &directory)?;
    ensure!(
        files::is_empty_directory(&directory),
        help = "specify a new directory, or open an earlier demo by running `retake` in it",
        "{} is not empty",
        directory.display()
    );
    PROJECT_FILES.extract(&directory).with_path("write", &directory)?;
    Ok(directory)
}

/// Edits the project in `directory`, and calls `on_edit` with a description of each edit.
pub(crate) fn apply_demo_edits(directory: &Path, on_edit: impl Fn(&str)) -> Result<()> {
    for Edit { description, file, from, to } in toml::from_str::<EditsFile>(EDITS_TOML).into_diagnostic()?.edit {
        let path = directory.join(&file);
        files::write_atomic(&path, files::read_text(&path, files::MAX_SOURCE_BYTES)?.replace(&from, &to).as_bytes())?;
        on_edit(&format!("{}: {description}", file.display()));
    }
    ADDED_FILES.extract(directory).with_path("write", directory)?;
    on_edit("and a story for the status page");
    Ok(())
}
