//! Updates a tab's [`PageState`] from its events, and responds to the events that would otherwise block the page.

use std::sync::{
    Mutex, MutexGuard,
    atomic::{AtomicBool, Ordering},
};

use serde_json::from_str;
use tracing::debug;

use crate::{
    browser::{
        cdp::{
            connection::{EventListener, Session, events::*},
            domains::{
                coverage::CoverageCollector, input, intercept, network, popups, screencast::Screencast,
                stylesheets::StyleInspector,
            },
        },
        driver::{DocumentState, PageError, PageState, SharedPageState, World, bundle::ISOLATED_WORLD},
    },
    sys::thread::lock_mutex,
};

/// The maximum number of tabs that a story may open. Further tabs are closed immediately.
const MAX_POPUPS: usize = 8;

pub(crate) struct EventHandler {
    pub session: Session,
    /// Also the ID of the main frame.
    pub target_id: String,
    context_id: String,
    pub state: SharedPageState,
    /// Whether the pointer has been over the current document.
    pub has_pointer: AtomicBool,
    pub style_inspector: StyleInspector,
    resources: Mutex<TabResources>,
}

/// What a story has started in the tab. A tab that has any of it is not reused, so it is never reset.
#[derive(Default)]
pub(crate) struct TabResources {
    /// Whether the story changed something that a reset may not undo.
    pub is_dirty: bool,
    pub screencast: Screencast,
    pub coverage_collector: Option<CoverageCollector>,
    popup_count: usize,
}

impl EventListener for EventHandler {
    fn handle_event(&self, method: &str, params: &str) {
        let Some((domain, event_name)) = method.split_once('.') else { return };
        self.state.update_and_notify_if(|state| {
            let has_changed = match (domain, event_name) {
                ("Page", _) => self.handle_page_event(state, event_name, params),
                ("Runtime", _) => handle_runtime_event(state, event_name, params),
                ("Network", _) => network::handle_network_event(&mut state.story, event_name, params),
                ("Fetch", "requestPaused") => from_str(params)
                    .map(|event| intercept::handle_request_paused(&self.session, &mut state.story, event))
                    .map(|()| true),
                ("CSS", "styleSheetAdded") => {
                    from_str(params).map(|event| self.style_inspector.add_stylesheet(event)).map(|()| false)
                }
                ("Debugger", "paused") => {
                    self.lock_resources().coverage_collector.iter().for_each(CoverageCollector::read_and_resume);
                    Ok(false)
                }
                ("Inspector", "targetCrashed") => {
                    self.set_fatal_error(state, PageError::Crashed);
                    Ok(true)
                }
                _ => Ok(false),
            };
            has_changed.unwrap_or(false)
        });
    }

    fn handle_browser_event(&self, method: &str, params: &str) {
        match method {
            "Target.targetCreated" if let Ok(event) = from_str(params) => self.handle_target_created(event),
            "Target.attachedToTarget" if let Ok(event) = from_str(params) => self.handle_target_attached(event),
            "Target.detachedFromTarget"
                if from_str(params)
                    .is_ok_and(|event: TargetDetached| Some(&*event.session_id) == self.session.id()) =>
            {
                self.state.update(|state| self.set_fatal_error(state, PageError::Closed));
            }
            _ => {}
        }
    }

    fn handle_disconnect(&self) {
        self.state.update(|state| state.fatal_error = Some(PageError::BrowserDisconnected));
    }
}

impl EventHandler {
    pub(crate) fn new(session: Session, target_id: String, context_id: String) -> Self {
        Self {
            style_inspector: StyleInspector::new(session.clone()),
            session,
            target_id,
            context_id,
            state: SharedPageState::default(),
            has_pointer: AtomicBool::default(),
            resources: Mutex::default(),
        }
    }

