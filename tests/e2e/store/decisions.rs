//! Properties of decisions and undo, on the real store with small synthetic captures.

use std::collections::BTreeMap;

use proptest::{
    prelude::*,
    test_runner::{RngSeed, TestRunner},
};
use serde_json::json;

use super::list_baseline_images;
use crate::support::Project;
use retake::{
    artifacts::{Artifact, ArtifactFile, CaptureFiles, ReportLayout},
    compare::Image,
    config::Config,
    model::{CaseId, Decision, Environment, Mode, Review, Size},
    review::Reviews,
    store::{DecisionTarget, Reviewer, Snapshot, Store, Subject},
    suite::Suite,
    sys::fs::files,
};

/// A project with one action in four cases, one of which is a repeated call in the same story.
struct StoreFixture {
    project: Project,
    config: Config,
    suite: Suite,
    environment: Environment,
    case_ids: Vec<CaseId>,
}

fn build_page_snapshot(shade: u8) -> Vec<u8> {
    json!({ "version": 1, "shade": shade }).to_string().into_bytes()
}

fn build_snapshot(shade: u8) -> Snapshot {
    let png = Image::from_fn(Size { width: 4, height: 4 }, |_, _| [shade * 60, 0, 0, 255]).encode_png();
    Snapshot { png, aria: Some(format!("- text: {shade}")), page: Some(build_page_snapshot(shade)) }
}

impl StoreFixture {
    fn new() -> Self {
        let project = Project::with_static_site("");
        project.write_action("snap", json!({ "steps": [] }));
        project.write_story("a", &["snap"], json!({})).write_story("b", &["snap", "snap"], json!({})).write_story(
            "c",
            &["snap"],
            json!({}),
        );
        let config = Config::load(&project.resolve_path("retake.toml")).unwrap();
        let suite = Suite::load(&config);
        let environment = json!({
            "browser": "chromium", "browserVersion": "1", "platform": "linux",
            "retakeVersion": "1", "captureMode": "viewport", "colorScheme": "light",
        });
        Self {
            case_ids: suite.list_captured_cases(),
            environment: serde_json::from_value(environment).unwrap(),
            project,
            config,
            suite,
        }
    }

    fn create_reviewer(&self) -> Reviewer {
        Reviewer::from_environment(&self.config, &self.suite, &self.environment)
    }

    /// Reads the baseline that each case is compared with.
    fn read_baselines(&self) -> Vec<Option<Snapshot>> {
        let store = Store::open(&self.config, &self.suite, &self.environment, Mode::Workstation).unwrap();
        self.case_ids
            .iter()
            .map(|case_id| store.read_baseline(case_id).unwrap().map(|baseline| baseline.snapshot))
            .collect()
    }

    fn read_baseline_files(&self) -> BTreeMap<String, Vec<u8>> {
        self.project.read_files("retake/baselines")
    }

    /// Writes a capture for the case at `case_index` to the report, as a run would.
    fn write_capture(&self, case_index: usize, shade: u8) -> DecisionTarget {
        let (case_id, actual) = (self.case_ids[case_index].clone(), build_snapshot(shade));
        let report = ReportLayout::from_config(&self.config);
        let write_artifact = |artifact, bytes: &[u8]| {
            let path = report.artifact_path(&case_id, artifact);
            files::write_atomic(&path, bytes).unwrap();
            ArtifactFile { root_directory: report.root().to_owned(), path, expected_hash: None, version: 0 }
        };
        let capture_files = CaptureFiles {
            image: write_artifact(Artifact::Actual, &actual.png),
            aria: actual.aria.as_ref().map(|aria| write_artifact(Artifact::ActualAria, aria.as_bytes())),
            page_snapshot: actual.page.as_ref().map(|page| write_artifact(Artifact::ActualPage, page)),
        };
        let baseline = self.read_baselines()[case_index].as_ref().map(Snapshot::compute_hashes);
        let subject = Subject::Capture { case_id, baseline, actual: actual.compute_hashes() };
        DecisionTarget { subject, actual: Some(capture_files) }
    }

    fn apply_decision(&self, target: &DecisionTarget, decision: Decision) {
        let result = self
            .create_reviewer()
            .apply_review(std::slice::from_ref(target), &Review { decision, note: None })
            .unwrap();
        assert_eq!(result.refused, []);
    }
}

