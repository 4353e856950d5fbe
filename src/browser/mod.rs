//! Controls a browser: opens pages, executes steps on them, waits for them to settle and takes screenshots.
//!
//! Each module uses only those before it: `network`, `driver`, `cdp`, `page`, `input`, `capture`, then the files in
//! this directory. Only `cdp` knows the protocol, and only `pool` refers to it.

mod capture;
mod cdp;
mod driver;
mod input;
mod network;
mod page;
mod pool;
mod step;
mod storybook;

pub(crate) use self::{
    capture::Screenshot,
    cdp::BrowserCache,
    driver::{BrowserIdentity, Cookie, FRAMES_PER_SECOND, OriginStorage, ScriptCounts, StorageState, VideoFrame},
    network::{ConsoleLine, Headers, NetworkError, NetworkErrorKind, PageLog, Request, ResourceType},
    page::{FocusState, InputRecord},
};
pub use self::{
    capture::{CaptureOptions, capture_screenshot, find_unstable_element, screenshot_viewport, take_page_snapshot},
    cdp::{find_executable, get_download_names},
    driver::{LaunchOptions, PageError, PageSetup},
    input::wait_for_visible,
    network::Response,
    page::Page,
    pool::Browser,
    step::execute_step,
};
