//! The file names of baselines. No other module builds or parses them.
//!
//! A shared baseline is `<action>/<variant>.<extension>`, and a dedicated one is
//! `<action>/<variant>.<story>[.<occurrence>].<extension>`.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    case_id::{CaseId, format_occurrence_suffix},
    names::{ActionName, StoryName, VariantName, normalize_name},
};

/// One of the files of a baseline.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BaselinePart {
    Image,
    Aria,
    PageSnapshot,
    /// Only in a local baseline: the hash that the committed image had when the local one was written.
    CommittedHash,
}

impl BaselinePart {
    /// In declaration order.
    pub(crate) const ALL: [Self; 4] = [Self::Image, Self::Aria, Self::PageSnapshot, Self::CommittedHash];

    fn extension(self) -> &'static str {
        match self {
            Self::Image => "png",
            Self::Aria => "a11y.yaml",
            Self::PageSnapshot => "page.json",
            Self::CommittedHash => "twin",
        }
    }

    /// Returns the path of this part of the baseline whose image is at `image_path`.
    pub(crate) fn get_sibling_path(self, image_path: &Path) -> PathBuf {
        image_path.with_extension(self.extension())
    }
}

/// An optional value for each [`BaselinePart`]. Serialized as an array, in the order of [`BaselinePart::ALL`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct BaselineParts<T>([Option<T>; BaselinePart::ALL.len()]);

impl<T> Default for BaselineParts<T> {
    fn default() -> Self {
        Self::from_fn(|_| None)
    }
}

impl<T> BaselineParts<T> {
    pub(crate) fn from_fn(get_value: impl FnMut(BaselinePart) -> Option<T>) -> Self {
        Self(BaselinePart::ALL.map(get_value))
    }

    pub(crate) fn get(&self, part: BaselinePart) -> Option<&T> {
        self.0[part as usize].as_ref()
    }

    pub(crate) fn set(&mut self, part: BaselinePart, value: Option<T>) {
        self.0[part as usize] = value;
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().flatten()
    }
}

/// Identifies the cases that may share a baseline.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BaselineGroupKey {
    pub action: ActionName,
    pub variant: VariantName,
}

impl BaselineGroupKey {
    pub(crate) fn from_case_id(case_id: &CaseId) -> Self {
        Self { action: case_id.action.clone(), variant: case_id.variant.clone() }
    }
}

/// Identifies one baseline's files within a baselines directory. It displays as the image's relative path.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BaselineId {
    pub action: ActionName,
    /// The file name without its extension.
    pub name: String,
}

impl BaselineId {
    /// The baseline of every case in the group `key` that has no dedicated one.
    pub fn shared(key: &BaselineGroupKey) -> Self {
        Self { action: key.action.clone(), name: key.variant.to_string() }
    }

    /// The baseline that only `case_id` uses.
    pub(crate) fn dedicated(CaseId { story, action, occurrence, variant }: &CaseId) -> Self {
        Self { action: action.clone(), name: format!("{variant}.{}", Self::format_story_suffix(story, *occurrence)) }
    }

    /// Lists the baselines that `case_id` may use, in order of precedence.
    pub(crate) fn list_candidates(case_id: &CaseId) -> [Self; 2] {
        [Self::dedicated(case_id), Self::shared(&BaselineGroupKey::from_case_id(case_id))]
    }

    /// Formats the part of a dedicated baseline's name that follows the variant.
    pub(crate) fn format_story_suffix(story: &StoryName, occurrence: u32) -> String {
        format!("{story}{}", format_occurrence_suffix(occurrence))
    }

    /// Parses the last two components of `path`. Returns `None` for a hidden file, or one that is not a baseline's.
    pub fn from_path(path: &Path) -> Option<(Self, BaselinePart)> {
        let file_name = path.file_name()?.to_str().filter(|file_name| !file_name.starts_with('.'))?;
        let (name, part) = BaselinePart::ALL
            .into_iter()
            .find_map(|part| Some((file_name.strip_suffix(part.extension())?.strip_suffix('.')?, part)))?;
        let action = path.parent()?.file_name()?.to_str()?.parse().ok()?;
        Some((Self { action, name: name.into() }, part))
    }

    /// The path of `part`, relative to the baselines directory.
    pub(crate) fn to_path(&self, part: BaselinePart) -> PathBuf {
        format!("{}/{}.{}", self.action, self.name, part.extension()).into()
    }

    /// Whether `name` is a single path component. An ID from an untrusted report must be checked with this.
    pub(crate) fn has_valid_name(&self) -> bool {
        !self.name.contains(['/', '\\', '\0'])
    }

