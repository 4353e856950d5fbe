// Extracts the text of elements, and matches it against a hint's text.

/** @typedef {(node: Element | ShadowRoot) => boolean} TextPredicate */

/**
 * Collapses and trims whitespace, and removes soft hyphens and zero-width spaces.
 * @param {string} text
 */
function normalizeWhitespace(text) {
  return text.replace(/[\u00ad\u200b]/g, "").replace(/\s+/g, " ").trim();
}

const NON_TEXT_TAGS = parseWordSet("script style noscript");

/** @param {Element | ShadowRoot} node */
function canContainText(node) {
  return !(isElementNode(node) && NON_TEXT_TAGS.has(node.localName)) && !document.head?.contains(node);
}

/**
 * @param {Node} node
 * @returns {node is HTMLInputElement & {type: "button" | "submit" | "reset"}}
 */
function isInputButton(node) {
  return node instanceof HTMLInputElement && ["button", "submit", "reset"].includes(node.type);
}

/**
 * Returns all text in `node`, including hidden text, followed by the text of its shadow tree.
 * @param {Element | ShadowRoot} node
 * @returns {string}
 */
function getTextContent(node) {
  return getCached(computeTextContent, node);
}

/** @param {Element | ShadowRoot} node */
function computeTextContent(node) {
  if (!canContainText(node)) return "";
  if (isInputButton(node)) return node.value;
  let text = "";
  for (let child = node.firstChild; child; child = child.nextSibling) {
    if (isTextNode(child)) text += child.data;
    else if (isElementNode(child)) text += getTextContent(child);
  }
  return isElementNode(node) && node.shadowRoot ? text + getTextContent(node.shadowRoot) : text;
}

/**
 * Returns the runs of text directly inside `node`. Comment nodes, which frameworks insert, do not split a run.
 * @param {Element | ShadowRoot} node
 */
function getTextRuns(node) {
  if (!canContainText(node)) return [];
  if (isInputButton(node)) return [node.value];
  const runs = [""];
  for (const child of getChildNodes(node)) {
    if (isTextNode(child)) runs[runs.length - 1] += child.data;
    else if (isElementNode(child)) runs.push("");
  }
  return runs.filter(Boolean);
}

/**
 * @param {string} substring
 * @returns {(text: string) => boolean}
 */
function createSubstringMatcher(substring) {
  const expected = normalizeWhitespace(substring).toLowerCase();
  return (text) => normalizeWhitespace(text).toLowerCase().includes(expected);
}

/**
 * @param {(text: string) => boolean} matchesText
 * @returns {TextPredicate}
 */
function createFullTextPredicate(matchesText) {
  return (node) => canContainText(node) && matchesText(getTextContent(node));
}

/**
 * Returns a predicate for nodes that have a direct text run equal to `text`.
 * @param {string} text
 * @returns {TextPredicate}
 */
function createOwnTextPredicate(text) {
  const expected = normalizeWhitespace(text);
  return (node) => {
    const runs = getTextRuns(node);
    return runs.length > 0
      ? runs.some((run) => normalizeWhitespace(run) === expected)
      : expected === "" && canContainText(node);
  };
}

/**
 * Restricts `predicate` to the innermost elements that satisfy it.
 * @param {TextPredicate} predicate
 * @returns {(element: Element) => boolean}
 */
function restrictToInnermost(predicate) {
  return (element) =>
    predicate(element) &&
    !getChildNodes(element).some((child) => isElementNode(child) && predicate(child)) &&
    !(element.shadowRoot && predicate(element.shadowRoot));
}

/**
 * Returns the innermost elements whose text contains `substring`.
 * @param {Scope} scope
 * @param {string} substring
 */
function findByText(scope, substring) {
  const predicate = createFullTextPredicate(createSubstringMatcher(substring));
  // If a parent's text does not match, its children's cannot, so most of the page is never compared.
  /** @type {Set<Element | null>} */
  const nonMatching = new Set();
  const matches = getInclusiveDescendants(scope).filter((element) => {
    const isMatch = !nonMatching.has(element.parentElement) && predicate(element);
    if (!isMatch) nonMatching.add(element);
    return isMatch;
  });
  return matches.filter(restrictToInnermost(predicate));
}
