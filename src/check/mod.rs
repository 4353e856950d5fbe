//! The contract check: compares route responses, test counts and story results with a committed
//! snapshot.

mod checker;
mod contract;
mod contract_change;
mod evaluate;
mod findings;
mod measure;
mod monitor;
mod plan;
mod status;
mod test_command;

pub(crate) use self::{
    checker::{CheckResult, Checker, RecordResult},
    contract::FieldAction,
    contract_change::ContractChange,
    findings::{Finding, Severity, Verdict},
    measure::ProgressCallbacks,
    monitor::Monitor,
    status::ProjectStatus,
};
