//! The result of a check, in the format of `check --json`. Fields may be added, but never changed or removed.

mod changed_files;

use serde::Serialize;
use serde_json::{Value, json};

pub(crate) use self::changed_files::add_hints;
use super::{
    contract::{ContractViolation, FieldChange, RouteName},
    test_command::TestCounts,
};
use crate::{
    diagnostics::format_json,
    model::{ActionName, CaseId, Cause, StoryName, VariantName},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Severity {
    Critical,
    Warning,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FindingType {
    #[serde(rename = "BASELINE_CHANGED")]
    BaselineChanged,
    Tests,
    Status,
    Schema,
    Story,
    Visual,
    Timing,
    Unverified,
}

impl FindingType {
    fn severity(self) -> Severity {
        match self {
            Self::BaselineChanged | Self::Tests | Self::Status | Self::Schema | Self::Story => Severity::Critical,
            Self::Visual | Self::Timing | Self::Unverified => Severity::Warning,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Finding {
    pub severity: Severity,
    #[serde(rename = "type")]
    pub kind: FindingType,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<RouteName>,
    #[serde(flatten)]
    pub values: Option<ComparedValues>,
    pub message: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub schema_diff: Vec<FieldChange>,
    #[serde(flatten)]
    pub location: Option<CaseLocation>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<Cause>,
    /// Additional lines: the names of failing tests, or the log of a failed page.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct ComparedValues {
    pub before: Value,
    pub after: Value,
}

/// The story, action and breakpoint that a finding refers to.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct CaseLocation {
    pub story: StoryName,
    pub action: ActionName,
    pub breakpoint: VariantName,
}

impl Finding {
    pub(crate) fn new(kind: FindingType, message: String) -> Self {
        let (schema_diff, causes, details) = Default::default();
        Self {
            severity: kind.severity(),
            kind,
            route: None,
            values: None,
            message,
            schema_diff,
            location: None,
            causes,
            details,
            hint: None,
        }
    }

    pub(crate) fn with_values(self, before: impl Serialize, after: impl Serialize) -> Self {
        Self { values: Some(ComparedValues { before: json!(before), after: json!(after) }), ..self }
    }

    pub(crate) fn for_route(kind: FindingType, route: &RouteName, message: &str) -> Self {
        Self { route: Some(route.clone()), ..Self::new(kind, format!("{route}: {message}")) }
    }

    pub(crate) fn for_case(kind: FindingType, case_id: &CaseId, message: &str) -> Self {
        let CaseId { story, action, variant, .. } = case_id.clone();
        Self {
            location: Some(CaseLocation { story, action, breakpoint: variant }),
            ..Self::new(kind, format!("{case_id}: {message}"))
        }
    }

    pub(crate) fn from_violation(route: &RouteName, violation: ContractViolation) -> Self {
        match violation {
            ContractViolation::Status { before, after } => {
                let message = match after {
                    Some(after) => format!("status {before} -> {after}"),
                    None => format!("the route was removed (its status was {before})"),
                };
                Self::for_route(FindingType::Status, route, &message).with_values(before, after)
            }
            ContractViolation::Schema { before, after, changes } => {
                let finding = Self::for_route(FindingType::Schema, route, "response schema changed");
                Self { schema_diff: changes, ..finding.with_values(before, after) }
            }
        }
    }

    pub(crate) fn from_test_counts(before: &TestCounts, after: &TestCounts) -> Self {
        let message = format!(
            "tests: {} -> {} passed, {} -> {} failed",
            before.passed, after.passed, before.failed, after.failed
        );
        let details = after.failing.difference(&before.failing).cloned().collect();
        Self { details, ..Self::new(FindingType::Tests, message).with_values(before.passed, after.passed) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Pass,
    Warning,
    Critical,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Summary {
    pub critical: usize,
    pub warnings: usize,
    /// Routes with no finding at all.
    pub passed: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Report {
    pub status: Verdict,
    pub summary: Summary,
    pub results: Vec<Finding>,
    /// The suggested next command. It is never one that modifies a baseline.
    pub next: String,
}

impl Report {
    pub(crate) fn new(mut results: Vec<Finding>, passed_count: usize, base: Option<&str>) -> Self {
        results.sort_by_key(|finding| (finding.severity, finding.kind));
        let critical_count = results.iter().filter(|finding| finding.severity == Severity::Critical).count();
        let summary =
            Summary { critical: critical_count, warnings: results.len() - critical_count, passed: passed_count };
        let status = match summary {
            Summary { critical: 0, warnings: 0, .. } => Verdict::Pass,
            Summary { critical: 0, .. } => Verdict::Warning,
            _ => Verdict::Critical,
        };
        let next_command = match (status, base) {
            (Verdict::Pass, _) => "git commit".into(),
            (_, None) => "retake check --verbose".into(),
            (_, Some(base)) => format!("retake check --verbose --base {}", shell_words::quote(base)),
        };
        Self { status, summary, results, next: next_command }
    }

    /// Returns the JSON that the command prints and the MCP tool returns.
    pub(crate) fn to_json(&self) -> String {
        format_json(self)
    }
}
