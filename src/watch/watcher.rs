//! Debounces file system events into batches of actual changes, on a dedicated thread.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::mpsc::{self, RecvTimeoutError},
    time::{Duration, Instant},
};

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _, WatcherKind};
use tokio::sync::{mpsc::UnboundedSender, oneshot};

use crate::impact::{ChangedFile, FileTree, WatchScope};

/// The debounce delay for a single save. A slower save merely cancels the run that its first event started.
const SAVE_DEBOUNCE: Duration = Duration::from_millis(5);
/// The debounce delay for a checkout, a build, or a save that first renames the old file.
const BURST_DEBOUNCE: Duration = Duration::from_millis(80);
/// A batch with more paths than this is a burst, not a single save.
const MAX_SAVE_PATHS: usize = 4;
/// Files that change continuously are reported at this interval.
const MAX_BATCH_DURATION: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(crate) enum WatcherEvent {
    Changes(Vec<ChangedFile>),
    /// Changes may be missed, for this reason.
    Error(String),
}

enum WorkerMessage {
    Event(notify::Result<notify::Event>),
    SetScope(Box<WatchScope>, oneshot::Sender<()>),
    Stop,
}

/// Watches files until it is dropped.
#[derive(Debug)]
pub(crate) struct Watcher(mpsc::Sender<WorkerMessage>);

impl Watcher {
    /// Watches nothing until [`Self::set_scope`] is called.
    pub(crate) fn start(event_sender: UnboundedSender<WatcherEvent>) -> Self {
        let (message_sender, message_receiver) = mpsc::channel();
        let backend_sender = message_sender.clone();
        std::thread::spawn(move || {
            // Exclude access events, or a run would trigger itself.
            let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
            match RecommendedWatcher::new(move |event| drop(backend_sender.send(WorkerMessage::Event(event))), config) {
                Ok(backend) => Worker {
                    watches: DirectoryWatches { backend, event_sender, has_reported_error: false },
                    tree: FileTree::default(),
                }
                .process_messages(&message_receiver),
                Err(error) => drop(event_sender.send(build_error_event(&error))),
            }
        });
        Self(message_sender)
    }

    /// After this returns, every later change within `scope` is reported.
    pub(crate) async fn set_scope(&self, scope: WatchScope) {
        let (done_sender, done_receiver) = oneshot::channel();
        let _ = self.0.send(WorkerMessage::SetScope(Box::new(scope), done_sender));
        let _ = done_receiver.await;
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = self.0.send(WorkerMessage::Stop);
    }
}

fn build_error_event(error: &notify::Error) -> WatcherEvent {
    let suggestion = match error.kind {
        notify::ErrorKind::MaxFilesWatch => "; narrow `watch.sources`, or raise fs.inotify.max_user_watches",
        _ => "",
    };
    WatcherEvent::Error(format!("File changes may not be detected: {error}{suggestion}"))
}

struct DirectoryWatches {
    backend: RecommendedWatcher,
    event_sender: UnboundedSender<WatcherEvent>,
    has_reported_error: bool,
}

impl DirectoryWatches {
    /// inotify needs one watch per directory, so only those in scope are registered, which excludes `node_modules`.
    /// Other backends watch a whole tree with one recursive watch.
    fn is_per_directory() -> bool {
        RecommendedWatcher::kind() == WatcherKind::Inotify
    }

    fn register_directory(&mut self, directory: &Path) {
        if Self::is_per_directory() {
            self.watch_path(directory, RecursiveMode::NonRecursive);
        } else if directory.is_symlink() {
            self.watch_path(directory, RecursiveMode::Recursive);
        }
    }

    fn watch_path(&mut self, path: &Path, mode: RecursiveMode) {
        if let Err(error) = self.backend.watch(path, mode)
            && path.exists()
        {
            self.report_error_once(&error);
        }
    }

    fn report_error_once(&mut self, error: &notify::Error) {
        if !std::mem::replace(&mut self.has_reported_error, true) {
            let _ = self.event_sender.send(build_error_event(error));
        }
    }
}

/// Paths with pending events, which are rescanned after the debounce delay.
struct EventBatch {
    paths: BTreeSet<PathBuf>,
    first_event_at: Instant,
    last_event_at: Instant,
}

struct Worker {
    watches: DirectoryWatches,
    tree: FileTree,
}

impl Worker {
    fn process_messages(mut self, message_receiver: &mpsc::Receiver<WorkerMessage>) {
        let mut batch: Option<EventBatch> = None;
        loop {
            let deadline = batch.as_ref().map(|batch| self.compute_deadline(batch));
            let timeout = deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
            let message =
                if timeout.is_zero() { Err(RecvTimeoutError::Timeout) } else { message_receiver.recv_timeout(timeout) };
            match message {
                Ok(WorkerMessage::Event(Ok(event))) => self.handle_event(event, &mut batch),
                Ok(WorkerMessage::Event(Err(error))) => self.watches.report_error_once(&error),
                Ok(WorkerMessage::SetScope(scope, done_sender)) => {
                    self.set_scope(*scope);
                    let _ = done_sender.send(());
                }
                Err(RecvTimeoutError::Timeout) => batch.take().into_iter().for_each(|batch| self.flush_batch(batch)),
                Ok(WorkerMessage::Stop) | Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    /// A missing or empty file usually means that a save is in progress, so it gets `BURST_DEBOUNCE`.
    fn compute_deadline(&self, batch: &EventBatch) -> Instant {
        let is_partially_saved =
            |path: &PathBuf| self.tree.contains_file(path) && !path.metadata().is_ok_and(|metadata| metadata.len() > 0);
        let is_save_in_progress = batch.paths.len() <= MAX_SAVE_PATHS && batch.paths.iter().any(is_partially_saved);
        let debounce =
            if is_save_in_progress || batch.paths.len() > MAX_SAVE_PATHS { BURST_DEBOUNCE } else { SAVE_DEBOUNCE };
        (batch.last_event_at + debounce).min(batch.first_event_at + MAX_BATCH_DURATION)
    }

    fn handle_event(&mut self, event: notify::Event, batch: &mut Option<EventBatch>) {
        let mut paths = if event.need_rescan() { self.tree.scope.find_walk_roots() } else { event.paths };
        paths.retain(|path| self.tree.is_relevant(path));
        if !paths.is_empty() {
            let now = Instant::now();
            let batch = batch.get_or_insert_with(|| EventBatch {
                paths: BTreeSet::new(),
                first_event_at: now,
                last_event_at: now,
            });
            batch.paths.extend(paths);
            batch.last_event_at = now;
        }
    }

    fn set_scope(&mut self, scope: WatchScope) {
        if !DirectoryWatches::is_per_directory() {
            scope.find_walk_roots().iter().for_each(|root| self.watches.watch_path(root, RecursiveMode::Recursive));
        }
        self.tree.set_scope(scope, &mut |directory| self.watches.register_directory(directory));
    }

    fn flush_batch(&mut self, batch: EventBatch) {
        let changes = self.tree.rescan_paths(batch.paths, &mut |directory| self.watches.register_directory(directory));
        if !changes.is_empty() {
            let _ = self.watches.event_sender.send(WatcherEvent::Changes(changes));
        }
    }
}
