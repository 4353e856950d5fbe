//! Owns the report directory: its layout, its lock, `results.json`, and verified reads of its files.

mod artifact_file;
mod report_directory;
mod report_layout;
pub mod results;
mod run_lock;

pub use self::{
    artifact_file::{ArtifactFile, CaptureFiles},
    report_layout::{Artifact, ReportLayout},
    results::read_results,
};
pub(crate) use self::{
    report_directory::{create_report_directory, remove_previous_output, remove_result_files, replace_artifacts},
    results::{reject_symlinks, write_results},
    run_lock::{RunLock, get_idle_duration},
};
