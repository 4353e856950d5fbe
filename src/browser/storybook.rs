//! Waits for a Storybook story to render and finish its play function.

use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;

use super::{capture::Settler, driver::PageError, page::Page};
use crate::diagnostics::sanitize_text;

/// The longest wait inside the page, which a reload restarts.
const WAIT_SLICE_MS: u64 = 500;
/// The error of a failed query includes the entire document.
const MAX_MESSAGE_CHARS: usize = 1000;

#[derive(Deserialize)]
#[serde(tag = "state", rename_all = "lowercase")]
enum StorybookStatus {
    Starting,
    Rendering,
    Playing,
    Done,
    Failed { message: String },
}

pub(crate) async fn wait_for_storybook(page: &Page) -> Result<(), PageError> {
    wait_for_play_function(page).await?;
    // A component may throw after its data loads, and Storybook's error page must not become a baseline.
    let mut settler = Settler::new(page);
    settler.settle_page().await?;
    settler.unfreeze_page(None).await?;
    wait_for_play_function(page).await
}

/// The story's code loads after the page, so the timeout is `navigation_timeout` plus `default_timeout`.
async fn wait_for_play_function(page: &Page) -> Result<(), PageError> {
    let timeout = page.setup().navigation_timeout + page.setup().default_timeout;
    let (deadline, args) = (Instant::now() + timeout, json!([WAIT_SLICE_MS]));
    loop {
        let reason = match page.call_main_world("waitForStorybook", &args).await? {
            StorybookStatus::Done => return Ok(()),
            StorybookStatus::Failed { message } => {
                let message = sanitize_text(&console::strip_ansi_codes(&message));
                return Err(PageError::Other(message.trim().chars().take(MAX_MESSAGE_CHARS).collect()));
            }
            StorybookStatus::Starting => "Storybook's preview has not started",
            StorybookStatus::Rendering => "the story has not rendered",
            StorybookStatus::Playing => "the play function has not finished",
        };
        if Instant::now() >= deadline {
            return Err(PageError::Timeout(format!("timed out after {} ms: {reason}", timeout.as_millis())));
        }
    }
}
