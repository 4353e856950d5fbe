//! `retake`: opens the live workstation. Also holds the code shared with `retake review`.

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use miette::Result;

use super::run;
use crate::{
    cli::{
        EXIT_FAILED, block_on,
        support::{GraphicsArgs, ProjectArgs, print_line, redirect_log_to_file},
    },
    config::Config,
    diagnostics::{format_count, logging},
    model::{Decision, RunResult},
    store::Subject,
    watch::SessionOptions,
    workstation::{self, ExitState, Palette, Preferences, SaveResult},
};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Workstation")]
pub(crate) struct DisplayArgs {
    #[command(flatten)]
    graphics: GraphicsArgs,
    /// The color theme [default: based on the terminal's background, or none if NO_COLOR is set]
    #[arg(long, env = "RETAKE_THEME")]
    theme: Option<Palette>,
    /// The keymap: default, vim, emacs or a file path [default: ~/.config/retake/keymap.toml, if it exists]
    #[arg(long, env = "RETAKE_KEYMAP", value_name = "NAME|FILE")]
    keymap: Option<String>,
}

impl DisplayArgs {
    pub(crate) fn to_preferences(&self) -> Preferences {
        Preferences { protocol: self.graphics.protocol, palette: self.theme, keymap: self.keymap.clone() }
    }
}

pub(crate) fn has_terminal() -> bool {
    io::stdin().is_terminal()
        && io::stdout().is_terminal()
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// Whether there is a terminal, and the workstation supports every option that is set in `args`.
pub(crate) fn can_open_workstation(args: &run::Args) -> bool {
    let supported_args =
        run::Args { workers: args.workers, headed: args.headed, servers: args.servers, ..run::Args::default() };
    has_terminal() && *args == supported_args
}

/// Falls back to `retake run` unless [`can_open_workstation`] is true.
pub(crate) fn run_command(args: &run::Args, display_args: &DisplayArgs, project: &ProjectArgs) -> Result<ExitCode> {
    if !can_open_workstation(args) {
        return run::run_command(args, project);
    }
    open_workstation(load_config_and_redirect_log(project)?, args, display_args)
}

pub(crate) fn load_config_and_redirect_log(project: &ProjectArgs) -> Result<Config> {
    logging::buffer_output();
    let config = project.load_config()?;
    redirect_log_to_file(&config)?;
    Ok(config)
}

pub(crate) fn open_workstation(config: Config, args: &run::Args, display_args: &DisplayArgs) -> Result<ExitCode> {
    let options = SessionOptions {
        config_path: config.path.clone(),
        headed: args.headed,
        worker_count: args.workers.map(Into::into),
        observers: Vec::new(),
    };
    block_on(workstation::run_live(config, options, &display_args.to_preferences())).map(report_exit_state)
}

/// Prints the review summary and returns the exit code.
pub(crate) fn report_exit_state(ExitState { save_result, signal_exit_code }: ExitState) -> ExitCode {
    let has_failures = match save_result {
        SaveResult::Saved(run) => {
            print_line!("{}", format_review_summary(&run));
            run.compute_totals().failed > 0
        }
        SaveResult::Skipped => {
            print_line!(
                "Your decisions are saved. Another Retake process is running in this project, so results.json was not updated."
            );
            false
        }
    };
    ExitCode::from(signal_exit_code.unwrap_or(if has_failures { EXIT_FAILED } else { 0 }))
}

fn format_review_summary(run: &RunResult) -> String {
    let captures = run.actions().filter(|action| action.review.is_some() || Subject::from_result(action).is_some());
    let reviews = captures
        .map(|action| &action.review)
        .chain(run.unused_baselines.iter().map(|unused_baseline| &unused_baseline.review));
    let decisions: Vec<_> = reviews.map(|review| review.as_ref().map(|review| review.decision)).collect();
    let count_decisions = |decision| decisions.iter().filter(|actual| **actual == decision).count();
    let parts = [
        (count_decisions(Some(Decision::Approved)), "approved"),
        (count_decisions(Some(Decision::Rejected)), "rejected"),
        (count_decisions(None), "undecided"),
        (run.compute_totals().failed, "failed"),
        (run.not_run.len(), "not run"),
    ];
    let parts = parts.iter().filter(|(count, _)| *count > 0).map(|(count, label)| format!(", {count} {label}"));
    format_count(run.stories.len(), "story", "stories") + &parts.collect::<String>()
}
