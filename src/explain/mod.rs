//! Diffs two page snapshots to find the root causes of a visual change, excluding their side effects.

mod aria;
mod describe;
mod edits;
mod matching;
mod ranking;
mod styles;
mod tree;

use std::collections::BTreeMap;

pub(crate) use self::aria::diff_aria_snapshots;
use self::{
    edits::Change,
    ranking::RankedEdit,
    styles::Delta,
    tree::{NodeId, NodeTree},
};
use crate::{
    diagnostics::sanitize_line,
    model::{Cause, Difference, PageSnapshot, Region, StyleQuery, StyleSource},
};

const MAX_CAUSES: usize = 20;
/// A longer selector is less informative than a class name.
const MAX_SELECTOR_LENGTH: usize = 48;

/// A cause whose stylesheet location must still be resolved in the live page.
#[derive(Debug)]
pub(crate) struct UnresolvedCause {
    cause: Cause,
    pub style_query: Option<StyleQuery>,
    /// Whether the element's name is a selector inferred from the snapshot.
    is_selector_inferred: bool,
}

impl UnresolvedCause {
    /// Returns the cause, updated with `source`, the result of [`Self::style_query`], if there is one.
    pub(crate) fn into_cause(self, source: Option<StyleSource>) -> Cause {
        let Self { mut cause, is_selector_inferred, .. } = self;
        let Some(StyleSource { selector, location }) = source else { return cause };
        // The matched rule's selector is the same on every page, so captures can be grouped by it.
        let is_distinctive =
            selector.contains(['.', '#']) && !selector.contains(":nth-") && selector.len() <= MAX_SELECTOR_LENGTH;
        if let Some(element) = cause.element.as_mut().filter(|_| is_selector_inferred && is_distinctive) {
            let selector = sanitize_line(&selector);
            cause.message = cause.message.replacen(element.as_str(), &selector, 1);
            *element = selector;
        }
        Cause { source: location.as_deref().map(sanitize_line), ..cause }
    }
}

/// Returns the edits that caused `difference`, most likely first.
pub(crate) fn find_causes(
    before: &PageSnapshot,
    after: &PageSnapshot,
    difference: &Difference,
) -> Vec<UnresolvedCause> {
    let (old, new) = (NodeTree::new(before), NodeTree::new(after));
    let edits = edits::find_edits(&old, &new, &matching::match_nodes(&old, &new));
    let ranked_edits = ranking::rank_edits(edits, difference);
    let unexplained_regions = ranking::find_unexplained_regions(&ranked_edits, difference);
    let explained = ranked_edits.into_iter().map(|ranked_edit| describe_edit(ranked_edit, &old, &new));
    explained.chain(describe_unexplained_regions(&new, &unexplained_regions, difference)).take(MAX_CAUSES).collect()
}

fn describe_edit(
    RankedEdit { edit, region_indices, .. }: RankedEdit,
    old: &NodeTree,
    new: &NodeTree,
) -> UnresolvedCause {
    let describe_subtrees = |tree, ids: &[NodeId]| match ids {
        [id] => describe::describe_with_content(tree, *id),
        multiple_ids => describe::name_elements(tree, multiple_ids).text,
    };
    let mut is_selector_inferred = false;
    let (verb, element) = match &edit.change {
        Change::Added(_) => ("added ", describe::describe_with_content(new, edit.new_ids[0])),
        Change::Removed(_) => ("removed ", describe::describe_with_content(old, edit.old_ids[0])),
        Change::Relocated(_) => ("moved ", describe::describe_with_content(new, edit.new_ids[0])),
        Change::Hidden(_) => ("hidden ", describe_subtrees(old, &edit.old_ids)),
        Change::Shown(_) => ("shown ", describe_subtrees(new, &edit.new_ids)),
        Change::Content(delta) if delta.property == "text" => {
            ("", describe::describe_without_text(new, edit.new_ids[0]))
        }
        Change::Content(_) | Change::Style(_) => {
            let name = describe::name_elements(new, &edit.new_ids);
            is_selector_inferred = !name.has_quoted_text;
            ("", name.text)
        }
    };
    let delta = edit.change.delta();
    let detail = delta.map_or_else(String::new, |Delta { property, before, after }| {
        let [before, after] = describe::format_values(before, after);
        format!(": {property} {before} → {after}")
    });
    let cause = Cause {
        message: sanitize_line(&format!("{verb}{element}{detail}")),
        element: Some(sanitize_line(&element)),
        property: Some(sanitize_line(edit.change.property())),
        before: delta.map(|delta| sanitize_line(&delta.before)),
        after: delta.map(|delta| sanitize_line(&delta.after)),
        source: None,
        regions: region_indices,
    };
    let is_style_change = matches!(edit.change, Change::Style(_) | Change::Hidden(_) | Change::Shown(_));
    let style_query = is_style_change.then(|| build_style_query(edit.new_ids[0], edit.change.property(), old, new));
    UnresolvedCause { cause, style_query, is_selector_inferred }
}

