//! `snapshot.json`, the contract check's baseline. The check interprets its contents; this module treats it as
//! generic JSON, with sorted keys so that diffs stay small.

use std::{fmt, path::PathBuf};

use miette::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    config::Config,
    model::Decision,
    store::transaction::{FileContents, FileWrite, StoreGuard},
    sys::fs::files,
};

pub(crate) fn get_contract_path(config: &Config) -> PathBuf {
    config.paths.baselines.join("snapshot.json")
}

pub(crate) fn replace_contract(config: &Config, document: Value) -> Result<()> {
    StoreGuard::acquire(config)?
        .commit_writes(&ContractDocument { value: document, is_edited: true }.plan_writes(config)?)
}

/// A change to one entry of the document.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ContractPatch {
    /// The JSON pointer of the object that contains the entry.
    #[serde(rename = "within")]
    pub parent_pointer: String,
    pub key: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

impl ContractPatch {
    pub(crate) fn is_addition(&self) -> bool {
        self.before.is_none()
    }

    fn resulting_value(&self, decision: Decision) -> Option<&Value> {
        if decision == Decision::Approved { self.after.as_ref() } else { self.before.as_ref() }
    }
}

impl fmt::Display for ContractPatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.key)
    }
}

pub(crate) struct ContractDocument {
    value: Value,
    is_edited: bool,
}

impl ContractDocument {
    pub(crate) fn read(config: &Config) -> Result<Self> {
        Ok(Self { value: files::read_json(&get_contract_path(config))?, is_edited: false })
    }

    /// Whether the entry has the value that results from applying `decision` to `patch`.
    pub(crate) fn is_decision_applied(&self, patch: &ContractPatch, decision: Decision) -> bool {
        let entries = self.value.pointer(&patch.parent_pointer).and_then(Value::as_object);
        entries.is_some_and(|entries| entries.get(&patch.key) == patch.resulting_value(decision))
    }

    /// Sets the entry to the value that results from `decision`. Returns false if it matches neither `patch.before`
    /// nor `patch.after`, which means that it was modified elsewhere.
    pub(crate) fn apply_decision(&mut self, patch: &ContractPatch, decision: Decision) -> bool {
        let is_applicable = [Decision::Approved, Decision::Rejected]
            .iter()
            .any(|candidate| self.is_decision_applied(patch, *candidate));
        if is_applicable
            && !self.is_decision_applied(patch, decision)
            && let Some(Value::Object(entries)) = self.value.pointer_mut(&patch.parent_pointer)
        {
            entries.remove(&patch.key);
            entries.extend(patch.resulting_value(decision).map(|value| (patch.key.clone(), value.clone())));
            self.is_edited = true;
        }
        is_applicable
    }

    /// Plans the write that saves the document, if it was edited.
    pub(crate) fn plan_writes(mut self, config: &Config) -> Result<Vec<FileWrite>> {
        self.value.sort_all_objects();
        let text = self.is_edited.then(|| format!("{:#}\n", self.value));
        text.into_iter()
            .map(|text| FileWrite::new(get_contract_path(config), Some(FileContents::from_bytes(text.into_bytes()))))
            .collect()
    }
}
