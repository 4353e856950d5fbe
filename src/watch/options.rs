//! The settings that a session starts with.

use std::{path::PathBuf, sync::Arc};

use crate::run::Observer;

#[derive(Clone, Default)]
pub struct SessionOptions {
    /// The path of the config file.
    pub config_path: PathBuf,
    pub headed: bool,
    /// Overrides `workers` in the config.
    pub worker_count: Option<usize>,
    /// Observers for every story that the session runs.
    pub observers: Vec<Arc<dyn Observer>>,
}
