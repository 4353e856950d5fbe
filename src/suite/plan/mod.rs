//! Plans which stories run in which variants, and in which dependency order.

mod shard;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

pub(crate) use self::shard::Shard;
use super::{Suite, schema::Story};
use crate::{
    config::Config,
    model::{StoryName, Variant, VariantName},
};

/// One story in one variant, on one page.
#[derive(Debug, Clone)]
pub struct Job {
    pub story: Arc<Story>,
    pub variant: Variant,
    /// False for a producer that runs only to create its state: it captures nothing and has no result.
    pub is_reported: bool,
    /// The story's direct producers, in topological order.
    pub producers: Vec<Arc<Story>>,
    /// The indices of the jobs in the same pass that must finish first. All are lower than this job's index.
    pub dependency_indices: Vec<usize>,
}

/// Jobs that share one state of the database.
#[derive(Debug, Clone)]
pub struct Pass {
    pub jobs: Vec<Job>,
}

#[derive(Debug, Clone)]
pub struct Plan {
    pub passes: Vec<Pass>,
}

impl Plan {
    /// Plans the `selected` stories and the producers that they need. A producer is omitted if `has_saved_state`
    /// returns true for it, since its saved authentication state is reused.
    ///
    /// With a database reset command, each variant is a separate pass. Otherwise there is a single pass.
    pub fn new(
        suite: &Suite,
        config: &Config,
        selected: &BTreeSet<StoryName>,
        has_saved_state: &dyn Fn(&Story) -> bool,
    ) -> Self {
        let planner = Planner { suite, sorted_stories: suite.sort_topologically(), has_saved_state };
        let selected_stories = || planner.sorted_stories.iter().filter(|story| selected.contains(&story.name));
        if config.database_reset_command().is_none() {
            let reported_variants =
                selected_stories().map(|story| (&story.name, story.variants.iter().collect())).collect();
            return Self { passes: vec![planner.build_pass(&reported_variants, None)] };
        }
        let mut seen_names = HashSet::new();
        let project_variants = config.build_variants(&config.breakpoints);
        let variants = project_variants.iter().chain(selected_stories().flat_map(|story| &story.variants));
        let passes = variants.filter(|variant| seen_names.insert(&variant.name)).map(|variant| {
            let reported_variants = selected_stories()
                .filter_map(|story| Some((&story.name, vec![find_variant(story, &variant.name)?])))
                .collect();
            planner.build_pass(&reported_variants, Some(variant))
        });
        Self { passes: passes.filter(|pass| !pass.jobs.is_empty()).collect() }
    }

    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.passes.iter().flat_map(|pass| &pass.jobs)
    }
}

fn find_variant<'a>(story: &'a Story, name: &VariantName) -> Option<&'a Variant> {
    story.variants.iter().find(|variant| variant.name == *name)
}

struct Planner<'a> {
    suite: &'a Suite,
    sorted_stories: Vec<&'a Arc<Story>>,
    has_saved_state: &'a dyn Fn(&Story) -> bool,
}

