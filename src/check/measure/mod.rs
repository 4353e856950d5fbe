//! Measures the app: runs the stories, requests the routes and runs the tests.

mod call_observer;
mod measurement;
mod probe;
mod request;

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use miette::Result;
use tracing::debug;

pub(crate) use self::{
    call_observer::{ApiCallObserver, ObservedCalls},
    measurement::{Measurement, RouteResponses},
};
use self::{
    probe::{NamedRequest, RouteProbe},
    request::Request,
};
use super::{
    contract::{Caller, Contract},
    plan::{CredentialResolver, Plan},
    test_command,
};
use crate::{
    artifacts::{ReportLayout, RunLock},
    browser::StorageState,
    config::ApiRoute,
    diagnostics::format_count,
    model::{Mode, RunEvent, RunEventKind, StoryName},
    run::{RunRequest, Runner},
    suite::Secrets,
};

/// A route that is slower than this is measured again when recording. The first response is often slow while the
/// server compiles or fills its caches, and recording that time would mask a later slowdown.
const COLD_START_THRESHOLD_MS: u64 = 100;

/// Callbacks that receive progress messages.
#[derive(Clone)]
pub(crate) struct ProgressCallbacks {
    pub on_step: Arc<dyn Fn(&str) + Send + Sync>,
    /// Receives messages that should remain visible after the check.
    pub on_notice: Arc<dyn Fn(&str) + Send + Sync>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum MeasureMode {
    Record,
    Check,
}

pub(crate) struct Measurer<'a> {
    pub runner: &'a Runner,
    pub plan: &'a Arc<Plan>,
    pub mode: MeasureMode,
    pub progress: &'a ProgressCallbacks,
}

