//! Resolves a URL path or a source map entry to a file.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use percent_encoding::percent_decode_str;

use crate::{
    config::{App, Config},
    sys::fs::paths::join_normalized,
};

/// Directories whose files dev servers serve at the site root.
const PUBLIC_DIRECTORIES: [&str; 3] = ["", "public", "static"];

/// Searches groups of base directories in order, and uses the first group that has a match.
#[derive(Debug)]
pub(crate) struct FileLocator {
    served_directory: Option<PathBuf>,
    search_groups: [Vec<PathBuf>; 3],
    root: PathBuf,
    package_directories: OnceLock<Vec<PathBuf>>,
}

impl FileLocator {
    pub(crate) fn new(config: &Config) -> Self {
        let sources = config.watch_sources.clone().unwrap_or_default();
        let served_directory = if let App::Directory(directory) = &config.app { Some(directory.clone()) } else { None };
        let cwd = config.dev_servers.iter().map(|servers| servers.cwd.as_path());
        let parents = sources.iter().chain(&served_directory).filter_map(|directory| directory.parent());
        let nearby_directories =
            cwd.chain([config.root.as_path()]).chain(parents.filter(|directory| !config.root.starts_with(directory)));
        let repository_depth =
            config.root.ancestors().position(|directory| directory.join(".git").exists()).unwrap_or(0);
        let repository_ancestors = config.root.ancestors().take(repository_depth + 1).skip(1);
        let search_groups = [
            expand_public_directories(sources.iter().map(PathBuf::as_path)),
            expand_public_directories(nearby_directories),
            expand_public_directories(repository_ancestors),
        ];
        Self { served_directory, search_groups, root: config.root.clone(), package_directories: OnceLock::new() }
    }

    /// Returns the files that the URL `path` may refer to: several if more than one base directory has a match.
    pub(crate) fn locate_url(&self, path: &str) -> Vec<PathBuf> {
        let path = percent_decode_str(path).decode_utf8_lossy();
        match (&self.served_directory, path.split_once("/@fs/")) {
            (Some(directory), _) => find_existing_files([directory], &path),
            // Vite uses `/@fs/` for files outside its root.
            (None, Some((_, absolute_path))) => find_existing_files([&PathBuf::from("/")], absolute_path),
            (None, None) => self.search_directories(&path),
        }
    }

    /// Like [`Self::locate_url`], for a page: `/about/` is `about/index.html`, and `/about` may be `about.html`.
    pub(crate) fn locate_page(&self, path: &str) -> Vec<PathBuf> {
        let candidates = [format!("{path}/index.html"), path.to_owned(), format!("{path}.html")];
        candidates
            .iter()
            .map(|candidate| self.locate_url(candidate))
            .find(|files| !files.is_empty())
            .unwrap_or_default()
    }

    /// Returns the nonexistent files that would be served for the URL `path` if they existed.
    pub(crate) fn list_missing_candidates(&self, path: &str) -> Vec<PathBuf> {
        let path = percent_decode_str(path).decode_utf8_lossy();
        let directories = self
            .served_directory
            .as_ref()
            .map_or_else(|| self.search_groups.concat(), |directory| vec![directory.clone()]);
        directories.iter().map(|directory| join_confined(directory, &path)).filter(|file| !file.exists()).collect()
    }

    /// Returns the files that the source map entry `name` may refer to. `map_file` is the map's path, if it is on
    /// disk, and `url_path` is the path that it was served from.
    pub(crate) fn locate_source(&self, name: &str, map_file: Option<&Path>, url_path: &str) -> Vec<PathBuf> {
        let name = name.split('?').next().unwrap_or(name);
        // webpack prefixes the file name with its loaders.
        let name = percent_decode_str(name.rsplit('!').next().unwrap_or(name)).decode_utf8_lossy();
        let (is_url, path) = match name.split_once("://") {
            // The segment after the scheme is a host or a bundle name.
            Some((_, rest)) => (true, &rest[rest.find('/').unwrap_or(0)..]),
            None => (false, &*name),
        };
        let resolve_relative_to = |file: &Path| join_normalized(file.parent().unwrap_or(file), path);
        let disk_path = if path.starts_with('/') {
            Some(join_normalized(Path::new("/"), path))
        } else {
            map_file.map(resolve_relative_to)
        };
        if let Some(file) = disk_path.filter(|file| file.is_file()) {
            return vec![file];
        }
        let url_matches = if is_url {
            Vec::new()
        } else {
            self.search_directories(&resolve_relative_to(Path::new(url_path)).to_string_lossy())
        };
        if !url_matches.is_empty() {
            return url_matches;
        }
        // Turbopack, Next.js and Parcel name the project root `[project]`, `(layer)` and `__parcel_source_root`.
        let is_prefix_segment = |segment: &&str| {
            matches!(*segment, "" | "." | ".." | "[project]" | "__parcel_source_root") || segment.starts_with('(')
        };
        self.search_directories(&path.split('/').skip_while(is_prefix_segment).collect::<Vec<_>>().join("/"))
    }

