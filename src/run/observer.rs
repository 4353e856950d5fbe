//! Hooks for work that needs a story's live page, which events cannot carry.

use futures::future::{BoxFuture, FutureExt, ready};

use crate::{
    browser::Page,
    model::{ActionResult, RunResult},
    suite::Job,
};

/// The job awaits each hook. Hooks are also called for unreported jobs and for every repeat. `on_job_finished` is
/// not called for a job that is cancelled or fails to open a page.
pub trait Observer: Send + Sync {
    /// Called before the first step.
    fn on_job_started<'a>(&'a self, _job: &'a Job, _page: &'a Page) -> BoxFuture<'a, ()> {
        ready(()).boxed()
    }

    /// Called after the last action, while the page is still open.
    fn on_job_finished<'a>(
        &'a self,
        _job: &'a Job,
        _page: &'a Page,
        _results: &'a [ActionResult],
    ) -> BoxFuture<'a, ()> {
        ready(()).boxed()
    }

    /// Called before the run lock is released.
    fn on_run_finished<'a>(&'a self, _result: &'a RunResult) -> BoxFuture<'a, ()> {
        ready(()).boxed()
    }
}
