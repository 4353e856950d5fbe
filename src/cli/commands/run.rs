//! `retake run`: runs the stories once and prints progress.

use std::{process::ExitCode, sync::Arc};

use miette::Result;

use crate::{
    cli::{
        block_on,
        support::{GateArgs, ProjectArgs, ServerArgs, create_event_printer, outcome_to_exit_code, resolve_exit_code},
    },
    pipeline::{RunOptions, StoryFilter, run_stories},
    suite::Shard,
};

/// Run the stories once and compare each capture with its baseline
#[derive(Debug, Clone, Default, PartialEq, clap::Args)]
#[command(
    after_help = "Examples:\n  retake run\n  retake run --story checkout --headed\n  retake run --changed main\n  retake run --ci"
)]
pub(crate) struct Args {
    /// Disable colors and the progress bar, and require baselines from this platform
    #[arg(long)]
    pub ci: bool,
    /// Run only this story: its file name or title, or part of one (repeatable)
    #[arg(long, value_name = "STORY")]
    pub story: Vec<String>,
    /// Run only the stories affected by changes since this git ref, including uncommitted changes
    #[arg(long, value_name = "REF")]
    pub changed: Option<String>,
    /// Run only the stories that failed in the last run
    #[arg(long)]
    pub failed: bool,
    #[command(flatten)]
    pub servers: ServerArgs,
    /// The number of stories to run concurrently
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    pub workers: Option<u8>,
    /// Show the browser window
    #[arg(long)]
    pub headed: bool,
    /// Run each story N times, to find content that differs between page loads
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub repeat: Option<u32>,
    /// Run only this shard of the stories; `retake merge` merges the shards' reports
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Record a video of each action (requires ffmpeg)
    #[arg(long)]
    pub record: bool,
    /// Write line coverage of the app's scripts to coverage/lcov.info in the report
    #[arg(long)]
    pub coverage: bool,
    #[command(flatten)]
    pub gate: GateArgs,
}

pub(crate) fn run_command(args: &Args, project: &ProjectArgs) -> Result<ExitCode> {
    if args.ci {
        console::set_colors_enabled(false);
    }
    let config = Arc::new(project.load_config_for_new_report()?);
    let event_printer = create_event_printer(config.clone(), !args.ci);
    let completion = block_on(run_stories(&config, &args.to_options(), event_printer))?;
    Ok(resolve_exit_code(completion, outcome_to_exit_code))
}

impl Args {
    fn to_options(&self) -> RunOptions {
        RunOptions {
            filter: StoryFilter {
                queries: self.story.clone(),
                changed_since: self.changed.clone(),
                failed: self.failed,
                shard: self.shard,
            },
            ci: self.ci,
            manage_servers: self.servers.manage_servers,
            headed: self.headed,
            worker_count: self.workers.map(usize::from),
            repeat_count: self.repeat.unwrap_or(1),
            record_videos: self.record,
            collect_coverage: self.coverage,
            fail_on: self.gate.fail_on.clone(),
        }
    }
}
