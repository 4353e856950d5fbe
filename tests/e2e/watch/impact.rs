//! Each kind of file change reruns exactly the affected stories, as measured by the requests that the app receives.

use std::{fs, path::Path};

use serde_json::json;

use super::start_app;
use crate::support::{Project, SMALL_BREAKPOINT, SessionFixture, TestServer};
use retake::{
    artifacts::ReportLayout,
    config::Config,
    model::{Decision, Review},
    review::ReviewItem,
    store::Reviewer,
    suite::Suite,
    watch::{SessionCommand, SessionEvent},
};

const ALL_STORIES: &str = "a b c d e f g h";

/// Creates eight pages that share a stylesheet, and their baselines. `a` and `b` load a second stylesheet, which
/// imports a third.
fn create_eight_page_project() -> (Project, TestServer) {
    let project = Project::from_cache("eight-pages", record_eight_pages);
    let app = start_app(&project, SMALL_BREAKPOINT, |_| None);
    (project, app)
}

fn record_eight_pages() -> Project {
    let project = Project::empty();
    let _app = start_app(&project, SMALL_BREAKPOINT, |_| None);
    for name in ALL_STORIES.split(' ') {
        let extra_html = match name {
            "a" | "b" => "<link rel=stylesheet href=/css/two.css>",
            "c" => "<link rel=stylesheet href=/missing.css>",
            "d" => "<script src='/d.js?v=3'></script>",
            _ => "",
        };
        project.write_page(name, &format!("<link rel=stylesheet href=/all.css>{extra_html}<p>{name}"));
    }
    project
        .write_file("site/all.css", "p{margin:4px}")
        .write_file("site/d.js", "let d")
        .write_file("site/index.html", "");
    project.write_file("site/css/two.css", "@import 'inner.css';").write_file("site/css/inner.css", "p{color:red}");
    project.write_file(".gitignore", "cache/\n").write_file("server.js", "");
    project.run_ci();
    project
}

/// Asserts that `edit` reruns exactly `expected_stories`, and that the app receives requests for only their pages.
#[track_caller]
fn assert_reruns<T>(
    session: &mut SessionFixture<'_>,
    app: &TestServer,
    expected_stories: &str,
    edit: impl FnOnce() -> T,
) {
    app.take_requested_pages();
    assert_eq!(session.collect_reruns(edit), expected_stories, "triggered by {:?}", session.list_trigger_files());
    assert_eq!(app.take_requested_pages(), expected_stories);
}

#[test]
fn an_app_file_reruns_the_stories_that_load_it() {
    let (project, app) = create_eight_page_project();
    let session = &mut SessionFixture::start_idle(&project);
    assert_reruns(session, &app, "a b", || project.write_file("site/css/inner.css", "p{color:blue}"));
    assert_eq!((session.get_status("a"), session.get_status("c")), ("changed".into(), "pass".into()));
    assert_eq!(session.list_trigger_files(), [Path::new("site/css/inner.css")]);
    assert_reruns(session, &app, "a b", || {
        project.write_file("site/css/inner.css.tmp", "p{color:red}");
        project.rename_path("site/css/inner.css.tmp", "site/css/inner.css");
    });
    assert_eq!(session.get_status("a"), "pass");
    assert_reruns(session, &app, "d", || project.write_file("site/d.js", "let e"));
    assert_reruns(session, &app, "e", || {
        project.replace_in_file("site/e.html", "<p>", "<script src=/d.js></script><p>")
    });
    assert_reruns(session, &app, "d e", || project.write_file("site/d.js", "let f"));
}

#[test]
fn a_moved_directory_reruns_the_stories_that_load_its_files() {
    let (project, app) = create_eight_page_project();
    let session = &mut SessionFixture::start_idle(&project);
    assert_reruns(session, &app, "a b", || project.rename_path("site/css", ".retake/css"));
    assert_eq!(session.get_status("a"), "changed");
    session.collect_reruns(|| project.rename_path(".retake/css", "site/css"));
    assert_reruns(session, &app, "a b", || project.write_file("site/css/two.css", "@import './inner.css';"));
    assert_eq!(session.get_status("a"), "pass");
}

