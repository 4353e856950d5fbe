//! The error type of page operations.

use crate::{
    browser::network::{NetworkError, NetworkErrorKind},
    model::RefusalCode,
};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, miette::Diagnostic)]
pub enum PageError {
    /// No element matched the hint. This is the only retryable error.
    #[error("{0}")]
    NotFound(String),
    /// The element or URL does not allow the action, so a user could not perform it either.
    #[error("{message}")]
    Refused { cause: RefusalCode, message: String },
    #[error("{0}")]
    Timeout(String),
    #[error("cannot open {url}: {error}{}", explain_navigation_error(.error))]
    Navigation { url: String, error: NetworkError },
    /// The document was unloaded while a script was evaluated in it.
    #[error("the page navigated during a script")]
    RealmDestroyed,
    #[error("the page was closed")]
    Closed,
    #[error("the page crashed")]
    Crashed,
    #[error("the browser was killed or has crashed")]
    BrowserDisconnected,
    /// The browser responded to a command with an error. Both fields are for display only.
    #[error("the browser rejected {method}: {message}")]
    Protocol { method: String, message: String },
    #[error("{0}")]
    Other(String),
}

impl PageError {
    /// The reason that a user could not perform the step, or `None` for any other kind of error.
    pub fn refusal_code(&self) -> Option<RefusalCode> {
        match self {
            Self::NotFound(_) => Some(RefusalCode::NotFound),
            Self::Refused { cause, .. } => Some(*cause),
            _ => None,
        }
    }
}

fn explain_navigation_error(error: &NetworkError) -> &'static str {
    match error.kind {
        NetworkErrorKind::TooManyRedirects => " (a redirect loop)",
        NetworkErrorKind::ConnectionRefused => " (is the app running, and can the browser reach it?)",
        NetworkErrorKind::ErrorStatus => " (an error status with no page to show)",
        NetworkErrorKind::Aborted => " (a response with no content, or another navigation interrupted it)",
        _ => "",
    }
}
