//! Builds a graph of references between source files by scanning their text. Requests do not reveal the files that
//! a server inlines or executes itself.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use rayon::prelude::*;
use regex::bytes::Regex;

use crate::{
    impact::files::FileKind,
    sys::fs::{files, paths::join_normalized},
};

/// A larger file is assumed to be a bundle or data rather than handwritten source.
const MAX_SCANNED_BYTES: u64 = 1 << 20;

/// How one file references another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ReferenceKind {
    /// A stylesheet includes another stylesheet.
    Includes,
    /// Code imports a module.
    Imports,
    /// Any path in quotes or parentheses.
    Mentions,
}

impl ReferenceKind {
    /// Paths often omit the extension, so matching only the stem would confuse `cart.js` with `cart.css`.
    fn can_reference(self, file_kind: FileKind) -> bool {
        match self {
            Self::Includes => file_kind == FileKind::Style,
            Self::Imports => matches!(file_kind, FileKind::Code | FileKind::Other),
            Self::Mentions => true,
        }
    }
}

static PATTERNS: LazyLock<[(ReferenceKind, Regex); 3]> = LazyLock::new(|| {
    [
        (ReferenceKind::Includes, r#"(?:@import|@use|@forward|@reference|@require|@value|composes)\s*:?\s([^;\n]+)"#),
        (ReferenceKind::Imports, r#"(?:^|[^@\w])(?:from|import|require)\s*\(?\s*["'`]([^"'`\n]+)"#),
        (ReferenceKind::Mentions, r#"["'`(=]([\w@~./%-]+\.[a-zA-Z]\w{0,5})["'`)?#\s>]"#),
    ]
    .map(|(kind, pattern)| (kind, Regex::new(&format!("(?-u){pattern}")).expect("a valid pattern")))
});

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Reference {
    kind: ReferenceKind,
    /// See [`get_import_stem`].
    stem: String,
    /// Set if the path is relative. An alias or a URL could resolve to any directory.
    directory: Option<OsString>,
}

#[derive(Debug)]
pub struct ReferenceGraph {
    /// The reference kinds to scan for.
    kinds: &'static [ReferenceKind],
    references_by_file: HashMap<Arc<Path>, Vec<Reference>>,
    /// The reverse index of `references_by_file`.
    referrers: HashMap<Reference, HashSet<Arc<Path>>>,
}

impl ReferenceGraph {
    pub fn new(kinds: &'static [ReferenceKind]) -> Self {
        Self { kinds, references_by_file: HashMap::new(), referrers: HashMap::new() }
    }

    /// Rescans `paths`, and removes those that no longer exist.
    pub fn update_files(&mut self, paths: Vec<PathBuf>) {
        let kinds = self.kinds;
        let should_scan = |path: &PathBuf| match FileKind::from_path(path) {
            FileKind::Code | FileKind::Style => !kinds.is_empty(),
            FileKind::Page | FileKind::Other => kinds.contains(&ReferenceKind::Mentions),
            FileKind::Media => false,
        };
        let read_file = |path: PathBuf| {
            (files::read_bytes(&path, MAX_SCANNED_BYTES).map(|text| parse_references(&path, &text, kinds)), path)
        };
        for (references, path) in paths.into_par_iter().filter(should_scan).map(read_file).collect::<Vec<_>>() {
            self.set_references(path.into(), references.unwrap_or_default());
        }
    }

    fn set_references(&mut self, file: Arc<Path>, references: Vec<Reference>) {
        for old_reference in self.references_by_file.remove(&file).into_iter().flatten() {
            if self.referrers.get_mut(&old_reference).is_some_and(|files| files.remove(&file) && files.is_empty()) {
                self.referrers.remove(&old_reference);
            }
        }
        for reference in &references {
            self.referrers.entry(reference.clone()).or_default().insert(file.clone());
        }
        if !references.is_empty() {
            self.references_by_file.insert(file, references);
        }
    }

    fn find_direct_referrers(&self, target: &Path, kinds: &[ReferenceKind]) -> Vec<&Path> {
        let file_kind = FileKind::from_path(target);
        let mut referrers = Vec::new();
        for &kind in kinds.iter().filter(|kind| kind.can_reference(file_kind)) {
            // A directory name resolves to its index file.
            for target_path in
                [Some(target), target.parent().filter(|_| get_import_stem(target) == "index")].into_iter().flatten()
            {
                for directory in [None, target_path.parent().map(|directory| directory.as_os_str().to_owned())] {
                    let files = self.referrers.get(&Reference {
                        kind,
                        stem: get_import_stem(target_path).to_owned(),
                        directory,
                    });
                    referrers.extend(files.into_iter().flatten().map(|file| &**file).filter(|file| *file != target));
                }
            }
        }
        referrers
    }

    /// Returns the files that transitively reference any of `targets` through `kinds`. Each maps to whether it is an
    /// entry point, which means that no file references it.
    pub(crate) fn find_transitive_referrers<'a>(
        &self,
        targets: impl IntoIterator<Item = &'a Path>,
        kinds: &[ReferenceKind],
    ) -> HashMap<&Path, bool> {
        let mut referrers = HashMap::new();
        let mut queue: Vec<_> =
            targets.into_iter().flat_map(|target| self.find_direct_referrers(target, kinds)).collect();
        while let Some(file) = queue.pop() {
            referrers.entry(file).or_insert_with(|| {
                let direct_referrers = self.find_direct_referrers(file, kinds);
                queue.extend(&direct_referrers);
                direct_referrers.is_empty()
            });
        }
        referrers
    }
}

/// Returns the file name as imports spell it: without extensions or the leading underscore of a Sass partial.
pub(crate) fn get_import_stem(path: &Path) -> &str {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    name.split('.').next().unwrap_or(name).trim_start_matches('_')
}

fn parse_references(path: &Path, text: &[u8], kinds: &[ReferenceKind]) -> Vec<Reference> {
    let mut references = Vec::new();
    for (kind, pattern) in PATTERNS.iter().filter(|(kind, _)| kinds.contains(kind)) {
        for (_, [captured_text]) in pattern.captures_iter(text).map(|captures| captures.extract()) {
            let captured_text = String::from_utf8_lossy(captured_text);
            // `@import` takes a list, with or without quotes and `url()`.
            let is_separator = |c| *kind == ReferenceKind::Includes && "\"'(),".contains(c);
            for name in captured_text.split(is_separator).map(str::trim).filter(|name| !name.is_empty()) {
                // A URL in a script is relative to the page, not to the script.
                let is_relative = *kind != ReferenceKind::Mentions && name.starts_with('.');
                let target = join_normalized(path.parent().unwrap_or(path), name);
                let directory =
                    target.parent().filter(|_| is_relative).map(|directory| directory.as_os_str().to_owned());
                if *kind != ReferenceKind::Imports || kind.can_reference(FileKind::from_path(&target)) {
                    references.push(Reference { kind: *kind, stem: get_import_stem(&target).to_owned(), directory });
                }
            }
        }
    }
    references
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_includes_and_imports_back_to_entry_points() {
        let source_files = [
            ("/p/main.scss", "@use 'theme' as t;\n@import url(./reset.css), 'other';"),
            ("/p/_theme.scss", "@forward \"./parts/colors\";"),
            ("/p/server.js", "const { money } = require('./lib');"),
            ("/p/lib/index.js", "export * from \"@/lib/money.js\";"),
            ("/p/other/page.js", "import lib from './lib';"),
        ];
        let kinds = &[ReferenceKind::Includes, ReferenceKind::Imports];
        let mut graph = ReferenceGraph::new(kinds);
        for (path, text) in source_files {
            graph.set_references(Path::new(path).into(), parse_references(Path::new(path), text.as_bytes(), kinds));
        }
        let find_referrers = |target: &str, kind| graph.find_transitive_referrers([Path::new(target)], &[kind]);
        let expected_chain = |intermediate, entry_point| {
            HashMap::from([(Path::new(intermediate), false), (Path::new(entry_point), true)])
        };
        assert_eq!(
            find_referrers("/p/parts/_colors.scss", ReferenceKind::Includes),
            expected_chain("/p/_theme.scss", "/p/main.scss")
        );
        assert_eq!(
            find_referrers("/p/other.js", ReferenceKind::Includes).len()
                + find_referrers("/p/lib/money.html", ReferenceKind::Imports).len(),
            0
        );
        assert_eq!(find_referrers("/p/reset.css", ReferenceKind::Includes).len(), 1);
        assert_eq!(find_referrers("/p/elsewhere/reset.css", ReferenceKind::Includes).len(), 0);
        assert_eq!(
            find_referrers("/p/lib/money.js", ReferenceKind::Imports),
            expected_chain("/p/lib/index.js", "/p/server.js")
        );
    }
}
