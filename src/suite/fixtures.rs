//! Builds stories and suites in memory, for unit tests of planning and scheduling.

use std::{path::Path, sync::Arc};

use super::{Suite, schema::Story};
use crate::config::Config;

/// Builds a config with the built-in `breakpoints`, followed by the TOML in `extra_config`.
pub(crate) fn build_config(breakpoints: &[&str], extra_config: &str) -> Config {
    let text = format!("baseUrl = 'http://127.0.0.1:1'\nbreakpoints = {breakpoints:?}\n{extra_config}");
    Config::parse(Path::new("/project/retake.toml"), &text).unwrap()
}

/// Builds a story with no actions. The label that it produces is its own `name`.
pub(crate) fn build_story(name: &str, producers: &[&str], breakpoints: &[&str]) -> Story {
    let config = build_config(breakpoints, "");
    Story {
        name: name.parse().unwrap(),
        title: name.into(),
        path: config.paths.stories.join(format!("{name}.json")),
        calls: Vec::new(),
        produces: vec![name.into()],
        needs: producers.iter().map(ToString::to_string).collect(),
        fixtures: Vec::new(),
        variants: config.build_variants(&config.breakpoints),
        flow: None,
    }
}

pub(crate) fn build_suite(stories: impl IntoIterator<Item = Story>) -> Suite {
    let mut suite = Suite::default();
    for story in stories {
        suite.producers.extend(story.produces.iter().map(|label| (label.clone(), story.name.clone())));
        suite.stories.insert(story.name.clone(), Arc::new(story));
    }
    suite
}
