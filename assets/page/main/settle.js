// Settles a document, one iteration at a time. Between iterations, Retake waits for the requests that the last one
// started.

/** The maximum page clock time that settling may run for one capture. */
const SETTLE_BUDGET_MS = 5000;
/** Timer and frame loops that change nothing for this long are no longer waited for. */
const IDLE_LOOP_TIMEOUT_MS = LONG_TIMEOUT_MS;
const MIN_CLOCK_STEP_MS = 16;
const MAX_CLOCK_STEP_MS = 250;
/** Some tweens count frames instead of time, so this many run at the normal rate, within `FULL_RATE_BUDGET_MS`. */
const MAX_FULL_RATE_FRAMES = 130;
const FULL_RATE_BUDGET_MS = 1000;
/** The browser does not render an offscreen iframe, so iframes get a shorter timeout. */
const RENDER_TIMEOUT_MS = window === window.top ? 2000 : 100;

/**
 * What an iteration waited for. Retake logs it.
 * @typedef {"async_work" | "posted_tasks" | "animation_frames" | "timers" | "loading_indicator" | "animations"
 *   | "rendering"} WaitCause
 * @typedef {"stable" | "timed_out" | {changing: WaitCause}} SettleStatus
 */

/** The state of settling after one step of a story. Repeated captures share it. */
class SettleState {
  /** The page clock time that was run up to the last change (`spentMs`) and since it (`idleMs`). */
  spentMs = 0;
  idleMs = 0;
  clockStepMs = MIN_CLOCK_STEP_MS;
  frameCount = 0;
  realTimeMs = 0;
  hasUnrenderedChanges = true;
  /** The nodes that changed in the second half of `SETTLE_BUDGET_MS`. @type {Set<Node>} */
  unstableNodes = new Set();
  /** @type {Set<string>} */
  seenTimers = new Set();

  /** @param {number} stepId */
  constructor(stepId) {
    this.stepId = stepId;
    awaitedResponseCounts = new WeakMap();
  }

  get isBudgetExhausted() {
    return this.spentMs >= SETTLE_BUDGET_MS;
  }

  get hasScheduledWork() {
    const hasQueuedWork = shortTimers.size > 0 || frameCallbacks.size > 0 || hasPostedTask;
    return hasQueuedWork && !this.isBudgetExhausted && this.idleMs < IDLE_LOOP_TIMEOUT_MS;
  }

  recordProgress() {
    this.spentMs += this.idleMs;
    this.idleMs = 0;
    this.hasUnrenderedChanges = true;
  }

  /** @returns {Promise<SettleStatus>} */
  async runIteration() {
    if (takeChangeFlag()) this.recordProgress();
    // Forces a layout, without which transitions do not start and fonts and backgrounds are not requested.
    document.documentElement?.getBoundingClientRect();
    if (hasPendingWork() && !this.isBudgetExhausted) {
      await waitForAnyWork();
      return { changing: "async_work" };
    }
    if (!this.hasScheduledWork) return this.tryFinish();
    const cause = hasPostedTask ? "posted_tasks" : frameCallbacks.size > 0 ? "animation_frames" : "timers";
    await this.runScheduledWork();
    return { changing: cause };
  }

  async runScheduledWork() {
    const [startTime, realStartTime] = [getPageTime(), native.performanceNow()];
    const hasFrameCallbacks = frameCallbacks.size > 0;
    if (hasPostedTask) {
      hasPostedTask = false;
      await waitForNextTask();
    }
    // While tasks keep posting tasks, the page is still computing, and its timeouts must not fire first.
    if (!hasPostedTask && (hasFrameCallbacks || shortTimers.size > 0)) {
      const endTime = hasFrameCallbacks
        ? startTime + this.updateClockStep()
        : (findEarliestTimer()?.dueTime ?? startTime) + MIN_CLOCK_STEP_MS;
      await advanceClockTo(endTime, (timer) => this.recordTimer(timer));
      // WebGL commands would accumulate unless frames are presented.
      if (hasFrameCallbacks && usedFeatures.webgl) await waitForRenderedFrame();
    }
    this.idleMs += getPageTime() - startTime;
    this.realTimeMs += native.performanceNow() - realStartTime;
    if (hasFrameCallbacks && usedFeatures.canvas) this.recordProgress();
  }

