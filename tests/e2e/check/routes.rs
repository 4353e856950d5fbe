//! Checks of the routes that Retake requests directly.

use std::{
    io::ErrorKind,
    net::{Ipv4Addr, TcpListener},
};

use serde_json::json;

use super::{ApiFixture, SNAPSHOT_PATH, format_route_config};
use crate::support::{CommandOutput, get_repository_path};

fn create_openapi_fixture() -> ApiFixture {
    let fixture = ApiFixture::with_routes("openapi = 'openapi.yaml'", &["/api/users", "/api/health", "/api/events"]);
    fixture
        .project
        .write_file("openapi.yaml", std::fs::read(get_repository_path("tests/fixtures/check/openapi.yaml")).unwrap());
    fixture
}

#[test]
fn a_check_of_routes_requires_a_snapshot() {
    create_openapi_fixture().run_retake(&["check"]).assert_exit_code(2).assert_output_contains("there is no snapshot");
}

#[test]
fn a_snapshot_records_declared_and_openapi_routes_without_a_browser() {
    let fixture = create_openapi_fixture();
    fixture.commit_all();
    fixture
        .project
        .run_retake_with_env("RETAKE_BROWSER", "/no/browser", &["snapshot"])
        .assert_exit_code(0)
        .assert_output_contains("GET /orders/{id} is not checked");

    let snapshot = fixture.record_snapshot();
    let route_names: Vec<_> = snapshot["routes"].as_object().unwrap().keys().collect();
    assert_eq!(
        route_names,
        ["GET /api/events", "GET /api/health", "GET /api/search?q=a%20b", "GET /api/users", "GET /api/users/1"]
    );
    assert_eq!(
        (&snapshot["version"], &snapshot["gitCommit"]),
        (&json!(1), &json!(fixture.project.get_git_output(&["rev-parse", "HEAD"]).trim()))
    );
    let shape = &snapshot["routes"]["GET /api/users"][0]["shape"];
    assert_eq!(
        json!([shape["items[].id"], shape["items[].joined"], shape["lastSeen.*"]]),
        json!(["uuid", "date", "date"])
    );
}

#[test]
fn changed_values_pass_and_no_file_is_written() {
    let fixture = create_openapi_fixture();
    fixture.record_snapshot();
    let (original_snapshot, files) = (fixture.project.read_text(SNAPSHOT_PATH), fixture.project.list_files("retake"));
    for faults in [&[][..], &["empty"]] {
        let report = fixture.inject_faults(faults).run_check(&[]);
        let timing_warning_count = report.assert_findings(&[]).0["summary"]["warnings"].as_u64().unwrap();
        assert_eq!(report.0["summary"]["passed"], 5 - timing_warning_count);
    }
    fixture.run_retake(&["check", "--verbose"]).assert_exit_code(0).assert_output_contains("GET /api/health");
    assert_eq!(
        (fixture.project.read_text(SNAPSHOT_PATH), fixture.project.list_files("retake")),
        (original_snapshot, files)
    );
}

