//! Execution counts of source lines, in the lcov format.

use std::{collections::BTreeMap, fmt::Write};

use crate::{artifacts::ReportLayout, diagnostics::sanitize_line, sys::fs::files};

/// Execution counts by file, then by one-based line number.
#[derive(Debug, Default)]
pub(crate) struct Lcov(BTreeMap<String, BTreeMap<u32, u64>>);

impl Lcov {
    pub(crate) fn add_counts(&mut self, file: &str, lines: impl IntoIterator<Item = (u32, u64)>) {
        let file_counts = self.0.entry(sanitize_line(file)).or_default();
        for (line, count) in lines {
            let sum = file_counts.entry(line).or_default();
            *sum = sum.saturating_add(count);
        }
    }

    /// Parses `text` as lcov and adds its counts.
    pub(crate) fn add_lcov_text(&mut self, text: &str) {
        for record in text.split("\nend_of_record") {
            let Some(file) = record.lines().find_map(|line| line.strip_prefix("SF:")) else { continue };
            let counts = record.lines().filter_map(|line| line.strip_prefix("DA:")?.split_once(','));
            self.add_counts(file, counts.filter_map(|(line, count)| Some((line.parse().ok()?, count.parse().ok()?))));
        }
    }

    /// Returns the number of executed lines and the total number of lines.
    pub(crate) fn count_lines(&self) -> (usize, usize) {
        let counts = || self.0.values().flat_map(BTreeMap::values);
        (counts().filter(|count| **count > 0).count(), counts().count())
    }

    pub(crate) fn write_file(&self, report: &ReportLayout) -> miette::Result<()> {
        let mut text = String::new();
        for (file, lines) in &self.0 {
            let hit_count = lines.values().filter(|count| **count > 0).count();
            let counts: String = lines.iter().map(|(line, count)| format!("DA:{line},{count}\n")).collect();
            let _ = write!(text, "TN:\nSF:{file}\n{counts}LF:{}\nLH:{hit_count}\nend_of_record\n", lines.len());
        }
        Ok(files::write_atomic(&report.lcov_path(), text.as_bytes())?)
    }
}
