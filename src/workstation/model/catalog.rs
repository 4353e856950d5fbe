//! Stores all items that the list can show, their reviews, and the latest result of each story.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
};

use super::{
    item::{Item, ItemContent, ItemId, ItemStatus, Section},
    signature::ChangeSignature,
};
use crate::{
    diagnostics::Problem,
    model::{PlannedStory, Review, RunId, Status, StoryName, StoryResult, Totals},
    review::{ReviewItem, Reviews},
    store::Subject,
};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum StoryPhase {
    /// The result is missing or out of date, and the story is not part of a run yet.
    #[default]
    Stale,
    Queued,
    Running,
    Done,
}

#[derive(Debug, Default)]
pub(crate) struct StoryEntry {
    pub title: String,
    pub path: Option<PathBuf>,
    pub phase: StoryPhase,
    /// The changed files that triggered the latest rerun.
    pub trigger: Option<Arc<str>>,
    /// The only run whose results are accepted.
    run_id: Option<RunId>,
    /// `None` for a story of a finished report.
    pub latest_result: Option<Arc<StoryResult>>,
}

#[derive(Debug, Default)]
pub(crate) struct Catalog {
    pub stories: BTreeMap<StoryName, StoryEntry>,
    sections: BTreeMap<Section, Vec<Item>>,
    reviews: Reviews,
}

impl Catalog {
    /// The catalog of a finished report. `story_titles` has the name and the title of each of its stories.
    pub(crate) fn from_review_items(
        review_items: Vec<ReviewItem>,
        reviews: Reviews,
        story_titles: impl Iterator<Item = (StoryName, String)>,
    ) -> Self {
        let mut catalog = Self::default();
        for (name, title) in story_titles {
            catalog.stories.insert(name, StoryEntry { title, phase: StoryPhase::Done, ..StoryEntry::default() });
        }
        for item in review_items.into_iter().filter_map(Item::from_review_item) {
            catalog.sections.entry(item.id.section()).or_default().push(item);
        }
        catalog.replace_reviews(reviews);
        catalog
    }

    pub(crate) fn sections(&self) -> impl Iterator<Item = (&Section, &[Item])> {
        self.sections.iter().map(|(section, items)| (section, items.as_slice()))
    }

