// Tracks the page's short timers and animation frame callbacks. They run on schedule by default, and settling can run
// them early, in order, instead of waiting for them.

/** A timeout at least this long more often dismisses a message than finishes rendering, so settling ignores it. */
const LONG_TIMEOUT_MS = 2000;
/** While the page shows a loading indicator, settling also runs timeouts up to this long. */
const LOADING_TIMEOUT_MS = 4500;
/** A timer that repeats this slowly is a clock, a carousel or a poll, and has no end to wait for. */
const LONG_INTERVAL_MS = 1000;
/** The minimum time between two runs of an interval, as in browsers. */
const MIN_INTERVAL_MS = 4;

/**
 * @typedef {object} TrackedTimer
 * @property {number} id The ID returned to the page.
 * @property {number} nativeId The ID of the native timer that currently backs it.
 * @property {Function} callback
 * @property {unknown[]} args
 * @property {number} delay
 * @property {number} dueTime On the page's clock.
 * @property {boolean} isInterval
 */

/** @type {Map<number, TrackedTimer>} */
const shortTimers = new Map();
/** Timeouts that settling runs only while the page is loading. @type {Map<number, TrackedTimer>} */
const longTimers = new Map();
/** Whether a timer repeats about once per second. */
let hasOneSecondInterval = false;
/** @type {Map<number, FrameRequestCallback>} */
const frameCallbacks = new Map();
/** @type {TrackedTimer | undefined} */
let runningTimer;
let lastFrameTime = 0;

function installTimers() {
  for (const isInterval of [false, true]) {
    replaceMethods(window, isInterval ? "setInterval" : "setTimeout", (original, self, callArgs) => {
      const [callback, requestedDelay, ...args] = callArgs;
      const delay = Math.max(0, requestedDelay | 0);
      const isSlowLoop = delay >= LONG_INTERVAL_MS && (isInterval || isSelfRescheduling(callback, delay));
      hasOneSecondInterval ||= isSlowLoop && delay === LONG_INTERVAL_MS;
      if (typeof callback !== "function" || isSlowLoop || delay > LOADING_TIMEOUT_MS)
        return native.apply(original, self, callArgs);
      const timer = { id: 0, nativeId: 0, callback, args, delay, dueTime: getPageTime() + delay, isInterval };
      timer.id = timer.nativeId = native.setTimeout(() => runTimer(timer), delay);
      (delay < LONG_TIMEOUT_MS ? shortTimers : longTimers).set(timer.id, timer);
      return timer.id;
    });
  }
  observeMethodCalls(window, "clearTimeout clearInterval", (_result, _self, [id]) => {
    native.clearTimeout(shortTimers.get(id | 0)?.nativeId);
    shortTimers.delete(id | 0);
    longTimers.delete(id | 0);
  });

  replaceMethods(window, "requestAnimationFrame webkitRequestAnimationFrame", (original, self, [callback]) => {
    if (typeof callback !== "function") return original.call(self, callback);
    const id = native.requestAnimationFrame((time) => runFrameCallback(id, time + pageClock.skippedMs));
    frameCallbacks.set(id, callback);
    return id;
  });
  observeMethodCalls(window, "cancelAnimationFrame webkitCancelAnimationFrame", (_result, _self, [id]) =>
    frameCallbacks.delete(id),
  );
}

/**
 * @param {Function} callback
 * @param {number} delay
 */
function isSelfRescheduling(callback, delay) {
  return runningTimer?.delay === delay && String(runningTimer.callback) === String(callback);
}

/** Moves the earliest of `longTimers` to `shortTimers`, so that settling runs it. */
function promoteNextLongTimer() {
  const timer = findEarliestTimer(longTimers);
  if (timer && longTimers.delete(timer.id)) shortTimers.set(timer.id, timer);
}

/** @param {TrackedTimer} timer */
function scheduleNativeTimer(timer) {
  native.clearTimeout(timer.nativeId);
  timer.nativeId = native.setTimeout(() => runTimer(timer), Math.ceil(timer.dueTime - getPageTime()));
}

/** @param {TrackedTimer} timer */
function runTimer(timer) {
  if (timer.isInterval) {
    timer.dueTime = Math.max(timer.dueTime + Math.max(timer.delay, MIN_INTERVAL_MS), getPageTime());
    scheduleNativeTimer(timer);
  } else {
    native.clearTimeout(timer.nativeId);
    shortTimers.delete(timer.id);
    longTimers.delete(timer.id);
  }
  runningTimer = timer;
  callAsTask(timer.callback, timer.args);
  runningTimer = undefined;
}

/**
 * @param {number} id
 * @param {number} time
 */
function runFrameCallback(id, time) {
  const callback = frameCallbacks.get(id);
  frameCallbacks.delete(id);
  native.cancelAnimationFrame(id);
  lastFrameTime = Math.max(lastFrameTime, time);
  if (callback) callAsTask(callback, [lastFrameTime]);
}

/**
 * @param {Function} callback
 * @param {unknown[]} args
 */
function callAsTask(callback, args) {
  try {
    native.apply(callback, window, args);
  } catch (error) {
    native.reportError(error);
  }
}

function findEarliestTimer(timers = shortTimers) {
  /** @type {TrackedTimer | undefined} */
  let earliest;
  for (const timer of timers.values()) if (!earliest || timer.dueTime < earliest.dueTime) earliest = timer;
  return earliest;
}

/** @type {MessageChannel | undefined} */
let taskChannel;

/** Resolves in a new task, after the microtasks and messages that the page has queued. */
function waitForNextTask() {
  const { port1, port2 } = (taskChannel ??= new native.MessageChannel());
  return new native.Promise((resolve) => {
    native.addEventListener.call(port1, "message", resolve, { once: true });
    port1.start();
    native.postPortMessage.call(port2, 0);
  });
}

/**
 * Advances the page's clock to `endTime`, running each timer that is due and then one frame's callbacks.
 * @param {number} endTime
 * @param {(timer: TrackedTimer) => void} onTimer Called before each timer runs.
 */
async function advanceClockTo(endTime, onTimer) {
  const advanceTo = (/** @type {number} */ time) => (pageClock.skippedMs += Math.max(0, time - getPageTime()));
  for (let timer = findEarliestTimer(); timer && timer.dueTime <= endTime; timer = findEarliestTimer()) {
    // The clock advances even for zero-delay timers that keep scheduling each other.
    advanceTo(timer.delay > 0 ? timer.dueTime : getPageTime() + 1);
    onTimer(timer);
    runTimer(timer);
    await waitForNextTask();
  }
  const startTime = getPageTime();
  advanceTo(endTime);
  // Native timers are unaffected by the clock change, so they are rescheduled.
  shortTimers.forEach(scheduleNativeTimer);
  for (const id of Array.from(frameCallbacks.keys())) runFrameCallback(id, Math.max(startTime, endTime));
  await waitForNextTask();
}
