//! Builds a tree from a snapshot's flat node list, with absolute positions and resolved styles.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    ops::Range,
};

use crate::model::{PageNode, PageSnapshot, Region};

/// A node's index in its snapshot.
pub(crate) type NodeId = usize;

pub(crate) struct NodeTree<'a> {
    pub snapshot: &'a PageSnapshot,
    entries: Vec<NodeEntry>,
    /// The values of the inherited properties, grouped by node.
    inherited_values: Vec<&'a str>,
}

#[derive(Default)]
struct NodeEntry {
    parent: Option<NodeId>,
    children: Vec<NodeId>,
    /// One past the id of the node's last descendant.
    subtree_end: NodeId,
    /// In capture coordinates.
    position: (i64, i64),
    content_hash: u64,
}

impl<'a> NodeTree<'a> {
    pub(crate) fn new(snapshot: &'a PageSnapshot) -> Self {
        let mut tree = Self { snapshot, entries: Vec::new(), inherited_values: Vec::new() };
        let mut ancestors = Vec::<NodeId>::new();
        for (id, node) in snapshot.nodes.iter().enumerate() {
            ancestors.truncate(node.depth);
            let parent = ancestors.last().copied();
            ancestors.push(id);
            let (x, y) = parent.map_or((0, 0), |parent| tree.entries[parent].position);
            let position = (x + i64::from(node.bounds[0]), y + i64::from(node.bounds[1]));
            tree.entries.push(NodeEntry { parent, subtree_end: id + 1, position, ..NodeEntry::default() });
            if let Some(parent) = parent {
                tree.entries[parent].children.push(id);
            }
            for (property_index, property) in snapshot.inherited.iter().enumerate() {
                let parent_value =
                    parent.map(|parent| tree.inherited_values[parent * snapshot.inherited.len() + property_index]);
                tree.inherited_values.push(
                    tree.get_own_style(id, property).or(parent_value).unwrap_or(tree.get_default_style(property)),
                );
            }
        }
        for (id, node) in snapshot.nodes.iter().enumerate().rev() {
            let mut hasher = DefaultHasher::new();
            (&node.tag, &node.id, &node.class, &node.text, &node.label).hash(&mut hasher);
            tree.children(id).iter().for_each(|&child| tree.content_hash(child).hash(&mut hasher));
            tree.entries[id].content_hash = hasher.finish();
            tree.entries[id].subtree_end =
                tree.children(id).last().map_or(id + 1, |&last| tree.entries[last].subtree_end);
        }
        tree
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn node(&self, id: NodeId) -> &'a PageNode {
        &self.snapshot.nodes[id]
    }

    pub(crate) fn parent(&self, id: NodeId) -> Option<NodeId> {
        self.entries[id].parent
    }

    pub(crate) fn children(&self, id: NodeId) -> &[NodeId] {
        &self.entries[id].children
    }

    /// The ids of the node and all of its descendants.
    pub(crate) fn subtree(&self, id: NodeId) -> Range<NodeId> {
        id..self.entries[id].subtree_end
    }

    /// A hash that is equal for subtrees with the same markup and text, regardless of their styles.
    pub(crate) fn content_hash(&self, id: NodeId) -> u64 {
        self.entries[id].content_hash
    }

    pub(crate) fn is_pseudo(&self, id: NodeId) -> bool {
        self.node(id).tag.starts_with("::")
    }

    pub(crate) fn size(&self, id: NodeId) -> &'a [i32] {
        &self.node(id).bounds[2..]
    }

    /// The node's top left corner, in capture coordinates.
    pub(crate) fn position(&self, id: NodeId) -> (i64, i64) {
        self.entries[id].position
    }

    /// The node's box in capture coordinates, clipped at the top and left edges.
    pub(crate) fn region(&self, id: NodeId) -> Region {
        let ((left, top), [.., width, height]) = (self.entries[id].position, self.node(id).bounds);
        let clamp = |value: i64| value.clamp(0, u32::MAX.into()) as u32;
        let (x, y) = (clamp(left), clamp(top));
        let (right, bottom) = (clamp(left + i64::from(width)), clamp(top + i64::from(height)));
        Region { x, y, width: right.saturating_sub(x), height: bottom.saturating_sub(y) }
    }

    pub(crate) fn resolve_style(&self, id: NodeId, property: &str) -> &'a str {
        match self.snapshot.inherited.iter().position(|name| name == property) {
            Some(property_index) => self.inherited_styles(id)[property_index],
            None if property == "display" && self.node(id).hidden => "none",
            None => self.get_own_style(id, property).unwrap_or(self.get_default_style(property)),
        }
    }

    /// The node's values for the properties in [`PageSnapshot::inherited`].
    pub(crate) fn inherited_styles(&self, id: NodeId) -> &[&'a str] {
        let property_count = self.snapshot.inherited.len();
        &self.inherited_values[id * property_count..][..property_count]
    }

    /// Iterates over the non-empty texts of a subtree, in document order.
    pub(crate) fn iter_texts(&self, id: NodeId) -> impl Iterator<Item = &'a str> + use<'a> {
        self.snapshot.nodes[self.subtree(id)].iter().map(|node| node.text.as_str()).filter(|text| !text.is_empty())
    }

    fn get_own_style(&self, id: NodeId, property: &str) -> Option<&'a str> {
        self.snapshot.styles.get(&self.node(id).style)?.get(property).map(String::as_str)
    }

    fn get_default_style(&self, property: &str) -> &'a str {
        self.snapshot.default_values.get(property).map_or("", String::as_str)
    }
}
