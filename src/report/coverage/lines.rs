//! Maps offsets in an executed script to lines of the project's source files.

use std::{
    collections::{BTreeMap, HashSet},
    ops::Range,
    path::{Path, PathBuf},
};

use sourcemap::SourceMap;

use super::lcov::Lcov;
use crate::{config::Config, impact::FileLocator, sys::fs::files};

/// A source that is not found on disk is still reported if it has one of these extensions.
const SCRIPT_EXTENSIONS: [&str; 9] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "tsx", "vue", "svelte"];

/// Whether `path` belongs to a dependency or to code that a dev server injects.
pub(crate) fn is_third_party(path: &str) -> bool {
    path.split('/').any(|part| matches!(part, "node_modules" | "@vite" | "@react-refresh" | "@id"))
}

pub(crate) fn find_source_map_url(script: &str) -> Option<String> {
    Some(sourcemap::locate_sourcemap_reference_slice(script.as_bytes()).ok()??.get_url().to_owned())
}

/// Resolves URLs and source map entries to project-relative file names.
pub(crate) struct SourceResolver {
    locator: FileLocator,
    root: PathBuf,
}

impl SourceResolver {
    pub(crate) fn new(config: &Config) -> Self {
        Self { locator: FileLocator::new(config), root: config.root.clone() }
    }

    fn resolve_name(&self, file: Option<&PathBuf>, source_name: &str) -> Option<String> {
        let name = match file {
            Some(file) => file.strip_prefix(&self.root).unwrap_or(file).to_string_lossy().into_owned(),
            None => {
                let source_name = source_name.split('?').next().unwrap_or(source_name);
                SCRIPT_EXTENSIONS.contains(&Path::new(source_name).extension()?.to_str()?).then_some(())?;
                let path = source_name
                    .split_once("://")
                    .map_or(source_name, |(_, rest)| rest.split_once('/').map_or(rest, |(_, path)| path));
                path.split('/').skip_while(|part| matches!(*part, "" | "." | "..")).collect::<Vec<_>>().join("/")
            }
        };
        (!is_third_party(&name)).then_some(name)
    }
}

/// The execution counter of one source line, with the script offset at which that line starts.
struct LineCounter {
    offset: usize,
    file_index: usize,
    line: u32,
    count: u64,
}

#[derive(Default)]
pub(crate) struct ScriptLines {
    files: Vec<Option<String>>,
    /// Sorted by offset, which is in UTF-16 code units, as in V8.
    counters: Vec<LineCounter>,
}

impl ScriptLines {
    /// Creates the counters for `script` from its source map `map`, which was served at `map_path`.
    pub(crate) fn from_source_map(script: &str, map: &SourceMap, map_path: &str, sources: &SourceResolver) -> Self {
        let (map_file, ignored) =
            (sources.locator.locate_url(map_path).pop(), map.ignore_list().collect::<HashSet<_>>());
        let resolve_name = |(id, source): (u32, &str)| {
            let candidates = sources.locator.locate_source(source, map_file.as_deref(), map_path);
            sources.resolve_name(candidates.first(), source).filter(|_| !ignored.contains(&id))
        };
        let files: Vec<_> = (0..).zip(map.sources()).map(resolve_name).collect();
        let line_offsets: Vec<_> = iter_line_offsets(script).map(|(offset, _)| offset).collect();
        let mut first_positions = BTreeMap::new();
        for token in map.tokens().filter(|token| files.get(token.get_src_id() as usize).is_some_and(Option::is_some)) {
            let Some(start) = line_offsets.get(token.get_dst_line() as usize) else { continue };
            let position = (token.get_src_col(), start + token.get_dst_col() as usize);
            let line = (token.get_src_id() as usize, token.get_src_line().saturating_add(1));
            first_positions.entry(line).and_modify(|existing| *existing = position.min(*existing)).or_insert(position);
        }
        let source_lines: Vec<Option<Vec<&str>>> = (0..map.get_source_count())
            .map(|id| Some(map.get_source_contents(id).filter(|_| files[id as usize].is_some())?.lines().collect()))
            .collect();
        let has_code = |file_index: usize, line: u32| {
            source_lines[file_index]
                .as_ref()
                .and_then(|lines| lines.get(line as usize - 1))
                .is_none_or(|text| is_code(text))
        };
        let counters = first_positions.into_iter().filter(|((file_index, line), _)| has_code(*file_index, *line));
        let mut counters: Vec<_> = counters
            .map(|((file_index, line), (_, offset))| LineCounter { offset, file_index, line, count: 0 })
            .collect();
        counters.sort_by_key(|counter| counter.offset);
        Self { files, counters }
    }

