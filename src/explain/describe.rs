//! Formats elements and values for cause messages.

use std::collections::HashSet;

use super::tree::{NodeId, NodeTree};

const MAX_NAME_LENGTH: usize = 40;
const MAX_VALUE_LENGTH: usize = 80;
/// The number of unchanged characters retained on each side of an edit in a long value.
const CONTEXT_CHARS: usize = 20;
/// Elements with these tags are named by their text, even if it is in a descendant.
const TEXT_CONTAINER_TAGS: [&str; 10] = ["li", "p", "td", "th", "tr", "label", "summary", "dt", "dd", "figcaption"];

/// An element's display name. It either quotes text from the page or is a selector.
pub(crate) struct ElementName {
    pub text: String,
    pub has_quoted_text: bool,
}

/// Names a group of elements with the same edit: `link "Docs"`, `.card`, `link "Docs" and others`.
pub(crate) fn name_elements(tree: &NodeTree, ids: &[NodeId]) -> ElementName {
    let first_name = name_element(tree, ids[0]);
    if ids.len() == 1 {
        return first_name;
    }
    let element_ids: Vec<NodeId> = ids.iter().map(|&id| get_originating_element(tree, id)).collect();
    match find_distinctive_class(tree, &element_ids) {
        Some(class) => {
            ElementName { text: format!(".{class}{}", get_pseudo_tag(tree, ids[0])), has_quoted_text: false }
        }
        None if ids.iter().all(|&id| name_element(tree, id).text == first_name.text) => first_name,
        None => ElementName { text: format!("{} and others", first_name.text), ..first_name },
    }
}

pub(crate) fn name_element(tree: &NodeTree, id: NodeId) -> ElementName {
    let element_id = get_originating_element(tree, id);
    let node = tree.node(element_id);
    let is_named_by_text =
        !node.role.is_empty() || !node.text.is_empty() || TEXT_CONTAINER_TAGS.contains(&node.tag.as_str());
    let content = if is_named_by_text || !node.label.is_empty() { get_label_or_text(tree, element_id) } else { None };
    let has_quoted_text = content.is_some();
    let text = content.map_or_else(
        || infer_selector(tree, element_id),
        |content| format_quoted(get_role_or_tag(tree, element_id), &content),
    );
    ElementName { text: text + get_pseudo_tag(tree, id), has_quoted_text }
}

/// Describes an added, removed or moved element, including the text of its subtree.
pub(crate) fn describe_with_content(tree: &NodeTree, id: NodeId) -> String {
    let name = name_element(tree, id);
    match get_label_or_text(tree, id) {
        Some(content) if !name.has_quoted_text => format_quoted(&name.text, &content),
        _ => name.text,
    }
}

/// Describes an element without its text, which changed. A table cell is named by the first cell of its row.
pub(crate) fn describe_without_text(tree: &NodeTree, id: NodeId) -> String {
    let node = tree.node(id);
    let first_cell = tree.parent(id).filter(|_| node.tag == "td").map(|row| tree.children(row)[0]);
    match first_cell.filter(|&cell| cell != id).and_then(|cell| get_label_or_text(tree, cell)) {
        Some(heading) => format_quoted(&node.tag, &heading),
        None if !node.role.is_empty() => node.role.clone(),
        None if node.id.is_empty() && node.class.is_empty() => node.tag.clone(),
        None => format!("{}{}", node.tag, infer_selector(tree, id)),
    }
}

