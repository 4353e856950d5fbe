//! The traits that a browser automation protocol implements, and the logic that all implementations share.
//!
//! Launch, emulation and tab reuse are below these traits. Settling, actionability, retries, compositing, mock matching
//! and the pending-request rules are above them.

pub(crate) mod bundle;
mod command;
mod error;
mod features;
mod input_event;
mod navigation;
mod page_state;
mod script;
mod setup;
mod storage_state;
mod story_state;

use std::time::Duration;

use futures::future::BoxFuture;
use serde_json::Value;

pub(crate) use self::{
    bundle::World,
    command::{abort_navigation, await_page_response},
    features::{
        CoverageDriver, FRAMES_PER_SECOND, ResponseBodyDriver, ScreencastDriver, ScriptCounts, StyleSourceDriver,
        VideoFrame,
    },
    input_event::{InputEvent, KeyDefinition, KeyEvent, Modifiers},
    navigation::load_url,
    page_state::{DocumentState, PageState, SharedPageState},
    script::{call_function, evaluate_for_handle, evaluate_in_all_frames, evaluate_in_main_frame, parse_script_result},
    setup::BrowserIdentity,
    storage_state::{Cookie, OriginStorage, StorageState},
    story_state::{RequestRoute, StoryState},
};
pub use self::{
    error::PageError,
    setup::{LaunchOptions, PageSetup},
};
use crate::{model::Size, suite::Point};

pub(crate) type DriverFuture<'a, T> = BoxFuture<'a, Result<T, PageError>>;

/// A reference to an element, which is valid until its document is unloaded.
#[derive(Debug, Clone)]
pub(crate) struct ElementHandle(pub String);

/// The four corners of a box in main-frame viewport coordinates, as alternating x and y values.
pub(crate) type Quad = Vec<f64>;

/// The part of the document that a screenshot shows.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ScreenshotClip {
    /// The top-left corner, in document coordinates.
    pub origin: Point,
    pub size: Size,
    /// Whether the browser must resize the viewport to render the area.
    pub should_resize_viewport: bool,
}

/// A running browser.
pub(crate) trait BrowserDriver: Send + Sync {
    fn identity(&self) -> &BrowserIdentity;

    /// Whether the browser may run on another host.
    fn is_remote(&self) -> bool;

    /// Returns a blank page whose only state comes from `setup`. Restarts the browser if it has crashed.
    fn open_page<'a>(&'a self, setup: &'a PageSetup) -> DriverFuture<'a, Box<dyn PageDriver>>;

    /// Ensures that no later page loads a file that is in the cache now.
    fn invalidate_cache(&self);

    fn close(&self) -> BoxFuture<'_, ()>;
}

/// One story's page. Dropping it discards the page.
///
/// A method sends its commands when it is called, not when its future is polled, so that several calls can be in flight
/// in order. The caller limits the wait, with [`await_page_response`]. The exception to both rules is a method that
/// takes a `timeout`: it is a sequence of commands, and applies `timeout` to each.
pub(crate) trait PageDriver: Send + Sync {
    /// The state that the driver updates from events. An event is applied before any response that follows it.
    fn state(&self) -> &SharedPageState;

    /// Constant for the lifetime of the tab.
    fn main_frame_id(&self) -> &str;

    /// Starts a navigation and returns its ID, or `None` if only the URL fragment changed.
    fn navigate_to(&self, url: &str) -> DriverFuture<'_, Option<String>>;

    /// Cancels the pending navigation.
    fn stop_loading(&self);

    /// Terminates the running script, which may be in an infinite loop.
    fn terminate_script(&self);

    /// Resolves after all events that earlier commands caused have been applied to the state.
    fn flush_events(&self) -> DriverFuture<'_, ()>;

    /// Evaluates `expression` as a classic script, awaits its result and returns it as JSON. Fails with
    /// [`PageError::RealmDestroyed`] if the document is unloaded first.
    fn evaluate_script(&self, realm_id: &str, expression: &str) -> DriverFuture<'_, Value>;

    /// Like [`Self::evaluate_script`], for an `expression` that returns an element or nothing.
    fn evaluate_handle(&self, realm_id: &str, expression: &str) -> DriverFuture<'_, Option<ElementHandle>>;

    /// Scrolls `element`, or the point at `offset` in it, into view instantly and only if needed. Returns its quads.
    fn scroll_into_view(&self, element: &ElementHandle, offset: Option<Point>) -> DriverFuture<'_, Vec<Quad>>;

    /// The keys of a US keyboard. A code's second entry is the key with Shift.
    fn keyboard_layout(&self) -> &'static [KeyDefinition];

    /// Sends `events` in order, without waiting for the page to handle one before sending the next.
    fn dispatch_input(&self, events: &[InputEvent]) -> DriverFuture<'_, ()>;

    /// Whether the browser can render content outside the viewport without resizing it.
    fn renders_full_page(&self) -> bool;

    /// Returns a PNG of `clip`, or else of the viewport.
    fn take_screenshot(&self, clip: Option<ScreenshotClip>) -> DriverFuture<'_, Vec<u8>>;

    /// Discards what the browser rasterized while the page was loading or animating.
    fn force_repaint(&self, timeout: Duration) -> DriverFuture<'_, ()>;

    /// Handles each later request as [`StoryState::route_request`] decides. With `should_bypass_caches`, that includes
    /// the requests that the cache or a service worker would respond to.
    fn enable_interception(&self, should_bypass_caches: bool) -> DriverFuture<'_, ()>;

    /// Returns the name and value of each cookie that the browser would send to any of `urls`.
    fn get_cookies(&self, urls: Vec<String>) -> DriverFuture<'_, Vec<(String, String)>>;

    /// Returns every cookie, and the local storage of every origin that the story was given or has loaded.
    fn read_storage_state(&self, timeout: Duration) -> DriverFuture<'_, StorageState>;

    /// `None` if the browser does not support the feature. Likewise for the next three methods.
    fn coverage(&self) -> Option<&dyn CoverageDriver>;

    fn screencast(&self) -> Option<&dyn ScreencastDriver>;

    fn style_sources(&self) -> Option<&dyn StyleSourceDriver>;

    fn response_bodies(&self) -> Option<&dyn ResponseBodyDriver>;

    /// Ends the story that was opened with `setup`. The driver may reset the tab and reuse it for another story.
    fn release(self: Box<Self>, setup: &PageSetup) -> BoxFuture<'_, ()>;
}
