//! The current review of each subject.

use std::collections::HashMap;

use miette::Result;

use super::item::ReviewItem;
use crate::{
    model::{Decision, Review, RunResult},
    store::{Reviewer, Subject},
};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reviews(HashMap<Subject, Review>);

impl Reviews {
    /// Collects the reviews that the source of `items` recorded.
    pub(crate) fn from_items<'a>(items: impl IntoIterator<Item = &'a ReviewItem>) -> Self {
        items.into_iter().filter_map(|item| Some((item.subject.clone()?, item.recorded_review.clone()?))).collect()
    }

    /// Collects the reviews that `run` recorded.
    pub(crate) fn from_run(run: &RunResult) -> Self {
        let captures = run.actions().filter_map(|action| Some((Subject::from_result(action)?, action.review.clone()?)));
        let unused_baselines = run
            .unused_baselines
            .iter()
            .filter_map(|unused| Some((Subject::from_unused_baseline(unused), unused.review.clone()?)));
        captures.chain(unused_baselines).collect()
    }

    pub fn get(&self, subject: &Subject) -> Option<&Review> {
        self.0.get(subject)
    }

    pub fn contains(&self, subject: &Subject) -> bool {
        self.0.contains_key(subject)
    }

    /// Sets the review of `subject`. `None` makes it undecided.
    pub(crate) fn set_review(&mut self, subject: Subject, review: Option<Review>) {
        match review {
            Some(review) => self.0.insert(subject, review),
            None => self.0.remove(&subject),
        };
    }

    /// Updates the reviews from this checkout's store.
    pub(crate) fn refresh_from_store(&mut self, reviewer: &Reviewer) -> Result<()> {
        self.merge_active_reviews(reviewer.load_active_reviews()?);
        Ok(())
    }

    /// A rejection from another checkout is retained, but an approval holds only if `active_reviews` has it, since
    /// this checkout otherwise lacks its baseline.
    fn merge_active_reviews(&mut self, active_reviews: Self) {
        self.0.retain(|_, review| review.decision == Decision::Rejected);
        self.0.extend(active_reviews.0);
    }

    /// Replaces the review of each capture and unused baseline in `run`.
    pub(crate) fn copy_to_run(&self, run: &mut RunResult) {
        for action in run.actions_mut() {
            if let Some(subject) = Subject::from_result(action) {
                action.review = self.get(&subject).cloned();
            }
        }
        for unused in &mut run.unused_baselines {
            unused.review = self.get(&Subject::from_unused_baseline(unused)).cloned();
        }
    }
}

impl FromIterator<(Subject, Review)> for Reviews {
    fn from_iter<I: IntoIterator<Item = (Subject, Review)>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        model::Decision::{Approved, Rejected},
        store::ContractPatch,
    };

    fn build_reviews(decisions: &[(&str, Decision)]) -> Reviews {
        let build_entry = |&(key, decision): &(&str, Decision)| {
            let patch = ContractPatch { parent_pointer: String::new(), key: key.into(), before: None, after: None };
            (Subject::Contract(patch), Review { decision, note: None })
        };
        decisions.iter().map(build_entry).collect()
    }

    #[test]
    fn only_a_rejection_is_retained_without_an_active_review() {
        let mut reviews = build_reviews(&[("a", Approved), ("b", Rejected)]);
        reviews.merge_active_reviews(Reviews::default());
        assert_eq!(reviews, build_reviews(&[("b", Rejected)]));
    }

    #[test]
    fn an_active_review_replaces_a_recorded_one() {
        let mut reviews = build_reviews(&[("a", Approved), ("b", Rejected)]);
        let active_reviews = build_reviews(&[("a", Rejected), ("b", Approved)]);
        reviews.merge_active_reviews(active_reviews.clone());
        assert_eq!(reviews, active_reviews);
    }
}
