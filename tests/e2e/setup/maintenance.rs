//! `retake prune`, `retake doctor`, shell completions and `--help`.

use std::process::Command;

use crate::support::{CommandOutput, Project, RETAKE_BINARY, Tmux, reserve_port};

fn create_recorded_project() -> Project {
    Project::from_cache("maintenance", || {
        let project = Project::with_static_site("");
        project.write_page("kept", "<h1>Kept</h1>").write_page("gone", "<h1>Gone</h1>").run_ci();
        project
    })
}

/// Creates a project in which no story uses the baseline of `open-gone`.
fn create_project_with_unused_baseline() -> Project {
    let project = create_recorded_project();
    project.remove_file("retake/stories/gone.json");
    project
}

/// Runs `retake prune` with no browser available.
fn run_prune(project: &Project, options: &[&str]) -> CommandOutput {
    project.run_retake_with_env("RETAKE_BROWSER", "/none", &[&["prune"], options].concat())
}

fn list_used_files(project: &Project) -> Vec<String> {
    project.list_files("retake/baselines").into_iter().filter(|file| !file.starts_with("open-gone")).collect()
}

#[test]
fn prune_removes_nothing_unless_every_story_loads() {
    let project = create_project_with_unused_baseline();
    let all_files = project.list_files("retake/baselines");
    project.write_file("retake/stories/half.json", "{ \"story\": ");
    run_prune(&project, &["--yes"]).assert_exit_code(2).assert_output_contains("half.json");
    project.remove_file("retake/stories/half.json").rename_path("retake/stories", "moved");
    run_prune(&project, &["--yes"]).assert_exit_code(2).assert_output_contains("paths.stories");
    assert_eq!(project.list_files("retake/baselines"), all_files);
}

#[test]
fn prune_removes_unused_baselines_only_when_confirmed() {
    let project = create_project_with_unused_baseline();
    let (all_files, used_files) = (project.list_files("retake/baselines"), list_used_files(&project));
    let dry_run_output = run_prune(&project, &[])
        .assert_exit_code(0)
        .assert_output_contains("open-gone/desktop.png")
        .assert_output_contains("Nothing was removed");
    assert!(!dry_run_output.stdout.contains("open-kept"));
    let tmux = Tmux::start_shell(&project);
    tmux.enter_line("\"$RETAKE\" prune").wait_for_text("[y/N]").enter_line("").wait_for_text("Nothing was removed");
    assert_eq!(project.list_files("retake/baselines"), all_files);

    tmux.enter_line("clear")
        .wait_for_no_text("[y/N]")
        .enter_line("\"$RETAKE\" prune")
        .wait_for_text("[y/N]")
        .enter_line("y")
        .wait_for_text("Removed 1 baseline");
    assert_eq!(project.list_files("retake/baselines"), used_files);
}

#[test]
fn a_prune_can_be_undone_and_repeated() {
    let project = create_project_with_unused_baseline();
    let (all_files, used_files) = (project.list_files("retake/baselines"), list_used_files(&project));
    let image = project.read_file("retake/baselines/open-gone/desktop.png");
    run_prune(&project, &["--yes"]).assert_exit_code(0);
    run_prune(&project, &["--undo"]).assert_exit_code(0).assert_output_contains("restored open-gone/desktop.png");
    assert_eq!(project.list_files("retake/baselines"), all_files);
    assert_eq!(project.read_file("retake/baselines/open-gone/desktop.png"), image);
    run_prune(&project, &["--yes"]).assert_exit_code(0);
    assert_eq!(project.list_files("retake/baselines"), used_files);
}

#[test]
fn doctor_passes_a_healthy_project() {
    let project = create_recorded_project();
    let healthy_output = project
        .run_retake(&["doctor"])
        .assert_exit_code(0)
        .assert_output_contains("✓ app")
        .assert_output_contains("✓ ffmpeg")
        .assert_output_contains("2 images, all readable");
    assert!(!healthy_output.stdout.contains("none for Latin"));
}

#[test]
fn doctor_reports_the_graphics_protocol_of_the_terminal() {
    let project = create_recorded_project();
    Tmux::start_shell(&project)
        .enter_line("\"$RETAKE\" doctor")
        .wait_for_text("half blocks")
        .wait_for_text("all readable");
}

#[cfg(target_os = "linux")]
#[test]
fn doctor_suggests_a_package_for_missing_fonts() {
    let project = create_recorded_project();
    project
        .write_file("fonts.conf", "<fontconfig></fontconfig>")
        .run_retake_with_env("FONTCONFIG_FILE", project.resolve_path("fonts.conf"), &["doctor"])
        .assert_exit_code(1)
        .assert_output_contains("✗ fonts")
        .assert_output_contains("fonts-liberation");
}

#[test]
fn doctor_reports_each_problem_with_a_suggested_fix() {
    let project = create_project_with_unused_baseline();
    project.run_git(&["init", "-q"]);
    project
        .write_file("retake.toml", format!("baseUrl = 'http://127.0.0.1:{}'", reserve_port()))
        .write_file(".gitignore", "*.png");
    project.write_file(
        "retake/baselines/open-kept/desktop.png",
        "version https://git-lfs.github.com/spec/v1\noid sha256:0\n",
    );
    let output = project.run_retake_with_env("RETAKE_BROWSER", "/none", &["doctor"]).assert_exit_code(1);
    let output = output
        .assert_output_contains("✗ browser")
        .assert_output_contains("retake browser install")
        .assert_output_contains("✗ app")
        .assert_output_contains("[devServers]");
    output
        .assert_output_contains("open-kept/desktop.png")
        .assert_output_contains("git lfs pull")
        .assert_output_contains("retake prune")
        .assert_output_contains("git ignores them");
}

#[test]
fn doctor_checks_the_machine_even_if_the_config_is_invalid() {
    let project = Project::with_config("baseUrl = ");
    project
        .run_retake_with_env("PATH", "", &["doctor"])
        .assert_exit_code(1)
        .assert_output_contains("! ffmpeg")
        .assert_output_contains("✗ config")
        .assert_output_contains("retake.toml:1");
}

fn get_completions(words: &str) -> String {
    let script = format!(
        "eval \"$(\"$0\" completions bash)\"; COMP_WORDS=(retake {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _retake retake \"${{COMP_WORDS[COMP_CWORD]}}\" ''; echo \"${{COMPREPLY[@]}}\""
    );
    CommandOutput::from_command(Command::new("bash").args(["-c", &script, RETAKE_BINARY])).assert_exit_code(0).stdout
}

#[test]
fn bash_completes_an_option() {
    assert_eq!(get_completions("init --cr"), "--crawl\n");
}

#[test]
fn every_completed_command_has_examples() {
    let (completions, project) = (get_completions("''"), Project::empty());
    let commands: Vec<_> =
        completions.split_whitespace().filter(|word| !word.starts_with('-') && *word != "help").collect();
    assert!(commands.contains(&"prune") && !commands.contains(&"call"), "{completions}");
    for command in commands {
        project
            .run_retake(&[command, "--help"])
            .assert_exit_code(0)
            .assert_output_contains("Examples:")
            .assert_output_contains(&format!("retake {command}"));
    }
    project.run_retake(&["--help"]).assert_exit_code(0).assert_output_contains("retake init");
}
