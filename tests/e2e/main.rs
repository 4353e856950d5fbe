//! End-to-end tests with the real binary, browser and terminal. They form one test binary, so they link only once.

mod browser;
mod check;
mod compare;
mod project;
mod report;
mod run;
mod setup;
mod steps;
mod store;
pub mod support;
mod watch;
mod workstation;
