//! Sends progress notifications to the client during a long tool call.

use std::{sync::Arc, time::Duration};

use rmcp::{RoleServer, model::ProgressNotificationParam, service::RequestContext};
use tokio::sync::mpsc;

use crate::check::ProgressCallbacks;

/// Clients time out a call that sends no progress, and the project's tests may take minutes.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(5);

/// Runs `task`, and returns its result with the notices that it emitted.
pub(crate) async fn run_with_progress<T>(
    context: &RequestContext<RoleServer>,
    task: impl AsyncFnOnce(ProgressCallbacks) -> T,
) -> (T, Vec<String>) {
    let (sender, mut receiver) = mpsc::unbounded_channel();
    let create_callback = |is_notice: bool| {
        let sender = sender.clone();
        Arc::new(move |text: &str| drop(sender.send((text.to_owned(), is_notice))))
    };
    let mut notices = Vec::new();
    let send_notifications = async {
        let (mut notification_count, mut message) = (0.0, "checking".to_owned());
        loop {
            if let Some(token) = context.meta.get_progress_token() {
                notification_count += 1.0;
                // Errors are ignored, since the call is canceled if the client has disconnected.
                let _ = context
                    .peer
                    .notify_progress(ProgressNotificationParam::new(token, notification_count).with_message(&message))
                    .await;
            }
            if let Ok(Some((text, is_notice))) = tokio::time::timeout(HEARTBEAT_INTERVAL, receiver.recv()).await {
                notices.extend(is_notice.then(|| text.clone()));
                message = text;
            }
        }
    };
    let result = tokio::select! {
        result = task(ProgressCallbacks { on_step: create_callback(false), on_notice: create_callback(true) }) => result,
        never = send_notifications => never,
    };
    notices.extend(
        std::iter::from_fn(|| receiver.try_recv().ok()).filter_map(|(text, is_notice)| is_notice.then_some(text)),
    );
    (result, notices)
}
