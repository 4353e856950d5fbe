//! Requests the declared routes concurrently, and repeats a request if its timing is inconclusive.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{FutureExt, StreamExt, stream};
use miette::{IntoDiagnostic, Result, ensure};
use reqwest::Client;
use tracing::debug;
use url::Url;

use super::{
    measurement::RouteResponses,
    request::{Request, RequestError},
};
use crate::{
    app::ensure_reachable,
    check::contract::{BodyReader, Caller, Contract, RouteName},
    sys::http,
};

/// Twice a browser's limit of concurrent connections to one host.
const CONCURRENCY: usize = 12;
/// A response may be slow only because it was queued behind others, so the second round has lower concurrency and
/// the third is sequential.
const SECOND_ROUND_CONCURRENCY: usize = 4;
/// The time limit of the sequential round. Routes that it does not reach keep the minimum of two measurements.
const SEQUENTIAL_ROUND_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) type NamedRequest = (RouteName, Request);

pub(crate) struct RouteProbe {
    client: Client,
    origin: Url,
    timeout: Duration,
    reader: Arc<BodyReader>,
}

impl RouteProbe {
    pub(crate) fn new(origin: &Url, timeout: Duration, reader: BodyReader) -> Result<Self> {
        Ok(Self {
            client: http::create_app_client_builder(origin).build().into_diagnostic()?,
            origin: origin.clone(),
            timeout,
            reader: Arc::new(reader),
        })
    }

    /// Measures each route. Fails if the app is entirely down.
    pub(crate) async fn measure_routes(&self, requests: &[NamedRequest]) -> Result<RouteResponses> {
        let origin_url = self.origin.origin().ascii_serialization();
        let help = "start the app, and check `baseUrl` and `apiHost`";
        ensure_reachable(&self.origin, help).await?;
        let mut responses = RouteResponses::default();
        for (name, result) in self.run_round(requests.iter().collect(), CONCURRENCY).await {
            match result {
                Ok(contract) => {
                    debug!(route = %name, status = contract.min_status_code(), duration_ms = contract.min_duration_ms(), "measured a route");
                    responses.routes.insert(name.clone(), contract);
                }
                Err(error) => {
                    debug!(route = %name, %error, "a route's request failed");
                    responses.add_error(name.clone(), Caller::Retake, error.to_string());
                }
            }
        }
        // A proxy accepts connections even if the app behind it is down.
        let is_down = responses.routes.is_empty()
            && matches!(
                self.measure_once(&Request::get(self.origin.clone())).await,
                Err(RequestError::Timeout(_) | RequestError::Connection(_))
            );
        ensure!(!is_down, help = help, "the app at {origin_url} does not respond to any request");
        Ok(responses)
    }

    /// Measures each route that satisfies `is_inconclusive` up to twice more, and retains the minimum times.
    pub(crate) async fn remeasure_routes(
        &self,
        requests: &[NamedRequest],
        responses: &mut RouteResponses,
        is_inconclusive: impl Fn(&NamedRequest, &Contract) -> bool,
    ) {
        let list_inconclusive = |responses: &RouteResponses| -> Vec<_> {
            requests
                .iter()
                .filter(|named_request| {
                    responses
                        .routes
                        .get(&named_request.0)
                        .is_some_and(|current| is_inconclusive(named_request, current))
                })
                .collect()
        };
        for (name, remeasured) in self.run_round(list_inconclusive(responses), SECOND_ROUND_CONCURRENCY).await {
            debug!(route = %name, "measured a route again, because its time was inconclusive");
            remeasured.iter().for_each(|remeasured| responses.merge_min_times(name, remeasured));
        }
        let start_time = Instant::now();
        for (name, request) in list_inconclusive(responses) {
            if start_time.elapsed() < SEQUENTIAL_ROUND_TIMEOUT
                && let Ok(remeasured) = self.measure_once(request).await
            {
                responses.merge_min_times(name, &remeasured);
            }
        }
    }

    /// Sends up to `concurrency` requests at once. An unsafe request is sent alone, after all earlier ones finish.
    async fn run_round<'a>(
        &self,
        requests: Vec<&'a NamedRequest>,
        concurrency: usize,
    ) -> Vec<(&'a RouteName, Result<Contract, RequestError>)> {
        let mut results = Vec::new();
        for batch in requests.chunk_by(|a, b| a.1.is_safe && b.1.is_safe) {
            let pending_responses: Vec<_> = batch
                .iter()
                .map(|(name, request)| self.measure_with_retry(request).map(move |response| (name, response)).boxed())
                .collect();
            results.extend(stream::iter(pending_responses).buffer_unordered(concurrency).collect::<Vec<_>>().await);
        }
        results
    }

    /// Retries a safe request once, since a server may close an idle connection just as it is reused.
    async fn measure_with_retry(&self, request: &Request) -> Result<Contract, RequestError> {
        match self.measure_once(request).await {
            Err(RequestError::Connection(_)) if request.is_safe => self.measure_once(request).await,
            result => result,
        }
    }

    async fn measure_once(&self, request: &Request) -> Result<Contract, RequestError> {
        let (status, response) = request.measure_response(&self.client, self.timeout, &self.reader).await?;
        let mut contract = Contract::default();
        contract.add_response(Caller::Retake, status, response);
        Ok(contract)
    }
}
