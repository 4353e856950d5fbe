//! The loader of Tuffgal configs: CommonJS globals, and TypeScript in a project with no compiler.

use crate::support::Project;

#[test]
fn commonjs_globals_work_without_semicolons_and_next_to_comments() {
    for preamble in [
        "import { defineConfig } from 'tuffgal'\nrequire('node:os')",
        "// Let us import the directory from __dirname\nrequire('node:fs').statSync(__dirname)",
        "import { dirname } from 'node:path'\nconst __filename = '/a/b', __dirname = dirname(__filename)",
        "const { __dirname, a: [require] } = { __dirname: '/a', a: [] }",
        "import { join as require } from 'node:path'\nimport * as __dirname from 'node:os'",
    ] {
        let project = Project::empty();
        let config = "export default { baseUrl: 'http://127.0.0.1:1', paths: { actions: 'a', stories: 's', baselines: 'b', report: 'r' } }";
        project
            .write_file("tuffgal.config.ts", format!("{preamble}\n{config}\n"))
            .write_file("a/open.json", r#"{ "action": "open", "steps": [{ "kind": "navigate", "path": "/" }] }"#)
            .write_file("s/home.json", r#"{ "story": "Home", "actions": [{ "action": "open" }] }"#);
        project.run_retake(&["list"]).assert_exit_code(0).assert_output_contains("home");
    }
}

/// Requires that esbuild, tsx and Vite are not installed globally, because the loader would use them.
#[test]
fn an_enum_without_a_compiler_is_reported_with_its_line_and_a_fix() {
    let project = Project::empty();
    project.write_file("tuffgal.config.ts", "const scheme = 'http';\nenum Port { App = 1 }\nexport default {};\n");
    project
        .run_retake(&["list"])
        .assert_exit_code(2)
        .assert_output_contains("tuffgal.config.ts:2")
        .assert_output_contains("npm install -D tsx");
}
