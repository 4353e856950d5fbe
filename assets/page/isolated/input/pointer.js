// Finds the point at which the pointer hits an element, and verifies that a click reaches that element.
//
// A pointer step calls `waitUntilStable`, has the browser scroll to and measure `getPointerTarget()`, calls
// `findTargetPoint`, and then dispatches its input.

/**
 * Returns the target point at the element's current position, or `undefined` if it is outside the viewport.
 * @typedef {() => Point | undefined} PointLocator
 */

/** @typedef {"click" | "move" | "drop"} PointerAction */

/** @type {Element | undefined} */
let pointerTarget;
/** @type {{controller: AbortController, failure?: {Err: ActionabilityFailure}} | undefined} */
let clickGuard;

/** Alignments that may scroll an element out from under a sticky header or footer. */
const SCROLL_ALIGNMENTS = /** @type {const} */ (["end", "center", "start"]);
/** How long to wait for an occluding element to disappear before the target is resolved and scrolled to again. */
const OCCLUSION_TIMEOUT_MS = 300;
const CLICK_EVENTS = ["pointerdown", "mousedown", "pointerup", "mouseup", "click"];

/**
 * Waits until the element is visible and has the same box in two consecutive frames.
 * @param {Hint} hint
 * @param {PointerAction} pointerAction For a click, the element must also be enabled.
 * @param {number} timeoutMs
 * @returns {Promise<ActionabilityResult<null>>}
 */
async function waitUntilStable(hint, pointerAction, timeoutMs) {
  const checks = pointerAction === "click" ? [checkVisible, checkEnabled] : [checkVisible];
  const result = await pollUntilOk(timeoutMs, () => checkElement(findElements(hint)[0], checks));
  if ("Err" in result) return result;
  const element = result.Ok;

  await waitForNextFrame();
  // An element with a pending animation would appear stable.
  if (
    getInclusiveAncestors(element, getLayoutParent).some((ancestor) =>
      ancestor.getAnimations().some(({ pending }) => pending),
    )
  ) {
    await waitForNextFrame();
  }
  const initialBox = JSON.stringify(getBoundingBox(element));
  await waitForNextFrame();
  const recheckResult = runCheck(() => checkElement(element, checks));
  if ("Err" in recheckResult) return recheckResult;
  if (JSON.stringify(getBoundingBox(element)) !== initialBox) return createFailure("unstable", element);
  pointerTarget = element;
  return { Ok: null };
}

function getPointerTarget() {
  return pointerTarget;
}

/** @param {Element} element */
function getBoundingBox(element) {
  return (getDisplay(element) === "contents" ? createContentsRange(element) : element).getBoundingClientRect();
}

/**
 * Locates the center of the first quad that intersects the viewport. An inline element can have several.
 * @param {Element} element
 * @param {number[][]} quads The corners of each quad, as alternating x and y coordinates.
 * @returns {PointLocator}
 */
function createCenterLocator(element, quads) {
  const measuredBox = getBoundingBox(element);
  return () => {
    const currentBox = getBoundingBox(element);
    for (const [x1, y1, x2, y2, x3, y3, x4, y4] of quads) {
      const xSpan = computeClampedSpan([x1, x2, x3, x4], currentBox.x - measuredBox.x, innerWidth);
      const ySpan = computeClampedSpan([y1, y2, y3, y4], currentBox.y - measuredBox.y, innerHeight);
      if (xSpan.length * ySpan.length > 0.99) return { x: xSpan.center, y: ySpan.center };
    }
    return undefined;
  };
}

/**
 * Returns the span of `coordinates` shifted by `offset` and clamped to the range from 0 to `max`.
 * @param {number[]} coordinates
 * @param {number} offset
 * @param {number} max
 */
function computeClampedSpan(coordinates, offset, max) {
  const start = Math.max(Math.min(...coordinates) + offset, 0);
  const end = Math.min(Math.max(...coordinates) + offset, max);
  return { length: Math.max(end - start, 0), center: (start + end) / 2 };
}

/**
 * Locates the point at `offset` from the top left corner of the padding box of `element`.
 * @param {Element} element
 * @param {Point} offset
 * @returns {PointLocator}
 */
function createOffsetLocator(element, offset) {
  const { borderLeftWidth, borderTopWidth } = getCachedStyle(element);
  return () => {
    const { left, top } = getBoundingBox(element);
    const point = { x: left + parseInt(borderLeftWidth) + offset.x, y: top + parseInt(borderTopWidth) + offset.y };
    return isInViewport(point) ? point : undefined;
  };
}

/** @param {Point} point */
function isInViewport({ x, y }) {
  return x >= 0 && y >= 0 && x < innerWidth && y < innerHeight;
}

/**
 * Returns a `covered` failure if another element would receive pointer events at `point`.
 * @param {Element} element
 * @param {Point} point
 */
function checkHitTarget(element, point) {
  // A hit anywhere in the enclosing button or link is accepted.
  const receiver = findClosestWidget(element, "a,button,[role=button],[role=link]");
  const hitElement = findElementAtPoint(point) ?? document.documentElement;
  const hitsReceiver =
    getInclusiveAncestors(hitElement, getLayoutParent).includes(receiver) ||
    isSlottedTextOf(hitElement, receiver, point);
  return hitsReceiver ? undefined : createFailure("covered", element, describeElement(hitElement));
}

