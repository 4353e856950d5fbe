//! `run --manage-servers` and `supervise` start the app's dev servers, and leave none of their processes running.

use std::process::{Child, Stdio};

use crate::support::{
    CommandOutput, Project, Signal, TestServer, Tmux, get_repository_path, is_any_alive, reserve_port,
    send_get_request, send_signal, wait_for_server, wait_until,
};

fn create_project_with_command(port: u16, command: &str, extra_config: &str) -> Project {
    let project = Project::with_config(&format!(
        "baseUrl = 'http://127.0.0.1:{port}'\n[devServers]\ncommand = '{command}'\nshutdownGraceMs = 2000\n{extra_config}"
    ));
    project.write_page("a", "");
    project
}

/// `command_suffix` is appended to the server's command line.
fn create_project_with_server(port: u16, command_suffix: &str, extra_config: &str) -> Project {
    create_project_with_command(
        port,
        &format!("node {} {port}{command_suffix}", get_repository_path("tests/apps/dev-server.mjs").display()),
        extra_config,
    )
}

/// Reads the PID of each server that was started, each followed by its child's PID.
fn read_pids(project: &Project) -> Vec<u32> {
    let pid_list = std::fs::read_to_string(project.resolve_path("pids")).unwrap_or_default();
    pid_list.split_whitespace().map(|pid| pid.parse().unwrap()).collect()
}

#[track_caller]
fn assert_all_exited(project: &Project, start_count: usize) {
    assert_eq!(read_pids(project).len(), 2 * start_count);
    assert!(!is_any_alive(&read_pids(project)));
}

fn wait_for_all_to_exit(project: &Project) {
    wait_until("the servers' process trees to exit", || !is_any_alive(&read_pids(project)));
}

/// Kills `retake supervise` on drop, in case a test fails before it exits.
struct Supervisor(Child);

impl Supervisor {
    fn start(project: &Project, flags: &[&str]) -> Self {
        Self(project.build_command(&[&["supervise"], flags].concat()).stdout(Stdio::null()).spawn().unwrap())
    }

