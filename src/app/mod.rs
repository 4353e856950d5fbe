//! The app under test: the built-in static server, the app's dev servers, and the commands that prepare its data.

pub(crate) mod database;
mod dev_servers;
mod health_check;
mod static_server;
pub(crate) mod watchdog;

pub use self::static_server::StaticServer;
pub(crate) use self::{
    dev_servers::{ManagedServers, find_unreachable_url, find_unready_url},
    health_check::{ensure_reachable, is_reachable},
};
use crate::config::{App, Config};

/// Whether the app has its own server, which may transform files and keep state, rather than the static server.
pub(crate) fn has_app_server(config: &Config) -> bool {
    matches!(config.app, App::Url(_))
}
