//! The diagnostic log. `RETAKE_LOG` holds a `tracing` filter; without it, no subscriber is installed.
//! Every line is redacted and stripped of control characters before it is written.

use std::{
    fs::OpenOptions,
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
};

use miette::{IntoDiagnostic, Result, WrapErr, miette};
use tracing::Subscriber;
use tracing_subscriber::EnvFilter;

use super::{
    redaction::{SecretRegistration, SecretRegistry, redact_url_secrets},
    text::sanitize_line,
};

const FILTER_VARIABLE: &str = "RETAKE_LOG";
/// Once [`buffer_output`] has retained this much, later lines are dropped.
const MAX_BUFFERED_BYTES: usize = 1 << 20;

/// Set only if logging is enabled.
static LOGGER: OnceLock<Arc<Logger>> = OnceLock::new();

/// Starts logging to standard error if `RETAKE_LOG` is set and not empty. Fails if it is not a valid filter.
pub(crate) fn init() -> Result<()> {
    let directives = std::env::var_os(FILTER_VARIABLE).unwrap_or_default();
    let Some(filter) = parse_filter(&directives.to_string_lossy())? else { return Ok(()) };
    let logger = LOGGER.get_or_init(|| Logger::new(Output::Stderr));
    tracing::subscriber::set_global_default(build_subscriber(filter, logger.clone())).into_diagnostic()
}

/// Whether [`init`] started logging. If not, the other functions of this module do nothing.
pub(crate) fn is_enabled() -> bool {
    LOGGER.get().is_some()
}

/// Retains later lines in memory until [`redirect_to_file`] is called. A full-screen command calls this before it
/// knows the file's path.
pub(crate) fn buffer_output() {
    if let Some(logger) = LOGGER.get() {
        lock_state(logger).output = Output::Buffer(Vec::new());
    }
}

/// Truncates the file at `path`, and writes the buffered lines and all later ones to it. Its directory must exist.
pub(crate) fn redirect_to_file(path: &Path) -> Result<()> {
    let Some(logger) = LOGGER.get() else { return Ok(()) };
    logger.redirect_to_file(path).into_diagnostic().wrap_err_with(|| format!("cannot write {}", path.display()))
}

/// Redacts each `(secret, replacement)` pair from later lines, at least until the result is dropped.
pub(crate) fn register_secrets<'a>(
    secrets: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Option<SecretRegistration> {
    Some(lock_state(LOGGER.get()?).secrets.register_set(secrets))
}

fn parse_filter(directives: &str) -> Result<Option<EnvFilter>> {
    if directives.trim().is_empty() {
        return Ok(None);
    }
    EnvFilter::builder().parse(directives).map(Some).map_err(|error| {
        miette!(
            help = "use a level such as `debug`, or a list such as `info,retake::browser=trace`",
            "{FILTER_VARIABLE} (`{}`) is not a valid filter: {error}",
            sanitize_line(directives)
        )
    })
}

fn build_subscriber(filter: EnvFilter, logger: Arc<Logger>) -> impl Subscriber + Send + Sync {
    // The subscriber would report its own errors on standard error, whatever the output is.
    tracing_subscriber::fmt().log_internal_errors(false).with_env_filter(filter).with_writer(logger).finish()
}

enum Output {
    Stderr,
    Buffer(Vec<u8>),
    File(std::fs::File),
}

struct Logger(Mutex<LoggerState>);

struct LoggerState {
    secrets: SecretRegistry,
    output: Output,
}

fn lock_state(logger: &Logger) -> MutexGuard<'_, LoggerState> {
    logger.0.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Logger {
    fn new(output: Output) -> Arc<Self> {
        Arc::new(Self(Mutex::new(LoggerState { secrets: SecretRegistry::new(), output })))
    }

    fn redirect_to_file(&self, path: &Path) -> io::Result<()> {
        let mut file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path)?;
        let mut state = lock_state(self);
        if let Output::Buffer(lines) = &state.output {
            file.write_all(lines)?;
        }
        state.output = Output::File(file);
        Ok(())
    }
}

/// The subscriber passes each event in one call, so a secret is never split across calls.
impl Write for &Logger {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let mut state = lock_state(self);
        let text = state.secrets.redact_text(&String::from_utf8_lossy(event));
        let line = sanitize_line(redact_url_secrets(&text).trim_end()) + "\n";
        match &mut state.output {
            Output::Stderr => io::stderr().write_all(line.as_bytes())?,
            Output::Buffer(lines) if lines.len() < MAX_BUFFERED_BYTES => lines.extend(line.as_bytes()),
            Output::Buffer(_) => {}
            Output::File(file) => file.write_all(line.as_bytes())?,
        }
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use tracing::{debug, info, info_span};

    use super::*;

    /// Returns the log that `emit_events` writes at the `info` level, with `secrets` registered.
    fn capture_log(secrets: &[&str], emit_events: impl FnOnce()) -> String {
        let logger = Logger::new(Output::Buffer(Vec::new()));
        lock_state(&logger).secrets.register_set(secrets.iter().map(|secret| (*secret, "${env.KEY}")));
        tracing::subscriber::with_default(build_subscriber(EnvFilter::new("info"), logger.clone()), emit_events);
        let Output::Buffer(lines) = &lock_state(&logger).output else { unreachable!() };
        String::from_utf8(lines.clone()).unwrap()
    }

    #[test]
    fn empty_filter_disables_logging() {
        assert!(parse_filter(" ").unwrap().is_none());
    }

    #[test]
    fn invalid_filter_error_names_the_variable_and_its_value() {
        let message = parse_filter("retake=loud").unwrap_err().to_string();
        assert!(message.starts_with("RETAKE_LOG (`retake=loud`) is not a valid filter: "), "{message}");
    }

    #[test]
    fn events_below_the_filter_level_are_omitted() {
        assert_eq!(capture_log(&[], || debug!("step")), "");
    }

    #[test]
    fn secret_is_redacted_in_messages_fields_and_spans() {
        let secret = "hun\"ter\u{200b}2";
        let log = capture_log(&[secret], || {
            info_span!("job", secret).in_scope(|| info!(quoted = secret, plain = %secret, "sent {secret}"));
        });
        assert_eq!((log.matches("${env.KEY}").count(), log.contains("hun")), (4, false), "{log}");
    }

    #[test]
    fn unregistered_url_secrets_are_redacted() {
        let log = capture_log(&[], || info!(url = "http://ann:pw@a.test/?token=abc&page=2"));
        assert!(log.contains("http://ann:[redacted]@a.test/?token=[redacted]&page=2"), "{log}");
    }

    #[test]
    fn event_is_one_line_without_control_characters() {
        let page_text = "a\u{1b}]0;title\u{7}\u{9b}2J\r\nb";
        let log = capture_log(&[], || info!(text = %page_text, "{page_text}"));
        assert_eq!(log.matches(char::is_control).collect::<Vec<_>>(), ["\n"], "{log:?}");
    }

    #[test]
    fn file_receives_buffered_lines_and_then_later_ones() {
        let (logger, file) = (Logger::new(Output::Buffer(Vec::new())), tempfile::NamedTempFile::new().unwrap());
        (&*logger).write_all(b"first\n").unwrap();
        logger.redirect_to_file(file.path()).unwrap();
        (&*logger).write_all(b"second\n").unwrap();
        assert_eq!(std::fs::read_to_string(file.path()).unwrap(), "first\nsecond\n");
    }
}
