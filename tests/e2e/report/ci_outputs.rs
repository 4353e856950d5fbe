//! JUnit, annotations, the job summary and exit codes, with titles that attempt injection.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::json;

use crate::support::{CommandOutput, INJECTION_TITLE, Project, SMALL_BREAKPOINT};

fn run_in_github_actions(project: &Project, args: &[&str]) -> CommandOutput {
    let mut command = project.build_command(args);
    command.env("GITHUB_ACTIONS", "true").env("GITHUB_WORKSPACE", project.root());
    CommandOutput::from_command(command.env("GITHUB_STEP_SUMMARY", project.resolve_path("job.md")))
}

#[test]
fn only_a_status_in_fail_on_exits_3_and_is_a_junit_failure() {
    let project = Project::with_static_site(SMALL_BREAKPOINT);
    project.write_page("price", "$64.50").run_retake(&["run", "--fail-on", "changed"]).assert_exit_code(0);
    project.write_page("fresh", "Fresh").run_retake(&["run", "--fail-on", "changed,new"]).assert_exit_code(3);
    project.replace_in_file("site/price.html", "64", "84").run_retake(&["run", "--fail-on", "new"]).assert_exit_code(0);
    assert!(project.read_text("retake/report/junit.xml").contains("failures=\"0\""));
    project.run_retake(&["run", "--fail-on", "changed"]).assert_exit_code(3);
    assert!(project.read_text("retake/report/junit.xml").contains("failures=\"1\""));
}

/// Creates a project that ran in GitHub Actions, with that run's output in `stdout.txt`. Two stories passed, one
/// changed and one failed. The last two have `INJECTION_TITLE`.
fn create_finished_project() -> Project {
    Project::from_cache("github-actions", || {
        let project = Project::with_static_site(SMALL_BREAKPOINT);
        project.write_page("same", "Same").write_page("fresh", "Fresh").write_page("price", "$64.50");
        project.write_story("price", &["open-price"], json!({ "story": INJECTION_TITLE })).run_ci();
        project.replace_in_file("site/price.html", "64", "84");
        project.write_action("seek", json!({ "steps": [{ "kind": "read", "hint": { "text": INJECTION_TITLE } }] }));
        project.write_story("a,b", &["seek", "open-same"], json!({ "story": INJECTION_TITLE }));
        project.write_file("stdout.txt", run_in_github_actions(&project, &["run", "--ci"]).assert_exit_code(1).stdout);
        project
    })
}

#[test]
fn annotations_escape_titles_and_no_other_line_is_a_workflow_command() {
    let stdout = create_finished_project().read_text("stdout.txt");
    let workflow_commands: Vec<_> = stdout.lines().filter(|line| line.trim_start().starts_with("::")).collect();
    assert!(stdout.lines().all(|line| workflow_commands.contains(&line) || !line.contains("##[")));
    assert_eq!(workflow_commands.len(), 2, "{stdout}");
    assert!(
        workflow_commands[0].starts_with("::error file=retake/stories/a%2Cb.json,title=failed%3A </script>"),
        "{}",
        workflow_commands[0]
    );
    assert!(
        workflow_commands[1].starts_with("::warning file=retake/stories/price.json,")
            && workflow_commands[1].contains("100%25")
    );
}

#[test]
fn no_output_contains_an_escape_code() {
    let project = create_finished_project();
    for path in ["stdout.txt", "retake/report/junit.xml", "retake/report/summary.md"] {
        assert!(!project.read_text(path).contains('\x1b'), "{path}");
    }
}

#[test]
fn junit_counts_the_stories_and_escapes_titles() {
    let junit = create_finished_project().read_text("retake/report/junit.xml");
    let junit = roxmltree::Document::parse(&junit).unwrap();
    let counts = ["tests", "failures"].map(|name| junit.root_element().attribute(name).unwrap());
    assert_eq!(counts, ["4", "1"]);
    let failure = junit.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert!(failure.parent().unwrap().attribute("name").unwrap().starts_with("</script><img src=x"));
}

#[test]
fn the_job_summary_renders_titles_as_plain_text() {
    let project = create_finished_project();
    let markdown = project.read_text("retake/report/summary.md");
    assert_eq!(project.read_text("job.md"), markdown);
    let (mut rendered_text, mut row_count) = (String::new(), 0);
    for event in Parser::new_ext(&markdown, Options::all() - Options::ENABLE_SMART_PUNCTUATION) {
        match event {
            Event::Text(text) => rendered_text += &text,
            Event::Start(Tag::TableRow) => row_count += 1,
            Event::Html(_)
            | Event::InlineHtml(_)
            | Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::Emphasis) => {
                panic!("{event:?} in {markdown}");
            }
            _ => {}
        }
    }
    assert!(rendered_text.contains("**bold** | [link](http://a.test) `code`"), "{rendered_text}");
    assert_eq!(row_count, 4 + 5, "one row per action, and one per case");
}

#[test]
fn a_job_summary_near_its_size_limit_retains_the_failures() {
    const MAX_SUMMARY_BYTES: usize = 1 << 20;
    let project = create_finished_project();
    let markdown = project.read_text("retake/report/summary.md");
    project.write_file("job.md", "x".repeat(MAX_SUMMARY_BYTES - markdown.len() - 1000));
    run_in_github_actions(&project, &["summary"]).assert_exit_code(1);
    let job_summary = project.read_text("job.md");
    let appended_text = job_summary.trim_start_matches('x');
    assert!(
        job_summary.len() <= MAX_SUMMARY_BYTES
            && appended_text.contains("1 failed")
            && appended_text.contains("- **failed**")
            && appended_text.contains("omitted because of the size limit"),
        "{appended_text}"
    );
}
