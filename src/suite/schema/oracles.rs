//! Derives an action's expected behavior: its refused step, oracles and driver route.

use super::{action::Action, step::Step};
use crate::model::{DriverRoute, Oracle, RefusalCode};

impl Action {
    /// Returns the index of the step that the page must refuse: the last to which one of the codes in `refuse` can
    /// apply, or else the last to which any refusal code can.
    pub(crate) fn find_refused_step(&self) -> Option<usize> {
        let codes = self.refuse.as_ref()?;
        let is_navigation = |step: &Step| matches!(step, Step::Navigate { .. });
        let matches_code = |step: &Step| {
            codes
                .iter()
                .any(|code| if *code == RefusalCode::OffOrigin { is_navigation(step) } else { step.hint().is_some() })
        };
        let find_last = |predicate: &dyn Fn(&Step) -> bool| self.steps.iter().rposition(predicate);
        find_last(&matches_code).or_else(|| find_last(&|step| is_navigation(step) || step.hint().is_some()))
    }

    pub(crate) fn find_refusal_error(&self) -> Option<(String, String)> {
        let message = if self.refuse.as_ref()?.is_empty() {
            "`refuse` needs at least one code, such as `disabled`"
        } else if self.find_refused_step().is_none() {
            "`refuse` needs a step that can be refused: one with a hint, or `navigate`"
        } else {
            return None;
        };
        Some(("refuse".into(), message.into()))
    }

    /// The conditions that must hold for the action to pass.
    pub fn oracles(&self) -> Vec<Oracle> {
        let refusal_oracles = self.refuse.iter().flat_map(|_| Oracle::NO_SIDE_EFFECT);
        [Oracle::Steps].into_iter().chain(refusal_oracles).chain(self.expect.as_ref().map(|_| Oracle::Expect)).collect()
    }

    /// The expected route by which the action's last input reaches the page.
    pub(crate) fn driver_route(&self) -> DriverRoute {
        let input_route = self.steps.iter().rev().find_map(|step| match step {
            Step::Click { .. } | Step::Hover { .. } | Step::Drag { .. } | Step::Scroll { .. } => {
                Some(DriverRoute::CdpMouse)
            }
            Step::Input { .. } | Step::Type { .. } => Some(DriverRoute::CdpKeyboard),
            Step::Select { .. } | Step::Upload { .. } => Some(DriverRoute::PageScript),
            _ => None,
        });
        let has_navigation = self.steps.iter().any(|step| matches!(step, Step::Navigate { .. }));
        input_route.unwrap_or(if has_navigation { DriverRoute::CdpNavigate } else { DriverRoute::NoInput })
    }
}
