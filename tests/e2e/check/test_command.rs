//! The contract check on the results of `api.testCommand`.

use serde_json::json;

use super::ApiFixture;

const TEST_SOURCE: &str = "import test from 'node:test';\ntest('adds', () => {});\ntest('rounds', () => {});\n";

/// Asserts that a test that fails, is skipped or does not parse is critical, and that an added test is not.
fn assert_lost_tests_are_critical(command: &str) {
    let fixture = ApiFixture::new(&format!("testCommand = '{command}'"));
    fixture.project.write_file("cart.test.mjs", TEST_SOURCE);
    assert_eq!(fixture.record_snapshot()["tests"], json!({ "failed": 0, "passed": 2, "skipped": 0 }));
    for (last_test, passed_count) in
        [("test('rounds', () => { throw 1 })", 1), ("test.skip('rounds')", 1), ("test(", 0)]
    {
        fixture.project.write_file("cart.test.mjs", TEST_SOURCE.replace("test('rounds', () => {})", last_test));
        assert_eq!(
            fixture.run_check(&[]).assert_findings(&["tests"]).get_before_and_after("tests", ""),
            json!([2, passed_count]),
            "{command}: {last_test}"
        );
    }
    fixture.project.write_file("cart.test.mjs", format!("{TEST_SOURCE}test('is new', () => {{}});"));
    fixture.run_check(&[]).assert_findings(&[]);
}

#[test]
fn lost_tests_are_counted_in_tap_output() {
    assert_lost_tests_are_critical("node --test --test-reporter=tap");
}

#[test]
fn lost_tests_are_counted_in_junit_output() {
    assert_lost_tests_are_critical("node --test --test-reporter=junit");
}

#[test]
fn lost_tests_are_counted_in_a_junit_file() {
    assert_lost_tests_are_critical("node --test --test-reporter=junit --test-reporter-destination=out.xml");
}

/// Records three passing tests from a script that leaves a background process, and then replaces it with `script`.
fn create_fixture_with_script(script: &str) -> ApiFixture {
    let fixture = ApiFixture::new("testCommand = 'sh test.sh'\ntestReport = 'out.xml'");
    fixture.project.write_file("test.sh", "echo '<testsuite tests=\"3\"/>' > out.xml; sleep 600 &");
    assert_eq!(fixture.record_snapshot()["tests"]["passed"], 3);
    fixture.project.write_file("test.sh", script);
    fixture
}

#[test]
fn a_stale_report_counts_as_no_passed_tests() {
    assert_eq!(create_fixture_with_script("exit 1").run_check(&[]).get_before_and_after("tests", ""), json!([3, 0]));
}

#[test]
fn a_missing_runner_is_an_error() {
    let fixture = create_fixture_with_script("no-such-runner");
    fixture.run_retake(&["check"]).assert_exit_code(2).assert_output_contains("no-such-runner");
}

#[test]
fn a_timeout_leaves_the_tests_unverified() {
    let fixture = create_fixture_with_script("sleep 600");
    fixture.project.replace_in_file("retake.toml", "[api]", "[api]\ntestTimeoutMs = 200");
    let report = fixture.run_check(&[]);
    assert_eq!(report.assert_findings(&["unverified"]).get_before_and_after("unverified", ""), json!([3, null]));
}
