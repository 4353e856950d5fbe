//! Retake runs JSON stories in Chromium, compares each screenshot with its baseline, and lets a person approve or reject
//! the changes. `docs/architecture.md` describes the modules and their order.

pub mod app;
pub mod artifacts;
pub mod browser;
pub(crate) mod check;
pub mod cli;
pub mod compare;
pub mod config;
pub(crate) mod diagnostics;
pub(crate) mod explain;
pub mod impact;
pub(crate) mod mcp;
pub mod model;
pub(crate) mod pipeline;
pub(crate) mod report;
pub mod review;
pub(crate) mod run;
pub(crate) mod setup;
pub mod store;
pub mod suite;
pub mod sys;
pub mod watch;
pub(crate) mod workstation;
