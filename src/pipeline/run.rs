//! Runs the selected stories once and publishes the report, while holding the project's run lock.

use std::sync::Arc;

use miette::{IntoDiagnostic, Result, ensure, miette};
use tracing::debug;

use super::{
    event::{EventHandler, PipelineEvent},
    gate::RunOutcome,
    publish::{publish_error, publish_results},
    select::{Selection, Selector, StoryFilter},
    shutdown::{Completion, run_until_interrupted},
};
use crate::{
    app::ManagedServers,
    artifacts::{ReportLayout, RunLock, remove_result_files},
    browser::LaunchOptions,
    config::Config,
    diagnostics::format_error,
    impact::DependencyCollector,
    model::{Mode, RunResult},
    report::{self, CoverageCollector, Delivery, EvidenceWriter, FailOn},
    run::{RunRequest, Runner},
    store::Manifest,
    suite::Suite,
    sys::video::Ffmpeg,
};

#[derive(Debug, Clone)]
pub(crate) struct RunOptions {
    pub filter: StoryFilter,
    /// Runs in [`Mode::Ci`], and requires baselines from this platform.
    pub ci: bool,
    /// Starts `[devServers]` unless they are running, and stops them afterwards.
    pub manage_servers: bool,
    pub headed: bool,
    /// Overrides the config's `workers`.
    pub worker_count: Option<usize>,
    /// The number of times that each story is run.
    pub repeat_count: u32,
    pub record_videos: bool,
    pub collect_coverage: bool,
    pub fail_on: Vec<FailOn>,
}

/// Fails if the run could not complete or its evidence is invalid. A failed story is part of the outcome.
pub(crate) async fn run_stories(
    config: &Arc<Config>,
    options: &RunOptions,
    on_event: EventHandler,
) -> Result<Completion<RunOutcome>> {
    run_until_interrupted(LaunchOptions { headed: options.headed }, async move |runner, servers| {
        let lock = Arc::new(RunLock::acquire(config, |text| on_event(PipelineEvent::Notice(text))).await?);
        debug!(?options, "acquired the run lock");
        let selector = Selector::new(&options.filter, config)?;
        let report = ReportLayout::from_config(config);
        remove_result_files(&report)?;
        let evidence_writer =
            Arc::new(EvidenceWriter::new(report, options.record_videos, options.fail_on.clone(), options.filter.shard));
        let pipeline = RunPipeline { config, options, runner, selector, lock, evidence_writer, on_event };
        // If recording the error also fails, return the original error.
        let (suite, result) = (pipeline.execute_run(servers).await)
            .inspect_err(|error| drop(publish_error(config, &pipeline.evidence_writer, error)))?;
        publish_results(config, &suite, &result, &options.fail_on, &pipeline.on_event)
    })
    .await
}

/// The stages whose errors are recorded in the evidence as an environment failure.
struct RunPipeline<'a> {
    config: &'a Arc<Config>,
    options: &'a RunOptions,
    runner: &'a Runner,
    selector: Selector<'a>,
    lock: Arc<RunLock>,
    evidence_writer: Arc<EvidenceWriter>,
    on_event: EventHandler,
}

