//! Writes a story, and the action that it uses, for each page of an app.

use std::collections::HashSet;

use miette::Result;
use percent_encoding::percent_decode_str;
use serde_json::json;

use super::scaffold::Scaffold;
use crate::{
    setup::schema::SchemaKind,
    suite::{Step, Suite},
};

const MAX_NAME_CHARS: usize = 80;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct AppPage {
    /// Starts with `/`.
    pub path: String,
    pub title: String,
}

/// Skips pages that the suite already navigates to. Returns the number of stories written.
pub(crate) fn write_stories(scaffold: &Scaffold, suite: &Suite, pages: &[AppPage]) -> Result<usize> {
    let steps = suite.actions.values().flat_map(|action| &action.steps);
    let navigated_paths: HashSet<_> =
        steps.filter_map(|step| if let Step::Navigate { path, .. } = step { Some(path) } else { None }).collect();
    let stories = suite.stories.keys().chain(suite.invalid_stories.keys()).map(|name| name.as_str());
    let actions = suite.actions.keys().filter_map(|name| name.as_str().strip_prefix("visit-"));
    let mut used_names: HashSet<_> = stories.chain(actions).map(str::to_lowercase).collect();

    let paths = &scaffold.config.paths;
    let get_file_paths = |name: &str| {
        [paths.actions.join(format!("screens/visit-{name}.json")), paths.stories.join(format!("{name}.json"))]
    };
    let new_pages: Vec<_> = pages.iter().filter(|page| !navigated_paths.contains(&page.path)).collect();
    for AppPage { path, title } in &new_pages {
        let stem = path_to_name(path);
        let (mut name, mut suffix) = (stem.clone(), 1);
        while get_file_paths(&name).iter().any(|file| file.exists()) || !used_names.insert(name.clone()) {
            suffix += 1;
            name = format!("{stem}-{suffix}");
        }
        let [action_file, story_file] = get_file_paths(&name);
        let action = json!({
            "$schema": scaffold.get_schema_reference(SchemaKind::Action, &action_file),
            "action": format!("visit-{name}"),
            "steps": [{ "kind": "navigate", "path": path }],
        });
        // Many apps give every page the same title.
        let has_unique_title = !title.is_empty() && pages.iter().filter(|other| other.title == *title).count() == 1;
        let story = json!({
            "$schema": scaffold.get_schema_reference(SchemaKind::Story, &story_file),
            "story": if has_unique_title { title.clone() } else { format!("Visit {}", percent_decode_str(path).decode_utf8_lossy()) },
            "actions": [{ "action": action["action"] }],
        });
        scaffold.create_file(&action_file, &format!("{action:#}\n"))?;
        scaffold.create_file(&story_file, &format!("{story:#}\n"))?;
    }
    Ok(new_pages.len())
}

/// Converts a URL path to a lowercase kebab-case name.
fn path_to_name(path: &str) -> String {
    let path = percent_decode_str(path).decode_utf8_lossy().to_lowercase();
    let path = path.trim_end_matches(".html").trim_end_matches(".htm");
    let path = path.strip_suffix("/index").unwrap_or(path);
    let segments: Vec<_> =
        path.split(|c: char| !c.is_ascii_alphanumeric()).filter(|segment| !segment.is_empty()).collect();
    match segments.join("-") {
        name if !name.is_empty() => name[..name.len().min(MAX_NAME_CHARS)].trim_end_matches('-').into(),
        _ if path.chars().any(char::is_alphabetic) => "page".into(),
        _ => "home".into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::{ActionName, StoryName};

    #[test]
    fn pages_are_named_after_their_paths() {
        let names = ["/", "/index.html", "/docs/Get%20Started.html", "/#/cart", "/blog/index.html", "/?p=2", "/料金"]
            .map(path_to_name);
        assert_eq!(names, ["home", "home", "docs-get-started", "cart", "blog", "p-2", "page"]);
    }

    proptest! {
        #![proptest_config(crate::model::build_proptest_config(9))]

        #[test]
        fn every_path_produces_valid_story_and_action_names(path in "/(\\PC|%[0-9a-f]{2}|\\.\\./){0,200}") {
            let name = path_to_name(&path);
            let action = format!("visit-{name}");
            prop_assert!(name.parse::<StoryName>().is_ok() && action.parse::<ActionName>().is_ok());
        }
    }
}