fn build_style_query(node_id: NodeId, property: &str, old: &NodeTree, new: &NodeTree) -> StyleQuery {
    let changed_variables =
        new.snapshot.variables.iter().filter(|&(name, value)| old.snapshot.variables.get(name) != Some(value));
    StyleQuery {
        node_index: node_id,
        pseudo_element: new.is_pseudo(node_id).then(|| new.node(node_id).tag.clone()),
        property: property.into(),
        variables: changed_variables.map(|(name, _)| name.clone()).collect(),
    }
}

/// Reports the elements under regions that no edit explains: a canvas, an iframe, a new image at an
/// unchanged URL, or a style that snapshots do not record.
fn describe_unexplained_regions(
    tree: &NodeTree,
    region_indices: &[usize],
    difference: &Difference,
) -> impl Iterator<Item = UnresolvedCause> {
    let mut regions_by_element = BTreeMap::<NodeId, Vec<usize>>::new();
    for &region_index in region_indices {
        if let Some(id) = find_smallest_container(tree, difference.regions[region_index]) {
            regions_by_element.entry(id).or_default().push(region_index);
        }
    }
    regions_by_element.into_iter().map(|(id, region_indices)| {
        let element = sanitize_line(&describe::name_element(tree, id).text);
        let message = format!("{element}: drawn differently");
        let cause = Cause { message, element: Some(element), regions: region_indices, ..Cause::default() };
        UnresolvedCause { cause, style_query: None, is_selector_inferred: false }
    })
}

fn find_smallest_container(tree: &NodeTree, region: Region) -> Option<NodeId> {
    let contains_region = |&id: &NodeId| tree.region(id).expand_by(2).intersection(region) == Some(region);
    let visible_ids = (0..tree.len()).rev().filter(|&id| !tree.node(id).hidden && !tree.is_pseudo(id));
    visible_ids.filter(contains_region).min_by_key(|&id| tree.region(id).area())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::{PageNode, Size};

    /// Generates arbitrary node lists, including invalid ones such as a manual merge could produce.
    fn arbitrary_snapshot() -> impl Strategy<Value = PageSnapshot> {
        let select_string = |options: &'static [&'static str]| prop::sample::select(options).prop_map(String::from);
        let strings = (
            select_string(&["p", "td", "::before"]),
            select_string(&["", "a", "é\u{1b}[2J"]),
            select_string(&["", "red", "gone"]),
        );
        let bounds = prop::array::uniform4(prop_oneof![8 => 0..60, 1 => any::<i32>()]);
        let node = (0..4_usize, strings, bounds, 0..12).prop_map(|(depth, (tag, text, style), bounds, state)| {
            let (hidden, masked, is_truncated) = (state == 0, state == 1, state == 2);
            PageNode {
                depth,
                tag,
                class: text.clone(),
                text,
                style,
                bounds,
                hidden,
                masked,
                is_truncated,
                ..PageNode::default()
            }
        });
        let color_style = |value: &str| BTreeMap::from([("color".into(), value.into())]);
        prop::collection::vec(node, 0..14).prop_map(move |nodes| PageSnapshot {
            default_values: color_style("#000000"),
            inherited: vec!["color".into()],
            styles: [("red".into(), color_style("#ff0000"))].into(),
            nodes,
            ..PageSnapshot::default()
        })
    }

    proptest! {
        #![proptest_config(crate::model::build_proptest_config(5))]

        #[test]
        fn causes_are_printable_and_equal_snapshots_have_no_edits(before in arbitrary_snapshot(), after in arbitrary_snapshot()) {
            let size = Size { width: 99, height: 99 };
            let regions = vec![Region { x: 20, y: 20, width: 30, height: 30 }];
            let difference = Difference { baseline_size: size, actual_size: size, metrics: None, regions, moved: Vec::new() };
            for UnresolvedCause { cause, .. } in find_causes(&before, &after, &difference) {
                prop_assert!(!cause.message.contains(char::is_control));
            }
            let stored = PageSnapshot::parse(&before.to_bytes()).unwrap();
            prop_assert_eq!(&stored, &before);
            prop_assert!(find_causes(&stored, &before, &difference).iter().all(|unresolved| unresolved.cause.property.is_none()));
        }
    }
}
