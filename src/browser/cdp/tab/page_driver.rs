//! Implements [`PageDriver`] and its optional features for a tab.

use std::{sync::atomic::Ordering, time::Duration};

use chromiumoxide::cdp::{
    browser_protocol::{
        dom::{GetContentQuadsParams, GetContentQuadsReturns, Rect, ScrollIntoViewIfNeededParams},
        emulation::SetPageScaleFactorParams,
        page::{self, NavigateParams, NavigateReturns, StopLoadingParams},
    },
    js_protocol::runtime::{RemoteObjectId, TerminateExecutionParams},
};
use futures::future::BoxFuture;
use serde_json::{Value, json};

use super::{Tab, evaluate, lifecycle, storage};
use crate::{
    browser::{
        cdp::{
            connection::CommandBatch,
            domains::{cookies, coverage::CoverageCollector, input, intercept, network, screencast, screenshot},
        },
        driver::{
            CoverageDriver, DriverFuture, ElementHandle, InputEvent, KeyDefinition, PageDriver, PageError, PageSetup,
            Quad, ResponseBodyDriver, ScreencastDriver, ScreenshotClip, ScriptCounts, SharedPageState, StorageState,
            StyleSourceDriver, VideoFrame, World, await_page_response, call_function,
        },
    },
    suite::Point,
};

/// Small enough that no element moves out from under the pointer.
const REPAINT_SCALE_FACTOR: f64 = 1.0001;

impl PageDriver for Tab {
    fn state(&self) -> &SharedPageState {
        &self.event_handler.state
    }

    fn main_frame_id(&self) -> &str {
        &self.event_handler.target_id
    }

