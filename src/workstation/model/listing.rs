//! Builds the list's rows: the catalog's items, filtered, grouped by story or by change, and collapsed.

use std::{cmp::Reverse, collections::HashMap, ops::Range};

use super::{
    catalog::Catalog,
    filter::Filter,
    item::{Item, ItemId, ItemStatus, Section},
    signature::ChangeSignature,
};
use crate::model::Fingerprint;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Heading {
    Section(Section),
    /// The captures with the same change signature.
    Group(Fingerprint),
    /// The items that can be decided and are in no group.
    Ungrouped,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Selection {
    Heading(Heading),
    Item(ItemId),
}

/// An item that passed the filter.
#[derive(Debug)]
pub(crate) struct Entry {
    pub id: ItemId,
    pub status: ItemStatus,
    pub needs_decision: bool,
    score: (i64, isize),
}

#[derive(Debug)]
pub(crate) struct Branch {
    pub heading: Heading,
    pub entry_range: Range<usize>,
    pub is_expanded: bool,
}

/// The heading of a branch or, if `entry_index` is set, one of its items.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Row {
    pub branch_index: usize,
    pub entry_index: Option<usize>,
}

/// The user's filter, grouping and expansion settings.
#[derive(Default)]
pub(crate) struct ListOptions {
    pub filter: Filter,
    pub group_by_change: bool,
    /// The branches that the user expanded (`true`) or collapsed (`false`).
    pub expansion_overrides: HashMap<Heading, bool>,
}

#[derive(Debug, Default)]
pub(crate) struct Listing {
    pub entries: Vec<Entry>,
    pub branches: Vec<Branch>,
    pub rows: Vec<Row>,
}

impl Listing {
    pub(crate) fn new(catalog: &Catalog, options: &ListOptions, selection: Option<&Selection>) -> Self {
        let branches =
            if options.group_by_change { group_items_by_change(catalog) } else { group_items_by_section(catalog) };
        let build_listing = |is_title_fuzzy| {
            let mut listing = Self::default();
            for (heading, items) in &branches {
                let entries = items.iter().filter_map(|item| {
                    let title = catalog.get_story(&item.id).map_or("", |story| &story.title);
                    let score = options.filter.score_item(item, title, is_title_fuzzy)?;
                    Some(Entry {
                        id: item.id.clone(),
                        status: item.status(),
                        needs_decision: item.needs_decision(),
                        score,
                    })
                });
                listing.add_branch(heading, entries, options, selection);
            }
            listing
        };
        let strict_listing = build_listing(false);
        if strict_listing.entries.is_empty() && options.filter.is_searching() {
            build_listing(true)
        } else {
            strict_listing
        }
    }

    fn add_branch(
        &mut self,
        heading: &Heading,
        entries: impl Iterator<Item = Entry>,
        options: &ListOptions,
        selection: Option<&Selection>,
    ) {
        let start = self.entries.len();
        self.entries.extend(entries);
        let (entry_range, branch_index) = (start..self.entries.len(), self.branches.len());
        if entry_range.is_empty() {
            return;
        }
        let added = &self.entries[start..];
        let contains_selection =
            added.iter().any(|entry| matches!(selection, Some(Selection::Item(id)) if *id == entry.id));
        let is_relevant = options.filter.is_active() || added.iter().any(|entry| entry.status > ItemStatus::Pending);
        let is_expanded_by_default = is_relevant && !matches!(heading, Heading::Group(_));
        let is_expanded =
            contains_selection || options.expansion_overrides.get(heading).copied().unwrap_or(is_expanded_by_default);
        self.rows.push(Row { branch_index, entry_index: None });
        self.rows.extend(
            entry_range
                .clone()
                .filter(|_| is_expanded)
                .map(|entry_index| Row { branch_index, entry_index: Some(entry_index) }),
        );
        self.branches.push(Branch { heading: heading.clone(), entry_range, is_expanded });
    }

    pub(crate) fn get_selection(&self, row: Row) -> Selection {
        match row.entry_index {
            Some(entry_index) => Selection::Item(self.entries[entry_index].id.clone()),
            None => Selection::Heading(self.branches[row.branch_index].heading.clone()),
        }
    }

    pub(crate) fn find_row_index(&self, selection: &Selection) -> Option<usize> {
        self.rows.iter().position(|row| match (selection, row.entry_index) {
            (Selection::Item(id), Some(entry_index)) => self.entries[entry_index].id == *id,
            (Selection::Heading(heading), None) => self.branches[row.branch_index].heading == *heading,
            _ => false,
        })
    }

    pub(crate) fn get_branch_entries(&self, branch_index: usize) -> &[Entry] {
        &self.entries[self.branches[branch_index].entry_range.clone()]
    }

    /// The entry displayed for `row`. For a heading, it is the branch's entry with the highest priority.
    pub(crate) fn get_displayed_entry(&self, row: Row) -> &Entry {
        let entries = self.get_branch_entries(row.branch_index);
        let highest_priority =
            || entries.iter().min_by_key(|entry| Reverse((entry.needs_decision, entry.status))).unwrap_or(&entries[0]);
        row.entry_index.map_or_else(highest_priority, |entry_index| &self.entries[entry_index])
    }

    /// The entries after `row`, wrapping around at the end. Excludes the entry of `row` itself.
    pub(crate) fn iter_entries_after(&self, row: Row) -> impl DoubleEndedIterator<Item = &Entry> {
        let start = self.branches[row.branch_index].entry_range.start;
        let (before_end, after_start) =
            row.entry_index.map_or((start, start), |entry_index| (entry_index, entry_index + 1));
        self.entries[after_start..].iter().chain(&self.entries[..before_end])
    }

    /// The best match that needs a decision, or else the best match.
    pub(crate) fn find_best_match(&self) -> Option<&Entry> {
        self.entries
            .iter()
            .min_by_key(|entry| Reverse((entry.needs_decision, entry.score, entry.status == ItemStatus::Failed)))
    }
}

fn group_items_by_section(catalog: &Catalog) -> Vec<(Heading, Vec<&Item>)> {
    catalog.sections().map(|(section, items)| (Heading::Section(section.clone()), items.iter().collect())).collect()
}

/// Sorts the largest group first.
fn group_items_by_change(catalog: &Catalog) -> Vec<(Heading, Vec<&Item>)> {
    let mut groups: HashMap<Fingerprint, Vec<&Item>> = HashMap::new();
    for item in catalog.items() {
        if let ChangeSignature::Known(signature) = item.signature {
            groups.entry(signature).or_default().push(item);
        }
    }
    groups.retain(|_, items| items.len() > 1);
    let is_grouped =
        |item: &Item| matches!(item.signature, ChangeSignature::Known(signature) if groups.contains_key(&signature));
    let ungrouped = catalog.items().filter(|item| item.subject().is_some() && !is_grouped(item)).collect();
    let mut branches: Vec<_> =
        groups.into_iter().map(|(signature, items)| (Heading::Group(signature), items)).collect();
    branches.sort_by_cached_key(|(_, items)| (Reverse(items.len()), items[0].get_names()));
    branches.push((Heading::Ungrouped, ungrouped));
    branches
}
