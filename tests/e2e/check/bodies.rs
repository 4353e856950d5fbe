//! A response's fields are compared in any encoding, or the check reports that they were not compared.

use std::io::Write;

use crate::support::{Project, TestServer};

#[test]
fn compressed_and_utf16_responses_are_compared_and_malformed_ones_are_unverified() {
    let server = TestServer::start();
    let set_responses = |json: &str| {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(json.as_bytes()).unwrap();
        let headers = [("content-type", "application/json"), ("content-encoding", "gzip")];
        server.serve_response("/gzip", 200, &headers, gzip.finish().unwrap());
        let utf16: Vec<u8> = format!("\u{feff}{json}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        server.serve_content("/utf16", "application/json", utf16).serve_content(
            "/nan",
            "application/json",
            "{\"a\": NaN}",
        );
    };
    let routes = ["gzip", "utf16", "nan"].map(|path| format!("[[api.routes]]\npath = '/{path}'\n")).concat();
    let project = Project::with_config(&format!("baseUrl = '{}'\n{routes}", server.url));
    set_responses(r#"{"a": 1}"#);
    project.run_retake(&["snapshot"]).assert_exit_code(0);
    project
        .run_retake(&["check"])
        .assert_exit_code(0)
        .assert_output_contains("/nan: not measured: its response has a JSON content type")
        .assert_output_contains("passed: 2 routes");
    set_responses(r#"{"a": "1"}"#);
    project.run_retake(&["check"]).assert_exit_code(1).assert_output_contains("2 critical");
}