    fn search_directories(&self, path: &str) -> Vec<PathBuf> {
        let matches = self
            .search_groups
            .iter()
            .map(|directories| find_existing_files(directories, path))
            .find(|files| !files.is_empty());
        matches.unwrap_or_else(|| {
            find_existing_files(self.package_directories.get_or_init(|| find_package_directories(&self.root)), path)
        })
    }
}

fn expand_public_directories<'a>(directories: impl Iterator<Item = &'a Path>) -> Vec<PathBuf> {
    let mut expanded: Vec<_> = directories
        .flat_map(|directory| PUBLIC_DIRECTORIES.map(|subdirectory| join_normalized(directory, subdirectory)))
        .collect();
    expanded.sort();
    expanded.dedup();
    expanded.retain(|directory| directory.is_dir());
    expanded
}

/// Finds the directories one or two levels below `root` that look like separate apps, as in a monorepo.
fn find_package_directories(root: &Path) -> Vec<PathBuf> {
    let list_subdirectories = |directory: &Path| -> Vec<PathBuf> {
        let entries = fs::read_dir(directory).into_iter().flatten().flatten();
        let is_searchable = |entry: &fs::DirEntry| {
            entry.file_name() != "node_modules" && !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        entries
            .filter(|entry| is_searchable(entry) && entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .map(|entry| entry.path())
            .collect()
    };
    let child_directories = list_subdirectories(root);
    let grandchild_directories: Vec<_> =
        child_directories.iter().flat_map(|directory| list_subdirectories(directory)).collect();
    let is_app = |directory: &&Path| ["package.json", "index.html"].iter().any(|name| directory.join(name).exists());
    expand_public_directories(
        child_directories.iter().chain(&grandchild_directories).map(PathBuf::as_path).filter(is_app),
    )
}

/// Joins `path` to `directory`, without letting `..` escape it.
fn join_confined(directory: &Path, path: &str) -> PathBuf {
    directory.iter().chain(join_normalized(Path::new("/"), path).iter().skip(1)).collect()
}

fn find_existing_files<'a>(directories: impl IntoIterator<Item = &'a PathBuf>, path: &str) -> Vec<PathBuf> {
    directories.into_iter().map(|directory| join_confined(directory, path)).filter(|file| file.is_file()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::fs::files;

    #[test]
    fn resolves_urls_and_bundler_source_names_to_files() {
        let temp_directory = tempfile::tempdir().unwrap();
        let config =
            Config::parse(&temp_directory.path().join("retake.toml"), "baseUrl = 'http://localhost:1'").unwrap();
        let names = [
            "src/a b.js",
            "public/logo.svg",
            "docs/index.html",
            "app.js",
            "public/app.js",
            "apps/web/package.json",
            "apps/web/w.js",
        ];
        names.iter().for_each(|name| files::write_atomic(&config.root.join(name), b"").unwrap());
        let (locator, expected_files) = (FileLocator::new(&config), |name: &str| vec![config.root.join(name)]);

        assert_eq!(locator.locate_url("/src/a%20b.js"), expected_files("src/a b.js"));
        assert_eq!(locator.locate_url("/logo.svg"), expected_files("public/logo.svg"));
        assert_eq!(locator.locate_url("/w.js"), expected_files("apps/web/w.js"));
        assert_eq!(locator.locate_url("/app.js").len(), 2);
        assert_eq!(locator.locate_page("/docs/"), expected_files("docs/index.html"));
        let absolute_path = config.root.join("src/a b.js").display().to_string();
        assert_eq!(locator.locate_url(&format!("/@fs{absolute_path}")), expected_files("src/a b.js"));
        for name in [
            "webpack://app/./src/a b.js?1a2b",
            "webpack-internal:///(app-pages-browser)/./src/a b.js",
            "turbopack:///[project]/src/a%20b.js",
            "../../src/a b.js",
            &absolute_path,
            &format!("file://{absolute_path}"),
        ] {
            assert_eq!(locator.locate_source(name, None, "/assets/main.js"), expected_files("src/a b.js"), "{name}");
        }
    }
}
