//! Observes the JSON API calls that stories make, and records their responses.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::future::{BoxFuture, FutureExt};
use url::Url;

use super::measurement::{Measurement, RouteResponses};
use crate::{
    browser::{NetworkErrorKind, Page, Request, ResourceType, Response, StorageState},
    check::{
        contract::{
            Body, BodyReader, Caller, KnownSecrets, MAX_BODY_BYTES, ResponseRecord, RouteName, Shape, Status,
            ValueKind, is_json_type,
        },
        plan::Plan,
    },
    model::{ActionResult, StoryName, VariantName},
    run::Observer,
    suite::Job,
    sys::thread::lock_mutex,
};

/// How long a finished story waits for a pending call that is not in the snapshot, which may be a long poll.
const UNKNOWN_CALL_TIMEOUT: Duration = Duration::from_secs(2);
const NO_CONTENT: u16 = 204;

pub(crate) struct ApiCallObserver {
    plan: Arc<Plan>,
    reader: Arc<BodyReader>,
    observed_calls: Arc<ObservedCalls>,
}

/// The API calls from the latest run of each story, at each variant.
#[derive(Default)]
pub(crate) struct ObservedCalls(Mutex<BTreeMap<(StoryName, VariantName), JobCalls>>);

#[derive(Default)]
struct JobCalls {
    responses: RouteResponses,
    json_routes: HashSet<RouteName>,
    has_passed: bool,
    /// The final storage state, if this is the login story.
    login_state: Option<StorageState>,
}

/// An API call: the first and last request of a redirect chain.
struct ApiCall {
    url: Url,
    first_request: Request,
    last_request: Request,
}

enum CallOutcome {
    Complete(Status, Duration, Body),
    Failed { reason: String, was_canceled: bool },
}

impl Observer for ApiCallObserver {
    fn on_job_started<'a>(&'a self, _: &'a Job, page: &'a Page) -> BoxFuture<'a, ()> {
        // An older browser may reject this command. A route whose body it then discards is reported as unverified.
        page.retain_bodies(MAX_BODY_BYTES as u32).map(drop).boxed()
    }

    fn on_job_finished<'a>(&'a self, job: &'a Job, page: &'a Page, results: &'a [ActionResult]) -> BoxFuture<'a, ()> {
        async move {
            let mut job_calls = self.collect_job_calls(&job.story.name, page).await;
            job_calls.has_passed = !results.iter().any(|result| result.status().is_failure());
            if job_calls.has_passed && self.plan.login_story.as_ref() == Some(&job.story.name) {
                job_calls.login_state = page.read_storage_state().await.ok();
            }
            lock_mutex(&self.observed_calls.0).insert((job.story.name.clone(), job.variant.name.clone()), job_calls);
        }
        .boxed()
    }
}

impl ObservedCalls {
    /// Returns the responses of the JSON routes that the stories in `plan` called, and the login state. A route that
    /// is in the snapshot is included even if its response is no longer JSON.
    pub(crate) fn build_measurement(&self, plan: &Plan) -> (Measurement, Option<StorageState>) {
        let calls_by_job = lock_mutex(&self.0);
        let (mut measurement, mut login_state, mut json_routes) = (Measurement::default(), None, HashSet::new());
        for story in plan.suite.stories.values() {
            for variant in &story.variants {
                let job_calls = calls_by_job.get(&(story.name.clone(), variant.name.clone()));
                measurement
                    .failed_stories
                    .extend(job_calls.is_none_or(|job_calls| !job_calls.has_passed).then(|| story.name.clone()));
                let Some(job_calls) = job_calls else { continue };
                measurement.responses.merge(&job_calls.responses);
                json_routes.extend(&job_calls.json_routes);
                login_state = job_calls.login_state.clone().or(login_state);
            }
        }
        let is_included = |name: &RouteName| json_routes.contains(name) || plan.expected.routes.contains_key(name);
        measurement.responses.retain(|name| is_included(name) && !name.is_ignored(&plan.api));
        (measurement, login_state)
    }
}

impl ApiCallObserver {
    pub(crate) fn new(plan: Arc<Plan>, observed_calls: Arc<ObservedCalls>) -> Self {
        Self { reader: Arc::new(plan.create_body_reader(KnownSecrets::default())), plan, observed_calls }
    }

    /// Returns the URL of `request`, if it is an unmocked XHR or fetch request to the app.
    fn parse_api_url(&self, request: &Request, page: &Page) -> Option<Url> {
        let is_api_call =
            matches!(request.resource_type, ResourceType::Xhr | ResourceType::Fetch) && !request.is_mocked;
        let mut app_urls = self.plan.config.api_host.iter().chain([&page.setup().base_url]);
        Url::parse(&request.url)
            .ok()
            .filter(|url| is_api_call && app_urls.any(|app_url| app_url.origin() == url.origin()))
    }

