//! Tests the state and its views with events, without a terminal, a browser or a store.

mod decisions;
mod list;
mod session;
mod viewer;
mod views;

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use keybinds::KeySeq;
use ratatui::{buffer::Buffer, layout::Rect};

use super::{
    graphics::{ColorDepth, Graphics, Protocol},
    input::Keymap,
    model::Item,
    state::{Effect, Event, ProjectState, State},
    view::{self, Palette, Theme},
    workers::{StoreRequest, StoreResponse},
};
use crate::{
    config::Config,
    model::*,
    store::{DecisionResult, Subject},
    watch::{SessionCommand, SessionEvent},
};

const DESKTOP_VIEWPORT: Size = Size { width: 1280, height: 800 };

struct WorkstationFixture {
    state: State,
    now: Instant,
    run_id: RunId,
}

impl WorkstationFixture {
    fn new(protocol: Protocol, columns: u16, rows: u16) -> Self {
        Self::with_keymap("default", protocol, columns, rows)
    }

    fn with_keymap(keymap_name: &str, protocol: Protocol, columns: u16, rows: u16) -> Self {
        let config = Config::parse(Path::new("/shop/retake.toml"), "baseUrl = 'http://127.0.0.1:1'").unwrap();
        let cell_size = Size { width: 10, height: 20 };
        let graphics =
            Graphics { protocol, cell_size, color_depth: ColorDepth::None, background: [0; 3], in_tmux: false };
        let state = State::new(
            ProjectState::new(config.into()),
            Keymap::load_built_in(keymap_name).unwrap(),
            graphics,
            Rect::new(0, 0, columns, rows),
        );
        Self { state, now: Instant::now(), run_id: RunId(0) }
    }

    fn with_sample_results(protocol: Protocol, columns: u16, rows: u16) -> Self {
        Self::new(protocol, columns, rows).add_sample_results()
    }

    /// Completes a run that has one result of each kind.
    fn add_sample_results(mut self) -> Self {
        let failure = Failure {
            step: Some("click button \"Pay\"".into()),
            step_index: Some(1),
            near_matches: vec!["button \"Pay later\"".into()],
            console_errors: vec!["TypeError: \x1b[31mcart\x1b[0m is null".into()],
            network_errors: vec!["POST /api/cart: 500".into()],
            ..Failure::new("button \"Pay\" was not found")
        };
        self.complete_run(vec![
            build_result("checkout", "desktop", Outcome::Failed(failure.into())),
            build_result("invoice", "desktop", build_changed_outcome("$84.50", |_| {})),
            build_result("invoice", "mobile", build_changed_outcome("$84.50", |_| {})),
            build_result("pricing", "desktop", build_captured_outcome(Verdict::New { recorded: false }, "prices")),
            build_result("sign-in", "desktop", build_captured_outcome(Verdict::Pass(Metrics::IDENTICAL), "form")),
            build_result(
                "ticker",
                "desktop",
                build_changed_outcome("$1", |change| {
                    change.flake = Some(Flake { element: "span.clock".into(), mask: Some(".clock".into()) })
                }),
            ),
        ]);
        self
    }

    /// Handles `event` and prepares the next frame.
    fn send_event(&mut self, event: Event) {
        self.state.handle_event(event, self.now);
        self.state.prepare_frame(self.now);
    }

    fn send_session_event(&mut self, event: SessionEvent) {
        self.send_event(Event::Session(event));
    }

    fn build_run_event(&self, kind: RunEventKind) -> Event {
        Event::Session(SessionEvent::Run(RunEvent { run_id: self.run_id, kind }))
    }

    /// Starts a run of the stories in `results`, and returns their `StoryFinished` events.
    fn start_run(&mut self, results: Vec<ActionResult>) -> Vec<Event> {
        self.run_id.0 += 1;
        let stories = results.chunk_by(|a, b| a.case_id.story == b.case_id.story).map(|actions| StoryResult {
            name: actions[0].case_id.story.clone(),
            title: format!("A customer visits {}", actions[0].case_id.story),
            time_range: actions[0].time_range,
            actions: actions.to_vec(),
            trace_path: None,
        });
        let stories: Vec<_> = stories.collect();
        let planned = stories.iter().map(|story| PlannedStory {
            name: story.name.clone(),
            title: story.title.clone(),
            path: story.name.file_name().into(),
            case_ids: story.actions.iter().map(|action| action.case_id.clone()).collect(),
        });
        self.send_event(self.build_run_event(RunEventKind::Planned(planned.collect())));
        self.send_event(self.build_run_event(RunEventKind::Ready(build_environment())));
        stories.into_iter().map(|story| self.build_run_event(RunEventKind::StoryFinished(Arc::new(story)))).collect()
    }

    fn complete_run(&mut self, results: Vec<ActionResult>) {
        self.start_run(results).into_iter().for_each(|event| self.send_event(event));
        self.send_session_event(SessionEvent::Idle);
        self.state.take_effects();
    }

    fn advance_clock(&mut self) {
        self.now += Duration::from_secs(1);
    }

    fn press_keys(&mut self, keys: &str) -> &mut Self {
        keys.parse::<KeySeq>().unwrap().as_slice().iter().for_each(|key| self.send_event(Event::Key(*key)));
        self
    }

