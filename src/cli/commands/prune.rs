//! `retake prune`: removes the baselines that no story uses.

use std::{io::Write, process::ExitCode};

use console::style;
use miette::{IntoDiagnostic, Result, WrapErr, ensure};

use super::{decide::print_refusals, workstation::has_terminal};
use crate::{
    artifacts::RunLock,
    cli::{
        block_on,
        support::{
            output::{print_line, print_note},
            project::ProjectArgs,
        },
    },
    config::Config,
    diagnostics::{format_count, sanitize_line},
    model::{Decision, Mode, Review},
    store::{DecisionResult, DecisionTarget, Reviewer, Store, Subject},
    suite::Suite,
};

/// List the baselines that no story uses, and remove them when confirmed
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  retake prune\n  retake prune --yes\n  retake prune --undo")]
pub(crate) struct Args {
    /// Remove them without confirmation
    #[arg(long, short)]
    yes: bool,
    /// Only list them
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// Undo the project's last decision, such as a prune
    #[arg(long, conflicts_with_all = ["yes", "dry_run"])]
    undo: bool,
}

pub(crate) fn run_command(args: &Args, project: &ProjectArgs) -> Result<ExitCode> {
    let config = project.load_config()?;
    if args.undo {
        return undo_last_decision(&config);
    }
    let unused = list_unused_baselines(&config)?;
    if unused.is_empty() {
        print_line!("There is nothing to prune.");
        return Ok(ExitCode::SUCCESS);
    }
    let count_text = format_count(unused.len(), "unused baseline", "unused baselines");
    if !args.yes && (args.dry_run || !has_terminal() || !prompt_for_confirmation(&format!("Remove {count_text}?"))?) {
        print_line!("Nothing was removed. `retake prune --yes` removes {count_text}.");
        return Ok(ExitCode::SUCCESS);
    }
    let _lock = acquire_run_lock(&config)?;
    // Reload the suite: the stories may have changed during the confirmation prompt.
    let DecisionResult { applied: removed, refused, .. } = create_reviewer(&config, &load_complete_suite(&config)?)
        .apply_review(&unused, &Review { decision: Decision::Approved, note: None })?;
    print_line!(
        "Removed {}. `retake prune --undo` restores them.",
        format_count(removed.len(), "baseline", "baselines")
    );
    Ok(print_refusals("kept", &refused))
}

/// Loads the suite and fails unless every story loads. Otherwise a baseline in use could appear unused.
fn load_complete_suite(config: &Config) -> Result<Suite> {
    let suite = Suite::load(config).into_validated().wrap_err("cannot determine which baselines are in use")?;
    ensure!(
        !suite.stories.is_empty() || config.paths.stories.is_dir(),
        help = "check `paths.stories`",
        "there are no stories, so every baseline would be removed"
    );
    Ok(suite)
}

/// Prints the unused baselines and returns them, except those whose removal a reviewer rejected.
fn list_unused_baselines(config: &Config) -> Result<Vec<DecisionTarget>> {
    let store = Store::open(config, &load_complete_suite(config)?, &config.environment_without_browser(), Mode::Check)?;
    let mut targets = Vec::new();
    for unused in store.find_unused_baselines()? {
        let path = sanitize_line(&config.to_relative_path(&unused.baseline_path).to_string_lossy());
        match unused.review {
            Some(_) => print_line!("{path} {}", style("(retained: its removal was rejected)").dim()),
            None => {
                print_line!("{path}");
                targets.push(DecisionTarget { subject: Subject::from_unused_baseline(&unused), actual: None });
            }
        }
    }
    Ok(targets)
}

fn undo_last_decision(config: &Config) -> Result<ExitCode> {
    let _lock = acquire_run_lock(config)?;
    match create_reviewer(config, &Suite::load_for_review(config)).undo()? {
        Some(restored) => {
            restored.iter().for_each(|(subject, _)| print_line!("restored {}", sanitize_line(&subject.to_string())))
        }
        None => print_line!("There is nothing to undo."),
    }
    Ok(ExitCode::SUCCESS)
}

fn create_reviewer(config: &Config, suite: &Suite) -> Reviewer {
    Reviewer::from_environment(config, suite, &config.environment_without_browser())
}

fn acquire_run_lock(config: &Config) -> Result<RunLock> {
    block_on(RunLock::acquire(config, print_note))
}

fn prompt_for_confirmation(question: &str) -> Result<bool> {
    let mut stdout = std::io::stdout();
    write!(stdout, "{question} [y/N] ").and_then(|()| stdout.flush()).into_diagnostic()?;
    let mut response = String::new();
    std::io::stdin().read_line(&mut response).into_diagnostic()?;
    Ok(matches!(response.trim().to_lowercase().as_str(), "y" | "yes"))
}