impl Planner<'_> {
    fn build_pass(
        &self,
        reported_variants: &HashMap<&StoryName, Vec<&Variant>>,
        pass_variant: Option<&Variant>,
    ) -> Pass {
        let mut included_names: HashSet<_> = reported_variants.keys().copied().collect();
        for story in self.sorted_stories.iter().rev() {
            if included_names.contains(&story.name) {
                let unsaved_producers =
                    self.suite.find_producers(story).filter(|producer| !(self.has_saved_state)(producer));
                included_names.extend(unsaved_producers.map(|producer| &producer.name));
            }
        }
        let story_indices: HashMap<_, _> =
            self.sorted_stories.iter().enumerate().map(|(index, story)| (&story.name, index)).collect();
        let mut jobs = Vec::new();
        let mut job_ranges: HashMap<&StoryName, std::ops::Range<usize>> = HashMap::new();
        for &story in self.sorted_stories.iter().filter(|story| included_names.contains(&story.name)) {
            let mut producers: Vec<_> = self.suite.find_producers(story).cloned().collect();
            producers.sort_by_key(|producer| story_indices[&producer.name]);
            producers.dedup_by(|a, b| a.name == b.name);
            let dependency_indices: Vec<_> =
                producers.iter().filter_map(|producer| job_ranges.get(&producer.name)).cloned().flatten().collect();
            let variants = match (reported_variants.get(&story.name), pass_variant) {
                (Some(variants), _) => variants.clone(),
                // A producer is only known to work in its own variants.
                (None, Some(variant)) => {
                    find_variant(story, &variant.name).or(story.variants.first()).into_iter().collect()
                }
                (None, None) => story.variants.iter().collect(),
            };
            let first_index = jobs.len();
            jobs.extend(variants.into_iter().map(|variant| Job {
                story: story.clone(),
                variant: variant.clone(),
                is_reported: reported_variants.contains_key(&story.name),
                producers: producers.clone(),
                dependency_indices: dependency_indices.clone(),
            }));
            job_ranges.insert(&story.name, first_index..jobs.len());
        }
        Pass { jobs }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::fixtures::{build_config, build_story, build_suite};

    const DESKTOP: &[&str] = &["desktop"];
    const BOTH_BREAKPOINTS: &[&str] = &["mobile", "desktop"];
    const DATABASE_RESET: &str = "[database]\nreset = 'true'";

    /// `account` needs `login`, which needs `signup`.
    fn build_chain() -> Suite {
        build_suite([
            build_story("account", &["login"], DESKTOP),
            build_story("login", &["signup"], DESKTOP),
            build_story("signup", &[], DESKTOP),
        ])
    }

    fn plan_stories(suite: &Suite, extra_config: &str, selected: &[&str], saved_producers: &[&str]) -> Plan {
        let selected = selected.iter().map(|name| name.parse().unwrap()).collect();
        let has_saved_state = |story: &Story| saved_producers.contains(&story.name.as_str());
        Plan::new(suite, &build_config(BOTH_BREAKPOINTS, extra_config), &selected, &has_saved_state)
    }

    /// Formats each pass as its `story@variant` jobs, with the unreported ones in parentheses.
    fn format_passes(plan: &Plan) -> Vec<String> {
        let format_job = |Job { story, variant, is_reported, .. }: &Job| match is_reported {
            true => format!("{}@{}", story.name, variant.name),
            false => format!("({}@{})", story.name, variant.name),
        };
        plan.passes.iter().map(|pass| pass.jobs.iter().map(format_job).collect::<Vec<_>>().join(" ")).collect()
    }

    #[test]
    fn producers_precede_their_dependents() {
        let plan = plan_stories(&build_chain(), "", &["account", "login", "signup"], &[]);
        assert_eq!(format_passes(&plan), ["signup@desktop login@desktop account@desktop"]);
    }

    #[test]
    fn unselected_transitive_producers_run_unreported() {
        let plan = plan_stories(&build_chain(), "", &["account"], &[]);
        assert_eq!(format_passes(&plan), ["(signup@desktop) (login@desktop) account@desktop"]);
    }

    #[test]
    fn producer_with_saved_state_is_omitted_with_its_own_producers() {
        let plan = plan_stories(&build_chain(), "", &["account"], &["login"]);
        assert_eq!(format_passes(&plan), ["account@desktop"]);
    }

    #[test]
    fn job_depends_once_on_each_variant_of_its_producer() {
        let suite = build_suite([
            build_story("account", &["login", "login"], DESKTOP),
            build_story("login", &[], BOTH_BREAKPOINTS),
        ]);
        let plan = plan_stories(&suite, "", &["account"], &[]);
        assert_eq!(plan.passes[0].jobs[2].dependency_indices, [0, 1]);
    }

    #[test]
    fn database_reset_makes_each_variant_a_pass() {
        let suite = build_suite([build_story("a", &[], BOTH_BREAKPOINTS), build_story("b", &[], DESKTOP)]);
        let plan = plan_stories(&suite, DATABASE_RESET, &["a", "b"], &[]);
        assert_eq!(format_passes(&plan), ["a@mobile", "a@desktop b@desktop"]);
    }

    #[test]
    fn producer_without_the_variant_of_a_pass_runs_unreported_in_its_own() {
        let suite =
            build_suite([build_story("account", &["login"], BOTH_BREAKPOINTS), build_story("login", &[], DESKTOP)]);
        let plan = plan_stories(&suite, DATABASE_RESET, &["account", "login"], &[]);
        assert_eq!(format_passes(&plan), ["(login@desktop) account@mobile", "login@desktop account@desktop"]);
    }
}
