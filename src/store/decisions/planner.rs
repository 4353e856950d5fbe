//! Plans the file writes and the undo entry for a decision. This module writes no baselines.

use std::collections::{BTreeMap, HashMap, HashSet};

use miette::Result;
use rayon::prelude::*;

use super::{
    effect::{BASELINE_MISMATCH_MESSAGE, DecisionEffect, EffectResolver},
    journal::{ChangeBatch, DecisionChange, DecisionRecord, Journal, UndoEntry},
    subject::{DecisionTarget, Subject},
};
use crate::{
    diagnostics::format_count,
    model::{BaselineGroupKey, BaselineId, CaseId, Decision, Review},
    store::{
        Store,
        baselines::{BaselineEntry, BaselineSetKind, ContractDocument, Manifest, UnrecordedPolicy},
        transaction::FileWrite,
    },
};

#[derive(Debug, Default)]
pub struct DecisionResult {
    pub applied: Vec<Subject>,
    /// Each refused subject, with the reason.
    pub refused: Vec<(Subject, String)>,
    /// Names the baseline set that received the approvals, if it is not simply the committed set.
    pub notice: Option<String>,
}

pub(crate) struct DecisionPlanner<'a> {
    pub store: &'a Store,
    pub journal: &'a Journal,
    pub review: &'a Review,
}

#[derive(Default)]
pub(crate) struct DecisionPlan {
    pub undo_entry: UndoEntry,
    pub writes: Vec<FileWrite>,
    pub result: DecisionResult,
}

/// Maps each case whose baseline changes to its new entry, or to `None` if the baseline is removed.
fn collect_baseline_changes<'a>(
    effects: impl IntoIterator<Item = &'a DecisionEffect<'a>>,
) -> HashMap<&'a CaseId, Option<BaselineEntry>> {
    let changed_effects = effects.into_iter().filter(|effect| effect.has_baseline_change());
    changed_effects.filter_map(|effect| Some((effect.case_id()?, effect.resulting_entry.clone()))).collect()
}

