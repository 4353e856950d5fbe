// To capture beyond the viewport, a browser that does not render full pages briefly resizes it to 1×1. This hides that
// resize from the page's scripts.

/** The real viewport size, set while the reported size may be wrong. @type {Record<string, number> | undefined} */
let realViewportSize;
/**
 * The targets of each `ResizeObserver`, with their options.
 * @type {WeakMap<ResizeObserver, WeakMap<Element, ResizeObserverOptions>>}
 */
const resizeObservations = new WeakMap();

function installResizeFilter() {
  const suppressEvent = (/** @type {Event} */ event) => {
    if (!realViewportSize) return;
    event.stopImmediatePropagation();
    // Other media queries matched during the resize, and may have started animations.
    getAllRoots().forEach(freezeAnimations);
  };
  for (const target of [window, visualViewport])
    if (target) native.addEventListener.call(target, "resize", suppressEvent, true);
  observeMethodCalls(window, "matchMedia", (query) =>
    native.addEventListener.call(query, "change", suppressEvent, true),
  );
  for (const name of ["innerWidth", "innerHeight"])
    wrapAccessor(window, name, { convertGet: (size) => realViewportSize?.[name] ?? size });
  installResizeObserverFilter();
}

/** Drops the entries whose sizes may be wrong, and measures their targets again after the screenshot. */
function installResizeObserverFilter() {
  const { observe, unobserve } = ResizeObserver.prototype;
  observeMethodCalls(ResizeObserver.prototype, "observe", (_, observer, [target, options]) => {
    resizeObservations.set(
      observer,
      (resizeObservations.get(observer) ?? new WeakMap()).set(target, { box: options?.box }),
    );
  });
  observeMethodCalls(ResizeObserver.prototype, "unobserve", (_, observer, [target]) =>
    resizeObservations.get(observer)?.delete(target),
  );
  observeMethodCalls(ResizeObserver.prototype, "disconnect", (_, observer) => resizeObservations.delete(observer));

  /** @type {(observer: ResizeObserver, target: Element) => void} */
  const reobserveTarget = (observer, target) => {
    const options = resizeObservations.get(observer)?.get(target);
    if (!options) return;
    unobserve.call(observer, target);
    observe.call(observer, target, options);
  };
  /** @type {(callback: Function) => ResizeObserverCallback} */
  const wrapCallback = (callback) => (entries, observer) => {
    if (!realViewportSize) native.apply(callback, observer, [entries, observer]);
    else unfreezeCallbacks.set(entries, () => entries.forEach(({ target }) => reobserveTarget(observer, target)));
  };
  replaceConstructor("ResizeObserver", (original, [callback], newTarget) =>
    Reflect.construct(original, [typeof callback === "function" ? wrapCallback(callback) : callback], newTarget),
  );
}

function suppressResizeEvents() {
  realViewportSize = { innerWidth, innerHeight };
  unfreezeCallbacks.set(window, () => (realViewportSize = undefined));
}
