// Tracks the elements that an action masks.

/** The elements that the last capture masked. @type {Set<Element>} */
let lastMaskedElements = new Set();
/** @type {Hint[]} */
let actionMasks = [];

/** @param {Hint[]} masks */
function findMaskedElements(masks) {
  return runWithQueryCache(() => new Set(masks.flatMap(findElements)));
}

/** @param {Hint[]} masks The masks of the running action. No message quotes the elements that they match. */
function setActionMasks(masks) {
  // A mask with an invalid selector must fail the capture, not an earlier step.
  actionMasks = masks.filter(({ selector }) => selector === undefined || isValidSelector(selector));
}

/** @param {string} selector */
function isValidSelector(selector) {
  try {
    parseSelector(selector);
    return true;
  } catch (error) {
    if (error instanceof SelectorError) return false;
    throw error;
  }
}

/** Returns the elements that currently match the action's masks. */
function getMaskedElements() {
  return getCached(findMaskedElements, actionMasks);
}

/**
 * Whether `element` or one of its ancestors is in `maskedElements`.
 * @param {Element} element
 * @param {ReadonlySet<Element> | undefined} maskedElements
 */
function isMasked(element, maskedElements) {
  return (
    maskedElements !== undefined &&
    maskedElements.size > 0 &&
    getInclusiveAncestors(element, getLayoutParent).some((ancestor) => maskedElements.has(ancestor))
  );
}