    /// Responds to each requested decision with success, and returns their descriptions.
    fn confirm_decisions(&mut self) -> Vec<String> {
        let mut descriptions = Vec::new();
        for effect in self.state.take_effects() {
            if let Effect::Store(_, StoreRequest::Decide(targets, review)) = effect {
                let subjects: Vec<_> = targets.into_iter().map(|target| target.subject).collect();
                descriptions.extend(subjects.iter().map(|subject| format!("{:?} {subject}", review.decision)));
                let decision_result = DecisionResult { applied: subjects.clone(), ..DecisionResult::default() };
                self.send_event(Event::Store(StoreResponse::Decided(subjects, review, Ok(decision_result))));
            }
        }
        descriptions
    }

    /// Takes the queued effects, and returns the session commands among them, other than `Select`.
    fn take_session_commands(&mut self) -> Vec<SessionCommand> {
        let commands = self.state.take_effects().into_iter().filter_map(|effect| match effect {
            Effect::Session(SessionCommand::Select(_)) => None,
            Effect::Session(command) => Some(command),
            _ => None,
        });
        commands.collect()
    }

    /// The results that the workstation would save.
    fn build_run_result(&self) -> RunResult {
        let empty_coverage = CoverageMetric::from_items([]);
        let mut run = RunResult {
            time_range: TimeRange::since(Timestamp::UNIX_EPOCH),
            mode: Mode::Workstation,
            environment: build_environment(),
            stories: Vec::new(),
            not_run: Vec::new(),
            unused_baselines: Vec::new(),
            coverage: Coverage { screens: empty_coverage.clone(), flows: empty_coverage },
        };
        self.state.project().fill_run_result(&mut run);
        run
    }

    fn selected_title(&self) -> String {
        self.state.displayed_item().map(Item::format_title).unwrap_or_default()
    }

    fn selected_subject(&self) -> Subject {
        self.state.displayed_item().unwrap().subject().unwrap().clone()
    }

    fn render_screen(&self) -> String {
        let mut buffer = Buffer::empty(self.state.viewer().window());
        view::draw_frame(&self.state, &Theme::from_palette(Palette::None), &mut buffer);
        let rows = buffer.content.chunks(usize::from(buffer.area.width).max(1));
        rows.map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>().trim_end().to_owned() + "\n").collect()
    }

    #[track_caller]
    fn assert_screen_contains(&self, text: &str) {
        assert!(self.render_screen().contains(text), "expected {text:?} in:\n{}", self.render_screen());
    }
}

fn create_sample_fixture() -> WorkstationFixture {
    WorkstationFixture::with_sample_results(Protocol::Blocks, 110, 24)
}

/// A fixture that has completed one run for each of `stories`, in order, each with a changed capture.
fn create_fixture_with_stories(stories: &[&str]) -> WorkstationFixture {
    let mut fixture = WorkstationFixture::new(Protocol::Blocks, 110, 24);
    for story in stories {
        fixture.complete_run(vec![build_result(story, "desktop", build_changed_outcome("$1", |_| {}))]);
    }
    fixture
}

fn build_environment() -> Environment {
    Environment {
        browser: "chromium".into(),
        browser_version: "1".into(),
        platform: "linux".into(),
        retake_version: "1".into(),
        capture_mode: CaptureMode::Viewport,
        color_scheme: ColorScheme::Light,
    }
}

fn build_result(story: &str, breakpoint: &str, outcome: Outcome) -> ActionResult {
    let case_id = CaseId {
        story: story.parse().unwrap(),
        action: "open".parse().unwrap(),
        occurrence: 1,
        variant: breakpoint.parse().unwrap(),
    };
    let time_range = TimeRange { started: Timestamp::UNIX_EPOCH, finished: Timestamp::UNIX_EPOCH };
    ActionResult {
        case_id,
        viewport: DESKTOP_VIEWPORT,
        parameters: Default::default(),
        time_range,
        outcome,
        behavior: Default::default(),
        review: None,
    }
}

fn build_captured_outcome(verdict: Verdict, image: &str) -> Outcome {
    let hash_contents = |image: &str| ContentHashes { image: Fingerprint::from_bytes(image.as_bytes()), aria: None };
    let baseline = (!matches!(verdict, Verdict::New { .. })).then(|| hash_contents("before"));
    Outcome::Captured(Capture {
        verdict,
        baseline,
        baseline_path: None,
        actual: hash_contents(image),
        aria_changed: false,
    })
}

/// A changed capture in which the text of the "Total" cell is now `total`.
fn build_changed_outcome(total: &str, modify_change: impl FnOnce(&mut Change)) -> Outcome {
    let cause =
        Cause { message: format!("td \"Total\": text $64.50 → {total}"), regions: vec![0], ..Cause::default() };
    let difference = Difference {
        baseline_size: DESKTOP_VIEWPORT,
        actual_size: DESKTOP_VIEWPORT,
        metrics: Some(Metrics { diff_pixels: 412, diff_ratio: 0.0004, ssim_score: 0.9991 }),
        regions: vec![Region { x: 600, y: 400, width: 40, height: 16 }],
        moved: Vec::new(),
    };
    let mut change = Change { difference, causes: vec![cause], flake: None };
    modify_change(&mut change);
    build_captured_outcome(Verdict::Changed(change.into()), total)
}
