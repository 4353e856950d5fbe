//! The browser settings under which a story runs.

use serde::{Deserialize, Serialize};

use super::{
    environment::ColorScheme,
    geometry::Size,
    names::{BreakpointName, VariantName},
};

/// A named viewport.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Breakpoint {
    pub name: BreakpointName,
    #[serde(flatten)]
    pub size: Size,
}

/// One combination of the settings that affect rendering. A story runs once, and has one set of baselines, per variant.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Variant {
    pub name: VariantName,
    pub breakpoint: Breakpoint,
    pub color_scheme: ColorScheme,
}

impl Variant {
    /// Creates the default variant of `breakpoint`, which has the breakpoint's name.
    pub fn new(breakpoint: Breakpoint, color_scheme: ColorScheme) -> Self {
        Self { name: breakpoint.name.clone().into(), breakpoint, color_scheme }
    }
}
