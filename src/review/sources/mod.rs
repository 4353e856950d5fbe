//! One [`ReviewSource`](super::ReviewSource) for each report format.

mod report;

pub(crate) use self::report::ReportSource;
