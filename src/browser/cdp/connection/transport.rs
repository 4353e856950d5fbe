//! Sends commands and routes responses and events over a [`MessageChannel`]. A command fails immediately
//! when its page closes or the browser disconnects.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use chromiumoxide::Command;
use futures::{SinkExt, StreamExt};
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot};
use tracing::{debug, trace};

use super::{
    channel::{MessageChannel, replace_lone_surrogates},
    redaction::redact_message,
};
use crate::{
    browser::driver::{DriverFuture, PageError},
    sys::thread::lock_mutex,
};

/// The timeout for commands that no page script can block.
pub(crate) const BROWSER_TIMEOUT: Duration = Duration::from_secs(30);

/// Receives events on the connection's task, so each is handled before any response that follows it.
pub(crate) trait EventListener: Send + Sync {
    /// Handles an event of the listener's own session.
    fn handle_event(&self, _method: &str, _params: &str) {}
    /// Handles a browser-level event.
    fn handle_browser_event(&self, _method: &str, _params: &str) {}
    fn handle_disconnect(&self) {}
}

type CommandResult = Result<Box<RawValue>, PageError>;

struct PendingCommand {
    session_id: Option<Arc<str>>,
    method: String,
    response_sender: oneshot::Sender<CommandResult>,
}

#[derive(Default)]
struct ConnectionState {
    /// `None` once the connection has closed.
    outgoing: Option<mpsc::UnboundedSender<String>>,
    last_id: u64,
    pending_commands: HashMap<u64, PendingCommand>,
    listeners: HashMap<Arc<str>, Arc<dyn EventListener>>,
}

/// A protocol session with the browser or with one of its pages.
#[derive(Clone)]
pub(crate) struct Session {
    connection: Arc<Mutex<ConnectionState>>,
    id: Option<Arc<str>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct OutgoingMessage<'a, C> {
    id: u64,
    method: &'a str,
    params: &'a C,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<&'a str>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct IncomingMessage<'a> {
    id: Option<u64>,
    result: Option<Box<RawValue>>,
    error: Option<ProtocolError>,
    method: Option<&'a str>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    session_id: Option<&'a str>,
}

#[derive(Deserialize)]
struct ProtocolError {
    message: String,
}

impl Session {
    /// Starts the connection's read and write tasks, and returns the browser-level session.
    pub(crate) fn connect(MessageChannel { mut incoming, mut outgoing }: MessageChannel) -> Self {
        let (sender, mut receiver) = mpsc::unbounded_channel::<String>();
        let connection = ConnectionState { outgoing: Some(sender), ..ConnectionState::default() };
        let browser = Self { connection: Arc::new(Mutex::new(connection)), id: None };
        tokio::spawn(async move {
            while let Some(message) = receiver.recv().await {
                trace!("sent {}", redact_message(&message));
                if outgoing.send(message).await.is_err() {
                    break;
                }
            }
            let _ = outgoing.close().await;
        });
        let reader = browser.clone();
        tokio::spawn(async move {
            while let Some(mut message) = incoming.next().await {
                replace_lone_surrogates(&mut message);
                let text = String::from_utf8_lossy(&message);
                trace!("received {}", redact_message(&text));
                if let Ok(message) = serde_json::from_str(&text) {
                    reader.dispatch_message(message);
                }
            }
            debug!(was_expected = !reader.is_connected(), "the browser closed the connection");
            reader.disconnect();
        });
        browser
    }

    /// Returns the session with `id` on the same connection.
    pub(crate) fn with_id(&self, id: &str) -> Self {
        Self { connection: self.connection.clone(), id: Some(id.into()) }
    }

    pub(crate) fn browser_session(&self) -> Self {
        Self { connection: self.connection.clone(), id: None }
    }

    pub(crate) fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    pub(crate) fn set_listener(&self, listener: Arc<dyn EventListener>) {
        lock_mutex(&self.connection).listeners.insert(self.id.clone().unwrap_or_default(), listener);
    }

    /// Removes the session's listener, and fails its pending commands with `error`.
    pub(crate) fn close_session(&self, error: &PageError) {
        let mut connection = lock_mutex(&self.connection);
        connection.listeners.retain(|id, _| Some(id) != self.id.as_ref());
        for (_, pending) in connection.pending_commands.extract_if(|_, pending| pending.session_id == self.id) {
            let _ = pending.response_sender.send(Err(error.clone()));
        }
    }

    pub(crate) fn is_connected(&self) -> bool {
        lock_mutex(&self.connection).outgoing.is_some()
    }

    /// Closes the connection, for all sessions.
    pub(crate) fn disconnect(&self) {
        let connection = std::mem::take(&mut *lock_mutex(&self.connection));
        connection.listeners.values().for_each(|listener| listener.handle_disconnect());
    }

