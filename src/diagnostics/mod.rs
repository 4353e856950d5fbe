//! Error text, and the diagnostic log that `RETAKE_LOG` enables.

pub(crate) mod logging;
mod problem;
mod redaction;
mod suggestion;
mod text;

pub(crate) use self::{
    problem::{Problem, Problems},
    redaction::{REDACTED, SecretRegistration, is_sensitive_name, redact_url_secrets},
    suggestion::{SerdeMessage, find_closest_match, format_unknown_name},
    text::{format_count, format_error, format_json, sanitize_line, sanitize_text, strip_ansi, truncate_lines},
};
