//! After any sequence of edits, a watch session's results equal those of a full run in a new process.

use std::{collections::BTreeMap, fs, time::Duration};

use proptest::{
    prelude::*,
    strategy::ValueTree,
    test_runner::{RngAlgorithm, TestRng, TestRunner},
};
use serde_json::json;

use crate::support::{Project, SMALL_BREAKPOINT, SessionFixture};
use retake::{
    artifacts::ReportLayout,
    model::{Fingerprint, Outcome, StoryResult},
};

const PAGE_COUNT: usize = 4;
const STYLESHEET_COUNT: usize = 4;
const SCRIPT_COUNT: usize = 3;

#[derive(Debug, Clone)]
enum Edit {
    /// Writes a page: its index, its stylesheet and its script.
    Page(usize, usize, usize),
    /// Writes a stylesheet: its index, its color value, and the stylesheet that it imports.
    Stylesheet(usize, u8, Option<usize>),
    /// Writes a script: its index, the value that it prints, and the script that it imports.
    Script(usize, u8, Option<usize>),
    RemoveStylesheet(usize),
    RemoveScript(usize),
    /// Writes an action: its index, and the page that it navigates to.
    Action(usize, usize),
    /// Writes a story: its index, and its actions.
    Story(usize, Vec<usize>),
    RemoveStory(usize),
    CorruptStory(usize),
    /// Sets the user name that the producer stores for the dependent stories.
    Login(u8),
    /// Copies one action's baseline over another's.
    Baseline(usize, usize),
}

fn generate_edit() -> impl Strategy<Value = Edit> {
    let optional_index = |count| proptest::option::of(0..count);
    prop_oneof![
        3 => (0..PAGE_COUNT, 0..STYLESHEET_COUNT, 0..SCRIPT_COUNT).prop_map(|(page, stylesheet, script)| Edit::Page(page, stylesheet, script)),
        4 => (0..STYLESHEET_COUNT, 0..4u8, optional_index(STYLESHEET_COUNT)).prop_map(|(stylesheet, shade, imported_index)| Edit::Stylesheet(stylesheet, shade, imported_index)),
        4 => (0..SCRIPT_COUNT, 0..4u8, optional_index(SCRIPT_COUNT)).prop_map(|(script, value, imported_index)| Edit::Script(script, value, imported_index)),
        1 => (0..STYLESHEET_COUNT).prop_map(Edit::RemoveStylesheet),
        1 => (0..SCRIPT_COUNT).prop_map(Edit::RemoveScript),
        2 => (0..PAGE_COUNT, 0..PAGE_COUNT).prop_map(|(action, page)| Edit::Action(action, page)),
        2 => (0..PAGE_COUNT, proptest::collection::vec(0..PAGE_COUNT, 1..3)).prop_map(|(story, actions)| Edit::Story(story, actions)),
        1 => (0..PAGE_COUNT).prop_map(Edit::RemoveStory),
        1 => (0..PAGE_COUNT).prop_map(Edit::CorruptStory),
        1 => (0..4u8).prop_map(Edit::Login),
        1 => (0..PAGE_COUNT, 0..PAGE_COUNT).prop_map(|(from, to)| Edit::Baseline(from, to)),
    ]
}

fn apply_edit(project: &Project, edit: &Edit) {
    let remove_file = |path: String| drop(fs::remove_file(project.resolve_path(&path)));
    let (path, text) = match edit {
        Edit::Page(page, stylesheet, script) => (
            format!("site/{page}.html"),
            format!("<link rel=stylesheet href=/{stylesheet}.css><script type=module src=/{script}.js></script><body>{page}<script>document.write(localStorage.user)</script>"),
        ),
        Edit::Stylesheet(stylesheet, shade, imported_index) => {
            let import = imported_index.map(|imported_index| format!("@import '{imported_index}.css';")).unwrap_or_default();
            let side = ["top", "right", "bottom", "left"][*stylesheet];
            (format!("site/{stylesheet}.css"), format!("{import}body{{border-{side}:9px solid rgb({} 0 0)}}", shade * 60))
        }
        Edit::Script(script, value, imported_index) => {
            let import = imported_index.map(|imported_index| format!("import './{imported_index}.js';")).unwrap_or_default();
            (format!("site/{script}.js"), format!("{import}document.body.append(' {script}{value}')"))
        }
        Edit::Action(action, page) => (
            format!("retake/actions/{action}.json"),
            json!({ "action": format!("open-{action}"), "steps": [{ "kind": "navigate", "path": format!("/{page}.html") }] }).to_string(),
        ),
        Edit::Story(story, actions) => {
            let actions: Vec<_> = actions.iter().map(|action| json!({ "action": format!("open-{action}") })).collect();
            let needs = &["logged-in"][..story % 2];
            (format!("retake/stories/{story}.json"), json!({ "story": "A story", "actions": actions, "needs": needs }).to_string())
        }
        Edit::CorruptStory(story) => (format!("retake/stories/{story}.json"), "{ \"sto".into()),
        Edit::Login(user) => ("site/login.html".into(), format!("<script>localStorage.user = 'u{user}'</script>")),
        Edit::RemoveStylesheet(stylesheet) => return remove_file(format!("site/{stylesheet}.css")),
        Edit::RemoveScript(script) => return remove_file(format!("site/{script}.js")),
        Edit::RemoveStory(story) => return remove_file(format!("retake/stories/{story}.json")),
        Edit::Baseline(from, to) => {
            let path = |action| format!("retake/baselines/open-{action}/small.png");
            project.write_file(&path(to), project.read_file(&path(from)));
            return;
        }
    };
    project.write_file(&path, text);
}

