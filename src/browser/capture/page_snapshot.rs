//! Takes the page snapshot that is stored next to a baseline.

use serde_json::json;

use super::CaptureOptions;
use crate::{
    browser::{driver::PageError, page::Page},
    model::{CaptureMode, PageSnapshot},
};

/// Records the elements that a capture with `options` shows. The page is restored afterward.
pub async fn take_page_snapshot(page: &Page, options: &CaptureOptions) -> Result<PageSnapshot, PageError> {
    let args = json!([options.masks, options.element, options.mode == CaptureMode::FullPage]);
    let snapshot_json: String = page.call_script("takePageSnapshot", args).await?;
    serde_json::from_str(&snapshot_json)
        .map_err(|error| PageError::Other(format!("cannot read the page snapshot: {error}")))
}
