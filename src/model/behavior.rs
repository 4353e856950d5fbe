//! An action's observed behavior, independent of its visual result.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::names::RecordingName;

/// The reason that a page refused an interaction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RefusalCode {
    NotFound,
    Hidden,
    Disabled,
    Covered,
    ReadOnly,
    OffOrigin,
}

impl fmt::Display for RefusalCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A condition that must hold for an action to pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Oracle {
    /// Every step did what the action declares.
    Steps,
    Expect,
    SameUrl,
    SameFocus,
    NoWrite,
}

impl Oracle {
    /// The oracles that verify that a refused step had no side effects.
    pub(crate) const NO_SIDE_EFFECT: [Self; 3] = [Self::SameUrl, Self::SameFocus, Self::NoWrite];
}

impl fmt::Display for Oracle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ObservedBehavior {
    Delivered,
    Refused,
    /// The steps were executed, but no element in the action's `expect` appeared.
    NoEffect,
    Error,
    #[default]
    NotRun,
}

impl fmt::Display for ObservedBehavior {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// How an action's input reaches the page.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DriverRoute {
    /// Native browser mouse events.
    CdpMouse,
    /// Native browser key or text events.
    CdpKeyboard,
    /// A script set the field's value and dispatched the change events.
    PageScript,
    CdpNavigate,
    NoInput,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Behavior {
    pub observed: ObservedBehavior,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal: Option<RefusalCode>,
    /// The route of the last input that was sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub route: Option<DriverRoute>,
    pub passed_oracles: Vec<Oracle>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recording: Option<RecordingName>,
}
