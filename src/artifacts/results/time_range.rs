//! The `results.json` representation of a time range.

use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};

use crate::model::TimeRange;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TimeRangeJson {
    #[serde(serialize_with = "serialize_with_milliseconds")]
    started_at: Timestamp,
    #[serde(serialize_with = "serialize_with_milliseconds")]
    finished_at: Timestamp,
    duration_ms: u64,
}

fn serialize_with_milliseconds<S: Serializer>(timestamp: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{timestamp:.3}"))
}

impl From<TimeRange> for TimeRangeJson {
    fn from(time_range: TimeRange) -> Self {
        Self { started_at: time_range.started, finished_at: time_range.finished, duration_ms: time_range.duration_ms() }
    }
}

impl From<TimeRangeJson> for TimeRange {
    fn from(json: TimeRangeJson) -> Self {
        Self { started: json.started_at, finished: json.finished_at }
    }
}
