//! Applies review decisions to the baselines, with undo and redo.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{Arc, LazyLock},
};

use miette::{Result, bail};
use rayon::prelude::*;
use tracing::debug;

use super::{
    backups::Backups,
    effect::read_current_entry,
    journal::{ChangeBatch, DecisionRecord, Journal, UndoEntry},
    planner::{DecisionPlan, DecisionPlanner, DecisionResult},
    subject::{DecisionTarget, Subject},
};
use crate::{
    config::Config,
    model::{Environment, Mode, Outcome, Review, RunResult},
    store::{
        Store,
        baselines::{BaselineUsage, ContractDocument},
        transaction::{FileContents, FileWrite, StoreGuard},
    },
    suite::Suite,
};

/// The review of each subject after an undo or a redo.
pub(crate) type RestoredReviews = Vec<(Subject, Option<Review>)>;

/// Applies decisions to the captures of one report. Every call rereads the store from disk, and blocks.
#[derive(Debug, Clone)]
pub struct Reviewer {
    config: Config,
    usage: Arc<BaselineUsage>,
    environment: Environment,
    mode: Mode,
}

impl Reviewer {
    /// Creates a reviewer for captures that this machine takes in `environment`.
    pub fn from_environment(config: &Config, suite: &Suite, environment: &Environment) -> Self {
        let usage = Arc::new(BaselineUsage::from_suite(suite));
        Self { config: config.clone(), usage, environment: environment.clone(), mode: Mode::Workstation }
    }

    /// Creates a reviewer for a finished `run`, which may be from another machine.
    pub(crate) fn from_run(config: &Config, suite: &Suite, run: &RunResult) -> Self {
        Self { mode: run.mode, ..Self::from_environment(config, suite, &run.environment) }
    }

    fn open_store(&self) -> Result<(StoreGuard<'_>, Store, Journal)> {
        let guard = StoreGuard::acquire(&self.config)?;
        let store = Store::with_usage(&self.config, self.usage.clone(), &self.environment, self.mode)?;
        Ok((guard, store, Journal::read(&self.config)?))
    }

    /// Applies `review` to all `targets` as one undo entry. An approval writes the baseline. Rejecting a capture
    /// that was approved, or recorded by a run, reverts its baseline.
    pub fn apply_review(&self, targets: &[DecisionTarget], review: &Review) -> Result<DecisionResult> {
        let (guard, store, mut journal) = self.open_store()?;
        let mut seen_keys = HashSet::new();
        let targets: Vec<_> = targets.iter().filter(|target| seen_keys.insert(target.subject.key())).collect();
        let DecisionPlan { undo_entry, writes, result } =
            DecisionPlanner { store: &store, journal: &journal, review }.plan_decision(&targets)?;
        debug!(decision = ?review.decision, applied_count = result.applied.len(), write_count = writes.len(), set = ?store.active.kind, "planned a decision");
        for (subject, reason) in &result.refused {
            debug!(%subject, reason, "refused a decision");
        }
        if !undo_entry.is_empty() {
            let has_discarded_entries = journal.push_entry(undo_entry);
            self.commit_writes(&guard, writes, &mut journal)?;
            if has_discarded_entries {
                Backups::from_config(&self.config).remove_unreferenced(&journal)?;
            }
        }
        Ok(result)
    }

    /// Undoes the last decision. Returns `None` if the undo stack is empty.
    pub fn undo(&self) -> Result<Option<RestoredReviews>> {
        self.reverse_last_entry(|journal| (&mut journal.undo, &mut journal.redo))
    }

    /// Reapplies the last undone decision.
    pub fn redo(&self) -> Result<Option<RestoredReviews>> {
        self.reverse_last_entry(|journal| (&mut journal.redo, &mut journal.undo))
    }

