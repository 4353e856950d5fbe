//! State that the jobs of a run share in order to build their traces.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use crate::{
    diagnostics::{REDACTED, logging},
    model::StoryName,
    suite::Secrets,
    sys::thread::lock_mutex,
};

#[derive(Debug, Default)]
pub(crate) struct SharedTraceState {
    /// Each typed password, with the set that keeps it out of the log.
    passwords: Mutex<HashMap<String, Option<Secrets>>>,
    /// The zipped traces of failed producers.
    producer_traces: Mutex<HashMap<StoryName, Arc<[u8]>>>,
}

impl SharedTraceState {
    pub(crate) fn list_passwords(&self) -> Vec<String> {
        lock_mutex(&self.passwords).keys().cloned().collect()
    }

    pub(crate) fn register_password(&self, password: String) {
        // An environment variable's value is already redacted, and its name is not a secret.
        if !password.contains("${env.") {
            lock_mutex(&self.passwords).entry(password).or_insert_with_key(|password| {
                logging::is_enabled().then(|| Secrets::with_mask([password.clone()], REDACTED))
            });
        }
    }

    pub(crate) fn store_trace(&self, producer: &StoryName, trace_zip: Arc<[u8]>) {
        lock_mutex(&self.producer_traces).insert(producer.clone(), trace_zip);
    }

    pub(crate) fn get_trace(&self, producer: &StoryName) -> Option<Arc<[u8]>> {
        lock_mutex(&self.producer_traces).get(producer).cloned()
    }
}