    /// The page state must not be accessed while the guard is held, since events lock the two in the other order.
    pub(crate) fn lock_resources(&self) -> MutexGuard<'_, TabResources> {
        lock_mutex(&self.resources)
    }

    fn set_fatal_error(&self, state: &mut PageState, error: PageError) {
        debug!(%error, "the tab is no longer usable");
        self.session.close_session(&error);
        state.fatal_error = Some(error);
    }

    /// Like the handlers of the other domains, returns whether the event changed state that can be waited for.
    fn handle_page_event(&self, state: &mut PageState, event_name: &str, params: &str) -> serde_json::Result<bool> {
        match event_name {
            "frameNavigated" => self.handle_frame_navigated(state, from_str::<FrameNavigated>(params)?.frame),
            "frameDetached" => {
                let FrameEvent { frame_id, .. } = from_str(params)?;
                state.story.detach_frame(&frame_id);
            }
            "screencastFrame" => self.lock_resources().screencast.add_frame(&self.session, from_str(params)?),
            "javascriptDialogOpening" => popups::dismiss_dialog(&self.session, params),
            "lifecycleEvent" | "frameRequestedNavigation" | "navigatedWithinDocument" | "frameStoppedLoading" => {
                let event: FrameEvent = from_str(params)?;
                if event.frame_id == self.target_id {
                    handle_main_frame_event(state, event_name, event);
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn handle_frame_navigated(&self, state: &mut PageState, frame: FrameInfo) {
        let is_main_frame = frame.id == self.target_id;
        let document = DocumentState {
            navigation_id: frame.loader_id,
            url: frame.url + &frame.url_fragment,
            unreachable_url: frame.unreachable_url,
            ..DocumentState::default()
        };
        state.commit_navigation(&frame.id, is_main_frame, document);
        // Chromium would hover the element that is now under the pointer, but only in some runs.
        if is_main_frame && self.has_pointer.swap(false, Ordering::Relaxed) {
            input::move_pointer_off_page(&self.session);
        }
    }

    fn is_sibling_target(&self, target: &TargetInfo) -> bool {
        target.browser_context_id.as_ref() == Some(&self.context_id) && target.target_id != self.target_id
    }

    /// New tabs, shared workers and service workers all outlive the document that created them.
    fn handle_target_created(&self, TargetCreated { target_info: target }: TargetCreated) {
        self.lock_resources().is_dirty |= self.is_sibling_target(&target) && target.kind != "worker";
    }

    fn handle_target_attached(&self, TargetAttached { session_id, target_info: target, .. }: TargetAttached) {
        if self.is_sibling_target(&target) && target.opener_id.is_some() {
            let mut resources = self.lock_resources();
            resources.popup_count += 1;
            if resources.popup_count > MAX_POPUPS {
                popups::close_popup(self.session.with_id(&session_id), target.target_id);
            }
        }
    }
}

fn handle_main_frame_event(state: &mut PageState, event_name: &str, event: FrameEvent) {
    match event_name {
        "lifecycleEvent" if event.loader_id == state.document.navigation_id => {
            state.document.is_parsed |= event.name == "DOMContentLoaded";
            state.document.is_loaded |= event.name == "load";
        }
        "frameRequestedNavigation" => state.is_navigating |= event.disposition == "currentTab",
        "navigatedWithinDocument" => {
            state.document.url = event.url;
            state.is_navigating = false;
        }
        // A download, a response with no content and `window.stop()` also end with this event.
        "frameStoppedLoading" => {
            (state.is_navigating, state.document.is_parsed, state.document.is_loaded) = (false, true, true)
        }
        _ => {}
    }
}

fn handle_runtime_event(state: &mut PageState, event_name: &str, params: &str) -> serde_json::Result<bool> {
    match event_name {
        "executionContextCreated" => {
            let ContextCreated { context } = from_str(params)?;
            let world = if context.aux_data.is_default { World::Main } else { World::Isolated };
            if world == World::Main || context.name == ISOLATED_WORLD {
                state.realms.insert((context.aux_data.frame_id, world), context.unique_id);
            }
        }
        "executionContextDestroyed" => {
            let ContextDestroyed { execution_context_unique_id: destroyed_id } = from_str(params)?;
            state.realms.retain(|_, id| *id != destroyed_id);
        }
        "executionContextsCleared" => state.realms.clear(),
        "consoleAPICalled" => {
            let ConsoleCalled { level, args } = from_str(params)?;
            let arg_texts: Vec<_> = args.into_iter().map(RemoteObject::into_text).collect();
            state.story.log.add_console_line(level, arg_texts.join(" "), false);
            return Ok(false);
        }
        "exceptionThrown" => {
            let text = from_str::<ExceptionThrown>(params)?.exception_details.into_text();
            state.story.log.add_console_line("error".into(), text, true);
            return Ok(false);
        }
        _ => return Ok(false),
    }
    Ok(true)
}
