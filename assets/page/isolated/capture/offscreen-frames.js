// Scrolls to each cross-origin frame that the browser does not paint while it is outside the viewport.

/**
 * Each frame, with its edges in the capture and its occluders at that position.
 * @type {{frame: Element, edges: Edges, occluders: Element[]}[]}
 */
let offscreenFrames = [];

/**
 * @param {Edges} area The capture area.
 * @returns {number} The number of offscreen frames.
 */
function collectOffscreenFrames(area) {
  const viewport = { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
  offscreenFrames = runWithQueryCache(() =>
    queryDescendants(document, "iframe")
      .filter((frame) => frame instanceof HTMLIFrameElement && !frame.contentDocument)
      .filter((frame) => isPainted(frame) && !isMasked(frame, lastMaskedElements))
      .map((frame) => ({ frame, edges: getClippedEdges(frame) }))
      .filter(({ edges }) => hasArea(intersectEdges(edges, area)) && !hasArea(intersectEdges(edges, viewport)))
      .map(({ frame, edges }) => ({ frame, edges, occluders: findOccluders(frame, edges) })),
  );
  return offscreenFrames.length;
}

/**
 * @param {number} index
 * @returns {Promise<Edges>} The frame's edges in the capture.
 */
async function scrollToOffscreenFrame(index) {
  const { frame, edges } = offscreenFrames[index];
  const { left, top } = getClippedEdges(frame);
  scrollBy({ left: Math.floor(left), top: Math.floor(top), behavior: "instant" });
  await waitForPaint();
  return edges;
}

/** @param {number} index */
function getOffscreenFrameArea(index) {
  const { frame, occluders } = offscreenFrames[index];
  const edges = getClippedEdges(frame);
  // Fixed and sticky bars have moved with the viewport, and may now occlude the frame.
  runWithQueryCache(() => findOccluders(frame, edges))
    .filter((occluder) => !occluders.includes(occluder))
    .forEach(hideElement);
  return { edges, scrollOffset: [scrollX, scrollY], masks: [], offscreenFrameCount: 0 };
}