#[test]
fn each_regression_is_reported_with_its_before_and_after_values() {
    let fixture =
        ApiFixture::with_routes("", &["/api/health", "/api/users", "/api/report", "/api/search", "/api/drop"]);
    fixture.commit_all();
    fixture.record_snapshot();
    fixture.project.write_file("routes/users.js", "").write_file("notes.md", "").replace_in_file(
        "retake.toml",
        &format_route_config("/api/search"),
        &format_route_config("/api/deep"),
    );

    let report = fixture.inject_faults(&["status", "schema", "slow", "drop"]).run_check(&[]);
    report.assert_findings(&[
        "status GET /api/health",
        "status GET /api/search",
        "schema GET /api/users",
        "unverified GET /api/drop",
        "unverified GET /api/deep",
    ]);
    assert_eq!(report.0["summary"]["passed"], 0);
    assert_eq!(report.get_before_and_after("status", "GET /api/health"), json!([200, 500]));
    assert_eq!(report.get_before_and_after("status", "GET /api/search"), json!([200, null]));
    assert_eq!(report.get_before_and_after("unverified", "GET /api/drop"), json!([200, null]));
    assert!(report.get_before_and_after("timing", "GET /api/report")[1].as_u64().unwrap() >= 1500);
    let schema_finding = report.get_finding("schema", "GET /api/users").unwrap();
    assert!(
        schema_finding["before"] != schema_finding["after"] && schema_finding["after"].as_str().unwrap().len() == 8
    );
    let expected_changes = json!([
        { "field": "items[].admin", "action": "added", "before": "", "after": "boolean" },
        { "field": "items[].role", "action": "removed", "before": "string", "after": "" },
    ]);
    assert_eq!(
        (&schema_finding["schemaDiff"], &schema_finding["hint"]),
        (&expected_changes, &json!("changed since snapshot: routes/users.js"))
    );
    let hint = &report.get_finding("status", "GET /api/health").unwrap()["hint"];
    assert_eq!(hint, "changed since snapshot: notes.md, retake.toml, routes/users.js");
}

#[test]
fn a_type_change_in_a_later_array_element_is_reported() {
    let fixture = ApiFixture::with_routes("", &["/api/users"]);
    fixture.record_snapshot();
    let output = fixture.inject_faults(&["later"]).run_retake(&["check"]);
    output.assert_exit_code(1).assert_output_contains("~ items[].age: number -> number|string");
}

#[test]
fn ignored_fields_and_routes_produce_no_findings() {
    let fixture = ApiFixture::with_routes("", &["/api/users", "/api/search"]);
    fixture.record_snapshot();
    let ignore_config = "[api]\nignoreFields = ['age']\nignoreRoutes = ['GET /api/se*', 'GET /api/deep']";
    fixture
        .project
        .replace_in_file("retake.toml", &format_route_config("/api/search"), &format_route_config("/api/deep"))
        .replace_in_file("retake.toml", "[api]", ignore_config);
    fixture.inject_faults(&["later"]).run_check(&[]).assert_findings(&[]);
}

#[test]
fn a_single_slow_response_is_measured_again() {
    let fixture = ApiFixture::with_routes("", &["/api/report"]);
    fixture.record_snapshot();
    let report = fixture.inject_faults(&["slow once"]).run_check(&[]);
    assert!(
        report.get_finding("timing", "GET /api/report").is_none_or(|finding| finding["after"].as_u64().unwrap() < 1500)
    );
    assert!(fixture.project.read_text("requests.log").matches("/api/report").count() >= 2);
}

#[test]
fn an_unmeasurable_route_is_not_critical_and_never_replaces_the_snapshot() {
    let fixture = ApiFixture::with_routes("", &["/api/health", "/api/hang", "/api/huge", "/api/deep"]);
    fixture.record_snapshot();
    let original_snapshot = fixture.project.read_text(SNAPSHOT_PATH);

    fixture
        .inject_faults(&["huge", "deep"])
        .run_retake(&["check"])
        .assert_exit_code(0)
        .assert_output_contains("limit of 64 MiB")
        .assert_output_contains("limit of 100 levels");
    fixture.run_retake(&["snapshot"]).assert_exit_code(2).assert_output_contains("GET /api/huge");
    fixture.project.replace_in_file("retake.toml", "[api]", "[api]\ntimeoutMs = 3000");
    fixture.inject_faults(&["hang"]).run_check(&[]).assert_findings(&["unverified GET /api/hang"]);
    assert_eq!(fixture.project.read_text(SNAPSHOT_PATH), original_snapshot);
}

