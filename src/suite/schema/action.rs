//! The schema and validation of an action file: its steps and capture settings.

use std::{collections::BTreeSet, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    hint::Hint,
    parameters::{BREAKPOINT_PLACEHOLDER, ENV_PREFIX, find_placeholders},
    step::{MAX_WAIT_MS, Step},
};
use crate::{
    config::MAX_TIMEOUT_MS,
    config::default_true,
    diagnostics::{Problem, format_unknown_name},
    model::{ActionName, RefusalCode, Thresholds},
    suite::json::Document,
};

const MAX_ATTEMPTS: u32 = 5;
const MAX_BACKOFF_MS: u64 = 60_000;

/// A reusable sequence of steps, followed by a screenshot.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Action {
    #[serde(rename = "$schema", default, skip_serializing)]
    pub schema: Option<String>,
    #[serde(rename = "action")]
    pub name: ActionName,
    /// Names that a story must supply, used as `${name}`.
    #[serde(default)]
    pub parameters: Vec<String>,
    pub steps: Vec<Step>,
    pub expect: Option<Expect>,
    /// With `false`, nothing is captured.
    #[serde(default = "default_true")]
    pub screenshot: bool,
    /// Every element that matches one of these hints is masked.
    #[serde(default)]
    pub mask: Vec<Hint>,
    /// Captures only this element, including its scrollable content.
    pub element: Option<Hint>,
    #[serde(default)]
    pub retry: Retry,
    #[serde(default)]
    pub diff: Thresholds,
    /// The page must refuse the last step that has a hint, for one of these reasons.
    pub refuse: Option<Vec<RefusalCode>>,
    #[serde(skip)]
    pub path: PathBuf,
}

/// Waits after the steps until one of the hints is visible.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Expect {
    pub any_of: Vec<Hint>,
    #[serde(default = "default_expect_ms")]
    pub timeout_ms: u64,
}

fn default_expect_ms() -> u64 {
    10_000
}

/// The retry policy for a step whose element was not found.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Retry {
    #[schemars(range(min = 1, max = MAX_ATTEMPTS))]
    pub attempts: u32,
    /// The delay before a retry is this value multiplied by the attempt number.
    pub backoff_ms: u64,
}

impl Default for Retry {
    fn default() -> Self {
        Self { attempts: 2, backoff_ms: 200 }
    }
}

impl Action {
    pub(crate) fn from_document(document: &Document<'_>) -> Result<Self, Problem> {
        let action = Self { path: document.path.to_owned(), ..document.deserialize()? };
        let error =
            action.find_setting_error().or_else(|| action.find_step_error()).or_else(|| action.find_hint_error());
        match error.or_else(|| action.find_placeholder_error()).or_else(|| action.find_refusal_error()) {
            Some((key_path, message)) => Err(document.build_problem(&key_path, message)),
            None => Ok(action),
        }
    }

    fn find_setting_error(&self) -> Option<(String, String)> {
        let check_range = |key_path: &str, value: f64, min: u32, max: f64| {
            (!(f64::from(min)..=max).contains(&value))
                .then(|| (key_path.to_owned(), format!("`{key_path}` must be from {min} to {max}")))
        };
        let expect = self.expect.as_ref();
        check_range("retry.attempts", self.retry.attempts.into(), 1, MAX_ATTEMPTS.into())
            .or_else(|| check_range("retry.backoffMs", self.retry.backoff_ms as f64, 0, MAX_BACKOFF_MS as f64))
            .or_else(|| check_range("diff.ssimThreshold", self.diff.ssim_threshold, 0, 1.0))
            .or_else(|| check_range("diff.pixelThreshold", self.diff.pixel_threshold, 0, 1.0))
            .or_else(|| check_range("expect.timeoutMs", expect?.timeout_ms as f64, 1, MAX_TIMEOUT_MS as f64))
            .or_else(|| {
                expect?.any_of.is_empty().then(|| ("expect.anyOf".into(), "`anyOf` needs at least one hint".into()))
            })
    }

