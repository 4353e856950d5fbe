//! The list's rows, options and selection. The selection stays on the same item when the rows change.

use std::cmp::Reverse;

use crate::workstation::{
    input::TextEdit,
    model::{Catalog, Entry, Filter, Item, ItemId, ItemStatus, ListOptions, Listing, Row, Selection},
};

/// The number of rows kept visible above and below the selected row.
const SCROLL_MARGIN: usize = 2;
const MAX_QUERY_CHARS: usize = 200;

pub(crate) struct ListState {
    options: ListOptions,
    listing: Listing,
    /// Whether `listing` must be rebuilt from the catalog.
    is_stale: bool,
    selection: Option<Selection>,
    /// The index of the selected row.
    selected_index: usize,
    /// The index of the first visible row.
    scroll_offset: usize,
    /// Whether the selection moves to undecided items as they arrive.
    is_auto_selecting: bool,
    /// True until the first input. Meanwhile, the selection stays on the first undecided item in list order.
    is_initial_selection: bool,
}

impl ListState {
    pub(crate) fn new() -> Self {
        Self {
            options: ListOptions::default(),
            listing: Listing::default(),
            is_stale: true,
            selection: None,
            selected_index: 0,
            scroll_offset: 0,
            is_auto_selecting: true,
            is_initial_selection: true,
        }
    }

    pub(crate) fn options(&self) -> &ListOptions {
        &self.options
    }

    pub(crate) fn listing(&self) -> &Listing {
        &self.listing
    }

    pub(crate) fn selected_index(&self) -> usize {
        self.selected_index
    }

    pub(crate) fn scroll_offset(&self) -> usize {
        self.scroll_offset
    }

    pub(crate) fn is_auto_selecting(&self) -> bool {
        self.is_auto_selecting
    }

    pub(crate) fn selected_row(&self) -> Option<Row> {
        self.listing.rows.get(self.selected_index).copied()
    }

    /// The ID of the selected item, or of the one displayed for the selected heading.
    pub(crate) fn displayed_id(&self) -> Option<&ItemId> {
        Some(&self.listing.get_displayed_entry(self.selected_row()?).id)
    }

