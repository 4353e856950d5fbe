//! `retake review` and `retake show` on finished reports, and their terminal handling.

use serde_json::json;

use crate::support::{
    Project, Signal, Tmux, WAIT_TIMEOUT,
    pty::{KITTY_RESPONSE, LAST_QUERY, Pty, SIXEL_RESPONSE},
    send_signal,
};

/// Creates a project whose last run found a heading change on three pages (one of which has a second change), a change
/// to only an aria snapshot, and an unused baseline.
fn create_project() -> Project {
    Project::from_cache("review", record_changes)
}

fn record_changes() -> Project {
    let project = Project::with_static_site("");
    for name in ["about", "blog", "cart"] {
        project.write_page(
            name,
            &format!("<h1 style='color:#0000ff'>Shop</h1><p style='margin-top:300px'>The {name} page"),
        );
    }
    project.write_page("form", "<input aria-label=Name>").write_page("old", "<p>Old").run_ci();
    for name in ["about", "blog", "cart"] {
        project.replace_in_file(&format!("site/{name}.html"), "#0000ff", "#ff0000");
    }
    project.replace_in_file("site/cart.html", "cart page", "basket").replace_in_file(
        "site/form.html",
        "Name",
        "Surname",
    );
    project.remove_file("retake/stories/old.json");
    project.run_ci();
    project
}

/// Starts `retake review` with `env_assignments`, and records its PID for [`read_pid`].
fn start_review(tmux: &Tmux, env_assignments: &str) {
    tmux.enter_line(&format!("{env_assignments} sh -c 'echo $$ > pid; exec \"$RETAKE\" review'"))
        .wait_for_text(" Stories ");
}

fn read_pid(project: &Project) -> u32 {
    project.read_text("pid").trim().parse().unwrap()
}

#[test]
fn a_downloaded_report_is_reviewed_by_group_without_a_browser_and_only_against_matching_baselines() {
    let project = create_project();
    std::fs::create_dir(project.resolve_path("downloads")).unwrap();
    project.rename_path("retake/report", "downloads/ci");
    let other_baseline = project.read_file("retake/baselines/open-old/desktop.png");
    project.write_file("retake/baselines/open-cart/desktop.png", &other_baseline);
    let tmux = Tmux::start_shell(&project);
    tmux.enter_line("RETAKE_BROWSER=/nowhere \"$RETAKE\" review downloads/ci")
        .wait_for_text("The same change is in 2 captures");
    tmux.press_keys("g")
        .wait_for_text("Approve 2 captures with this change")
        .press_keys("y")
        .wait_for_text("Approved 2 captures");
    tmux.press_keys("a").wait_for_text("Refused cart").wait_for_text("+  - textbox \"Surname\"");
    tmux.press_keys("a")
        .wait_for_text("Approved form")
        .wait_for_text("Approving removes it")
        .press_keys("a")
        .wait_for_text("Approved open-old");
    tmux.press_keys("q").wait_for_exit(0);

    assert_eq!(project.read_file("retake/baselines/open-cart/desktop.png"), other_baseline);
    assert_eq!(
        project.read_file("retake/baselines/open-blog/desktop.png"),
        project.read_file("downloads/ci/screenshots/blog/open-blog.desktop.actual.png")
    );
    assert!(project.read_text("retake/baselines/open-form/desktop.a11y.yaml").contains("Surname"));
    assert!(!project.has_path("retake/baselines/open-old/desktop.png"));
    let results = project.read_results_in("downloads/ci");
    assert_eq!(results.format_statuses(), "about:pass blog:pass cart:changed form:pass");
    assert_eq!(results.0["deleted"][0]["review"], json!({ "decision": "approved" }));
}

#[test]
fn decisions_and_undo_history_persist_after_sigkill() {
    let project = create_project();
    let before = project.read_file("retake/baselines/open-blog/desktop.png");
    let tmux = Tmux::start_shell(&project);
    start_review(&tmux, "");
    tmux.press_keys("r a").wait_for_text("Approved blog");
    send_signal(read_pid(&project), Signal::SIGKILL);

    let tmux = Tmux::start_retake(&project, "review");
    tmux.wait_for_text("2/5 decided")
        .wait_for_text("⊘ open-about")
        .press_keys("u")
        .wait_for_text("Undid the decision on blog")
        .press_keys("q")
        .wait_for_exit(0);
    assert_eq!(project.read_file("retake/baselines/open-blog/desktop.png"), before);
    assert_eq!(project.read_results().get_action("about", 0)["review"], json!({ "decision": "rejected" }));
}

#[test]
fn the_terminal_is_restored_for_ctrl_z_an_editor_and_a_signal() {
    let project = create_project();
    project.write_file("editor", "echo \"editing $1\"; read line");
    let tmux = Tmux::start_shell(&project);
    start_review(&tmux, "EDITOR='sh editor'");
    tmux.press_keys("C-z").wait_for_exit(128 + Signal::SIGTSTP as u8).enter_line("fg").wait_for_text(" Stories ");
    tmux.press_keys("e").wait_for_text("retake/stories/about.json").enter_line("done").wait_for_text(" Stories ");
    tmux.press_keys("r").wait_for_text("Rejected about");
    send_signal(read_pid(&project), Signal::SIGTERM);
    tmux.wait_for_exit(143);
    assert_eq!(project.read_results().get_action("about", 0)["review"]["decision"], "rejected");
}

