//! Matches each element of the old page to its counterpart in the new page.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::tree::{NodeId, NodeTree};

/// Above this many candidate pairs, differing siblings are matched by position instead of by similarity.
const MAX_SCORED_PAIRS: usize = 40_000;
/// Only thousands of reordered siblings reach this timeout. Matching is then less accurate.
const MATCH_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) struct Matching {
    /// The matching old node, indexed by new node.
    pub new_to_old: Vec<Option<NodeId>>,
    /// The matching new node, indexed by old node.
    pub old_to_new: Vec<Option<NodeId>>,
    /// The roots of subtrees that exist on only one page.
    pub added: Vec<NodeId>,
    pub removed: Vec<NodeId>,
    /// New nodes that have a different position in the old tree.
    pub relocated: Vec<NodeId>,
}

pub(crate) fn match_nodes(old: &NodeTree, new: &NodeTree) -> Matching {
    let matching = Matching {
        new_to_old: vec![None; new.len()],
        old_to_new: vec![None; old.len()],
        added: Vec::new(),
        removed: Vec::new(),
        relocated: Vec::new(),
    };
    let mut matcher = NodeMatcher { old, new, matching, deadline: Instant::now() + MATCH_TIMEOUT };
    if old.len() > 0 && new.len() > 0 {
        matcher.match_subtrees(0, 0);
        matcher.match_relocated_nodes();
    }
    matcher.matching
}

struct NodeMatcher<'a> {
    old: &'a NodeTree<'a>,
    new: &'a NodeTree<'a>,
    matching: Matching,
    deadline: Instant,
}

impl NodeMatcher<'_> {
    fn match_subtrees(&mut self, old_id: NodeId, new_id: NodeId) {
        let mut stack = vec![(old_id, new_id)];
        while let Some((old_id, new_id)) = stack.pop() {
            (self.matching.old_to_new[old_id], self.matching.new_to_old[new_id]) = (Some(new_id), Some(old_id));
            let (old_node, new_node) = (self.old.node(old_id), self.new.node(new_id));
            if old_node.hidden || new_node.hidden || old_node.masked || new_node.masked {
                continue;
            }
            let (old_ids, new_ids) = (self.old.children(old_id), self.new.children(new_id));
            let pairs = self.match_siblings(old_ids, new_ids);
            let reversed: Vec<_> = pairs.iter().map(|&(old_id, new_id)| (new_id, old_id)).collect();
            self.matching.removed.extend(find_unmatched_children((self.old, old_id), (self.new, new_id), &pairs));
            self.matching.added.extend(find_unmatched_children((self.new, new_id), (self.old, old_id), &reversed));
            stack.extend(pairs);
        }
    }

    /// Matches siblings with equal content first, then the remaining ones by similarity.
    fn match_siblings(&self, old_ids: &[NodeId], new_ids: &[NodeId]) -> Vec<(NodeId, NodeId)> {
        let collect_hashes =
            |tree: &NodeTree, ids: &[NodeId]| ids.iter().map(|&id| tree.content_hash(id)).collect::<Vec<_>>();
        let (old_hashes, new_hashes) = (collect_hashes(self.old, old_ids), collect_hashes(self.new, new_ids));
        let diff_ops = capture_diff_slices_deadline(Algorithm::Myers, &old_hashes, &new_hashes, Some(self.deadline));
        // A sibling that occurs elsewhere in the other list has moved, and is not an edit of its neighbor.
        let (mut removed_hashes, mut added_hashes) = (HashSet::<u64>::new(), HashSet::<u64>::new());
        for diff_op in diff_ops.iter().filter(|diff_op| diff_op.tag() != DiffTag::Equal) {
            removed_hashes.extend(&old_hashes[diff_op.old_range()]);
            added_hashes.extend(&new_hashes[diff_op.new_range()]);
        }
        let match_diff_op = |diff_op: &similar::DiffOp| {
            let (old_ids, new_ids) =
                (old_ids[diff_op.old_range()].iter().copied(), new_ids[diff_op.new_range()].iter().copied());
            if diff_op.tag() == DiffTag::Equal {
                return old_ids.zip(new_ids).collect();
            }
            let old_ids: Vec<_> = old_ids.filter(|&id| !added_hashes.contains(&self.old.content_hash(id))).collect();
            let new_ids: Vec<_> = new_ids.filter(|&id| !removed_hashes.contains(&self.new.content_hash(id))).collect();
            self.match_by_similarity(&old_ids, &new_ids)
        };
        diff_ops.iter().flat_map(match_diff_op).collect()
    }

    /// Returns the order-preserving pairs with the maximum total similarity.
    fn match_by_similarity(&self, old_ids: &[NodeId], new_ids: &[NodeId]) -> Vec<(NodeId, NodeId)> {
        if old_ids.len() * new_ids.len() > MAX_SCORED_PAIRS {
            let pairs = old_ids.iter().copied().zip(new_ids.iter().copied());
            return pairs.filter(|&(old_id, new_id)| self.score_similarity(old_id, new_id) > 0).collect();
        }
        let mut score_table = vec![vec![0; new_ids.len() + 1]; old_ids.len() + 1];
        for i in (0..old_ids.len()).rev() {
            for j in (0..new_ids.len()).rev() {
                score_table[i][j] = (score_table[i + 1][j + 1] + self.score_similarity(old_ids[i], new_ids[j]))
                    .max(score_table[i + 1][j])
                    .max(score_table[i][j + 1]);
            }
        }
        let (mut i, mut j, mut pairs) = (0, 0, Vec::new());
        while score_table[i][j] > 0 {
            let similarity = self.score_similarity(old_ids[i], new_ids[j]);
            if similarity > 0 && score_table[i][j] == score_table[i + 1][j + 1] + similarity {
                pairs.push((old_ids[i], new_ids[j]));
                (i, j) = (i + 1, j + 1);
            } else if score_table[i][j] == score_table[i + 1][j] {
                i += 1;
            } else {
                j += 1;
            }
        }
        pairs
    }

    /// Returns 0 if the two nodes cannot be the same element.
    fn score_similarity(&self, old_id: NodeId, new_id: NodeId) -> usize {
        const TEXT_SAMPLE_SIZE: usize = 12;
        let (old_node, new_node) = (self.old.node(old_id), self.new.node(new_id));
        let text_score = score_overlap(
            self.old.iter_texts(old_id).take(TEXT_SAMPLE_SIZE).collect(),
            self.new.iter_texts(new_id).take(TEXT_SAMPLE_SIZE).collect(),
        );
        if old_node.tag != new_node.tag {
            return usize::from(!old_node.text.is_empty() && old_node.text == new_node.text);
        }
        let class_score =
            score_overlap(old_node.class.split_whitespace().collect(), new_node.class.split_whitespace().collect());
        let has_same_id = !old_node.id.is_empty() && old_node.id == new_node.id;
        let has_same_child_count = self.old.children(old_id).len() == self.new.children(new_id).len();
        let equalities = [
            old_node.style == new_node.style,
            old_node.class == new_node.class,
            old_node.bounds == new_node.bounds,
            has_same_child_count,
        ];
        2 + 2 * text_score
            + class_score
            + 20 * usize::from(has_same_id)
            + equalities.into_iter().filter(|&is_equal| is_equal).count()
    }

    /// Matches removed nodes with added nodes that have equal content: they were reordered, wrapped
    /// or unwrapped.
    fn match_relocated_nodes(&mut self) {
        let mut added_by_hash = HashMap::<u64, Vec<NodeId>>::new();
        for id in self.matching.added.iter().flat_map(|&root_id| self.new.subtree(root_id)).rev() {
            added_by_hash.entry(self.new.content_hash(id)).or_default().push(id);
        }
        let (added, removed): (HashSet<NodeId>, _) =
            (self.matching.added.iter().copied().collect(), self.matching.removed.clone());
        for root_id in removed {
            let mut old_id = root_id;
            while self.old.subtree(root_id).contains(&old_id) {
                // Unrelated subtrees often share small fragments, so one of the two nodes must be a subtree root.
                let can_match = |&new_id: &NodeId| {
                    self.matching.new_to_old[new_id].is_none() && (old_id == root_id || added.contains(&new_id))
                };
                let candidates = added_by_hash.get_mut(&self.old.content_hash(old_id));
                let Some(new_id) =
                    candidates.and_then(|candidates| Some(candidates.remove(candidates.iter().rposition(can_match)?)))
                else {
                    old_id += 1;
                    continue;
                };
                self.match_subtrees(old_id, new_id);
                if old_id == root_id && added.contains(&new_id) {
                    self.matching.relocated.push(new_id);
                }
                old_id = self.old.subtree(old_id).end;
            }
        }
        let Matching { new_to_old, old_to_new, added, removed, .. } = &mut self.matching;
        added.retain(|&new_id| new_to_old[new_id].is_none());
        removed.retain(|&old_id| old_to_new[old_id].is_none());
    }
}