    /// Pops an entry from the first stack that `select_stacks` returns, reverses it, and pushes it onto the second.
    fn reverse_last_entry(
        &self,
        select_stacks: fn(&mut Journal) -> (&mut Vec<UndoEntry>, &mut Vec<UndoEntry>),
    ) -> Result<Option<RestoredReviews>> {
        let (guard, store, mut journal) = self.open_store()?;
        let Some(undo_entry) = select_stacks(&mut journal).0.pop() else { return Ok(None) };
        let (batch_count, mut reversed, mut writes) = (undo_entry.len(), UndoEntry::new(), Vec::new());
        for (index, batch) in undo_entry.into_iter().map(ChangeBatch::into_reversed).enumerate() {
            // The manifest's batch is last. It is skipped if an earlier batch was skipped, or if it would remove the
            // manifest while baselines remain, such as those that a later run recorded.
            let is_removal = batch.files.iter().all(|file| file.after.is_none());
            let should_skip = batch.decisions.is_empty()
                && (reversed.len() < index || is_removal && !store.committed.is_emptied_by(&writes)?);
            if let Some(batch_writes) = self.plan_batch_writes(&batch)?.filter(|_| !should_skip) {
                writes.extend(batch_writes);
                reversed.push(batch);
            }
        }
        debug!(batch_count, reversed_count = reversed.len(), write_count = writes.len(), "planned an undo or redo");
        if reversed.is_empty() {
            self.commit_writes(&guard, writes, &mut journal)?;
            bail!(
                "cannot undo or redo the decision: its baseline was modified after it, for example by a branch switch"
            );
        }
        journal.apply_entry(&reversed);
        let decisions = reversed.iter().flat_map(|batch| &batch.decisions);
        let restored = decisions.map(|change| {
            let record = change.after.as_ref().filter(|record| record.subject == change.subject);
            (change.subject.clone(), record.map(|record| record.review.clone()))
        });
        let restored = restored.collect();
        select_stacks(&mut journal).1.push(reversed);
        self.commit_writes(&guard, writes, &mut journal)?;
        Ok(Some(restored))
    }

    /// Plans the writes that apply `batch`. Returns `None` if a file no longer matches its `before` hash.
    fn plan_batch_writes(&self, batch: &ChangeBatch) -> Result<Option<Vec<FileWrite>>> {
        let backups = Backups::from_config(&self.config);
        let mut writes = Vec::new();
        for change in &batch.files {
            let after =
                change.after.map(|fingerprint| FileContents::from_hashed_file(backups.path(fingerprint), fingerprint));
            let write = FileWrite::new(self.config.root.join(&change.path), after)?;
            if write.before != change.before {
                return Ok(None);
            }
            writes.push(write);
        }
        Ok(Some(writes))
    }

    /// Backs up the files that `writes` replace, then commits `writes` and `journal` in one transaction.
    fn commit_writes(&self, guard: &StoreGuard<'_>, mut writes: Vec<FileWrite>, journal: &mut Journal) -> Result<()> {
        let backups = Backups::from_config(&self.config);
        let effective_writes = writes.iter().filter(|write| write.to_change(&self.config).is_effective());
        let replaced: BTreeMap<_, _> =
            effective_writes.filter_map(|write| Some((&write.path, write.before?))).collect();
        replaced.into_par_iter().try_for_each(|(path, before)| {
            backups.store_contents(&FileContents::from_hashed_file(path.clone(), before))
        })?;
        writes.push(journal.plan_write(&self.config)?);
        guard.commit_writes(&writes)
    }

    /// Updates each capture's `baseline_path`, since decisions may have moved its baseline to another file.
    pub(crate) fn update_baseline_paths(&self, run: &mut RunResult) -> Result<()> {
        let (_guard, store, _) = self.open_store()?;
        for action in run.actions_mut() {
            if let Outcome::Captured(capture) = &mut action.outcome {
                capture.baseline_path =
                    store.resolve_id(&action.case_id)?.map(|baseline_id| store.active.image_path(&baseline_id));
            }
        }
        Ok(())
    }

    /// Loads the decisions that are not stale.
    pub fn load_active_reviews<C: FromIterator<(Subject, Review)>>(&self) -> Result<C> {
        let (_guard, store, journal) = self.open_store()?;
        let contract = LazyLock::new(|| ContractDocument::read(&self.config).ok());
        let is_active = |record: &DecisionRecord| match &record.subject {
            Subject::Contract(patch) => {
                contract.as_ref().is_some_and(|document| document.is_decision_applied(patch, record.review.decision))
            }
            subject => read_current_entry(&store, subject)
                .is_ok_and(|current| current.map(|entry| entry.hashes) == record.resulting_baseline),
        };
        let records: Vec<_> = journal.decisions.into_par_iter().map(|(_, record)| record).filter(is_active).collect();
        Ok(records.into_iter().map(|record| (record.subject, record.review)).collect())
    }
}
