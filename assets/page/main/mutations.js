// Records changes to a document while it is settled and captured.

const MAX_UNSTABLE_NODES = 200;

/** @type {MutationObserver | undefined} */
let mutationObserver;
let hasPageChanged = false;

/** @param {{target: any}[]} changes */
function recordChanges(changes) {
  hasPageChanged ||= changes.length > 0;
  if (settleState && settleState.spentMs >= SETTLE_BUDGET_MS / 2) {
    for (const { target } of changes)
      if (settleState.unstableNodes.size < MAX_UNSTABLE_NODES) settleState.unstableNodes.add(target);
  }
}

/** @param {Event} event */
function recordEvent(event) {
  if (mutationObserver) recordChanges([event]);
}

/** @param {(Document | ShadowRoot)[]} roots */
function observeChanges(roots) {
  mutationObserver ??= new native.MutationObserver(recordChanges);
  for (const root of roots) {
    mutationObserver.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
    for (const type of ["scroll", "load"])
      native.addEventListener.call(root, type, recordEvent, { capture: true, passive: true });
  }
}

function takeChangeFlag() {
  recordChanges(mutationObserver?.takeRecords() ?? []);
  const hasChanged = hasPageChanged;
  hasPageChanged = false;
  return hasChanged;
}

function stopObservingChanges() {
  mutationObserver?.disconnect();
  mutationObserver = undefined;
}

/** @typedef {{edges: Edges, masks: {edges: Edges}[]}} CaptureArea */

/**
 * Whether any continuously changing node is inside `captureArea` and not masked.
 * @param {Set<Node>} unstableNodes
 * @param {CaptureArea | null} captureArea
 */
function hasVisibleUnstableNode(unstableNodes, captureArea) {
  const { edges, masks } = (window === window.top && captureArea) || {
    edges: { left: 0, top: 0, right: innerWidth, bottom: innerHeight },
    masks: [],
  };
  const canvases = usedFeatures.canvas ? queryAllRoots("canvas") : [];
  return (
    unstableNodes.size >= MAX_UNSTABLE_NODES ||
    [...unstableNodes, ...canvases].some((node) => {
      let element = node instanceof Element ? node : node.parentElement;
      if (!node.isConnected || element?.localName === "title") return false;
      while (element && element.getClientRects().length === 0) element = element.parentElement;
      if (!element) return true;
      const { left, top, right, bottom } = element.getBoundingClientRect();
      const isInsideMask = (/** @type {Edges} */ mask) =>
        left >= mask.left && top >= mask.top && right <= mask.right && bottom <= mask.bottom;
      const isOutside = left > edges.right || top > edges.bottom || right < edges.left || bottom < edges.top;
      return !isOutside && !masks.some((mask) => isInsideMask(mask.edges));
    })
  );
}