    /// Sends `command` when called, not when polled, so several can be in flight in order. Resolves to the response,
    /// which the caller must not await without a timeout.
    pub(crate) fn send_without_timeout<T: DeserializeOwned, C: Command>(
        &self,
        command: C,
    ) -> impl Future<Output = Result<T, PageError>> + use<T, C> {
        let method = command.identifier();
        let response = self.write_command(&method, &command);
        async move {
            serde_json::from_str(response.await.map_err(|_| PageError::BrowserDisconnected)??.get())
                .map_err(|error| PageError::Other(format!("cannot parse the browser's response to {method}: {error}")))
        }
    }

    /// Like [`Self::send_without_timeout`], for a command whose response is only checked for success.
    pub(crate) fn send_for_status<C: Command + 'static>(&self, command: C) -> DriverFuture<'static, ()> {
        let response = self.send_without_timeout::<IgnoredAny, C>(command);
        Box::pin(async { response.await.map(drop) })
    }

    pub(crate) fn send_with_timeout<T: DeserializeOwned, C: Command>(
        &self,
        command: C,
        timeout: Duration,
    ) -> impl Future<Output = Result<T, PageError>> + use<T, C> {
        let method = command.identifier();
        let response = self.send_without_timeout(command);
        async move {
            let build_timeout_error =
                |_| PageError::Timeout(format!("no response to {method} within {} ms", timeout.as_millis()));
            tokio::time::timeout(timeout, response).await.map_err(build_timeout_error)?
        }
    }

    /// Sends a command that no page script can block, with [`BROWSER_TIMEOUT`].
    pub(crate) fn send_command<C: Command>(
        &self,
        command: C,
    ) -> impl Future<Output = Result<C::Response, PageError>> + use<C> {
        self.send_with_timeout(command, BROWSER_TIMEOUT)
    }

    /// Sends `command` and ignores its response.
    pub(crate) fn post_command<C: Command>(&self, command: C) {
        drop(self.write_command(&command.identifier(), &command));
    }

    fn write_command(&self, method: &str, params: &impl Serialize) -> oneshot::Receiver<CommandResult> {
        let (response_sender, receiver) = oneshot::channel();
        let mut connection = lock_mutex(&self.connection);
        connection.last_id += 1;
        let id = connection.last_id;
        let message = serde_json::to_string(&OutgoingMessage { id, method, params, session_id: self.id() });
        let message = message.expect("protocol commands are serializable");
        if connection.outgoing.as_ref().is_some_and(|outgoing| outgoing.send(message).is_ok()) {
            connection
                .pending_commands
                .insert(id, PendingCommand { session_id: self.id.clone(), method: method.to_owned(), response_sender });
        }
        receiver
    }

    fn dispatch_message(&self, message: IncomingMessage) {
        if let Some(id) = message.id {
            let Some(PendingCommand { method, response_sender, .. }) =
                lock_mutex(&self.connection).pending_commands.remove(&id)
            else {
                return;
            };
            let error_message = message.error.map(|error| error.message).unwrap_or_default();
            let _ = response_sender.send(message.result.ok_or(PageError::Protocol { method, message: error_message }));
        } else if let (Some(method), Some(params)) = (message.method, message.params) {
            // Listeners send commands, so they are called with the lock released.
            if let Some(session_id) = message.session_id {
                let listener = lock_mutex(&self.connection).listeners.get(session_id).cloned();
                listener.inspect(|listener| listener.handle_event(method, params.get()));
            } else {
                let listeners: Vec<_> = lock_mutex(&self.connection).listeners.values().cloned().collect();
                listeners.iter().for_each(|listener| listener.handle_browser_event(method, params.get()));
            }
        }
    }
}

/// Commands that are in flight together, and whose responses are only checked for success.
#[derive(Default)]
pub(crate) struct CommandBatch(Vec<DriverFuture<'static, ()>>);

impl CommandBatch {
    /// Sends `command` with [`BROWSER_TIMEOUT`].
    pub(crate) fn add_command<C: Command + 'static>(&mut self, session: &Session, command: C) {
        let response = session.send_with_timeout::<IgnoredAny, C>(command, BROWSER_TIMEOUT);
        self.0.push(Box::pin(async { response.await.map(drop) }));
    }

    pub(crate) fn wait_for_all(self) -> DriverFuture<'static, ()> {
        Box::pin(async { futures::future::try_join_all(self.0).await.map(drop) })
    }
}

/// Collects the results of [`Session::send_for_status`].
impl FromIterator<DriverFuture<'static, ()>> for CommandBatch {
    fn from_iter<I: IntoIterator<Item = DriverFuture<'static, ()>>>(responses: I) -> Self {
        Self(responses.into_iter().collect())
    }
}