#[test]
fn a_shared_or_unmapped_file_reruns_every_story_that_it_may_affect() {
    let (project, app) = create_eight_page_project();
    let session = &mut SessionFixture::start_idle(&project);
    assert_reruns(session, &app, ALL_STORIES, || project.write_file("site/all.css", "p{ margin:4px }"));
    assert_reruns(session, &app, ALL_STORIES, || project.write_file("server.js", "// no page loads this"));
    assert!(session.collect_reruns(|| project.write_file("site/missing.css", "p{color:green}")).contains('c'));
    assert_eq!(session.get_status("c"), "changed");
}

#[test]
fn temporary_ignored_and_unchanged_files_rerun_nothing() {
    let (project, app) = create_eight_page_project();
    let session = &mut SessionFixture::start_idle(&project);
    app.take_requested_pages();
    let rerun_stories = session.collect_reruns(|| {
        for name in [
            "site/.all.css.swp",
            "site/all.css~",
            "site/4913",
            "cache/x.js",
            "node_modules/x/y.js",
            "retake/report/x.txt",
        ] {
            project.write_file(name, "x");
        }
        project.write_file("site/d.js", project.read_file("site/d.js"));
    });
    assert_eq!((rerun_stories.as_str(), app.list_requested_paths().len()), ("", 0));
}

#[test]
fn a_story_action_or_uploaded_file_reruns_the_stories_that_use_it() {
    let (project, app) = create_eight_page_project();
    project.write_story("b", &["open-b", "look"], json!({})).write_story("c", &["open-c", "look"], json!({}));
    project.write_action("look", json!({ "steps": [], "screenshot": false }));
    project.replace_in_file("site/h.html", "<p>", "<input type=file hidden><p>").write_file("cache/up.txt", "1");
    let upload_step = json!({ "kind": "upload", "hint": { "selector": "input" }, "files": ["cache/up.txt"] });
    project.write_action("send", json!({ "steps": [upload_step], "screenshot": false }));
    project.write_story("h", &["open-h", "send"], json!({}));
    let session = &mut SessionFixture::start_idle(&project);

    assert_reruns(session, &app, "a", || {
        project.write_file("retake/stories/a.json", project.read_text("retake/stories/a.json") + "\n")
    });
    assert_reruns(session, &app, "b c", || {
        project.write_action("look", json!({ "steps": [{ "kind": "wait", "ms": 1 }], "screenshot": false }))
    });
    assert_reruns(session, &app, "h", || project.write_file("cache/up.txt", "2"));
}

#[test]
fn a_story_is_tracked_while_it_is_moved_and_removed() {
    let (project, app) = create_eight_page_project();
    let session = &mut SessionFixture::start_idle(&project);
    assert_reruns(session, &app, "d", || {
        fs::create_dir_all(project.resolve_path("retake/stories/new/deep")).unwrap();
        project.rename_path("retake/stories/d.json", "retake/stories/new/deep/d.json")
    });
    assert_reruns(session, &app, "d", || project.rename_path("retake/stories/new", "retake/stories/renamed"));
    assert_reruns(session, &app, "d", || {
        project.replace_in_file("retake/stories/renamed/deep/d.json", "\"d\"", "\"D\"")
    });
    assert_reruns(session, &app, "", || project.remove_directory("retake/stories/renamed"));
    assert!(!session.results.contains_key("d"));
}

#[test]
fn a_replaced_baseline_reruns_its_story_and_a_decision_does_not() {
    let (project, app) = create_eight_page_project();
    let environment = serde_json::from_value(project.read_results().0["environment"].clone()).unwrap();
    let session = &mut SessionFixture::start_idle(&project);
    assert_reruns(session, &app, "e", || {
        project.write_file("retake/baselines/open-e/small.png", project.read_file("retake/baselines/open-a/small.png"))
    });
    assert_eq!(session.get_status("e"), "changed");

    let config = Config::load(&project.resolve_path("retake.toml")).unwrap();
    let reviewer = Reviewer::from_environment(&config, &Suite::load(&config), &environment);
    let result = session.results["e"].actions[0].clone();
    let target =
        ReviewItem::from_result(&ReportLayout::from_config(&config), result.into()).to_decision_target().unwrap();
    let before = project.read_file("retake/baselines/open-e/small.png");
    assert_reruns(session, &app, "", || {
        reviewer.apply_review(&[target], &Review { decision: Decision::Approved, note: None }).unwrap()
    });
    assert_ne!(project.read_file("retake/baselines/open-e/small.png"), before);
    assert_reruns(session, &app, "", || reviewer.undo().unwrap().unwrap());
}

