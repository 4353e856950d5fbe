//! Baselines, decisions and the files that store them.

mod aria;
mod baselines;
mod corruption;
mod decisions;
mod platforms;
mod sharing;
mod stored_formats;

use crate::support::Project;

const HOME_BASELINE: &str = "retake/baselines/open-home/desktop.png";
const HOME_ACTUAL: &str = "retake/report/screenshots/home/open-home.desktop.actual.png";

fn list_baseline_images(project: &Project) -> Vec<String> {
    project.list_files("retake/baselines").into_iter().filter(|file| file.ends_with(".png")).collect()
}

/// Creates a project whose story `home` has a baseline.
fn create_recorded_project() -> Project {
    let project = Project::with_static_site("");
    project.write_page("home", "<h1>One</h1>").run_ci();
    project
}

/// Creates a project in whose last run the story `home` changed.
fn create_changed_project() -> Project {
    let project = create_recorded_project();
    assert_eq!(project.replace_in_file("site/home.html", "One", "Two").run_ci().format_statuses(), "home:changed");
    project
}
