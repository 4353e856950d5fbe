// Geometry of boxes in viewport coordinates.

/** @typedef {{left: number, top: number, right: number, bottom: number}} Edges */

/**
 * @param {Edges} a
 * @param {Edges} b
 * @returns {Edges}
 */
function intersectEdges(a, b) {
  const [left, top] = [Math.max(a.left, b.left), Math.max(a.top, b.top)];
  return { left, top, right: Math.min(a.right, b.right), bottom: Math.min(a.bottom, b.bottom) };
}

/** @param {Edges} edges */
function hasArea({ left, top, right, bottom }) {
  return right > left && bottom > top;
}

/** @param {Edges} edges */
function computeArea(edges) {
  return hasArea(edges) ? (edges.right - edges.left) * (edges.bottom - edges.top) : 0;
}

/**
 * Returns the bounding box of `element` as a plain object, because each `DOMRect` read is a native call.
 * @param {Element} element
 * @returns {Edges}
 */
function getEdges(element) {
  const { left, top, right, bottom } = element.getBoundingClientRect();
  return { left, top, right, bottom };
}

const BAND_HEIGHT = 64;
const MAX_BANDS = 64;

/**
 * Returns the indexes of the horizontal bands that `box` overlaps, or `undefined` if there are over `MAX_BANDS`.
 * @param {Edges} box
 */
function getBandIndexes({ top, bottom }) {
  const firstBand = Math.floor(top / BAND_HEIGHT);
  const length = Math.floor(bottom / BAND_HEIGHT) - firstBand + 1;
  return length <= MAX_BANDS ? Array.from({ length }, (_, offset) => firstBand + offset) : undefined;
}

/**
 * Indexes `items` by vertical position, so that a mask in each row of a long table is not compared with every other
 * row.
 * @template {{box: Edges}} T
 * @param {T[]} items
 * @returns {(box: Edges) => T[]} Returns an unordered superset of the items that overlap `box`.
 */
function buildSpatialIndex(items) {
  /** @type {Map<number | "tall", T[]>} */
  const itemsByBand = new Map();
  for (const item of items) {
    for (const band of getBandIndexes(item.box) ?? /** @type {const} */ (["tall"])) {
      if (!itemsByBand.has(band)) itemsByBand.set(band, []);
      itemsByBand.get(band)?.push(item);
    }
  }
  return (box) => {
    const bands = getBandIndexes(box);
    return bands
      ? [...new Set(bands.flatMap((band) => itemsByBand.get(band) ?? [])), ...(itemsByBand.get("tall") ?? [])]
      : items;
  };
}