    pub(crate) fn get_displayed_item<'a>(&self, catalog: &'a Catalog) -> Option<&'a Item> {
        catalog.get_item(self.displayed_id()?)
    }

    /// The next undecided item, then the items of the two adjacent rows.
    pub(crate) fn iter_likely_next_ids(&self) -> impl Iterator<Item = &ItemId> {
        let adjacent_indices = [self.selected_index + 1, self.selected_index.wrapping_sub(1)];
        let adjacent_rows = adjacent_indices.into_iter().filter_map(|index| self.listing.rows.get(index));
        let adjacent_ids = adjacent_rows.map(|row| &self.listing.get_displayed_entry(*row).id);
        self.iter_undecided_ids().next().into_iter().chain(adjacent_ids)
    }

    /// Makes the next [`Self::refresh_listing`] rebuild the rows. Must be called after the catalog changes.
    pub(crate) fn mark_stale(&mut self) {
        self.is_stale = true;
    }

    pub(crate) fn enable_auto_select(&mut self) {
        self.is_auto_selecting = true;
    }

    pub(crate) fn end_initial_selection(&mut self) {
        self.is_initial_selection = false;
    }

    /// Rebuilds the rows if they are stale, and then applies auto-selection.
    pub(crate) fn refresh_listing(&mut self, catalog: &Catalog) {
        if !std::mem::take(&mut self.is_stale) {
            return;
        }
        self.rebuild_listing(catalog);
        if self.is_auto_selecting
            && let Some(id) = self.find_higher_priority_item()
        {
            self.selection = Some(Selection::Item(id));
            self.rebuild_listing(catalog);
        }
    }

    /// Scrolls by the minimum that shows the selected row, and a margin around it, in `visible_row_count` rows.
    pub(crate) fn scroll_to_selection(&mut self, visible_row_count: usize) {
        let height = visible_row_count.max(1);
        let margin = SCROLL_MARGIN.min((height - 1) / 2);
        self.scroll_offset = self
            .scroll_offset
            .min(self.selected_index.saturating_sub(margin))
            .max((self.selected_index + margin + 1).saturating_sub(height))
            .min(self.listing.rows.len().saturating_sub(height));
    }

    pub(crate) fn select_item(&mut self, id: ItemId) {
        self.set_selection(Selection::Item(id));
    }

    pub(crate) fn move_selection(&mut self, row_delta: isize) {
        self.select_row(self.selected_index.saturating_add_signed(row_delta));
    }

    /// Selects the next or the previous undecided item. Returns false if there is none.
    pub(crate) fn select_undecided(&mut self, forward: bool) -> bool {
        let id = if forward { self.iter_undecided_ids().next() } else { self.iter_undecided_ids().next_back() };
        id.cloned().map(|id| self.select_item(id)).is_some()
    }

    /// Selects the next item that is still undecided in `catalog` or, if there is none, the next one that arrives.
    pub(crate) fn advance_selection(&mut self, catalog: &Catalog) {
        let next_id = self.iter_undecided_ids().find(|id| catalog.get_item(id).is_some_and(Item::needs_decision));
        match next_id.cloned() {
            Some(id) => self.select_item(id),
            None => self.enable_auto_select(),
        }
    }

    /// Selects the row at `visible_index` from the top of the list, or toggles it if it is the selected heading.
    pub(crate) fn click_row(&mut self, visible_index: usize) {
        let row_index = self.scroll_offset + visible_index;
        match self.listing.rows.get(row_index) {
            Some(row) if row.entry_index.is_none() && row_index == self.selected_index => self.toggle_branch(),
            Some(_) => self.select_row(row_index),
            None => {}
        }
    }

    /// Expands or collapses the branch of the selected row, and selects its heading.
    pub(crate) fn toggle_branch(&mut self) {
        let Some(row) = self.selected_row() else { return };
        let branch = &self.listing.branches[row.branch_index];
        self.options.expansion_overrides.insert(branch.heading.clone(), !branch.is_expanded);
        self.set_selection(Selection::Heading(branch.heading.clone()));
    }

    pub(crate) fn edit_query(&mut self, catalog: &Catalog, edit: TextEdit) {
        edit.apply_to(&mut self.options.filter.query, MAX_QUERY_CHARS);
        self.apply_options(catalog);
    }

    pub(crate) fn clear_filter(&mut self, catalog: &Catalog) {
        if self.options.filter.is_active() {
            self.options.filter = Filter::default();
            self.apply_options(catalog);
        }
    }

    /// Switches to the next status filter that matches at least one item.
    pub(crate) fn cycle_status_filter(&mut self, catalog: &Catalog) {
        let mut filters = self.options.filter.status.iter_following();
        let next_filter = filters.find(|filter| catalog.items().any(|item| filter.matches_item(item)));
        self.options.filter.status = next_filter.unwrap_or_default();
        self.apply_options(catalog);
    }

    pub(crate) fn toggle_grouping(&mut self, catalog: &Catalog) {
        self.options.group_by_change = !self.options.group_by_change;
        self.apply_options(catalog);
        if self.options.group_by_change {
            self.select_row(0);
        }
    }

    /// The undecided items after the selected row, wrapping around at the end.
    fn iter_undecided_ids(&self) -> impl DoubleEndedIterator<Item = &ItemId> {
        let entries = self.selected_row().into_iter().flat_map(|row| self.listing.iter_entries_after(row));
        entries.filter(|entry| entry.needs_decision).map(|entry| &entry.id)
    }

    fn set_selection(&mut self, selection: Selection) {
        (self.selection, self.is_stale, self.is_auto_selecting) = (Some(selection), true, false);
    }

    fn select_row(&mut self, row_index: usize) {
        self.selected_index = row_index.min(self.listing.rows.len().saturating_sub(1));
        self.selection = self.selected_row().map(|row| self.listing.get_selection(row));
        self.is_auto_selecting = false;
    }

    fn find_selection_index(&self) -> Option<usize> {
        self.listing.find_row_index(self.selection.as_ref()?)
    }

    fn rebuild_listing(&mut self, catalog: &Catalog) {
        self.listing = Listing::new(catalog, &self.options, self.selection.as_ref());
        let row_index = self.find_selection_index().unwrap_or(self.selected_index);
        self.selected_index = row_index.min(self.listing.rows.len().saturating_sub(1));
        self.selection = self.selected_row().map(|row| self.listing.get_selection(row)).or(self.selection.take());
    }

    /// The first undecided item, or else the first failed one, unless the selected item has at least that priority.
    fn find_higher_priority_item(&self) -> Option<ItemId> {
        let get_priority = |entry: &Entry| (entry.needs_decision, entry.status == ItemStatus::Failed);
        let selected_priority =
            self.selected_row().and_then(|row| row.entry_index).map(|index| get_priority(&self.listing.entries[index]));
        let first = self.listing.entries.iter().min_by_key(|entry| Reverse(get_priority(entry)))?;
        let should_select = self.is_initial_selection && first.needs_decision
            || get_priority(first) > selected_priority.unwrap_or_default();
        should_select.then(|| first.id.clone())
    }

    /// Rebuilds the rows after `options` has changed. A search selects its best match. Otherwise the displayed item
    /// stays selected if it is still listed.
    fn apply_options(&mut self, catalog: &Catalog) {
        let retained_id = self.displayed_id().filter(|_| !self.options.filter.is_searching()).cloned();
        self.options.expansion_overrides.clear();
        self.listing = Listing::new(catalog, &self.options, None);
        let retained_entry = retained_id.and_then(|id| self.listing.entries.iter().find(|entry| entry.id == id));
        if let Some(entry) = retained_entry.or_else(|| self.listing.find_best_match()) {
            self.selection = Some(Selection::Item(entry.id.clone()));
        }
        // Searching is expensive, so rebuild again only if the match is in a collapsed branch.
        let row_index = self.find_selection_index();
        (self.selected_index, self.is_stale, self.is_auto_selecting) =
            (row_index.unwrap_or(0), row_index.is_none(), false);
    }
}
