//! Aggregates job results into story results.

use std::collections::{HashMap, HashSet};

use crate::{
    artifacts::ReportLayout,
    model::{ActionResult, StoryName, StoryResult, TimeRange, VariantName},
    suite::{Job, Plan},
};

pub(crate) struct ResultCollector {
    /// For each story, the number of its variants that have no final result yet.
    unfinished_counts: HashMap<StoryName, usize>,
    started_stories: HashSet<StoryName>,
    job_results: HashMap<(StoryName, VariantName), Vec<ActionResult>>,
    story_results: Vec<StoryResult>,
    report: ReportLayout,
}

fn get_job_key(job: &Job) -> (StoryName, VariantName) {
    (job.story.name.clone(), job.variant.name.clone())
}

impl ResultCollector {
    pub(crate) fn new(plan: &Plan, report: ReportLayout) -> Self {
        let reported_jobs = plan.jobs().filter(|job| job.is_reported);
        let unfinished_counts = reported_jobs.map(|job| (job.story.name.clone(), job.story.variants.len())).collect();
        Self {
            unfinished_counts,
            started_stories: HashSet::new(),
            job_results: HashMap::new(),
            story_results: Vec::new(),
            report,
        }
    }

    /// Returns whether `job` is the first reported job of its story to start.
    pub(crate) fn mark_started(&mut self, job: &Job) -> bool {
        job.is_reported && self.started_stories.insert(job.story.name.clone())
    }

    /// Returns the job's results from earlier rounds.
    pub(crate) fn get_previous_results(&self, job: &Job) -> Vec<ActionResult> {
        self.job_results.get(&get_job_key(job)).filter(|_| job.is_reported).cloned().unwrap_or_default()
    }

    /// Records `results`, and returns the story's result if `job` completes the story.
    pub(crate) fn finish_job(
        &mut self,
        job: &Job,
        results: Vec<ActionResult>,
        is_final_round: bool,
    ) -> Option<&StoryResult> {
        let story = &job.story;
        let unfinished_count = self.unfinished_counts.get_mut(&story.name).filter(|_| job.is_reported)?;
        self.job_results.insert(get_job_key(job), results);
        *unfinished_count -= usize::from(is_final_round);
        if *unfinished_count > 0 {
            return None;
        }
        let job_results = story
            .variants
            .iter()
            .filter_map(|variant| self.job_results.remove(&(story.name.clone(), variant.name.clone())));
        let actions: Vec<_> = job_results.flatten().collect();
        let time_range = actions.iter().map(|action| action.time_range).reduce(TimeRange::union)?;
        let mut result =
            StoryResult { name: story.name.clone(), title: story.title.clone(), time_range, actions, trace_path: None };
        result.trace_path = self.report.first_trace_path(&result).filter(|path| path.exists());
        self.story_results.push(result);
        self.story_results.last()
    }

    pub(crate) fn into_story_results(self) -> Vec<StoryResult> {
        self.story_results
    }
}
