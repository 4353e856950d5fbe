//! Compares a measurement with the snapshot and produces findings.

use std::collections::BTreeSet;

use super::{
    contract::{Caller, Contract, ContractViolation, RouteName},
    findings::{Finding, FindingType},
    measure::Measurement,
    plan::Plan,
};
use crate::{
    diagnostics::format_count,
    model::{ActionResult, Status, StoryResult, Verdict},
};

const MALFORMED_MESSAGE: &str = "its response has a JSON content type but is not valid JSON, so no field was compared";
const UNRECORDED_MESSAGE: &str = "it is not in the snapshot, so nothing was compared";

pub(crate) fn evaluate_measurement(plan: &Plan, measurement: &Measurement) -> Vec<Finding> {
    let recorded = plan.expected.routes.iter().filter(|(name, _)| !name.is_ignored(&plan.api));
    let mut findings: Vec<_> =
        recorded.flat_map(|(name, recorded)| evaluate_route(name, recorded, plan, measurement)).collect();
    if plan.has_snapshot {
        let measured = measurement.responses.routes.keys().chain(plan.requested_routes.iter().map(|(name, _)| name));
        let new_routes: BTreeSet<_> = measured.filter(|name| !plan.expected.routes.contains_key(name)).collect();
        findings.extend(
            new_routes.into_iter().map(|name| Finding::for_route(FindingType::Unverified, name, UNRECORDED_MESSAGE)),
        );
    }
    findings.extend(evaluate_tests(plan, measurement));
    let mut stories: Vec<_> = measurement.run.iter().flat_map(|run| &run.stories).collect();
    stories.sort_by_key(|story| &story.name);
    for story in stories {
        findings.extend(evaluate_story_failure(story));
        findings.extend(story.actions.iter().filter_map(evaluate_capture));
    }
    findings
}

fn evaluate_route(name: &RouteName, recorded: &Contract, plan: &Plan, measurement: &Measurement) -> Vec<Finding> {
    let observed = measurement.responses.routes.get(name).cloned().unwrap_or_default();
    let is_complete = |caller: &Caller| measurement.find_incomplete_reason(name, caller).is_none();
    let current = observed.with_inherited_callers(recorded, is_complete);
    let is_compared = recorded.callers().any(|caller| current.has_caller(caller));
    // If one story fails, other callers can still verify the route. A call that got no response leaves it unverified.
    let has_request_error =
        |caller: &Caller| measurement.responses.errors.get(name).is_some_and(|errors| errors.contains_key(caller));
    let mut missing_callers =
        recorded.callers().filter(|caller| !current.has_caller(caller) && (!is_compared || has_request_error(caller)));
    let incomplete_reason = missing_callers.find_map(|caller| measurement.find_incomplete_reason(name, caller));
    // The base commit's routes are requested even if the project no longer declares them.
    let is_undeclared = !plan.declared_routes.contains(name)
        && recorded.has_caller(&Caller::Retake)
        && observed.callers().all(|caller| *caller == Caller::Retake);
    let removal = (is_undeclared || !is_compared && incomplete_reason.is_none())
        .then(|| ContractViolation::Status { before: recorded.min_status_code(), after: None });

    let violation = recorded
        .find_violation(&current, &plan.api.ignore_fields, |caller| observed.has_caller(caller) && is_complete(caller));
    let mut findings =
        Vec::from_iter(violation.into_iter().chain(removal).map(|violation| Finding::from_violation(name, violation)));
    findings.dedup_by_key(|finding| finding.kind);
    findings.extend(recorded.find_slowdown(&current).map(|(before, after)| {
        let message = format!("+{}ms slower ({before}ms -> {after}ms)", after - before);
        Finding::for_route(FindingType::Timing, name, &message).with_values(before, after)
    }));
    let incomplete_reason = incomplete_reason
        .or_else(|| (findings.is_empty() && observed.has_malformed_response()).then(|| MALFORMED_MESSAGE.into()));
    findings.extend(incomplete_reason.map(|reason| {
        Finding::for_route(FindingType::Unverified, name, &format!("not measured: {reason}"))
            .with_values(recorded.min_status_code(), ())
    }));
    findings
}

fn evaluate_tests(plan: &Plan, measurement: &Measurement) -> Option<Finding> {
    let build_unverified = |reason: &str| Finding::new(FindingType::Unverified, format!("tests: {reason}"));
    match (&plan.expected.tests, &measurement.tests) {
        (Some(before), Some(Ok(after))) => {
            after.is_worse_than(before).then(|| Finding::from_test_counts(before, after))
        }
        (Some(before), Some(Err(reason))) => Some(build_unverified(reason).with_values(before.passed, ())),
        (Some(before), None) => {
            let message = format!("tests: `api.testCommand` was removed, and {} passed before", before.passed);
            Some(Finding::new(FindingType::Tests, message).with_values(before.passed, 0))
        }
        (None, Some(Ok(after))) if after.failed > 0 => Some(Finding::from_test_counts(&Default::default(), after)),
        (None, Some(_)) => Some(build_unverified("they are not in the snapshot, so nothing was compared")),
        (None, None) => None,
    }
}

/// Returns at most one finding for `story`, even if it failed at several breakpoints.
fn evaluate_story_failure(story: &StoryResult) -> Option<Finding> {
    let failed_action = story.actions.iter().find(|action| action.status() == Status::Failed);
    let (action, failure) =
        failed_action.into_iter().chain(&story.actions).find_map(|action| Some((action, action.failure()?)))?;
    let mut lines = failure.message.lines();
    let finding = Finding::for_case(FindingType::Story, &action.case_id, lines.next().unwrap_or_default());
    let step = failure.step.iter().map(|step| format!("step: {step}"));
    Some(Finding {
        details: lines.map(Into::into).chain(step).chain(failure.format_details(usize::MAX)).collect(),
        ..finding
    })
}

fn evaluate_capture(action: &ActionResult) -> Option<Finding> {
    match &action.capture()?.verdict {
        Verdict::Pass(_) => None,
        Verdict::New { .. } => {
            Some(Finding::for_case(FindingType::Unverified, &action.case_id, "the capture has no baseline"))
        }
        Verdict::Changed(change) => {
            let difference = &change.difference;
            let message = match change.causes.first() {
                Some(cause) => cause.message.clone(),
                None if difference.metrics.is_none() => {
                    format!("size {} -> {}", difference.baseline_size, difference.actual_size)
                }
                None => format!("{} changed", format_count(difference.regions.len(), "region", "regions")),
            };
            let details =
                change.flake.iter().map(|flake| format!("the page did not stabilize: {}", flake.element)).collect();
            Some(Finding {
                causes: change.causes.clone(),
                details,
                ..Finding::for_case(FindingType::Visual, &action.case_id, &message)
            })
        }
    }
}