/// Applies `sequence_count` random sequences of decisions, generated from `seed`, then undoes and redoes each one.
fn check_decision_sequences(sequence_count: u32, seed: u64) {
    let config = ProptestConfig {
        cases: sequence_count,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let sequences = prop::collection::vec((0..4usize, 0..3u8, prop::bool::weighted(0.25)), 1..14);
    TestRunner::new(config).run(&sequences, check_decision_sequence).unwrap();
}

/// Each operation approves a capture of `(case_index, shade)`, and then rejects it if `should_reject` is set.
fn check_decision_sequence(operations: Vec<(usize, u8, bool)>) -> Result<(), TestCaseError> {
    let fixture = StoreFixture::new();
    let mut history = vec![fixture.read_baseline_files()];
    for (case_index, shade, should_reject) in operations {
        let before = fixture.read_baselines();
        let mut expected = before.clone();
        if expected[case_index].replace(build_snapshot(shade)) == Some(build_snapshot(shade)) {
            continue;
        }
        let target = fixture.write_capture(case_index, shade);
        fixture.apply_decision(&target, Decision::Approved);
        prop_assert_eq!(&fixture.read_baselines(), &expected);
        if expected.iter().all(|baseline| *baseline == expected[0]) {
            prop_assert_eq!(list_baseline_images(&fixture.project), ["snap/desktop.png"]);
        }
        history.push(fixture.read_baseline_files());
        if should_reject {
            fixture.apply_decision(&target, Decision::Rejected);
            prop_assert_eq!(&fixture.read_baselines(), &before);
            history.push(fixture.read_baseline_files());
        }
    }
    for files in history.iter().rev().skip(1) {
        prop_assert!(fixture.create_reviewer().undo().unwrap().is_some());
        prop_assert_eq!(&fixture.read_baseline_files(), files);
    }
    prop_assert!(fixture.create_reviewer().undo().unwrap().is_none());
    for files in history.iter().skip(1) {
        prop_assert!(fixture.create_reviewer().redo().unwrap().is_some());
        prop_assert_eq!(&fixture.read_baseline_files(), files);
    }
    Ok(())
}

#[test]
fn a_decision_affects_one_case_and_undo_restores_every_byte() {
    check_decision_sequences(8, 3);
}

#[test]
fn an_external_baseline_change_makes_a_decision_stale_and_prevents_undo() {
    let fixture = StoreFixture::new();
    let target = fixture.write_capture(0, 1);
    fixture.apply_decision(&target, Decision::Approved);
    assert!(fixture.create_reviewer().load_active_reviews::<Reviews>().unwrap().contains(&target.subject));
    fixture.project.write_file("retake/baselines/snap/desktop.a.png", build_snapshot(2).png);
    let modified_files = fixture.read_baseline_files();
    assert!(fixture.create_reviewer().load_active_reviews::<Vec<_>>().unwrap().is_empty());
    assert!(fixture.create_reviewer().undo().unwrap_err().to_string().contains("cannot undo or redo the decision"));
    assert_eq!(fixture.read_baseline_files(), modified_files);
}

#[test]
fn undoing_the_first_approval_retains_the_manifest_for_later_baselines() {
    let fixture = StoreFixture::new();
    fixture.apply_decision(&fixture.write_capture(0, 1), Decision::Approved);
    let other_case_id = CaseId { action: "other".parse().unwrap(), ..fixture.case_ids[0].clone() };
    Store::open(&fixture.config, &fixture.suite, &fixture.environment, Mode::Run)
        .unwrap()
        .record_baseline(&other_case_id, build_snapshot(2))
        .unwrap();
    fixture.create_reviewer().undo().unwrap();
    assert_eq!(fixture.read_baselines()[0], None);
    assert!(fixture.project.resolve_path("retake/baselines/manifest.json").exists());
}

#[test]
fn a_capture_replaced_during_review_is_refused() {
    let fixture = StoreFixture::new();
    let displayed_target = fixture.write_capture(0, 1);
    fixture.write_capture(0, 2);
    let result = fixture
        .create_reviewer()
        .apply_review(&[displayed_target], &Review { decision: Decision::Approved, note: None })
        .unwrap();
    assert!(result.applied.is_empty() && fixture.read_baseline_files().is_empty());
}

#[test]
fn a_story_with_an_invalid_file_retains_its_baseline() {
    let mut fixture = StoreFixture::new();
    (0..4).for_each(|case_index| fixture.apply_decision(&fixture.write_capture(case_index, 1), Decision::Approved));
    fixture.project.write_file("retake/stories/c.json", "{ \"story\": ");
    fixture.suite = Suite::load(&fixture.config);
    (0..3).for_each(|case_index| fixture.apply_decision(&fixture.write_capture(case_index, 2), Decision::Approved));
    assert_eq!(fixture.read_baselines()[3], Some(build_snapshot(1)));
    assert_eq!(
        Store::open(&fixture.config, &fixture.suite, &fixture.environment, Mode::Run)
            .unwrap()
            .find_unused_baselines()
            .unwrap(),
        []
    );
}

mod soak {
    #[test]
    fn a_decision_affects_one_case_and_undo_restores_every_byte_in_200_sequences() {
        super::check_decision_sequences(200, 4);
    }
}
