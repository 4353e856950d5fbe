//! Implements the driver traits for Chromium, over the Chrome DevTools Protocol.

mod connection;
mod domains;
mod executable;
mod launch;
mod pool;
mod tab;

#[cfg(test)]
pub(crate) use self::domains::input::get_keyboard_layout;
pub use self::executable::{find_executable, get_download_names};
pub(crate) use self::{executable::BrowserCache, launch::BrowserSource, pool::CdpBrowser};
