//! One file for each command, with its arguments and a `run_command` function that prints its results.

mod browser;
mod call;
mod check;
mod completions;
mod decide;
mod demo;
mod diff;
mod doctor;
mod init;
mod keep_servers;
mod list;
mod mcp;
mod merge;
mod prune;
mod review;
mod run;
mod schema;
mod show;
mod snapshot;
mod summary;
mod supervise;
mod workstation;

use std::process::ExitCode;

use clap::Subcommand;
use miette::Result;

use super::support::ProjectArgs;
use crate::{app::watchdog, model::Decision};

// The options of `retake` without a command.
#[derive(Debug, clap::Args)]
pub(crate) struct WorkstationArgs {
    #[command(flatten)]
    run: run::Args,
    #[command(flatten)]
    display: workstation::DisplayArgs,
}

impl WorkstationArgs {
    pub(crate) fn run_command(&self, project: &ProjectArgs) -> Result<ExitCode> {
        workstation::run_command(&self.run, &self.display, project)
    }
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    Run(run::Args),
    Review(review::Args),
    Show(show::Args),
    /// Make the last run's new and changed captures the baselines, except rejected and flaky ones
    #[command(
        after_help = "Examples:\n  retake approve\n  retake approve checkout --mobile\n  retake approve --from ~/Downloads/report"
    )]
    Approve(decide::Args),
    /// Mark the last run's new and changed captures as rejected
    #[command(after_help = "Examples:\n  retake reject checkout --note 'The total is wrong'")]
    Reject(decide::Args),
    Summary(summary::Args),
    Merge(merge::Args),
    Demo(demo::Args),
    Diff(diff::Args),
    Init(init::Args),
    Snapshot(snapshot::Args),
    Check(check::Args),
    Mcp(mcp::Args),
    List(list::Args),
    Prune(prune::Args),
    Doctor(doctor::Args),
    Browser(browser::Args),
    Schema(schema::Args),
    Completions(completions::Args),
    Supervise(supervise::Args),
    #[command(name = watchdog::SUBCOMMAND, hide = true)]
    KeepServers(keep_servers::Args),
    Call(call::Args),
}

impl Command {
    pub(crate) fn run_command(&self, project: &ProjectArgs) -> Result<ExitCode> {
        match self {
            Self::Review(args) => review::run_command(args, project),
            Self::Show(args) => show::run_command(args, project),
            Self::Run(args) => run::run_command(args, project),
            Self::Approve(args) => decide::run_command(args, project, Decision::Approved),
            Self::Reject(args) => decide::run_command(args, project, Decision::Rejected),
            Self::Summary(args) => summary::run_command(args, project),
            Self::Merge(args) => merge::run_command(args, project),
            Self::Demo(args) => demo::run_command(args),
            Self::Diff(args) => diff::run_command(args),
            Self::Call(args) => call::run_command(args),
            Self::Init(args) => init::run_command(args, project),
            Self::Prune(args) => prune::run_command(args, project),
            Self::Doctor(_) => doctor::run_command(project),
            Self::Browser(args) => browser::run_command(args),
            Self::Schema(args) => Ok(schema::run_command(args)),
            Self::Completions(args) => Ok(completions::run_command(args)),
            Self::Snapshot(args) => snapshot::run_command(args, project),
            Self::Check(args) => check::run_command(args, project),
            Self::Mcp(args) => mcp::run_command(args, project),
            Self::List(args) => list::run_command(args, project),
            Self::Supervise(args) => supervise::run_command(args, project),
            Self::KeepServers(args) => keep_servers::run_command(args),
        }
    }
}
