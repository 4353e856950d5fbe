//! The interface between a report format and the commands that review it.

use std::sync::Arc;

use miette::Result;

use super::{item::ReviewItem, reviews::Reviews};
use crate::store::Reviewer;

/// The results of one finished test run.
pub(crate) trait ReviewSource {
    /// Lists every item in the source's order, including those that passed or failed.
    fn load_items(&self) -> Result<Vec<ReviewItem>>;

    /// The reviewer that applies decisions on these items to their baselines.
    fn reviewer(&self) -> &Arc<Reviewer>;

    /// Records `reviews` in the source's own files. A listed item that has no entry in `reviews` becomes undecided.
    /// Results that a later run wrote to those files are retained.
    fn save_reviews(&self, reviews: &Reviews) -> Result<()>;
}
