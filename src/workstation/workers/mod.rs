//! Runs blocking work off the UI task: store access, image rendering, grouping, aria diffs and the contract check.

mod aria;
mod contract;
mod grouping;
mod render_pool;
mod store;

pub(crate) use self::{
    aria::{AriaDiff, diff_aria_files},
    contract::ContractWatcher,
    grouping::{GroupingJob, spawn_grouping_worker},
    render_pool::{RenderPool, RenderResult},
    store::{HistoryDirection, StoreRequest, StoreResponse, StoreWorker},
};
