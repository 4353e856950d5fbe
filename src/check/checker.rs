//! Records the contract snapshot and checks the app against it, reusing one browser.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use miette::{IntoDiagnostic, Result, ensure, miette};
use tracing::{debug, info};

use super::{
    contract::{Caller, RouteName, Snapshot},
    evaluate,
    findings::{Report, add_hints},
    measure::{MeasureMode, Measurement, Measurer, ProgressCallbacks},
    plan::{Plan, apply_base_commit},
};
use crate::{
    artifacts::ReportLayout,
    config::Config,
    diagnostics::truncate_lines,
    model::{RunResult, StoryName},
    run::Runner,
    store::get_contract_path,
    sys::{
        fs::{TempDirectory, files},
        git::Repository,
    },
};

/// The maximum number of unmeasured routes listed in an error.
const MAX_LISTED_ERRORS: usize = 10;

pub(crate) struct Checker<'a> {
    pub runner: &'a Runner,
    pub config: &'a Config,
    pub progress: ProgressCallbacks,
}

/// The result of a check. Its capture files are deleted when it is dropped.
#[derive(Debug)]
pub(crate) struct CheckResult {
    pub report: Report,
    /// The routes with no finding, each with its status code and response time in milliseconds.
    pub passed_routes: Vec<(RouteName, u16, u64)>,
    pub tests_passed: Option<u64>,
    pub run: Option<Arc<RunResult>>,
    pub captures: ReportLayout,
    _temp_directory: TempDirectory,
}

/// The result of writing a snapshot.
#[derive(Debug)]
pub(crate) struct RecordResult {
    pub snapshot: Snapshot,
    /// These stories may have made only some of their calls.
    pub failed_stories: Vec<StoryName>,
}

