//! Partitions stories across machines using only the suite's files, so that all machines compute the same partition.

use std::{cmp::Reverse, collections::BTreeSet, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{
    model::{Fingerprint, StoryName},
    suite::{Suite, schema::Story},
};

const MAX_SHARDS: usize = 1000;

/// Shard `index` of `count`. `index` is 1-based.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    pub(crate) const UNSHARDED: Self = Self { index: 1, count: 1 };

    /// Selects this shard's subset of `stories`. Each story, longest first, is assigned to the least loaded shard.
    pub fn select_stories(self, suite: &Suite, stories: &BTreeSet<StoryName>) -> BTreeSet<StoryName> {
        let estimate_duration = |story: &Story| story.estimate_duration_ms() * story.variants.len() as u64;
        let stories =
            stories.iter().filter_map(|name| Some((estimate_duration(suite.stories.get(name)?), name.clone())));
        self.partition_by_duration(stories.collect())
    }

    fn partition_by_duration<T: Ord>(self, mut items: Vec<(u64, T)>) -> BTreeSet<T> {
        items.sort_by(|a, b| (Reverse(a.0), &a.1).cmp(&(Reverse(b.0), &b.1)));
        let mut loads: BTreeSet<_> = (1..=self.count).map(|index| (0, index)).collect();
        let mut selected = BTreeSet::new();
        for (duration, item) in items {
            let Some((load, index)) = loads.pop_first() else { break };
            loads.insert((load + duration, index));
            selected.extend((index == self.index).then_some(item));
        }
        selected
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        match parts {
            Some((index, count)) if (1..=count).contains(&index) && count <= MAX_SHARDS => Ok(Self { index, count }),
            _ => Err(format!("a shard is I/N, as in 2/4, with I from 1 to N and N at most {MAX_SHARDS}")),
        }
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl Suite {
    /// A hash that is equal on two machines only if both would partition and run `stories` identically.
    pub fn fingerprint(&self, stories: &BTreeSet<StoryName>) -> Fingerprint {
        let stories = stories.iter().filter_map(|name| self.stories.get(name));
        Fingerprint::from_bytes(stories.map(|story| story.fingerprint().to_string()).collect::<String>().as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn parsing_rejects_malformed_and_out_of_range_shards() {
        assert_eq!("2/4".parse(), Ok(Shard { index: 2, count: 4 }));
        for text in ["0/4", "5/4", "1/0", "2", "a/b", "-1/2", "1/2/3", "1/99999"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::model::build_proptest_config(1))]

        #[test]
        fn each_story_is_in_one_shard_and_loads_differ_by_at_most_one_story(
            costs in prop::collection::vec(1..500u64, 0..40),
            count in 1..9usize,
        ) {
            let items: Vec<_> = costs.iter().copied().zip(0usize..).collect();
            let shards: Vec<_> = (1..=count).map(|index| Shard { index, count }.partition_by_duration(items.clone())).collect();
            let mut assigned_items: Vec<_> = shards.iter().flatten().copied().collect();
            assigned_items.sort_unstable();
            prop_assert_eq!(assigned_items, (0..costs.len()).collect::<Vec<_>>());
            let loads: Vec<u64> = shards.iter().map(|shard| shard.iter().map(|&item| costs[item]).sum()).collect();
            let spread = loads.iter().max().unwrap() - loads.iter().min().unwrap();
            prop_assert!(spread <= costs.iter().copied().max().unwrap_or(0));
            prop_assert_eq!(&Shard { index: 1, count }.partition_by_duration(items.into_iter().rev().collect()), &shards[0]);
        }
    }
}
