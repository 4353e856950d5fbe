//! Validation rules for a single result row and its recording.

use miette::{Result, WrapErr, bail, ensure};

use super::records::{ExpectedKind, ResultRow, TestStatus};
use crate::{
    artifacts::ReportLayout,
    model::{Fingerprint, ObservedBehavior, Oracle, RecordingPhase, RecordingSession},
    sys::{fs::files, video::validate_mp4},
};

/// Requires the status of `row` to be consistent with its expected and observed behavior.
pub(crate) fn check_status(row: &ResultRow) -> Result<()> {
    let (expected, observed) = (&row.case.expected_behavior, row.observed_behavior);
    let expects_refusal = expected.kind == ExpectedKind::Refuse;
    ensure!(
        expects_refusal != expected.allowed_codes.is_empty(),
        "its allowed refusal codes contradict its expected behavior"
    );
    ensure!(
        (observed == ObservedBehavior::Refused) == row.refusal_code.is_some(),
        "its refusal code contradicts its observed behavior, {observed}"
    );
    let is_as_declared = match row.refusal_code {
        Some(code) => expected.allowed_codes.contains(&code),
        None => !expects_refusal && observed == ObservedBehavior::Delivered,
    };
    let implied_oracles = Oracle::NO_SIDE_EFFECT.iter().filter(|_| expects_refusal).chain(&[Oracle::Steps]);
    let missing_oracle =
        row.case.oracles.iter().chain(implied_oracles).find(|oracle| !row.passed_oracles.contains(oracle));
    let is_consistent = match (row.test_status, missing_oracle) {
        (TestStatus::Pass, Some(oracle)) if is_as_declared => {
            bail!("it passes, but is missing the required oracle `{oracle}`");
        }
        (TestStatus::Pass, _) => is_as_declared,
        (TestStatus::Skip, _) => observed == ObservedBehavior::NotRun,
        (TestStatus::Fail, missing_oracle) => {
            observed != ObservedBehavior::NotRun && (!is_as_declared || missing_oracle.is_some())
        }
    };
    let code = row.refusal_code.map(|code| format!(" as {code}")).unwrap_or_default();
    ensure!(
        is_consistent,
        "its status, {}, contradicts its expected behavior, {}, and its observed behavior, {observed}{code}",
        row.test_status.label().to_lowercase(),
        if expects_refusal { "refuse" } else { "deliver" },
    );
    Ok(())
}

/// In a recorded run, only a failed or skipped case may lack a video, for example if its page never opened.
pub(crate) fn check_recording(report: &ReportLayout, row: &ResultRow, is_recorded: bool) -> Result<()> {
    let Some(video) = &row.evidence.video else {
        ensure!(!is_recorded || row.test_status != TestStatus::Pass, "its required video evidence is missing");
        return Ok(());
    };
    let Some(name) = row.evidence.parse_recording_name() else {
        bail!("its video, {}, is not at recordings/NAME/recording.mp4 in the report", video.display());
    };
    let session: RecordingSession = files::read_json(&report.session_path(&name))
        .map_err(miette::Report::new)
        .wrap_err("its video's session has no valid phase and cleanup status")?;
    if session.phase != RecordingPhase::Finalized {
        let reason = session.message.map(|message| format!(": {message}")).unwrap_or_default();
        bail!("its video phase never reached finalized{reason}");
    }
    let Some(bytes) = files::ignore_not_found(files::read_bytes(&report.video_path(&name), files::MAX_DATA_BYTES))?
    else {
        bail!("its video, {}, is missing", video.display());
    };
    validate_mp4(&bytes).wrap_err_with(|| format!("its video, {}, cannot be played", video.display()))?;
    ensure!(
        session.cell_id == row.case.cell_id && session.video_hash == Some(Fingerprint::from_bytes(&bytes)),
        "its video, {}, is not the one that was recorded for it",
        video.display()
    );
    Ok(())
}
