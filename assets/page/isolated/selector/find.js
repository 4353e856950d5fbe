// Resolves a hint to the elements that it matches.

/**
 * @typedef {{x: number, y: number}} Point
 * @typedef {"header" | "main" | "footer" | "modal"} Landmark
 * @typedef {{role?: string, text?: string, selector?: string, position?: Landmark, point?: Point}} Hint
 */

/** @type {Record<Landmark, string[]>} */
const LANDMARK_ROLES = {
  header: ["banner"],
  main: ["main"],
  footer: ["contentinfo"],
  modal: ["dialog", "alertdialog"],
};

/**
 * Returns every element that `hint` matches. A step uses the first. Throws a `SelectorError` if `hint.selector` is
 * invalid.
 * @param {Hint} hint
 * @returns {Element[]}
 */
function findElements(hint) {
  return runWithQueryCache(() => {
    const matches = findHintMatches(hint);
    if (!hint.position) return matches;
    const roles = LANDMARK_ROLES[hint.position];
    const preferred = matches.filter(
      (match) =>
        isVisible(match) &&
        getInclusiveAncestors(match, getLayoutParent).some((ancestor) => roles.includes(getRole(ancestor))),
    );
    return [...new Set([...preferred, ...matches])];
  });
}

/** @param {Hint} hint */
function findHintMatches({ role, text, selector, point }) {
  if (role !== undefined) {
    const nameConditions =
      text === undefined ? [] : [{ name: "name", value: text, matchesText: createOperatorMatcher("*=", text, true) }];
    return createRoleFinder(role.trim().toLowerCase(), nameConditions)(document);
  }
  if (selector !== undefined) return findBySelector(selector);
  if (text !== undefined) return findByText(document, text);
  const elementAtPoint = point && findElementAtPoint(point);
  return elementAtPoint ? [elementAtPoint] : [];
}

/** @param {string} selector */
function findBySelector(selector) {
  try {
    return parseSelector(selector)(document);
  } catch (error) {
    if (!(error instanceof SelectorError)) throw error;
    throw new SelectorError(`cannot parse the selector \`${truncateText(selector, 200)}\`: ${error.message}`);
  }
}
