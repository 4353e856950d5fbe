//! Detects stories whose baseline file names collide.

use std::collections::HashMap;

use crate::{
    diagnostics::Problem,
    model::{BaselineGroupKey, BaselineId, normalize_name},
    suite::{Suite, schema::Story},
};

/// Removes the later story of each colliding pair, and adds a problem that names the other story.
pub(crate) fn remove_colliding_stories(suite: &mut Suite) {
    let collisions = find_occurrence_collisions(suite).into_iter().chain(find_breakpoint_collisions(suite));
    let collisions: HashMap<_, _> =
        collisions.map(|(story, message)| (story.name.clone(), Problem::new(&story.path, message))).collect();
    suite.stories.retain(|name, _| !collisions.contains_key(name));
    suite.problems.extend(collisions.into_values());
}

/// Finds collisions between a story `a.2` and the second call of an action in story `a`.
fn find_occurrence_collisions(suite: &Suite) -> Vec<(&Story, String)> {
    let by_name: HashMap<_, _> =
        suite.stories.iter().map(|(name, story)| (normalize_name(name.as_str()), story)).collect();
    let calls = suite.stories.values().flat_map(|story| story.calls.iter().map(move |call| (story, call)));
    let collisions = calls.filter(|(_, call)| call.occurrence > 1).filter_map(|(story, repeated_call)| {
        let story_suffix = BaselineId::format_story_suffix(&story.name, repeated_call.occurrence);
        let colliding_story = *by_name.get(&normalize_name(&story_suffix))?;
        let message =
            || format!("its baselines would collide with those of {}; rename the file", story.name.file_name());
        colliding_story
            .calls
            .iter()
            .any(|call| call.action.name == repeated_call.action.name)
            .then(|| (&**colliding_story, message()))
    });
    collisions.collect()
}

/// Finds actions captured at breakpoints such as `wide` and `Wide`, which collide on a case-insensitive file system.
fn find_breakpoint_collisions(suite: &Suite) -> Vec<(&Story, String)> {
    let (mut first_cases, mut collisions) = (HashMap::new(), Vec::new());
    for story in suite.stories.values() {
        for (case_id, _) in story.cases().filter(|(_, call)| call.action.screenshot) {
            let baseline_id = BaselineId::shared(&BaselineGroupKey::from_case_id(&case_id)).to_normalized();
            let first_case = first_cases.entry(baseline_id).or_insert_with(|| case_id.clone());
            if first_case.variant != case_id.variant {
                let (breakpoint, other_breakpoint, file_name) =
                    (&case_id.variant, &first_case.variant, first_case.story.file_name());
                let message = format!(
                    "breakpoint `{breakpoint}` is `{other_breakpoint}` in {file_name}, and some file systems are \
                     case-insensitive"
                );
                collisions.push((&**story, message));
            }
        }
    }
    collisions
}
