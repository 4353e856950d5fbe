//! Runs one job: a story in one variant.

mod action;
mod failure;
mod refusal;

use std::{sync::Arc, time::Instant};

use jiff::Timestamp;
use miette::{IntoDiagnostic, Result};
use tracing::{Instrument, debug, debug_span, info};

use self::{action::ActionExecutor, failure::ActionError};
use super::{
    capture::{CaptureTask, Sampler, build_capture_options},
    context::RunContext,
    redact::{AuthSecrets, Redactor},
    step_log::StepLog,
    trace,
    video::VideoRecorder,
};
use crate::{
    app::database,
    artifacts::replace_artifacts,
    browser::{Page, PageSetup, StorageState, capture_screenshot},
    diagnostics::format_error,
    model::{ActionResult, Behavior, Failure, ObservedBehavior, Outcome, RunEventKind, TimeRange},
    store::Subject,
    suite::{ActionCall, Bindings, Job},
    sys::fs::files,
};

const EARLIER_FAILURE_REASON: &str = "an earlier action failed";

pub(crate) struct JobInput {
    /// The auth state from the story's producers, or the reason that the story cannot run.
    pub auth_state: Result<StorageState, String>,
    /// The results of earlier rounds, if the story is repeated.
    pub previous_results: Vec<ActionResult>,
    /// Whether this round's results are the ones to report.
    pub is_final_round: bool,
}

pub(crate) struct JobResult {
    pub results: Vec<ActionResult>,
    /// For a producer: its auth state, or the skip reason for its dependents.
    pub produced_state: Option<Result<StorageState, String>>,
}

pub(crate) async fn run_job(
    context: Arc<RunContext>,
    job: Job,
    JobInput { auth_state, previous_results, is_final_round }: JobInput,
) -> JobResult {
    let started_at = Instant::now();
    info!(is_reported = job.is_reported, "job started");
    let mut executor = JobExecutor {
        context: &context,
        job: &job,
        previous_results,
        is_final_round,
        auth_secrets: auth_state.as_ref().map(AuthSecrets::new).unwrap_or_default(),
        results: Vec::new(),
        step_log: StepLog::default(),
        video_recorder: None,
    };
    executor.remove_trace();
    let produced_state = match auth_state {
        Err(reason) => {
            executor.skip_remaining_actions(&reason).await;
            executor.write_trace(None).await;
            Err(reason)
        }
        Ok(auth_state) => {
            let produced_state = executor.run_story(auth_state).await;
            executor.skip_remaining_actions(EARLIER_FAILURE_REASON).await;
            produced_state
                .map_err(|reason| format!("it depends on {}, which failed: {reason}", job.story.name.file_name()))
        }
    };
    info!(
        has_failed = executor.results.iter().any(is_sticky_failure),
        elapsed = ?started_at.elapsed(),
        "job finished"
    );
    JobResult { results: executor.results, produced_state: (!job.story.produces.is_empty()).then_some(produced_state) }
}

struct JobExecutor<'a> {
    context: &'a Arc<RunContext>,
    job: &'a Job,
    previous_results: Vec<ActionResult>,
    is_final_round: bool,
    auth_secrets: AuthSecrets,
    results: Vec<ActionResult>,
    step_log: StepLog,
    video_recorder: Option<VideoRecorder<'a>>,
}

