//! Runs the contract check during a watch session. It runs no stories itself: it observes those that the session
//! runs, and requests the declared routes when a check is scheduled.
//!
//! Unsafe (writing) routes and the tests are slow or modify files, and a modified file would trigger them again.
//! They therefore run only in a full check, and other checks reuse their last results.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures::future::{BoxFuture, FutureExt};
use miette::Result;
use tokio::sync::{Notify, OnceCell};
use tracing::debug;

use super::{
    checker::run_blocking,
    contract::{Caller, Snapshot},
    contract_change::{ContractChange, group_contract_changes},
    evaluate,
    findings::{Finding, FindingType},
    measure::{ApiCallObserver, MeasureMode, Measurer, ObservedCalls, ProgressCallbacks, RouteResponses},
    plan::Plan,
    test_command::{self, TestRun},
};
use crate::{
    browser::Page,
    config::Config,
    diagnostics::format_error,
    model::ActionResult,
    run::{Observer, Runner},
    suite::{Job, Secrets, Suite},
    sys::thread::lock_mutex,
};

/// A server that restarts on a file change first responds with its old code, and is then briefly unreachable.
const RETRY_DELAY: Duration = Duration::from_millis(400);
const MAX_ATTEMPTS: usize = 12;

#[derive(Default)]
pub(crate) struct Monitor {
    project: Mutex<Option<Arc<Project>>>,
    observed_calls: Arc<ObservedCalls>,
    check_trigger: Notify,
    test_trigger: Notify,
    is_full_check_requested: AtomicBool,
    last_test_run: Mutex<Option<TestRun>>,
}

struct Project {
    config: Arc<Config>,
    suite: Arc<Suite>,
    observer: OnceCell<Option<ApiCallObserver>>,
}

impl Project {
    /// Builds a plan from the snapshot on disk. Returns `None` if the project has no snapshot.
    async fn load_plan(&self) -> Result<Option<Arc<Plan>>> {
        let (config, suite) = (self.config.clone(), self.suite.clone());
        run_blocking(move || {
            Snapshot::load(&config)?.map(|snapshot| Plan::new(&config, suite, Some(snapshot)).map(Arc::new)).transpose()
        })
        .await
    }

    async fn get_or_init_observer(&self, observed_calls: &Arc<ObservedCalls>) -> Option<&ApiCallObserver> {
        let create_observer =
            async || Some(ApiCallObserver::new(self.load_plan().await.ok()??, observed_calls.clone()));
        self.observer.get_or_init(create_observer).await.as_ref()
    }
}

impl Monitor {
    pub(crate) fn set_project(&self, config: Arc<Config>, suite: Arc<Suite>) {
        let mut project = lock_mutex(&self.project);
        if project.as_ref().is_none_or(|old| old.config.api != config.api) {
            self.request_full_check();
        }
        *project = Some(Arc::new(Project { config, suite, observer: OnceCell::new() }));
    }

    /// Makes the next check include the unsafe routes and the tests.
    pub(crate) fn request_full_check(&self) {
        self.is_full_check_requested.store(true, Ordering::Relaxed);
    }

    pub(crate) fn schedule_check(&self) {
        self.check_trigger.notify_one();
    }

    /// Calls `on_result` with the result of each check. Never returns.
    pub(crate) async fn run(&self, on_result: impl Fn(Result<Vec<ContractChange>>)) {
        let route_loop = async {
            // This runner only provides the built-in static server: it starts no browser.
            let runner = Runner::default();
            let mut unsafe_responses = RouteResponses::default();
            loop {
                self.check_trigger.notified().await;
                on_result(self.check_with_retries(&runner, &mut unsafe_responses).await);
            }
        };
        let test_loop = async {
            loop {
                self.test_trigger.notified().await;
                let Some(project) = self.get_project() else { continue };
                let Project { config, suite, .. } = &*project;
                let Some(command_line) = &config.api.test_command else { continue };
                let test_run = test_command::run_tests(
                    command_line,
                    &config.api,
                    &config.root,
                    &Secrets::from_project(config, suite),
                )
                .await;
                *lock_mutex(&self.last_test_run) = Some(test_run.unwrap_or_else(|error| Err(format_error(&error))));
                self.schedule_check();
            }
        };
        futures::future::join(route_loop, test_loop).await;
    }

