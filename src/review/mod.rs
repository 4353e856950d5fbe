//! Lists the items that a person reviews, from any source, and holds the approval policy that the commands and the
//! workstation share. The store applies the decisions.

mod item;
mod policy;
mod reviews;
mod source;
mod sources;

pub(crate) use self::{
    item::ItemKind,
    policy::{SkipReason, find_skip_reason},
    source::ReviewSource,
    sources::ReportSource,
};
pub use self::{item::ReviewItem, reviews::Reviews};
