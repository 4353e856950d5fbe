//! Line coverage of the app's scripts, as lcov.

use std::process::Command;

use serde_json::json;

use crate::support::{CommandOutput, Project, get_repository_path};

const CART_SOURCE: &str = "// Sums things up. 🛒🛒🛒🛒🛒🛒🛒🛒🛒🛒🛒🛒🛒🛒🛒🛒🛒🛒🛒🛒
type Price = number;

function total(prices: Price[]): string {
  if (prices.length > 99) {
    throw new Error('too many 🛒🛒🛒🛒🛒🛒🛒🛒🛒🛒🛒🛒🛒🛒🛒🛒');
  }
  return `Total ${prices.reduce((sum, price) => sum + price)}`;
}
document.querySelector('button')!.onclick = () => {
  sessionStorage.total = total([1, history.length]);
  location.href = '/done.html';
  location.href = '/done.html?again';
  debugger;
};
";

#[test]
fn coverage_follows_source_maps_and_persists_across_navigation() {
    let project = Project::with_config("serve = \"dist\"");
    project
        .write_file("index.html", "<button>Buy</button><script type=module src=/src/cart.ts></script>")
        .write_file("src/cart.ts", CART_SOURCE);
    project.write_file(
        "public/done.html",
        "<script src=plain.js></script>\n<script>\nused();\nif (!used)\n  unused();\n</script>",
    );
    project.write_file("public/plain.js", "// 🛒🛒🛒🛒🛒🛒🛒🛒🛒🛒🛒🛒\r\nfunction used() {\r\n  debugger;\r\n}\r\nfunction unused() {\r\n  return 1;\r\n}\r\n");
    CommandOutput::from_command(
        Command::new(get_repository_path("node_modules/.bin/vite"))
            .args(["build", "--sourcemap"])
            .current_dir(project.root()),
    )
    .assert_exit_code(0);
    project.write_action(
        "buy",
        json!({ "steps": [{ "kind": "navigate", "path": "/" }, { "kind": "click", "hint": { "role": "button" } }] }),
    );
    project.write_story("buy", &["buy"], json!({ "breakpoints": ["mobile", "desktop"] }));
    project.run_retake(&["run", "--ci", "--coverage"]).assert_exit_code(0).assert_output_contains("Coverage: ");

    let lcov = project.read_text("retake/report/coverage/lcov.info");
    let format_line_counts = |file: &str| {
        let record = lcov.split("end_of_record").find(|record| record.contains(&format!("SF:{file}\n")));
        let lines = record.unwrap_or_else(|| panic!("no {file} in {lcov}")).lines();
        lines.filter_map(|line| line.strip_prefix("DA:")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(format_line_counts("src/cart.ts"), "4,2 5,2 6,0 8,2 10,2 11,2 12,2 13,2");
    assert_eq!(format_line_counts("dist/plain.js"), "2,2 3,2 5,0 6,0");
    assert_eq!(format_line_counts("dist/done.html"), "3,2 4,2 5,0");
    assert_eq!(lcov.matches("SF:").count(), 3, "{lcov}");
}