impl<'a> DecisionPlanner<'a> {
    pub(crate) fn plan_decision(&self, targets: &[&'a DecisionTarget]) -> Result<DecisionPlan> {
        let has_unused_subject = targets.iter().any(|target| matches!(target.subject, Subject::UnusedBaseline { .. }));
        let unused_ids =
            if has_unused_subject { self.store.find_unused_ids()?.into_iter().collect() } else { HashSet::new() };
        let resolver =
            EffectResolver { store: self.store, journal: self.journal, decision: self.review.decision, unused_ids };
        let (patches, targets): (Vec<&DecisionTarget>, Vec<_>) =
            targets.iter().partition(|target| matches!(target.subject, Subject::Contract(_)));
        let results: Vec<_> =
            targets.par_iter().map(|target| (&target.subject, resolver.compute_effect(target))).collect();

        let mut plan = DecisionPlan::default();
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let mut removals = Vec::new();
        for (subject, result) in results {
            match result {
                Ok(effect) => {
                    plan.result.applied.push(subject.clone());
                    match effect.case_id().map(BaselineGroupKey::from_case_id) {
                        Some(key) => groups.entry(key).or_default().push(effect),
                        None => removals.push(effect),
                    }
                }
                Err(reason) => plan.result.refused.push((subject.clone(), reason.to_string())),
            }
        }
        self.plan_captures(&groups, &mut plan)?;
        self.plan_contract_patches(&patches, &mut plan)?;
        // An approval in this plan may write to a shared baseline that was unused until now.
        let written_paths: HashSet<_> = plan.writes.iter().map(|write| write.path.clone()).collect();
        for effect in &removals {
            let Subject::UnusedBaseline { baseline_id, .. } = effect.subject else { continue };
            let should_write =
                effect.has_baseline_change() && !written_paths.contains(&self.store.committed.image_path(baseline_id));
            let writes = if should_write {
                self.store.committed.plan_writes(baseline_id, effect.resulting_entry.as_ref())?
            } else {
                Vec::new()
            };
            self.add_batch(&mut plan, [effect], writes);
        }
        Ok(plan)
    }

    fn plan_captures(
        &self,
        groups: &BTreeMap<BaselineGroupKey, Vec<DecisionEffect<'a>>>,
        plan: &mut DecisionPlan,
    ) -> Result<()> {
        let Store { active, environment, .. } = self.store;
        let has_baseline_writes = self.review.decision == Decision::Approved
            && groups.values().flatten().any(DecisionEffect::has_baseline_change);
        let platform = &environment.platform;
        if has_baseline_writes && active.kind == BaselineSetKind::Local {
            plan.result.notice =
                Some(format!("approved into this machine's own {platform} baselines, which git ignores"));
        }
        if has_baseline_writes && active.kind == BaselineSetKind::Incoming {
            let approved = collect_baseline_changes(groups.values().flatten());
            let case_ids = self.store.usage.groups.values().flatten();
            let remaining_count = case_ids
                .filter(|case_id| !approved.contains_key(case_id) && active.resolve_id(case_id).is_none())
                .count();
            if remaining_count == 0 && self.store.usage.invalid_story_texts.is_empty() {
                plan.result.notice = Some(format!("the committed baselines and their manifest are now for {platform}"));
                self.add_batch(plan, groups.values().flatten(), self.plan_promotion(&approved)?);
                return Ok(());
            }
            let remaining = format_count(remaining_count, "more capture is", "more captures are");
            plan.result.notice = Some(format!("the committed baselines move to {platform} once {remaining} approved"));
        }
        let group_writes = groups.par_iter().map(|(key, effects)| {
            let changed = collect_baseline_changes(effects);
            if changed.is_empty() {
                Ok(Vec::new())
            } else {
                self.store.build_group(active, key).plan_writes(&changed, UnrecordedPolicy::StaysNew)
            }
        });
        for (effects, writes) in groups.values().zip(group_writes.collect::<Result<Vec<_>>>()?) {
            self.add_batch(plan, effects, writes);
        }
        if has_baseline_writes && active.kind == BaselineSetKind::Committed {
            self.add_batch(plan, [], self.plan_manifest_write()?.into_iter().collect());
        }
        Ok(())
    }

    /// Plans the manifest update, so that it records the browser of the latest approval.
    fn plan_manifest_write(&self) -> Result<Option<FileWrite>> {
        let Store { config, environment, manifest, committed, .. } = self.store;
        match manifest {
            None if committed.is_empty() => Manifest::plan_write(config, environment).map(Some),
            Some(old_manifest)
                if old_manifest.is_written_by_retake() && old_manifest.describe_drift(environment).is_some() =>
            {
                Manifest::plan_write(config, environment).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Plans the writes that promote the incoming set, plus the final `approved` entries, to the committed set.
    fn plan_promotion(&self, approved: &HashMap<&CaseId, Option<BaselineEntry>>) -> Result<Vec<FileWrite>> {
        let Store { config, environment, usage, committed, active, .. } = self.store;
        let mut writes = vec![Manifest::plan_write(config, environment)?];
        for (key, case_ids) in &usage.groups {
            let mut changed = HashMap::new();
            for case_id in case_ids {
                changed.insert(
                    case_id,
                    approved.get(case_id).cloned().map_or_else(|| self.store.read_entry(case_id), Ok)?,
                );
                writes.extend(active.plan_writes(&BaselineId::dedicated(case_id), None)?);
            }
            writes.extend(self.store.build_group(committed, key).plan_writes(&changed, UnrecordedPolicy::StaysNew)?);
        }
        Ok(writes)
    }

    fn plan_contract_patches(&self, targets: &[&'a DecisionTarget], plan: &mut DecisionPlan) -> Result<()> {
        if targets.is_empty() {
            return Ok(());
        }
        let mut document = ContractDocument::read(&self.store.config)?;
        let mut effects = Vec::new();
        for DecisionTarget { subject, .. } in targets {
            if matches!(subject, Subject::Contract(patch) if document.apply_decision(patch, self.review.decision)) {
                plan.result.applied.push(subject.clone());
                effects.push(DecisionEffect::without_baseline(subject));
            } else {
                plan.result.refused.push((subject.clone(), BASELINE_MISMATCH_MESSAGE.into()));
            }
        }
        self.add_batch(plan, &effects, document.plan_writes(&self.store.config)?);
        Ok(())
    }

    fn add_batch<'e>(
        &self,
        plan: &mut DecisionPlan,
        effects: impl IntoIterator<Item = &'e DecisionEffect<'e>>,
        writes: Vec<FileWrite>,
    ) {
        let decisions = effects.into_iter().filter_map(|effect| {
            let subject = effect.subject.clone();
            let before = self.journal.decisions.get(&subject.key()).cloned();
            let is_repeat = before
                .as_ref()
                .is_some_and(|old_record| old_record.subject == subject && old_record.review == *self.review);
            let after = DecisionRecord {
                subject: subject.clone(),
                review: self.review.clone(),
                resulting_baseline: effect.resulting_hashes(),
                replaced_parts: effect.replaced_parts,
            };
            (effect.has_baseline_change() || !is_repeat).then_some(DecisionChange {
                subject,
                before,
                after: Some(after),
            })
        });
        let batch = ChangeBatch {
            decisions: decisions.collect(),
            files: writes.iter().map(|write| write.to_change(&self.store.config)).collect(),
        };
        if !batch.decisions.is_empty() || !batch.files.is_empty() {
            plan.undo_entry.push(batch);
            plan.writes.extend(writes);
        }
    }
}
