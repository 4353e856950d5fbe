//! Finds the root edits between two pages. Elements that only moved or resized as a side effect are excluded.

use std::collections::{BTreeSet, HashMap};

use super::{
    matching::Matching,
    styles::{Delta, NodePair},
    tree::{NodeId, NodeTree},
};
use crate::model::Region;

/// The typical distance in pixels that a shadow, outline or glyph overflows its element's box.
const INK_OVERFLOW: u32 = 4;
const SHADOW_OVERFLOW: u32 = 64;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Change {
    /// Holds the subtree's content hash, so that equal subtrees are grouped into one edit.
    Added(u64),
    Removed(u64),
    Relocated(u64),
    /// Caused by `display` or `visibility`.
    Hidden(Delta),
    Shown(Delta),
    /// Text, or other recorded state such as a field's value.
    Content(Delta),
    Style(Delta),
}

impl Change {
    pub(crate) fn delta(&self) -> Option<&Delta> {
        match self {
            Self::Added(_) | Self::Removed(_) | Self::Relocated(_) => None,
            Self::Hidden(delta) | Self::Shown(delta) | Self::Content(delta) | Self::Style(delta) => Some(delta),
        }
    }

    pub(crate) fn property(&self) -> &str {
        match self {
            Self::Added(_) => "added",
            Self::Removed(_) => "removed",
            Self::Relocated(_) => "moved",
            Self::Hidden(delta) | Self::Shown(delta) | Self::Content(delta) | Self::Style(delta) => &delta.property,
        }
    }
}

/// One change, and every element that it applies to.
pub(crate) struct Edit {
    pub change: Change,
    /// The node ids on each page. One list is empty for an addition or a removal.
    pub old_ids: Vec<NodeId>,
    pub new_ids: Vec<NodeId>,
    /// The areas in which the edit is visible, on either page.
    pub areas: Vec<Region>,
    /// Whether it moved or resized anything.
    pub changes_layout: bool,
}

pub(crate) fn find_edits(old: &NodeTree, new: &NodeTree, matching: &Matching) -> Vec<Edit> {
    let mut collector = EditCollector { old, new, matching, edits: Vec::new(), edit_indices: HashMap::new() };
    for &id in matching.added.iter().filter(|&&id| !new.node(id).hidden) {
        collector.record_change(
            Change::Added(new.content_hash(id)),
            (None, Some(id)),
            get_subtree_regions(new, id),
            true,
        );
    }
    for &id in matching.removed.iter().filter(|&&id| !old.node(id).hidden) {
        collector.record_change(
            Change::Removed(old.content_hash(id)),
            (Some(id), None),
            get_subtree_regions(old, id),
            true,
        );
    }
    for &id in &matching.relocated {
        collector.record_change(
            Change::Relocated(new.content_hash(id)),
            (None, Some(id)),
            get_subtree_regions(new, id),
            true,
        );
    }
    for (new_id, old_id) in matching.new_to_old.iter().enumerate() {
        if let Some(old_id) = *old_id {
            collector.compare_nodes(old_id, new_id);
        }
    }
    collector.edits
}

struct EditCollector<'a> {
    old: &'a NodeTree<'a>,
    new: &'a NodeTree<'a>,
    matching: &'a Matching,
    edits: Vec<Edit>,
    edit_indices: HashMap<Change, usize>,
}

