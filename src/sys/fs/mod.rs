//! File system access: reads and atomic writes, paths, locks and temporary directories.

mod file_stamp;
pub mod files;
mod format_version;
mod lock;
pub(crate) mod paths;
mod temp_directory;

pub(crate) use self::{
    file_stamp::{FileIdentity, FileStamp},
    lock::FileLock,
    temp_directory::TempDirectory,
};
