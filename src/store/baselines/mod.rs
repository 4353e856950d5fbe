//! Reads the baseline directories, and plans the writes that change them.

mod contract;
mod entry;
mod manifest;
mod set;
mod sharing;
mod unused;
mod usage;

pub(crate) use self::{
    contract::{ContractDocument, ContractPatch, get_contract_path, replace_contract},
    entry::{Baseline, BaselineEntry},
    manifest::Manifest,
    set::{BaselineSet, BaselineSetKind, copy_baseline, validate_page_snapshot},
    sharing::{BaselineGroup, UnrecordedPolicy},
    unused::compute_screen_coverage,
    usage::BaselineUsage,
};
pub use self::{entry::Snapshot, set::list_baseline_images};
