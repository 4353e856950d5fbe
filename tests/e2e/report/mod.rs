//! Tests of a run's reports: CI outputs, evidence and HTML.

mod ci_outputs;
mod coverage;
mod evidence;
mod html_report;
mod refusals;
