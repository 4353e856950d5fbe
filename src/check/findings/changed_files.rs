//! Adds to each critical finding a hint that lists the changed files that may have caused it.

use std::path::{Path, PathBuf};

use super::{Finding, Severity};
use crate::{config::Config, diagnostics::truncate_lines, sys::git::Repository};

const MAX_FILES: usize = 20;

/// `candidate_refs` are the possible commits of the snapshot, in order of preference. Adds no hints without git.
pub(crate) fn add_hints(findings: &mut [Finding], config: &Config, candidate_refs: &[&str]) {
    let mut critical_findings = findings.iter_mut().filter(|finding| finding.severity == Severity::Critical).peekable();
    let Some(changed_files) = critical_findings.peek().and_then(|_| list_changed_files(config, candidate_refs)) else {
        return;
    };
    for finding in critical_findings {
        let keywords: Vec<_> = match (&finding.route, &finding.location) {
            (Some(route), _) => route.keywords().collect(),
            (_, Some(location)) => location.story.as_str().split(['-', '_', ' ']).collect(),
            _ => Vec::new(),
        };
        finding.hint = format_hint(&changed_files, &keywords);
    }
}

fn list_changed_files(config: &Config, candidate_refs: &[&str]) -> Option<Vec<PathBuf>> {
    let repository = Repository::discover(&config.root).ok()?;
    let commit = candidate_refs.iter().find_map(|commit| repository.resolve_commit(commit).ok())?;
    let paths = &config.paths;
    let is_retake_file = |path: &Path| {
        [&paths.baselines, &paths.report, &paths.auth_state, &paths.state]
            .iter()
            .any(|directory| path.starts_with(directory))
    };
    let changed_files = repository.list_changed_files(&commit).ok()?.into_iter().filter(|path| !is_retake_file(path));
    changed_files.map(|path| path.strip_prefix(repository.root()).map(Into::into).ok()).collect()
}

fn format_hint(changed_files: &[PathBuf], keywords: &[&str]) -> Option<String> {
    // Strip the plural `s`: `/users` may be served by `UserController.java`.
    let stems: Vec<_> = keywords
        .iter()
        .map(|keyword| keyword.strip_suffix('s').unwrap_or(keyword).to_lowercase())
        .filter(|stem| stem.len() > 2)
        .collect();
    let is_related = |path: &&PathBuf| {
        let path = path.to_string_lossy().to_lowercase();
        stems.iter().any(|stem| path.contains(stem)) || path.split(['/', '.']).any(|part| keywords.contains(&part))
    };
    let related: Vec<_> = changed_files.iter().filter(is_related).collect();
    let files = if related.is_empty() { changed_files.iter().collect() } else { related };
    let names = truncate_lines(files.iter().map(|path| path.display().to_string()), MAX_FILES);
    (!names.is_empty()).then(|| format!("changed since snapshot: {}", names.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hint_lists_related_files_or_all_if_none_is_related() {
        let changed_files = ["README.md", "src/UserController.java"].map(PathBuf::from);
        assert_eq!(format_hint(&changed_files, &["users"]).unwrap(), "changed since snapshot: src/UserController.java");
        assert_eq!(
            format_hint(&changed_files, &["me"]).unwrap(),
            "changed since snapshot: README.md, src/UserController.java"
        );
        assert_eq!(format_hint(&[], &["users"]), None);
    }
}
