//! Normalizes, resolves and compares paths.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use path_clean::PathClean;

use super::file_stamp::FileStamp;

/// Joins `path` to `root` and resolves `.` and `..` lexically, so the path need not exist.
pub(crate) fn join_normalized(root: &Path, path: impl AsRef<Path>) -> PathBuf {
    root.join(path).clean()
}

/// Returns `path` relative to `root`, both absolute. If their top-level directories differ, returns `path` unchanged.
pub(crate) fn make_relative(root: &Path, path: &Path) -> PathBuf {
    let has_common_ancestor = root.iter().nth(1) == path.iter().nth(1);
    pathdiff::diff_paths(path, root)
        .filter(|_| has_common_ancestor)
        .map_or_else(|| path.to_owned(), |relative_path| relative_path.clean())
}

/// Resolves the symbolic links in `path`, as git and file watchers do. Its trailing components need not exist.
pub(crate) fn resolve_symlinks(path: &Path) -> PathBuf {
    let resolve_ancestor =
        |ancestor: &Path| Some(ancestor.canonicalize().ok()?.iter().chain(path.strip_prefix(ancestor).ok()?).collect());
    path.ancestors().find_map(resolve_ancestor).unwrap_or_else(|| path.to_owned())
}

/// Whether two paths refer to the same file or directory.
pub(crate) fn is_same_file(a: &Path, b: &Path) -> bool {
    let get_identity = |path| fs::metadata(path).ok().map(|metadata| FileStamp::from_metadata(&metadata).identity);
    get_identity(a).is_some_and(|a| Some(a) == get_identity(b))
}

/// Whether any component of `path` starts with a dot.
pub(crate) fn is_hidden(path: &Path) -> bool {
    path.iter().any(|component| component.as_encoded_bytes().starts_with(b"."))
}

/// Returns Retake's directory under the one in `xdg_variable`, or else under `fallback` in the home directory.
pub(crate) fn get_user_directory(xdg_variable: &str, fallback: &str) -> Option<PathBuf> {
    let configured = env::var_os(xdg_variable).map(PathBuf::from).filter(|directory| directory.is_absolute());
    Some(configured.or_else(|| Some(env::home_dir()?.join(fallback)))?.join("retake"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_with_common_ancestor_become_relative() {
        let to_relative = |path: &str| make_relative(Path::new("/repo/apps/web"), Path::new(path));
        assert_eq!(to_relative("/repo/apps/web/shots"), Path::new("shots"));
        assert_eq!(to_relative("/repo/apps/web"), Path::new("."));
        assert_eq!(to_relative("/repo"), Path::new("../.."));
        assert_eq!(to_relative("/repo/docs/flows.md"), Path::new("../../docs/flows.md"));
        assert_eq!(to_relative("/mnt/shots"), Path::new("/mnt/shots"));
    }
}
