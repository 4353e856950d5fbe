//! The state of a page, which its driver derives from protocol events.

use std::collections::HashMap;

use tokio::{sync::watch, time::Instant};
use url::{Origin, Url};

use super::{bundle::World, error::PageError, story_state::StoryState};

#[derive(Default)]
pub(crate) struct PageState {
    /// The error that made the page unusable.
    pub fatal_error: Option<PageError>,
    pub document: DocumentState,
    /// Whether the page has requested a navigation that has not committed yet.
    pub is_navigating: bool,
    /// The IDs of the JavaScript realms, by frame ID and world. Each document has new ones.
    pub realms: HashMap<(String, World), String>,
    /// The ID of the realm in which the isolated bundle is loaded.
    pub bundle_realm_id: String,
    pub story: StoryState,
}

/// A frame's document.
#[derive(Default)]
pub(crate) struct DocumentState {
    /// The ID of the navigation that loaded the document.
    pub navigation_id: String,
    pub url: String,
    pub is_parsed: bool,
    pub is_loaded: bool,
    /// The URL that failed to load, if this is the browser's error page.
    pub unreachable_url: Option<String>,
}

impl PageState {
    /// Records that `document` has replaced the previous document of the frame with `frame_id`.
    pub(crate) fn commit_navigation(&mut self, frame_id: &str, is_main_frame: bool, document: DocumentState) {
        self.story.pending_requests.remove_unloaded(|source| {
            source.navigation_id != document.navigation_id && (is_main_frame || source.frame_id == frame_id)
        });
        let origin = Url::parse(&document.url).map(|url| url.origin()).ok().filter(Origin::is_tuple);
        self.story.origins.extend(origin.map(|origin| origin.ascii_serialization()));
        if is_main_frame {
            self.story.navigation_ids.insert(document.navigation_id.clone());
            (self.document, self.is_navigating) = (document, false);
        }
    }
}

/// A [`PageState`] whose changes can be awaited.
#[derive(Default)]
pub(crate) struct SharedPageState(watch::Sender<PageState>);

impl SharedPageState {
    pub(crate) fn read<T>(&self, read: impl FnOnce(&PageState) -> T) -> T {
        read(&self.0.borrow())
    }

    pub(crate) fn update(&self, update: impl FnOnce(&mut PageState)) {
        self.0.send_modify(update);
    }

    /// Like [`Self::update`], but notifies waiting tasks only if `update` returns `true`.
    pub(crate) fn update_and_notify_if(&self, update: impl FnOnce(&mut PageState) -> bool) {
        self.0.send_if_modified(update);
    }

    /// Fails with the page's fatal error, if it has one.
    pub(crate) fn ensure_usable(&self) -> Result<(), PageError> {
        self.read(|state| state.fatal_error.clone()).map_or(Ok(()), Err)
    }

    /// Waits until `check` returns a value, or returns `None` at `deadline`. Fails if the page has a fatal error.
    pub(crate) async fn wait_until<T>(
        &self,
        deadline: Instant,
        mut check: impl FnMut(&PageState) -> Option<T>,
    ) -> Result<Option<T>, PageError> {
        let mut result = None;
        let mut state_receiver = self.0.subscribe();
        let wait = state_receiver.wait_for(|state| {
            result = state.fatal_error.clone().map(Err).or_else(|| check(state).map(Ok));
            result.is_some()
        });
        drop(tokio::time::timeout_at(deadline, wait).await);
        result.transpose()
    }

    /// Awaits `response`. Returns `None` if `should_cancel` becomes true for the page state first.
    pub(crate) async fn await_or_cancel<T>(
        &self,
        should_cancel: impl Fn(&PageState) -> bool,
        response: impl Future<Output = T>,
    ) -> Option<T> {
        let mut state_receiver = self.0.subscribe();
        tokio::select! {
            biased;
            response = response => Some(response),
            () = async { drop(state_receiver.wait_for(should_cancel).await) } => None,
        }
    }
}
