//! Finds the style changes that originate on an element, expressed as CSS properties and shorthands.

use regex::regex;

use super::tree::{NodeId, NodeTree};

const SIDES: [&str; 4] = ["top", "right", "bottom", "left"];

/// A property with its values before and after.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Delta {
    pub property: String,
    pub before: String,
    pub after: String,
}

impl Delta {
    pub(crate) fn new(property: &str, before: &str, after: &str) -> Self {
        Self { property: property.into(), before: before.into(), after: after.into() }
    }
}

/// The same element in the old and the new tree.
#[derive(Clone, Copy)]
pub(crate) struct NodePair<'a> {
    pub old: (&'a NodeTree<'a>, NodeId),
    pub new: (&'a NodeTree<'a>, NodeId),
}

impl<'a> NodePair<'a> {
    /// Returns the changes that are neither inherited nor derived from another change to this element.
    pub(crate) fn find_own_changes(self) -> Vec<Delta> {
        let ((old, old_id), (new, new_id)) = (self.old, self.new);
        if old.node(old_id).style == new.node(new_id).style
            && old.inherited_styles(old_id) == new.inherited_styles(new_id)
        {
            return Vec::new();
        }
        let recorded_properties =
            new.snapshot.default_values.keys().filter(|&property| old.snapshot.default_values.contains_key(property));
        let changed_properties = recorded_properties.filter(|property| {
            let (before, after) = self.get_values(property);
            before != after && !self.is_inherited(property) && !self.is_derived_change(property, before, after)
        });
        let mut deltas: Vec<_> = changed_properties.map(|property| self.build_delta(property)).collect();
        self.merge_spacing_sides("margin", &mut deltas);
        self.merge_spacing_sides("padding", &mut deltas);
        merge_border_sides(&mut deltas);
        deltas.into_iter().map(reduce_to_border_longhand).collect()
    }

    /// Whether the element has its parent's value on both pages.
    fn is_inherited(self, property: &str) -> bool {
        self.new.0.snapshot.inherited.iter().any(|name| name == property)
            && self.get_parents().is_some_and(|parents| parents.get_values(property) == self.get_values(property))
    }

    /// Whether the change results from another one: through `currentcolor`, `em` or `rem`, or because
    /// `property` is recorded only while another property has certain values.
    fn is_derived_change(self, property: &str, before: &str, after: &str) -> bool {
        let has_changed = |pair: Self, property| pair.get_values(property).0 != pair.get_values(property).1;
        let (old_color, new_color) = self.get_values("color");
        if property != "color" && property != "background-color" && before.replace(old_color, new_color) == after {
            return true;
        }
        let font_pair = if property == "font-size" { self.get_parents() } else { Some(self) };
        let root_pair = self.get_parents().map(|_| Self { old: (self.old.0, 0), new: (self.new.0, 0) });
        if [font_pair, root_pair]
            .into_iter()
            .flatten()
            .filter_map(Self::compute_font_size_ratio)
            .any(|ratio| is_scaled(before, after, ratio))
        {
            return true;
        }
        // Only the used values of a pseudo-element's lengths are readable, and those depend on layout.
        let is_resized_pseudo =
            self.new.0.is_pseudo(self.new.1) && self.old.0.size(self.old.1) != self.new.0.size(self.new.1);
        match property {
            "width" | "height" | "top" | "right" | "bottom" | "left" | "transform" if is_resized_pseudo => true,
            "line-height" if self.new.0.is_pseudo(self.new.1) => {
                self.get_parents().is_some_and(|parents| has_changed(parents, property))
            }
            "display" => {
                has_changed(self, "position")
                    || has_changed(self, "float")
                    || self.get_parents().is_some_and(|parents| has_changed(parents, property))
            }
            "outline-offset" => has_changed(self, "outline"),
            "text-decoration-color" => has_changed(self, "text-decoration-line"),
            _ => false,
        }
    }

