// Scrolls through a page once, to trigger the content that it reveals or loads on scroll.

/** How many times the end position is extended for a page that grows, such as an infinite feed. */
const MAX_SCROLL_EXTENSIONS = 3;
/** In viewport heights. Steps overlap, since some elements appear only when mostly in the viewport. */
const SCROLL_STEP_RATIO = 2 / 3;
const REVEAL_ATTRIBUTES = ["class", "style"];

/**
 * Each element's `REVEAL_ATTRIBUTES` values while it was painted in the viewport.
 * @type {Map<Element, (string | null)[]>}
 */
const revealedAttributes = new Map();
/** @type {{endY: number, extensionCount: number, mutatedNodes: Set<Node>, observer: MutationObserver} | undefined} */
let activeScrollThrough;

/** The URL and page height after the last scroll-through. Scrolling closes menus, so it is repeated only if needed. */
let lastScrollThrough = { href: "", height: 0 };

function startScrollThrough() {
  /** @type {Set<Node>} */
  const mutatedNodes = new Set();
  const observer = new MutationObserver((records) => records.forEach(({ target }) => mutatedNodes.add(target)));
  observer.observe(document, { subtree: true, attributeFilter: REVEAL_ATTRIBUTES });
  return { endY: getPageSize().height, extensionCount: 0, mutatedNodes, observer };
}

/**
 * Scrolls to the next position or, after the last one, back to the top.
 * @param {number} maxHeight The maximum height of a capture.
 * @param {boolean} isTimedOut
 * @returns {Promise<boolean>} Whether it scrolled.
 */
async function advanceScrollThrough(maxHeight, isTimedOut) {
  if (
    !activeScrollThrough &&
    lastScrollThrough.href === location.href &&
    getPageSize().height <= lastScrollThrough.height
  )
    return false;
  activeScrollThrough ??= startScrollThrough();
  for (const element of /** @type {Set<Element>} */ (activeScrollThrough.mutatedNodes)) {
    const { top, bottom } = element.getBoundingClientRect();
    if (bottom > 0 && top < innerHeight && isPainted(element)) {
      revealedAttributes.set(element, REVEAL_ATTRIBUTES.map((name) => element.getAttribute(name)));
    }
  }
  const [startY, { height }] = [scrollY, getPageSize()];
  if (startY + innerHeight >= activeScrollThrough.endY && activeScrollThrough.extensionCount++ < MAX_SCROLL_EXTENSIONS)
    activeScrollThrough.endY = height;
  const shouldContinue = startY + innerHeight < activeScrollThrough.endY && height <= maxHeight && !isTimedOut;
  scrollTo({ top: shouldContinue ? startY + Math.ceil(innerHeight * SCROLL_STEP_RATIO) : 0, behavior: "instant" });
  if (!shouldContinue || scrollY === startY) {
    scrollTo({ top: 0, behavior: "instant" });
    activeScrollThrough.observer.disconnect();
    activeScrollThrough = undefined;
    lastScrollThrough = { href: location.href, height: height > maxHeight ? Infinity : height };
  }
  if (scrollY === startY) return false;
  await waitForNextFrame();
  // A page that grows when it returns to the top must not trigger another scroll-through.
  if (!activeScrollThrough) lastScrollThrough.height = Math.max(lastScrollThrough.height, getPageSize().height);
  return true;
}

/** Reveals again the elements that the page hid when they left the viewport. Returns whether there were any. */
function restoreRevealedElements() {
  const hiddenEntries = [...revealedAttributes].filter(
    ([element]) => element.getBoundingClientRect().top >= innerHeight && !isPainted(element),
  );
  for (const [element, [classes, style]] of hiddenEntries) {
    element.setAttribute("class", classes ?? "");
    const inlineStyle = getInlineStyle(element);
    if (inlineStyle) inlineStyle.cssText = style ?? "";
  }
  return hiddenEntries.length > 0;
}