    fn navigate_to(&self, url: &str) -> DriverFuture<'_, Option<String>> {
        let (response, url) = (self.session().send_without_timeout(NavigateParams::new(url)), url.to_owned());
        Box::pin(async move {
            let NavigateReturns { is_download, error_text, loader_id, .. } = response.await?;
            if is_download == Some(true) {
                return Err(PageError::Other(format!("{url} is a download, not a page")));
            }
            match error_text {
                Some(text) => Err(PageError::Navigation { url, error: network::parse_network_error(text) }),
                None => Ok(loader_id.map(String::from)),
            }
        })
    }

    fn stop_loading(&self) {
        self.session().post_command(StopLoadingParams {});
    }

    fn terminate_script(&self) {
        self.session().post_command(TerminateExecutionParams {});
    }

    fn flush_events(&self) -> DriverFuture<'_, ()> {
        // Input and events use separate channels. The response to this command, even an error, follows the events.
        let response = self.session().send_for_status(page::EnableParams::default());
        Box::pin(async {
            match response.await {
                Err(PageError::Protocol { .. }) => Ok(()),
                result => result,
            }
        })
    }

    fn evaluate_script(&self, realm_id: &str, expression: &str) -> DriverFuture<'_, Value> {
        evaluate::evaluate_script(self.session(), realm_id, expression)
    }

    fn evaluate_handle(&self, realm_id: &str, expression: &str) -> DriverFuture<'_, Option<ElementHandle>> {
        evaluate::evaluate_handle(self.session(), realm_id, expression)
    }

    fn scroll_into_view(&self, element: &ElementHandle, offset: Option<Point>) -> DriverFuture<'_, Vec<Quad>> {
        let object_id = Some(RemoteObjectId::new(&element.0));
        let rect = offset.map(|Point { x, y }| Rect::new(x, y, 0.0, 0.0));
        let scroll_command = ScrollIntoViewIfNeededParams { object_id: object_id.clone(), rect, ..Default::default() };
        let scroll_response = self.session().send_for_status(scroll_command);
        let quads_response =
            self.session().send_without_timeout(GetContentQuadsParams { object_id, ..Default::default() });
        Box::pin(async {
            let ((), GetContentQuadsReturns { quads }) = tokio::try_join!(scroll_response, quads_response)?;
            Ok(quads.iter().map(|quad| quad.inner().clone()).collect())
        })
    }

    fn keyboard_layout(&self) -> &'static [KeyDefinition] {
        input::get_keyboard_layout()
    }

    fn dispatch_input(&self, events: &[InputEvent]) -> DriverFuture<'_, ()> {
        if events.iter().any(InputEvent::is_pointer_event) {
            self.event_handler.has_pointer.store(true, Ordering::Relaxed);
        }
        let responses = events.iter().map(|event| input::dispatch_event(self.session(), *event, self.is_macos));
        responses.collect::<CommandBatch>().wait_for_all()
    }

    fn renders_full_page(&self) -> bool {
        self.renders_full_page
    }

    fn take_screenshot(&self, clip: Option<ScreenshotClip>) -> DriverFuture<'_, Vec<u8>> {
        screenshot::take_png_screenshot(self.session(), clip)
    }

    /// Blends with different rounding persist until a repaint, and `will-change` layers keep an earlier scale until the
    /// page scale changes.
    fn force_repaint(&self, timeout: Duration) -> DriverFuture<'_, ()> {
        let set_scale = move |scale: f64| {
            await_page_response(self, timeout, self.session().send_for_status(SetPageScaleFactorParams::new(scale)))
        };
        Box::pin(async move {
            set_scale(REPAINT_SCALE_FACTOR).await?;
            let repaint_result = call_function(self, World::Isolated, "repaintPage", &json!([]), timeout).await;
            set_scale(1.0).await.and(repaint_result)
        })
    }

    fn enable_interception(&self, should_bypass_caches: bool) -> DriverFuture<'_, ()> {
        intercept::enable_interception(self.session(), should_bypass_caches)
    }

    fn get_cookies(&self, urls: Vec<String>) -> DriverFuture<'_, Vec<(String, String)>> {
        cookies::get_cookies_for_urls(self.session(), urls)
    }

    fn read_storage_state(&self, timeout: Duration) -> DriverFuture<'_, StorageState> {
        Box::pin(storage::read_storage_state(self, timeout))
    }

    fn coverage(&self) -> Option<&dyn CoverageDriver> {
        Some(self)
    }

    fn screencast(&self) -> Option<&dyn ScreencastDriver> {
        Some(self)
    }

    fn style_sources(&self) -> Option<&dyn StyleSourceDriver> {
        Some(&self.event_handler.style_inspector)
    }

    fn response_bodies(&self) -> Option<&dyn ResponseBodyDriver> {
        Some(self.session())
    }

    fn release(self: Box<Self>, setup: &PageSetup) -> BoxFuture<'_, ()> {
        Box::pin(lifecycle::release_tab(*self, setup))
    }
}

impl CoverageDriver for Tab {
    fn start_coverage(&self, is_included: fn(&str) -> bool) -> DriverFuture<'_, ()> {
        let mut resources = self.event_handler.lock_resources();
        resources.is_dirty = true;
        resources
            .coverage_collector
            .insert(CoverageCollector::new(self.session().clone(), is_included))
            .start_counting()
    }

    fn take_coverage(&self) -> BoxFuture<'_, Vec<ScriptCounts>> {
        let collector = self.event_handler.lock_resources().coverage_collector.clone();
        let is_unresponsive = self.state().read(|state| state.story.is_unresponsive);
        Box::pin(async move {
            let Some(collector) = collector else { return Vec::new() };
            if !is_unresponsive {
                let _ = collector.read_counts().await;
            }
            collector.take_counts().await
        })
    }
}

impl ScreencastDriver for Tab {
    fn start_screencast(&self) -> DriverFuture<'_, ()> {
        self.event_handler.lock_resources().is_dirty = true;
        screencast::start_screencast(self.session())
    }

    fn take_frames(&self) -> Vec<VideoFrame> {
        self.event_handler.lock_resources().screencast.take_frames()
    }

    fn take_frame_screenshot(&self) -> DriverFuture<'_, Vec<u8>> {
        screencast::take_frame_screenshot(self.session())
    }
}
