//! Collects V8's execution counts for a page's scripts.

use std::{collections::HashMap, sync::Arc, time::Duration};

use chromiumoxide::cdp::{
    browser_protocol::page::AddScriptToEvaluateOnNewDocumentParams,
    js_protocol::{
        debugger::{self, GetScriptSourceParams, ResumeParams, SetBlackboxPatternsParams},
        profiler::{self, StartPreciseCoverageParams, TakePreciseCoverageParams, TakePreciseCoverageReturns},
    },
};
use tokio::sync::Mutex;

use crate::browser::{
    cdp::connection::{CommandBatch, Session},
    driver::{DriverFuture, PageError, ScriptCounts, bundle::ISOLATED_WORLD},
};

const PAUSE_SCRIPT: &str = include_str!("../../../../assets/page/standalone/coverage-pause.js");
/// Matches the URL of every script except `PAUSE_SCRIPT`, so that the page's own `debugger` statements are ignored.
const BLACKBOX_PATTERN: &str = "^(?!retake-coverage-pause$)";
const READ_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub(crate) struct CoverageCollector {
    session: Session,
    is_included: fn(&str) -> bool,
    data: Arc<Mutex<CoverageData>>,
}

#[derive(Default)]
struct CoverageData {
    counts: Vec<ScriptCounts>,
    /// Keyed by script ID and URL, since two renderer processes may assign the same ID.
    sources: HashMap<(String, String), Arc<str>>,
}

impl CoverageCollector {
    pub(crate) fn new(session: Session, is_included: fn(&str) -> bool) -> Self {
        Self { session, is_included, data: Arc::default() }
    }

    pub(crate) fn start_counting(&self) -> DriverFuture<'static, ()> {
        let set_blackbox =
            SetBlackboxPatternsParams { patterns: vec![BLACKBOX_PATTERN.into()], skip_anonymous: Some(true) };
        let add_pause_script = AddScriptToEvaluateOnNewDocumentParams {
            world_name: Some(ISOLATED_WORLD.into()),
            ..AddScriptToEvaluateOnNewDocumentParams::new(PAUSE_SCRIPT)
        };
        let start_precise_coverage =
            StartPreciseCoverageParams { call_count: Some(true), detailed: Some(true), ..Default::default() };
        CommandBatch::from_iter([
            self.session.send_for_status(debugger::EnableParams::default()),
            self.session.send_for_status(set_blackbox),
            self.session.send_for_status(add_pause_script),
            self.session.send_for_status(profiler::EnableParams {}),
            self.session.send_for_status(start_precise_coverage),
        ])
        .wait_for_all()
    }

    /// Removes and returns the counts that have been read.
    pub(crate) async fn take_counts(&self) -> Vec<ScriptCounts> {
        std::mem::take(&mut self.data.lock().await.counts)
    }

    /// Reads the counts of a page that paused before unloading, then resumes the page.
    pub(crate) fn read_and_resume(&self) {
        let collector = self.clone();
        tokio::spawn(async move {
            let _ = collector.read_counts().await;
            collector.session.post_command(ResumeParams::default());
        });
    }

    pub(crate) async fn read_counts(&self) -> Result<(), PageError> {
        let CoverageData { counts, sources } = &mut *self.data.lock().await;
        let response: TakePreciseCoverageReturns =
            self.session.send_with_timeout(TakePreciseCoverageParams {}, READ_TIMEOUT).await?;
        for script in response.result.into_iter().filter(|script| (self.is_included)(&script.url)) {
            let key = (script.script_id.as_ref().to_owned(), script.url);
            if !sources.contains_key(&key) {
                // The source is no longer available once the script's document is unloaded.
                let Ok(response) = self.session.send_command(GetScriptSourceParams::new(script.script_id)).await else {
                    continue;
                };
                sources.insert(key.clone(), response.script_source.into());
            }
            let ranges = script.functions.into_iter().flat_map(|function| function.ranges);
            let ranges =
                ranges.map(|range| (range.start_offset as usize..range.end_offset as usize, range.count as u64));
            counts.push(ScriptCounts { source: sources[&key].clone(), url: key.1, ranges: ranges.collect() });
        }
        Ok(())
    }
}