    /// The ID with its name normalized, so that IDs which collide on some file systems are equal.
    pub(crate) fn to_normalized(&self) -> Self {
        Self { action: self.action.clone(), name: normalize_name(&self.name) }
    }

    /// If this may be a dedicated baseline of one of `stories`, returns the shared baseline that it overrides.
    pub(crate) fn find_overridden_id<'a>(&self, stories: impl IntoIterator<Item = &'a StoryName>) -> Option<Self> {
        let (variant, story_suffix) = self.name.split_once('.')?;
        // A story's name may contain a dot, so the last segment may or may not be an occurrence.
        let without_occurrence = story_suffix.rsplit_once('.').map_or(story_suffix, |(story, _)| story);
        let candidates = [story_suffix, without_occurrence].map(normalize_name);
        let has_story = stories.into_iter().any(|story| candidates.contains(&normalize_name(story.as_str())));
        has_story.then(|| Self { action: self.action.clone(), name: variant.into() })
    }
}

impl fmt::Display for BaselineId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_path(BaselinePart::Image).display().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn build_case_id(story: &str, action: &str, occurrence: u32, variant: &str) -> CaseId {
        CaseId {
            story: story.parse().unwrap(),
            action: action.parse().unwrap(),
            occurrence,
            variant: variant.parse().unwrap(),
        }
    }

    /// Story names include dots, digits and the parts' own extensions.
    fn generate_case_id() -> impl Strategy<Value = CaseId> {
        let story = r"[aZé ]{1,3}(\.(2|png|a11y|a11y\.yaml|page\.json|twin)){0,2}";
        (story, "[a-z0-9-]{1,6}", 1..12u32, "[aZé2_-]{1,6}")
            .prop_map(|(story, action, occurrence, variant)| build_case_id(&story, &action, occurrence, &variant))
    }

    #[test]
    fn file_names_match_the_stored_format() {
        let [dedicated, shared] = BaselineId::list_candidates(&build_case_id("checkout", "pay", 2, "desktop"));
        assert_eq!(dedicated.to_string(), "pay/desktop.checkout.2.png");
        assert_eq!(
            BaselinePart::ALL.map(|part| shared.to_path(part)),
            ["pay/desktop.png", "pay/desktop.a11y.yaml", "pay/desktop.page.json", "pay/desktop.twin"]
                .map(PathBuf::from)
        );
    }

    #[test]
    fn other_files_are_not_parsed_as_baselines() {
        for path in ["baselines/manifest.json", "desktop.png", "pay/.desktop.png", "pay/desktoppng", "Pay/desktop.png"]
        {
            assert_eq!(BaselineId::from_path(Path::new(path)), None, "{path}");
        }
    }

    #[test]
    fn parts_serialize_as_an_array_in_the_stored_order() {
        let parts = BaselineParts::from_fn(|part| (part != BaselinePart::Aria).then(|| part.extension()));
        assert_eq!(serde_json::json!(parts), serde_json::json!(["png", null, "page.json", "twin"]));
        assert_eq!(parts.get(BaselinePart::PageSnapshot), Some(&"page.json"));
    }

    proptest! {
        #![proptest_config(crate::model::build_proptest_config(1))]

        #[test]
        fn every_path_parses_to_its_id_and_part(case_id in generate_case_id()) {
            for baseline_id in BaselineId::list_candidates(&case_id) {
                for part in BaselinePart::ALL {
                    let path = Path::new("/project/baselines").join(baseline_id.to_path(part));
                    prop_assert_eq!(BaselineId::from_path(&path), Some((baseline_id.clone(), part)));
                }
            }
        }

        #[test]
        fn every_part_is_found_from_the_image_path(case_id in generate_case_id()) {
            let baseline_id = BaselineId::dedicated(&case_id);
            for part in BaselinePart::ALL {
                prop_assert_eq!(part.get_sibling_path(&baseline_id.to_path(BaselinePart::Image)), baseline_id.to_path(part));
            }
        }

        #[test]
        fn only_a_dedicated_baseline_of_a_listed_story_overrides_the_shared_one(case_id in generate_case_id()) {
            let [dedicated, shared] = BaselineId::list_candidates(&case_id);
            prop_assert_eq!(shared.find_overridden_id([&case_id.story]), None);
            prop_assert_eq!(dedicated.find_overridden_id([&"other".parse().unwrap()]), None);
            prop_assert_eq!(dedicated.find_overridden_id([&case_id.story]), Some(shared));
        }
    }
}
