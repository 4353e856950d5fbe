//! Substitutes `${name}`, `${breakpoint}` and `${env.NAME}` in an action's strings.

use std::collections::BTreeMap;

use regex::{Captures, Regex, regex};

use super::{hint::Hint, step::Step};
use crate::model::BreakpointName;

fn get_placeholder_regex() -> &'static Regex {
    regex!(r"\$\{([^${}\s]+)\}")
}

pub(crate) const BREAKPOINT_PLACEHOLDER: &str = "breakpoint";
pub(crate) const ENV_PREFIX: &str = "env.";

/// Finds the names of the placeholders in `text`.
pub(crate) fn find_placeholders(text: &str) -> impl Iterator<Item = &str> {
    let matches = text.contains("${").then(|| get_placeholder_regex().captures_iter(text));
    matches.into_iter().flatten().map(|captures| captures.extract::<1>().1[0])
}

/// Finds the environment variables that `text` references.
pub(crate) fn find_env_variables(text: &str) -> impl Iterator<Item = String> {
    find_placeholders(text).filter_map(|name| name.strip_prefix(ENV_PREFIX)).map(Into::into)
}

#[derive(Debug, thiserror::Error)]
#[error("the environment variable {0} is not set")]
pub(crate) struct MissingVariable(pub String);

/// The placeholder values for one action call.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Bindings<'a> {
    pub parameters: &'a BTreeMap<String, String>,
    pub breakpoint: &'a BreakpointName,
}

impl Bindings<'_> {
    /// Returns `step` with all placeholders substituted, including secrets.
    pub(crate) fn resolve_step(&self, step: &Step) -> Result<Step, MissingVariable> {
        let mut step = step.clone();
        self.resolve_strings(step.strings_mut())?;
        Ok(step)
    }

    /// Returns `hints` with all placeholders substituted, including secrets.
    pub(crate) fn resolve_hints(&self, hints: &[Hint]) -> Result<Vec<Hint>, MissingVariable> {
        let mut hints = hints.to_vec();
        self.resolve_strings(hints.iter_mut().flat_map(Hint::strings_mut))?;
        Ok(hints)
    }

    /// Returns `step` in a form that is safe to display or store: `${env.NAME}` is not substituted.
    pub(crate) fn resolve_step_for_display(&self, step: &Step) -> Step {
        let mut step = step.clone();
        for text in step.strings_mut() {
            *text = self.expand_text(text, &mut |_| None);
        }
        step
    }

    fn resolve_strings<'s>(&self, strings: impl IntoIterator<Item = &'s mut String>) -> Result<(), MissingVariable> {
        let mut missing_name = None;
        let mut lookup_variable =
            |name: &str| std::env::var(name).inspect_err(|_| missing_name = Some(name.to_owned())).ok();
        for text in strings {
            *text = self.expand_text(text, &mut lookup_variable);
        }
        missing_name.map(MissingVariable).map_or(Ok(()), Err)
    }

    /// A parameter's value may contain `${env.NAME}` and `${breakpoint}`. Their values are not expanded again, so a
    /// secret may contain any text.
    fn expand_text(&self, text: &str, lookup_variable: &mut dyn FnMut(&str) -> Option<String>) -> String {
        substitute_placeholders(text, |name| match self.parameters.get(name) {
            Some(value) => Some(substitute_placeholders(value, |name| self.resolve_built_in(name, lookup_variable))),
            None => self.resolve_built_in(name, lookup_variable),
        })
    }

    fn resolve_built_in(&self, name: &str, lookup_variable: &mut dyn FnMut(&str) -> Option<String>) -> Option<String> {
        match name.strip_prefix(ENV_PREFIX) {
            Some(name) => lookup_variable(name),
            None => (name == BREAKPOINT_PLACEHOLDER).then(|| self.breakpoint.to_string()),
        }
    }
}

/// Replaces each `${name}` in `text` for which `lookup` returns a value.
pub(crate) fn substitute_placeholders(text: &str, mut lookup: impl FnMut(&str) -> Option<String>) -> String {
    if !text.contains("${") {
        return text.to_owned();
    }
    get_placeholder_regex()
        .replace_all(text, |captures: &Captures<'_>| lookup(&captures[1]).unwrap_or_else(|| captures[0].to_owned()))
        .into_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn expand_with_secret(text: &str, value: &str, secret: &str) -> String {
        let parameters = BTreeMap::from([("name".to_owned(), value.to_owned())]);
        let bindings = Bindings { parameters: &parameters, breakpoint: &"mobile".parse().unwrap() };
        bindings.expand_text(text, &mut |_| Some(secret.to_owned()))
    }

    #[test]
    fn parameter_can_reference_a_secret_or_the_breakpoint() {
        assert_eq!(expand_with_secret("<${name}>", "${env.KEY}@${breakpoint}", "s3"), "<s3@mobile>");
    }

    proptest! {
        #![proptest_config(crate::model::build_proptest_config(1))]

        #[test]
        fn secret_is_substituted_verbatim(secret in r"(\$\{name\}|\$\{|\}|\$1|\\|\PC){0,8}") {
            prop_assert_eq!(&expand_with_secret("${env.KEY}", "x", &secret), &secret);
            prop_assert_eq!(&expand_with_secret("${name}", "${env.KEY}", &secret), &secret);
        }

        #[test]
        fn text_without_a_known_placeholder_is_unchanged(text in r"[${}a.é ]{0,24}") {
            prop_assert_eq!(&expand_with_secret(&text, "x", "y"), &text);
        }
    }
}
