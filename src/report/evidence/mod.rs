//! A run's typed evidence: the declared cases, the result of each, and their validation.

mod audit;
mod records;
mod rules;
mod writer;

pub(crate) use self::{
    audit::{Audit, JsonLine},
    records::{Delivery, EnvironmentRecord, ExpectedKind, FailOn, ResultRow, Targeting, TestStatus},
    writer::{EvidenceWriter, write_environment},
};