    pub(crate) fn get_section_items(&self, section: &Section) -> &[Item] {
        self.sections.get(section).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = &Item> {
        self.sections.values().flatten()
    }

    fn items_mut(&mut self) -> impl Iterator<Item = &mut Item> {
        self.sections.values_mut().flatten()
    }

    pub(crate) fn get_item(&self, id: &ItemId) -> Option<&Item> {
        self.get_section_items(&id.section()).iter().find(|item| item.id == *id)
    }

    fn get_item_mut(&mut self, id: &ItemId) -> Option<&mut Item> {
        self.sections.get_mut(&id.section())?.iter_mut().find(|item| item.id == *id)
    }

    pub(crate) fn get_story(&self, id: &ItemId) -> Option<&StoryEntry> {
        self.stories.get(id.story()?)
    }

    /// The items with the same change signature as `item`, including `item`.
    pub(crate) fn iter_group_items<'a>(&'a self, item: &'a Item) -> impl Iterator<Item = &'a Item> {
        let has_signature = matches!(item.signature, ChangeSignature::Known(_));
        self.items()
            .filter(move |other| if has_signature { other.signature == item.signature } else { other.id == item.id })
    }

    pub(crate) fn reviews(&self) -> &Reviews {
        &self.reviews
    }

    pub(crate) fn get_review<'a>(&'a self, item: &'a Item) -> Option<&'a Review> {
        find_review(&self.reviews, item)
    }

    /// Creates an item for each case of `planned`. Existing cases keep their results.
    pub(crate) fn register_story(&mut self, planned: &PlannedStory) -> &mut StoryEntry {
        let items = self.sections.entry(Section::Story(planned.name.clone())).or_default();
        let mut old_items = std::mem::take(items);
        items.extend(planned.case_ids.iter().map(|case_id| {
            let id = ItemId::Action(case_id.clone());
            old_items
                .iter()
                .position(|item| item.id == id)
                .map_or_else(|| Item::new(id, ItemContent::Pending), |index| old_items.remove(index))
        }));
        let story = self.stories.entry(planned.name.clone()).or_default();
        story.title.clone_from(&planned.title);
        story.path = Some(planned.path.clone());
        story
    }

    pub(crate) fn retain_stories(&mut self, should_retain: impl Fn(&StoryName) -> bool) {
        self.stories.retain(|name, _| should_retain(name));
        self.sections.retain(|section, _| !matches!(section, Section::Story(name) if !should_retain(name)));
    }

    pub(crate) fn mark_stale(&mut self, name: &StoryName, trigger: Option<Arc<str>>) {
        if let Some(story) = self.stories.get_mut(name) {
            (story.phase, story.run_id, story.trigger) = (StoryPhase::Stale, None, trigger);
        }
    }

    pub(crate) fn mark_queued(&mut self, run_id: RunId, planned: &PlannedStory) {
        let story = self.register_story(planned);
        if story.run_id <= Some(run_id) {
            (story.phase, story.run_id) = (StoryPhase::Queued, Some(run_id));
        }
    }

    /// The story, unless a file change or a later run has superseded `run_id`.
    pub(crate) fn get_story_in_run(&mut self, run_id: RunId, name: &StoryName) -> Option<&mut StoryEntry> {
        self.stories.get_mut(name).filter(|story| story.run_id == Some(run_id))
    }

    /// Marks the stories that `run_id` did not finish as stale.
    pub(crate) fn end_run(&mut self, run_id: RunId) {
        let unfinished =
            self.stories.values_mut().filter(|story| story.run_id == Some(run_id) && story.phase != StoryPhase::Done);
        unfinished.for_each(|story| story.phase = StoryPhase::Stale);
    }

    /// Replaces the item of one action, or adds it.
    pub(crate) fn record_action_result(&mut self, review_item: ReviewItem) {
        let Some(item) = Item::from_review_item(review_item) else { return };
        let items = self.sections.entry(item.id.section()).or_default();
        match items.iter_mut().find(|old| old.id == item.id) {
            Some(old) => *old = resolve_review_state(item, Some(old), &mut self.reviews),
            None => items.push(resolve_review_state(item, None, &mut self.reviews)),
        }
    }

    /// `review_items` are those of the actions in `result`.
    pub(crate) fn record_story_result(&mut self, result: Arc<StoryResult>, review_items: Vec<ReviewItem>) {
        let items = review_items.into_iter().filter_map(Item::from_review_item);
        self.replace_section(Section::Story(result.name.clone()), items);
        let story = self.stories.entry(result.name.clone()).or_default();
        story.title.clone_from(&result.title);
        (story.phase, story.latest_result) = (StoryPhase::Done, Some(result));
    }

    pub(crate) fn set_unused_baselines(&mut self, review_items: impl Iterator<Item = ReviewItem>) {
        self.replace_section(Section::UnusedBaselines, review_items.filter_map(Item::from_review_item));
    }

    /// An approved route is no longer a finding, but stays listed so that the decision can be changed.
    pub(crate) fn set_contract_findings(&mut self, mut items: Vec<Item>) {
        let approved_items = self.get_section_items(&Section::Contract).iter().filter(|old| {
            (old.is_decision_pending || old.status() == ItemStatus::Approved)
                && items.iter().all(|new| new.id != old.id)
        });
        items.extend(approved_items.cloned().collect::<Vec<_>>());
        items.sort_by_key(Item::format_title);
        self.replace_section(Section::Contract, items.into_iter());
    }

    pub(crate) fn set_problems(&mut self, problems: &[Problem], blocking_error: Option<&str>) {
        let contents = problems
            .iter()
            .cloned()
            .map(ItemContent::Problem)
            .chain(blocking_error.map(|message| ItemContent::BlockingError(message.into())));
        let items = contents.enumerate().map(|(index, content)| Item::new(ItemId::Problem(index), content));
        self.replace_section(Section::Problems, items);
    }

    fn replace_section(&mut self, section: Section, items: impl Iterator<Item = Item>) {
        let old_items = self.sections.remove(&section).unwrap_or_default();
        let old_items: HashMap<_, _> = old_items.iter().map(|item| (&item.id, item)).collect();
        let items = items.map(|item| {
            let old = old_items.get(&item.id).copied();
            resolve_review_state(item, old, &mut self.reviews)
        });
        self.sections.insert(section, items.collect());
    }

    /// Sets the signature of the item `id`. Returns false if a rerun has replaced `subject`.
    pub(crate) fn set_signature(&mut self, id: &ItemId, subject: &Subject, signature: ChangeSignature) -> bool {
        let item = self.get_item_mut(id).filter(|item| item.subject() == Some(subject));
        item.map(|item| item.signature = signature).is_some()
    }

    pub(crate) fn set_decision_pending<'a>(
        &mut self,
        subjects: impl IntoIterator<Item = &'a Subject>,
        is_pending: bool,
    ) {
        let subjects: HashSet<_> = subjects.into_iter().collect();
        let items = self.items_mut().filter(|item| item.subject().is_some_and(|subject| subjects.contains(subject)));
        items.for_each(|item| item.is_decision_pending = is_pending);
    }

