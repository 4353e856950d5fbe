//! Writes a run's files to the report directory, and removes those of earlier runs.

use std::fs;

use ignore::WalkBuilder;

use super::report_layout::{Artifact, ReportLayout};
use crate::{
    model::{CaseId, Mode, StoryName},
    sys::fs::files,
};

/// Writes each of `artifacts` that has contents, and removes all other artifacts of `case_id`.
pub(crate) fn replace_artifacts(
    report: &ReportLayout,
    case_id: &CaseId,
    artifacts: &[(Artifact, Option<&[u8]>)],
) -> miette::Result<()> {
    for artifact in Artifact::ALL {
        let path = report.artifact_path(case_id, artifact);
        match artifacts.iter().find(|(kind, _)| *kind == artifact).and_then(|(_, bytes)| *bytes) {
            Some(bytes) => files::write_atomic(&path, bytes)?,
            None => files::remove_file(&path)?,
        }
    }
    Ok(())
}

/// Removes the files that hold a run's results, so that they cannot be mistaken for a later run's.
pub(crate) fn remove_result_files(report: &ReportLayout) -> miette::Result<()> {
    ensure_report_ownership(report)?;
    Ok(report.result_paths().iter().try_for_each(|path| files::remove_file(path))?)
}

/// Fails if a run would remove or overwrite files in the report directory that Retake did not write.
fn ensure_report_ownership(report: &ReportLayout) -> miette::Result<()> {
    let directories = [
        report.screenshots_directory(),
        report.traces_directory(),
        report.recordings_directory(),
        report.assets_directory(),
    ];
    let Some(existing_path) = report.result_paths().into_iter().chain(directories).find(|path| path.exists()) else {
        return Ok(());
    };
    // An interrupted run may have written only some of the markers that are checked here.
    let has_captures = || {
        let walker =
            WalkBuilder::new(report.screenshots_directory()).standard_filters(false).max_depth(Some(2)).build();
        walker.flatten().any(|file| Artifact::is_artifact_file_name(&file.file_name().to_string_lossy()))
    };
    miette::ensure!(
        report.marker_paths().iter().any(|path| path.exists())
            || files::is_ignored_directory(report.root())
            || has_captures(),
        help = "set `paths.report` to a dedicated directory",
        "{} is not part of a report, and a run would replace it",
        existing_path.display()
    );
    Ok(())
}

/// Creates the report directory, and makes git ignore it unless it already contains other files.
pub(crate) fn create_report_directory(report: &ReportLayout) -> miette::Result<()> {
    if files::is_empty_directory(report.root()) {
        files::create_ignored_directory(report.root())?;
    } else if !files::is_ignored_directory(report.root()) {
        files::write_atomic(&report.marker_path(), b"")?;
    }
    Ok(())
}

/// Removes the output of earlier runs, except the images of the stories that satisfy `is_retained`. In workstation
/// `mode`, all images and traces remain until they are overwritten.
pub(crate) fn remove_previous_output(
    report: &ReportLayout,
    mode: Mode,
    is_retained: impl Fn(&StoryName) -> bool,
) -> miette::Result<()> {
    remove_result_files(report)?;
    create_report_directory(report)?;
    files::remove_directory(&report.recordings_directory())?;
    if mode == Mode::Workstation {
        return Ok(());
    }
    files::remove_directory(&report.traces_directory())?;
    let entries = fs::read_dir(report.screenshots_directory()).into_iter().flatten().flatten();
    for story_directory in entries.filter(|entry| entry.path().is_dir()) {
        if !story_directory.file_name().to_string_lossy().parse().is_ok_and(|story| is_retained(&story)) {
            files::remove_directory(&story_directory.path())?;
        }
    }
    Ok(())
}
