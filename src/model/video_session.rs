//! A recording's `session.json`, which stores the status of its video.

use serde::{Deserialize, Serialize};

use super::fingerprint::Fingerprint;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct RecordingSession {
    pub cell_id: String,
    pub phase: RecordingPhase,
    pub cleanup: EncoderCleanup,
    /// The BLAKE3 hash of the finished video.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub video_hash: Option<Fingerprint>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RecordingPhase {
    Recording,
    Failed,
    Finalized,
}

/// How the encoder process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EncoderCleanup {
    /// The encoder was never started.
    NotNeeded,
    Clean,
    Forced,
}