/// Maps each case to its status and its image fingerprint.
fn collect_outcomes<'a>(
    stories: impl Iterator<Item = &'a StoryResult>,
) -> BTreeMap<String, (String, Option<Fingerprint>)> {
    let actions = stories.flat_map(|story| &story.actions).map(|action| {
        let image_fingerprint =
            if let Outcome::Captured(capture) = &action.outcome { Some(capture.actual.image) } else { None };
        (action.case_id.to_string(), (format!("{:?}", action.status()), image_fingerprint))
    });
    actions.collect()
}

/// Runs every story in a copy of `project`, without the invalid story files that a session skips.
fn run_in_copy(project: &Project) -> retake::model::RunResult {
    let copy = Project::with_config(&project.read_text("retake.toml"));
    for directory in ["site", "retake/actions", "retake/stories", "retake/baselines"] {
        for path in project.list_files(directory).iter().map(|file| format!("{directory}/{file}")) {
            let bytes = project.read_file(&path);
            if bytes != b"{ \"sto" {
                copy.write_file(&path, bytes);
            }
        }
    }
    copy.run_ci();
    retake::artifacts::results::read_results(&ReportLayout::new(copy.resolve_path("retake/report"))).unwrap()
}

/// Applies `iteration_count` random sequences of edits, and compares the results after each.
fn assert_session_matches_full_run(iteration_count: usize) {
    let seed: u8 = std::env::var("RETAKE_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut runner =
        TestRunner::new_with_rng(ProptestConfig::default(), TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]));
    let project = Project::with_static_site(SMALL_BREAKPOINT);
    project.write_login_page("");
    let page_edits = (0..PAGE_COUNT).flat_map(|index| {
        [
            Edit::Page(index, index, index % SCRIPT_COUNT),
            Edit::Stylesheet(index, 0, None),
            Edit::Action(index, index),
            Edit::Story(index, vec![index]),
        ]
    });
    page_edits
        .chain((0..SCRIPT_COUNT).map(|index| Edit::Script(index, 0, None)))
        .chain([Edit::Login(0)])
        .for_each(|edit| apply_edit(&project, &edit));
    project.run_ci();
    let mut session = SessionFixture::start_idle(&project);

    // A zero delay batches edits, a short one puts the next edit during a run, and `None` waits until idle.
    let steps_strategy =
        proptest::collection::vec((generate_edit(), proptest::option::of(prop_oneof![Just(0u64), 0..200u64])), 3..9);
    for iteration in 0..iteration_count {
        let steps = steps_strategy.new_tree(&mut runner).unwrap().current();
        for (edit, delay) in &steps {
            apply_edit(&project, edit);
            delay.map_or_else(|| session.wait_until_idle(), |ms| std::thread::sleep(Duration::from_millis(ms)));
        }
        session.wait_until_idle();
        let session_outcomes = collect_outcomes(session.results.values().map(|story| &**story));
        assert_eq!(
            session_outcomes,
            collect_outcomes(run_in_copy(&project).stories.iter()),
            "seed {seed}, iteration {iteration}: {steps:?}"
        );
    }
}

#[test]
fn watched_results_equal_a_full_run_after_random_edits() {
    assert_session_matches_full_run(1);
}

mod soak {
    #[test]
    fn watched_results_equal_a_full_run_after_each_of_six_edit_sequences() {
        super::assert_session_matches_full_run(6);
    }
}