#[test]
fn an_unreachable_app_is_an_error_and_never_replaces_the_snapshot() {
    let mut fixture = ApiFixture::with_routes("", &["/api/health", "/api/users"]);
    fixture.record_snapshot();
    let original_snapshot = fixture.project.read_text(SNAPSHOT_PATH);
    fixture
        .inject_faults(&["dead"])
        .run_retake(&["check", "--json"])
        .assert_exit_code(2)
        .assert_output_contains("does not respond to any request");
    fixture.stop_server();
    for command in ["check", "snapshot"] {
        assert_eq!(
            fixture
                .run_retake(&[command])
                .assert_exit_code(2)
                .assert_output_contains("is not accepting connections")
                .stdout,
            ""
        );
    }
    assert_eq!(fixture.project.read_text(SNAPSHOT_PATH), original_snapshot);
}

#[test]
fn credentials_are_sent_but_not_stored_or_redirected_to_another_origin() {
    let other_listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    other_listener.set_nonblocking(true).unwrap();
    let redirect_path = format!("/api/go?to=http://{}/", other_listener.local_addr().unwrap());
    let api_config = r#"auth = { bearer = "${env.SHOP_TOKEN}" }
        [[api.routes]]
        method = "post"
        path = "/api/login"
        body = { password = "${env.SHOP_PASSWORD}" }
        [[api.routes]]
        path = "/api/me?api_key=s3cret"
        auth = false"#;
    let fixture = ApiFixture::with_routes(api_config, &["/api/me", "/api/go?to=/api/me", &redirect_path]);

    let routes = &fixture.record_snapshot()["routes"];
    let route_names =
        ["POST /api/login", "GET /api/me", "GET /api/me?api_key=:secret", &format!("GET {redirect_path}")];
    assert_eq!(json!(route_names.map(|name| &routes[name][0]["status"])), json!([200, 200, 401, 302]));
    assert_eq!(routes["GET /api/go?to=/api/me"][0]["statusAfterRedirects"], 200);
    assert_eq!(other_listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    CommandOutput::from_command(fixture.project.build_command(&["check"]).env_remove("SHOP_TOKEN"))
        .assert_exit_code(2)
        .assert_output_contains("the environment variable SHOP_");
}

#[test]
fn a_corrupt_snapshot_fails_with_its_path_until_it_is_recorded_again() {
    let fixture = ApiFixture::with_routes("", &["/api/health"]);
    fixture.record_snapshot();
    let valid_snapshot = fixture.project.read_text(SNAPSHOT_PATH);
    let cases = [
        (valid_snapshot[..valid_snapshot.len() / 2].to_owned(), "truncated"),
        (format!("<<<<<<< ours\n{valid_snapshot}=======\n{valid_snapshot}>>>>>>> theirs\n"), "merge-conflict"),
        (valid_snapshot.replace("\"version\": 1", "\"version\": 2"), "version 2"),
        (valid_snapshot.replace("\"\": \"object\",", ""), "corrupt"),
        ("[".repeat(100_000), "corrupt"),
    ];
    for (text, expected_message) in cases {
        fixture.project.write_file(SNAPSHOT_PATH, &text);
        fixture
            .run_retake(&["check"])
            .assert_exit_code(2)
            .assert_output_contains(SNAPSHOT_PATH)
            .assert_output_contains(expected_message);
        assert_eq!(fixture.project.read_text(SNAPSHOT_PATH), text);
    }
    fixture.record_snapshot();
}

#[test]
fn a_snapshot_with_a_byte_order_mark_and_crlf_is_accepted() {
    let fixture = ApiFixture::with_routes("", &["/api/health"]);
    fixture.record_snapshot();
    let valid_snapshot = fixture.project.read_text(SNAPSHOT_PATH);
    fixture.project.write_file(SNAPSHOT_PATH, format!("\u{feff}{}", valid_snapshot.replace('\n', "\r\n")));
    fixture.run_check(&[]).assert_findings(&[]);
}

#[test]
fn an_absolute_route_url_is_rejected_with_its_line() {
    let fixture = ApiFixture::with_routes("", &["/api/health"]);
    fixture.project.replace_in_file("retake.toml", "/api/health", &format!("{}/api/health", fixture.url));
    fixture
        .run_retake(&["check"])
        .assert_exit_code(2)
        .assert_output_contains("retake.toml:5:")
        .assert_output_contains("starts with `/`");
}
