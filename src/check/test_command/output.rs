//! Parses test counts from JUnit XML, and from the output of Vitest, Jest, cargo test, pytest and Node.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::{Regex, regex};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TestCounts {
    pub failed: u64,
    /// The names of the failed tests, if the output lists them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub failing: BTreeSet<String>,
    pub passed: u64,
    pub skipped: u64,
}

impl TestCounts {
    /// Whether more tests fail, fewer pass, or different tests fail than in `recorded`. Deleting or skipping a test
    /// lowers `passed`.
    pub(crate) fn is_worse_than(&self, recorded: &Self) -> bool {
        let has_recorded_names = !recorded.failing.is_empty();
        self.failed > recorded.failed
            || self.passed < recorded.passed
            || has_recorded_names && !self.failing.is_subset(&recorded.failing)
    }

    fn add_count(&mut self, count: &str, outcome: &str) {
        let total = match outcome {
            "passed" | "pass" | "xpassed" => &mut self.passed,
            "failed" | "fail" | "error" | "errors" | "cancelled" => &mut self.failed,
            "skipped" | "ignored" | "todo" | "xfailed" => &mut self.skipped,
            _ => return,
        };
        *total = total.saturating_add(count.parse().unwrap_or_default());
    }

    /// Parses the JUnit document in `text`, which may be surrounded by other output.
    pub(crate) fn from_junit(text: &str) -> Option<Self> {
        let start = text.find("<testsuite")?;
        let closing_tag = if text[start..].starts_with("<testsuites") { "</testsuites>" } else { "</testsuite>" };
        let end = text.rfind(closing_tag).map_or(text.len(), |end| end + closing_tag.len());
        let document = roxmltree::Document::parse(text.get(start..end)?).ok()?;
        let mut counts = Self::default();
        for node in document.descendants() {
            let has_child = |tags: &[&str]| node.children().any(|child| tags.contains(&child.tag_name().name()));
            match node.tag_name().name() {
                "testcase" if has_child(&["failure", "error"]) => {
                    counts.failed += 1;
                    let name_parts: Vec<_> =
                        ["classname", "name"].iter().filter_map(|key| node.attribute(*key)).collect();
                    counts.failing.insert(name_parts.join(" > "));
                }
                "testcase" if has_child(&["skipped"]) => counts.skipped += 1,
                "testcase" => counts.passed += 1,
                "testsuite" | "testsuites" if !has_child(&["testcase", "testsuite"]) => counts.add_totals(node),
                _ => {}
            }
        }
        Some(counts)
    }

    /// Adds the count attributes of a `suite` element that has no test cases.
    fn add_totals(&mut self, suite: roxmltree::Node<'_, '_>) {
        let [tests, failures, errors, skipped] = ["tests", "failures", "errors", "skipped"]
            .map(|key| suite.attribute(key).and_then(|count| count.parse::<u32>().ok()).map_or(0, u64::from));
        self.failed += failures + errors;
        self.skipped += skipped;
        self.passed += tests.saturating_sub(failures + errors + skipped);
    }

