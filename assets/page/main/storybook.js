// Tracks a Storybook story's progress through rendering and its play function.

/** The Storybook events that indicate a failed story, each with its error message prefix. */
const STORYBOOK_ERROR_EVENTS = {
  playFunctionThrewException: "the play function threw",
  unhandledErrorsWhilePlaying: "an error was not handled during the play function",
  storyThrewException: "the story threw while rendering",
  storyErrored: "the story did not render",
  configError: "Storybook's preview did not start",
  storyMissing: "Storybook could not load the story",
};

/**
 * @typedef {{state: "starting" | "rendering" | "playing" | "done"}
 *   | {state: "failed", message: string}} StorybookStatus
 */

/** @returns {StorybookStatus} */
function getStorybookStatus() {
  const { __STORYBOOK_ADDONS_CHANNEL__: channel, __STORYBOOK_PREVIEW__: preview } = /** @type {any} */ (window);
  if (!channel || !preview) return { state: "starting" };
  // The channel stores each event's last arguments, so polling late misses no event.
  for (const [event, messagePrefix] of Object.entries(STORYBOOK_ERROR_EVENTS)) {
    const eventArgs = channel.last(event);
    if (!eventArgs) continue;
    const error = [eventArgs[0]].flat()[0];
    const displayedMessage = document.querySelector("#error-message")?.textContent;
    return {
      state: "failed",
      message: `${messagePrefix}: ${error?.message ?? error?.title ?? (displayedMessage || error)}`,
    };
  }
  // If a play function changes the story's args, the story is reported as rendered while the function still runs.
  if (preview.currentRender?.disableKeyListeners) return { state: "playing" };
  return { state: channel.last("storyRendered") ? "done" : "rendering" };
}

/**
 * Returns the story's status once it is done or has failed, or after `timeoutMs`.
 * @param {number} timeoutMs
 */
async function waitForStorybook(timeoutMs) {
  const deadline = native.performanceNow() + timeoutMs;
  for (;;) {
    const storyStatus = getStorybookStatus();
    if (storyStatus.state === "done" || storyStatus.state === "failed" || native.performanceNow() > deadline)
      return storyStatus;
    await new native.Promise((resolve) => native.requestAnimationFrame(resolve));
  }
}
