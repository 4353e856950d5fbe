//! The steps that set a form field's value.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{actionability::create_poller, keyboard::press_keys};
use crate::{
    browser::{
        driver::{InputEvent, PageError},
        page::Page,
    },
    model::DriverRoute,
    suite::Hint,
    sys::fs::files,
};

/// The maximum total size of the files in one `upload` step.
const MAX_UPLOAD_BYTES: u64 = 50 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FillPreparation {
    /// Whether the old value is selected, so that typing replaces it. Otherwise the script has set the new value.
    is_selected: bool,
    is_password: bool,
}

pub(crate) async fn fill_field(page: &Page, hint: &Hint, value: &str) -> Result<(), PageError> {
    let FillPreparation { is_selected, is_password } = create_poller(page, hint)
        .poll_until_actionable(|timeout_ms| page.call_script("startFill", json!([hint, value, timeout_ms])))
        .await?;
    page.record_input(|record| record.is_password = is_password);
    if !is_selected {
        return finish_script_input(page).await;
    }
    if value.is_empty() {
        return press_keys(page, "Delete").await;
    }
    page.dispatch_input(&[InputEvent::InsertText(value)]).await?;
    page.wait_for_triggered_navigation().await
}

pub(crate) async fn select_option(page: &Page, hint: &Hint, value: &str) -> Result<(), PageError> {
    let () = create_poller(page, hint)
        .poll_until_actionable(|timeout_ms| page.call_script("selectOption", json!([hint, value, timeout_ms])))
        .await?;
    finish_script_input(page).await
}

/// Sends the files' contents, since a remote browser cannot read local paths.
pub(crate) async fn upload_files(page: &Page, hint: &Hint, paths: &[String]) -> Result<(), PageError> {
    let files = read_uploads(page, paths)?;
    let () = create_poller(page, hint)
        .poll_until_actionable(|timeout_ms| page.call_script("setInputFiles", json!([hint, files, timeout_ms])))
        .await?;
    finish_script_input(page).await
}

fn read_uploads(page: &Page, paths: &[String]) -> Result<Vec<Value>, PageError> {
    let mut total_bytes = 0;
    let read_upload = |path: &String| {
        let path = page.setup().upload_root.join(path);
        let bytes = files::read_bytes(&path, MAX_UPLOAD_BYTES).map_err(|error| PageError::Other(error.to_string()))?;
        total_bytes += bytes.len() as u64;
        if total_bytes > MAX_UPLOAD_BYTES {
            return Err(PageError::Other(format!(
                "one step may upload at most {} MiB in total",
                MAX_UPLOAD_BYTES >> 20
            )));
        }
        Ok(json!({
            "name": path.file_name().unwrap_or_default().to_string_lossy(),
            "type": mime_guess::from_path(&path).first_raw().unwrap_or_default(),
            "base64": BASE64_STANDARD.encode(bytes),
        }))
    };
    paths.iter().map(read_upload).collect()
}

async fn finish_script_input(page: &Page) -> Result<(), PageError> {
    page.record_input(|record| record.route = Some(DriverRoute::PageScript));
    page.wait_for_triggered_navigation().await
}
