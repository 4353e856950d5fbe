//! Selects the next job of a pass to start. It does not start jobs itself.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
};

use crate::{model::StoryName, suite::Job};

/// The upper bound of the default worker count.
const MAX_DEFAULT_WORKERS: usize = 12;
/// With the default worker count, up to this many extra jobs start while others are in a `wait` step.
const MAX_EXTRA_WORKERS: usize = 8;

/// Returns how many jobs may run at once: `worker_count` if it is set.
pub(crate) fn compute_worker_limit(worker_count: Option<usize>, waiting_job_count: usize) -> usize {
    worker_count.unwrap_or_else(|| {
        // One worker more than the core count keeps the cores busy while a page awaits a frame or a response.
        let default_count = std::thread::available_parallelism().map_or(2, |core_count| core_count.get() + 1);
        default_count.min(MAX_DEFAULT_WORKERS) + waiting_job_count.min(MAX_EXTRA_WORKERS)
    })
}

/// Sort key: rank in `priority_stories`, then the longest critical path, then the index in the plan.
type Priority = (usize, Reverse<u64>, usize);

pub(crate) struct Scheduler<'a> {
    jobs: &'a [Job],
    priorities: Vec<Priority>,
    /// For each job, the number of its unfinished dependencies.
    dependency_counts: Vec<usize>,
    dependents: Vec<Vec<usize>>,
    ready_jobs: BTreeSet<Priority>,
    running_count: usize,
    /// A job with fixtures is running, so no other job may start.
    is_exclusive: bool,
}

impl<'a> Scheduler<'a> {
    /// If `is_stateful`, a story's variants run sequentially, because concurrent jobs would see each other's
    /// writes on the server.
    pub(crate) fn new(
        jobs: &'a [Job],
        priority_stories: &[StoryName],
        is_stateful: bool,
        estimate_cost: impl Fn(&Job) -> u64,
    ) -> Self {
        let mut dependents = vec![Vec::new(); jobs.len()];
        let mut dependency_counts = vec![0; jobs.len()];
        for (index, job) in jobs.iter().enumerate() {
            let previous_index = index
                .checked_sub(1)
                .filter(|&previous_index| is_stateful && jobs[previous_index].story.name == job.story.name);
            for dependency in job.dependency_indices.iter().copied().chain(previous_index) {
                dependents[dependency].push(index);
                dependency_counts[index] += 1;
            }
        }
        let ranks: HashMap<_, _> = priority_stories.iter().enumerate().rev().map(|(rank, name)| (name, rank)).collect();
        let mut priorities = vec![(0, Reverse(0), 0); jobs.len()];
        for (index, job) in jobs.iter().enumerate().rev() {
            let dependent_priorities = dependents[index].iter().map(|&dependent| priorities[dependent]);
            let rank =
                dependent_priorities.clone().map(|(rank, ..)| rank).chain(ranks.get(&job.story.name).copied()).min();
            let downstream_cost = dependent_priorities.map(|(_, Reverse(path_cost), _)| path_cost).max().unwrap_or(0);
            priorities[index] = (rank.unwrap_or(usize::MAX), Reverse(estimate_cost(job) + downstream_cost), index);
        }
        let ready_jobs =
            (0..jobs.len()).filter(|&index| dependency_counts[index] == 0).map(|index| priorities[index]).collect();
        Self { jobs, priorities, dependency_counts, dependents, ready_jobs, running_count: 0, is_exclusive: false }
    }

    /// Returns the next job's index and counts it as running, unless `worker_limit` jobs are running. A job with
    /// fixtures waits for all running jobs to finish, and lower-priority jobs do not overtake it.
    pub(crate) fn start_next_job(&mut self, worker_limit: usize) -> Option<usize> {
        let &(.., index) = self.ready_jobs.first()?;
        let is_exclusive = !self.jobs[index].story.fixtures.is_empty();
        if self.running_count >= worker_limit || self.is_exclusive || (is_exclusive && self.running_count > 0) {
            return None;
        }
        self.ready_jobs.pop_first();
        (self.running_count, self.is_exclusive) = (self.running_count + 1, is_exclusive);
        Some(index)
    }

