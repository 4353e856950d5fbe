//! Executes a plan's passes. Each job starts when its producers have finished and a worker is free.

mod auth_state;
mod durations;
mod results;
mod schedule;

use std::sync::Arc;

use miette::{IntoDiagnostic, Result, miette};
use tokio::task::JoinSet;
use tracing::{Instrument, info, info_span};

use self::schedule::{Scheduler, compute_worker_limit};
pub(crate) use self::{auth_state::AuthStateCache, durations::StoryDurations, results::ResultCollector};
use super::{
    context::RunContext,
    ensure_app_reachable,
    job::{self, JobResult},
    request::RunRequest,
};
use crate::{
    app::{database, has_app_server},
    diagnostics::format_error,
    model::{RunEventKind, Status},
    suite::{Pass, Plan},
};

pub(crate) struct Dispatcher {
    pub context: Arc<RunContext>,
    pub result_collector: ResultCollector,
    pub auth_states: AuthStateCache,
    pub durations: StoryDurations,
}

impl Dispatcher {
    pub(crate) async fn execute_plan(&mut self, plan: &Plan) -> Result<()> {
        let context = self.context.clone();
        let RunRequest { config, repeat_count, cancel_token, .. } = &context.request;
        for round in 1..=*repeat_count {
            if *repeat_count > 1 {
                context.events.emit_notice(format!("round {round} of {repeat_count}"));
            }
            for (pass_index, pass) in plan.passes.iter().enumerate() {
                info!(round, pass = pass_index + 1, job_count = pass.jobs.len(), "pass started");
                if let Some(reset_command) = config.database_reset_command() {
                    let reset_result = cancel_token
                        .run_until_cancelled(database::run_command("the database reset", reset_command, &config.root))
                        .await;
                    reset_result
                        .transpose()
                        .map_err(|error| miette!("{}", context.secrets.redact(&format_error(&error))))?;
                    context.browser.invalidate_cache();
                }
                self.execute_pass(pass, round == *repeat_count).await?;
            }
        }
        Ok(())
    }

    async fn execute_pass(&mut self, Pass { jobs }: &Pass, is_final_round: bool) -> Result<()> {
        let context = self.context.clone();
        let RunRequest { config, priority_stories, worker_count, cancel_token, .. } = &context.request;
        let is_stateful = has_app_server(config);
        let mut scheduler =
            Scheduler::new(jobs, priority_stories, is_stateful, |job| self.durations.estimate_duration_ms(&job.story));
        let mut waiting_job_count = context.waiting_job_count.subscribe();
        let mut tasks = JoinSet::new();
        self.auth_states.clear_states(jobs);
        loop {
            let worker_limit = compute_worker_limit(*worker_count, *waiting_job_count.borrow_and_update());
            while let Some(job_index) = scheduler.start_next_job(worker_limit) {
                let job = jobs[job_index].clone();
                if !cancel_token.is_cancelled() && self.result_collector.mark_started(&job) {
                    context.events.emit_event(RunEventKind::StoryStarted(job.story.name.clone()));
                }
                let job_input = job::JobInput {
                    auth_state: self.auth_states.merge_producer_states(&job),
                    previous_results: self.result_collector.get_previous_results(&job),
                    is_final_round,
                };
                let span = info_span!("job", story = %job.story.name, variant = %job.variant.name);
                let job_future =
                    cancel_token.clone().run_until_cancelled_owned(job::run_job(context.clone(), job, job_input));
                tasks.spawn(async move { (job_index, job_future.await) }.instrument(span));
            }
            let (job_index, job_result) = tokio::select! {
                join_result = tasks.join_next() => match join_result {
                    Some(join_result) => join_result.into_diagnostic()?,
                    None => return Ok(()),
                },
                _ = waiting_job_count.changed() => continue,
            };
            scheduler.finish_job(job_index);
            let job = &jobs[job_index];
            let Some(JobResult { results, produced_state }) = job_result.filter(|_| !cancel_token.is_cancelled())
            else {
                continue;
            };
            if results.iter().any(|result| result.status() == Status::Failed) {
                // If the app is down, abort with one error instead of failing every remaining story.
                ensure_app_reachable(&context.base_url).await?;
            }
            produced_state.map(|produced_state| self.auth_states.store_state(job, produced_state)).transpose()?;
            if let Some(story) = self.result_collector.finish_job(job, results, is_final_round) {
                context.events.emit_event(RunEventKind::StoryFinished(Arc::new(story.clone())));
            }
        }
    }
}
