//! The persistent journal of current decisions, with the undo and redo stacks.

use std::{collections::BTreeMap, path::PathBuf};

use miette::{IntoDiagnostic, Result};
use serde::{Deserialize, Serialize};

use super::subject::Subject;
use crate::{
    config::Config,
    model::{BaselineParts, ContentHashes, Fingerprint, Review},
    store::transaction::{FileChange, FileContents, FileWrite},
    sys::fs::files,
};

const VERSION: u32 = 1;
/// The maximum number of undo entries.
const MAX_UNDO_ENTRIES: usize = 500;
/// The oldest undo entries are also discarded once all entries together reference more files than this.
const MAX_UNDO_FILES: usize = 30_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct DecisionRecord {
    pub subject: Subject,
    pub review: Review,
    /// The baseline that resulted from the decision. If the current baseline differs, the decision is stale.
    #[serde(rename = "left")]
    pub resulting_baseline: Option<ContentHashes>,
    /// The hashes of the parts of the baseline that an approval replaced.
    #[serde(rename = "replaced")]
    pub replaced_parts: BaselineParts<Fingerprint>,
}

/// The changes in an undo entry for one baseline group. A batch becomes stale as a unit.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct ChangeBatch {
    pub files: Vec<FileChange>,
    pub decisions: Vec<DecisionChange>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct DecisionChange {
    pub subject: Subject,
    pub before: Option<DecisionRecord>,
    pub after: Option<DecisionRecord>,
}

impl ChangeBatch {
    pub(crate) fn into_reversed(mut self) -> Self {
        self.files.iter_mut().for_each(|file| std::mem::swap(&mut file.before, &mut file.after));
        self.decisions.iter_mut().for_each(|decision| std::mem::swap(&mut decision.before, &mut decision.after));
        self
    }

    pub(crate) fn fingerprints(&self) -> impl Iterator<Item = Fingerprint> {
        let records = self.decisions.iter().flat_map(|decision| [&decision.before, &decision.after]).flatten();
        let files = self.files.iter().flat_map(|file| [file.before, file.after]).flatten();
        files.chain(records.flat_map(|record| record.replaced_parts.values().copied()))
    }
}

/// The changes made by one key press or command.
pub(crate) type UndoEntry = Vec<ChangeBatch>;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Journal {
    version: u32,
    pub decisions: BTreeMap<String, DecisionRecord>,
    pub undo: Vec<UndoEntry>,
    pub redo: Vec<UndoEntry>,
}

impl Journal {
    fn path(config: &Config) -> PathBuf {
        config.paths.state.join("decisions.json")
    }

    pub(crate) fn read(config: &Config) -> Result<Self> {
        Ok(files::ignore_not_found(files::read_versioned(&Self::path(config), VERSION))?.unwrap_or_default())
    }

    /// Plans the write that saves the journal.
    pub(crate) fn plan_write(&mut self, config: &Config) -> Result<FileWrite> {
        self.version = VERSION;
        FileWrite::new(Self::path(config), Some(FileContents::from_bytes(serde_json::to_vec(self).into_diagnostic()?)))
    }

    /// Returns the latest decision on exactly `subject`, ignoring one on other contents of the same case or file.
    pub(crate) fn find_record(&self, subject: &Subject) -> Option<&DecisionRecord> {
        self.decisions.get(&subject.key()).filter(|record| record.subject == *subject)
    }

    pub(crate) fn apply_entry(&mut self, undo_entry: &UndoEntry) {
        for DecisionChange { subject, after, .. } in undo_entry.iter().flat_map(|batch| &batch.decisions) {
            match after {
                Some(record) => self.decisions.insert(subject.key(), record.clone()),
                None => self.decisions.remove(&subject.key()),
            };
        }
    }

    /// Applies `undo_entry`, pushes it and clears the redo stack. Returns whether any older entry was discarded.
    pub(crate) fn push_entry(&mut self, undo_entry: UndoEntry) -> bool {
        self.apply_entry(&undo_entry);
        self.undo.push(undo_entry);
        let mut file_count = 0;
        let is_within_limits = |(age, undo_entry): &(usize, &UndoEntry)| {
            file_count += undo_entry.iter().map(|batch| batch.files.len()).sum::<usize>();
            *age == 0 || (*age < MAX_UNDO_ENTRIES && file_count <= MAX_UNDO_FILES)
        };
        let excess_count = self.undo.len() - self.undo.iter().rev().enumerate().take_while(is_within_limits).count();
        self.undo.drain(..excess_count);
        let redo_entries = std::mem::take(&mut self.redo);
        excess_count > 0 || !redo_entries.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn push_entry_clears_redo_even_when_it_evicts_the_oldest_entry() {
        let mut journal = Journal {
            undo: vec![UndoEntry::new(); MAX_UNDO_ENTRIES],
            redo: vec![UndoEntry::new()],
            ..Journal::default()
        };
        assert!(journal.push_entry(UndoEntry::new()));
        assert_eq!((journal.undo.len(), journal.redo.len()), (MAX_UNDO_ENTRIES, 0));
    }
}
