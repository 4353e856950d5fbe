//! Determines which cases of one action use the shared baseline and which need a dedicated one.

use std::collections::HashMap;

use miette::Result;

use super::{entry::BaselineEntry, set::BaselineSet};
use crate::{
    model::{BaselineGroupKey, BaselineId, CaseId},
    store::transaction::FileWrite,
};

/// The policy for a case that has no baseline.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum UnrecordedPolicy {
    /// The case stays new: a decision never changes another case's verdict.
    StaysNew,
    /// The case may start to use the shared baseline, as after an initial recording.
    MayShare,
}

pub(crate) struct BaselineGroup<'a> {
    pub set: &'a BaselineSet,
    pub key: &'a BaselineGroupKey,
    /// In file name order.
    pub case_ids: &'a [CaseId],
    /// False if the shared baseline must not be modified, for example because unknown cases may use it.
    pub can_share: bool,
}

impl BaselineGroup<'_> {
    /// Plans the writes that set or remove the baselines of the `changed` cases, and leave every other case's
    /// baseline contents unchanged.
    pub(crate) fn plan_writes(
        &self,
        changed: &HashMap<&CaseId, Option<BaselineEntry>>,
        unrecorded_policy: UnrecordedPolicy,
    ) -> Result<Vec<FileWrite>> {
        let shared_id = BaselineId::shared(self.key);
        let old_shared = self.set.read_entry(&shared_id)?;
        let mut targets = Vec::new();
        for case_id in self.case_ids {
            let dedicated = self.set.read_entry(&BaselineId::dedicated(case_id))?;
            let entry =
                changed.get(case_id).cloned().unwrap_or_else(|| dedicated.clone().or_else(|| old_shared.clone()));
            targets.push((case_id, dedicated, entry));
        }
        let entries = || targets.iter().map(|(_, _, entry)| entry.as_ref());
        let has_unrecorded_case =
            unrecorded_policy == UnrecordedPolicy::StaysNew && entries().any(|entry| entry.is_none());
        let shared = match &old_shared {
            _ if has_unrecorded_case => None,
            _ if !self.can_share => old_shared.as_ref(),
            Some(old) if entries().flatten().any(|entry| entry.hashes == old.hashes) => Some(old),
            // A run never replaces a baseline, even one that no case uses.
            Some(old) if unrecorded_policy == UnrecordedPolicy::MayShare => Some(old),
            _ => entries().next().flatten(),
        };

        let is_different = |old: Option<&BaselineEntry>, new: Option<&BaselineEntry>| {
            old.map(|old| old.hashes) != new.map(|new| new.hashes)
        };
        let mut writes = Vec::new();
        if is_different(old_shared.as_ref(), shared) {
            writes.extend(self.set.plan_writes(&shared_id, shared)?);
        }
        for (case_id, old_dedicated, entry) in &targets {
            let dedicated = entry.as_ref().filter(|entry| !shared.is_some_and(|shared| shared.is_equivalent(entry)));
            if changed.contains_key(case_id) || is_different(old_dedicated.as_ref(), dedicated) {
                writes.extend(self.set.plan_writes(&BaselineId::dedicated(case_id), dedicated)?);
            }
        }
        Ok(writes)
    }
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::{
        super::{entry::Snapshot, set::BaselineSetKind},
        *,
    };
    use crate::{compare::Image, model::Size, sys::fs::files};

    /// One group of three cases, in the stories `a`, `b` and `c`. A capture is identified by its gray level.
    struct GroupFixture {
        set: BaselineSet,
        case_ids: [CaseId; 3],
        can_share: bool,
        _directory: TempDir,
    }

    fn build_snapshot(gray_level: u8) -> Snapshot {
        let image = Image::from_fn(Size { width: 2, height: 2 }, |_, _| [gray_level, gray_level, gray_level, 255]);
        Snapshot { png: image.encode_png(), aria: Some("- main".into()), page: None }
    }

    fn apply_writes(writes: Result<Vec<FileWrite>>) {
        // Read all sources first, as a transaction does, since one write may replace the source of another.
        let writes = writes.unwrap();
        let contents: Vec<_> =
            writes.iter().map(|write| write.after.as_ref().map(|after| after.read_bytes().unwrap())).collect();
        for (write, bytes) in writes.iter().zip(contents) {
            match bytes {
                Some(bytes) => files::write_atomic(&write.path, &bytes).unwrap(),
                None => files::remove_file(&write.path).unwrap(),
            }
        }
    }

    impl GroupFixture {
        /// Creates the group with a baseline for each `(name, gray_level)` in `baselines`.
        fn new(baselines: &[(&str, u8)]) -> Self {
            let directory = TempDir::new().unwrap();
            let case_ids = ["a", "b", "c"].map(|story| CaseId {
                story: story.parse().unwrap(),
                action: "snap".parse().unwrap(),
                occurrence: 1,
                variant: "desktop".parse().unwrap(),
            });
            let set = BaselineSet::new(directory.path().to_owned(), BaselineSetKind::Committed);
            let fixture = Self { set, case_ids, can_share: true, _directory: directory };
            baselines.iter().for_each(|(name, gray_level)| fixture.write_baseline(name, build_snapshot(*gray_level)));
            fixture
        }

        fn write_baseline(&self, name: &str, snapshot: Snapshot) {
            let baseline_id = BaselineId { action: self.case_ids[0].action.clone(), name: name.into() };
            apply_writes(self.set.plan_writes(&baseline_id, Some(&BaselineEntry::from_snapshot(snapshot))));
        }

        fn apply_changes(&self, changed: &HashMap<&CaseId, Option<BaselineEntry>>, policy: UnrecordedPolicy) {
            let key = BaselineGroupKey::from_case_id(&self.case_ids[0]);
            let group =
                BaselineGroup { set: &self.set, key: &key, case_ids: &self.case_ids, can_share: self.can_share };
            apply_writes(group.plan_writes(changed, policy));
        }

        /// Deduplicates the group's files, as the end of a run does.
        fn share_baselines(&self) {
            self.apply_changes(&HashMap::new(), UnrecordedPolicy::MayShare);
        }

        /// Sets the baseline of each of `stories` to `gray_level`, or removes it, as a decision does.
        fn decide_stories(&self, stories: &[&str], gray_level: Option<u8>) {
            let entry = gray_level.map(build_snapshot).map(BaselineEntry::from_snapshot);
            let case_ids = self.case_ids.iter().filter(|case_id| stories.contains(&case_id.story.as_str()));
            self.apply_changes(&case_ids.map(|case_id| (case_id, entry.clone())).collect(), UnrecordedPolicy::StaysNew);
        }

        /// Formats each baseline as `name=gray_level`, sorted by name.
        fn format_baselines(&self) -> String {
            let mut baseline_ids = self.set.list_ids().unwrap();
            baseline_ids.sort();
            let format_baseline = |baseline_id: &BaselineId| {
                let image = self.set.read_entry(baseline_id).unwrap().unwrap().decode_image().unwrap();
                format!("{}={}", baseline_id.name, image.pixel(0, 0)[0])
            };
            baseline_ids.iter().map(format_baseline).collect::<Vec<_>>().join(" ")
        }
    }

    #[test]
    fn recorded_cases_that_match_the_first_share_one_file() {
        let fixture = GroupFixture::new(&[("desktop.a", 1), ("desktop.b", 2), ("desktop.c", 1)]);
        fixture.share_baselines();
        assert_eq!(fixture.format_baselines(), "desktop=1 desktop.b=2");
    }

    #[test]
    fn equal_pixels_in_another_encoding_share_the_file() {
        let fixture = GroupFixture::new(&[("desktop", 1)]);
        let snapshot = build_snapshot(1);
        fixture.write_baseline("desktop.b", Snapshot { png: [&snapshot.png[..], b"trailer"].concat(), ..snapshot });
        fixture.share_baselines();
        assert_eq!(fixture.format_baselines(), "desktop=1");
    }

    #[test]
    fn equal_pixels_with_another_aria_snapshot_keep_a_dedicated_file() {
        let fixture = GroupFixture::new(&[("desktop", 1)]);
        fixture.write_baseline("desktop.b", Snapshot { aria: Some("- banner".into()), ..build_snapshot(1) });
        fixture.share_baselines();
        assert_eq!(fixture.format_baselines(), "desktop=1 desktop.b=1");
    }

    #[test]
    fn a_run_retains_a_shared_file_that_no_case_uses() {
        let fixture = GroupFixture::new(&[("desktop", 1), ("desktop.a", 2), ("desktop.b", 2), ("desktop.c", 2)]);
        fixture.share_baselines();
        assert_eq!(fixture.format_baselines(), "desktop=1 desktop.a=2 desktop.b=2 desktop.c=2");
    }

    #[test]
    fn approving_one_case_gives_it_a_dedicated_file() {
        let fixture = GroupFixture::new(&[("desktop", 1)]);
        fixture.decide_stories(&["a"], Some(2));
        assert_eq!(fixture.format_baselines(), "desktop=1 desktop.a=2");
    }

    #[test]
    fn approving_the_last_case_merges_the_group_into_one_file() {
        let fixture = GroupFixture::new(&[("desktop", 1), ("desktop.a", 2), ("desktop.b", 2)]);
        fixture.decide_stories(&["c"], Some(2));
        assert_eq!(fixture.format_baselines(), "desktop=2");
    }

    #[test]
    fn approving_the_shared_contents_removes_the_dedicated_file() {
        let fixture = GroupFixture::new(&[("desktop", 1), ("desktop.b", 2)]);
        fixture.decide_stories(&["b"], Some(1));
        assert_eq!(fixture.format_baselines(), "desktop=1");
    }

    #[test]
    fn an_approval_creates_no_shared_file_while_another_case_is_new() {
        let fixture = GroupFixture::new(&[]);
        fixture.decide_stories(&["a", "b"], Some(1));
        assert_eq!(fixture.format_baselines(), "desktop.a=1 desktop.b=1");
    }

    #[test]
    fn removing_one_baseline_moves_the_other_cases_to_dedicated_files() {
        let fixture = GroupFixture::new(&[("desktop", 1)]);
        fixture.decide_stories(&["b"], None);
        assert_eq!(fixture.format_baselines(), "desktop.a=1 desktop.c=1");
    }

    #[test]
    fn an_approval_retains_a_shared_file_that_unknown_cases_may_use() {
        let fixture = GroupFixture { can_share: false, ..GroupFixture::new(&[("desktop", 1)]) };
        fixture.decide_stories(&["a", "b", "c"], Some(2));
        assert_eq!(fixture.format_baselines(), "desktop=1 desktop.a=2 desktop.b=2 desktop.c=2");
    }
}
