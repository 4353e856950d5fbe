//! Content-addressed copies of the files that decisions replaced.

use std::{collections::HashSet, fs, path::PathBuf};

use miette::Result;

use super::journal::{ChangeBatch, Journal};
use crate::{
    config::Config,
    model::Fingerprint,
    store::transaction::FileContents,
    sys::fs::files::{self, PathContext},
};

pub(crate) struct Backups(PathBuf);

impl Backups {
    pub(crate) fn from_config(config: &Config) -> Self {
        Self(config.paths.state.join("replaced"))
    }

    pub(crate) fn path(&self, fingerprint: Fingerprint) -> PathBuf {
        self.0.join(fingerprint.to_string())
    }

    pub(crate) fn store_contents(&self, contents: &FileContents) -> Result<()> {
        let path = self.path(contents.fingerprint);
        if !path.exists() {
            files::write_durable(&path, &contents.read_bytes()?)?;
        }
        Ok(())
    }

    /// Removes the backups that no undo or redo entry references.
    pub(crate) fn remove_unreferenced(&self, journal: &Journal) -> Result<()> {
        let batches = journal.undo.iter().chain(&journal.redo).flatten();
        let referenced_paths: HashSet<_> =
            batches.flat_map(ChangeBatch::fingerprints).map(|fingerprint| self.path(fingerprint)).collect();
        let entries =
            files::ignore_not_found(fs::read_dir(&self.0).with_path("list", &self.0))?.into_iter().flatten().flatten();
        Ok(entries
            .map(|entry| entry.path())
            .filter(|path| !referenced_paths.contains(path))
            .try_for_each(|path| files::remove_file(&path))?)
    }
}
