//! Applies the CSS cascade to find the winning declaration among the rules that match an element.

use serde::Deserialize;

use crate::model::StyleQuery;

/// The maximum length of a chain of custom properties that is followed.
const MAX_INDIRECTIONS: usize = 8;

/// The response to `CSS.getMatchedStylesForNode`. Rules are in ascending order of precedence.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct MatchedStyles {
    inline_style: Option<DeclarationBlock>,
    #[serde(rename = "matchedCSSRules", alias = "matches")]
    rules: Vec<RuleMatch>,
    pseudo_type: String,
    pseudo_elements: Vec<MatchedStyles>,
    /// The ancestors' styles, starting with the parent's.
    inherited: Vec<MatchedStyles>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RuleMatch {
    rule: Rule,
    matching_selectors: Vec<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    selector_list: SelectorList,
    style: DeclarationBlock,
}

#[derive(Deserialize)]
struct SelectorList {
    selectors: Vec<Selector>,
}

#[derive(Deserialize)]
struct Selector {
    text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DeclarationBlock {
    #[serde(default)]
    style_sheet_id: String,
    css_properties: Vec<Declaration>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Declaration {
    name: String,
    value: String,
    #[serde(default)]
    important: bool,
    #[serde(default)]
    disabled: bool,
    parsed_ok: Option<bool>,
    /// Absent for user-agent styles, and for longhands that a shorthand implies.
    range: Option<SourcePosition>,
}

/// A zero-based position in a stylesheet.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SourcePosition {
    pub start_line: u32,
    pub start_column: u32,
}

struct MatchedDeclaration<'a> {
    selector: &'a str,
    block: &'a DeclarationBlock,
    declaration: &'a Declaration,
}

impl MatchedStyles {
    /// Returns the selector of the rule that sets the property, and the changed declaration's stylesheet ID and
    /// position.
    pub(crate) fn find_source(&self, query: &StyleQuery) -> Option<(String, &str, SourcePosition)> {
        let styles = match &query.pseudo_element {
            None => self,
            Some(tag) => self.pseudo_elements.iter().find(|pseudo| tag[2..] == pseudo.pseudo_type)?,
        };
        let winner = styles.find_winning_declaration(|name| can_set_property(name, &query.property))?;
        let selector = winner.selector.to_owned();
        let changed_declaration =
            self.find_changed_variable(&winner.declaration.value, &query.variables).unwrap_or(winner);
        Some((selector, &changed_declaration.block.style_sheet_id, changed_declaration.declaration.range?))
    }

    /// Returns the definition of the deepest custom property in `changed_names` that `value` references.
    fn find_changed_variable<'a>(&'a self, value: &'a str, changed_names: &[String]) -> Option<MatchedDeclaration<'a>> {
        let (mut value, mut deepest) = (value, None);
        for _ in 0..MAX_INDIRECTIONS {
            let is_name_char = |character: char| character.is_alphanumeric() || character == '-' || character == '_';
            let names = value.split(|character| !is_name_char(character)).filter(|token| token.starts_with("--"));
            let is_changed = |name: &str| changed_names.iter().any(|other| other == name);
            let Some(name) = names.min_by_key(|name| !is_changed(name)) else { break };
            let mut scopes = [self].into_iter().chain(&self.inherited);
            let Some(definition) = scopes.find_map(|scope| scope.find_winning_declaration(|other| other == name))
            else {
                break;
            };
            value = &definition.declaration.value;
            if is_changed(name) {
                deepest = Some(definition);
            }
        }
        deepest
    }

    fn find_winning_declaration(&self, is_included: impl Fn(&str) -> bool) -> Option<MatchedDeclaration<'_>> {
        let rules = self.rules.iter().map(|RuleMatch { rule, matching_selectors }| {
            let selector = matching_selectors.first().and_then(|&index| rule.selector_list.selectors.get(index));
            (selector.map_or("", |selector| &selector.text), &rule.style)
        });
        rules
            .chain(self.inline_style.iter().map(|block| ("", block)))
            .flat_map(|(selector, block)| {
                block.css_properties.iter().map(move |declaration| MatchedDeclaration { selector, block, declaration })
            })
            .filter(|MatchedDeclaration { declaration, .. }| {
                declaration.range.is_some() && !declaration.disabled && declaration.parsed_ok != Some(false)
            })
            .filter(|candidate| is_included(&candidate.declaration.name))
            .max_by_key(|candidate| candidate.declaration.important)
    }
}

/// Whether declaring `name` sets `property` or a part of it: `border` sets `border-top-color`, and
/// `padding-inline` sets a part of `padding`.
fn can_set_property(name: &str, property: &str) -> bool {
    let has_segment = |longer: &str, segment: &str| {
        longer.split('-').any(|other| match (segment, other) {
            ("inline", "left" | "right") | ("block", "top" | "bottom") => true,
            _ => other == segment || segment == "start" || segment == "end",
        })
    };
    let is_subset = |shorter: &str, longer: &str| shorter.split('-').all(|segment| has_segment(longer, segment));
    let is_same_family = name.split('-').next() == property.split('-').next();
    match (name, property) {
        ("font", "line-height")
        | ("inset", "top" | "right" | "bottom" | "left")
        | ("row-gap" | "column-gap", "gap") => true,
        _ if name.ends_with("radius") != property.ends_with("radius") => false,
        _ => is_same_family && (is_subset(name, property) || is_subset(property, name)),
    }
}

#[cfg(test)]
mod tests {
    use super::can_set_property;

    #[test]
    fn shorthands_and_logical_properties_set_their_parts() {
        assert!(can_set_property("border", "border-top-color") && can_set_property("border-color", "border-top-color"));
        assert!(can_set_property("padding-inline", "padding-left") && can_set_property("padding-top", "padding"));
        assert!(!can_set_property("background-color", "color") && !can_set_property("border", "border-radius"));
        assert!(!can_set_property("padding-block", "padding-left") && !can_set_property("font-size", "font-weight"));
    }
}
