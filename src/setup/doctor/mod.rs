//! Checks the machine and the project, and suggests a fix for each problem.

mod finding;
mod machine;
mod project;

pub(crate) use self::{
    finding::{Finding, Severity},
    project::check_project,
};
use crate::browser::{Browser, BrowserIdentity, LaunchOptions};

/// Calls `on_finding` as each check of the machine completes. Returns the browser's identity if it launched.
pub(crate) async fn check_machine(mut on_finding: impl FnMut(Finding)) -> Option<BrowserIdentity> {
    let browser = Browser::launch(LaunchOptions::default()).await;
    on_finding(machine::check_browser(browser.as_ref()));
    if let Ok(browser) = &browser {
        on_finding(machine::check_fonts(browser).await);
        browser.close().await;
    }
    on_finding(machine::check_ffmpeg());
    browser.ok().map(|browser| browser.identity().clone())
}