#[test]
fn an_invalid_story_or_config_does_not_stop_other_stories_from_rerunning() {
    let (project, app) = create_eight_page_project();
    let session = &mut SessionFixture::start_idle(&project);
    let valid_story = project.read_text("retake/stories/f.json");
    assert_reruns(session, &app, "", || project.write_file("retake/stories/f.json", &valid_story[..20]));
    let has_problem_in_story_f = |event: &SessionEvent| matches!(event, SessionEvent::Loaded { suite, .. } if suite.problems.iter().any(|problem| problem.path.ends_with("f.json")));
    assert!(session.received_events.iter().any(has_problem_in_story_f));
    assert_reruns(session, &app, "g", || project.replace_in_file("site/g.html", "<p>", "<p >"));
    assert_reruns(session, &app, "f", || project.write_file("retake/stories/f.json", &valid_story));

    let config_text = project.read_text("retake.toml");
    assert_reruns(session, &app, "", || project.write_file("retake.toml", "baseUrl = "));
    assert!(session.received_events.iter().any(|event| matches!(event, SessionEvent::InvalidConfig(_))));
    assert_reruns(session, &app, "g", || project.replace_in_file("site/g.html", "<p >", "<p>"));
    assert_reruns(session, &app, ALL_STORIES, || project.write_file("retake.toml", config_text + "workers = 1\n"));
}

#[test]
fn the_selected_story_reruns_first_and_then_those_nearest_to_the_changed_file() {
    let (project, _app) = create_eight_page_project();
    let session = &mut SessionFixture::start_idle(&project);
    session.send_command(SessionCommand::Select("f".parse().unwrap()));
    session.collect_reruns(|| project.write_file("site/css/_part.scss", ""));
    let start_order = session.list_started_stories();
    assert_eq!(start_order[0], "f", "the selected story runs first");
    assert!(
        ["a", "b"].contains(&start_order[1].as_str()),
        "the stories nearest to the changed file run next: {start_order:?}"
    );
}

/// Switches between two branches that differ by a stylesheet, a story and `file_count` files that no page loads.
fn assert_checkout_produces_correct_results(file_count: usize) {
    let (project, app) = create_eight_page_project();
    project.run_git(&["init", "-qb", "one"]).commit_all().run_git(&["checkout", "-qb", "two"]);
    (0..file_count)
        .for_each(|index| _ = project.write_file(&format!("lib/{}/{index}.js", index % 150), index.to_string()));
    project
        .write_file("site/css/inner.css", "p{color:blue}")
        .write_page("i", "<p>i")
        .commit_all()
        .run_git(&["checkout", "-q", "one"]);
    let session = &mut SessionFixture::start_idle(&project);

    assert_reruns(session, &app, "a b c d e f g h i", || project.run_git(&["checkout", "-q", "two"]));
    assert_eq!([session.get_status("a"), session.get_status("c"), session.get_status("i")], ["changed", "pass", "new"]);
    assert_eq!(
        session.collect_reruns(|| project.run_git(&["checkout", "-q", "one"])).trim_end_matches(" i"),
        ALL_STORIES
    );
    assert!(session.results.len() == 8 && ALL_STORIES.split(' ').all(|story| session.get_status(story) == "pass"));
    assert_reruns(session, &app, "a b", || project.write_file("site/css/inner.css", "p{color:green}"));
}

#[test]
fn a_git_checkout_produces_correct_results() {
    assert_checkout_produces_correct_results(30);
}

