//! The schema and resolution of a story file: its action calls and dependencies.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::PathBuf,
    sync::Arc,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{action::Action, parameters::find_env_variables, step::Step};
use crate::{
    config::{BreakpointSpec, Config, resolve_breakpoints},
    diagnostics::{Problem, format_unknown_name},
    model::{ActionName, CaseId, Fingerprint, PlannedStory, StoryName, Variant, VariantName},
    suite::json::Document,
};

pub(crate) const LOGGED_IN_LABEL: &str = "logged-in";
/// Duration estimates for a story that has not run yet, in milliseconds.
const NAVIGATION_ESTIMATE_MS: u64 = 150;
const STEP_ESTIMATE_MS: u64 = 50;

/// A sequence of actions that run on one page.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct StoryFile {
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    /// The title.
    pub story: String,
    pub actions: Vec<ActionCallFile>,
    /// Labels for the state that this story produces, such as a login.
    #[serde(default)]
    pub produces: Vec<String>,
    /// The story starts after the producers of these labels, with their cookies and local storage.
    #[serde(default)]
    pub needs: Vec<String>,
    pub storage_state: Option<StartState>,
    /// Database fixtures to apply first.
    #[serde(default)]
    pub fixtures: Vec<String>,
    /// Replaces the project's list.
    pub breakpoints: Option<Vec<BreakpointSpec>>,
    /// The flow in `flowInventory` that this story covers.
    pub flow: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ActionCallFile {
    /// An action's name.
    pub action: String,
    #[serde(default)]
    pub parameters: BTreeMap<String, String>,
}

#[derive(Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum StartState {
    Fresh,
    /// The same as `"needs": ["logged-in"]`.
    LoggedIn,
}

/// One call of an action in a story.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ActionCall {
    pub action: Arc<Action>,
    pub parameters: BTreeMap<String, String>,
    /// 1 for the action's first call in the story.
    pub occurrence: u32,
}

/// A story with its actions and variants resolved.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Story {
    pub name: StoryName,
    pub title: String,
    #[serde(skip)]
    pub path: PathBuf,
    pub calls: Vec<ActionCall>,
    pub produces: Vec<String>,
    pub needs: Vec<String>,
    pub fixtures: Vec<String>,
    pub variants: Vec<Variant>,
    pub flow: Option<String>,
}

impl Story {
    pub fn case_id(&self, call: &ActionCall, variant: &VariantName) -> CaseId {
        CaseId {
            story: self.name.clone(),
            action: call.action.name.clone(),
            occurrence: call.occurrence,
            variant: variant.clone(),
        }
    }

    /// Every action call in every variant, grouped by variant.
    pub fn cases(&self) -> impl Iterator<Item = (CaseId, &ActionCall)> {
        self.variants.iter().flat_map(|variant| self.calls.iter().map(|call| (self.case_id(call, &variant.name), call)))
    }

    pub(crate) fn to_planned_story(&self) -> PlannedStory {
        let case_ids = self.cases().map(|(case_id, _)| case_id).collect();
        PlannedStory { name: self.name.clone(), title: self.title.clone(), path: self.path.clone(), case_ids }
    }

    /// Estimates the story's duration in one variant from its steps.
    pub(crate) fn estimate_duration_ms(&self) -> u64 {
        let steps = self.calls.iter().flat_map(|call| &call.action.steps);
        let estimate_step_ms = |step: &Step| match step {
            Step::Wait { ms } => *ms,
            Step::Navigate { .. } => NAVIGATION_ESTIMATE_MS,
            _ => STEP_ESTIMATE_MS,
        };
        steps.map(estimate_step_ms).sum::<u64>() + STEP_ESTIMATE_MS * self.calls.len() as u64
    }

