//! The parameters of a run.

use std::{collections::BTreeSet, sync::Arc};

use tokio_util::sync::CancellationToken;

use super::observer::Observer;
use crate::{
    artifacts::{ReportLayout, RunLock},
    config::Config,
    model::{Mode, RunId, StoryName},
    suite::Suite,
    sys::video::Ffmpeg,
};

#[derive(Clone)]
pub(crate) struct RunRequest {
    pub id: RunId,
    pub config: Arc<Config>,
    pub suite: Arc<Suite>,
    pub mode: Mode,
    pub stories: BTreeSet<StoryName>,
    /// Stories to start before the others, in this order.
    pub priority_stories: Vec<StoryName>,
    pub report: ReportLayout,
    pub worker_count: Option<usize>,
    /// How many times each story is run.
    pub repeat_count: u32,
    /// Skips producers whose saved auth state is up to date. A database reset invalidates sessions, so this has
    /// no effect with `[database]`.
    pub reuse_auth_state: bool,
    /// If set, a video of each action is recorded with this encoder.
    pub video_encoder: Option<Ffmpeg>,
    /// A cancelled story produces no result.
    pub cancel_token: CancellationToken,
    pub observers: Vec<Arc<dyn Observer>>,
    /// Set by a caller that needs the lock beyond the run. If `None`, the run acquires it.
    pub lock: Option<Arc<RunLock>>,
}

impl RunRequest {
    /// Creates a request for every story, with the settings from `config`.
    pub(crate) fn new(config: Arc<Config>, suite: Arc<Suite>, mode: Mode) -> Self {
        Self {
            id: RunId::default(),
            stories: suite.story_names(),
            priority_stories: Vec::new(),
            report: ReportLayout::from_config(&config),
            worker_count: config.workers,
            repeat_count: 1,
            reuse_auth_state: false,
            video_encoder: None,
            cancel_token: CancellationToken::new(),
            observers: Vec::new(),
            lock: None,
            config,
            suite,
            mode,
        }
    }
}
