//! Baselines, decisions and undo: the only code that writes baselines.

mod baselines;
mod decisions;
mod transaction;

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
};

use miette::Result;
use tracing::debug;

pub(crate) use self::{
    baselines::{
        Baseline, ContractPatch, Manifest, compute_screen_coverage, copy_baseline, get_contract_path, replace_contract,
    },
    decisions::{DecisionResult, RestoredReviews},
    transaction::is_written_by_this_process,
};
use self::{
    baselines::{BaselineEntry, BaselineGroup, BaselineSet, BaselineSetKind, BaselineUsage, UnrecordedPolicy},
    transaction::StoreGuard,
};
pub use self::{
    baselines::{Snapshot, list_baseline_images},
    decisions::{DecisionTarget, Reviewer, Subject},
};
use crate::{
    config::Config,
    model::{BaselineGroupKey, BaselineId, CaseId, Environment, Mode},
    suite::Suite,
};

/// A project's baselines for one platform.
#[derive(Debug)]
pub struct Store {
    config: Config,
    usage: Arc<BaselineUsage>,
    environment: Environment,
    manifest: Option<Manifest>,
    committed: BaselineSet,
    /// The set that this platform's captures are compared with and approved into.
    active: BaselineSet,
}

impl Store {
    pub fn open(config: &Config, suite: &Suite, environment: &Environment, mode: Mode) -> Result<Self> {
        let _guard = StoreGuard::acquire(config)?;
        Self::with_usage(config, Arc::new(BaselineUsage::from_suite(suite)), environment, mode)
    }

    fn with_usage(config: &Config, usage: Arc<BaselineUsage>, environment: &Environment, mode: Mode) -> Result<Self> {
        let directory = &config.paths.baselines;
        let is_dangling = directory.is_symlink() && !directory.exists();
        miette::ensure!(!is_dangling, "`paths.baselines` ({}) is a broken symbolic link", directory.display());
        let manifest = Manifest::read(config)?;
        let committed = BaselineSet::committed(config);
        let active = match &manifest {
            Some(manifest) if manifest.platform != environment.platform => {
                let kind = if mode == Mode::Ci { BaselineSetKind::Incoming } else { BaselineSetKind::Local };
                BaselineSet::untracked(config, kind, &environment.platform)?
            }
            _ => committed.clone(),
        };
        Ok(Self { config: config.clone(), usage, environment: environment.clone(), manifest, committed, active })
    }

    /// The platform of the committed baselines, if it differs from the current one.
    pub fn foreign_platform(&self) -> Option<&str> {
        self.manifest
            .as_ref()
            .filter(|_| self.active.kind != BaselineSetKind::Committed)
            .map(|manifest| manifest.platform.as_str())
    }

    /// Describes how the current browser differs from the one that recorded the baselines, which may explain changes.
    pub fn describe_browser_drift(&self) -> Option<String> {
        self.manifest.as_ref().filter(|_| self.foreign_platform().is_none())?.describe_drift(&self.environment)
    }

    /// Whether a run may write missing baselines.
    pub(crate) fn can_record(&self) -> bool {
        self.active.kind != BaselineSetKind::Incoming
    }

    /// Reads the baseline that `case_id` is compared with.
    pub fn read_baseline(&self, case_id: &CaseId) -> Result<Option<Baseline>> {
        if !self.can_record() {
            return Ok(None);
        }
        let _guard = StoreGuard::acquire(&self.config)?;
        self.resolve_id(case_id)?.map(|baseline_id| self.active.read_baseline(&baseline_id)).transpose()
    }

    /// Resolves the baseline that `case_id` uses. A local one is valid only while the committed image is unchanged.
    fn resolve_id(&self, case_id: &CaseId) -> Result<Option<BaselineId>> {
        match self.active.resolve_id(case_id) {
            Some(baseline_id)
                if self.active.kind == BaselineSetKind::Local
                    && self.active.read_committed_hash(&baseline_id)? != Some(self.read_committed_hash(case_id)?) =>
            {
                Ok(None)
            }
            baseline_id => Ok(baseline_id),
        }
    }

    fn read_entry(&self, case_id: &CaseId) -> Result<Option<BaselineEntry>> {
        Ok(self.resolve_id(case_id)?.map(|baseline_id| self.active.read_entry(&baseline_id)).transpose()?.flatten())
    }

    /// Returns the hash of the committed baseline image for `case_id`, or `none`.
    fn read_committed_hash(&self, case_id: &CaseId) -> Result<String> {
        let entry = self
            .committed
            .resolve_id(case_id)
            .map(|baseline_id| self.committed.read_entry(&baseline_id))
            .transpose()?
            .flatten();
        Ok(entry.map_or_else(|| "none".into(), |entry| entry.hashes.image.to_string()))
    }

    /// Prepares `entry` for the active set: a local baseline also stores the committed hash for `case_id`.
    fn prepare_entry(&self, case_id: &CaseId, entry: BaselineEntry) -> Result<BaselineEntry> {
        Ok(if self.active.kind == BaselineSetKind::Local {
            entry.with_committed_hash(self.read_committed_hash(case_id)?)
        } else {
            entry
        })
    }

    fn build_group<'a>(&'a self, set: &'a BaselineSet, key: &'a BaselineGroupKey) -> BaselineGroup<'a> {
        let can_share = set.kind == BaselineSetKind::Committed && !self.usage.has_unknown_callers(&key.action);
        BaselineGroup { set, key, case_ids: self.usage.get_cases(key), can_share }
    }

    /// Writes a baseline for `case_id` if it has none, and returns its path. While other cases in its group may still
    /// be recorded, each gets a dedicated file, which [`Self::share_baselines`] later deduplicates.
    pub fn record_baseline(&self, case_id: &CaseId, snapshot: Snapshot) -> Result<PathBuf> {
        let guard = StoreGuard::acquire(&self.config)?;
        if let Some(baseline_id) = self.resolve_id(case_id)? {
            return Ok(self.active.image_path(&baseline_id));
        }
        let key = BaselineGroupKey::from_case_id(case_id);
        let group = self.build_group(&self.active, &key);
        let baseline_id = if group.can_share && group.case_ids.len() == 1 {
            BaselineId::shared(&key)
        } else {
            BaselineId::dedicated(case_id)
        };
        let mut writes = self
            .active
            .plan_writes(&baseline_id, Some(&self.prepare_entry(case_id, BaselineEntry::from_snapshot(snapshot))?))?;
        if !Manifest::path(&self.config).exists() && self.committed.is_empty() {
            writes.push(Manifest::plan_write(&self.config, &self.environment)?);
        }
        guard.commit_writes(&writes)?;
        debug!(case = %case_id, baseline = %baseline_id, set = ?self.active.kind, "recorded a baseline");
        Ok(self.active.image_path(&baseline_id))
    }

    /// Creates the shared baseline for each group with a case in `recorded_cases`. Returns each case's baseline path.
    pub(crate) fn share_baselines(&self, recorded_cases: &[CaseId]) -> Result<HashMap<CaseId, PathBuf>> {
        let guard = StoreGuard::acquire(&self.config)?;
        for key in recorded_cases.iter().map(BaselineGroupKey::from_case_id).collect::<HashSet<_>>() {
            let group = self.build_group(&self.active, &key);
            if group.case_ids.len() > 1 {
                guard.commit_writes(&group.plan_writes(&HashMap::new(), UnrecordedPolicy::MayShare)?)?;
            }
        }
        Ok(recorded_cases
            .iter()
            .filter_map(|case_id| Some((case_id.clone(), self.active.image_path(&self.active.resolve_id(case_id)?))))
            .collect())
    }
}
