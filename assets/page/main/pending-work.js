// Tracks the page's pending asynchronous work other than network requests: workers, sockets, databases, decoders and
// idle callbacks.

/** The timeout for work that is certain to complete. */
const FINITE_WORK_TIMEOUT_MS = 5000;
/** Shorter, because a worker may never respond to a message. */
const WORKER_RESPONSE_TIMEOUT_MS = 1000;
/** Shorter still, because a new worker is even less likely to send the first message. */
const WORKER_START_TIMEOUT_MS = 500;
/** A socket or an event stream may never send a message either. */
const SOCKET_RESPONSE_TIMEOUT_MS = 250;
/** A source that is awaited more often than this in one step is treated as an endless message loop. */
const MAX_AWAITED_RESPONSES = 8;

/** The deadline of each pending work item. @type {Map<object, number>} */
const pendingWork = new Map();
/** How many responses have been awaited from each source in this step. @type {WeakMap<object, number>} */
let awaitedResponseCounts = new WeakMap();
let notifyWorkDone = () => {};

/** Whether a task may be queued that no timer tracks. React renders in such tasks. */
let hasPostedTask = false;

/**
 * @param {number} timeoutMs
 * @returns {() => void} Marks the work as complete.
 */
function beginWork(timeoutMs) {
  const work = {};
  pendingWork.set(work, native.performanceNow() + timeoutMs);
  return () => {
    if (pendingWork.delete(work)) notifyWorkDone();
  };
}

/**
 * Tracks pending work until `target` fires one of `eventTypes` or `timeoutMs` elapses.
 * @param {EventTarget} target
 * @param {string} eventTypes
 * @param {number} timeoutMs
 */
function trackWorkUntilEvent(target, eventTypes, timeoutMs) {
  const endWork = beginWork(timeoutMs);
  for (const type of eventTypes.split(" ")) native.addEventListener.call(target, type, endWork, { once: true });
}

/**
 * @param {object} source
 * @returns {boolean} Whether the next response from `source` should still be awaited.
 */
function tryCountResponse(source) {
  const count = awaitedResponseCounts.get(source) ?? 0;
  awaitedResponseCounts.set(source, count + 1);
  return count < MAX_AWAITED_RESPONSES;
}

function installWorkTracking() {
  const createResponseTracker = (/** @type {number} */ timeoutMs) => (/** @type {EventTarget} */ source) => {
    if (tryCountResponse(source)) trackWorkUntilEvent(source, "message error close", timeoutMs);
  };
  observeConstruction("Worker", createResponseTracker(WORKER_START_TIMEOUT_MS));
  observeMethodCalls(Worker.prototype, "postMessage", (_, worker) =>
    createResponseTracker(WORKER_RESPONSE_TIMEOUT_MS)(worker),
  );
  for (const name of ["WebSocket", "EventSource"]) {
    observeConstruction(name, (socket) => {
      if (!tryCountResponse(socket.constructor)) return;
      native.addEventListener.call(socket, "open", () => createResponseTracker(SOCKET_RESPONSE_TIMEOUT_MS)(socket), {
        once: true,
      });
      trackWorkUntilEvent(socket, "open error", WORKER_RESPONSE_TIMEOUT_MS);
    });
  }
  observeMethodCalls(WebSocket.prototype, "send", (_, socket) =>
    createResponseTracker(SOCKET_RESPONSE_TIMEOUT_MS)(socket),
  );

  observeMethodCalls(IDBFactory.prototype, "open", (request) =>
    trackWorkUntilEvent(request, "success error blocked", FINITE_WORK_TIMEOUT_MS),
  );
  observeMethodCalls(IDBDatabase.prototype, "transaction", (transaction) =>
    trackWorkUntilEvent(transaction, "complete abort", FINITE_WORK_TIMEOUT_MS),
  );
  observeMethodCalls(FileReader.prototype, "readAsDataURL readAsText readAsArrayBuffer", (_, reader) =>
    trackWorkUntilEvent(reader, "loadend", FINITE_WORK_TIMEOUT_MS),
  );
  for (const [owner, names, timeoutMs = FINITE_WORK_TIMEOUT_MS] of /** @type {[object, string, number?][]} */ ([
    [window, "createImageBitmap"],
    [Blob.prototype, "text arrayBuffer"],
    [WebAssembly, "compile instantiate compileStreaming instantiateStreaming"],
    [window.SubtleCrypto?.prototype, "digest decrypt deriveKey deriveBits importKey"],
    [window.CacheStorage?.prototype, "open match"],
    [window.Cache?.prototype, "match"],
    // These also depend on the network, which is tracked separately.
    [Response.prototype, "json text blob arrayBuffer", WORKER_RESPONSE_TIMEOUT_MS],
    [HTMLImageElement.prototype, "decode", WORKER_RESPONSE_TIMEOUT_MS],
  ])) {
    replaceMethods(owner, names, (original, self, args) => {
      const promise = native.apply(original, self, args);
      return tryCountResponse(original) ? promise.finally(beginWork(timeoutMs)) : promise;
    });
  }
  replaceMethods(window, "requestIdleCallback", (original, self, [callback, options]) => {
    if (typeof callback !== "function" || !tryCountResponse(original)) return original.call(self, callback, options);
    const endWork = beginWork(SOCKET_RESPONSE_TIMEOUT_MS);
    return original.call(self, (/** @type {IdleDeadline} */ deadline) => (endWork(), callback(deadline)), options);
  });

  observeMethodCalls(MessagePort.prototype, "postMessage", () => (hasPostedTask = true));
  observeMethodCalls(/** @type {any} */ (window).Scheduler?.prototype, "postTask yield", () => (hasPostedTask = true));
}

function hasPendingWork() {
  for (const [work, deadline] of pendingWork) if (deadline <= native.performanceNow()) pendingWork.delete(work);
  return pendingWork.size > 0;
}

/** Resolves when any pending work completes, or after 50 ms. */
async function waitForAnyWork() {
  await new native.Promise((resolve) => {
    notifyWorkDone = () => resolve(undefined);
    native.setTimeout(resolve, 50);
  });
  await waitForNextTask();
}
