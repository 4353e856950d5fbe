// Waits until a hint's element is actionable, or reports why it is not.

/**
 * Why a step cannot proceed. `element` and `detail` are used in the error message.
 * @typedef {"not_found" | "hidden" | "disabled" | "read_only" | "covered" | "unstable" | "outside_viewport"
 *   | "option_not_found" | "unsupported_element" | "invalid_selector"} FailureCause
 * @typedef {{cause: FailureCause, element: string, detail: string}} ActionabilityFailure
 */

/**
 * Rust's `Result`, as serde serializes it.
 * @template T
 * @typedef {{Ok: T} | {Err: ActionabilityFailure}} ActionabilityResult
 */

/** @typedef {(element: Element) => {Err: ActionabilityFailure} | undefined} ActionabilityCheck */

/** The polling interval for a page that produces no frames because its rendering is blocked. */
const FRAME_TIMEOUT_MS = 1000;
/** A check that takes longer than this is followed by a delay, so that the page gets most of the CPU time. */
const SLOW_CHECK_THRESHOLD_MS = 4;
const PERMANENT_FAILURE_CAUSES = ["unsupported_element", "invalid_selector"];
const ALL_MUTATIONS = { subtree: true, childList: true, attributes: true, characterData: true };

/**
 * @param {FailureCause} cause
 * @param {Element} [element]
 * @returns {{Err: ActionabilityFailure}}
 */
function createFailure(cause, element, detail = "") {
  return { Err: { cause, element: element ? describeElement(element) : "", detail: detail.toWellFormed() } };
}

/**
 * Resolves in the next frame or, if `resolveOnMutation` is set, at an earlier mutation of the document.
 * @returns {Promise<"frame" | "change">}
 */
function waitForNextFrame(resolveOnMutation = false) {
  return new Promise((resolve) => {
    /** @param {"frame" | "change"} reason */
    const finishWait = (reason) => {
      cancelAnimationFrame(frameId);
      clearTimeout(timerId);
      observer.disconnect();
      resolve(reason);
    };
    const frameId = requestAnimationFrame(() => finishWait("frame"));
    const timerId = setTimeout(() => finishWait("frame"), FRAME_TIMEOUT_MS);
    const observer = new MutationObserver(() => finishWait("change"));
    if (resolveOnMutation) observer.observe(document, ALL_MUTATIONS);
  });
}

/** @param {number} durationMs */
function waitForTimeout(durationMs) {
  return new Promise((resolve) => setTimeout(resolve, durationMs));
}

/** Waits two frames, after which the page's earlier changes have been painted. */
async function waitForPaint() {
  await waitForNextFrame();
  await waitForNextFrame();
}

/**
 * @template T
 * @param {() => ActionabilityResult<T>} check
 * @returns {ActionabilityResult<T>}
 */
function runCheck(check) {
  try {
    return runWithQueryCache(check);
  } catch (error) {
    if (error instanceof SelectorError) return createFailure("invalid_selector", undefined, error.message);
    throw error;
  }
}

/**
 * Repeats `check` until it succeeds, fails permanently, or `timeoutMs` elapses. Styles and shadow trees change without
 * a mutation of the document, so it also runs in each frame.
 * @template T
 * @param {number} timeoutMs
 * @param {() => ActionabilityResult<T>} check
 * @returns {Promise<ActionabilityResult<T>>}
 */
async function pollUntilOk(timeoutMs, check) {
  const deadline = performance.now() + timeoutMs;
  for (let wakeReason = "frame"; ; ) {
    const startTime = performance.now();
    const result = runCheck(check);
    const endTime = performance.now();
    if ("Ok" in result || PERMANENT_FAILURE_CAUSES.includes(result.Err.cause) || endTime >= deadline) return result;
    if (endTime - startTime > SLOW_CHECK_THRESHOLD_MS)
      await waitForTimeout(Math.min(2 * (endTime - startTime), deadline - endTime));
    // A burst of mutations triggers only one check between two frames.
    wakeReason = await waitForNextFrame(wakeReason === "frame");
  }
}

/**
 * @param {Element | undefined} element
 * @param {ActionabilityCheck[]} checks
 * @returns {ActionabilityResult<Element>}
 */
function checkElement(element, checks) {
  if (!element?.isConnected) return createFailure("not_found");
  for (const check of checks) {
    const failure = check(element);
    if (failure) return failure;
  }
  return { Ok: element };
}

/**
 * Returns the control that `element` represents: its enclosing button, or the control of its enclosing label.
 * @param {Element} element
 */
function resolveControl(element) {
  const control = findClosestWidget(element, "button,[role=button],[role=checkbox],[role=radio]");
  const isStandalone =
    isEditable(control) ||
    control.matches("a,button,optgroup,option,[role=button],[role=checkbox],[role=link],[role=radio]");
  return isStandalone ? control : (control.closest("label")?.control ?? control);
}

/**
 * @param {Element} element
 * @param {string} widgetSelector
 */
function findClosestWidget(element, widgetSelector) {
  return isEditable(element) ? element : (element.closest(widgetSelector) ?? element);
}

/** @param {Element} element */
function isEditable(element) {
  return isFormField(element) || (element instanceof HTMLElement && element.isContentEditable);
}

/** @type {ActionabilityCheck} */
function checkVisible(element) {
  return isVisible(element) ? undefined : createFailure("hidden", element);
}

/** @type {ActionabilityCheck} */
function checkEnabled(element) {
  const control = resolveControl(element);
  return isDisabled(control) || findClosest(control, "[inert]") ? createFailure("disabled", control) : undefined;
}

/**
 * Waits until the first match of any of `hints` is visible.
 * @param {Hint[]} hints
 * @param {number} timeoutMs
 * @returns {Promise<ActionabilityResult<null>>}
 */
function waitUntilVisible(hints, timeoutMs) {
  return pollUntilOk(timeoutMs, () => {
    const results = hints.map((hint) => checkElement(findElements(hint)[0], [checkVisible]));
    const failures = results.filter((result) => "Err" in result);
    if (failures.length < results.length) return { Ok: null };
    return failures.find((failure) => failure.Err.cause === "hidden") ?? createFailure("not_found");
  });
}

/**
 * @param {Hint} hint
 * @returns {ActionabilityResult<null>}
 */
function checkExists(hint) {
  return runCheck(() => (findElements(hint).length > 0 ? { Ok: null } : createFailure("not_found")));
}
