//! The paths of a report's files. Readers use this layout, never the paths in `results.json`, so a moved report
//! still works and an untrusted one cannot reference files outside its directory.

use std::path::{Path, PathBuf};

use crate::{
    config::Config,
    model::{CaseId, RecordingName, StoryName, StoryResult, VariantName, format_occurrence_suffix},
};

/// A file that the report stores for one case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Artifact {
    Actual,
    ActualAria,
    /// The page snapshot that an approval would write.
    ActualPage,
    /// A copy of the baseline, stored for each reviewable capture.
    Baseline,
    BaselineAria,
    Diff,
    /// A screenshot taken when a step failed.
    Failure,
}

impl Artifact {
    pub(crate) const ALL: [Self; 7] = [
        Self::Actual,
        Self::ActualAria,
        Self::ActualPage,
        Self::Baseline,
        Self::BaselineAria,
        Self::Diff,
        Self::Failure,
    ];

    /// Whether `name` ends with the suffix of an artifact.
    pub(crate) fn is_artifact_file_name(name: &str) -> bool {
        Self::ALL.iter().any(|artifact| name.strip_suffix(artifact.suffix()).is_some_and(|stem| stem.ends_with('.')))
    }

    fn suffix(self) -> &'static str {
        match self {
            Self::Actual => "actual.png",
            Self::ActualAria => "actual.a11y.yaml",
            Self::ActualPage => "actual.page.json",
            Self::Baseline => "baseline.png",
            Self::BaselineAria => "baseline.a11y.yaml",
            Self::Diff => "diff.png",
            Self::Failure => "failure.png",
        }
    }
}

/// The file paths within a report directory.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReportLayout(PathBuf);

impl ReportLayout {
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self(root.into())
    }

    /// The layout of the project's report.
    pub fn from_config(config: &Config) -> Self {
        Self::new(&config.paths.report)
    }

    /// The best guess at the layout of the project's report, even if the config file at `config_path` is invalid.
    pub(crate) fn from_config_path(config_path: &Path) -> Self {
        Self(Config::guess_report_directory(config_path))
    }

    /// A layout whose paths are relative to the report's root.
    pub fn relative() -> Self {
        Self(PathBuf::new())
    }

    /// The layout for `path`, which is either a report directory or its `results.json`.
    pub fn from_path(path: &Path) -> std::io::Result<Self> {
        let mut root = std::path::absolute(path)?;
        if root.ends_with("results.json") {
            root.pop();
        }
        Ok(Self(root))
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn results_path(&self) -> PathBuf {
        self.0.join("results.json")
    }

    pub(crate) fn html_path(&self) -> PathBuf {
        self.0.join("index.html")
    }

    pub(crate) fn assets_directory(&self) -> PathBuf {
        self.0.join("assets")
    }

    pub(crate) fn junit_path(&self) -> PathBuf {
        self.0.join("junit.xml")
    }

    pub(crate) fn summary_path(&self) -> PathBuf {
        self.0.join("summary.md")
    }

    pub(crate) fn lcov_path(&self) -> PathBuf {
        self.0.join("coverage/lcov.info")
    }

    pub(crate) fn environment_path(&self) -> PathBuf {
        self.0.join("environment.jsonl")
    }

    pub(crate) fn cases_path(&self) -> PathBuf {
        self.0.join("cases.jsonl")
    }

    pub(crate) fn rows_path(&self) -> PathBuf {
        self.0.join("results.jsonl")
    }

    /// Every file that records a run's outcome. The others are valid only if the first, `results.json`, exists.
    pub(crate) fn result_paths(&self) -> [PathBuf; 8] {
        [
            self.results_path(),
            self.environment_path(),
            self.cases_path(),
            self.rows_path(),
            self.summary_path(),
            self.junit_path(),
            self.html_path(),
            self.lcov_path(),
        ]
    }

    /// An empty file that marks a directory which the report shares with other files.
    pub(crate) fn marker_path(&self) -> PathBuf {
        self.0.join(".retake-report")
    }

    /// The files that identify a report directory. Any one of them is sufficient.
    pub(crate) fn marker_paths(&self) -> [PathBuf; 4] {
        [self.marker_path(), self.results_path(), self.environment_path(), self.assets_directory().join("report.css")]
    }

    pub(crate) fn recordings_directory(&self) -> PathBuf {
        self.0.join("recordings")
    }

    pub fn recording_directory(&self, name: &RecordingName) -> PathBuf {
        self.recordings_directory().join(name.as_str())
    }

    pub(crate) fn video_path(&self, name: &RecordingName) -> PathBuf {
        self.recording_directory(name).join("recording.mp4")
    }

    pub(crate) fn trajectory_path(&self, name: &RecordingName) -> PathBuf {
        self.recording_directory(name).join("trajectory.json")
    }

    pub fn session_path(&self, name: &RecordingName) -> PathBuf {
        self.recording_directory(name).join("session.json")
    }

    pub(crate) fn screenshots_directory(&self) -> PathBuf {
        self.0.join("screenshots")
    }

    pub(crate) fn story_directory(&self, story: &StoryName) -> PathBuf {
        self.screenshots_directory().join(story.as_str())
    }

    pub fn artifact_path(&self, case_id: &CaseId, artifact: Artifact) -> PathBuf {
        let CaseId { story, action, occurrence, variant } = case_id;
        let occurrence_suffix = format_occurrence_suffix(*occurrence);
        self.story_directory(story).join(format!("{action}.{variant}{occurrence_suffix}.{}", artifact.suffix()))
    }

    pub(crate) fn traces_directory(&self) -> PathBuf {
        self.0.join("traces")
    }

    pub fn trace_path(&self, story: &StoryName, variant: &VariantName) -> PathBuf {
        self.traces_directory().join(format!("{story}.{variant}.zip"))
    }

    /// The trace path for the first variant at which `story` failed.
    pub(crate) fn first_trace_path(&self, story: &StoryResult) -> Option<PathBuf> {
        let failed_action = story.actions.iter().find(|action| action.status().is_failure())?;
        Some(self.trace_path(&story.name, &failed_action.case_id.variant))
    }
}
