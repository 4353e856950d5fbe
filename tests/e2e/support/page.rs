//! Helpers that drive a real browser page through the library.

use std::time::Duration;

use serde_json::Value;

use super::{WAIT_TIMEOUT, get_repository_path};
use retake::{
    browser::{Page, PageSetup},
    model::{Breakpoint, Size, Variant},
};

pub fn create_variant(width: u32, height: u32) -> Variant {
    Variant::new(Breakpoint { name: "test".parse().unwrap(), size: Size { width, height } }, Default::default())
}

/// Creates the setup for an 800×600 page of the app at `base_url`, with `timeout` as the step timeout.
pub fn create_page_setup(base_url: &str, timeout: Duration) -> PageSetup {
    PageSetup {
        base_url: base_url.parse().unwrap(),
        variant: create_variant(800, 600),
        capture_mode: Default::default(),
        frozen_time: jiff::Timestamp::now(),
        default_timeout: timeout,
        navigation_timeout: WAIT_TIMEOUT,
        storage: Default::default(),
        upload_root: get_repository_path(""),
    }
}

/// Evaluates `expression` in the page's main world and returns its value.
pub async fn evaluate_expression(page: &Page, expression: &str) -> Value {
    page.evaluate_expression(expression).await.unwrap_or_else(|error| panic!("{expression}: {error}"))
}
