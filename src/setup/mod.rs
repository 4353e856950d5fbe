//! Creates and diagnoses a project: `init`, the demo, `doctor`, JSON Schemas and the pinned browser.

mod demo;
mod doctor;
mod init;
mod install;
mod schema;

pub(crate) use self::{
    demo::{apply_demo_edits, create_demo_project},
    doctor::{Finding, Severity, check_machine, check_project},
    init::{
        AppOptions, AppPage, CrawlResult, Crawler, FileStatus, InitEvent, Scaffold, load_or_create_config,
        write_stories,
    },
    install::{DEFAULT_MIRROR, InstalledBrowser, Installer, PINNED_VERSION, Version},
    schema::SchemaKind,
};
