//! `snapshot.json`: the recorded contract, which is committed alongside the baselines.

use std::collections::BTreeMap;

use jiff::Timestamp;
use miette::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Contract, route::RouteName};
use crate::{check::test_command::TestCounts, config::Config, store, sys::fs::files};

const VERSION: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Snapshot {
    pub created_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub git_commit: Option<String>,
    pub routes: BTreeMap<RouteName, Contract>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<TestCounts>,
    version: u32,
}

impl Snapshot {
    /// Creates an empty snapshot with the current time.
    pub(crate) fn new(git_commit: Option<String>) -> Self {
        let now = Timestamp::now();
        let created_at = now.round(jiff::Unit::Second).unwrap_or(now);
        Self { created_at, git_commit, routes: BTreeMap::new(), tests: None, version: VERSION }
    }

    /// Loads the project's snapshot, if it exists.
    pub(crate) fn load(config: &Config) -> Result<Option<Self>> {
        Ok(files::ignore_not_found(files::read_versioned(&store::get_contract_path(config), VERSION))?)
    }

    pub(crate) fn save(&self, config: &Config) -> Result<()> {
        store::replace_contract(config, json!(self))
    }
}