  updateClockStep() {
    const isFullRate =
      this.idleMs < MAX_CLOCK_STEP_MS &&
      ++this.frameCount < MAX_FULL_RATE_FRAMES &&
      this.realTimeMs < FULL_RATE_BUDGET_MS;
    this.clockStepMs = usedFeatures.webgl
      ? MAX_CLOCK_STEP_MS
      : isFullRate
        ? MIN_CLOCK_STEP_MS
        : Math.min(2 * this.clockStepMs, MAX_CLOCK_STEP_MS);
    return this.clockStepMs;
  }

  /**
   * A timer's first run counts as a change: it is not an idle loop, even if it only schedules the next timer.
   * @param {TrackedTimer} timer
   */
  recordTimer({ callback, delay }) {
    const previousCount = this.seenTimers.size;
    if (this.seenTimers.add(`${delay} ${String(callback)}`).size > previousCount) hasPageChanged = true;
  }

  /** @returns {Promise<SettleStatus>} */
  async tryFinish() {
    const roots = getAllRoots();
    observeChanges(roots);
    const needsWait = freezeRoots(roots);
    mutationObserver?.takeRecords();
    if (this.isBudgetExhausted) {
      // A video needs time to present its first frame, but each work item may start another indefinitely.
      const deadline = native.performanceNow() + FINITE_WORK_TIMEOUT_MS;
      while (needsWait && hasPendingWork() && native.performanceNow() < deadline) await waitForAnyWork();
      return "timed_out";
    }
    if (longTimers.size > 0 && this.idleMs < IDLE_LOOP_TIMEOUT_MS && hasLoadingIndicator()) {
      promoteNextLongTimer();
      return { changing: "loading_indicator" };
    }
    // The end of one animation may start another, indefinitely.
    if (needsWait) this.spentMs += MAX_CLOCK_STEP_MS;
    const needsFrame =
      this.hasUnrenderedChanges && (usedFeatures.layoutObservers || document.querySelector("[loading=lazy]"));
    if (!needsWait && !needsFrame) return "stable";
    this.hasUnrenderedChanges = false;
    this.idleMs += MIN_CLOCK_STEP_MS;
    await waitForRenderedFrame();
    return { changing: needsWait ? "animations" : "rendering" };
  }
}

/** @type {SettleState | undefined} */
let settleState;

/** Resolves once a frame has been rendered and its observers have been notified. */
async function waitForRenderedFrame() {
  await new native.Promise((resolve) => {
    native.requestAnimationFrame(resolve);
    native.setTimeout(resolve, RENDER_TIMEOUT_MS);
  });
  await new native.Promise((resolve) => native.setTimeout(resolve));
}

/**
 * @param {number} stepId Changes whenever the story has acted on the page.
 * @returns {SettleStatus | Promise<SettleStatus>}
 */
function runSettleIteration(stepId) {
  // No timer or event ever fires in a sandboxed frame.
  if (native.matchMedia("(scripting: none)").matches) {
    freezeRoots(getAllRoots());
    return "stable";
  }
  if (settleState?.stepId !== stepId) settleState = new SettleState(stepId);
  if (!mutationObserver) observeChanges(getAllRoots());
  return settleState.runIteration();
}

const LOADING_INDICATOR_SELECTOR =
  "[aria-busy=true],[role=progressbar]:not([aria-valuenow]),progress:indeterminate,[class*=skeleton i]";

/** Whether the page shows a loading indicator or loading text. */
function hasLoadingIndicator() {
  const indicators = queryAllRoots(LOADING_INDICATOR_SELECTOR);
  const isIndicatorVisible = indicators.some((indicator) =>
    indicator.checkVisibility({ opacityProperty: true, visibilityProperty: true }),
  );
  return isIndicatorVisible || /^[ \t]*loading\b(?:.{0,30}(?:…|\.\.\.))?[ \t]*$/im.test(document.body?.innerText ?? "");
}