    fn find_step_error(&self) -> Option<(String, String)> {
        self.steps.iter().enumerate().find_map(|(index, step)| {
            let (key, message) = match step {
                Step::Navigate { path, .. } if !path.starts_with('/') && !path.starts_with("${") => {
                    ("path", "`path` must start with `/`; it is resolved against the app's URL".into())
                }
                Step::Wait { ms } if *ms > MAX_WAIT_MS => {
                    ("ms", format!("`ms` may be at most {MAX_WAIT_MS}; to wait longer, use `waitFor` with a hint"))
                }
                Step::Intercept { respond, .. } if !(100..=599).contains(&respond.status) => {
                    ("respond.status", "`status` must be from 100 to 599".into())
                }
                Step::Scroll { amount, .. } if *amount < 0.0 => ("amount", "`amount` must not be negative".into()),
                Step::Type { value } if value.is_empty() => {
                    ("value", "`value` must name a key, such as `Enter`".into())
                }
                _ => return None,
            };
            Some((format!("steps.{index}.{key}"), message))
        })
    }

    /// The hints outside `steps`, each with its dotted key path.
    fn iter_non_step_hints(&self) -> impl Iterator<Item = (String, &Hint)> {
        let expected = self.expect.iter().flat_map(|expect| &expect.any_of).enumerate();
        let expected = expected.map(|(index, hint)| (format!("expect.anyOf.{index}"), hint));
        let masks = self.mask.iter().enumerate().map(|(index, hint)| (format!("mask.{index}"), hint));
        expected.chain(masks).chain(self.element.iter().map(|hint| ("element".to_owned(), hint)))
    }

    fn find_hint_error(&self) -> Option<(String, String)> {
        let step_hints = self.steps.iter().enumerate().flat_map(|(index, step)| {
            let drag_target = if let Step::Drag { to, .. } = step { Some(("to", to)) } else { None };
            let hints = step.hint().map(|hint| ("hint", hint)).into_iter().chain(drag_target);
            hints.map(move |(key, hint)| (format!("steps.{index}.{key}"), hint))
        });
        let (key_path, _) = step_hints
            .filter(|(_, hint)| hint.point.is_none())
            .chain(self.iter_non_step_hints())
            .find(|(_, hint)| !hint.has_element_key())?;
        Some((key_path, "a hint needs `role`, `selector` or `text`".into()))
    }

    /// Collects every placeholder's name, with the key path of its step or hint.
    fn collect_placeholders(&self) -> Vec<(String, String)> {
        let collect_names = |strings: Vec<&mut String>| -> Vec<String> {
            strings.iter().flat_map(|text| find_placeholders(text)).map(Into::into).collect()
        };
        let steps = self
            .steps
            .iter()
            .enumerate()
            .map(|(index, step)| (format!("steps.{index}"), collect_names(step.clone().strings_mut())));
        let hints = self
            .iter_non_step_hints()
            .map(|(key_path, hint)| (key_path, collect_names(hint.clone().strings_mut().collect())));
        steps
            .chain(hints)
            .flat_map(|(key_path, names)| names.into_iter().map(move |name| (key_path.clone(), name)))
            .collect()
    }

    fn find_placeholder_error(&self) -> Option<(String, String)> {
        let known_names = self.parameters.iter().map(String::as_str).chain([BREAKPOINT_PLACEHOLDER]);
        let is_known =
            |name: &str| name.starts_with(ENV_PREFIX) || known_names.clone().any(|known_name| known_name == name);
        let (key_path, name) = self.collect_placeholders().into_iter().find(|(_, name)| !is_known(name))?;
        Some((
            key_path,
            format!("{} (declare it in `parameters`)", format_unknown_name("parameter", &name, known_names)),
        ))
    }

    /// Collects the environment variables that the action itself references.
    pub(crate) fn collect_env_variables(&self) -> BTreeSet<String> {
        self.collect_placeholders()
            .iter()
            .filter_map(|(_, name)| name.strip_prefix(ENV_PREFIX))
            .map(Into::into)
            .collect()
    }
}
