// Helpers that wrap built-ins. The scripts in this directory run in the main world, inside one function, before the
// page's scripts. They save references to the built-ins that they use, since the page may replace any of them.

const native = {
  setTimeout: setTimeout.bind(window),
  clearTimeout: clearTimeout.bind(window),
  requestAnimationFrame: requestAnimationFrame.bind(window),
  cancelAnimationFrame: cancelAnimationFrame.bind(window),
  performanceNow: performance.now.bind(performance),
  reportError: reportError.bind(window),
  matchMedia: matchMedia.bind(window),
  apply: Reflect.apply,
  addEventListener: EventTarget.prototype.addEventListener,
  postPortMessage: MessagePort.prototype.postMessage,
  animate: Element.prototype.animate,
  Promise,
  MessageChannel,
  MutationObserver,
};

/**
 * Replaces methods of `owner` with proxies that still appear native. Skips methods that do not exist.
 * @param {any} owner
 * @param {string} names Separated by spaces.
 * @param {(original: Function, self: any, args: any[]) => unknown} apply
 */
function replaceMethods(owner, names, apply) {
  for (const name of names.split(" ")) {
    if (owner?.[name]) owner[name] = new Proxy(owner[name], { apply });
  }
}

/**
 * Calls `onCall` after each call to one of the methods returns.
 * @param {any} owner
 * @param {string} names
 * @param {(result: any, self: any, args: any[]) => void} onCall
 */
function observeMethodCalls(owner, names, onCall) {
  replaceMethods(owner, names, (original, self, args) => {
    const result = native.apply(original, self, args);
    onCall(result, self, args);
    return result;
  });
}

/**
 * Replaces the global class `name` with a proxy that still appears native.
 * @param {string} name
 * @param {(original: Function, args: any[], newTarget: Function) => object} construct
 */
function replaceConstructor(name, construct) {
  const globals = /** @type {any} */ (window);
  globals[name] = globals[name].prototype.constructor = new Proxy(globals[name], { construct });
}

/**
 * Calls `onConstruct` with each new instance of the global class `name`.
 * @param {string} name
 * @param {(instance: any) => void} onConstruct
 */
function observeConstruction(name, onConstruct) {
  replaceConstructor(name, (original, args, newTarget) => {
    const instance = Reflect.construct(original, args, newTarget);
    onConstruct(instance);
    return instance;
  });
}

/**
 * Wraps an accessor property to convert the values that its getter returns and its setter receives.
 * @param {object} owner
 * @param {string} name
 * @param {{convertGet?: (value: any) => unknown, convertSet?: (value: any) => unknown}} conversions
 */
function wrapAccessor(owner, name, { convertGet, convertSet }) {
  const { get, set, ...descriptor } = Object.getOwnPropertyDescriptor(owner, name) ?? {};
  Object.defineProperty(owner, name, {
    ...descriptor,
    get: get && convertGet ? new Proxy(get, { apply: (_, self) => convertGet(get.call(self)) }) : get,
    set: set && convertSet ? new Proxy(set, { apply: (_, self, [value]) => set.call(self, convertSet(value)) }) : set,
  });
}
