//! Handles the tabs that a page opens. They share its renderer process, so a popup that stays paused or has an open
//! dialog would block the page.

use std::sync::Arc;

use chromiumoxide::cdp::{
    browser_protocol::{
        page::{self, HandleJavaScriptDialogParams},
        target::{CloseTargetParams, DetachFromTargetParams, FilterEntry, SetAutoAttachParams, TargetFilter},
    },
    js_protocol::runtime::RunIfWaitingForDebuggerParams,
};
use serde_json::from_str;

use crate::browser::{
    cdp::connection::{
        EventListener, Session,
        events::{DialogOpening, TargetAttached, TargetDetached},
    },
    driver::PageError,
};

/// Makes the browser pause each new tab until a listener for its dialogs is attached.
pub(crate) fn enable_auto_attach(browser: &Session) {
    browser.set_listener(Arc::new(NewTabListener(browser.clone())));
    let page_filter = TargetFilter::new(vec![FilterEntry { r#type: Some("page".into()), exclude: None }]);
    browser.post_command(SetAutoAttachParams {
        flatten: Some(true),
        filter: Some(page_filter),
        ..SetAutoAttachParams::new(true, true)
    });
}

/// Handles a `Page.javascriptDialogOpening` event.
pub(crate) fn dismiss_dialog(session: &Session, params: &str) {
    // Dismissing a `beforeunload` dialog would cancel the navigation.
    let should_accept = from_str(params).is_ok_and(|dialog: DialogOpening| dialog.kind == "beforeunload");
    session.post_command(HandleJavaScriptDialogParams::new(should_accept));
}

/// Resumes a new tab and then closes it. Closing it while paused can leave its opener paused permanently.
pub(crate) fn close_popup(tab: Session, target_id: String) {
    tokio::spawn(async move {
        // The tab may have closed itself.
        let _ = tab.send_command(RunIfWaitingForDebuggerParams {}).await;
        tab.browser_session().post_command(CloseTargetParams::new(target_id));
    });
}

struct NewTabListener(Session);

impl EventListener for NewTabListener {
    fn handle_browser_event(&self, method: &str, params: &str) {
        if method == "Target.attachedToTarget"
            && let Ok(TargetAttached { session_id, target_info, waiting_for_debugger: true }) = from_str(params)
        {
            let tab = self.0.with_id(&session_id);
            let is_popup = target_info.opener_id.is_some();
            if is_popup {
                tab.set_listener(Arc::new(PopupListener(tab.clone())));
                tab.post_command(page::EnableParams::default());
            }
            tab.post_command(RunIfWaitingForDebuggerParams {});
            if !is_popup {
                self.0.post_command(DetachFromTargetParams { session_id: Some(session_id.into()) });
            }
        } else if method == "Target.detachedFromTarget"
            && let Ok(TargetDetached { session_id }) = from_str(params)
        {
            self.0.with_id(&session_id).close_session(&PageError::Closed);
        }
    }
}

struct PopupListener(Session);

impl EventListener for PopupListener {
    fn handle_event(&self, method: &str, params: &str) {
        if method == "Page.javascriptDialogOpening" {
            dismiss_dialog(&self.0, params);
        }
    }
}
