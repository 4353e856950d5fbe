//! `retake approve` and `retake reject`: applies review decisions without the workstation.

use std::{
    collections::{BTreeSet, HashSet},
    path::PathBuf,
    process::ExitCode,
};

use console::style;
use miette::{IntoDiagnostic, Result, bail, ensure};

use crate::{
    artifacts::{ReportLayout, RunLock},
    cli::{
        EXIT_ERROR, block_on,
        support::{
            output::{print_line, print_note, print_stderr},
            project::ProjectArgs,
        },
    },
    diagnostics::{format_count, format_unknown_name, sanitize_line},
    model::{CaseId, Decision, Review, StoryName},
    report,
    review::{ItemKind, ReportSource, ReviewItem, ReviewSource, Reviews, SkipReason, find_skip_reason},
    store::{DecisionResult, Subject},
    suite::Suite,
};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Only this story: its file name or title, or part of one
    #[arg(value_name = "STORY")]
    name: Option<String>,
    /// The same as STORY (repeatable)
    #[arg(long, value_name = "STORY")]
    story: Vec<String>,
    /// Only this breakpoint (repeatable)
    #[arg(long, value_name = "NAME")]
    breakpoint: Vec<String>,
    /// Only this action; add .2 for its second occurrence in a story (repeatable)
    #[arg(long, value_name = "NAME")]
    action: Vec<String>,
    /// Short for --breakpoint mobile
    #[arg(long)]
    mobile: bool,
    /// Short for --breakpoint tablet
    #[arg(long)]
    tablet: bool,
    /// Short for --breakpoint laptop
    #[arg(long)]
    laptop: bool,
    /// Short for --breakpoint desktop
    #[arg(long)]
    desktop: bool,
    /// Only captures that have no baseline to replace
    #[arg(long)]
    new_only: bool,
    /// Another report directory, such as one from CI [default: the project's]
    #[arg(long, value_name = "REPORT")]
    from: Option<PathBuf>,
    /// A note to store with the decision
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
}

pub(crate) fn run_command(args: &Args, project: &ProjectArgs, decision: Decision) -> Result<ExitCode> {
    let (config, suite) = project.load_for_review()?;
    let _lock = block_on(RunLock::acquire(&config, print_note))?;
    let layout = match &args.from {
        Some(path) => ReportLayout::from_path(path).into_diagnostic()?,
        None => ReportLayout::from_config(&config),
    };
    let source = ReportSource::open(&config, &suite, layout, report::write_report)?;
    decide_items(&source, |items| args.select_items(&suite, items), &Review { decision, note: args.note.clone() })
}

/// Applies `review` to the items of `source` that `select_items` returns and the bulk policy allows.
fn decide_items(
    source: &dyn ReviewSource,
    select_items: impl FnOnce(&[ReviewItem]) -> Result<Vec<&ReviewItem>>,
    review: &Review,
) -> Result<ExitCode> {
    let items = source.load_items()?;
    let mut reviews = Reviews::from_items(&items);
    reviews.refresh_from_store(source.reviewer())?;

    let mut targets = Vec::new();
    for item in select_items(&items)? {
        let Some(subject) = &item.subject else { continue };
        match find_skip_reason(item, reviews.get(subject), review.decision) {
            Some(SkipReason::Rejected) => print_line!("skipped {subject}: it was rejected"),
            Some(SkipReason::Flaky) => print_line!("skipped {subject}: it is flaky"),
            Some(SkipReason::NothingToDecide | SkipReason::ContractChange) => {}
            None => targets.extend(item.to_decision_target()),
        }
    }
    let DecisionResult { applied, refused, notice } = source.reviewer().apply_review(&targets, review)?;
    applied.iter().for_each(|subject| reviews.set_review(subject.clone(), Some(review.clone())));
    source.save_reviews(&reviews)?;

    let verb = if review.decision == Decision::Approved { "approved" } else { "rejected" };
    applied.iter().for_each(|subject| print_line!("{verb} {subject}"));
    notice.iter().for_each(|notice| print_note(notice));
    print_line!("{} {verb}", format_count(applied.len(), "capture", "captures"));
    Ok(print_refusals("refused", &refused))
}

/// Prints each refused subject and its reason after `label`. Returns an error code unless `refused` is empty.
pub(super) fn print_refusals(label: &str, refused: &[(Subject, String)]) -> ExitCode {
    for (subject, reason) in refused {
        print_stderr(style(label).red(), sanitize_line(&format!("{subject}: {reason}")));
    }
    ExitCode::from(if refused.is_empty() { 0 } else { EXIT_ERROR })
}

impl Args {
    /// Returns the action items that match the arguments. Fails if an argument names something that is not in `items`.
    fn select_items<'a>(&self, suite: &Suite, items: &'a [ReviewItem]) -> Result<Vec<&'a ReviewItem>> {
        let case_ids = || items.iter().filter_map(|item| Some(&item.result.as_ref()?.case_id));
        let mut stories = HashSet::<StoryName>::new();
        for query in self.name.iter().chain(&self.story) {
            let names = suite.find_stories(query)?;
            // A partial name must be unambiguous, so that it cannot replace the baselines of several stories.
            let file_names: Vec<_> = names.iter().map(StoryName::file_name).collect();
            ensure!(names.len() == 1, "`{query}` matches {}; specify one", file_names.join(", "));
            ensure!(case_ids().any(|case_id| case_id.story == names[0]), "{} was not part of that run", file_names[0]);
            stories.extend(names);
        }
        let breakpoint_flags =
            [("mobile", self.mobile), ("tablet", self.tablet), ("laptop", self.laptop), ("desktop", self.desktop)];
        let flagged_breakpoints = breakpoint_flags.into_iter().filter_map(|(name, is_set)| is_set.then_some(name));
        let breakpoints: Vec<_> = self.breakpoint.iter().map(String::as_str).chain(flagged_breakpoints).collect();
        let run_breakpoints: BTreeSet<_> = case_ids().map(|case_id| case_id.variant.as_str()).collect();
        if let Some(name) = breakpoints.iter().find(|name| !run_breakpoints.contains(*name)) {
            bail!(
                "that run has no captures at that breakpoint: {}",
                format_unknown_name("breakpoint", name, run_breakpoints)
            );
        }
        let run_actions: BTreeSet<_> = case_ids().map(CaseId::call_name).collect();
        if let Some(name) = self.action.iter().find(|name| !run_actions.contains(*name)) {
            bail!(
                "that run did not execute that action: {}",
                format_unknown_name("action", name, run_actions.iter().map(String::as_str))
            );
        }
        let is_selected = |item: &&ReviewItem| {
            item.result.as_ref().map(|result| &result.case_id).is_some_and(|case_id| {
                (stories.is_empty() || stories.contains(&case_id.story))
                    && (breakpoints.is_empty() || breakpoints.contains(&case_id.variant.as_str()))
                    && (self.action.is_empty() || self.action.contains(&case_id.call_name()))
                    && (!self.new_only || item.kind == ItemKind::New)
            })
        };
        Ok(items.iter().filter(is_selected).collect())
    }
}