/// Records a login, a story that depends on it (`home`), and one that does not (`other`).
fn record_login_stories(extra_config: &str) -> (Project, TestServer) {
    let project = Project::empty();
    let app = start_app(&project, &format!("{extra_config}\n[watch]\nsources = ['site']"), |_| None);
    project.write_login_page("<link rel=stylesheet href=/login.css><script>localStorage.user = 'Ann'</script>");
    project
        .write_page("home", "<p id=p></p><script>p.textContent = localStorage.user</script>")
        .write_page("other", "<p>other");
    project.write_story("home", &["open-home"], json!({ "needs": ["logged-in"] }));
    project.write_file("site/login.css", "").run_ci();
    (project, app)
}

#[test]
fn producers_rerun_only_when_their_auth_state_is_stale() {
    let (project, app) = record_login_stories("");
    let session = &mut SessionFixture::start_idle(&project);
    assert_reruns(session, &app, "home", || project.replace_in_file("site/home.html", "<p ", "<p  "));
    assert_eq!(session.get_status("home"), "pass");
    assert_reruns(session, &app, "login", || project.write_file("site/login.css", "p{}"));
    assert_reruns(session, &app, "home login", || {
        project.replace_in_file("retake/stories/login.json", "\"login\"", "\"Log in\"")
    });
    assert_reruns(session, &app, "home login", || project.replace_in_file("site/login.html", "Ann", "Bob"));
    assert_eq!(session.get_status("home"), "changed");

    project.remove_directory("retake/.auth");
    assert_eq!(session.collect_reruns(|| project.replace_in_file("site/home.html", "<p  ", "<p ")), "home");
    assert_eq!(app.take_requested_pages(), "home login");
}

#[test]
fn a_session_with_a_database_prompts_once_then_resets_and_reruns_producers() {
    let (project, app) = record_login_stories("[database]\nreset = 'echo >> resets'");
    let count_resets = || project.read_text("resets").len();
    app.take_requested_pages();
    let session = &mut SessionFixture::start(&project);
    let is_server_prompt = |event: &SessionEvent| matches!(event, SessionEvent::ConfirmUseServer { .. });
    session.wait_for_event(is_server_prompt);
    session.send_command(SessionCommand::UseServer(false));
    session.send_command(SessionCommand::RerunAll);
    session.wait_for_event(is_server_prompt);
    assert_eq!((count_resets(), app.list_requested_paths().len()), (1, 0));
    session.send_command(SessionCommand::UseServer(true));
    session.wait_until_idle();
    assert_eq!((count_resets(), app.take_requested_pages().as_str()), (2, "home login other"));

    assert_eq!(session.collect_reruns(|| project.replace_in_file("site/home.html", "<p ", "<p  ")), "home");
    assert_eq!((count_resets(), app.take_requested_pages().as_str()), (3, "home login"));
    assert!(!session.received_events.iter().any(is_server_prompt));
}

#[test]
fn a_build_directory_is_watched_even_if_gitignored_or_replaced() {
    let project = Project::with_static_site("");
    project
        .write_page("a", "<script src=/a.js></script>")
        .write_page("b", "<p>b")
        .write_file("site/index.html", "<p>home");
    project.write_action("route", json!({ "steps": [{ "kind": "navigate", "path": "/some/route" }] })).write_story(
        "route",
        &["route"],
        json!({}),
    );
    project
        .write_file("site/a.js", "document.write('a')")
        .write_file(".gitignore", "site/\n")
        .run_git(&["init", "-q"])
        .run_ci();
    let session = &mut SessionFixture::start_idle(&project);

    assert_eq!(session.collect_reruns(|| project.write_file("site/index.html", "<p>away")), "route");
    project.rename_path("site", "old");
    session.wait_for_event(|event| matches!(event, SessionEvent::AppDown(reason) if reason.contains("does not exist")));
    session.collect_reruns(|| project.copy_directory(&project.resolve_path("old"), "site"));
    assert_eq!([session.get_status("a"), session.get_status("b")], ["pass", "pass"]);
    assert_eq!(session.collect_reruns(|| project.write_file("site/a.js", "document.write('A')")), "a");
    assert_eq!(session.get_status("a"), "changed");
}

mod soak {
    #[test]
    fn a_git_checkout_of_thousands_of_files_produces_correct_results() {
        super::assert_checkout_produces_correct_results(3000);
    }
}
