//! Applies review decisions to the baselines, and records them in a journal so that they can be undone.

mod backups;
mod effect;
mod journal;
mod planner;
mod rejections;
mod reviewer;
mod subject;

pub(crate) use self::{planner::DecisionResult, reviewer::RestoredReviews};
pub use self::{
    reviewer::Reviewer,
    subject::{DecisionTarget, Subject},
};
