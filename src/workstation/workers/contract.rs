//! Triggers the contract check whenever the watch session becomes idle.

use std::sync::Arc;

use miette::Result;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    check::{ContractChange, Monitor},
    watch::SessionEvent,
};

pub(crate) struct ContractWatcher {
    monitor: Arc<Monitor>,
    /// Stories write to the app and reset its data, so a check only starts while none is running.
    is_idle: bool,
    _task: AbortOnDropHandle<()>,
}

impl ContractWatcher {
    pub(crate) fn start(
        monitor: Arc<Monitor>,
        on_result: impl Fn(Result<Vec<ContractChange>>) + Send + Sync + 'static,
    ) -> Self {
        let task_monitor = monitor.clone();
        let task = tokio::spawn(async move { task_monitor.run(on_result).await });
        Self { monitor, is_idle: false, _task: AbortOnDropHandle::new(task) }
    }

    pub(crate) fn handle_event(&mut self, event: &SessionEvent) {
        match event {
            SessionEvent::Loaded { config, suite } => self.monitor.set_project(config.clone(), suite.clone()),
            SessionEvent::Stale { .. } => self.is_idle = false,
            SessionEvent::Idle => {
                self.is_idle = true;
                self.check_if_idle();
            }
            SessionEvent::Unaffected => self.check_if_idle(),
            _ => {}
        }
    }

    pub(crate) fn request_full_check(&self) {
        self.monitor.request_full_check();
        self.check_if_idle();
    }

    fn check_if_idle(&self) {
        if self.is_idle {
            self.monitor.schedule_check();
        }
    }
}
