//! The responses of one route to each of its callers, and the comparison of two such contracts.

mod body;
mod field;
mod openapi;
mod route;
mod shape;
mod snapshot;
mod stored;
mod values;

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use self::stored::StoredResponse;
pub(crate) use self::{body::Body, snapshot::Snapshot};
pub(crate) use self::{
    body::{BodyLimitError, BodyReader, MAX_BODY_BYTES, is_json_type, may_be_json},
    openapi::encode_url_component,
    route::{DeclaredRoutes, RouteName},
    shape::{FieldAction, FieldChange, Shape, ValueKind},
    values::KnownSecrets,
};
use crate::model::StoryName;

/// A response is slower if it exceeds the recorded time by more than this and by more than 50%.
const MIN_SLOWDOWN_MS: u64 = 200;

pub(crate) fn is_slower(recorded_ms: u64, current_ms: u64) -> bool {
    current_ms.saturating_sub(recorded_ms) > MIN_SLOWDOWN_MS.max(recorded_ms / 2)
}

/// The origin of a request. One route may correctly return 401 in one story and 200 in another.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Caller {
    Retake,
    Story(StoryName),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Status {
    pub code: u16,
    /// The final status, if redirects were followed.
    pub after_redirects: Option<u16>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ResponseRecord {
    pub shape: Shape,
    /// The minimum observed response time.
    pub duration_ms: u64,
    /// See [`Body::is_malformed`]. This is not stored.
    pub is_malformed: bool,
}

impl ResponseRecord {
    pub(crate) fn new(body: Body, duration: Duration) -> Self {
        Self {
            is_malformed: body.is_malformed(),
            shape: body.shape,
            duration_ms: duration.as_millis().try_into().unwrap_or(u64::MAX),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Vec<StoredResponse>", try_from = "Vec<StoredResponse>")]
pub struct Contract(BTreeMap<Caller, BTreeMap<Status, ResponseRecord>>);

/// A difference between a route's responses and its recorded contract.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum ContractViolation {
    /// `after` is `None` if the route was removed.
    Status {
        before: u16,
        after: Option<u16>,
    },
    Schema {
        before: String,
        after: String,
        changes: Vec<FieldChange>,
    },
}

impl Contract {
    pub(crate) fn add_response(&mut self, caller: Caller, status: Status, response: ResponseRecord) {
        let merge = |existing: &mut ResponseRecord| {
            existing.shape.merge(&response.shape);
            existing.duration_ms = existing.duration_ms.min(response.duration_ms);
            existing.is_malformed |= response.is_malformed;
        };
        self.0.entry(caller).or_default().entry(status).and_modify(merge).or_insert(response);
    }

    pub fn merge(&mut self, other: &Self) {
        for (caller, responses) in &other.0 {
            responses
                .iter()
                .for_each(|(status, response)| self.add_response(caller.clone(), *status, response.clone()));
        }
    }

    pub(crate) fn callers(&self) -> impl Iterator<Item = &Caller> {
        self.0.keys()
    }

    pub(crate) fn has_caller(&self, caller: &Caller) -> bool {
        self.0.contains_key(caller)
    }

    pub(crate) fn has_malformed_response(&self) -> bool {
        self.0.values().flat_map(BTreeMap::values).any(|response| response.is_malformed)
    }

    /// Returns the route's representative status: the lowest code, which is the successful one if there is any.
    pub(crate) fn min_status_code(&self) -> u16 {
        self.0.values().flat_map(BTreeMap::keys).map(|status| status.code).min().unwrap_or_default()
    }

    /// Copies from `other` the responses of callers that `self` lacks and that satisfy `is_included`.
    pub(crate) fn fill_missing_callers(&mut self, other: &Self, is_included: impl Fn(&Caller) -> bool) {
        for (caller, responses) in other.0.iter().filter(|(caller, _)| is_included(caller)) {
            self.0.entry(caller.clone()).or_insert_with(|| responses.clone());
        }
    }

    /// Returns a copy in which each missing caller of `recorded` that satisfies `is_removed` has the responses of the
    /// new callers. This way a route is still compared after its story is renamed or another story calls it instead.
    pub(crate) fn with_inherited_callers(&self, recorded: &Self, is_removed: impl Fn(&Caller) -> bool) -> Self {
        let mut inherited = self.clone();
        for caller in recorded.callers().filter(|caller| !self.has_caller(caller) && is_removed(caller)) {
            for (status, response) in self
                .0
                .iter()
                .filter(|(new_caller, _)| !recorded.has_caller(new_caller))
                .flat_map(|(_, responses)| responses)
            {
                inherited.add_response(caller.clone(), *status, response.clone());
            }
        }
        inherited
    }

    /// Lowers each response time to the one in `other` for the same caller and status, if that is shorter.
    pub(crate) fn merge_min_times(&mut self, other: &Self) {
        for (caller, responses) in &mut self.0 {
            for (status, response) in responses {
                response.duration_ms = response.duration_ms.min(
                    other.get_response(caller, status).map_or(u64::MAX, |other_response| other_response.duration_ms),
                );
            }
        }
    }

    /// Makes response times reproducible: each becomes its value in `recorded`, unless it is new or slower, in which
    /// case it is rounded up to the next multiple of `ROUNDING_MS`.
    pub(crate) fn stabilize_times(&mut self, recorded: &Self) {
        const ROUNDING_MS: u64 = 100;
        for (caller, responses) in &mut self.0 {
            for (status, response) in responses {
                let recorded_ms = recorded
                    .get_response(caller, status)
                    .map(|old| old.duration_ms)
                    .filter(|old| !is_slower(*old, response.duration_ms));
                response.duration_ms = recorded_ms.unwrap_or((response.duration_ms / ROUNDING_MS + 1) * ROUNDING_MS);
            }
        }
    }

    fn get_response(&self, caller: &Caller, status: &Status) -> Option<&ResponseRecord> {
        self.0.get(caller)?.get(status)
    }

    /// Returns the responses that both contracts have, matched by caller and status.
    fn pair_responses<'a>(
        &'a self,
        current: &'a Self,
    ) -> impl Iterator<Item = (&'a Caller, &'a Status, &'a ResponseRecord, &'a ResponseRecord)> {
        self.0.iter().flat_map(move |(caller, responses)| {
            responses
                .iter()
                .filter_map(move |(status, old)| Some((caller, status, old, current.get_response(caller, status)?)))
        })
    }

    /// Returns the first status change, or else shape change, among the callers that both contracts have.
    /// A caller that satisfies `is_complete` made all of its calls, so a status that it did not receive is a change.
    pub(crate) fn find_violation(
        &self,
        current: &Self,
        ignored_fields: &[String],
        is_complete: impl Fn(&Caller) -> bool,
    ) -> Option<ContractViolation> {
        let status_violation = self
            .0
            .iter()
            .find_map(|(caller, old)| find_status_violation(old, current.0.get(caller)?, is_complete(caller)));
        status_violation.or_else(|| self.find_schema_violation(current, ignored_fields))
    }

    /// Stories share the app's data, so the responses that one receives depend on the timing of the others. Their
    /// shapes are therefore merged before comparison.
    fn find_schema_violation(&self, current: &Self, ignored_fields: &[String]) -> Option<ContractViolation> {
        let mut merged: BTreeMap<_, [Shape; 2]> = BTreeMap::new();
        for (caller, status, old, new) in self.pair_responses(current) {
            let [before, after] = merged.entry((*caller != Caller::Retake, status)).or_default();
            before.merge(&old.shape);
            after.merge(&new.shape);
        }
        merged.into_values().find_map(|shapes| {
            let [before, after] = shapes.map(|shape| shape.without_fields(ignored_fields));
            let changes = before.diff_fields(&after);
            (!changes.is_empty()).then(|| ContractViolation::Schema {
                before: before.short_hash(),
                after: after.short_hash(),
                changes,
            })
        })
    }

    /// Returns the recorded and current times, if the route is now slower for every caller. If Retake requested the
    /// route itself, only that time is used, since it is more reliable.
    pub(crate) fn find_slowdown(&self, current: &Self) -> Option<(u64, u64)> {
        let is_requested = self.pair_responses(current).any(|(caller, ..)| *caller == Caller::Retake);
        let times = self.pair_responses(current).filter(|(caller, ..)| !is_requested || **caller == Caller::Retake);
        let (before, after) = times
            .map(|(.., old, new)| (old.duration_ms, new.duration_ms))
            .reduce(|a, b| (a.0.min(b.0), a.1.min(b.1)))?;
        is_slower(before, after).then_some((before, after))
    }

    /// Returns the minimum time of all responses.
    pub(crate) fn min_duration_ms(&self) -> u64 {
        self.0.values().flat_map(BTreeMap::values).map(|response| response.duration_ms).min().unwrap_or_default()
    }
}

fn find_status_violation(
    old: &BTreeMap<Status, ResponseRecord>,
    new: &BTreeMap<Status, ResponseRecord>,
    is_complete: bool,
) -> Option<ContractViolation> {
    let removed = old.keys().find(|status| !new.contains_key(status));
    let added = new.keys().rfind(|status| !old.contains_key(status));
    if added.is_none() && (removed.is_none() || !is_complete) {
        return None;
    }
    let (before, after) = (removed.or(old.keys().next())?, added.or(new.keys().next())?);
    let get_code =
        |status: &Status| status.after_redirects.filter(|_| before.code == after.code).unwrap_or(status.code);
    Some(ContractViolation::Status { before: get_code(before), after: Some(get_code(after)) })
}

#[cfg(test)]
mod tests {
    use super::shape::ValueKind;
    use super::*;

    fn build_contract(calls: &[(&str, u16)]) -> Contract {
        let mut contract = Contract::default();
        for &(story, code) in calls {
            let caller = story.parse().map_or(Caller::Retake, Caller::Story);
            contract.add_response(
                caller,
                Status { code, after_redirects: None },
                ResponseRecord { shape: Shape::from_root_kind(ValueKind::Object), duration_ms: 5, is_malformed: false },
            );
        }
        contract
    }

    #[test]
    fn statuses_are_compared_per_story() {
        let recorded = build_contract(&[("guest", 401), ("member", 200), ("login", 401), ("login", 200)]);
        let find_violation =
            |calls: &[_], is_complete| recorded.find_violation(&build_contract(calls), &[], |_| is_complete);
        let status_change = |before, after| Some(ContractViolation::Status { before, after: Some(after) });
        assert_eq!(find_violation(&[("guest", 401), ("member", 200), ("new", 404)], true), None);
        assert_eq!(find_violation(&[("guest", 200), ("member", 200)], true), status_change(401, 200));
        assert_eq!(find_violation(&[("login", 401)], true), status_change(200, 401));
        assert_eq!(find_violation(&[("login", 401)], false), None);
    }

    #[test]
    fn stories_with_the_same_response_share_an_entry() {
        let recorded = build_contract(&[("", 200), ("a", 200), ("b", 200), ("b", 404)]);
        let stored = serde_json::json!(recorded);
        assert_eq!((stored.as_array().unwrap().len(), &stored[1]["stories"]), (3, &serde_json::json!(["a", "b"])));
        assert_eq!(serde_json::from_value::<Contract>(stored).unwrap(), recorded);
    }

    #[test]
    fn a_slowdown_must_exceed_200_ms_and_50_percent() {
        let results = [(40, 240), (40, 241), (1000, 1500), (1000, 1501), (500, 10)].map(|(a, b)| is_slower(a, b));
        assert_eq!(results, [false, true, false, true, false]);
    }
}
