//! Translates between the driver's types and the protocol's, one feature per file. Each needs only a session.

mod cascade;
pub(crate) mod cookies;
pub(crate) mod coverage;
pub(crate) mod emulation;
pub(crate) mod input;
pub(crate) mod intercept;
pub(crate) mod network;
pub(crate) mod popups;
pub(crate) mod screencast;
pub(crate) mod screenshot;
pub(crate) mod stylesheets;
