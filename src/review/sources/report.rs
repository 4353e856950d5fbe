//! Retake's own report as a review source.

use std::{path::PathBuf, sync::Arc};

use miette::Result;

use crate::{
    artifacts::{ReportLayout, read_results},
    config::Config,
    model::RunResult,
    review::{item::ReviewItem, reviews::Reviews, source::ReviewSource},
    store::{Reviewer, Subject},
    suite::Suite,
};

type ReportWriter = Box<dyn Fn(&ReportLayout, &RunResult) -> Result<()> + Send + Sync>;

/// A report directory, which may be from another machine.
pub(crate) struct ReportSource {
    layout: ReportLayout,
    /// The contents of `results.json` when the source was opened.
    run: RunResult,
    baselines_directory: PathBuf,
    reviewer: Arc<Reviewer>,
    write_report: ReportWriter,
}

impl ReportSource {
    /// Reads the report at `layout`. Saving calls `write_report`, which must render every format of the report.
    pub(crate) fn open<T: 'static>(
        config: &Config,
        suite: &Suite,
        layout: ReportLayout,
        write_report: fn(&ReportLayout, &RunResult) -> Result<T>,
    ) -> Result<Self> {
        let run = read_results(&layout)?;
        Ok(Self {
            reviewer: Arc::new(Reviewer::from_run(config, suite, &run)),
            baselines_directory: config.paths.baselines.clone(),
            write_report: Box::new(move |layout, run| write_report(layout, run).map(drop)),
            layout,
            run,
        })
    }

    pub(crate) fn run(&self) -> &RunResult {
        &self.run
    }
}

impl ReviewSource for ReportSource {
    fn load_items(&self) -> Result<Vec<ReviewItem>> {
        let actions = self.run.actions().map(|action| ReviewItem::from_result(&self.layout, Arc::new(action.clone())));
        let unused_baselines = self
            .run
            .unused_baselines
            .iter()
            .map(|unused| ReviewItem::from_unused_baseline(&self.baselines_directory, unused));
        Ok(actions.chain(unused_baselines).collect())
    }

    fn reviewer(&self) -> &Arc<Reviewer> {
        &self.reviewer
    }

    /// Reads the report again, since a later run may have replaced it, and writes it only if a review changed.
    fn save_reviews(&self, reviews: &Reviews) -> Result<()> {
        let stored_run = read_results(&self.layout)?;
        let mut merged_reviews = Reviews::from_run(&stored_run);
        let captures = self.run.actions().filter_map(Subject::from_result);
        for subject in captures.chain(self.run.unused_baselines.iter().map(Subject::from_unused_baseline)) {
            let review = reviews.get(&subject).cloned();
            merged_reviews.set_review(subject, review);
        }
        merged_reviews.refresh_from_store(&self.reviewer)?;
        let mut run = stored_run.clone();
        merged_reviews.copy_to_run(&mut run);
        if run == stored_run {
            return Ok(());
        }
        self.reviewer.update_baseline_paths(&mut run)?;
        (self.write_report)(&self.layout, &run)
    }
}
