//! Breakpoints as written in the config and in stories: a built-in name, or a name with a size.

use std::fmt;

use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, Visitor, value::MapAccessDeserializer},
};

use crate::{
    diagnostics::format_unknown_name,
    model::{Breakpoint, BreakpointName, Size, normalize_name},
};

const BUILT_IN_BREAKPOINTS: [(&str, u32, u32); 4] =
    [("mobile", 375, 667), ("tablet", 768, 1024), ("laptop", 1024, 768), ("desktop", 1280, 800)];

/// The maximum width or height of a viewport.
const MAX_DIMENSION: u32 = 10_000;

/// `mobile`, `tablet`, `laptop` or `desktop`, or a name with a size.
#[derive(Debug, Clone, JsonSchema)]
#[schemars(untagged)]
pub(crate) enum BreakpointSpec {
    Named(BreakpointName),
    Sized(SizedBreakpoint),
}

/// An omitted `width` or `height` defaults to that of the built-in breakpoint.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SizedBreakpoint {
    name: BreakpointName,
    width: Option<u32>,
    height: Option<u32>,
}

// The error from an untagged enum would not name the invalid key.
impl<'de> Deserialize<'de> for BreakpointSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct BreakpointSpecVisitor;

        impl<'de> Visitor<'de> for BreakpointSpecVisitor {
            type Value = BreakpointSpec;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a breakpoint's name, or its name, width and height")
            }

            fn visit_str<E: de::Error>(self, name: &str) -> Result<Self::Value, E> {
                name.parse().map(BreakpointSpec::Named).map_err(E::custom)
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                SizedBreakpoint::deserialize(MapAccessDeserializer::new(map)).map(BreakpointSpec::Sized)
            }
        }

        deserializer.deserialize_any(BreakpointSpecVisitor)
    }
}

impl BreakpointSpec {
    /// `project_breakpoints` supplies the sizes for names that are not built in.
    fn resolve(&self, project_breakpoints: &[Breakpoint]) -> Result<Breakpoint, String> {
        let (name, width, height) = match self {
            Self::Named(name) => (name, None, None),
            Self::Sized(sized) => (&sized.name, sized.width, sized.height),
        };
        let built_in = BUILT_IN_BREAKPOINTS.iter().map(|&(name, width, height)| (name, Size { width, height }));
        let known_sizes =
            built_in.chain(project_breakpoints.iter().map(|breakpoint| (breakpoint.name.as_str(), breakpoint.size)));
        let default_size =
            known_sizes.clone().find(|(known_name, _)| *known_name == name.as_str()).map(|(_, size)| size);
        let (Some(width), Some(height)) =
            (width.or(default_size.map(|size| size.width)), height.or(default_size.map(|size| size.height)))
        else {
            let message = format_unknown_name("breakpoint", name.as_str(), known_sizes.map(|(name, _)| name));
            return Err(format!("{message} (a custom breakpoint needs `width` and `height`)"));
        };
        if ![width, height].iter().all(|dimension| (1..=MAX_DIMENSION).contains(dimension)) {
            return Err(format!(
                "breakpoint `{name}` is {width}×{height}; `width` and `height` must be from 1 to {MAX_DIMENSION}"
            ));
        }
        Ok(Breakpoint { name: name.clone(), size: Size { width, height } })
    }
}

/// Resolves `specs` to breakpoints. On error, returns the index of the invalid entry and a message.
pub(crate) fn resolve_breakpoints(
    specs: &[BreakpointSpec],
    project_breakpoints: &[Breakpoint],
) -> Result<Vec<Breakpoint>, (usize, String)> {
    let mut resolved: Vec<Breakpoint> = Vec::new();
    for (index, spec) in specs.iter().enumerate() {
        let breakpoint = spec.resolve(project_breakpoints).map_err(|message| (index, message))?;
        // Names become file names, and some file systems are case-insensitive.
        let normalized_name = normalize_name(breakpoint.name.as_str());
        if resolved.iter().any(|other| normalize_name(other.name.as_str()) == normalized_name) {
            return Err((index, format!("breakpoint `{}` is listed twice", breakpoint.name)));
        }
        resolved.push(breakpoint);
    }
    if resolved.is_empty() {
        return Err((0, "`breakpoints` is empty; list at least one, or omit the key".into()));
    }
    Ok(resolved)
}

pub(crate) fn default_breakpoints() -> Vec<BreakpointSpec> {
    "desktop".parse().map(BreakpointSpec::Named).into_iter().collect()
}
