//! Finds and loads the project for a command.

use std::path::PathBuf;

use console::style;
use miette::{IntoDiagnostic, Result, miette};

use super::output::print_stderr;
use crate::{
    artifacts::{ReportLayout, remove_result_files},
    config::{self, Config, tuffgal},
    diagnostics::sanitize_line,
    suite::Suite,
};

#[derive(Debug, Clone, clap::Args)]
pub(crate) struct ProjectArgs {
    /// The config file [default: retake.toml or tuffgal.config.ts, in the current directory or a parent]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

impl ProjectArgs {
    pub(crate) fn find_config_path(&self) -> Result<PathBuf> {
        let current_directory = std::env::current_dir().into_diagnostic()?;
        self.config.clone().or_else(|| Config::find_file(&current_directory)).ok_or_else(|| {
            let help = "`retake init` sets up a project, and `retake demo` shows one";
            miette!(
                help = help,
                "there is no {} in {} or any parent directory",
                config::FILE_NAME,
                current_directory.display()
            )
        })
    }

    pub(crate) fn load_config(&self) -> Result<Config> {
        let config = Config::load(&self.find_config_path()?)?;
        for key in config.ignored_keys.iter().filter(|key| !tuffgal::NON_CAPTURE_KEYS.contains(&key.as_str())) {
            let (file, key) = (config.to_relative_path(&config.path).display(), sanitize_line(key));
            print_stderr(style("note:").cyan(), format!("{file}: Retake has no key `{key}`, so it has no effect"));
        }
        Ok(config)
    }

    /// Loads the config for a command that replaces the report. If the config is invalid, the old result files are
    /// still removed, so that a later CI step cannot mistake them for new ones.
    pub(crate) fn load_config_for_new_report(&self) -> Result<Config> {
        let config_path = self.find_config_path()?;
        self.load_config().inspect_err(|_| {
            let report = ReportLayout::from_config_path(&config_path);
            if report.results_path().exists() && report.environment_path().exists() {
                let _ = remove_result_files(&report);
            }
        })
    }

    /// Loads the config and the suite. Fails if any of their files is invalid.
    pub(crate) fn load_config_and_suite(&self) -> Result<(Config, Suite)> {
        let config = self.load_config()?;
        let suite = Suite::load(&config).into_validated()?;
        Ok((config, suite))
    }

    /// Like [`Self::load_config_and_suite`], for a command that reads a finished run.
    pub(crate) fn load_for_review(&self) -> Result<(Config, Suite)> {
        let config = self.load_config()?;
        let suite = Suite::load_for_review(&config).into_validated()?;
        Ok((config, suite))
    }
}