/**
 * Hit testing reports slotted text as its shadow host, although its events pass through the slot.
 * @param {Element} host
 * @param {Element} receiver
 * @param {Point} point
 */
function isSlottedTextOf(host, receiver, { x, y }) {
  if (!host.shadowRoot) return false;
  return getChildNodes(host)
    .filter(isTextNode)
    .filter((text) => getInclusiveAncestors(text.assignedSlot, getLayoutParent).includes(receiver))
    .flatMap((text) => Array.from(createContentsRange(text).getClientRects()))
    .some((box) => x >= box.left && x <= box.right && y >= box.top && y <= box.bottom);
}

/**
 * @param {Element} element
 * @param {PointLocator} locatePoint
 * @returns {ActionabilityResult<Point>}
 */
function resolveTargetPoint(element, locatePoint) {
  const exactPoint = locatePoint();
  if (!exactPoint) return createFailure("outside_viewport", element);
  const point = { x: Math.trunc(exactPoint.x * 100) / 100, y: Math.trunc(exactPoint.y * 100) / 100 };
  return checkHitTarget(element, point) ?? { Ok: point };
}

/**
 * Tries each of `SCROLL_ALIGNMENTS`. If all fail, restores the scroll positions, so that they do not depend on how long
 * a temporary occluder, such as a fading backdrop, was present.
 * @param {Element} element
 * @param {PointLocator} locatePoint
 */
function resolvePointByScrolling(element, locatePoint) {
  const scrollPositions = getInclusiveAncestors(element, getLayoutParent).map((container) => ({
    container,
    left: container.scrollLeft,
    top: container.scrollTop,
  }));
  for (const alignment of SCROLL_ALIGNMENTS) {
    element.scrollIntoView({ block: alignment, inline: alignment, behavior: "instant" });
    const result = resolveTargetPoint(element, locatePoint);
    if ("Ok" in result) return result;
  }
  for (const { container, left, top } of scrollPositions) container.scrollTo({ left, top, behavior: "instant" });
  return undefined;
}

/**
 * Returns the point at which the pointer hits `pointerTarget`.
 * @param {number[][]} quads
 * @param {Point | null} offset
 * @param {PointerAction} pointerAction For a click, starts a guard that lasts until `endClickGuard`.
 * @param {number} timeoutMs
 * @returns {Promise<ActionabilityResult<Point>>}
 */
async function findTargetPoint(quads, offset, pointerAction, timeoutMs) {
  const element = pointerTarget;
  if (!element?.isConnected) return createFailure("not_found");
  const locatePoint = offset ? createOffsetLocator(element, offset) : createCenterLocator(element, quads);
  const directResult = resolveTargetPoint(element, locatePoint);
  const result = "Ok" in directResult ? directResult : (resolvePointByScrolling(element, locatePoint) ?? directResult);
  if ("Err" in result) {
    // During a drag, libraries overlay the dragged item on the page, or disable pointer events on targets.
    const dropPoint = pointerAction === "drop" && locatePoint();
    if (dropPoint) return { Ok: dropPoint };
    /** @type {() => ActionabilityResult<unknown>} */
    const checkReachableOrDetached = () =>
      element.isConnected ? resolveTargetPoint(element, locatePoint) : { Ok: null };
    await pollUntilOk(Math.min(timeoutMs, OCCLUSION_TIMEOUT_MS), checkReachableOrDetached);
  } else if (pointerAction === "click") {
    startClickGuard(element);
  }
  return result;
}

/**
 * Accepts any `point` inside the viewport, without a hit test.
 * @param {Point} point
 * @returns {Promise<ActionabilityResult<Point>>}
 */
async function checkViewportPoint(point) {
  await waitForPaint();
  return isInViewport(point) ? { Ok: point } : createFailure("outside_viewport");
}

/**
 * The layout may shift between `findTargetPoint` and the press. If the click then starts on another element, its events
 * are blocked.
 * @param {Element} element
 */
function startClickGuard(element) {
  endClickGuard();
  /** @type {NonNullable<typeof clickGuard>} */
  const guard = (clickGuard = { controller: new AbortController() });
  let isChecked = false;
  /** @param {Event} event */
  const handleEvent = (event) => {
    if (!event.isTrusted || !(event instanceof MouseEvent)) return;
    if (!isChecked) guard.failure = checkHitTarget(element, { x: event.clientX, y: event.clientY });
    isChecked = true;
    if (!guard.failure) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  for (const type of CLICK_EVENTS)
    addEventListener(type, handleEvent, { capture: true, signal: guard.controller.signal });
}

/**
 * Returns whether the click hit its target. A new document has no guard, which implies that it did.
 * @returns {ActionabilityResult<null>}
 */
function endClickGuard() {
  const guard = clickGuard;
  clickGuard = undefined;
  guard?.controller.abort();
  return guard?.failure ?? { Ok: null };
}
