//! `--base`: checks the app against the contract in a git commit instead of the one in the work tree.
//!
//! The snapshot, the baseline images and the `[api]` table are all read from that commit. The work
//! tree may add to them. Anything that it modifies or removes is a finding.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use miette::{Result, WrapErr, ensure, miette};
use tracing::debug;

use super::{Plan, credentials};
use crate::{
    check::{
        contract::{Caller, ContractViolation, DeclaredRoutes, Snapshot},
        findings::{Finding, FindingType},
    },
    compare::{Image, is_identical},
    config::{Config, FILE_NAME, tuffgal},
    model::{BaselineId, BaselinePart, Fingerprint, StoryName},
    store::{copy_baseline, get_contract_path, list_baseline_images},
    sys::{
        fs::{
            files::{self, MAX_DATA_BYTES, ignore_not_found},
            paths::{is_hidden, resolve_symlinks},
        },
        git::{Commit, Repository},
    },
};

/// Changes `plan` to compare against the git ref `reference`, whose files are exported to `export_directory`.
pub(crate) fn apply_base_commit(mut plan: Plan, reference: &str, export_directory: &Path) -> Result<Plan> {
    let current_config = plan.config.clone();
    let repository = Repository::discover(&current_config.root)?;
    let commit = repository.resolve_commit(reference)?;
    let base = BaseCommit { repository, commit, reference, export_directory };
    let error_context = || format!("cannot use the baselines at `{reference}`");
    let base_config = base.load_config(&current_config).wrap_err_with(error_context)?;
    let mut config = Config::clone(&current_config);
    config.default_timeout = base_config.default_timeout;
    config.paths.baselines = base.export_path(&base_config.paths.baselines)?;
    let snapshot = Snapshot::load(&config).wrap_err_with(error_context)?;
    ensure!(
        snapshot.is_some() || !base_config.api.has_checks() && config.paths.baselines.is_dir(),
        help = "commit the baselines there first; until then, check without `--base`",
        "`{reference}` has no {}",
        current_config.to_relative_path(&get_contract_path(&base_config)).display()
    );

    let mut stories = base.list_stories(&base_config)?;
    let removed = stories.iter().filter(|story| !plan.suite.stories.contains_key(story));
    plan.baseline_changes
        .extend(removed.map(|story| base.create_finding(format!("the story {} was removed", story.file_name()))));
    // Storybook stories have no files in `paths.stories`, so they are all assumed to exist in the base commit.
    let storybook_stories =
        plan.suite.stories.values().filter(|story| !story.path.starts_with(&current_config.paths.stories));
    stories.extend(storybook_stories.map(|story| story.name.clone()));
    plan.baseline_changes.extend(base.compare_images(&current_config, &config.paths.baselines, &stories)?);
    base.apply_settings(&mut plan, &base_config).wrap_err_with(error_context)?;
    if let Some(snapshot) = snapshot {
        base.apply_snapshot(&mut plan, snapshot);
    }
    debug!(reference, baseline_change_count = plan.baseline_changes.len(), "applied the base commit");
    plan.config = Arc::new(config);
    Ok(plan)
}

struct BaseCommit<'a> {
    repository: Repository,
    commit: Commit,
    reference: &'a str,
    export_directory: &'a Path,
}

