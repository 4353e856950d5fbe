// Prepares the page for a capture, computes the capture area and masks, and restores the page.

/** Callbacks that revert each modification, in the order that the modifications were made. @type {(() => void)[]} */
const restoreCallbacks = [];

/**
 * @param {Element} element
 * @param {string} name
 * @param {string} value
 */
function overrideStyle(element, name, value) {
  const style = getInlineStyle(element);
  if (!style) return;
  const [originalValue, priority, hadNoStyleAttribute] = [
    style.getPropertyValue(name),
    style.getPropertyPriority(name),
    !element.hasAttribute("style"),
  ];
  style.setProperty(name, value, "important");
  restoreCallbacks.push(() => {
    style.setProperty(name, originalValue, priority);
    if (hadNoStyleAttribute && element.getAttribute("style") === "") element.removeAttribute("style");
  });
}

/**
 * Hides `element` with an animation, which the page cannot detect and which does not remove its focus.
 * @param {Element} element
 */
function hideElement(element) {
  const animation = element.animate({ opacity: [0, 0] }, Infinity);
  animation.playbackRate = 0;
  restoreCallbacks.push(() => animation.cancel());
}

/** @param {Element} container */
function saveScrollPosition(container) {
  const { scrollLeft: left, scrollTop: top } = container;
  restoreCallbacks.push(() => container.scrollTo({ left, top, behavior: "instant" }));
}

/**
 * Forces the browser to load and render the content that it defers while offscreen.
 * @param {Element} scope
 */
function forceOffscreenRendering(scope) {
  const elements = queryDescendants(scope);
  for (const element of elements.filter((candidate) => candidate.matches("[loading=lazy]")))
    element.setAttribute("loading", "eager");
  for (const element of elements.filter((candidate) => getCachedStyle(candidate).contentVisibility === "auto")) {
    overrideStyle(element, "content-visibility", "visible");
    overrideStyle(element, "contain", "layout style paint");
  }
}

/** Prepares a full-page capture. Returns the previous scroll position. */
function preparePage() {
  const scrollPosition = [scrollX, scrollY];
  saveScrollPosition(document.scrollingElement ?? document.documentElement);
  forceOffscreenRendering(document.documentElement);
  scrollTo({ left: 0, top: 0, behavior: "instant" });
  return scrollPosition;
}

/** @param {Element} element */
function getScrollOverflow(element) {
  return { width: element.scrollWidth - element.clientWidth, height: element.scrollHeight - element.clientHeight };
}

/**
 * @param {Element} element
 * @param {{width: number, height: number}} amount
 */
function enlargeElement(element, amount) {
  const style = getComputedStyle(element);
  for (const dimension of /** @type {const} */ (["width", "height"])) {
    if (amount[dimension] <= 0) continue;
    overrideStyle(element, "transition", "none");
    overrideStyle(element, `min-${dimension}`, `${parseFloat(style[dimension]) + amount[dimension]}px`);
  }
}

/**
 * Expands each scroll container in `target` to fit its content, and enlarges its ancestors as needed.
 * @param {Element} target
 * @returns {boolean} Whether `target` has any overflowing scroll container.
 */
function expandScrollContainers(target) {
  const containers = getInclusiveDescendants(target).filter((element) => {
    const { width, height } = getScrollOverflow(element);
    return (width > 0 || height > 0) && /auto|scroll/.test(getCachedStyle(element).overflow);
  });
  for (const container of containers.toReversed()) {
    const ancestors = getInclusiveAncestors(container, getLayoutParent);
    const elements = ancestors.slice(0, ancestors.indexOf(target) + 1);
    // Intermediate ancestors grow only by their new overflow, unless they are scroll containers too.
    const initialOverflow = elements.map(getScrollOverflow);
    saveScrollPosition(container);
    enlargeElement(container, initialOverflow[0]);
    for (const [index, ancestor] of elements.entries().drop(1)) {
      const { width, height } = getScrollOverflow(ancestor);
      enlargeElement(ancestor, {
        width: width - initialOverflow[index].width,
        height: height - initialOverflow[index].height,
      });
    }
  }
  return containers.length > 0;
}

