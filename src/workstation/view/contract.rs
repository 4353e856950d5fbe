//! Builds the text for contract findings.

use super::{
    Canvas,
    spans::{Lines, Spans, plain_span, styled_span},
};
use crate::{
    check::{ContractChange, FieldAction, Severity},
    diagnostics::format_count,
    workstation::model::{Item, ItemStatus, Section},
};

impl Canvas<'_> {
    pub(super) fn describe_contract_change(&self, item: &Item, contract_change: &ContractChange) -> Lines {
        let mut lines = Lines::new();
        for finding in &contract_change.findings {
            let style = if finding.severity == Severity::Critical { self.theme.error } else { self.theme.changed };
            lines.push(styled_span(&finding.message, style.bold()).into());
            lines.extend(finding.schema_diff.iter().map(|field_change| {
                let style = match field_change.action {
                    FieldAction::Added => self.theme.success,
                    FieldAction::Removed => self.theme.error,
                    FieldAction::Changed => self.theme.changed,
                };
                styled_span(format!("  {field_change}"), style).into()
            }));
            lines.extend(finding.details.iter().map(|line| plain_span(format!("  {line}")).into()));
        }
        let approval_hint = self.muted_span("Approving writes this to snapshot.json. Other routes are not modified.");
        lines.extend(item.needs_decision().then(|| approval_hint.into()));
        lines
    }

    pub(super) fn build_contract_count(&self) -> Spans {
        let items = self.state.project().catalog().get_section_items(&Section::Contract);
        let finding_count = items.iter().filter(|item| item.status() != ItemStatus::Approved).count();
        Vec::from_iter((finding_count > 0).then(|| {
            styled_span(format_count(finding_count, "contract finding", "contract findings"), self.theme.error)
        }))
    }
}
