//! Tests of creating, loading and maintaining a project.

mod browser_install;
mod from_tuffgal;
mod init;
mod input_files;
mod maintenance;
mod storybook;
mod tuffgal_loader;