/// Returns the children of `parent` that are not in `pairs`. Excludes those that the other snapshot would have
/// omitted: shifted by the same distance as their neighbor, they would be outside its recorded area.
fn find_unmatched_children(
    (tree, parent): (&NodeTree, NodeId),
    (other_tree, other_parent): (&NodeTree, NodeId),
    pairs: &[(NodeId, NodeId)],
) -> Vec<NodeId> {
    /// In pixels. Allows for rounded bounds and collapsed margins.
    const POSITION_TOLERANCE: i64 = 32;
    let is_missing = |&id: &NodeId| {
        let Err(insertion_index) = pairs.binary_search_by_key(&id, |pair| pair.0) else { return false };
        let (neighbor, other_neighbor) =
            pairs.get(insertion_index.saturating_sub(1)).copied().unwrap_or((parent, other_parent));
        let ((x, y), neighbor_position, other_position) =
            (tree.position(id), tree.position(neighbor), other_tree.position(other_neighbor));
        let height_delta = if insertion_index > 0 {
            i64::from(other_tree.size(other_neighbor)[1]) - i64::from(tree.size(neighbor)[1])
        } else {
            0
        };
        let (x, y, size) = (
            x + other_position.0 - neighbor_position.0,
            y + other_position.1 - neighbor_position.1 + height_delta,
            tree.size(id),
        );
        let [left, top, right, bottom] = other_tree.snapshot.recorded_area;
        let overlaps_range = |start: i64, length: i32, min, max| {
            start + i64::from(length) - POSITION_TOLERANCE > min && start + POSITION_TOLERANCE < max
        };
        !other_tree.node(other_parent).is_truncated
            || (overlaps_range(x, size[0], left, right) && overlaps_range(y, size[1], top, bottom))
    };
    tree.children(parent).iter().copied().filter(is_missing).collect()
}

/// Scores the overlap of two lists, from 0 to 10.
fn score_overlap(a: Vec<&str>, b: Vec<&str>) -> usize {
    (10 * a.iter().filter(|item| b.contains(item)).count()).checked_div(a.len().max(b.len())).unwrap_or(0)
}
