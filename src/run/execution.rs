//! Executes one run, from acquiring the lock to building the result.

use std::{collections::HashSet, sync::Arc};

use jiff::Timestamp;
use miette::{Result, bail, miette};
use tokio::sync::watch;
use tokio_util::task::TaskTracker;
use tracing::{debug, info};

use super::{
    Runner,
    context::{EventEmitter, RunContext},
    dispatch::{AuthStateCache, Dispatcher, ResultCollector, StoryDurations},
    ensure_app_reachable,
    request::RunRequest,
    trace_state::SharedTraceState,
};
use crate::{
    artifacts::{RunLock, remove_previous_output},
    model::{Capture, Coverage, Mode, Outcome, RunEventKind, RunResult, Status, TimeRange},
    store::{Store, compute_screen_coverage},
    suite::{Plan, Secrets, compute_flow_coverage},
};

pub(crate) async fn execute_run(runner: &Runner, request: RunRequest, events: EventEmitter) -> Result<RunResult> {
    let RunRequest { config, suite, mode, .. } = &request;
    let (config, suite, mode) = (config.clone(), suite.clone(), *mode);
    // Built first, so that the secrets are redacted from everything that the run logs.
    let secrets = Secrets::from_project(&config, &suite);
    info!(?mode, story_count = request.stories.len(), repeat_count = request.repeat_count, "run started");
    let selected_stories =
        || suite.sort_topologically().into_iter().filter(|story| request.stories.contains(&story.name));
    events.emit_event(RunEventKind::Planned(selected_stories().map(|story| story.to_planned_story()).collect()));
    let _lock = match request.lock.clone() {
        Some(lock) => lock,
        None => {
            let lock = request
                .cancel_token
                .run_until_cancelled(RunLock::acquire(&config, |message| events.emit_notice(message)))
                .await;
            Arc::new(lock.ok_or_else(|| miette!("cancelled while waiting for another run"))??)
        }
    };
    let started_at = Timestamp::now();
    remove_previous_output(&request.report, request.mode, |story| {
        !request.stories.contains(story) && request.suite.stories.contains_key(story)
    })?;
    let flows = compute_flow_coverage(&suite, &config)?;

    let base_url = runner.resolve_base_url(&config).await?;
    let mut auth_states = AuthStateCache::new(config.clone(), &suite, &base_url);
    if request.reuse_auth_state && config.database.is_none() {
        auth_states.load_saved_states(&suite, |name| request.stories.contains(name));
    }
    let plan = Plan::new(&suite, &config, &request.stories, &|story| auth_states.has_state(story));
    debug!(pass_count = plan.passes.len(), job_count = plan.jobs().count(), "planned the run");
    if let Some(job) = plan.jobs().find(|job| config.database.is_none() && !job.story.fixtures.is_empty()) {
        bail!(
            "{} needs the fixture `{}`, but the config has no `[database.fixtures]`",
            job.story.name.file_name(),
            job.story.fixtures[0]
        );
    }
    ensure_app_reachable(&base_url).await?;
    let browser = runner.get_or_launch_browser().await?.clone();
    browser.invalidate_cache();
    let environment = browser.identity().to_environment(&config);
    let store = Store::open(&config, &suite, &environment, mode)?;
    if let Some(platform) = store.foreign_platform().filter(|_| mode != Mode::Ci) {
        let host = &environment.platform;
        events.emit_notice(format!(
            "the committed baselines are from {platform}, so this {host} machine uses a local set that git ignores"
        ));
    }
    events.emit_event(RunEventKind::Ready(environment.clone()));

    let rejections = store.load_rejections()?;
    let (waiting_job_count, blocking_tasks) = (watch::Sender::new(0), TaskTracker::new());
    let context = Arc::new(RunContext {
        request,
        events,
        browser,
        base_url,
        store,
        rejections,
        secrets,
        trace_state: SharedTraceState::default(),
        waiting_job_count,
        blocking_tasks,
    });
    let mut dispatcher = Dispatcher {
        result_collector: ResultCollector::new(&plan, context.request.report.clone()),
        auth_states,
        durations: StoryDurations::load(&config),
        context: context.clone(),
    };
    let dispatch_result = dispatcher.execute_plan(&plan).await;
    context.blocking_tasks.close();
    context.blocking_tasks.wait().await;
    dispatch_result?;

    let stories = dispatcher.result_collector.into_story_results();
    dispatcher.durations.update_and_save(&suite, &stories);
    let finished_stories: HashSet<_> = stories.iter().map(|story| &story.name).collect();
    let not_run = suite
        .stories
        .keys()
        .chain(suite.invalid_stories.keys())
        .filter(|name| !finished_stories.contains(name))
        .cloned()
        .collect();
    let coverage = Coverage { screens: compute_screen_coverage(&config, &suite, &environment), flows };
    let mut result = RunResult {
        time_range: TimeRange::since(started_at),
        mode,
        environment,
        stories,
        not_run,
        unused_baselines: Vec::new(),
        coverage,
    };
    share_new_baselines(&context.store, &mut result)?;
    result.unused_baselines = context.store.find_unused_baselines()?;
    if let Some(browser_mismatch) = context
        .store
        .describe_browser_drift()
        .filter(|_| result.actions().any(|action| action.status() == Status::Changed))
    {
        context.events.emit_notice(format!("{browser_mismatch}, which may explain changes"));
    }
    for observer in &context.request.observers {
        observer.on_run_finished(&result).await;
    }
    Ok(result)
}

fn share_new_baselines(store: &Store, result: &mut RunResult) -> Result<()> {
    let recorded_actions = result.actions().filter(|action| action.capture().is_some_and(Capture::is_recorded));
    let mut shared_paths =
        store.share_baselines(&recorded_actions.map(|action| action.case_id.clone()).collect::<Vec<_>>())?;
    for action in result.actions_mut() {
        if let (Outcome::Captured(capture), Some(path)) = (&mut action.outcome, shared_paths.remove(&action.case_id)) {
            capture.baseline_path = Some(path);
        }
    }
    Ok(())
}