impl BaseCommit<'_> {
    /// Exports the commit's version of the file or directory `path`, and returns its path, which may not exist.
    fn export_path(&self, path: &Path) -> Result<PathBuf> {
        let path = &resolve_symlinks(path);
        let exported_root = self.repository.export_files(&self.commit, path, self.export_directory)?;
        let relative_path = path.strip_prefix(self.repository.root());
        relative_path
            .map(|relative_path| exported_root.join(relative_path))
            .map_err(|_| miette!("{} is outside the git repository", path.display()))
    }

    fn read_text(&self, path: &Path) -> Result<Option<String>> {
        Ok(ignore_not_found(files::read_text(&self.export_path(path)?, MAX_DATA_BYTES))?)
    }

    /// Loads the commit's config. Falls back to `current_config` if it is not committed or is a Tuffgal script.
    fn load_config(&self, current_config: &Config) -> Result<Config> {
        let path = if tuffgal::is_script(&current_config.path) {
            current_config.root.join(FILE_NAME)
        } else {
            current_config.path.clone()
        };
        Ok(self
            .read_text(&path)?
            .map(|text| Config::parse(&path, &text))
            .transpose()?
            .unwrap_or_else(|| current_config.clone()))
    }

    fn list_stories(&self, base_config: &Config) -> Result<BTreeSet<StoryName>> {
        let stories_directory = resolve_symlinks(&base_config.paths.stories);
        let is_visible = |path: &PathBuf| !is_hidden(path.strip_prefix(&stories_directory).unwrap_or(path));
        let files =
            self.repository.list_committed_files(&self.commit, &stories_directory)?.into_iter().filter(is_visible);
        Ok(files.filter_map(|path| path.file_name()?.to_str()?.strip_suffix(".json")?.parse().ok()).collect())
    }

    fn create_finding(&self, message: String) -> Finding {
        self.mark_baseline_changed(Finding::new(FindingType::BaselineChanged, message))
    }

    fn mark_baseline_changed(&self, finding: Finding) -> Finding {
        let message =
            format!("baseline changed since {}, which a person must approve: {}", self.reference, finding.message);
        Finding { kind: FindingType::BaselineChanged, message, ..finding }
    }

    fn apply_settings(&self, plan: &mut Plan, base_config: &Config) -> Result<()> {
        // A generated OpenAPI file is not in git, so it is read from the work tree.
        let read_openapi = |path: &Path| {
            let committed =
                if resolve_symlinks(path).starts_with(self.repository.root()) { self.read_text(path)? } else { None };
            committed.map_or_else(|| Ok(files::read_text(path, MAX_DATA_BYTES)?), Ok)
        };
        let declared = DeclaredRoutes::from_config(&base_config.api, read_openapi)?;
        let names = declared.route_names();
        let added = std::mem::replace(&mut plan.requested_routes, declared.routes)
            .into_iter()
            .filter(|(name, _)| !names.contains(name));
        plan.requested_routes.extend(added);

        let current_api = std::mem::replace(&mut plan.api, base_config.api.clone());
        plan.login_story = credentials::find_login_story(&plan.api.auth, &plan.suite)?;
        let ignore_lists = [
            ("ignoreFields", &current_api.ignore_fields, &base_config.api.ignore_fields),
            ("ignoreRoutes", &current_api.ignore_routes, &base_config.api.ignore_routes),
        ];
        for (key, current_entries, base_entries) in ignore_lists {
            let added = current_entries.iter().filter(|entry| !base_entries.contains(entry));
            plan.baseline_changes
                .extend(added.map(|entry| self.create_finding(format!("`{entry}` was added to `api.{key}`"))));
        }
        if plan.api.test_command.is_none() {
            (plan.api.test_command, plan.api.test_report) = (current_api.test_command, current_api.test_report);
        }
        Ok(())
    }

    fn apply_snapshot(&self, plan: &mut Plan, mut base_snapshot: Snapshot) {
        let current_snapshot = &plan.expected;
        for (name, recorded) in base_snapshot.routes.iter().filter(|(name, _)| !name.is_ignored(&plan.api)) {
            let current_contract = current_snapshot.routes.get(name).cloned().unwrap_or_default();
            let inherited = current_contract.with_inherited_callers(recorded, |_| true);
            let violation = if recorded.callers().any(|caller| inherited.has_caller(caller)) {
                recorded.find_violation(&inherited, &plan.api.ignore_fields, |caller: &Caller| {
                    current_contract.has_caller(caller)
                })
            } else {
                Some(ContractViolation::Status { before: recorded.min_status_code(), after: None })
            };
            plan.baseline_changes.extend(
                violation.map(|violation| self.mark_baseline_changed(Finding::from_violation(name, violation))),
            );
        }
        if let Some(before) = &base_snapshot.tests {
            let after = current_snapshot.tests.clone().unwrap_or_default();
            plan.baseline_changes.extend(
                after
                    .is_worse_than(before)
                    .then(|| self.mark_baseline_changed(Finding::from_test_counts(before, &after))),
            );
        }
        for (name, contract) in &current_snapshot.routes {
            base_snapshot.routes.entry(name.clone()).or_insert_with(|| contract.clone());
        }
        base_snapshot.tests = base_snapshot.tests.or_else(|| current_snapshot.tests.clone());
        (plan.expected, plan.has_snapshot) = (base_snapshot, true);
    }

    /// Compares the work tree's images with the commit's in `exported_directory`, and copies new images there.
    fn compare_images(
        &self,
        current_config: &Config,
        exported_directory: &Path,
        stories: &BTreeSet<StoryName>,
    ) -> Result<Vec<Finding>> {
        let (baselines_directory, committed) =
            (&current_config.paths.baselines, HashSet::from_iter(list_baseline_images(exported_directory)?));
        let mut findings = Vec::new();
        for image in committed.iter().chain(&list_baseline_images(baselines_directory)?).collect::<BTreeSet<_>>() {
            let Some(original) =
                committed.get(image).cloned().or_else(|| find_overridden_image(image, &committed, stories))
            else {
                copy_baseline(&baselines_directory.join(image), &exported_directory.join(image))?;
                continue;
            };
            let before = files::read_bytes(&exported_directory.join(original), MAX_DATA_BYTES)?;
            let after = ignore_not_found(files::read_bytes(&baselines_directory.join(image), MAX_DATA_BYTES))?;
            let description = match &after {
                Some(after) if is_same_image(&before, after) => continue,
                Some(_) => "was changed",
                None => "was removed",
            };
            let hash_bytes = |bytes: &[u8]| Fingerprint::from_bytes(bytes).to_short_hex(8);
            let finding = self.create_finding(format!(
                "{} {description}",
                current_config.to_relative_path(&baselines_directory.join(image)).display()
            ));
            findings.push(finding.with_values(hash_bytes(&before), after.as_deref().map(hash_bytes)));
        }
        Ok(findings)
    }
}

/// Returns the committed shared image that `image` overrides, if `image` is a dedicated baseline of one of `stories`.
fn find_overridden_image(image: &Path, committed: &HashSet<PathBuf>, stories: &BTreeSet<StoryName>) -> Option<PathBuf> {
    let (baseline_id, _) = BaselineId::from_path(image)?;
    committed.get(&baseline_id.find_overridden_id(stories)?.to_path(BaselinePart::Image)).cloned()
}

/// Compares decoded pixels too, since an image optimizer changes only the encoding.
fn is_same_image(a: &[u8], b: &[u8]) -> bool {
    a == b || matches!((Image::decode_png(a), Image::decode_png(b)), (Ok(a), Ok(b)) if is_identical(&a, &b))
}
