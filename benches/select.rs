//! Measures how long it takes to select the affected stories among 1,000 stories that load 300 files each.

use std::{hint::black_box, path::PathBuf, sync::Arc, time::Instant};

use retake::{
    config::Config,
    impact::{
        ChangeKind, ChangedFile, FileMap, FileRole, ReferenceGraph, ReferenceKind, Resource, ResourceKind,
        ResourceOrigin, RunRecord, StorySelector, WatchScope,
    },
    suite::Suite,
    sys::fs::files,
};
use serde_json::json;

const STORY_COUNT: usize = 1000;
/// The number of modules that every story loads.
const SHARED_MODULE_COUNT: usize = 290;
/// The number of modules that only one story's route loads.
const ROUTE_MODULE_COUNT: usize = 10;
const ITERATION_COUNT: usize = 51;

fn main() {
    let directory = tempfile::tempdir().unwrap();
    let config = Config::parse(&directory.path().join("retake.toml"), "baseUrl = 'http://localhost:5173'").unwrap();
    let write_file = |path: &str, text: String| files::write_atomic(&config.root.join(path), text.as_bytes()).unwrap();
    for index in 0..STORY_COUNT {
        let (action, steps) = (format!("open-{index}"), json!([{ "kind": "navigate", "path": format!("/{index}") }]));
        write_file(&format!("retake/actions/{index}.json"), json!({ "action": action, "steps": steps }).to_string());
        write_file(
            &format!("retake/stories/{index}.json"),
            json!({ "story": "A story", "actions": [{ "action": action }] }).to_string(),
        );
    }
    let suite = Suite::load(&config).into_validated().unwrap();

    let create_resource = |resource_type, origin, path: &str| {
        let files = vec![config.root.join(path)];
        Arc::new(Resource { url: format!("/{path}"), resource_type, origin, files })
    };
    let write_module = |path: String, import: &str| {
        write_file(&path, format!("import next from '{import}'"));
        create_resource(ResourceKind::Script, ResourceOrigin::Files, &path)
    };
    let mut shared_resources: Vec<_> = (0..SHARED_MODULE_COUNT)
        .map(|index| write_module(format!("src/shared/{index}.js"), &format!("./{}", index + 1)))
        .collect();
    shared_resources.push(create_resource(ResourceKind::Data, ResourceOrigin::Generated, "api"));
    let mut file_map = FileMap::new(&config);
    for (name, story) in &suite.stories {
        let route_resources = (0..ROUTE_MODULE_COUNT)
            .map(|index| write_module(format!("src/{name}/part-{index}.js"), &format!("./part-{}", index + 1)));
        let run_record = RunRecord {
            story_hash: story.fingerprint(),
            started_at: jiff::Timestamp::now(),
            has_failed: false,
            is_partial: false,
        };
        file_map.record_run(name, run_record, shared_resources.iter().cloned().chain(route_resources));
    }
    let sources: Vec<PathBuf> = file_map.iter_resources().flat_map(|loaded| loaded.resource.files.clone()).collect();
    let mut references = ReferenceGraph::new(&[ReferenceKind::Includes, ReferenceKind::Imports]);
    references.update_files(sources.clone());
    let selector = StorySelector {
        config: &config,
        suite: &suite,
        scope: &WatchScope::new(&config),
        map: &file_map,
        references: &references,
    };

    let create_change =
        |role, path: PathBuf| ChangedFile { path, role, kind: ChangeKind::Modified, old_hash: None, new_hash: None };
    let create_single_change = |role, path: &str| vec![create_change(role, config.root.join(path))];
    let checkout_paths = sources.iter().take(3000).cloned().chain([config.root.join("package.json")]);
    for (description, changes, expected_count) in [
        ("a route's module", create_single_change(FileRole::Source, "src/500/part-5.js"), 1),
        ("a shared module", create_single_change(FileRole::Source, "src/shared/100.js"), STORY_COUNT),
        ("a file that no story loads", create_single_change(FileRole::Source, "server/main.js"), STORY_COUNT),
        ("an action", create_single_change(FileRole::Suite, "retake/actions/500.json"), 1),
        ("a baseline", create_single_change(FileRole::Baseline, "retake/baselines/open-500/desktop.png"), 1),
        (
            "a checkout of 3,000 files",
            checkout_paths.map(|path| create_change(FileRole::Source, path)).collect(),
            STORY_COUNT,
        ),
    ] {
        let mut durations = [(); ITERATION_COUNT].map(|()| {
            let start = Instant::now();
            assert_eq!(black_box(selector.select_stories(&changes)).stories.len(), expected_count, "{description}");
            start.elapsed()
        });
        durations.sort();
        println!(
            "Selecting among 1,000 stories, {description}: {:.2} ms (target: under 10)",
            durations[ITERATION_COUNT / 2].as_secs_f64() * 1e3
        );
    }
}