    fn wait_for_exit_code(&mut self) -> Option<i32> {
        wait_until("supervise to exit", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().code()
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn a_run_without_manage_servers_suggests_the_flag() {
    let project = create_project_with_server(reserve_port(), "", "");
    project.run_retake(&["run", "--ci"]).assert_exit_code(2).assert_output_contains("--manage-servers");
}

#[test]
fn a_run_starts_the_servers_and_stops_their_process_tree() {
    let project = create_project_with_server(reserve_port(), "", "shutdownSignal = 'SIGINT'");

    let output = project
        .run_retake(&["run", "--ci", "--manage-servers"])
        .assert_exit_code(0)
        .assert_output_contains("compiling");
    assert!(!output.stderr.contains(['\u{1b}', '\u{7}']));
    assert_eq!(project.read_results().format_statuses(), "a:new");
    assert_eq!(project.read_text("signals"), "SIGINT\n");
    assert!(project.read_text(".retake/dev-servers.log").contains("compiling"));
    assert_all_exited(&project, 1);
}

#[test]
fn the_workstation_starts_servers_automatically_and_restarts_them_after_a_crash() {
    let project = create_project_with_server(
        reserve_port(),
        "",
        "[database]\nreset = 'echo >> resets'\n[watch]\nsources = ['site']",
    );
    let tmux = Tmux::start_retake(&project, "");
    tmux.wait_for_text("1 new")
        .press_keys("d")
        .wait_for_text("compiling")
        .press_keys("Escape")
        .wait_for_no_text("compiling");
    send_signal(read_pids(&project)[0], Signal::SIGKILL);
    wait_for_all_to_exit(&project);
    project.write_file("site/other.html", "");
    wait_until("a second run", || project.read_text("resets").len() == 2);
    tmux.press_keys("q").wait_for_exit(0);
    assert_all_exited(&project, 2);
}

#[test]
fn a_running_server_is_reused_and_left_running() {
    let port = reserve_port();
    let project = create_project_with_server(port, "", "");
    let app = TestServer::start_dev_server(project.resolve_path("site"), port, |_| None);
    project.run_retake(&["run", "--ci", "--manage-servers"]).assert_exit_code(0);
    assert_eq!((app.take_requested_pages().as_str(), read_pids(&project).len()), ("a", 0));
}

#[test]
fn a_server_that_exits_is_reported_with_its_status_and_log() {
    create_project_with_command(reserve_port(), "echo no such script; exit 7", "")
        .run_retake(&["run", "--manage-servers"])
        .assert_exit_code(2)
        .assert_output_contains("exit status: 7")
        .assert_output_contains("  no such script");
}

#[test]
fn a_server_that_never_listens_is_reported_after_the_health_check_timeout() {
    let port = reserve_port();
    let health_check = format!("healthCheck = [{{ url = 'http://127.0.0.1:{port}', timeoutMs = 300 }}]");
    create_project_with_command(port, "sleep 600", &health_check)
        .run_retake(&["run", "--manage-servers"])
        .assert_exit_code(2)
        .assert_output_contains("did not accept connections")
        .assert_output_contains("within 300 ms");
}

#[test]
fn manage_servers_requires_a_dev_servers_table() {
    Project::with_static_site("")
        .write_page("a", "")
        .run_retake(&["run", "--manage-servers"])
        .assert_exit_code(2)
        .assert_output_contains("[devServers]");
}

#[test]
fn a_secret_printed_by_a_server_or_reset_is_redacted_from_output_and_files() {
    let leaking_command = "echo seeding $KEY; exit 1";
    for project in [
        create_project_with_command(reserve_port(), leaking_command, ""),
        Project::with_static_site(&format!("[database]\nreset = '{leaking_command}'")),
    ] {
        let step = serde_json::json!({ "kind": "navigate", "path": "/?key=${env.KEY}" });
        project.write_page("a", "").write_action("open-a", serde_json::json!({ "steps": [step] }));
        let has_dev_servers = project.read_text("retake.toml").contains("devServers");
        let mut command = project.build_command(&["run", if has_dev_servers { "--manage-servers" } else { "--ci" }]);
        let output = CommandOutput::from_command(command.env("KEY", "hunter22"))
            .assert_exit_code(2)
            .assert_output_contains("seeding ${env.KEY}");
        let files = project.list_files("").into_iter().map(|file| project.read_text(&file));
        assert!(!files.chain([output.stdout, output.stderr]).any(|text| text.contains("hunter22")));
    }
}

#[test]
fn servers_exit_when_retake_is_terminated_or_killed() {
    for sent_signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let port = reserve_port();
        // The shell has already exited when the server starts listening.
        let project = create_project_with_server(port, " &", "");
        let mut supervisor = Supervisor::start(&project, &[]);
        wait_for_server(port);
        send_signal(supervisor.0.id(), sent_signal);
        supervisor.wait_for_exit_code();
        if sent_signal == Signal::SIGKILL {
            wait_for_all_to_exit(&project);
        }
        assert_all_exited(&project, 1);
    }
}

#[test]
fn supervise_restarts_dead_or_unresponsive_servers_up_to_max_respawns() {
    let port = reserve_port();
    let project = create_project_with_server(port, "", "");
    let mut supervisor = Supervisor::start(&project, &["--healthcheck-interval", "100", "--max-respawns", "2"]);
    for start_index in 0..3 {
        wait_until("a server to start", || read_pids(&project).len() > 2 * start_index);
        wait_for_server(port);
        if start_index == 1 {
            project.run_ci();
            send_get_request(port, "/stop-listening", "Host: localhost").unwrap();
        } else {
            send_signal(read_pids(&project)[2 * start_index], Signal::SIGKILL);
        }
    }
    assert_eq!(supervisor.wait_for_exit_code(), Some(1));
    assert_all_exited(&project, 3);
}

#[test]
fn supervise_exits_at_the_idle_limit_or_max_runtime() {
    for flag in ["--idle-limit", "--max-runtime"] {
        create_project_with_command(reserve_port(), "sleep 600", "")
            .run_retake(&["supervise", flag, "300"])
            .assert_exit_code(0)
            .assert_output_contains(flag);
    }
}