    /// Sets the review of each subject in `updates`. `None` makes it undecided.
    pub(crate) fn update_reviews(&mut self, updates: impl IntoIterator<Item = (Subject, Option<Review>)>) {
        updates.into_iter().for_each(|(subject, review)| self.reviews.set_review(subject, review));
        self.refresh_decisions();
    }

    pub(crate) fn replace_reviews(&mut self, reviews: Reviews) {
        self.reviews = reviews;
        self.refresh_decisions();
    }

    fn refresh_decisions(&mut self) {
        for item in self.sections.values_mut().flatten() {
            item.decision = find_review(&self.reviews, item).map(|review| review.decision);
        }
    }

    /// Removes the subject of each capture that passed only because of an approval that is no longer active.
    /// Returns their stories, which must be rerun.
    pub(crate) fn clear_revoked_approvals(&mut self) -> BTreeSet<StoryName> {
        let revoked_items = self.items_mut().filter(|item| {
            item.unreviewed_status() == ItemStatus::Pass
                && item.subject().is_some()
                && item.status() != ItemStatus::Approved
        });
        let stories = revoked_items.filter_map(|item| {
            item.set_subject(None);
            item.decision = None;
            item.id.story().cloned()
        });
        stories.collect()
    }

    /// Counts the stories that have a result by status, with the current decisions applied.
    pub(crate) fn compute_totals(&self) -> Totals {
        let mut totals = Totals::default();
        let get_status = |item: &Item| match (item.status(), item.unreviewed_status()) {
            (ItemStatus::Approved, _) => Status::Pass,
            (_, ItemStatus::Failed | ItemStatus::Skipped) => Status::Failed,
            (_, ItemStatus::Changed | ItemStatus::Flaky) => Status::Changed,
            (_, ItemStatus::New) => Status::New,
            _ => Status::Pass,
        };
        let has_result = |story: &StoryEntry| story.phase == StoryPhase::Done || story.latest_result.is_some();
        for (section, items) in &self.sections {
            if matches!(section, Section::Story(name) if self.stories.get(name).is_some_and(has_result)) {
                totals.add_story(items.iter().map(get_status).max().unwrap_or(Status::Pass));
            }
        }
        totals
    }
}

/// An item with no subject has a review only if its report recorded the approval that made it pass.
fn find_review<'a>(reviews: &'a Reviews, item: &'a Item) -> Option<&'a Review> {
    match item.subject() {
        Some(subject) => reviews.get(subject),
        None => item.review_item()?.recorded_review.as_ref(),
    }
}

/// Sets the review state of `item`, which replaces `old`. If both are the same capture, the current review is retained,
/// since it is newer than the one that the runner read when the run started. Otherwise the recorded review applies.
fn resolve_review_state(mut item: Item, old: Option<&Item>, reviews: &mut Reviews) -> Item {
    let get_actual_hashes = |item: &Item| item.capture().map(|capture| capture.actual);
    let is_same_capture = |old: &&Item| {
        let passes_as_approved = item.unreviewed_status() == ItemStatus::Pass
            && old.status() == ItemStatus::Approved
            && get_actual_hashes(&item) == get_actual_hashes(old);
        old.subject().is_some() && (passes_as_approved || old.subject() == item.subject())
    };
    if let Some(old) = old.filter(is_same_capture) {
        item.set_subject(old.subject().cloned());
        item.is_decision_pending = old.is_decision_pending;
        if item.signature == ChangeSignature::Pending && old.unreviewed_status() == item.unreviewed_status() {
            item.signature = old.signature;
        }
    } else if let Some(ReviewItem { subject: Some(subject), recorded_review, .. }) = item.review_item() {
        reviews.set_review(subject.clone(), recorded_review.clone());
    }
    item.decision = find_review(reviews, &item).map(|review| review.decision);
    item
}