impl Measurer<'_> {
    /// Measures the stories, routes and tests. Writes the stories' captures to `report`.
    pub(crate) async fn measure_all(&self, report: &ReportLayout) -> Result<Measurement> {
        let Plan { config, suite, api, .. } = &**self.plan;
        // Without the lock, another run could modify or reset the app between the stories and the requests.
        let lock = Arc::new(RunLock::acquire(config, |text| (self.progress.on_notice)(text)).await?);
        let (mut measurement, login_state) = self.run_stories(suite.story_names(), report.clone(), &lock).await?;
        measurement.responses.merge_new_callers(self.request_routes(login_state, |_| true).await?);

        let inconclusive_stories = self.find_inconclusive_stories(&measurement);
        if !inconclusive_stories.is_empty() {
            debug!(stories = ?inconclusive_stories, "rerunning the stories that had a slow or missing call");
        }
        let (mut rerun, _) =
            self.run_stories(inconclusive_stories, ReportLayout::new(report.root().join("rerun")), &lock).await?;
        rerun.responses.retain(|name| self.plan.expected.routes.contains_key(name));
        rerun.responses.errors.clear();
        measurement.responses.merge_new_callers(rerun.responses);

        if let Some(command_line) = &api.test_command {
            (self.progress.on_step)("running the tests");
            measurement.tests = Some(
                test_command::run_tests(command_line, api, &config.root, &Secrets::from_project(config, suite)).await?,
            );
        }
        Ok(measurement)
    }

    async fn run_stories(
        &self,
        stories: BTreeSet<StoryName>,
        report: ReportLayout,
        lock: &Arc<RunLock>,
    ) -> Result<(Measurement, Option<StorageState>)> {
        if stories.is_empty() {
            return Ok(Default::default());
        }
        let (progress, story_count, finished_count) = (self.progress.clone(), stories.len(), AtomicUsize::new(0));
        (progress.on_step)(&format!("running {}", format_count(story_count, "story", "stories")));
        let handle_event = move |event: RunEvent| match event.kind {
            RunEventKind::Notice(text) => (progress.on_notice)(&text),
            RunEventKind::StoryFinished(story) => {
                (progress.on_step)(&format!(
                    "finished {} ({} of {story_count})",
                    story.name,
                    finished_count.fetch_add(1, Ordering::Relaxed) + 1
                ));
            }
            _ => {}
        };
        let request = RunRequest::new(self.plan.config.clone(), self.plan.suite.clone(), Mode::Check);
        let observed_calls = Arc::new(ObservedCalls::default());
        let observer = Arc::new(ApiCallObserver::new(self.plan.clone(), observed_calls.clone()));
        let request = RunRequest { stories, report, observers: vec![observer], lock: Some(lock.clone()), ..request };
        let run = Some(self.runner.run(request, handle_event).await?);
        let (measurement, login_state) = observed_calls.build_measurement(self.plan);
        debug!(
            story_count,
            failed_story_count = measurement.failed_stories.len(),
            route_count = measurement.responses.routes.len(),
            "observed the stories' calls"
        );
        Ok((Measurement { run, ..measurement }, login_state))
    }

    /// Requests the declared routes that satisfy `is_included`. If the login story failed, authenticated routes get
    /// an error instead.
    pub(crate) async fn request_routes(
        &self,
        login_state: Option<StorageState>,
        is_included: impl Fn(&ApiRoute) -> bool,
    ) -> Result<RouteResponses> {
        let config = &self.plan.config;
        let origin = &config.api_host.clone().unwrap_or(self.runner.resolve_base_url(config).await?);
        let failed_login_story = self.plan.login_story.as_ref().filter(|_| login_state.is_none());
        let mut credentials = CredentialResolver::new(login_state.unwrap_or_default());
        let (mut requests, mut unsent): (Vec<NamedRequest>, _) = (Vec::new(), RouteResponses::default());
        for (name, route) in self.plan.requested_routes.iter().filter(|(_, route)| is_included(route)) {
            match failed_login_story.filter(|_| route.auth) {
                Some(story) => {
                    unsent.add_error(name.clone(), Caller::Retake, format!("the login story {story} failed"))
                }
                None => {
                    requests.push((name.clone(), Request::new(route, origin, &self.plan.api.auth, &mut credentials)?))
                }
            }
        }
        if requests.is_empty() {
            return Ok(unsent);
        }
        (self.progress.on_step)(&format!("requesting {}", format_count(requests.len(), "route", "routes")));
        let probe = RouteProbe::new(origin, self.plan.timeout(), self.plan.create_body_reader(credentials.secrets))?;
        let mut responses = probe.measure_routes(&requests).await?;
        let is_inconclusive = |(name, request): &NamedRequest, current: &Contract| match self.mode {
            MeasureMode::Record => request.is_safe && current.min_duration_ms() > COLD_START_THRESHOLD_MS,
            MeasureMode::Check => {
                self.plan.expected.routes.get(name).is_some_and(|recorded| recorded.find_slowdown(current).is_some())
            }
        };
        probe.remeasure_routes(&requests, &mut responses, is_inconclusive).await;
        responses.merge_new_callers(unsent);
        debug!(response_count = responses.routes.len(), error_count = responses.errors.len(), "requested the routes");
        Ok(responses)
    }

    /// Returns the stories to rerun. Retake never replays their calls, so only a rerun shows whether a slow or
    /// missing call is reproducible.
    fn find_inconclusive_stories(&self, measurement: &Measurement) -> BTreeSet<StoryName> {
        let recorded = self
            .plan
            .expected
            .routes
            .iter()
            .filter(|(name, _)| self.mode == MeasureMode::Check && !name.is_ignored(&self.plan.api));
        let inconclusive_stories = recorded.filter_map(|(name, recorded)| {
            let current = measurement.responses.routes.get(name);
            if current
                .is_some_and(|current| current.has_caller(&Caller::Retake) || recorded.find_slowdown(current).is_none())
            {
                return None;
            }
            recorded.callers().find_map(|caller| match caller {
                Caller::Story(story)
                    if current.is_none_or(|current| current.has_caller(caller))
                        && measurement.find_incomplete_reason(name, caller).is_none() =>
                {
                    self.plan.suite.stories.contains_key(story).then(|| story.clone())
                }
                _ => None,
            })
        });
        inconclusive_stories.collect()
    }
}