    /// Creates the counters for a `script` without a source map: an entire file, or an inline `<script>` element.
    pub(crate) fn from_unmapped(script: &str, path: &str, sources: &SourceResolver) -> Self {
        let candidates = sources.locator.locate_page(path);
        let preceding_line_count = match candidates.first() {
            None => Some(0),
            Some(file) => {
                files::read_text(file, files::MAX_DATA_BYTES).ok().and_then(|text| count_preceding_lines(script, &text))
            }
        };
        // The server transformed the file without a source map, so the line numbers are unreliable.
        let Some(line_offset) = preceding_line_count else { return Self::default() };
        let lines = (line_offset + 1..).zip(iter_line_offsets(script)).filter(|(_, (_, text))| is_code(text));
        let count_indent = |text: &str| text.chars().take_while(|c| c.is_whitespace()).count();
        let counters = lines.map(|(line, (start, text))| LineCounter {
            offset: start + count_indent(text),
            file_index: 0,
            line,
            count: 0,
        });
        Self { files: vec![sources.resolve_name(candidates.first(), path)], counters: counters.collect() }
    }

    /// Adds one coverage sample. A line gets the count of the innermost of `ranges` that contains its start.
    pub(crate) fn add_sample(&mut self, ranges: &[(Range<usize>, u64)]) {
        let mut counts = vec![0; self.counters.len()];
        let find_index = |offset: usize| self.counters.partition_point(|counter| counter.offset < offset);
        for (range, count) in ranges {
            counts
                .get_mut(find_index(range.start)..find_index(range.end))
                .into_iter()
                .for_each(|range_counts| range_counts.fill(*count));
        }
        self.counters.iter_mut().zip(counts).for_each(|(counter, count)| counter.count += count);
    }

    pub(crate) fn add_to(&self, lcov: &mut Lcov) {
        for counters in self.counters.chunk_by(|a, b| a.file_index == b.file_index) {
            if let Some(file) = &self.files[counters[0].file_index] {
                lcov.add_counts(file, counters.iter().map(|counter| (counter.line, counter.count)));
            }
        }
    }
}

fn iter_line_offsets(script: &str) -> impl Iterator<Item = (usize, &str)> {
    script.split('\n').scan(0, |next_offset, line| {
        let start = *next_offset;
        *next_offset += line.encode_utf16().count() + 1;
        Some((start, line))
    })
}

/// Whether `line` contains code. Comments and closing brackets would inflate the coverage totals.
fn is_code(line: &str) -> bool {
    let line = line.trim();
    let is_comment = ["//", "/*", "* "].iter().any(|prefix| line.starts_with(prefix)) && !line.contains("*/ ");
    !is_comment && line.contains(|c: char| c.is_alphanumeric())
}

/// Returns the number of lines in `file_text` before `script`, or `None` if it does not contain `script`.
fn count_preceding_lines(script: &str, file_text: &str) -> Option<u32> {
    let [script, file_text] = [script, file_text].map(|text| text.replace("\r\n", "\n"));
    let start = if script == file_text { 0 } else { file_text.find(&format!(">{script}</"))? };
    Some(file_text[..start].matches('\n').count() as u32)
}
