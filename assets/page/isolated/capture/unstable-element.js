// Identifies the element that keeps a page from stabilizing, and a mask selector that would cover it.

const MUTATION_POLL_INTERVAL_MS = 300;
/** Enough polls to detect an element that changes once per second. */
const MAX_MUTATION_POLLS = 4;
/** Changed regions are padded, so they extend this many pixels beyond the change. */
const REGION_PADDING = 8;

/**
 * Returns the elements that the page mutates within `MAX_MUTATION_POLLS` polls.
 * @param {(element: Element) => boolean} isCandidate Polling ends early once a mutated element satisfies it.
 */
async function collectMutatedElements(isCandidate) {
  /** @type {Set<Element>} */
  const mutatedElements = new Set();
  const observer = new MutationObserver((records) => {
    for (const { target } of records) {
      const element = isElementNode(target) ? target : getParentOrHost(target);
      if (element) mutatedElements.add(element);
    }
  });
  for (const tree of collectTreeRoots(document)) observer.observe(tree, ALL_MUTATIONS);
  for (let pollCount = 0; pollCount < MAX_MUTATION_POLLS && ![...mutatedElements].some(isCandidate); pollCount++)
    await waitForTimeout(MUTATION_POLL_INTERVAL_MS);
  observer.disconnect();
  return mutatedElements;
}

/**
 * Returns the most stable selector that matches only `element`.
 * @param {Element} element
 * @returns {string}
 */
function buildUniqueSelector(element) {
  const testId = element.getAttribute("data-testid");
  const isStableName = (/** @type {string} */ name) => name && !/\d{3}|:/.test(name);
  const candidates = [
    ...(testId ? [`[data-testid=${JSON.stringify(testId)}]`] : []),
    ...[element.getAttribute("id") ?? ""].filter(isStableName).map((id) => `#${CSS.escape(id)}`),
    ...[...element.classList].filter(isStableName).map((name) => `.${CSS.escape(name)}`),
    CSS.escape(element.localName),
  ];
  const uniqueSelector = candidates.find((css) => queryDescendants(document, css).length === 1);
  const parent = getParentOrHost(element);
  if (uniqueSelector || !parent) return uniqueSelector ?? ":root";
  const childIndex = getChildNodes(element.parentNode ?? parent).filter(isElementNode).indexOf(element) + 1;
  return `${buildUniqueSelector(parent)} > ${CSS.escape(element.localName)}:nth-child(${childIndex})`;
}

/** @param {Edges[]} regions Where two screenshots differed, in viewport coordinates. */
async function findUnstableElement(regions) {
  const region = regions.reduce((a, b) => (computeArea(b) > computeArea(a) ? b : a));
  const initialBoxes = new Map(getAllBoxes(document).map(({ element, box }) => [element, box]));
  const hasOverlappedRegion = (/** @type {Element} */ element) =>
    [initialBoxes.get(element), element.getBoundingClientRect()].some(
      (box) => box && hasArea(intersectEdges(box, region)),
    );
  const mutatedElements = await collectMutatedElements(hasOverlappedRegion);
  return runWithQueryCache(() => {
    // Sorted by intersection over union with `region`. In a tie, the innermost element comes last.
    const candidates = getAllBoxes(document)
      .filter(
        ({ element, box }) =>
          hasArea(intersectEdges(box, region)) && isPainted(element) && !isMasked(element, lastMaskedElements),
      )
      .map(({ element, box }) => {
        const sharedArea = computeArea(intersectEdges(box, region));
        return { element, overlapRatio: sharedArea / (computeArea(box) + computeArea(region) - sharedArea) };
      })
      .toSorted((a, b) => a.overlapRatio - b.overlapRatio)
      .map(({ element }) => element);
    const hasMoved = (/** @type {Element} */ element) =>
      JSON.stringify(initialBoxes.get(element)) !== JSON.stringify(getEdges(element));
    // A blinking element may be hidden by now, and a moving element may have left the region.
    const unmaskedMutated = [...mutatedElements].filter(
      (element) => element.isConnected && !isMasked(element, lastMaskedElements),
    );
    const [blinkingElement, movedElement] = [unmaskedMutated.find(hasOverlappedRegion), unmaskedMutated.find(hasMoved)];
    const mediaElement = candidates.findLast((element) => element.matches("canvas,video,iframe"));
    const unstableElement =
      candidates.findLast((element) => mutatedElements.has(element)) ??
      mediaElement ??
      blinkingElement ??
      movedElement ??
      candidates.at(-1);
    if (!unstableElement) return null;

    // A mask covers its element's box, so that box must be stationary and contain all the movement.
    const maskElement = getInclusiveAncestors(unstableElement).find((element) => {
      const { left, top, right, bottom } = element.getBoundingClientRect();
      const spansRegionWidth = left - REGION_PADDING <= region.left && right + REGION_PADDING >= region.right;
      return (
        !hasMoved(element) &&
        spansRegionWidth &&
        top - REGION_PADDING <= region.top &&
        bottom + REGION_PADDING >= region.bottom
      );
    });
    const isFullPage = !maskElement || maskElement === document.body || maskElement === document.documentElement;
    return {
      element: describeElement(unstableElement, lastMaskedElements),
      mask: buildUniqueSelector(isFullPage ? unstableElement : maskElement).toWellFormed(),
    };
  });
}
