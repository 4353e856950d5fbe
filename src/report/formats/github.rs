//! GitHub Actions output: annotations on story files, and the job summary.

use std::{
    cmp::Reverse,
    env,
    fs::File,
    io::Write,
    path::{Path, PathBuf},
};

use miette::Result;

use super::{details::format_story_details, summary::Summary};
use crate::{
    config::Config,
    diagnostics::sanitize_line,
    model::{RunResult, Status},
    report::evidence::FailOn,
    suite::Suite,
    sys::fs::files::PathContext,
};

/// GitHub discards a step summary that is larger than this.
const MAX_SUMMARY_BYTES: usize = 1 << 20;

/// Returns a workflow command for each story that did not pass, most severe first, since GitHub shows only the
/// first few. Returns none outside GitHub Actions.
pub(crate) fn format_annotations(config: &Config, suite: &Suite, run: &RunResult, fail_on: &[FailOn]) -> Vec<String> {
    if env::var_os("GITHUB_ACTIONS").is_none_or(|value| value != "true") {
        return Vec::new();
    }
    let workspace = env::var_os("GITHUB_WORKSPACE").and_then(|path| Path::new(&path).canonicalize().ok());
    let mut stories: Vec<_> = run.stories.iter().filter(|story| story.status() != Status::Pass).collect();
    stories.sort_by_key(|story| (Reverse(story.status()), &story.name));
    let annotations = stories.into_iter().map(|story| {
        let status = story.status();
        let level = match status {
            _ if FailOn::is_story_failure(fail_on, story) => "error",
            Status::Changed => "warning",
            _ => "notice",
        };
        let path = suite.stories.get(&story.name).map(|story| story.path.clone());
        let path = path.unwrap_or_else(|| config.paths.stories.join(story.name.file_name()));
        let file = workspace
            .as_ref()
            .and_then(|workspace_root| path.strip_prefix(workspace_root).ok())
            .unwrap_or(config.to_relative_path(&path));
        let (file, title) =
            (escape_property(&file.to_string_lossy()), escape_property(&format!("{status}: {}", story.title)));
        format!("::{level} file={file},title={title}::{}", escape_data(&format_story_details(story)))
    });
    annotations.collect()
}

fn escape_data(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_data(&sanitize_line(text)).replace(':', "%3A").replace(',', "%2C")
}

/// Appends `summary` to the job summary file, if there is one, truncated to the remaining size.
pub(crate) fn append_job_summary(summary: &Summary<'_>) -> Result<()> {
    let Some(path) = env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()).map(PathBuf::from) else {
        return Ok(());
    };
    let append = || {
        let mut file = File::options().create(true).append(true).open(&path)?;
        let used_bytes = file.metadata()?.len() as usize;
        // The blank line closes any Markdown block that an earlier command of the step left open.
        let separator = if used_bytes > 0 { "\n\n" } else { "" };
        match summary.to_truncated_markdown(MAX_SUMMARY_BYTES.saturating_sub(used_bytes + separator.len())) {
            markdown if markdown.is_empty() => Ok(()),
            markdown => file.write_all(format!("{separator}{markdown}").as_bytes()),
        }
    };
    Ok(append().with_path("write", &path)?)
}