impl Checker<'_> {
    /// Checks the app against the work tree's baselines, or against those at the git ref `base`.
    pub(crate) async fn run_check(&self, base: Option<&str>) -> Result<CheckResult> {
        let temp_directory = self.create_temp_directory()?;
        let (config, reference) = (self.config.clone(), base.map(str::to_owned));
        let export_directory = temp_directory.path().to_owned();
        let plan = run_blocking(move || {
            let plan = Plan::load(&config, Snapshot::load(&config)?)?;
            match reference {
                Some(reference) => apply_base_commit(plan, &reference, &export_directory),
                None => Ok(plan),
            }
        })
        .await?;
        ensure!(
            plan.has_snapshot || !plan.api.has_checks(),
            help = "a person must record one with `retake snapshot`, while the app is known to be correct",
            "there is no snapshot at {}",
            get_contract_path(self.config).display()
        );
        let plan = Arc::new(plan);
        let (measurement, captures) = self.measure_app(&plan, MeasureMode::Check, &temp_directory).await?;

        let mut findings =
            [plan.baseline_changes.clone(), evaluate::evaluate_measurement(&plan, &measurement)].concat();
        let (config, snapshot_commit) = (self.config.clone(), plan.expected.git_commit.clone());
        let fallback_ref = base.unwrap_or("HEAD").to_owned();
        let findings = run_blocking(move || {
            add_hints(
                &mut findings,
                &config,
                &snapshot_commit.iter().chain([&fallback_ref]).map(String::as_str).collect::<Vec<_>>(),
            );
            Ok(findings)
        })
        .await?;

        let routes_with_findings: HashSet<_> = findings.iter().filter_map(|finding| finding.route.as_ref()).collect();
        let has_passed =
            |name: &RouteName| plan.expected.routes.contains_key(name) && !routes_with_findings.contains(name);
        let passed_routes = measurement.responses.routes.iter().filter(|(name, _)| has_passed(name));
        let passed_routes: Vec<_> = passed_routes
            .map(|(name, current)| (name.clone(), current.min_status_code(), current.min_duration_ms()))
            .collect();
        let report = Report::new(findings, passed_routes.len(), base);
        info!(status = ?report.status, finding_count = report.results.len(), passed_route_count = passed_routes.len(), "finished the check");
        Ok(CheckResult {
            report,
            passed_routes,
            tests_passed: measurement.tests.and_then(Result::ok).map(|tests| tests.passed),
            run: measurement.run,
            captures,
            _temp_directory: temp_directory,
        })
    }

    /// Replaces the snapshot. Fails without writing it if any route or the tests could not be measured.
    pub(crate) async fn record_snapshot(&self) -> Result<RecordResult> {
        // Load errors are ignored, since recording is how a corrupt snapshot is replaced.
        let config = self.config.clone();
        let plan =
            run_blocking(move || Plan::load(&config, Snapshot::load(&config).ok().flatten()).map(Arc::new)).await?;
        let (measurement, _) = self.measure_app(&plan, MeasureMode::Record, &self.create_temp_directory()?).await?;
        let errors = list_measurement_errors(&plan, &measurement);
        if !errors.is_empty() {
            let help = "fix these errors, or list routes that cannot be measured in `api.ignoreRoutes`";
            return Err(miette!(
                help = help,
                "no snapshot was written, because some measurements failed:\n  {}",
                truncate_lines(errors, MAX_LISTED_ERRORS).join("\n  ")
            ));
        }
        let commit = Repository::discover(&self.config.root).ok().and_then(|repository| repository.resolve_head());
        let mut snapshot = Snapshot::new(commit.map(|commit| commit.to_string()));
        snapshot.routes = measurement.responses.routes;
        snapshot.tests = measurement.tests.and_then(Result::ok);
        snapshot.save(self.config)?;
        info!(route_count = snapshot.routes.len(), "recorded the snapshot");
        Ok(RecordResult { snapshot, failed_stories: measurement.failed_stories.into_iter().collect() })
    }

    async fn measure_app(
        &self,
        plan: &Arc<Plan>,
        mode: MeasureMode,
        temp_directory: &TempDirectory,
    ) -> Result<(Measurement, ReportLayout)> {
        plan.ensure_not_empty()?;
        debug!(
            ?mode,
            story_count = plan.suite.stories.len(),
            route_count = plan.requested_routes.len(),
            has_snapshot = plan.has_snapshot,
            "planned the measurement"
        );
        plan.notices.iter().for_each(|notice| (self.progress.on_notice)(notice));
        let measurer = Measurer { runner: self.runner, plan, mode, progress: &self.progress };
        let report = ReportLayout::new(temp_directory.path().join("report"));
        Ok((measurer.measure_all(&report).await?, report))
    }

    fn create_temp_directory(&self) -> Result<TempDirectory> {
        let state_directory = &self.config.paths.state;
        files::create_ignored_directory(state_directory)?;
        Ok(TempDirectory::new(state_directory, "check-")?)
    }
}

pub(crate) async fn run_blocking<T: Send + 'static>(task: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(task).await.into_diagnostic()?
}

/// Lists the routes and tests that would be missing from a new snapshot, each with its reason.
fn list_measurement_errors(plan: &Plan, measurement: &Measurement) -> Vec<String> {
    let has_no_response =
        |name: &RouteName| !measurement.responses.routes.contains_key(name) && !name.is_ignored(&plan.api);
    let mut errors = BTreeMap::new();
    for (name, recorded) in plan.expected.routes.iter().filter(|(name, _)| has_no_response(name)) {
        errors.extend(
            recorded
                .callers()
                .find_map(|caller| measurement.find_incomplete_reason(name, caller))
                .map(|reason| (name, reason)),
        );
    }
    for (name, route_errors) in &measurement.responses.errors {
        let error =
            route_errors.get(&Caller::Retake).or(route_errors.values().next().filter(|_| has_no_response(name)));
        errors.extend(error.map(|reason| (name, reason.clone())));
    }
    let test_errors = measurement
        .tests
        .iter()
        .filter_map(|test_run| test_run.as_ref().err())
        .map(|reason| format!("tests: {reason}"));
    errors.into_iter().map(|(name, reason)| format!("{name}: {reason}")).chain(test_errors).collect()
}
