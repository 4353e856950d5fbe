//! Exchanges protocol messages with the browser.

mod channel;
pub(crate) mod events;
mod redaction;
mod transport;

pub(crate) use self::transport::Session;
pub(crate) use self::{
    channel::{MessageChannel, decode_base64},
    transport::{BROWSER_TIMEOUT, CommandBatch, EventListener},
};
