//! The result of one check.

use crate::diagnostics::format_error;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Severity {
    Ok,
    /// Retake runs, but a feature will be unavailable or slower.
    Warning,
    /// A run would fail.
    Error,
}

#[derive(Debug)]
pub(crate) struct Finding {
    pub topic: &'static str,
    pub severity: Severity,
    pub message: String,
    pub suggested_fix: Option<String>,
}

impl Finding {
    pub(crate) fn ok(topic: &'static str, message: impl Into<String>) -> Self {
        Self { topic, severity: Severity::Ok, message: message.into(), suggested_fix: None }
    }

    pub(crate) fn warning(topic: &'static str, message: impl Into<String>, suggested_fix: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, suggested_fix: Some(suggested_fix.into()), ..Self::ok(topic, message) }
    }

    pub(crate) fn error(topic: &'static str, message: impl Into<String>, suggested_fix: impl Into<String>) -> Self {
        Self { severity: Severity::Error, ..Self::warning(topic, message, suggested_fix) }
    }

    /// `default_fix` is used if `error` has no help text.
    pub(crate) fn from_error(topic: &'static str, error: &miette::Report, default_fix: &str) -> Self {
        let message = format_error(error);
        let (message, suggested_fix) = message.rsplit_once("\nhelp: ").unwrap_or((&message, default_fix));
        Self::error(topic, message, suggested_fix)
    }
}
