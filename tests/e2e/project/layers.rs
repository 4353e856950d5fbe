//! The source has the structure that `docs/architecture.md` describes.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use super::imports::SourceTree;
use crate::support::get_repository_path;

const MAX_DIRECTORY_FILES: usize = 15;

/// Reads the layers from the source tree in `docs/architecture.md`: the index of each top-level module's line.
fn read_documented_layers() -> BTreeMap<String, usize> {
    let page = fs::read_to_string(get_repository_path("docs/architecture.md")).unwrap();
    let lines = page.lines().skip_while(|line| *line != "src/").skip(1).take_while(|line| line.starts_with(' '));
    let list_modules = |(index, line): (usize, &str)| -> Vec<_> {
        line.split_whitespace().map_while(|word| Some((word.strip_suffix('/')?.to_owned(), index))).collect()
    };
    lines.enumerate().flat_map(list_modules).collect()
}

#[test]
fn a_top_level_module_imports_only_the_layers_above_it() {
    let (tree, layers) = (SourceTree::read(), read_documented_layers());
    let modules: BTreeSet<_> = tree.modules().filter_map(|module| module.first()).collect();
    assert_eq!(modules, layers.keys().collect());

    let dependencies = tree.find_sibling_dependencies();
    let violations: Vec<_> = dependencies
        .iter()
        .filter(|((from, to), _)| from.len() == 1 && layers[&from[0]] <= layers[&to[0]])
        .map(|(_, example)| example)
        .collect();
    assert!(violations.is_empty(), "{violations:#?}");
}

#[test]
fn sibling_modules_have_no_import_cycle() {
    let mut dependencies = SourceTree::read().find_sibling_dependencies();
    assert!(!dependencies.is_empty());
    // Repeatedly removing the edges that start at a source or end at a sink leaves only those between cycles.
    loop {
        let (importers, imported): (BTreeSet<_>, BTreeSet<_>) = dependencies.keys().cloned().unzip();
        let edge_count = dependencies.len();
        dependencies.retain(|(from, to), _| imported.contains(from) && importers.contains(to));
        if dependencies.len() == edge_count {
            break;
        }
    }
    assert!(dependencies.is_empty(), "{:#?}", dependencies.values());
}

#[test]
fn only_the_cdp_driver_names_chromium_protocol_details() {
    let pattern = regex::Regex::new(r#"chromiumoxide|\bERR_[A-Z]|"(XHR|Stylesheet|Document)""#).unwrap();
    let tree = SourceTree::read();
    let (driver_files, other_files): (Vec<_>, Vec<_>) = tree
        .iter_sources()
        .filter(|(_, source)| pattern.is_match(source))
        .map(|(module, _)| module.join("::"))
        .partition(|module| module.starts_with("browser::cdp"));
    assert!(!driver_files.is_empty());
    assert!(other_files.is_empty(), "{other_files:#?}");
}

#[test]
fn a_directory_has_a_limited_number_of_files() {
    let mut file_counts = BTreeMap::new();
    for root in ["src", "assets/page", "tests/e2e"] {
        for entry in ignore::Walk::new(get_repository_path(root)).map(Result::unwrap) {
            if entry.path().extension().is_some_and(|extension| extension == "rs" || extension == "js") {
                *file_counts.entry(entry.path().parent().unwrap().to_owned()).or_insert(0) += 1;
            }
        }
    }
    file_counts.retain(|directory, count| *count > MAX_DIRECTORY_FILES && !directory.ends_with("cli/commands"));
    assert!(file_counts.is_empty(), "{file_counts:#?}");
}