impl JobExecutor<'_> {
    /// Executes actions until one fails. Returns the page's auth state, which is empty unless the story is a producer.
    async fn run_story(&mut self, auth_state: StorageState) -> Result<StorageState, String> {
        let (context, job) = (self.context, self.job);
        let started_at = Timestamp::now();
        let page = match self.open_page(auth_state).await {
            Ok(page) => page,
            Err(error) => {
                let message = context.secrets.redact(&format_error(&error));
                self.remove_artifacts().await;
                let behavior = Behavior { observed: ObservedBehavior::Error, ..Behavior::default() };
                self.record_result(started_at, Outcome::Failed(Box::new(Failure::new(&message))), behavior);
                self.write_trace(None).await;
                return Err(message);
            }
        };
        for observer in &context.request.observers {
            observer.on_job_started(job, &page).await;
        }
        let mut produced_state = self.execute_actions(&page).await.map(|()| StorageState::default());
        if produced_state.is_ok() && !job.story.produces.is_empty() {
            produced_state =
                page.read_storage_state().await.map_err(|error| format!("its auth state could not be read: {error}"));
        }
        for observer in &context.request.observers {
            observer.on_job_finished(job, &page, &self.results).await;
        }
        if let Some(video_recorder) = self.video_recorder.take() {
            let redactor = Redactor::for_page(context, &page, &self.auth_secrets).await;
            // An unfinished recording fails the evidence audit later, so a notice is enough here.
            if let Err(error) = video_recorder.finish_recordings(&self.results, &self.step_log, &redactor).await {
                context.events.emit_notice(format_error(&error));
            }
        }
        context.browser.release_page(page).await;
        produced_state
    }

    async fn open_page(&mut self, auth_state: StorageState) -> Result<Page> {
        let config = &self.context.request.config;
        for fixture_name in &self.job.story.fixtures {
            if let Some(command) = config.database.as_ref().and_then(|database| database.fixtures.get(fixture_name)) {
                database::run_command(&format!("the fixture `{fixture_name}`"), command, &config.root).await?;
                self.context.browser.invalidate_cache();
            }
        }
        let setup = PageSetup::new(config, &self.context.base_url, &self.job.variant, auth_state);
        let page = self.context.browser.open_page(setup).await.into_diagnostic()?;
        if self.job.is_reported {
            self.video_recorder = VideoRecorder::start(self.context, &page).await?;
        }
        Ok(page)
    }

    async fn execute_actions(&mut self, page: &Page) -> Result<(), String> {
        for call in &self.job.story.calls {
            let (started_at, mut behavior) = (Timestamp::now(), Behavior::default());
            let span = debug_span!("action", name = %call.action.name, occurrence = call.occurrence);
            match self.execute_action(page, call, &mut behavior).instrument(span).await {
                Ok(outcome) => {
                    self.finish_video_segment(page).await;
                    self.record_result(started_at, outcome, behavior);
                }
                Err(error) => {
                    let case_id = self.job.story.case_id(call, &self.job.variant.name);
                    let redactor = Redactor::for_page(self.context, page, &self.auth_secrets).await;
                    let case_id = self.job.is_reported.then_some(case_id);
                    let failure = failure::collect_failure_details(self.context, page, error, case_id, &redactor).await;
                    let message = failure.message.clone();
                    self.finish_video_segment(page).await;
                    self.record_result(started_at, Outcome::Failed(Box::new(failure)), behavior);
                    self.write_trace(Some((page, redactor))).await;
                    return Err(message);
                }
            }
        }
        Ok(())
    }

    async fn execute_action(
        &mut self,
        page: &Page,
        call: &ActionCall,
        behavior: &mut Behavior,
    ) -> Result<Outcome, ActionError> {
        let (context, job, action_index) = (self.context, self.job, self.results.len());
        let ActionCall { action, parameters, .. } = call;
        let bindings = Bindings { parameters, breakpoint: &job.variant.breakpoint.name };
        let previous_result = self.previous_results.get(action_index);
        if let Some(video_recorder) =
            self.video_recorder.as_mut().filter(|_| !previous_result.is_some_and(is_sticky_failure))
        {
            let case_id = job.story.case_id(call, &job.variant.name);
            let recording_name = video_recorder.start_segment(
                action_index,
                &case_id,
                previous_result.and_then(|previous_result| previous_result.behavior.recording.clone()),
            );
            behavior.observed = ObservedBehavior::Error;
            behavior.recording = Some(recording_name.map_err(|error| ActionError::new(format_error(&error)))?);
        }
        let (step_log, video_recorder) = (&mut self.step_log, self.video_recorder.as_mut());
        ActionExecutor { context, page, action_index, action, bindings, step_log, video_recorder, behavior }
            .execute_action()
            .await?;
        self.capture_action(page, call, bindings).await.inspect_err(|_| {
            (behavior.observed, behavior.refusal) = (ObservedBehavior::Error, None);
        })
    }

    async fn capture_action(
        &self,
        page: &Page,
        call: &ActionCall,
        bindings: Bindings<'_>,
    ) -> Result<Outcome, ActionError> {
        let action = &call.action;
        if !action.screenshot {
            return Ok(Outcome::Executed);
        }
        let case_id = self.job.story.case_id(call, &self.job.variant.name);
        let options = build_capture_options(self.context, action, &bindings).map_err(ActionError::new)?;
        if !self.job.is_reported {
            // Later steps and the auth state may depend on the page having settled as it does for a capture.
            return capture_screenshot(page, &options).await.map(|_| Outcome::Executed).map_err(ActionError::new);
        }
        let previous_outcome = self.previous_results.get(self.results.len()).map(|result| &result.outcome);
        let is_producer = !self.job.story.produces.is_empty();
        let sampler = Sampler { context: self.context, page, options, thresholds: action.diff };
        let task = CaptureTask { sampler, case_id, auth_secrets: &self.auth_secrets, is_producer };
        let outcome = task.execute_capture(previous_outcome).await;
        outcome.map_err(|error| ActionError::new(format_error(&error)))
    }

    async fn finish_video_segment(&mut self, page: &Page) {
        if let Some(video_recorder) = &mut self.video_recorder {
            video_recorder.finish_segment(page).await;
        }
    }

    fn remove_trace(&self) {
        if self.job.is_reported && self.previous_results.is_empty() {
            // Ignore errors: no result references a leftover trace.
            let _ = files::remove_file(
                &self.context.request.report.trace_path(&self.job.story.name, &self.job.variant.name),
            );
        }
    }

    /// If the story is repeated, only the first failure writes a trace.
    async fn write_trace(&self, page: Option<(&Page, Redactor)>) {
        if !self.previous_results.iter().any(is_sticky_failure)
            && let Err(error) = trace::write_trace(self.context, self.job, &self.results, &self.step_log, page).await
        {
            self.context.events.emit_notice(format!("{} has no trace: {}", self.job.story.name, format_error(&error)));
        }
    }

    async fn skip_remaining_actions(&mut self, reason: &str) {
        while self.results.len() < self.job.story.calls.len() {
            self.remove_artifacts().await;
            self.record_result(Timestamp::now(), Outcome::Skipped(reason.into()), Behavior::default());
        }
    }

    /// Removes the next action's artifacts from an earlier run.
    async fn remove_artifacts(&self) {
        if self.job.is_reported && self.previous_results.is_empty() {
            let case_id = self.job.story.case_id(&self.job.story.calls[self.results.len()], &self.job.variant.name);
            let remove_files = move |context: &RunContext| replace_artifacts(&context.request.report, &case_id, &[]);
            // Ignore errors: nothing reads the artifacts of an action that has no capture.
            let _ = self.context.run_blocking(remove_files).await;
        }
    }

    /// Appends the next action's result. If the story is repeated, the first failure is retained.
    fn record_result(&mut self, started_at: Timestamp, outcome: Outcome, behavior: Behavior) {
        let Job { story, variant, is_reported, .. } = self.job;
        let call = &story.calls[self.results.len()];
        let (outcome, behavior) = match self.previous_results.get(self.results.len()) {
            Some(previous_result) if is_sticky_failure(previous_result) => {
                (previous_result.outcome.clone(), previous_result.behavior.clone())
            }
            _ => (outcome, behavior),
        };
        let (case_id, time_range) = (story.case_id(call, &variant.name), TimeRange::since(started_at));
        let mut result = ActionResult {
            case_id,
            viewport: variant.breakpoint.size,
            parameters: call.parameters.clone(),
            time_range,
            outcome,
            behavior,
            review: None,
        };
        result.review =
            Subject::from_result(&result).and_then(|subject| self.context.rejections.get(&subject)).cloned();
        debug!(action = %call.action.name, status = ?result.status(), "action finished");
        if *is_reported && self.is_final_round {
            self.context.events.emit_event(RunEventKind::ActionFinished(Arc::new(result.clone())));
        }
        self.results.push(result);
    }
}

/// Whether `result` is a failure, which later rounds must not overwrite.
fn is_sticky_failure(result: &ActionResult) -> bool {
    result.status().is_failure()
}
