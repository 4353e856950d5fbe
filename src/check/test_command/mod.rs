//! Runs `api.testCommand` and counts its tests.

mod output;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
    time::{Duration, SystemTime},
};

use miette::{Result, miette};
use tokio::io::{AsyncRead, AsyncReadExt};
use tracing::debug;

pub(crate) use self::output::TestCounts;
use crate::{
    config::Api,
    diagnostics::strip_ansi,
    suite::Secrets,
    sys::{
        fs::files,
        process::{ProcessGroup, Signal, build_shell_command},
    },
};

const DEFAULT_TIMEOUT_MS: u64 = 600_000;
/// The minimum size of the output tail that is retained, since summaries are printed last.
const MAX_OUTPUT_BYTES: usize = 32 << 20;
/// How long to keep reading the output pipes after the command has exited.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);
/// The exit codes of a shell that cannot start a command.
const NOT_STARTED_EXIT_CODES: [i32; 2] = [126, 127];

/// The test counts, or the reason why they are unavailable.
pub(crate) type TestRun = Result<TestCounts, String>;

pub(crate) async fn run_tests(command_line: &str, api: &Api, root: &Path, secrets: &Secrets) -> Result<TestRun> {
    let reports: Vec<_> =
        list_report_paths(command_line, api, root).into_iter().map(|path| (read_modified_time(&path), path)).collect();
    let mut command = build_shell_command(command_line, root);
    command.env("NO_COLOR", "1").stdout(Stdio::piped()).stderr(Stdio::piped());
    let build_run_error =
        |reason: &dyn std::fmt::Display| miette!("cannot run `api.testCommand` (`{command_line}`): {reason}");
    let mut process_group = ProcessGroup::spawn(&mut command).map_err(|error| build_run_error(&error))?;
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let timeout = Duration::from_millis(api.test_timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS));
    let status = {
        let output = futures::future::join(
            read_tail(process_group.child.stdout.take(), &mut stdout),
            read_tail(process_group.child.stderr.take(), &mut stderr),
        );
        let mut output = std::pin::pin!(futures::future::maybe_done(output));
        let read_output = async {
            output.as_mut().await;
            std::future::pending().await
        };
        let status = tokio::select! {
            status = tokio::time::timeout(timeout, process_group.child.wait()) => status,
            never = read_output => never,
        };
        // Kill any server that the tests left running, since it would keep the pipes open.
        process_group.send_signal(Signal::SIGKILL);
        let _ = tokio::time::timeout(DRAIN_TIMEOUT, output).await;
        status
    };
    let Ok(status) = status else {
        debug!(?timeout, "the test command timed out");
        return Ok(Err(format!("`{command_line}` timed out after {} ms", timeout.as_millis())));
    };
    let status = status.map_err(|error| build_run_error(&error))?;
    let [stdout, stderr] = [stdout, stderr].map(|bytes| strip_ansi(&bytes));
    // An unmodified report file is from an earlier run.
    let mut updated_reports =
        reports.iter().filter(|(modified_before, path)| read_modified_time(path) != *modified_before);
    let counts = updated_reports
        .find_map(|(_, path)| TestCounts::from_junit(&files::read_text(path, files::MAX_DATA_BYTES).ok()?))
        .or_else(|| TestCounts::from_summaries(&format!("{stdout}\n{stderr}")).filter(|_| !is_xml(&stdout)))
        .or_else(|| TestCounts::from_junit(&stdout));
    if counts.is_none() && status.code().is_some_and(|code| NOT_STARTED_EXIT_CODES.contains(&code)) {
        return Err(build_run_error(&secrets.redact(stderr.trim().lines().last().unwrap_or_default())));
    }
    // If no counts could be parsed, the command counts as a single test.
    let mut counts = counts.unwrap_or_else(|| TestCounts { passed: status.success().into(), ..TestCounts::default() });
    // A compile error fails the command without failing any test.
    counts.failed = counts.failed.max((!status.success()).into());
    counts.failing = counts.failing.iter().map(|name| secrets.redact(name)).collect();
    debug!(%status, counts.passed, counts.failed, counts.skipped, "the test command finished");
    Ok(Ok(counts))
}

/// Whether `output` is an XML report, in which any summary line is only captured test output.
fn is_xml(output: &str) -> bool {
    output.lines().any(|line| line.starts_with("<?xml") || line.starts_with("<testsuite"))
}

/// Returns `api.testReport`, and any XML file that `command_line` names, as in `--junitxml=out.xml`.
fn list_report_paths(command_line: &str, api: &Api, root: &Path) -> Vec<PathBuf> {
    let arguments = shell_words::split(command_line).unwrap_or_default();
    let xml_paths = arguments
        .iter()
        .filter_map(|argument| argument.rsplit(['=', '>']).next())
        .filter(|argument| argument.ends_with(".xml"));
    api.test_report.iter().cloned().chain(xml_paths.map(|argument| root.join(argument))).collect()
}

fn read_modified_time(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|metadata| metadata.modified()).ok()
}

async fn read_tail(pipe: Option<impl AsyncRead + Unpin>, buffer: &mut Vec<u8>) {
    let Some(mut pipe) = pipe else { return };
    while pipe.read_buf(buffer).await.is_ok_and(|byte_count| byte_count > 0) {
        if buffer.len() > 2 * MAX_OUTPUT_BYTES {
            buffer.drain(..MAX_OUTPUT_BYTES);
        }
    }
}