    fn get_project(&self) -> Option<Arc<Project>> {
        lock_mutex(&self.project).clone()
    }

    async fn check_with_retries(
        &self,
        runner: &Runner,
        unsafe_responses: &mut RouteResponses,
    ) -> Result<Vec<ContractChange>> {
        let Some(project) = self.get_project() else { return Ok(Vec::new()) };
        let Some(plan) = project.load_plan().await? else { return Ok(Vec::new()) };
        if project.get_or_init_observer(&self.observed_calls).await.is_none() {
            // The snapshot was just created, so the observer has been initialized to `None`. Reloading resets it.
            self.set_project(project.config.clone(), project.suite.clone());
        }
        for attempt in 1..MAX_ATTEMPTS {
            tokio::time::sleep(RETRY_DELAY).await;
            match self.check_once(runner, &plan, unsafe_responses).await {
                Ok(changes) => return Ok(changes),
                Err(error) => debug!(attempt, %error, "the check failed, and will be retried"),
            }
        }
        self.check_once(runner, &plan, unsafe_responses).await
    }

    async fn check_once(
        &self,
        runner: &Runner,
        plan: &Arc<Plan>,
        unsafe_responses: &mut RouteResponses,
    ) -> Result<Vec<ContractChange>> {
        let silent_progress = ProgressCallbacks { on_step: Arc::new(|_| {}), on_notice: Arc::new(|_| {}) };
        let measurer = Measurer { runner, plan, mode: MeasureMode::Check, progress: &silent_progress };
        let (mut measurement, login_state) = self.observed_calls.build_measurement(plan);
        let is_full_check = self.is_full_check_requested.load(Ordering::Relaxed);
        let responses = measurer.request_routes(login_state, |route| is_full_check || route.is_safe()).await?;
        if is_full_check {
            self.is_full_check_requested.store(false, Ordering::Relaxed);
            self.test_trigger.notify_one();
            unsafe_responses.clone_from(&responses);
        }
        unsafe_responses
            .retain(|name| plan.requested_routes.iter().any(|(declared, route)| declared == name && !route.is_safe()));
        measurement.responses.merge_new_callers(responses);
        measurement.responses.merge_new_callers(unsafe_responses.clone());
        measurement.tests = plan.api.test_command.as_ref().and(lock_mutex(&self.last_test_run).clone());

        let are_tests_pending = plan.api.test_command.is_some() && measurement.tests.is_none();
        // A story's call is timed only once, which is not enough to report a slowdown.
        let is_reliable = |finding: &Finding| match &finding.route {
            Some(name) => {
                finding.kind != FindingType::Timing || measurement.responses.routes[name].has_caller(&Caller::Retake)
            }
            None => !are_tests_pending,
        };
        let findings = evaluate::evaluate_measurement(plan, &measurement).into_iter().filter(is_reliable).collect();
        let changes = group_contract_changes(findings, &plan.expected, &measurement);
        debug!(is_full_check, are_tests_pending, change_count = changes.len(), "finished a watch check");
        Ok(changes)
    }
}

impl Observer for Monitor {
    fn on_job_started<'a>(&'a self, job: &'a Job, page: &'a Page) -> BoxFuture<'a, ()> {
        async move {
            if let Some(project) = self.get_project()
                && let Some(observer) = project.get_or_init_observer(&self.observed_calls).await
            {
                observer.on_job_started(job, page).await;
            }
        }
        .boxed()
    }

    fn on_job_finished<'a>(&'a self, job: &'a Job, page: &'a Page, results: &'a [ActionResult]) -> BoxFuture<'a, ()> {
        async move {
            if let Some(project) = self.get_project()
                && let Some(observer) = project.get_or_init_observer(&self.observed_calls).await
            {
                observer.on_job_finished(job, page, results).await;
            }
        }
        .boxed()
    }
}
