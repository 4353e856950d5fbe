//! Resolves a page's request to the source files of its resource.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{Mutex, OnceLock},
};

use super::{fetcher::ServedResource, locate::FileLocator, request_filter::ResourceRequest};
use crate::{
    app::has_app_server,
    config::Config,
    impact::files::{Resource, ResourceKind, ResourceOrigin, SourceDirectory},
    sys::thread::lock_mutex,
};

/// The placeholder URL for all server-generated data responses, since their URLs are unbounded.
const SERVER_DATA_URL: &str = "(data)";

#[derive(Debug)]
pub(crate) struct ResourceResolver {
    locator: FileLocator,
    /// Whether the app has its own server, rather than Retake's static server.
    has_app_server: bool,
    root: PathBuf,
    source_directories: Vec<PathBuf>,
    project_directory: OnceLock<Mutex<SourceDirectory>>,
}

impl ResourceResolver {
    pub(crate) fn new(config: &Config) -> Self {
        Self {
            locator: FileLocator::new(config),
            has_app_server: has_app_server(config),
            root: config.root.clone(),
            source_directories: config.watch_sources.clone().unwrap_or_default(),
            project_directory: OnceLock::new(),
        }
    }

    /// Resolves `request` from the files on disk and, if given, from the response `served`.
    pub(crate) fn resolve_request(&self, request: &ResourceRequest, served: Option<&ServedResource>) -> Resource {
        let ResourceRequest { url, path, resource_type, was_found, .. } = request;
        let build_resource = |origin, files| Resource {
            url: url.clone(),
            resource_type: *resource_type,
            origin,
            files: add_canonical_paths(files),
        };
        let fallback_origin = if self.has_app_server { ResourceOrigin::Generated } else { ResourceOrigin::Files };
        if !was_found {
            let origin = if matches!(resource_type, ResourceKind::Page | ResourceKind::Data) {
                fallback_origin
            } else {
                ResourceOrigin::Files
            };
            return build_resource(origin, self.locator.list_missing_candidates(path));
        }
        let mut matched_files = if *resource_type == ResourceKind::Page {
            self.locator.locate_page(path)
        } else {
            self.locator.locate_url(path)
        };
        if let Some(served) = served.filter(|_| matched_files.len() > 1) {
            let is_served = |file: &&PathBuf| {
                ServedResource::from_file(file).is_some_and(|file| served.contains_content(file.body_hash))
            };
            matched_files =
                matched_files.iter().find(is_served).map(|file| vec![file.clone()]).unwrap_or(matched_files);
        }
        let origin = if matched_files.len() > 1 { ResourceOrigin::OneOfFiles } else { ResourceOrigin::Files };
        match resource_type {
            ResourceKind::Script | ResourceKind::Style => {
                let (origin, files) = self.resolve_bundle_sources(request, matched_files, served);
                build_resource(origin, files)
            }
            _ if !matched_files.is_empty() => build_resource(origin, matched_files),
            ResourceKind::Page => match self.locator.locate_url("/index.html") {
                index_files if index_files.is_empty() => build_resource(fallback_origin, index_files),
                index_files => build_resource(
                    if self.has_app_server { ResourceOrigin::Route } else { ResourceOrigin::Files },
                    index_files,
                ),
            },
            ResourceKind::Data | ResourceKind::Other => Resource {
                url: SERVER_DATA_URL.into(),
                resource_type: ResourceKind::Data,
                origin: fallback_origin,
                files: Vec::new(),
            },
        }
    }

    /// Returns the source files of a script or stylesheet: the `files` that its URL matches, and those in its map.
    fn resolve_bundle_sources(
        &self,
        request: &ResourceRequest,
        mut files: Vec<PathBuf>,
        served: Option<&ServedResource>,
    ) -> (ResourceOrigin, Vec<PathBuf>) {
        let disk_version = files.first().and_then(|file| ServedResource::from_file(file));
        let map_file = disk_version.as_ref().and_then(|version| version.map_file.clone());
        let base_file = map_file.as_deref().or(files.first().map(PathBuf::as_path));
        let sources = disk_version.iter().chain(served).flat_map(|version| &version.sources);
        let source_names: BTreeSet<_> = sources.map(|source| source.name.as_str()).collect();
        let app_source_names = source_names.iter().filter(|name| !name.contains("node_modules/"));
        let source_matches: Vec<_> =
            app_source_names.map(|name| self.locator.locate_source(name, base_file, &request.path)).collect();
        let has_sources = source_matches.iter().any(|files| !files.is_empty())
            || (source_matches.is_empty() && !source_names.is_empty());
        // Vite's dev server does not bundle, so a script with no file belongs to a tool.
        let is_tool_script =
            request.path.contains("/node_modules/") || (request.is_vite && !request.path.ends_with(".css"));
        let origin = if files.len() > 1 || source_matches.iter().any(|files| files.len() > 1) {
            ResourceOrigin::OneOfFiles
        } else if has_sources || is_tool_script || files.iter().any(|file| !self.is_build_output(file)) {
            ResourceOrigin::Files
        } else {
            ResourceOrigin::Generated
        };
        files.extend(map_file.into_iter().chain(source_matches.into_iter().flatten()));
        (origin, files)
    }

    /// Whether `served` is byte-identical to one of the app's source files.
    pub(crate) fn is_verbatim_copy(&self, request: &ResourceRequest, served: &ServedResource) -> bool {
        let is_same =
            |file: &PathBuf| ServedResource::from_file(file).is_some_and(|file| file.body_hash == served.body_hash);
        self.locator.locate_url(&request.path).iter().any(|file| !self.is_build_output(file) && is_same(file))
    }

    /// Whether `file` is ignored by git and not watched, which means that it is generated from other files.
    fn is_build_output(&self, file: &Path) -> bool {
        if self.source_directories.iter().any(|directory| {
            *directory != self.root && directory.starts_with(&self.root) && file.starts_with(directory)
        }) {
            return false;
        }
        let project_directory =
            self.project_directory.get_or_init(|| Mutex::new(SourceDirectory::new(self.root.clone())));
        file.starts_with(&self.root) && !lock_mutex(project_directory).is_included(file, false)
    }
}

/// Adds each file's canonical path, because a change to a symlinked file may be reported under either path.
fn add_canonical_paths(files: Vec<PathBuf>) -> Vec<PathBuf> {
    let canonical_paths: Vec<_> = files.iter().filter_map(|file| file.canonicalize().ok()).collect();
    files.into_iter().chain(canonical_paths).collect::<BTreeSet<_>>().into_iter().collect()
}