/** @param {Hint} hint */
function prepareElement(hint) {
  const [target] = findElements(hint);
  if (!target) return;
  const ancestors = getInclusiveAncestors(getLayoutParent(target), getLayoutParent);
  ancestors.forEach(saveScrollPosition);
  forceOffscreenRendering(target);
  const wasExpanded = expandScrollContainers(target);
  target.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });

  const [box, clippedBox] = [target.getBoundingClientRect(), getClippedEdges(target)];
  const isClipped =
    clippedBox.bottom - clippedBox.top < box.height - 1 || clippedBox.right - clippedBox.left < box.width - 1;
  const isInViewportBounds =
    box.top >= -1 && box.left >= -1 && box.bottom <= innerHeight + 1 && box.right <= innerWidth + 1;
  if (isClipped || !isInViewportBounds) {
    for (const ancestor of ancestors) overrideStyle(ancestor, "overflow", "visible");
    scrollTo({ left: 0, top: 0, behavior: "instant" });
    moveIntoDocumentBounds(target);
  }
  // A user never sees the element in this position, so anything that overlaps it here is incidental.
  if (wasExpanded || isClipped || !isInViewportBounds)
    runWithQueryCache(() => findOccluders(target, target.getBoundingClientRect())).forEach(hideElement);
}

/**
 * Nothing is painted outside the document bounds, and neither a fixed nor a centered box extends them.
 * @param {Element} target
 */
function moveIntoDocumentBounds(target) {
  const initialBox = target.getBoundingClientRect();
  const outermost =
    getInclusiveAncestors(target, getLayoutParent).findLast(
      (ancestor) => getComputedStyle(ancestor).position === "fixed",
    ) ?? target;
  const [shiftX, shiftY] = [Math.ceil(Math.max(0, -initialBox.left)), Math.ceil(Math.max(0, -initialBox.top))];
  if (shiftX > 0 || shiftY > 0) {
    overrideStyle(outermost, "transition", "none");
    const { transform } = getComputedStyle(outermost);
    overrideStyle(
      outermost,
      "transform",
      `translate(${shiftX}px, ${shiftY}px) ${transform === "none" ? "" : transform}`,
    );
  }
  if (initialBox.bottom + shiftY > getPageSize().height)
    overrideStyle(document.documentElement, "min-height", `${Math.ceil(initialBox.bottom + shiftY)}px`);
}

function getPageSize() {
  const elements = [document.documentElement, document.body].filter(Boolean);
  return {
    width: Math.max(innerWidth, ...elements.flatMap((element) => [element.scrollWidth, element.offsetWidth ?? 0])),
    height: Math.max(innerHeight, ...elements.flatMap((element) => [element.scrollHeight, element.offsetHeight ?? 0])),
  };
}

/**
 * Returns the area to capture and the regions to mask, in viewport coordinates.
 * @param {Hint[]} masks
 * @param {Hint | null} targetHint
 * @param {boolean} fullPage
 */
function getCaptureArea(masks, targetHint, fullPage) {
  const { width, height } = fullPage ? getPageSize() : { width: innerWidth, height: innerHeight };
  const [left, top] = fullPage ? [-scrollX, -scrollY] : [0, 0];
  const box = targetHint
    ? findElements(targetHint)[0]?.getBoundingClientRect()
    : { left, top, right: left + width, bottom: top + height };
  if (!box || !hasArea(box)) return null;
  lastMaskedElements = findMaskedElements(masks);
  const maskRegions = runWithQueryCache(() =>
    [...lastMaskedElements]
      .map((maskedElement) => ({ maskedElement, edges: getClippedEdges(maskedElement) }))
      .filter(({ edges }) => hasArea(intersectEdges(edges, box)))
      .map(({ maskedElement, edges }) => ({
        maskedElement,
        edges,
        occludedRegions: findOccluders(maskedElement, edges).map(getClippedEdges),
      })),
  );
  // A masked element could be visible through its occluder, or at the occluder's rounded corners.
  for (const { maskedElement, occludedRegions } of maskRegions)
    if (occludedRegions.length > 0) hideElement(maskedElement);
  return {
    edges: intersectEdges(box, box),
    scrollOffset: [scrollX, scrollY],
    masks: maskRegions.map(({ edges, occludedRegions }) => ({ edges, occludedRegions })),
    offscreenFrameCount: targetHint || fullPage ? collectOffscreenFrames(box) : 0,
  };
}

function restorePage() {
  for (const restore of restoreCallbacks.splice(0).toReversed()) restore();
}

/** Forces a full repaint with a one-frame opacity animation, which does not mutate the document. */
async function repaintPage() {
  const repaintAnimation = document.documentElement?.animate({ opacity: [0.99, 0.99] }, Infinity);
  // `ready` resolves after a paint, even in a sandbox, which runs no timers. It rejects if the page cancels it.
  await Promise.allSettled([repaintAnimation?.ready]);
  repaintAnimation?.cancel();
}