impl RunPipeline<'_> {
    async fn execute_run(&self, servers: &mut Option<ManagedServers>) -> Result<(Arc<Suite>, Arc<RunResult>)> {
        let mut request = self.prepare_request(servers).await?;
        if request.stories.is_empty() {
            (self.on_event)(PipelineEvent::Notice(match self.options.filter.shard {
                Some(_) => "this shard has no stories",
                None => "no story is affected, so none runs",
            }));
        }
        let coverage = self.options.collect_coverage.then(|| Arc::new(CoverageCollector::new(self.config)));
        request.observers.extend(coverage.clone().map(|collector| collector as _));
        let suite = request.suite.clone();
        let (evidence_writer, on_event) = (self.evidence_writer.clone(), self.on_event.clone());
        let handle_event = move |event| {
            evidence_writer.handle_event(&event);
            on_event(PipelineEvent::Run(&event));
        };
        let result = self.runner.run(request, handle_event).await?;
        self.evidence_writer.ensure_written()?;
        if let Some(collector) = coverage {
            let (covered_lines, total_lines) = collector.write_lcov(&ReportLayout::from_config(self.config))?;
            debug!(covered_lines, total_lines, "wrote the line coverage");
            (self.on_event)(PipelineEvent::CoverageWritten { covered_lines, total_lines });
        }
        self.ensure_baseline_platform(&result)?;
        Ok((suite, result))
    }

    async fn prepare_request(&self, servers: &mut Option<ManagedServers>) -> Result<RunRequest> {
        let Self { config, options, .. } = *self;
        let source_sha_task = tokio::task::spawn_blocking({
            let (config, evidence_writer) = (config.clone(), self.evidence_writer.clone());
            move || evidence_writer.record_source_sha(&config.root)
        });
        let video_encoder = options.record_videos.then(Ffmpeg::find_executable).transpose()?;
        // The browser launches while the stories load. A launch error is reported later, by the run.
        let (suite, ..) = tokio::join!(self.load_suite(servers), self.runner.get_or_launch_browser(), source_sha_task);
        let suite = Arc::new(suite?);

        let Selection { all_stories, shard_stories } = self.selector.select_stories(config, &suite)?;
        let delivery = if options.headed { Delivery::Foreground } else { Delivery::Background };
        self.evidence_writer.declare_cases(&suite, &all_stories, &shard_stories, delivery);

        let mut request = RunRequest::new(config.clone(), suite.clone(), if options.ci { Mode::Ci } else { Mode::Run });
        request.stories = shard_stories;
        request.observers.push(Arc::new(DependencyCollector::new(config.clone(), suite)));
        request.worker_count = options.worker_count.or(request.worker_count);
        request.repeat_count = options.repeat_count;
        request.video_encoder = video_encoder;
        request.lock = Some(self.lock.clone());
        Ok(request)
    }

    /// Starts the dev servers first, because a Storybook's stories come from its server.
    async fn load_suite(&self, servers: &mut Option<ManagedServers>) -> Result<Suite> {
        if self.options.manage_servers {
            let on_event = self.on_event.clone();
            let on_server_output = move |line: &str| on_event(PipelineEvent::ServerOutput(line));
            *servers = ManagedServers::ensure_running(self.config, on_server_output).await?;
            debug!(were_started = servers.is_some(), "the dev servers are ready");
        }
        let config = self.config.clone();
        let suite =
            tokio::task::spawn_blocking(move || Suite::load(&config).into_validated()).await.into_diagnostic()??;
        debug!(story_count = suite.stories.len(), action_count = suite.actions.len(), "loaded the suite");
        ensure!(
            !suite.stories.is_empty(),
            help = "`retake init` writes a first one",
            "there are no stories in {}",
            self.config.to_relative_path(&self.config.paths.stories).display()
        );
        Ok(suite)
    }

    /// With `ci`, baselines from another platform are an error. The captures are still written to the report.
    fn ensure_baseline_platform(&self, result: &RunResult) -> Result<()> {
        let current_platform = &result.environment.platform;
        let mismatched_manifest =
            Manifest::read(self.config)?.filter(|manifest| self.options.ci && manifest.platform != *current_platform);
        let Some(Manifest { platform, .. }) = mismatched_manifest else { return Ok(()) };
        let error = miette!(
            help = format!(
                "to move the baselines to {current_platform}, approve every capture: `retake approve --from REPORT`"
            ),
            "the baselines were recorded on {platform} and this is {current_platform}, so nothing was compared"
        );
        self.evidence_writer.record_failure(format_error(&error))?;
        report::write_report(&ReportLayout::from_config(self.config), result)?;
        (self.on_event)(PipelineEvent::PlatformMismatch(result));
        Err(error)
    }
}
