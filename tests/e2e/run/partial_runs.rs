//! Story selection with `run --changed` and `run --failed`.

use serde_json::json;

use crate::support::{Project, SMALL_BREAKPOINT};

fn create_committed_project() -> Project {
    let project = Project::with_static_site(SMALL_BREAKPOINT);
    for name in ["a", "b", "c"] {
        project
            .write_page(name, &format!("<link rel=stylesheet href=/{name}.css><p>{name}"))
            .write_file(&format!("site/{name}.css"), "");
    }
    project.run_ci();
    project.run_git(&["init", "-qb", "main"]).commit_all();
    project
}

#[track_caller]
fn run_and_get_statuses(project: &Project, flags: &[&str]) -> String {
    project.run_retake(&[&["run", "--ci"], flags].concat()).assert_exit_code(0);
    project.read_results().format_statuses()
}

#[test]
fn changed_flag_resolves_symlinked_directories() {
    let project = create_committed_project();
    for (link, target, relative_target) in
        [("site", "real-site", "real-site"), ("retake/actions", "real-actions", "../real-actions")]
    {
        project.rename_path(link, target);
        std::os::unix::fs::symlink(relative_target, project.resolve_path(link)).unwrap();
    }
    project.run_ci();
    project.commit_all().write_file("real-site/a.css", "p{color:red}").replace_in_file(
        "real-actions/open-b.json",
        "b.html",
        "c.html",
    );
    assert_eq!(run_and_get_statuses(&project, &["--changed", "HEAD"]), "a:changed b:changed");
    // Git does not track build output, so any changed file may have affected it.
    project
        .write_file(".gitignore", "real-site/")
        .run_git(&["rm", "-rq", "--cached", "real-site"])
        .commit_all()
        .write_file("app.ts", "");
    assert_eq!(run_and_get_statuses(&project, &["--changed", "HEAD"]), "a:changed b:changed c:pass");
}

#[test]
fn changed_flag_runs_the_stories_affected_by_git_changes() {
    let project = create_committed_project();
    let run_changed_since = |git_ref| run_and_get_statuses(&project, &["--changed", git_ref]);
    project.write_file("README.md", "outside the sources");
    assert_eq!(run_changed_since("HEAD"), "");
    assert_eq!(project.read_results().0["notRun"].as_array().unwrap().len(), 3);

    project.write_file("site/a.css", "p{color:red}").commit_all().write_file("site/b.css", "p{color:red}");
    assert_eq!(run_changed_since("HEAD"), "b:changed");
    assert_eq!(run_changed_since("HEAD~1"), "a:changed b:changed");
    assert_eq!(run_and_get_statuses(&project, &["--changed", "HEAD~1", "--story", "a"]), "a:changed");

    // The file map does not yet record that story `c` now loads `b.css`.
    project
        .write_file("site/c.css", "@import 'b.css';")
        .commit_all()
        .write_file("site/b.css", "p{color:blue}")
        .write_page("d", "<p>d");
    project.remove_file("site/d.html");
    project.replace_in_file("retake/actions/open-d.json", "d.html", "a.html");
    assert_eq!(run_changed_since("HEAD"), "b:changed c:changed d:new");

    project.commit_all().write_file("site/b.css", "p{color:green}");
    project.remove_directory(".retake");
    assert_eq!(
        run_changed_since("HEAD"),
        "a:changed b:changed c:changed d:pass",
        "without a file map, every story runs"
    );
}

#[test]
fn changed_flag_rejects_a_ref_that_is_not_a_commit() {
    let project = Project::with_static_site("");
    project.write_page("a", "").run_git(&["init", "-q"]).commit_all();
    project
        .run_retake(&["run", "--changed=--all"])
        .assert_exit_code(2)
        .assert_output_contains("git cannot resolve `--all` to a commit");
}

#[test]
fn changed_flag_follows_source_maps_into_a_gitignored_directory() {
    let project = Project::with_static_site("");
    for name in ["a", "b"] {
        project
            .write_page(name, &format!("<script src=/{name}.js></script>"))
            .write_file(&format!("src/{name}.ts"), "1");
        project.write_file(&format!("site/{name}.js"), format!("1\n//# sourceMappingURL={name}.js.map"));
        project.write_file(
            &format!("site/{name}.js.map"),
            json!({ "sources": [format!("../src/{name}.ts")] }).to_string(),
        );
    }
    project.write_file(".gitignore", "site\n").run_git(&["init", "-q"]).run_ci();
    project.commit_all().write_file("src/b.ts", "2");
    assert_eq!(run_and_get_statuses(&project, &["--changed", "HEAD"]), "b:pass");
    project.write_file("build.config.js", "");
    assert_eq!(run_and_get_statuses(&project, &["--changed", "HEAD"]), "a:pass b:pass");
}

#[test]
fn failed_flag_runs_the_stories_that_failed_in_the_last_run() {
    let project = Project::with_static_site("");
    project.write_page("a", "<p>a").write_page("b", "<p>b").write_story("b", &["open-b", "read"], json!({}));
    project.write_action(
        "read",
        json!({ "steps": [{ "kind": "read", "hint": { "text": "absent" } }], "retry": { "attempts": 1 } }),
    );
    project.run_retake(&["run", "--ci"]).assert_exit_code(1);
    project.replace_in_file("retake/actions/read.json", "absent", "b");
    assert_eq!(run_and_get_statuses(&project, &["--failed"]), "b:new");
    assert_eq!(project.read_results().0["notRun"], json!(["a.json"]));
    assert_eq!(run_and_get_statuses(&project, &["--failed"]), "");
}

#[test]
fn failed_flag_requires_an_earlier_run() {
    Project::with_static_site("")
        .write_page("a", "")
        .run_retake(&["run", "--failed"])
        .assert_exit_code(2)
        .assert_output_contains("needs the results of an earlier run");
}
