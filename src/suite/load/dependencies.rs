//! Resolves `needs` and `produces` labels into dependencies between stories.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use crate::{
    diagnostics::format_unknown_name,
    model::StoryName,
    suite::{
        Suite,
        json::Document,
        schema::{Story, StoryFile},
    },
};

type ParsedStories<'a> = BTreeMap<StoryName, (StoryFile, Document<'a>)>;

/// Finds each label's producer, and removes the stories whose producers cannot run.
pub(crate) fn resolve_dependencies(suite: &mut Suite, parsed: &ParsedStories<'_>) {
    for (name, (file, document)) in parsed {
        for (index, label) in file.produces.iter().enumerate() {
            let producer = suite.producers.entry(label.clone()).or_insert_with(|| name.clone());
            if producer != name {
                let message =
                    format!("`{label}` is also produced by {}; a label has one producer", producer.file_name());
                suite.problems.push(document.build_problem(&format!("produces.{index}"), message));
                suite.stories.remove(name);
            }
        }
    }
    for (file, document) in parsed.values() {
        for (key_path, label) in file.needed_labels().filter(|(_, label)| !suite.producers.contains_key(*label)) {
            // The producer may be a file that failed to parse, which is already reported.
            if !suite.invalid_stories.iter().any(|(name, text)| !parsed.contains_key(name) && text.contains(label)) {
                let reason = format_unknown_name("label", label, suite.producers.keys().map(String::as_str));
                suite.problems.push(document.build_problem(&key_path, format!("{reason} (no story produces it)")));
            }
        }
    }
    let runnable: HashSet<_> = suite.sort_topologically().iter().map(|story| story.name.clone()).collect();
    report_cycles(suite, parsed, &runnable);
    suite.stories.retain(|name, _| runnable.contains(name));
}

/// Follows non-runnable producers from each non-runnable story. A chain that revisits a story is a cycle.
fn report_cycles(suite: &mut Suite, parsed: &ParsedStories<'_>, runnable: &HashSet<StoryName>) {
    let mut visited = HashSet::new();
    let mut problems = Vec::new();
    for start in suite.stories.values().filter(|story| !runnable.contains(&story.name)) {
        let mut chain: Vec<&StoryName> = Vec::new();
        let mut next = Some(start);
        while let Some(story) = next.take_if(|story| visited.insert(&story.name)) {
            chain.push(&story.name);
            next = suite.find_producers(story).find(|producer| !runnable.contains(&producer.name));
        }
        if let Some(revisited) = next
            && let Some(cycle_start) = chain.iter().position(|name| **name == revisited.name)
        {
            let names: Vec<_> =
                chain[cycle_start..].iter().chain([&chain[cycle_start]]).map(|name| name.file_name()).collect();
            problems.push(
                parsed[&revisited.name]
                    .1
                    .build_problem("needs", format!("these stories need each other in a cycle: {}", names.join(" → "))),
            );
        }
    }
    suite.problems.extend(problems);
}

impl Suite {
    /// The story that produces `label`.
    pub(crate) fn find_producer(&self, label: &str) -> Option<&Arc<Story>> {
        self.stories.get(self.producers.get(label)?)
    }

    /// The direct producers of `story`.
    pub(crate) fn find_producers<'a>(&'a self, story: &'a Story) -> impl Iterator<Item = &'a Arc<Story>> {
        story.needs.iter().filter_map(|label| self.find_producer(label))
    }

    /// Sorts the stories so that each follows its producers, breaking ties by name.
    pub(crate) fn sort_topologically(&self) -> Vec<&Arc<Story>> {
        let mut unmet_counts: HashMap<_, _> =
            self.stories.values().map(|story| (&story.name, story.needs.len())).collect();
        let dependents = self.build_dependents_map();
        let mut ready: BTreeSet<_> =
            unmet_counts.iter().filter(|(_, count)| **count == 0).map(|(name, _)| *name).collect();
        let mut order = Vec::new();
        while let Some(name) = ready.pop_first() {
            order.push(&self.stories[name]);
            for &dependent in dependents.get(name).into_iter().flatten() {
                if *unmet_counts.entry(dependent).and_modify(|count| *count -= 1).or_default() == 0 {
                    ready.insert(dependent);
                }
            }
        }
        order
    }

    /// Returns `names` plus all of their transitive dependents.
    pub(crate) fn with_dependents(&self, mut names: BTreeSet<StoryName>) -> BTreeSet<StoryName> {
        let dependents = self.build_dependents_map();
        let mut queue: Vec<_> = names.iter().cloned().collect();
        while let Some(name) = queue.pop() {
            let direct_dependents = dependents.get(&name).into_iter().flatten().copied().cloned();
            queue.extend(direct_dependents.filter(|dependent| names.insert(dependent.clone())));
        }
        names
    }

    /// Maps each producer to the stories that need it, listed once per label.
    fn build_dependents_map(&self) -> HashMap<&StoryName, Vec<&StoryName>> {
        let mut dependents: HashMap<_, Vec<_>> = HashMap::new();
        for story in self.stories.values() {
            for producer in self.find_producers(story) {
                dependents.entry(&producer.name).or_default().push(&story.name);
            }
        }
        dependents
    }
}