    pub(crate) fn finish_job(&mut self, index: usize) {
        (self.running_count, self.is_exclusive) = (self.running_count - 1, false);
        for &dependent in &self.dependents[index] {
            self.dependency_counts[dependent] -= 1;
            if self.dependency_counts[dependent] == 0 {
                self.ready_jobs.insert(self.priorities[dependent]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::Index};

    use super::*;
    use crate::suite::{
        Plan, Story,
        fixtures::{build_config, build_story, build_suite},
    };

    const DESKTOP: &[&str] = &["desktop"];
    const BOTH_BREAKPOINTS: &[&str] = &["mobile", "desktop"];

    fn plan_jobs(stories: impl IntoIterator<Item = Story>) -> Vec<Job> {
        let suite = build_suite(stories);
        Plan::new(&suite, &build_config(DESKTOP, ""), &suite.story_names(), &|_| false).passes.remove(0).jobs
    }

    /// Plans one desktop job for each `(name, producers)` pair.
    fn plan_desktop_jobs(stories: &[(&str, &[&str])]) -> Vec<Job> {
        plan_jobs(stories.iter().map(|(name, producers)| build_story(name, producers, DESKTOP)))
    }

    /// Repeatedly starts every job that can start and then finishes those. Returns each batch's story names.
    fn list_batches(mut scheduler: Scheduler<'_>, worker_limit: usize) -> Vec<String> {
        let mut batches = Vec::new();
        loop {
            let indices: Vec<_> = std::iter::from_fn(|| scheduler.start_next_job(worker_limit)).collect();
            if indices.is_empty() {
                return batches;
            }
            indices.iter().for_each(|&index| scheduler.finish_job(index));
            let names: Vec<_> = indices.iter().map(|&index| scheduler.jobs[index].story.name.as_str()).collect();
            batches.push(names.join(" "));
        }
    }

    fn parse_names(names: &[&str]) -> Vec<StoryName> {
        names.iter().map(|name| name.parse().unwrap()).collect()
    }

    /// Uses the length of the story's name as its cost.
    fn estimate_cost(job: &Job) -> u64 {
        job.story.name.as_str().len() as u64
    }

    #[test]
    fn dependent_waits_for_every_variant_of_its_producer() {
        let jobs = plan_jobs([build_story("a", &["z"], DESKTOP), build_story("z", &[], BOTH_BREAKPOINTS)]);
        assert_eq!(list_batches(Scheduler::new(&jobs, &[], true, estimate_cost), 8), ["z", "z", "a"]);
    }

    #[test]
    fn longest_job_starts_first() {
        let jobs = plan_desktop_jobs(&[("a", &[]), ("bbb", &[]), ("cc", &[])]);
        assert_eq!(list_batches(Scheduler::new(&jobs, &[], false, estimate_cost), 1), ["bbb", "cc", "a"]);
    }

    #[test]
    fn producer_cost_includes_its_longest_dependent() {
        let jobs = plan_desktop_jobs(&[("aaa", &[]), ("bbb", &["c"]), ("c", &[])]);
        assert_eq!(list_batches(Scheduler::new(&jobs, &[], false, estimate_cost), 1), ["c", "aaa", "bbb"]);
    }

    #[test]
    fn priority_stories_start_in_order_before_longer_jobs() {
        let jobs = plan_desktop_jobs(&[("aaa", &[]), ("bb", &[]), ("c", &[])]);
        let scheduler = Scheduler::new(&jobs, &parse_names(&["c", "bb", "c"]), false, estimate_cost);
        assert_eq!(list_batches(scheduler, 1), ["c", "bb", "aaa"]);
    }

    #[test]
    fn producer_inherits_the_priority_of_its_dependent() {
        let jobs = plan_desktop_jobs(&[("aaa", &[]), ("b", &["c"]), ("c", &[])]);
        let scheduler = Scheduler::new(&jobs, &parse_names(&["b"]), false, estimate_cost);
        assert_eq!(list_batches(scheduler, 1), ["c", "b", "aaa"]);
    }

    #[test]
    fn variants_of_a_story_run_sequentially_only_if_the_app_is_stateful() {
        let jobs = plan_jobs(["a", "b"].map(|name| build_story(name, &[], BOTH_BREAKPOINTS)));
        assert_eq!(list_batches(Scheduler::new(&jobs, &[], true, estimate_cost), 8), ["a b", "a b"]);
        assert_eq!(list_batches(Scheduler::new(&jobs, &[], false, estimate_cost), 8), ["a a b b"]);
    }

    #[test]
    fn job_with_fixtures_runs_alone_and_is_not_overtaken() {
        let mut stories = ["a", "b", "c", "d"].map(|name| build_story(name, &[], DESKTOP));
        stories[1].fixtures.push("seed".into());
        let jobs = plan_jobs(stories);
        assert_eq!(list_batches(Scheduler::new(&jobs, &[], false, estimate_cost), 8), ["a", "b", "c d"]);
    }

    #[test]
    fn running_jobs_do_not_exceed_the_worker_limit() {
        let jobs = plan_desktop_jobs(&[("a", &[]), ("b", &[]), ("c", &[])]);
        assert_eq!(list_batches(Scheduler::new(&jobs, &[], false, estimate_cost), 2), ["a b", "c"]);
    }

    #[test]
    fn waiting_jobs_raise_only_the_default_worker_limit() {
        let default_limit = compute_worker_limit(None, 0);
        assert_eq!(compute_worker_limit(None, 3), default_limit + 3);
        assert_eq!(compute_worker_limit(None, 100), default_limit + MAX_EXTRA_WORKERS);
        assert_eq!(compute_worker_limit(Some(2), 3), 2);
    }

    /// Generates stories that form a random acyclic graph, with random costs, variants and fixtures.
    fn generate_stories() -> impl Strategy<Value = Vec<Story>> {
        let story =
            ("[a-z]{1,6}", prop::collection::vec(any::<Index>(), 0..3), any::<bool>(), prop::bool::weighted(0.2));
        prop::collection::vec(story, 1..10).prop_map(|settings| {
            let mut stories: Vec<Story> = Vec::new();
            for (index, (prefix, producer_indices, has_two_variants, has_fixture)) in settings.into_iter().enumerate() {
                let producer_indices = producer_indices.iter().filter(|_| index > 0);
                let producers: Vec<_> = producer_indices.map(|choice| choice.get(&stories).name.as_str()).collect();
                let breakpoints = if has_two_variants { BOTH_BREAKPOINTS } else { DESKTOP };
                let mut story = build_story(&format!("{prefix}-{index}"), &producers, breakpoints);
                story.fixtures.extend(has_fixture.then(|| "seed".to_owned()));
                stories.push(story);
            }
            stories
        })
    }

    proptest! {
        #![proptest_config(crate::model::build_proptest_config(1))]

        #[test]
        fn every_job_runs_once_within_its_constraints_in_any_finish_order(
            stories in generate_stories(),
            priority_index in any::<Index>(),
            is_stateful in any::<bool>(),
            worker_limit in 1..5usize,
            finish_choices in prop::collection::vec(any::<Index>(), 20),
        ) {
            let priority_stories = [priority_index.get(&stories).name.clone()];
            let job_count: usize = stories.iter().map(|story| story.variants.len()).sum();
            let jobs = plan_jobs(stories);
            let mut scheduler = Scheduler::new(&jobs, &priority_stories, is_stateful, estimate_cost);
            let (mut running_jobs, mut finished_jobs) = (Vec::<usize>::new(), BTreeSet::new());
            for finish_choice in &finish_choices[..job_count] {
                while let Some(index) = scheduler.start_next_job(worker_limit) {
                    let story = &jobs[index].story;
                    for (other_index, other) in jobs.iter().enumerate() {
                        let is_producer = other.story.produces.iter().any(|label| story.needs.contains(label));
                        prop_assert!(!is_producer || finished_jobs.contains(&other_index));
                    }
                    for other in running_jobs.iter().map(|&other_index| &jobs[other_index].story) {
                        prop_assert!(story.fixtures.is_empty() && other.fixtures.is_empty());
                        prop_assert!(!is_stateful || other.name != story.name);
                    }
                    running_jobs.push(index);
                }
                prop_assert!((1..=worker_limit).contains(&running_jobs.len()));
                let index = running_jobs.swap_remove(finish_choice.index(running_jobs.len()));
                prop_assert!(finished_jobs.insert(index));
                scheduler.finish_job(index);
            }
            prop_assert_eq!(finished_jobs.len(), jobs.len());
            prop_assert_eq!(scheduler.start_next_job(worker_limit), None);
        }
    }
}
