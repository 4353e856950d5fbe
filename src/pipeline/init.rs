//! Creates a project: its config, supporting files, and first stories, which may come from a crawl of the app.

use std::path::PathBuf;

use miette::{Result, ensure};

use super::shutdown::{Completion, run_until_interrupted};
use crate::{
    app::{ManagedServers, ensure_reachable, is_reachable},
    browser::LaunchOptions,
    config::{App, Config},
    diagnostics::format_count,
    run::Runner,
    setup::{AppOptions, AppPage, CrawlResult, Crawler, InitEvent, Scaffold, load_or_create_config, write_stories},
    suite::Suite,
};

#[derive(Debug, Clone)]
pub(crate) struct InitOptions {
    pub config_path: PathBuf,
    pub app: AppOptions,
    /// If `None`, a project with no stories gets one for its home page.
    pub crawl: Option<CrawlOptions>,
}

#[derive(Debug, Clone)]
pub(crate) struct CrawlOptions {
    /// If set, pages come only from this sitemap: a file, or a URL path of the app.
    pub sitemap: Option<String>,
    pub max_pages: usize,
}

/// Returns the project's config. No existing file is overwritten.
pub(crate) async fn initialize_project(
    options: &InitOptions,
    on_event: fn(InitEvent<'_>),
) -> Result<Completion<Config>> {
    let scaffold = load_or_create_config(&options.config_path, &options.app, on_event)?;
    let config = &scaffold.config;
    scaffold.extend_gitignore()?;
    scaffold.write_schemas()?;
    scaffold.write_editor_settings()?;
    let suite = Suite::load(&Config { storybook: false, ..config.clone() });
    if let Some(crawl_options) = &options.crawl {
        return run_until_interrupted(LaunchOptions::default(), async |runner, servers| {
            crawl_and_write_stories(crawl_options, &scaffold, &suite, runner, servers).await.map(|()| config.clone())
        })
        .await;
    }
    if !config.storybook && suite.stories.is_empty() && suite.invalid_stories.is_empty() {
        let path = if let App::Url(url) = &config.app { url.path() } else { "/" };
        write_stories(&scaffold, &suite, &[AppPage { path: path.into(), title: "The home page".into() }])?;
    }
    Ok(Completion::Finished(scaffold.config))
}

/// Writes a story for each page reachable from the app's sitemap or links.
async fn crawl_and_write_stories(
    options: &CrawlOptions,
    scaffold: &Scaffold,
    suite: &Suite,
    runner: &Runner,
    servers: &mut Option<ManagedServers>,
) -> Result<()> {
    let Scaffold { config, on_event } = scaffold;
    let base_url = &runner.resolve_base_url(config).await?;
    if let Some(settings) = &config.dev_servers
        && !is_reachable(base_url).await
    {
        on_event(InitEvent::Progress(&format!("Starting `{}`", settings.command)));
        *servers = ManagedServers::ensure_running(config, |_| {}).await?;
    }
    ensure_reachable(base_url, "start it, and run this command again").await?;
    on_event(InitEvent::Progress("Crawling pages"));
    let (sitemap, max_pages) = (options.sitemap.as_deref(), options.max_pages);
    let crawler = Crawler { config, browser: runner.get_or_launch_browser().await?, base_url, sitemap, max_pages };
    let CrawlResult { pages, failures, has_more } = crawler.crawl_pages().await?;
    for (path, reason) in &failures {
        on_event(InitEvent::Notice(&format!("skipped {path}: {reason}")));
    }
    ensure!(!pages.is_empty(), "found no page that loads");
    let story_count = write_stories(scaffold, suite, &pages)?;
    on_event(InitEvent::Progress(&format!(
        "Found {} and wrote {}.",
        format_count(pages.len(), "page", "pages"),
        format_count(story_count, "story", "stories")
    )));
    if has_more {
        on_event(InitEvent::Notice("there are more pages; increase `--max-pages` to include them"));
    }
    Ok(())
}
