//! Screenshots recorded by Playwright Test pass as baselines.

mod soak {
    use std::process::Command;

    use crate::support::{CommandOutput, Project, get_repository_path};

    #[test]
    fn playwright_screenshots_of_real_apps_pass_as_baselines() {
        let project = Project::empty();
        let mut command = Command::new("node");
        command
            .arg(get_repository_path("tests/fixtures/browser/from-playwright.mjs"))
            .arg(env!("CARGO_BIN_EXE_retake"));
        command.current_dir(project.root()).env("RETAKE_BROWSER", retake::browser::find_executable(false).unwrap());
        CommandOutput::from_command(&mut command)
            .assert_exit_code(0)
            .assert_output_contains("viewport: all pass")
            .assert_output_contains("fullPage: all pass");
    }
}