    fn compute_font_size_ratio(self) -> Option<f64> {
        let (before, after) = self.get_values("font-size");
        let parse_pixels = |value: &str| value.strip_suffix("px")?.parse::<f64>().ok();
        (before != after).then(|| Some(parse_pixels(after)? / parse_pixels(before)?))?
    }

    /// Replaces changes to several sides with one change to `shorthand`.
    fn merge_spacing_sides(self, shorthand: &str, deltas: &mut Vec<Delta>) {
        let sides = SIDES.map(|side| format!("{shorthand}-{side}"));
        if deltas.iter().filter(|delta| sides.contains(&delta.property)).count() > 1 {
            deltas.retain(|delta| !sides.contains(&delta.property));
            let values = sides.each_ref().map(|side| self.get_values(side));
            let (before, after) =
                (format_shorthand(values.map(|side| side.0)), format_shorthand(values.map(|side| side.1)));
            deltas.push(Delta::new(shorthand, &before, &after));
        }
    }

    fn build_delta(self, property: &str) -> Delta {
        let (before, after) = self.get_values(property);
        Delta::new(property, before, after)
    }

    fn get_values(self, property: &str) -> (&'a str, &'a str) {
        (self.old.0.resolve_style(self.old.1, property), self.new.0.resolve_style(self.new.1, property))
    }

    fn get_parents(self) -> Option<Self> {
        let get_parent = |(tree, id): (&'a NodeTree<'a>, NodeId)| Some((tree, tree.parent(id)?));
        Some(Self { old: get_parent(self.old)?, new: get_parent(self.new)? })
    }
}

/// Whether two values differ only in pixel lengths, each of which is unchanged or scaled by `ratio`.
fn is_scaled(before: &str, after: &str, ratio: f64) -> bool {
    let length_pattern = regex!(r"([0-9.]+)px");
    let parse_lengths =
        |value| length_pattern.captures_iter(value).filter_map(|captures| captures[1].parse::<f64>().ok());
    length_pattern.split(before).eq(length_pattern.split(after))
        && parse_lengths(before)
            .zip(parse_lengths(after))
            .all(|(old_length, new_length)| old_length == new_length || (old_length * ratio - new_length).abs() < 0.02)
}

/// Formats four side values as the shortest equivalent shorthand.
fn format_shorthand(sides @ [top, right, bottom, left]: [&str; 4]) -> String {
    let value_count = match (left == right, top == bottom, top == right) {
        (false, _, _) => 4,
        (true, false, _) => 3,
        (true, true, false) => 2,
        (true, true, true) => 1,
    };
    sides[..value_count].join(" ")
}

fn is_border_side(property: &str) -> bool {
    property.strip_prefix("border-").is_some_and(|side| SIDES.contains(&side))
}

/// Replaces identical changes to several sides with one change to `border`.
fn merge_border_sides(deltas: &mut Vec<Delta>) {
    let sides: Vec<Delta> = deltas.extract_if(.., |delta| is_border_side(&delta.property)).collect();
    for side in &sides {
        let equal_count =
            sides.iter().filter(|other| (&other.before, &other.after) == (&side.before, &side.after)).count();
        let delta = if equal_count > 1 { Delta { property: "border".into(), ..side.clone() } } else { side.clone() };
        if !deltas.contains(&delta) {
            deltas.push(delta);
        }
    }
}

/// Reduces a border change to its only changed longhand: `1px solid #ddd → 1px solid #ccc` is `border-color`.
fn reduce_to_border_longhand(delta: Delta) -> Delta {
    if delta.property != "border" && !is_border_side(&delta.property) {
        return delta;
    }
    let parts = delta.before.splitn(3, ' ').zip(delta.after.splitn(3, ' ')).zip(["width", "style", "color"]);
    let parts: Vec<_> = parts.collect();
    match parts.iter().filter(|((before, after), _)| before != after).collect::<Vec<_>>()[..] {
        [((before, after), part)] if parts.len() == 3 => {
            Delta::new(&format!("{}-{part}", delta.property), before, after)
        }
        _ => delta,
    }
}
