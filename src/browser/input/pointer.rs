//! The steps that use the mouse.

use serde::Serialize;
use serde_json::json;

use super::actionability::{ActionabilityResult, create_poller};
use crate::{
    browser::{
        driver::{
            InputEvent::{PointerDown, PointerMove, PointerUp, Wheel},
            PageError, Quad,
        },
        page::Page,
    },
    suite::{Direction, Hint, Point},
};

/// The distance that the pointer moves to start a drag. Browsers and libraries ignore a shorter move.
const DRAG_START_PX: f64 = 12.0;
/// Sortable lists and sliders track intermediate moves, and miss a single jump.
const DRAG_MOVE_COUNT: u32 = 5;
/// The pointer stays over the drop target for this many paints, as a user's would. The move that enters a
/// target fires no `dragover`, and libraries poll the pointer position only about every 50 ms.
const DRAG_HOVER_PAINT_COUNT: u32 = 4;

/// The action that the pointer performs on an element, which determines the actionability checks.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum PointerAction {
    Click,
    /// A hover, or the start of a drag.
    Move,
    Drop,
}

pub(crate) async fn click_element(page: &Page, hint: &Hint) -> Result<(), PageError> {
    create_poller(page, hint).poll_until_actionable(|timeout_ms| try_click(page, hint, timeout_ms)).await
}

async fn try_click(page: &Page, hint: &Hint, timeout_ms: u64) -> Result<ActionabilityResult<()>, PageError> {
    let point = match find_target_point(page, hint, PointerAction::Click, timeout_ms).await? {
        Ok(point) => point,
        Err(failure) => return Ok(Err(failure)),
    };
    page.dispatch_input(&[PointerMove { point, is_pressed: false }, PointerDown(point), PointerUp(point)]).await?;
    page.wait_for_triggered_navigation().await?;
    page.call_script("endClickGuard", json!([])).await
}

pub(crate) async fn hover_element(page: &Page, hint: &Hint) -> Result<(), PageError> {
    move_pointer(page, wait_for_target_point(page, hint, PointerAction::Move).await?, false).await
}

pub(crate) async fn drag_element(page: &Page, source: &Hint, target: &Hint) -> Result<(), PageError> {
    let start = wait_for_target_point(page, source, PointerAction::Move).await?;
    page.dispatch_input(&[PointerMove { point: start, is_pressed: false }, PointerDown(start)]).await?;
    let drag_result = drag_to_target(page, start, target).await;
    // The button must be released even if the drop target was not found.
    let release_result = page.dispatch_input(&[PointerUp(page.pointer_position())]).await;
    drag_result.and(release_result)?;
    page.wait_for_triggered_navigation().await
}

/// Starts the drag before locating the drop target, since many targets appear only during a drag.
async fn drag_to_target(page: &Page, start: Point, target: &Hint) -> Result<(), PageError> {
    let direction_to_center = if start.x < f64::from(page.setup().viewport().width) / 2.0 { 1.0 } else { -1.0 };
    let drag_start = Point { x: start.x + direction_to_center * DRAG_START_PX, ..start };
    move_pointer(page, drag_start, true).await?;
    let end = wait_for_target_point(page, target, PointerAction::Drop).await?;
    for move_number in 1..=DRAG_MOVE_COUNT {
        let fraction = f64::from(move_number) / f64::from(DRAG_MOVE_COUNT);
        let interpolate = |from: f64, to: f64| from + (to - from) * fraction;
        move_pointer(page, Point { x: interpolate(drag_start.x, end.x), y: interpolate(drag_start.y, end.y) }, true)
            .await?;
    }
    for _ in 0..DRAG_HOVER_PAINT_COUNT {
        wait_for_paint(page).await?;
        move_pointer(page, end, true).await?;
    }
    Ok(())
}

pub(crate) async fn scroll_wheel(page: &Page, direction: Direction, amount: f64) -> Result<(), PageError> {
    let delta_y = if direction == Direction::Up { -amount } else { amount };
    // The wheel scrolls the last rendered frame, and the page receives the event in a later frame.
    wait_for_paint(page).await?;
    page.dispatch_input(&[Wheel { point: page.pointer_position(), delta_y }]).await?;
    wait_for_paint(page).await
}

async fn wait_for_paint(page: &Page) -> Result<(), PageError> {
    page.call_script("waitForPaint", json!([])).await
}

async fn wait_for_target_point(page: &Page, hint: &Hint, action: PointerAction) -> Result<Point, PageError> {
    create_poller(page, hint)
        .poll_until_actionable(|timeout_ms| find_target_point(page, hint, action, timeout_ms))
        .await
}

/// Waits until the element is actionable, scrolls it into view, and returns a point at which the pointer hits it.
async fn find_target_point(
    page: &Page,
    hint: &Hint,
    action: PointerAction,
    timeout_ms: u64,
) -> Result<ActionabilityResult<Point>, PageError> {
    if !hint.has_element_key() {
        return page.call_script("checkViewportPoint", json!([hint.point])).await;
    }
    if let Err(failure) =
        page.call_script::<ActionabilityResult<()>>("waitUntilStable", json!([hint, action, timeout_ms])).await?
    {
        return Ok(Err(failure));
    }
    let quads = match scroll_into_view(page, hint.point).await {
        // The element was just detached or lost its layout box, which the next call detects.
        Err(PageError::NotFound(_) | PageError::Protocol { .. }) => Vec::new(),
        quads => quads?,
    };
    page.call_script("findTargetPoint", json!([quads, hint.point, action, timeout_ms])).await
}

/// Returns the element's quads after scrolling. A script sees fewer quads, and on a page with smooth
/// scrolling it cannot scroll both instantly and only if needed.
async fn scroll_into_view(page: &Page, offset: Option<Point>) -> Result<Vec<Quad>, PageError> {
    let element = page.call_for_handle("getPointerTarget", json!([])).await?;
    page.await_response(page.driver().scroll_into_view(&element, offset)).await
}

async fn move_pointer(page: &Page, point: Point, is_pressed: bool) -> Result<(), PageError> {
    page.dispatch_input(&[PointerMove { point, is_pressed }]).await
}
