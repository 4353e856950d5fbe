//! Tracks the last known state of the files in scope. A file system event only means that a path may have changed;
//! this module determines whether it did.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    ops::Bound,
    path::{Path, PathBuf},
};

use rayon::prelude::*;

use super::scope::{FileRole, WatchScope};
use crate::{
    model::Fingerprint,
    sys::fs::{FileIdentity, FileStamp, files},
};

/// Larger files are compared only by size and timestamps.
const MAX_HASHED_BYTES: u64 = 8 << 20;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChangedFile {
    pub path: PathBuf,
    pub role: FileRole,
    pub kind: ChangeKind,
    /// The content hashes before and after the change, if known.
    pub old_hash: Option<Fingerprint>,
    pub new_hash: Option<Fingerprint>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Modified,
    Removed,
    /// Written, but with the same contents as before. It may have had other contents in between.
    Rewritten,
}

#[derive(Debug, Clone, Copy)]
struct FileEntry {
    role: FileRole,
    stamp: FileStamp,
    content_hash: Option<Fingerprint>,
}

impl FileEntry {
    fn from_file(path: &Path, role: FileRole, stamp: FileStamp) -> Self {
        // Hashing every baseline would delay the first run.
        let bytes = (role != FileRole::Baseline).then(|| files::read_bytes(path, MAX_HASHED_BYTES).ok()).flatten();
        Self { role, stamp, content_hash: bytes.map(|bytes| Fingerprint::from_bytes(&bytes)) }
    }
}

/// Recursively lists the files in scope.
pub(crate) struct ScopeWalker<'a> {
    scope: &'a mut WatchScope,
    /// Called for each directory before it is listed, and for each symlink to a file.
    on_directory: &'a mut dyn FnMut(&Path),
    /// The directories on the current path, to detect symlink cycles.
    ancestors: Vec<FileIdentity>,
    found_files: BTreeMap<PathBuf, (FileRole, FileStamp)>,
}

impl<'a> ScopeWalker<'a> {
    fn new(scope: &'a mut WatchScope, on_directory: &'a mut dyn FnMut(&Path)) -> Self {
        Self { scope, on_directory, ancestors: Vec::new(), found_files: BTreeMap::new() }
    }

    /// Lists the app's source files without reading them.
    pub(crate) fn list_source_files(scope: &mut WatchScope) -> Vec<PathBuf> {
        let (roots, mut no_op) = (scope.find_walk_roots(), |_: &Path| ());
        let mut walker = ScopeWalker::new(scope, &mut no_op);
        roots.iter().for_each(|root| walker.visit_path(root));
        walker
            .found_files
            .into_iter()
            .filter(|(_, (role, _))| *role == FileRole::Source)
            .map(|(path, _)| path)
            .collect()
    }

    /// Lists the symlinks to files and directories in scope.
    pub(crate) fn list_symlinks(scope: &mut WatchScope) -> Vec<PathBuf> {
        let (roots, mut symlinks) = (scope.find_walk_roots(), Vec::new());
        let mut record_symlink = |path: &Path| symlinks.extend(path.is_symlink().then(|| path.to_owned()));
        let mut walker = ScopeWalker::new(scope, &mut record_symlink);
        roots.iter().for_each(|root| walker.visit_path(root));
        symlinks
    }

