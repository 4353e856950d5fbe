//! Prints the events of a run or a merge, and converts its outcome to an exit code.

use std::{process::ExitCode, sync::Arc};

use super::output::{print_line, print_log_line};
use crate::{
    artifacts::ReportLayout,
    cli::{EXIT_FAILED, EXIT_GATED},
    config::Config,
    diagnostics::format_count,
    model::Status,
    pipeline::{Completion, EventHandler, PipelineEvent, RunOutcome},
    report::{ProgressReporter, format_totals},
};

/// The progress bar is drawn only if `show_bar` is set and standard output is a terminal.
pub(crate) fn create_event_printer(config: Arc<Config>, show_bar: bool) -> EventHandler {
    let progress = ProgressReporter::new(show_bar);
    Arc::new(move |event| print_event(&config, &progress, event))
}

fn print_event(config: &Config, progress: &ProgressReporter, event: PipelineEvent<'_>) {
    match event {
        PipelineEvent::Notice(text) => progress.print_notice(text),
        PipelineEvent::ServerOutput(line) => print_log_line(line),
        PipelineEvent::Run(run_event) => progress.handle_event(run_event),
        PipelineEvent::CoverageWritten { covered_lines, total_lines } => print_line!(
            "\nCoverage: {covered_lines} of {total_lines} lines ran; see {}",
            config.to_relative_path(&ReportLayout::from_config(config).lcov_path()).display()
        ),
        PipelineEvent::ShardsMerged { shard_count } => print_line!(
            "Merged {} into {}",
            format_count(shard_count, "shard", "shards"),
            config.to_relative_path(ReportLayout::from_config(config).root()).display()
        ),
        PipelineEvent::PlatformMismatch(run) => print_line!("\n{}", format_totals(run)),
        PipelineEvent::ReportWritten { run, annotations } => {
            print_line!("\n{}", format_totals(run));
            if run.actions().any(|action| action.status() >= Status::Changed) {
                print_line!(
                    "Report: {}",
                    config.to_relative_path(&ReportLayout::from_config(config).html_path()).display()
                );
            }
            annotations.iter().for_each(|annotation| print_line!("{annotation}"));
        }
        PipelineEvent::GateEvaluated(RunOutcome { totals, gated_status }) => {
            if totals.changed > 0 {
                print_line!("Review the changes with `retake review`, or accept them all with `retake approve`.");
            }
            if let Some(status) = gated_status {
                print_line!("--fail-on treats each {status} capture as a failure.");
            }
        }
    }
}

pub(crate) fn outcome_to_exit_code(outcome: RunOutcome) -> ExitCode {
    ExitCode::from(match (outcome.totals.failed, outcome.gated_status) {
        (0, None) => 0,
        (0, Some(_)) => EXIT_GATED,
        _ => EXIT_FAILED,
    })
}

/// Returns the signal's exit code if the task was interrupted, or else the result of `on_finished`.
pub(crate) fn resolve_exit_code<T>(completion: Completion<T>, on_finished: impl FnOnce(T) -> ExitCode) -> ExitCode {
    match completion {
        Completion::Finished(value) => on_finished(value),
        Completion::Interrupted { exit_code } => exit_code.into(),
    }
}
