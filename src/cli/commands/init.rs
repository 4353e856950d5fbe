//! `retake init`: creates a project, from scratch or from a Tuffgal config.

use std::process::ExitCode;

use console::style;
use miette::Result;

use crate::{
    cli::{
        block_on,
        support::{ProjectArgs, print_line, print_note, resolve_exit_code},
    },
    config::{self, App, Config},
    diagnostics::sanitize_line,
    pipeline::{CrawlOptions, InitOptions, initialize_project},
    setup::{AppOptions, FileStatus, InitEvent},
};

/// Set up this directory: a config, a first story, schemas and .gitignore entries
///
/// It detects the dev command and port, or converts tuffgal.config.ts. No file is ever overwritten,
/// so it is safe to run again.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  retake init\n  retake init --crawl\n  retake init --url http://localhost:8000 --command 'make run'\n  retake init --serve dist --sitemap dist/sitemap.xml\n  retake init --storybook"
)]
pub(crate) struct Args {
    /// The app's URL [default: from package.json and the dev server's config]
    #[arg(long, alias = "base-url", conflicts_with = "serve")]
    url: Option<String>,
    /// The command that starts the app
    #[arg(long, conflicts_with = "serve")]
    command: Option<String>,
    /// A directory of static files for Retake to serve, instead of a URL
    #[arg(long, value_name = "DIR")]
    serve: Option<String>,
    /// Test the project's Storybook instead of its app
    #[arg(long, conflicts_with_all = ["crawl", "sitemap"])]
    storybook: bool,
    /// Write a story for each page reachable from the app's sitemap and links
    #[arg(long)]
    crawl: bool,
    /// Write a story for each page of this sitemap, and follow no links
    #[arg(long, value_name = "FILE|PATH", num_args = 0..=1, default_missing_value = "/sitemap.xml")]
    sitemap: Option<String>,
    /// The maximum number of pages to write stories for
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u16).range(1..))]
    max_pages: u16,
}

pub(crate) fn run_command(args: &Args, project: &ProjectArgs) -> Result<ExitCode> {
    let options = InitOptions {
        config_path: project.config.clone().unwrap_or_else(|| config::FILE_NAME.into()),
        app: AppOptions {
            url: args.url.clone(),
            command: args.command.clone(),
            serve_directory: args.serve.clone(),
            storybook: args.storybook,
        },
        crawl: (args.crawl || args.sitemap.is_some())
            .then(|| CrawlOptions { sitemap: args.sitemap.clone(), max_pages: args.max_pages.into() }),
    };
    let completion = block_on(initialize_project(&options, print_event))?;
    Ok(resolve_exit_code(completion, |config| {
        print_next_step(project, &config);
        ExitCode::SUCCESS
    }))
}

fn print_event(event: InitEvent<'_>) {
    match event {
        InitEvent::File(status, path) => {
            let verb = match status {
                FileStatus::Created => style("created").green(),
                FileStatus::Extended => style("extended").green(),
                FileStatus::Kept => style("kept").dim(),
            };
            print_line!("{verb:>9}  {}", sanitize_line(&path.to_string_lossy()));
        }
        InitEvent::Progress(text) => print_line!("{}", sanitize_line(text)),
        InitEvent::Notice(text) => print_note(text),
    }
}

fn print_next_step(project: &ProjectArgs, config: &Config) {
    let config_flag = project.config.iter().map(|path| format!(" --config {}", path.display())).collect::<String>();
    let needs_manual_start = config.dev_servers.is_none() && matches!(config.app, App::Url(_));
    print_line!("\nNext, {}run `retake{config_flag}`.", if needs_manual_start { "start the app and " } else { "" });
}