/// Formats `before` and `after` for one line. Long values are truncated to the part that differs.
pub(crate) fn format_values(before: &str, after: &str) -> [String; 2] {
    let [before, after] = [before, after].map(|value| value.chars().collect::<Vec<_>>());
    let is_long = before.len().max(after.len()) > MAX_VALUE_LENGTH;
    let prefix_length = before.iter().zip(&after).take_while(|(a, b)| a == b).count();
    let suffix_length = before[prefix_length..]
        .iter()
        .rev()
        .zip(after[prefix_length..].iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    let [prefix_length, suffix_length] = [prefix_length, suffix_length]
        .map(|common_length| if is_long { common_length.saturating_sub(CONTEXT_CHARS) } else { 0 });
    [before, after].map(|value| {
        let get_ellipsis = |omitted_length: usize| if omitted_length > 0 { "…" } else { "" };
        let retained: String =
            value[prefix_length..value.len() - suffix_length].iter().flat_map(|&c| escape_private_use(c)).collect();
        let formatted = format!("{}{retained}{}", get_ellipsis(prefix_length), get_ellipsis(suffix_length));
        if formatted.is_empty() { "\"\"".into() } else { truncate_text(&formatted, MAX_VALUE_LENGTH) }
    })
}

/// Escapes a Private Use Area character, as used by icon fonts, in CSS syntax.
fn escape_private_use(c: char) -> Vec<char> {
    if ('\u{e000}'..='\u{f8ff}').contains(&c) { format!("\\{:x}", u32::from(c)).chars().collect() } else { vec![c] }
}

fn get_originating_element(tree: &NodeTree, id: NodeId) -> NodeId {
    tree.parent(id).filter(|_| tree.is_pseudo(id)).unwrap_or(id)
}

fn get_pseudo_tag<'a>(tree: &NodeTree<'a>, id: NodeId) -> &'a str {
    if tree.is_pseudo(id) { &tree.node(id).tag } else { "" }
}

fn get_role_or_tag<'a>(tree: &NodeTree<'a>, id: NodeId) -> &'a str {
    let node = tree.node(id);
    if node.role.is_empty() { &node.tag } else { &node.role }
}

fn format_quoted(prefix: &str, content: &str) -> String {
    format!("{prefix} \"{}\"", truncate_text(content, MAX_NAME_LENGTH))
}

fn get_label_or_text(tree: &NodeTree, id: NodeId) -> Option<String> {
    let label = &tree.node(id).label;
    let content = if label.is_empty() {
        tree.iter_texts(id).take(MAX_NAME_LENGTH).collect::<Vec<_>>().join(" ")
    } else {
        label.clone()
    };
    Some(content).filter(|content| !content.is_empty())
}

fn infer_selector(tree: &NodeTree, id: NodeId) -> String {
    let node = tree.node(id);
    if node.masked {
        format!("masked {}", node.tag)
    } else if node.depth <= 1 {
        node.tag.clone()
    } else if !node.id.is_empty() {
        format!("#{}", truncate_text(&node.id, MAX_NAME_LENGTH))
    } else {
        find_rarest_class(tree, &[id])
            .map_or_else(|| get_role_or_tag(tree, id).into(), |(class, _)| format!(".{class}"))
    }
}

/// Returns a class that all of `ids` have and that few other elements have.
fn find_distinctive_class(tree: &NodeTree, ids: &[NodeId]) -> Option<String> {
    let element_count = ids.iter().collect::<HashSet<_>>().len();
    find_rarest_class(tree, ids).filter(|&(_, match_count)| match_count <= 2 * element_count).map(|(class, _)| class)
}

/// Of the classes that all of `ids` have, returns the first that matches the fewest elements, and that count.
fn find_rarest_class(tree: &NodeTree, ids: &[NodeId]) -> Option<(String, usize)> {
    let has_class =
        |id: NodeId, class: &str| tree.node(id).class.split_whitespace().any(|candidate| candidate == class);
    let shared_classes =
        tree.node(ids[0]).class.split_whitespace().filter(|class| ids.iter().all(|&id| has_class(id, class)));
    let class_counts = shared_classes.map(|class| (class, (0..tree.len()).filter(|&id| has_class(id, class)).count()));
    class_counts
        .min_by_key(|&(_, match_count)| match_count)
        .map(|(class, match_count)| (truncate_text(class, MAX_NAME_LENGTH), match_count))
}

fn truncate_text(text: &str, max_length: usize) -> String {
    console::truncate_str(text, max_length, "…").into_owned()
}
