//! Loads and plans a real project's stories, and opens its baselines.

use std::collections::HashSet;

use serde_json::json;

use super::get_corpus_path;
use retake::{
    config::Config,
    model::Mode,
    store::Store,
    suite::{Plan, Suite},
};

fn load_linklater_project(directory: &tempfile::TempDir) -> (Config, Suite) {
    let [actions, stories, baselines] =
        ["actions", "stories", "baselines"].map(|name| get_corpus_path(&format!("linklater/{name}")));
    let config_text = format!(
        "baseUrl = 'https://localhost:5173'\nbreakpoints = ['mobile', 'desktop']\n\
         paths = {{ actions = {actions:?}, stories = {stories:?}, baselines = {baselines:?} }}\n\
         database = {{ reset = 'true', fixtures = {{ user-with-3-links = 'true', user-with-read-history = 'true' }} }}"
    );
    let config = Config::parse(&directory.path().join("retake.toml"), &config_text).unwrap();
    let suite = Suite::load(&config).into_validated().unwrap();
    (config, suite)
}

#[test]
fn every_story_is_planned_once_per_variant_after_its_producers() {
    let (config, suite) = load_linklater_project(&tempfile::tempdir().unwrap());
    assert_eq!((suite.stories.len(), suite.actions.len()), (38, 86));
    let plan = Plan::new(&suite, &config, &suite.story_names(), &|_| false);
    for pass in &plan.passes {
        let mut produced_labels = HashSet::new();
        for job in &pass.jobs {
            assert!(job.story.needs.iter().all(|label| produced_labels.contains(label)), "{}", job.story.name);
            produced_labels.extend(&job.story.produces);
        }
    }
    let expected_job_count: usize = suite.stories.values().map(|story| story.variants.len()).sum();
    assert_eq!(plan.jobs().filter(|job| job.is_reported).count(), expected_job_count);
}

#[test]
fn the_manifest_baselines_and_aria_snapshots_open_unchanged() {
    let directory = tempfile::tempdir().unwrap();
    let (config, suite) = load_linklater_project(&directory);
    let environment = json!({
        "browser": "chromium-headless-shell", "browserVersion": "151.0.1", "platform": "linux",
        "retakeVersion": "0", "captureMode": "viewport", "colorScheme": "dark",
    });
    let store = Store::open(&config, &suite, &serde_json::from_value(environment).unwrap(), Mode::Ci).unwrap();
    assert_eq!((store.foreign_platform(), store.describe_browser_drift()), (None, None));
    let mut opened_paths = HashSet::new();
    for baseline in suite.list_captured_cases().iter().filter_map(|case_id| store.read_baseline(case_id).unwrap()) {
        retake::compare::Image::decode_png(&baseline.snapshot.png).unwrap();
        assert!(baseline.snapshot.aria.unwrap().starts_with("- "));
        opened_paths.insert(baseline.path);
    }
    assert_eq!(opened_paths.len(), 8);
}
