//! The terminal review UI. [`state`] turns events into effects, [`view`] renders the state, and
//! [`runtime`] connects both to the terminal, the watch session and the worker threads.

mod graphics;
pub(crate) mod inline;
mod input;
mod model;
mod runtime;
mod save_results;
mod state;
mod terminal;
#[cfg(test)]
mod tests;
mod view;
mod viewer;
mod workers;

use std::sync::Arc;

use jiff::Timestamp;
use miette::Result;

pub(crate) use self::{graphics::Protocol, save_results::SaveResult, view::Palette};
use self::{input::Keymap, model::Catalog, runtime::Runtime, state::ProjectState};
use crate::{
    artifacts::{ReportLayout, RunLock, remove_result_files},
    check::Monitor,
    config::Config,
    model::StoryName,
    report,
    review::{ReportSource, ReviewSource, Reviews},
    suite::Suite,
    sys::process::listen_for_shutdown,
    watch::{Session, SessionOptions},
};

/// User settings. Each one overrides the detected or default value.
#[derive(Debug, Clone, Default)]
pub(crate) struct Preferences {
    pub protocol: Option<Protocol>,
    pub palette: Option<Palette>,
    /// A built-in keymap's name, or a file's path.
    pub keymap: Option<String>,
}

/// The state in which the workstation exited.
pub(crate) struct ExitState {
    pub save_result: SaveResult,
    /// The exit code for the signal that terminated it, if any.
    pub signal_exit_code: Option<u8>,
}

/// Runs the stories, watches for file changes and records decisions until the user quits.
pub(crate) async fn run_live(
    config: Config,
    mut options: SessionOptions,
    preferences: &Preferences,
) -> Result<ExitState> {
    let (keymap, start_time) = (Keymap::load(preferences.keymap.as_deref())?, Timestamp::now());
    // Remove old results now, since a dev server can delay the first run. A run that holds the lock has removed them.
    if let Some(_lock) = RunLock::try_acquire(&config)? {
        remove_result_files(&ReportLayout::from_config(&config))?;
    }
    let monitor = Arc::new(Monitor::default());
    options.observers.push(monitor.clone());
    let (session, events) = Session::start(options);
    let mut runtime = Runtime::new(ProjectState::new(Arc::new(config)), keymap, preferences)?;
    runtime.start_contract_check(monitor);
    let (project, exit_result) = runtime.run(Some((&session, events))).await;
    let stop_session = async {
        // Dev servers can be slow to stop, so a second Ctrl-C skips the wait.
        if let Ok(second_interrupt) = listen_for_shutdown() {
            tokio::select! {
                () = session.stop() => {}
                _ = second_interrupt => {}
            }
        }
    };
    let (save_result, ()) = tokio::join!(save_results::save_session(&project, start_time), stop_session);
    Ok(ExitState { signal_exit_code: exit_result?, save_result: save_result? })
}

/// Records decisions on a finished report until the user quits.
pub(crate) async fn run_review(
    config: Config,
    suite: Suite,
    layout: ReportLayout,
    preferences: &Preferences,
) -> Result<ExitState> {
    let keymap = Keymap::load(preferences.keymap.as_deref())?;
    let source = ReportSource::open(&config, &suite, layout.clone(), report::write_report)?;
    let story_titles = source.run().stories.iter().map(|story| (story.name.clone(), story.title.clone()));
    let catalog = load_catalog(&source, story_titles)?;
    let project = ProjectState::from_catalog(Arc::new(config), Arc::new(suite), catalog, source.reviewer().clone());
    let (project, exit_result) = Runtime::new(project, keymap, preferences)?.run(None).await;
    let save_result = save_results::save_review(&project, &source, &layout).await;
    Ok(ExitState { signal_exit_code: exit_result?, save_result: save_result? })
}

/// Lists the items of `source`, with the reviews that are active in this checkout.
fn load_catalog(source: &dyn ReviewSource, story_titles: impl Iterator<Item = (StoryName, String)>) -> Result<Catalog> {
    let items = source.load_items()?;
    let mut reviews = Reviews::from_items(&items);
    reviews.refresh_from_store(source.reviewer())?;
    Ok(Catalog::from_review_items(items, reviews, story_titles))
}
