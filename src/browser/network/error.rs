//! Why a request failed.

/// A failed request. Decisions use `kind`, never `text`.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{text}")]
pub struct NetworkError {
    pub kind: NetworkErrorKind,
    /// The browser's own description, for display only. It may be empty.
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NetworkErrorKind {
    /// The page canceled the request, or a navigation aborted it.
    Aborted,
    /// The page's own policy blocked the request.
    Blocked,
    ConnectionRefused,
    /// The connection timed out or was closed before the response was complete.
    ConnectionLost,
    /// The host name did not resolve, or the browser's proxy is unreachable.
    HostUnreachable,
    TooManyRedirects,
    /// The response has an error status and no body to show.
    ErrorStatus,
    Other,
}

impl NetworkError {
    /// Whether the server was not accepting connections, or dropped this one.
    pub(crate) fn is_connection_failure(&self) -> bool {
        matches!(self.kind, NetworkErrorKind::ConnectionRefused | NetworkErrorKind::ConnectionLost)
    }

    /// Whether the browser never reached the server.
    pub(crate) fn is_unreachable(&self) -> bool {
        matches!(self.kind, NetworkErrorKind::ConnectionRefused | NetworkErrorKind::HostUnreachable)
    }
}
