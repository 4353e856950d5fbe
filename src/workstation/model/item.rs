//! One item of the list: a capture, an unused baseline, a contract change or an error.

use std::sync::Arc;

use super::{
    item_images::{AriaPair, ItemImages, get_aria_pair},
    signature::ChangeSignature,
};
use crate::{
    check::ContractChange,
    diagnostics::Problem,
    model::{ActionResult, BaselineId, Capture, CaseId, Change, Decision, StoryName},
    review::{ItemKind, ReviewItem},
    store::{DecisionTarget, Subject},
};

/// A top-level node of the list. The variants are in display order.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Section {
    Problems,
    Contract,
    Story(StoryName),
    UnusedBaselines,
}

/// A stable identifier, which keeps an item selected when its result is replaced.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum ItemId {
    Problem(usize),
    /// A route name, or `tests`.
    Contract(String),
    Action(CaseId),
    UnusedBaseline(BaselineId),
}

impl ItemId {
    pub(crate) fn section(&self) -> Section {
        match self {
            Self::Problem(_) => Section::Problems,
            Self::Contract(_) => Section::Contract,
            Self::Action(case_id) => Section::Story(case_id.story.clone()),
            Self::UnusedBaseline(_) => Section::UnusedBaselines,
        }
    }

    pub(crate) fn story(&self) -> Option<&StoryName> {
        match self {
            Self::Action(case_id) => Some(&case_id.story),
            _ => None,
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) enum ItemContent {
    /// An action with no result yet.
    Pending,
    /// An action's result, or an unused baseline.
    Review(Box<ReviewItem>),
    Contract(Box<ReviewItem>, Arc<ContractChange>),
    Problem(Problem),
    /// An error that prevents all stories from running.
    BlockingError(String),
}

/// An item's status, in ascending order of priority.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ItemStatus {
    Pass,
    Pending,
    Approved,
    Rejected,
    AriaChanged,
    UnusedBaseline,
    New,
    Flaky,
    Changed,
    Skipped,
    Failed,
}

impl ItemStatus {
    /// The symbol and the label, which identify the status without color.
    pub(crate) fn symbol_and_label(self) -> (char, &'static str) {
        match self {
            Self::Pass => ('✓', "pass"),
            Self::Pending => ('·', "waiting"),
            Self::Approved => ('●', "approved"),
            Self::Rejected => ('⊘', "rejected"),
            Self::AriaChanged => ('≈', "aria"),
            Self::UnusedBaseline => ('∅', "deleted"),
            Self::New => ('+', "new"),
            Self::Flaky => ('~', "flaky"),
            Self::Changed => ('~', "changed"),
            Self::Skipped => ('-', "skipped"),
            Self::Failed => ('✗', "failed"),
        }
    }
}

impl From<ItemKind> for ItemStatus {
    fn from(kind: ItemKind) -> Self {
        match kind {
            ItemKind::Pass => Self::Pass,
            ItemKind::AriaChanged => Self::AriaChanged,
            ItemKind::UnusedBaseline => Self::UnusedBaseline,
            ItemKind::New => Self::New,
            ItemKind::Flaky => Self::Flaky,
            ItemKind::Changed => Self::Changed,
            ItemKind::Skipped => Self::Skipped,
            ItemKind::Failed => Self::Failed,
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Item {
    pub id: ItemId,
    pub content: ItemContent,
    /// The decision of the catalog's review of this item. It is cached here because each frame reads it for all items.
    pub(super) decision: Option<Decision>,
    /// Whether a decision was submitted and the store has not responded yet.
    pub is_decision_pending: bool,
    pub signature: ChangeSignature,
}

impl Item {
    pub(crate) fn new(id: ItemId, content: ItemContent) -> Self {
        let mut item =
            Self { id, content, decision: None, is_decision_pending: false, signature: ChangeSignature::Ungrouped };
        item.signature = item.capture().map_or(ChangeSignature::Ungrouped, ChangeSignature::from_capture);
        item
    }

    /// Returns `None` unless `review_item` is an action's result or an unused baseline.
    pub(crate) fn from_review_item(review_item: ReviewItem) -> Option<Self> {
        let id = match (&review_item.result, &review_item.subject) {
            (Some(result), _) => ItemId::Action(result.case_id.clone()),
            (_, Some(Subject::UnusedBaseline { baseline_id, .. })) => ItemId::UnusedBaseline(baseline_id.clone()),
            _ => return None,
        };
        Some(Self::new(id, ItemContent::Review(review_item.into())))
    }

    pub(crate) fn from_contract_change(change: ContractChange) -> Self {
        let review_item = ReviewItem::from_contract_patch(change.patch.clone());
        Self::new(ItemId::Contract(change.name.clone()), ItemContent::Contract(review_item.into(), change.into()))
    }

    pub(crate) fn review_item(&self) -> Option<&ReviewItem> {
        match &self.content {
            ItemContent::Review(review_item) | ItemContent::Contract(review_item, _) => Some(review_item),
            _ => None,
        }
    }

    /// The key of a decision on this item. `None` if it cannot be decided.
    pub(crate) fn subject(&self) -> Option<&Subject> {
        self.review_item()?.subject.as_ref()
    }

    pub(super) fn set_subject(&mut self, subject: Option<Subject>) {
        if let ItemContent::Review(review_item) | ItemContent::Contract(review_item, _) = &mut self.content {
            review_item.subject = subject;
        }
    }

    pub(crate) fn to_decision_target(&self) -> Option<DecisionTarget> {
        self.review_item()?.to_decision_target()
    }

    pub(crate) fn result(&self) -> Option<&ActionResult> {
        self.review_item()?.result.as_deref()
    }

    pub(crate) fn capture(&self) -> Option<&Capture> {
        self.result()?.capture()
    }

    pub(crate) fn change(&self) -> Option<&Change> {
        self.review_item()?.change.as_ref()
    }

    pub(crate) fn get_images(&self) -> Option<ItemImages<'_>> {
        ItemImages::from_review_item(self.review_item()?)
    }

    pub(crate) fn get_aria_files(&self) -> Option<AriaPair> {
        get_aria_pair(self.review_item()?)
    }

    pub(crate) fn is_decided(&self) -> bool {
        self.decision.is_some()
    }

    pub(crate) fn needs_decision(&self) -> bool {
        !self.is_decided() && !self.is_decision_pending && self.subject().is_some()
    }

    pub(crate) fn status(&self) -> ItemStatus {
        match self.decision {
            Some(Decision::Approved) => ItemStatus::Approved,
            Some(Decision::Rejected) => ItemStatus::Rejected,
            None => self.unreviewed_status(),
        }
    }

    /// The status, ignoring any decision.
    pub(crate) fn unreviewed_status(&self) -> ItemStatus {
        match &self.content {
            ItemContent::Pending => ItemStatus::Pending,
            ItemContent::Review(review_item) | ItemContent::Contract(review_item, _) => review_item.kind.into(),
            ItemContent::Problem(_) | ItemContent::BlockingError(_) => ItemStatus::Failed,
        }
    }

    /// The story name, the item's own name and the breakpoint. Those that do not apply are empty.
    pub(crate) fn get_names(&self) -> [String; 3] {
        match (&self.id, &self.content) {
            (ItemId::Action(case_id), _) => {
                let action = case_id.call_name();
                [case_id.story.to_string(), action, case_id.variant.to_string()]
            }
            (ItemId::UnusedBaseline(BaselineId { action, name }), _) => {
                [String::new(), action.to_string(), name.clone()]
            }
            (ItemId::Contract(name), _) => [String::new(), name.clone(), String::new()],
            (_, ItemContent::Problem(problem)) => {
                let file_name = problem.path.file_name().unwrap_or_default();
                [String::new(), file_name.to_string_lossy().into_owned(), String::new()]
            }
            (ItemId::Problem(_), _) => [String::new(), "cannot run".into(), String::new()],
        }
    }

    pub(crate) fn format_title(&self) -> String {
        self.get_names().into_iter().filter(|name| !name.is_empty()).collect::<Vec<_>>().join(" › ")
    }
}
