// Suggests similar elements for a hint that matched nothing.

/** @typedef {{similarity: number, getDescription: () => string}} NearMatch */

const MAX_NEAR_MATCHES = 5;
const MIN_SIMILARITY = 0.4;

/**
 * Returns descriptions of the near matches, most similar first.
 * @param {Hint} hint
 */
function findNearMatches(hint) {
  return runWithQueryCache(() => {
    const candidates = findNearCandidates(hint).filter(({ similarity }) => similarity >= MIN_SIMILARITY);
    const topCandidates = candidates.sort((a, b) => b.similarity - a.similarity).slice(0, 10 * MAX_NEAR_MATCHES);
    return [...new Set(topCandidates.map(({ getDescription }) => getDescription().toWellFormed()))].slice(
      0,
      MAX_NEAR_MATCHES,
    );
  });
}

/**
 * @param {Hint} hint
 * @returns {NearMatch[]}
 */
function findNearCandidates({ role, text, selector }) {
  if (role === undefined && selector !== undefined) return findSimilarSelectors(selector);
  const expectedRole = role?.trim().toLowerCase();
  if (text !== undefined) return findSimilarText(text, expectedRole);
  return expectedRole === undefined ? [] : findSimilarRoles(expectedRole);
}

/**
 * Returns a function that scores a text from 0 to 1 by the bigrams that it shares with `expected`.
 * @param {string} expected
 */
function createSimilarityScorer(expected) {
  /** @param {string} text */
  const getBigrams = (text) => {
    const padded = ` ${normalizeWhitespace(text.slice(0, 500)).toLowerCase()} `;
    return new Set(Array.from({ length: padded.length - 1 }, (_, index) => padded.slice(index, index + 2)));
  };
  const expectedBigrams = getBigrams(expected);
  /** @param {string} text */
  return (text) => {
    const bigrams = getBigrams(text);
    const sharedCount = bigrams.intersection(expectedBigrams).size;
    // A hint is often a substring of the text, so the text's extra bigrams have a lower weight.
    return sharedCount / (0.75 * expectedBigrams.size + 0.25 * bigrams.size);
  };
}

/**
 * @param {Element} element
 * @param {number} similarity
 * @returns {NearMatch}
 */
function createNearMatch(element, similarity) {
  return { similarity, getDescription: () => describeElement(element) + (isExposed(element) ? "" : " (hidden)") };
}

/** @param {string} role */
function findSimilarRoles(role) {
  const scoreSimilarity = createSimilarityScorer(role);
  return queryDescendants(document)
    .filter(getRole)
    .map((element) => createNearMatch(element, scoreSimilarity(getRole(element))));
}

/**
 * @param {string} text
 * @param {string | undefined} role
 */
function findSimilarText(text, role) {
  const scoreSimilarity = createSimilarityScorer(text);
  /** @type {Set<Element | null>} */
  const coveredByName = new Set();
  const maskedElements = getMaskedElements();
  return queryDescendants(document).flatMap((element) => {
    const elementRole = getRole(element);
    const name =
      elementRole && elementRole !== "row"
        ? getAccessibleName(element, { maskedElements, includeHidden: !isExposed(element) })
        : "";
    const isCoveredByName = coveredByName.has(element.parentElement);
    if (isCoveredByName || (name && NAME_FROM_CONTENT_ROLES.has(elementRole))) coveredByName.add(element);
    const elementText =
      name ||
      (isCoveredByName || isFormField(element) || isMasked(element, maskedElements)
        ? ""
        : getTextRuns(element).join(" "));
    if (!elementText.trim()) return [];
    // An element with the expected role needs less text similarity.
    return createNearMatch(element, scoreSimilarity(elementText) + (elementRole === role ? 0.2 : 0));
  });
}

/**
 * Returns near matches for each ID, class, attribute value and text in `selector`.
 * @param {string} selector
 * @returns {NearMatch[]}
 */
function findSimilarSelectors(selector) {
  const tokens = selector.matchAll(
    /\[([\w-]+)\s*\W?=\s*["']?([^\]"']*)[^\]]*\]|\(\s*["']([^"']+)["']|text\s*=\s*([^>]+)|([#.])([\w-]+)/g,
  );
  return [...tokens].slice(-4).flatMap(([, attribute, value, quoted, text, prefix, name]) => {
    if (attribute === "name" && /role\s*=/.test(selector)) return findSimilarText(value, undefined);
    if (attribute)
      return findSimilarAttributes(attribute, value, (candidate) => `[${attribute}=${JSON.stringify(candidate)}]`);
    if (prefix)
      return findSimilarAttributes(
        prefix === "#" ? "id" : "class",
        name,
        (candidate) => prefix + CSS.escape(candidate),
      );
    return findSimilarText(quoted ?? text, undefined);
  });
}

/**
 * Returns the page's other values of `attribute`, or none if `expected` occurs, since it did not cause the failure.
 * @param {string} attribute
 * @param {string} expected
 * @param {(value: string) => string} toSelector
 * @returns {NearMatch[]}
 */
function findSimilarAttributes(attribute, expected, toSelector) {
  const values = new Set(
    queryDescendants(document, `[${CSS.escape(attribute)}]`)
      .filter((element) => canQuoteAttribute(element, attribute.toLowerCase()))
      .flatMap((element) => (attribute === "class" ? [...element.classList] : (element.getAttribute(attribute) ?? ""))),
  );
  if (values.has(expected)) return [];
  const scoreSimilarity = createSimilarityScorer(expected);
  return [...values].map((value) => ({
    similarity: scoreSimilarity(value),
    getDescription: () => truncateText(toSelector(value), 80),
  }));
}

/**
 * Whether a message may include the value of `attribute`.
 * @param {Element} element
 * @param {string} attribute
 */
function canQuoteAttribute(element, attribute) {
  if (attribute === "id" || attribute === "class") return true;
  return !isMasked(element, getMaskedElements()) && !(attribute.endsWith("value") && isPasswordField(element));
}