    fn visit_path(&mut self, path: &Path) {
        let Ok(metadata) = fs::metadata(path) else { return };
        let stamp = FileStamp::from_metadata(&metadata);
        if metadata.is_file() {
            let Some(role) = self.scope.classify_path(path) else { return };
            if path.is_symlink() {
                (self.on_directory)(path);
            }
            self.found_files.insert(path.to_owned(), (role, stamp));
        } else if metadata.is_dir()
            && !self.ancestors.contains(&stamp.identity)
            && self.scope.should_visit_directory(path)
        {
            (self.on_directory)(path);
            self.ancestors.push(stamp.identity);
            fs::read_dir(path).into_iter().flatten().flatten().for_each(|entry| self.visit_path(&entry.path()));
            self.ancestors.pop();
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct FileTree {
    pub scope: WatchScope,
    files: BTreeMap<PathBuf, FileEntry>,
}

impl FileTree {
    /// Replaces the scope. Files that enter or leave it are not reported as changes.
    pub(crate) fn set_scope(&mut self, mut scope: WatchScope, on_directory: &mut dyn FnMut(&Path)) {
        let roots = scope.find_walk_roots();
        let mut walker = ScopeWalker::new(&mut scope, on_directory);
        roots.iter().for_each(|root| walker.visit_path(root));
        let mut found_files = walker.found_files;
        // Skip files that were already in scope: if one has changed, its event is still pending.
        found_files.retain(|path, _| self.scope.classify_path(path).is_none());
        self.files.retain(|path, entry| scope.classify_path(path).map(|role| entry.role = role).is_some());
        self.files.par_extend(
            found_files
                .into_par_iter()
                .map(|(path, (role, stamp))| (path.clone(), FileEntry::from_file(&path, role, stamp))),
        );
        self.scope = scope;
    }

    pub(crate) fn contains_file(&self, file: &Path) -> bool {
        self.files.contains_key(file)
    }

    /// Whether an event for `path` could result in a change.
    pub(crate) fn is_relevant(&mut self, path: &Path) -> bool {
        self.scope.classify_path(path).is_some()
            || is_ignore_file(path)
            || (!path.is_file() && self.scope.should_visit_directory(path))
    }

    /// Rescans the files and directories in `paths`, and returns the changes.
    pub(crate) fn rescan_paths(
        &mut self,
        mut paths: BTreeSet<PathBuf>,
        on_directory: &mut dyn FnMut(&Path),
    ) -> Vec<ChangedFile> {
        let ignore_file_directories: Vec<_> = paths
            .iter()
            .filter(|path| is_ignore_file(path))
            .filter_map(|path| path.parent())
            .map(Path::to_owned)
            .collect();
        if !ignore_file_directories.is_empty() {
            self.scope.reload_ignore_rules();
            paths.extend(ignore_file_directories);
        }
        let mut roots: Vec<_> = paths.iter().collect();
        roots.dedup_by(|inner, outer| inner.starts_with(outer));
        let mut walker = ScopeWalker::new(&mut self.scope, on_directory);
        roots.iter().for_each(|root| walker.visit_path(root));
        let mut found_files = walker.found_files;

        let known_files = roots.iter().flat_map(|root| self.iter_files_under(root));
        let missing_files: Vec<_> = known_files.filter(|path| !found_files.contains_key(*path)).cloned().collect();
        let mut changes: Vec<_> = missing_files.into_iter().filter_map(|path| self.remove_file(path)).collect();
        // Timestamps are coarse, so a file that an event names is hashed even if its stamp is unchanged.
        found_files.retain(|path, (_, stamp)| {
            paths.contains(path) || self.files.get(path).is_none_or(|old_entry| old_entry.stamp != *stamp)
        });
        let entries: Vec<_> = found_files
            .into_par_iter()
            .map(|(path, (role, stamp))| (FileEntry::from_file(&path, role, stamp), path))
            .collect();
        changes.extend(entries.into_iter().filter_map(|(entry, path)| self.update_file(path, entry)));
        changes
    }

    fn iter_files_under<'a>(&'a self, root: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
        let files_from_root = self.files.range::<Path, _>((Bound::Included(root), Bound::Unbounded));
        files_from_root.map(|(path, _)| path).take_while(move |path| path.starts_with(root))
    }

    fn remove_file(&mut self, path: PathBuf) -> Option<ChangedFile> {
        let old_entry = self.files.remove(&path)?;
        // A file with no role was not deleted: git now ignores it.
        self.scope.classify_path(&path).map(|role| ChangedFile {
            path,
            role,
            kind: ChangeKind::Removed,
            old_hash: old_entry.content_hash,
            new_hash: None,
        })
    }

    fn update_file(&mut self, path: PathBuf, new_entry: FileEntry) -> Option<ChangedFile> {
        let old_entry = self.files.insert(path.clone(), new_entry);
        let kind = match old_entry {
            None => ChangeKind::Added,
            Some(old_entry)
                if old_entry.content_hash == new_entry.content_hash && old_entry.stamp == new_entry.stamp =>
            {
                return None;
            }
            Some(old_entry) if old_entry.content_hash == new_entry.content_hash && new_entry.content_hash.is_some() => {
                ChangeKind::Rewritten
            }
            Some(_) => ChangeKind::Modified,
        };
        Some(ChangedFile {
            path,
            role: new_entry.role,
            kind,
            old_hash: old_entry.and_then(|old_entry| old_entry.content_hash),
            new_hash: new_entry.content_hash,
        })
    }
}

fn is_ignore_file(path: &Path) -> bool {
    path.ends_with(".gitignore")
}