impl EditCollector<'_> {
    fn compare_nodes(&mut self, old_id: NodeId, new_id: NodeId) {
        let (old, new) = (self.old, self.new);
        let (before, after) = (old.node(old_id), new.node(new_id));
        let node_areas = vec![old.region(old_id).expand_by(INK_OVERFLOW), new.region(new_id).expand_by(INK_OVERFLOW)];
        let node_ids = (Some(old_id), Some(new_id));
        let is_resized = old.size(old_id) != new.size(new_id);
        let display_delta =
            || Delta::new("display", old.resolve_style(old_id, "display"), new.resolve_style(new_id, "display"));
        match (before.hidden, after.hidden) {
            (true, true) => return,
            (false, true) => {
                return self.record_change(
                    Change::Hidden(display_delta()),
                    node_ids,
                    get_subtree_regions(old, old_id),
                    true,
                );
            }
            (true, false) => {
                return self.record_change(
                    Change::Shown(display_delta()),
                    node_ids,
                    get_subtree_regions(new, new_id),
                    true,
                );
            }
            (false, false) => {}
        }
        if before.masked || after.masked {
            let format_size = |dimensions: &[i32]| format!("{}×{}", dimensions[0], dimensions[1]);
            let delta = match (before.masked, after.masked) {
                (true, true) if !is_resized => return,
                (true, true) => Delta::new("size", &format_size(old.size(old_id)), &format_size(new.size(new_id))),
                (was_masked, is_masked) => Delta::new("masked", &was_masked.to_string(), &is_masked.to_string()),
            };
            return self.record_change(Change::Content(delta), node_ids, node_areas, is_resized);
        }

        for delta in self.find_content_changes(old_id, new_id) {
            self.record_change(Change::Content(delta), node_ids, node_areas.clone(), is_resized);
        }
        for delta in (NodePair { old: (old, old_id), new: (new, new_id) }).find_own_changes() {
            let changes_layout = affects_layout(&delta.property) && self.has_nearby_layout_change(new_id);
            let areas = self.find_affected_areas(&delta, old_id, new_id);
            let change = match (delta.property.as_str(), delta.after.as_str()) {
                ("visibility", "visible") => Change::Shown(delta),
                ("visibility", _) => Change::Hidden(delta),
                _ => Change::Style(delta),
            };
            self.record_change(change, node_ids, areas, changes_layout);
        }
    }

    fn find_content_changes(&self, old_id: NodeId, new_id: NodeId) -> Vec<Delta> {
        let (before, after) = (self.old.node(old_id), self.new.node(new_id));
        let mut values = vec![("tag", before.tag.as_str(), after.tag.as_str())];
        // An invisible element's content is not recorded.
        if self.old.resolve_style(old_id, "visibility") == self.new.resolve_style(new_id, "visibility") {
            values.push(("text", &before.text, &after.text));
            let names: BTreeSet<_> = before.attributes.keys().chain(after.attributes.keys()).collect();
            values.extend(names.into_iter().map(|name| {
                let [old_value, new_value] =
                    [before, after].map(|node| node.attributes.get(name).map_or("", String::as_str));
                (name.as_str(), old_value, new_value)
            }));
        }
        values
            .into_iter()
            .filter(|(_, old_value, new_value)| old_value != new_value)
            .map(|(name, old_value, new_value)| Delta::new(name, old_value, new_value))
            .collect()
    }

    fn find_affected_areas(&self, delta: &Delta, old_id: NodeId, new_id: NodeId) -> Vec<Region> {
        let (old, new) = (self.old, self.new);
        let property = delta.property.as_str();
        if property == "visibility" || property == "opacity" {
            return [get_subtree_regions(old, old_id), get_subtree_regions(new, new_id)].concat();
        }
        if new.snapshot.inherited.iter().any(|name| name == property) {
            // The change is visible only in descendants that inherit the value and render content with it.
            let is_affected = |&id: &NodeId| {
                let node = new.node(id);
                let renders_content = !node.text.is_empty() || new.children(id).is_empty();
                let value = new.resolve_style(id, property);
                renders_content
                    && !node.hidden
                    && self.matching.new_to_old[id]
                        .is_some_and(|matched_id| old.resolve_style(matched_id, property) != value)
            };
            return new.subtree(new_id).filter(is_affected).map(|id| new.region(id).expand_by(INK_OVERFLOW)).collect();
        }
        // The background of `html` or `body` fills the viewport.
        let overflow = match property {
            _ if property.starts_with("background") && new.node(new_id).depth <= 1 => u32::MAX,
            "box-shadow" | "filter" | "outline" | "outline-offset" => SHADOW_OVERFLOW,
            _ => INK_OVERFLOW,
        };
        vec![old.region(old_id).expand_by(overflow), new.region(new_id).expand_by(overflow)]
    }

    /// Whether the bounds changed for the node, its parent, one of its children, or the node after its subtree.
    fn has_nearby_layout_change(&self, new_id: NodeId) -> bool {
        let next = Some(self.new.subtree(new_id).end).filter(|&next| next < self.new.len());
        let mut nearby_ids =
            self.new.children(new_id).iter().copied().chain([new_id]).chain(self.new.parent(new_id)).chain(next);
        nearby_ids.any(|id| {
            self.matching.new_to_old[id].is_some_and(|old_id| self.old.node(old_id).bounds != self.new.node(id).bounds)
        })
    }

    fn record_change(
        &mut self,
        change: Change,
        (old_id, new_id): (Option<NodeId>, Option<NodeId>),
        areas: Vec<Region>,
        changes_layout: bool,
    ) {
        let edit_index = *self.edit_indices.entry(change.clone()).or_insert_with(|| {
            self.edits.push(Edit {
                change,
                old_ids: Vec::new(),
                new_ids: Vec::new(),
                areas: Vec::new(),
                changes_layout: false,
            });
            self.edits.len() - 1
        });
        let edit = &mut self.edits[edit_index];
        edit.old_ids.extend(old_id);
        edit.new_ids.extend(new_id);
        edit.areas.extend(areas);
        edit.changes_layout |= changes_layout;
    }
}

/// Returns the regions that cover a subtree. Positioned descendants may be far outside their parent.
fn get_subtree_regions(tree: &NodeTree, root_id: NodeId) -> Vec<Region> {
    let root_region = tree.region(root_id);
    let overflowing =
        tree.subtree(root_id).map(|id| tree.region(id)).filter(|&region| root_region.union(region) != root_region);
    [root_region].into_iter().chain(overflowing).map(|region| region.expand_by(INK_OVERFLOW)).collect()
}

fn affects_layout(property: &str) -> bool {
    const PAINT_ONLY_KEYWORDS: [&str; 12] = [
        "color",
        "background",
        "shadow",
        "radius",
        "opacity",
        "outline",
        "filter",
        "decoration",
        "fill",
        "stroke",
        "visibility",
        "z-index",
    ];
    !PAINT_ONLY_KEYWORDS.iter().any(|keyword| property.contains(keyword))
}
