//! `junit.xml`: one test case for each story, so that its counts match those of `results.json`.

use std::time::Duration;

use miette::{IntoDiagnostic, Result};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::details::format_story_details;
use crate::{
    artifacts::{Artifact, ReportLayout},
    diagnostics::sanitize_line,
    model::{RunResult, Status, StoryResult},
    report::evidence::FailOn,
    sys::fs::files,
};

pub(crate) fn write_junit(report: &ReportLayout, run: &RunResult, fail_on: &[FailOn]) -> Result<()> {
    let duration = Duration::from_millis(run.time_range.duration_ms());
    let mut stories: Vec<_> = run.stories.iter().collect();
    stories.sort_by_key(|story| &story.name);
    let mut suite = TestSuite::new("stories");
    suite.set_time(duration).add_test_cases(stories.into_iter().map(|story| build_test_case(report, story, fail_on)));
    let mut xml = Report::new("retake");
    xml.set_time(duration).add_test_suite(suite);
    Ok(files::write_atomic(
        &report.junit_path(),
        replace_invalid_xml_chars(&xml.to_string().into_diagnostic()?).as_bytes(),
    )?)
}

fn build_test_case(report: &ReportLayout, story: &StoryResult, fail_on: &[FailOn]) -> TestCase {
    let (status, details) = (story.status(), format_story_details(story));
    let is_failure = FailOn::is_story_failure(fail_on, story);
    let mut outcome =
        if is_failure { TestCaseStatus::non_success(NonSuccessKind::Failure) } else { TestCaseStatus::success() };
    outcome
        .set_type(status.to_string())
        .set_message(details.lines().next().unwrap_or_default())
        .set_description(&details);
    let mut test_case = TestCase::new(sanitize_line(&story.title), outcome);

    test_case.set_classname(story.name.file_name()).set_time(Duration::from_millis(story.active_duration_ms()));
    test_case.add_property(("status", &*status.to_string()));

    // Jenkins and GitLab display the files referenced by `[[ATTACHMENT|path]]` lines.
    let images = story.actions.iter().filter_map(|action| match action.status() {
        Status::Failed => Some(report.artifact_path(&action.case_id, Artifact::Failure)),
        Status::Changed => Some(report.artifact_path(&action.case_id, Artifact::Diff)),
        _ => None,
    });
    let attachments = images.chain(report.first_trace_path(story)).filter(|path| path.exists());
    let attachments = attachments.map(|path| format!("[[ATTACHMENT|{}]]", path.display()));
    let details_output =
        Some(details.replace("[[ATTACHMENT", "[ [ATTACHMENT")).filter(|details| !is_failure && !details.is_empty());
    let output: Vec<_> = details_output.into_iter().chain(attachments).collect();
    if !output.is_empty() {
        test_case.set_system_out(output.join("\n"));
    }
    test_case
}

/// Replaces U+FFFE and U+FFFF, which XML does not allow even when escaped.
fn replace_invalid_xml_chars(xml: &str) -> String {
    xml.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