#[test]
fn ctrl_c_interrupts_only_an_open_editor_and_sigterm_terminates_both() {
    let project = create_project();
    project.write_file("editor", "echo \"editing $1\"; exec cat");
    let tmux = Tmux::start_shell(&project);
    start_review(&tmux, "EDITOR='sh editor'");
    tmux.press_keys("e")
        .wait_for_text("editing /")
        .press_keys("C-c")
        .wait_for_text("The editor")
        .press_keys("r")
        .wait_for_text("Rejected about");
    tmux.press_keys("e").wait_for_text("retake/stories/blog.json");
    send_signal(read_pid(&project), Signal::SIGTERM);
    tmux.wait_for_exit(143);
    assert_eq!(project.read_results().get_action("about", 0)["review"]["decision"], "rejected");
}

#[test]
fn a_conflicting_keymap_is_rejected_with_its_position() {
    let project = create_project();
    project.write_file("bad.toml", "[keys]\nreject = 'a'");
    Tmux::start_shell(&project)
        .enter_line("\"$RETAKE\" review --keymap bad.toml")
        .wait_for_text("bad.toml:2:10: `a`, for `reject`, conflicts")
        .wait_for_exit(2);
}

#[test]
fn a_custom_keymap_extends_a_preset() {
    let project = create_project();
    project.write_file("mine.toml", "extends = 'vim'\n[keys]\nreject = 'x'");
    let tmux = Tmux::start_shell(&project);
    start_review(&tmux, "RETAKE_KEYMAP=mine.toml");
    tmux.wait_for_text("x reject").press_keys("x").wait_for_text("Rejected about").press_keys("Z Z").wait_for_exit(0);
}

#[test]
fn the_mouse_and_pixel_values_work_without_color() {
    let project = create_project();
    let tmux = Tmux::start_shell(&project);
    start_review(&tmux, "NO_COLOR=1 RETAKE_KEYMAP=vim");
    tmux.wait_for_text("███");
    let color_regex = regex::Regex::new(r"\x1b\[(\d+;)*(3[0-8]|4[0-8]|9[0-7])[;m]").unwrap();
    assert!(!color_regex.is_match(&tmux.capture_styled_screen()), "{:?}", tmux.capture_styled_screen());
    tmux.click_text("open-cart").wait_for_text("Why  cart").wait_for_text("1/2").press_keys("n").wait_for_text("2/2");
    tmux.press_keys("= = = v")
        .wait_for_text("Swipe")
        .wait_for_screen("a pixel's color values", |screen| screen.contains(" → #"));
}

#[test]
fn the_graphics_protocol_and_theme_match_the_terminal() {
    let (dark_accent, light_accent) = ("38;2;182;156;255", "38;2;102;57;186");
    let iterm_response = "\x1b[6;20;10t\x1b]11;rgb:0000/0000/0000\x07\x1b[0n";
    for (terminal_response, terminal_name, image_prefix, expected_accent) in [
        (KITTY_RESPONSE, "", "\x1b_Ga=T,f=100", dark_accent),
        (SIXEL_RESPONSE, "", "\x1bP9;", light_accent),
        (iterm_response, "iTerm2", "\x1b]1337;File=", dark_accent),
    ] {
        let project = create_project();
        let mut pty = Pty::spawn(project.build_command(&["review"]).env("LC_TERMINAL", terminal_name));
        pty.wait_for_output(LAST_QUERY, WAIT_TIMEOUT);
        assert!(
            pty.send_input(terminal_response).wait_for_output(image_prefix, WAIT_TIMEOUT).contains(expected_accent)
        );
        pty.send_input("?").wait_for_output("Help", WAIT_TIMEOUT);
        let remaining_output = pty.send_input("q").wait_for_output("\x1b[?1049l", WAIT_TIMEOUT);
        assert!(!remaining_output.contains(image_prefix), "no image is drawn over the help");
    }
}

#[test]
fn a_late_terminal_response_is_not_parsed_as_key_presses() {
    let project = create_project();
    let mut pty = Pty::spawn(project.build_command(&["review"]).env_remove("LC_TERMINAL"));
    pty.wait_for_output("▀", WAIT_TIMEOUT);
    assert!(
        pty.send_input(KITTY_RESPONSE)
            .send_input("q")
            .wait_for_output("undecided", WAIT_TIMEOUT)
            .ends_with("4 stories, 5 undecided")
    );
}

#[test]
fn show_prints_each_visual_change() {
    let project = create_project();
    let output = project
        .run_retake(&["show"])
        .assert_exit_code(0)
        .assert_output_contains("cart › open-cart (desktop)  changed")
        .assert_output_contains("Baseline")
        .assert_output_contains("Diff")
        .assert_output_contains("▄");
    assert!(!output.stdout.contains("form"));
}

#[test]
fn show_suggests_a_similar_story_name() {
    let project = create_project();
    project.run_retake(&["show", "crat"]).assert_exit_code(2).assert_output_contains("cart");
}

#[test]
fn show_prints_images_even_if_the_terminal_never_responds() {
    let project = create_project();
    let mut pty = Pty::spawn(&mut project.build_command(&["show", "blog"]));
    pty.wait_for_output("▄", WAIT_TIMEOUT);
}
