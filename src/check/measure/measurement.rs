//! The responses that a check measured, and the reasons why any are missing.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    check::{
        contract::{Caller, Contract, RouteName},
        test_command::TestRun,
    },
    model::{RunResult, StoryName},
};

#[derive(Debug, Clone, Default)]
pub(crate) struct RouteResponses {
    pub routes: BTreeMap<RouteName, Contract>,
    /// The error of each call that received no response.
    pub errors: BTreeMap<RouteName, BTreeMap<Caller, String>>,
}

impl RouteResponses {
    pub(crate) fn add_error(&mut self, name: RouteName, caller: Caller, reason: String) {
        self.errors.entry(name).or_default().insert(caller, reason);
    }

    pub(crate) fn retain(&mut self, is_retained: impl Fn(&RouteName) -> bool) {
        self.routes.retain(|name, _| is_retained(name));
        self.errors.retain(|name, _| is_retained(name));
    }

    pub(crate) fn merge_min_times(&mut self, name: &RouteName, other: &Contract) {
        self.routes.get_mut(name).into_iter().for_each(|contract| contract.merge_min_times(other));
    }

    /// Merges the responses of `other`, including those of existing callers.
    pub(crate) fn merge(&mut self, other: &Self) {
        other.routes.iter().for_each(|(name, contract)| self.routes.entry(name.clone()).or_default().merge(contract));
        self.merge_new_callers(Self { routes: BTreeMap::new(), errors: other.errors.clone() });
    }

    /// Adds the callers of `other` that are new. For existing callers, only takes shorter response times.
    pub(crate) fn merge_new_callers(&mut self, other: Self) {
        for (name, contract) in other.routes {
            let existing = self.routes.entry(name).or_default();
            existing.merge_min_times(&contract);
            existing.fill_missing_callers(&contract, |_| true);
        }
        other.errors.into_iter().for_each(|(name, errors)| self.errors.entry(name).or_default().extend(errors));
    }
}

#[derive(Debug, Default)]
pub(crate) struct Measurement {
    pub responses: RouteResponses,
    pub run: Option<Arc<RunResult>>,
    /// Includes stories that have not run.
    pub failed_stories: BTreeSet<StoryName>,
    pub tests: Option<TestRun>,
}

impl Measurement {
    /// Returns the reason why `caller` may not have received all of its responses from the route `name`.
    pub(crate) fn find_incomplete_reason(&self, name: &RouteName, caller: &Caller) -> Option<String> {
        let error = self.responses.errors.get(name).and_then(|errors| errors.get(caller)).cloned();
        error.or_else(|| match caller {
            Caller::Story(story) if self.failed_stories.contains(story) => {
                Some(format!("the story {story} did not run to completion"))
            }
            _ => None,
        })
    }
}
