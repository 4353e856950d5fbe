//! Creates a project: detects its app, finds the app's pages, and writes the config and the first stories.

mod config_file;
mod crawl;
mod detect;
mod event;
mod package_json;
mod pages;
mod scaffold;
mod sitemap;

pub(crate) use self::{
    config_file::{AppOptions, load_or_create_config},
    crawl::{CrawlResult, Crawler},
    event::{FileStatus, InitEvent},
    pages::{AppPage, write_stories},
    scaffold::Scaffold,
};
