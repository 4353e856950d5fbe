// Emulates viewport scrolling by wheel and keyboard, which no longer works in a browser that renders full pages.

const ARROW_KEY_PX = 40;
/** Page Up and Page Down keep part of the previous viewport visible. */
const PAGE_KEY_RATIO = 0.875;

/**
 * Whether the browser would handle `event` other than by scrolling the viewport.
 * @param {Event} event
 * @param {number} deltaY
 */
function isScrollIntercepted(event, deltaY) {
  const pathElements = event.composedPath().filter((node) => node instanceof Element);
  const [root, body] = [document.documentElement, document.body ?? document.documentElement];
  const overflowSource = getComputedStyle(root).overflowY === "visible" ? body : root;
  if (/hidden|clip/.test(getComputedStyle(overflowSource).overflowY)) return true;
  return pathElements.some((element) => {
    const { overflowY, overscrollBehaviorY } = getComputedStyle(element);
    if (element === root || element === overflowSource || !/auto|scroll/.test(overflowY)) return false;
    const remainingDistance =
      deltaY > 0 ? element.scrollHeight - element.clientHeight - element.scrollTop : element.scrollTop;
    return remainingDistance >= 1 || overscrollBehaviorY !== "auto";
  });
}

/** @param {KeyboardEvent} event */
function getKeyScrollDistance(event) {
  const [target] = event.composedPath();
  const keyConsumerSelector =
    event.key === " " ? "input,textarea,select,button,summary,video" : "input,textarea,select";
  if (target instanceof HTMLElement && (target.isContentEditable || target.matches(keyConsumerSelector))) return 0;
  const [pageDistance, documentHeight] = [
    Math.floor(innerHeight * PAGE_KEY_RATIO),
    document.documentElement.scrollHeight,
  ];
  /** @type {Record<string, number>} */
  const distances = {
    ArrowDown: ARROW_KEY_PX,
    ArrowUp: -ARROW_KEY_PX,
    PageDown: pageDistance,
    PageUp: -pageDistance,
    End: documentHeight,
    Home: -documentHeight,
  };
  return event.key === " " ? (event.shiftKey ? -pageDistance : pageDistance) : (distances[event.key] ?? 0);
}

function installViewportScrolling() {
  const handleScrollInput = (/** @type {any} */ event) => {
    const top = event.type === "wheel" ? event.deltaY : getKeyScrollDistance(event);
    if (!event.isTrusted || top === 0 || isScrollIntercepted(event, top)) return;
    native.setTimeout(() => event.defaultPrevented || scrollBy({ top, behavior: "instant" }));
  };
  for (const type of ["wheel", "keydown"])
    native.addEventListener.call(window, type, handleScrollInput, { capture: true, passive: false });
}