    /// Sums the summary lines of all test runners in `text`, since one command may start several.
    pub(crate) fn from_summaries(text: &str) -> Option<Self> {
        // Monorepo tools prefix each line with a package name and a colon.
        static SUMMARY_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
            let jest_or_vitest = r"Tests:? +\d+ (?:passed|failed|skipped|todo|total)\b.*";
            let cargo = r"test result: \w+\. .*";
            let pytest = r"(?:=+ )?(?:\d+ [a-z ]+, )*\d+ [a-z ]+ in [\d.]+ ?s\b.*";
            Regex::new(&format!(r"^(?:\S+(?: \S+)?: )? *({jest_or_vitest}|{cargo}|{pytest})$"))
                .expect("a valid pattern")
        });
        let count_pattern = regex!(r"(\d+) ([a-z]+)");
        let node_pattern = regex!(r"^[#ℹ] (pass|fail|cancelled|skipped|todo) (\d+)$");
        let failure_pattern =
            regex!(r"^test (.+) \.\.\. FAILED$|^(?:FAILED|ERROR) (\S+\.py\S*)|^ FAIL  (.+ > .+)$|^  ● (.+)$");
        let (mut counts, mut has_summary) = (Self::default(), false);
        for line in text.lines().map(str::trim_end) {
            if let Some(summary) = SUMMARY_PATTERN.captures(line) {
                for (_, [count, outcome]) in count_pattern.captures_iter(&summary[1]).map(|captures| captures.extract())
                {
                    counts.add_count(count, outcome);
                }
                has_summary |= counts != Self::default() || summary[1].starts_with(char::is_alphabetic);
            } else if let Some((_, [outcome, count])) = node_pattern.captures(line).map(|captures| captures.extract()) {
                counts.add_count(count, outcome);
                has_summary = true;
            } else if let Some((_, [name])) = failure_pattern.captures(line).map(|captures| captures.extract()) {
                // Jest uses the same heading format for console output as for a failure.
                counts.failing.extend((name != "Console").then(|| name.to_owned()));
            }
        }
        if counts.failed == 0 {
            counts.failing.clear();
        }
        has_summary.then_some(counts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_counts(counts: Option<TestCounts>) -> String {
        let TestCounts { passed, failed, skipped, failing } = counts.unwrap();
        format!("{passed}/{failed}/{skipped} {}", Vec::from_iter(failing).join(","))
    }

    #[test]
    fn summaries_of_all_supported_runners_are_parsed() {
        let cases = [
            (
                " FAIL  a.test.js > cart > sums\n Test Files  1 failed | 1 passed (2)\n      Tests  1 failed | 3 passed | 1 skipped (5)\n",
                "3/1/1 a.test.js > cart > sums",
            ),
            (
                "  ● Console\n  ● cart › sums\nTest Suites: 1 failed, 1 total\nTests:       1 failed, 1 todo, 2 passed, 4 total\nSnapshots:   2 passed, 2 total\n",
                "2/1/1 cart › sums",
            ),
            (
                "test a::b ... FAILED\ntest result: ok. 4 passed; 0 failed; 1 ignored; 0 measured; 9 filtered out; finished in 0.01s\r\ntest result: FAILED. 2 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s\n",
                "6/1/1 a::b",
            ),
            (
                "FAILED test_a.py::test_b - assert 1 == 2\n==== 1 failed, 2 passed, 1 xfailed, 3 warnings, 1 error in 61.02s (0:01:01) ====\n",
                "2/2/1 test_a.py::test_b",
            ),
            ("3 passed in 0.01s\n", "3/0/0 "),
            ("# tests 3\n# pass 2\n# fail 1\n", "2/1/0 "),
            ("web:test:       Tests  2 passed (2)\napi test: Tests:       3 passed, 3 total\n", "5/0/0 "),
        ];
        for (output, expected) in cases {
            assert_eq!(format_counts(TestCounts::from_summaries(output)), expected);
        }
        assert_eq!(TestCounts::from_summaries("the log says 3 passed\n12 modules built in 0.3s\n"), None);
    }

    #[test]
    fn junit_is_parsed_from_surrounding_output() {
        let text = r#"> npm test
            <?xml version="1.0"?>
            <testsuites tests="9"><testsuite><testsuite>
              <testcase name="a"/><testcase name="b"><skipped/></testcase>
              <testcase classname="cart" name="c"><failure/><error/></testcase>
            </testsuite></testsuite><testsuite tests="6" failures="1" errors="1"/></testsuites>
            Done"#;
        assert_eq!(format_counts(TestCounts::from_junit(text)), "5/3/1 cart > c");
    }

    #[test]
    fn a_new_failure_is_worse_even_if_the_failure_count_is_equal() {
        let build_counts =
            |name: &str| TestCounts { passed: 4, failed: 1, skipped: 0, failing: [name.to_owned()].into() };
        assert!(build_counts("b").is_worse_than(&build_counts("a")));
        assert!(!build_counts("a").is_worse_than(&build_counts("a")));
    }
}
