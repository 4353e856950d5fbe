//! Reads and lists the baselines in one directory.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

use miette::{Result, ensure};

use super::entry::{Baseline, BaselineEntry, Snapshot};
use crate::{
    config::Config,
    model::{ActionName, BaselineId, BaselinePart, CaseId, PageSnapshot},
    store::transaction::FileWrite,
    sys::fs::files::{self, MAX_DATA_BYTES, PathContext, ignore_not_found},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum BaselineSetKind {
    Committed,
    /// This machine's baselines, used if the committed set is from another platform.
    Local,
    /// Approvals from another platform's CI, which become the committed set once they are complete.
    Incoming,
}

#[derive(Debug, Clone)]
pub(crate) struct BaselineSet {
    root: PathBuf,
    pub kind: BaselineSetKind,
}

impl BaselineSet {
    pub(crate) fn new(root: PathBuf, kind: BaselineSetKind) -> Self {
        Self { root, kind }
    }

    pub(crate) fn committed(config: &Config) -> Self {
        Self::new(config.paths.baselines.clone(), BaselineSetKind::Committed)
    }

    /// A git-ignored set. `platform` is validated because it may come from another machine's report.
    pub(crate) fn untracked(config: &Config, kind: BaselineSetKind, platform: &str) -> Result<Self> {
        ensure!(
            !platform.is_empty() && platform.bytes().all(|c| c.is_ascii_alphanumeric()),
            "`{platform}` is not a valid platform name"
        );
        let subdirectory = if kind == BaselineSetKind::Local { "baselines" } else { "incoming" };
        Ok(Self::new(config.paths.state.join(subdirectory).join(platform), kind))
    }

    fn part_path(&self, baseline_id: &BaselineId, part: BaselinePart) -> PathBuf {
        self.root.join(baseline_id.to_path(part))
    }

    pub(crate) fn image_path(&self, baseline_id: &BaselineId) -> PathBuf {
        self.part_path(baseline_id, BaselinePart::Image)
    }

    /// A broken symbolic link counts as a corrupt baseline, not a missing one.
    pub(crate) fn has_baseline(&self, baseline_id: &BaselineId) -> bool {
        self.image_path(baseline_id).symlink_metadata().is_ok()
    }

    /// Returns the baseline that `case_id` uses: its dedicated one, or else the shared one.
    pub(crate) fn resolve_id(&self, case_id: &CaseId) -> Option<BaselineId> {
        BaselineId::list_candidates(case_id).into_iter().find(|baseline_id| self.has_baseline(baseline_id))
    }

    pub(crate) fn read_baseline(&self, baseline_id: &BaselineId) -> Result<Baseline> {
        let path = self.image_path(baseline_id);
        let aria_path = self.part_path(baseline_id, BaselinePart::Aria);
        let page_path = self.part_path(baseline_id, BaselinePart::PageSnapshot);
        let snapshot = Snapshot {
            png: files::read_bytes(&path, MAX_DATA_BYTES)?,
            aria: ignore_not_found(files::read_text(&aria_path, MAX_DATA_BYTES))?,
            page: ignore_not_found(files::read_bytes(&page_path, MAX_DATA_BYTES))?,
        };
        snapshot.aria.as_deref().map(files::reject_git_artifacts).transpose().with_path("read", &aria_path)?;
        snapshot.page.as_deref().map(validate_page_snapshot).transpose().with_path("read", &page_path)?;
        Ok(Baseline { path, snapshot })
    }

    pub(crate) fn read_committed_hash(&self, baseline_id: &BaselineId) -> Result<Option<String>> {
        Ok(ignore_not_found(files::read_text(
            &self.part_path(baseline_id, BaselinePart::CommittedHash),
            MAX_DATA_BYTES,
        ))?)
    }

    pub(crate) fn read_entry(&self, baseline_id: &BaselineId) -> Result<Option<BaselineEntry>> {
        BaselineEntry::read_files(|part| Some(self.part_path(baseline_id, part)))
    }

    /// Plans the writes that store `entry` at `baseline_id`, or that remove the baseline if `entry` is `None`.
    pub(crate) fn plan_writes(
        &self,
        baseline_id: &BaselineId,
        entry: Option<&BaselineEntry>,
    ) -> Result<Vec<FileWrite>> {
        let writes = BaselinePart::ALL.into_iter().map(|part| {
            FileWrite::new(self.part_path(baseline_id, part), entry.and_then(|entry| entry.parts.get(part)).cloned())
        });
        writes.filter(|write| !matches!(write, Ok(FileWrite { before: None, after: None, .. }))).collect()
    }

    pub(crate) fn list_ids_for_action(&self, action: &ActionName) -> Result<Vec<BaselineId>> {
        let directory = self.root.join(action.as_str());
        let files =
            list_file_names(&directory)?.into_iter().filter_map(|name| BaselineId::from_path(&directory.join(name)));
        Ok(files.filter(|(_, part)| *part == BaselinePart::Image).map(|(baseline_id, _)| baseline_id).collect())
    }

    fn list_actions(&self) -> Result<impl Iterator<Item = ActionName>> {
        Ok(list_file_names(&self.root)?.into_iter().filter_map(|name| name.parse().ok()))
    }

    pub(crate) fn list_ids(&self) -> Result<Vec<BaselineId>> {
        Ok(self.list_actions()?.map(|action| self.list_ids_for_action(&action)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Whether no baseline would remain after `writes`.
    pub(crate) fn is_emptied_by(&self, writes: &[FileWrite]) -> Result<bool> {
        let removed_paths: HashSet<_> =
            writes.iter().filter(|write| write.after.is_none()).map(|write| &write.path).collect();
        Ok(self.list_ids()?.iter().all(|baseline_id| removed_paths.contains(&self.image_path(baseline_id))))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.list_actions().is_ok_and(|mut actions| {
            actions.all(|action| self.list_ids_for_action(&action).is_ok_and(|baseline_ids| baseline_ids.is_empty()))
        })
    }
}

/// Validates a page snapshot. Reports a Git LFS pointer or conflict markers in preference to a parse error.
pub(crate) fn validate_page_snapshot(bytes: &[u8]) -> io::Result<()> {
    PageSnapshot::validate(bytes).or_else(|error| {
        files::reject_git_artifacts(&String::from_utf8_lossy(bytes))?;
        Err(io::Error::other(error))
    })
}

/// Lists the file names in `directory`, sorted. The list is empty if it is not a directory.
fn list_file_names(directory: &Path) -> Result<Vec<String>> {
    if !directory.is_dir() {
        return Ok(Vec::new());
    }
    let entries =
        fs::read_dir(directory).and_then(Iterator::collect::<io::Result<Vec<_>>>).with_path("list", directory)?;
    let mut names: Vec<_> = entries.iter().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    Ok(names)
}

/// Lists the path of each image in the baselines `directory`, relative to it.
pub fn list_baseline_images(directory: &Path) -> Result<Vec<PathBuf>> {
    let baseline_ids = BaselineSet::new(directory.to_owned(), BaselineSetKind::Committed).list_ids()?;
    Ok(baseline_ids.iter().map(|baseline_id| baseline_id.to_path(BaselinePart::Image)).collect())
}

/// Copies a baseline's files to a directory outside the project. `from` and `to` are image paths.
pub(crate) fn copy_baseline(from: &Path, to: &Path) -> Result<()> {
    for part in BaselinePart::ALL {
        if let Some(bytes) = ignore_not_found(files::read_bytes(&part.get_sibling_path(from), MAX_DATA_BYTES))? {
            files::write_atomic(&part.get_sibling_path(to), &bytes)?;
        }
    }
    Ok(())
}
