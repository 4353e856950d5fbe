//! Computes which flows in the flow inventory the stories cover.

use std::collections::HashSet;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::Suite;
use crate::{
    config::Config,
    model::CoverageMetric,
    sys::fs::files::{self, FileError},
};

pub(crate) fn compute_flow_coverage(suite: &Suite, config: &Config) -> Result<CoverageMetric, FileError> {
    let inventory =
        config.flow_inventory.as_ref().map(|path| files::read_text(path, files::MAX_SOURCE_BYTES)).transpose()?;
    let story_flows: HashSet<_> =
        suite.stories.values().filter_map(|story| story.flow.as_deref()).map(normalize_flow).collect();
    let flows = parse_first_column(&inventory.unwrap_or_default()).into_iter().map(|cell| {
        let is_covered =
            story_flows.contains(&normalize_flow(&cell.text)) || story_flows.contains(&normalize_flow(&cell.source));
        (cell.text, is_covered)
    });
    Ok(CoverageMetric::from_items(flows))
}

fn normalize_flow(flow: &str) -> String {
    flow.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// A table cell. A story's `flow` may match either its rendered `text` or its Markdown `source`.
struct TableCell {
    text: String,
    source: String,
}

/// Parses the first column of the first table in `markdown`, excluding the header row.
fn parse_first_column(markdown: &str) -> Vec<TableCell> {
    let mut events = Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter();
    let mut cells = Vec::new();
    while let Some((event, _)) = events.next() {
        match event {
            Event::End(TagEnd::Table) => break,
            Event::Start(Tag::TableRow) => {
                let source = events.next().map(|(_, range)| markdown[range].to_owned()).unwrap_or_default();
                let cell_events =
                    events.by_ref().map(|(event, _)| event).take_while(|event| *event != Event::End(TagEnd::TableCell));
                let text: String = cell_events
                    .filter_map(|event| match event {
                        Event::Text(text) | Event::Code(text) => Some(text.into_string()),
                        _ => None,
                    })
                    .collect();
                if !text.trim().is_empty() {
                    cells.push(TableCell { text: text.trim().to_owned(), source });
                }
            }
            _ => {}
        }
    }
    cells
}
