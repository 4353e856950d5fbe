//! Groups findings by route for review, each group with the snapshot patch that approving it would apply.

use std::collections::BTreeMap;

use serde_json::json;

use super::{
    contract::{Contract, RouteName, Snapshot},
    findings::{Finding, FindingType},
    measure::Measurement,
};
use crate::store::ContractPatch;

const TESTS_KEY: &str = "tests";

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ContractChange {
    /// A route name, or `tests`.
    pub name: String,
    pub findings: Vec<Finding>,
    /// `None` if there is nothing to approve, for example because the measurement failed.
    pub patch: Option<ContractPatch>,
}

/// Groups `findings`, which must all be route or test findings, by route.
pub(crate) fn group_contract_changes(
    findings: Vec<Finding>,
    recorded: &Snapshot,
    measurement: &Measurement,
) -> Vec<ContractChange> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    findings.into_iter().for_each(|finding| groups.entry(finding.route.clone()).or_default().push(finding));
    let build_change = |(name, findings): (Option<RouteName>, Vec<Finding>)| {
        let patch = name.as_ref().map_or_else(
            || build_tests_patch(recorded, measurement),
            |name| Some(build_route_patch(name, recorded, measurement)),
        );
        let has_verified_finding = findings.iter().any(|finding| finding.kind != FindingType::Unverified);
        let patch = patch.filter(|patch| patch.before != patch.after && (has_verified_finding || patch.is_addition()));
        ContractChange { name: name.map_or_else(|| TESTS_KEY.into(), |name| name.to_string()), findings, patch }
    };
    groups.into_iter().map(build_change).collect()
}

/// A caller that has no response in `measurement` because of an error keeps its recorded response.
fn build_route_patch(name: &RouteName, recorded: &Snapshot, measurement: &Measurement) -> ContractPatch {
    let (before, empty_contract) = (recorded.routes.get(name), Contract::default());
    let mut after = measurement.responses.routes.get(name).cloned().unwrap_or_default();
    after.fill_missing_callers(before.unwrap_or(&empty_contract), |caller| {
        measurement.find_incomplete_reason(name, caller).is_some()
    });
    after.stabilize_times(before.unwrap_or(&empty_contract));
    let (before, after) = (before.map(|before| json!(before)), (after != empty_contract).then(|| json!(after)));
    ContractPatch { parent_pointer: "/routes".into(), key: name.to_string(), before, after }
}

fn build_tests_patch(recorded: &Snapshot, measurement: &Measurement) -> Option<ContractPatch> {
    let after = measurement.tests.clone().transpose().ok()?;
    let [before, after] = [&recorded.tests, &after].map(|counts| counts.as_ref().map(|counts| json!(counts)));
    Some(ContractPatch { parent_pointer: String::new(), key: TESTS_KEY.into(), before, after })
}
