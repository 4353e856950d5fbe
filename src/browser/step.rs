//! Executes one step of a story on a page.

use std::time::Duration;

use super::{driver::PageError, input, page::Page, storybook::wait_for_storybook};
use crate::suite::Step;

/// Executes `step`, whose parameters must already be substituted.
pub async fn execute_step(page: &Page, step: &Step) -> Result<(), PageError> {
    page.begin_step();
    match step {
        Step::Navigate { path, wait_until } => page.navigate_to(path, *wait_until).await,
        Step::Intercept { pattern, method, respond } => page.add_mock(pattern, method.as_deref(), respond).await,
        Step::Storybook => wait_for_storybook(page).await,
        Step::Wait { ms } => page.wait_for_duration(Duration::from_millis(*ms)).await,
        Step::Click { hint } => input::click_element(page, hint).await,
        Step::Hover { hint } => input::hover_element(page, hint).await,
        Step::Drag { hint, to } => input::drag_element(page, hint, to).await,
        Step::Scroll { direction, amount } => input::scroll_wheel(page, *direction, *amount).await,
        Step::Type { value } => input::press_keys(page, value).await,
        Step::Input { hint, value } => input::fill_field(page, hint, value).await,
        Step::Select { hint, value } => input::select_option(page, hint, value).await,
        Step::Upload { hint, files } => input::upload_files(page, hint, files).await,
        Step::WaitFor { hint } => {
            input::wait_for_visible(page, std::slice::from_ref(hint), page.setup().default_timeout).await
        }
        Step::Read { hint } => input::ensure_exists(page, hint).await,
    }
}