    async fn collect_job_calls(&self, story: &StoryName, page: &Page) -> JobCalls {
        let get_pending_route = |request: &Request| {
            let url = self.parse_api_url(request, page).filter(|_| request.response.is_none())?;
            let name = RouteName::from_observed(&request.method, &url, &self.reader.secrets, &HashSet::new());
            Some(name).filter(|name| !name.is_ignored(&self.plan.api))
        };
        let is_known = |request: &Request| {
            get_pending_route(request).is_some_and(|name| self.plan.expected.routes.contains_key(&name))
        };
        // A page that crashed has already failed its story, and the requests that it logged are still used.
        let _ = futures::join!(
            page.wait_for_responses(UNKNOWN_CALL_TIMEOUT, |request| get_pending_route(request).is_some()),
            page.wait_for_responses(self.plan.timeout(), is_known)
        );

        let mut identifiers = HashSet::new();
        let mut outcomes = Vec::new();
        for call in self.list_calls(page) {
            let mut outcome = self.read_outcome(&call, page).await;
            if let CallOutcome::Complete(.., body) = &mut outcome {
                identifiers.extend(std::mem::take(&mut body.identifiers));
            }
            outcomes.push((call, outcome));
        }
        let mut job_calls = JobCalls::default();
        for (call, outcome) in outcomes {
            let name =
                RouteName::from_observed(&call.first_request.method, &call.url, &self.reader.secrets, &identifiers);
            job_calls.add_call(name, Caller::Story(story.clone()), &call, outcome);
        }
        job_calls
    }

    /// Groups the logged requests into calls. Skips cached responses, which are duplicates and have no real timing.
    fn list_calls(&self, page: &Page) -> Vec<ApiCall> {
        let mut redirect_chains: HashMap<_, Vec<_>> = HashMap::new();
        page.read_log()
            .requests
            .into_iter()
            .for_each(|request| redirect_chains.entry(request.id.clone()).or_default().push(request));
        let build_call = |redirect_chain: Vec<Request>| {
            let (first_request, last_request) = (redirect_chain.first()?.clone(), redirect_chain.last()?.clone());
            let is_from_network = !last_request.is_mocked
                && !last_request.response.as_ref().is_some_and(|response| response.is_from_cache);
            Some(ApiCall {
                url: self.parse_api_url(&first_request, page).filter(|_| is_from_network)?,
                first_request,
                last_request,
            })
        };
        redirect_chains.into_values().filter_map(build_call).collect()
    }

    async fn read_outcome(&self, ApiCall { first_request, last_request, .. }: &ApiCall, page: &Page) -> CallOutcome {
        let build_failure = |reason: &str| CallOutcome::Failed {
            reason: last_request.error.as_ref().map_or(reason, |error| &error.text).to_owned(),
            was_canceled: last_request
                .error
                .as_ref()
                .map_or(last_request.finished_at.is_none(), |error| error.kind == NetworkErrorKind::Aborted),
        };
        let (Some(first_response), Some(Response { status, mime_type, time_to_first_byte, .. })) =
            (&first_request.response, &last_request.response)
        else {
            return build_failure("no response before the page navigated or the story ended");
        };
        let has_no_body = *status == NO_CONTENT || first_request.method == "HEAD";
        let status = Status {
            code: first_response.status,
            after_redirects: (first_request.url != last_request.url).then_some(*status),
        };
        let has_json_type = is_json_type(mime_type);
        let bytes = if has_no_body { Ok(Vec::new()) } else { page.get_response_body(&last_request.id).await };
        let is_complete = has_no_body || last_request.finished_at.is_some() && last_request.error.is_none();
        let Ok(bytes) = bytes else {
            return build_failure("the browser did not retain the response body, which may be too large");
        };
        let reader = self.reader.clone();
        match tokio::task::spawn_blocking(move || reader.read_body(&bytes, has_json_type)).await {
            // The browser never reports a body as finished if the page does not read it. A body that parses as JSON is
            // complete regardless.
            Ok(Ok(body))
                if has_json_type
                    && !is_complete
                    && [ValueKind::Text, ValueKind::Empty].map(Shape::from_root_kind).contains(&body.shape) =>
            {
                build_failure("the response body is incomplete")
            }
            Ok(Ok(body)) => CallOutcome::Complete(status, *time_to_first_byte, body),
            Ok(Err(limit_error)) => CallOutcome::Failed { reason: limit_error.to_string(), was_canceled: false },
            Err(error) => build_failure(&error.to_string()),
        }
    }
}

impl JobCalls {
    fn add_call(&mut self, name: RouteName, caller: Caller, call: &ApiCall, outcome: CallOutcome) {
        match outcome {
            CallOutcome::Complete(status, response_time, body) => {
                self.json_routes.extend((body.is_json || status.code == NO_CONTENT).then(|| name.clone()));
                self.responses.routes.entry(name).or_default().add_response(
                    caller,
                    status,
                    ResponseRecord::new(body, response_time),
                );
            }
            CallOutcome::Failed { reason, was_canceled } => {
                let may_be_json =
                    call.last_request.response.as_ref().is_none_or(|response| is_json_type(&response.mime_type));
                self.json_routes.extend((may_be_json && !was_canceled).then(|| name.clone()));
                self.responses.add_error(name, caller, reason);
            }
        }
    }
}