    /// A hash that changes whenever the definition of the story or one of its actions changes.
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::from_json(self)
    }

    /// Collects the environment variables that the story reads when it runs.
    pub(crate) fn collect_env_variables(&self) -> BTreeSet<String> {
        let values = self.calls.iter().flat_map(|call| call.parameters.values());
        self.calls
            .iter()
            .flat_map(|call| call.action.collect_env_variables())
            .chain(values.flat_map(|value| find_env_variables(value)))
            .collect()
    }
}

impl StoryFile {
    /// Every label that the story needs, each with its dotted key path.
    pub(crate) fn needed_labels(&self) -> impl Iterator<Item = (String, &str)> {
        let listed = self.needs.iter().enumerate().map(|(index, label)| (format!("needs.{index}"), label.as_str()));
        let is_login_implied = self.storage_state == Some(StartState::LoggedIn)
            && !self.needs.iter().any(|label| label == LOGGED_IN_LABEL);
        listed.chain(is_login_implied.then(|| ("storageState".to_owned(), LOGGED_IN_LABEL)))
    }

    pub(crate) fn resolve(
        &self,
        name: StoryName,
        document: &Document<'_>,
        actions: &BTreeMap<ActionName, Arc<Action>>,
        config: &Config,
    ) -> Result<Story, Problem> {
        if self.actions.is_empty() {
            return Err(document.build_problem("actions", "a story needs at least one action"));
        }
        // If `[database]` is missing entirely, the error is in the config, and the run reports it.
        if let Some(database) = &config.database
            && let Some(index) = self.fixtures.iter().position(|fixture| !database.fixtures.contains_key(fixture))
        {
            let reason =
                format_unknown_name("fixture", &self.fixtures[index], database.fixtures.keys().map(String::as_str));
            let message = format!("{reason} (fixtures are set under `[database.fixtures]`)");
            return Err(document.build_problem(&format!("fixtures.{index}"), message));
        }
        let breakpoints = match &self.breakpoints {
            Some(specs) => resolve_breakpoints(specs, &config.breakpoints)
                .map_err(|(index, message)| document.build_problem(&format!("breakpoints.{index}"), message))?,
            None => config.breakpoints.clone(),
        };
        let mut call_counts = HashMap::new();
        let calls = self.actions.iter().enumerate().map(|(index, call)| {
            let action = call
                .resolve(actions)
                .map_err(|(key, message)| document.build_problem(&format!("actions.{index}.{key}"), message))?;
            let occurrence = *call_counts.entry(&call.action).and_modify(|count| *count += 1).or_insert(1);
            Ok(ActionCall { action, parameters: call.parameters.clone(), occurrence })
        });
        Ok(Story {
            name,
            title: self.story.clone(),
            path: document.path.to_owned(),
            calls: calls.collect::<Result<_, Problem>>()?,
            produces: self.produces.clone(),
            needs: self.needed_labels().map(|(_, label)| label.to_owned()).collect(),
            fixtures: self.fixtures.clone(),
            variants: config.build_variants(&breakpoints),
            flow: self.flow.clone(),
        })
    }
}

impl ActionCallFile {
    /// Returns the action. On error, returns the invalid key and a message.
    fn resolve(&self, actions: &BTreeMap<ActionName, Arc<Action>>) -> Result<Arc<Action>, (String, String)> {
        let Some(action) = self.action.parse().ok().and_then(|name: ActionName| actions.get(&name)) else {
            return Err((
                "action".into(),
                format_unknown_name("action", &self.action, actions.keys().map(ActionName::as_str)),
            ));
        };
        if let Some(unknown_name) = self.parameters.keys().find(|name| !action.parameters.contains(name)) {
            let reason = format_unknown_name("parameter", unknown_name, action.parameters.iter().map(String::as_str));
            return Err((format!("parameters.{unknown_name}"), format!("action `{}`: {reason}", action.name)));
        }
        if let Some(missing_name) = action.parameters.iter().find(|name| !self.parameters.contains_key(*name)) {
            return Err((
                "parameters".into(),
                format!("action `{}` needs the parameter `{missing_name}`", action.name),
            ));
        }
        Ok(action.clone())
    }
}
