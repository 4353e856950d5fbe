// Computes which elements are painted over an element. Hit testing cannot: it covers only the viewport, and skips
// elements that are inert or ignore pointer events.

const STACKING_PROPERTIES = [
  "transform",
  "translate",
  "rotate",
  "scale",
  "filter",
  "backdrop-filter",
  "perspective",
  "clip-path",
];
const SELF_PAINTING_SELECTOR = "img,svg,canvas,video,iframe,input,select,textarea,button";
/** A background with a lower alpha is translucent, so a mask is still visible through it. */
const MIN_OPAQUE_ALPHA = 0.85;

/** @param {Element} element */
function isInTopLayer(element) {
  return element.matches(":modal,:popover-open");
}

/** @param {CSSStyleDeclaration} style */
function hasStackingEffect(style) {
  return STACKING_PROPERTIES.some((name) => style.getPropertyValue(name) !== "none");
}

/**
 * Returns the box of `element` after clipping by its scroll containers and other clipping ancestors.
 * @param {Element} element
 * @returns {Edges}
 */
function getClippedEdges(element) {
  /** @type {Edges} */
  let edges = element.getBoundingClientRect();
  let descendant = element;
  for (const ancestor of getInclusiveAncestors(getLayoutParent(element), getLayoutParent)) {
    // The overflow of the body and the root element applies to the viewport.
    if (isInTopLayer(descendant) || ancestor === document.body || ancestor === document.documentElement) break;
    const [{ position }, style] = [getCachedStyle(descendant), getCachedStyle(ancestor)];
    const escapesClip = position === "fixed" || (position === "absolute" && style.position === "static");
    if (escapesClip && !hasStackingEffect(style) && !isInTopLayer(ancestor)) continue;
    descendant = ancestor;
    if (style.display === "inline" || style.display === "contents") continue;
    const box = ancestor.getBoundingClientRect();
    const [left, right] = style.overflowX === "visible" ? [-Infinity, Infinity] : [box.left, box.right];
    const [top, bottom] = style.overflowY === "visible" ? [-Infinity, Infinity] : [box.top, box.bottom];
    edges = intersectEdges(edges, { left, top, right, bottom });
  }
  return intersectEdges(edges, edges);
}

/**
 * Returns the layers in which `element` is painted, outermost first, each with its `z-index`.
 * @param {Element} element
 */
function getPaintLayers(element) {
  /** @type {{layer: Element, zIndex: number}[]} */
  const layers = [];
  for (const layer of getInclusiveAncestors(element, getLayoutParent)) {
    if (isInTopLayer(layer)) return [{ layer, zIndex: Infinity }, ...layers];
    const style = getCachedStyle(layer);
    const isPositioned = style.position !== "static";
    const hasZIndex =
      style.zIndex !== "auto" && (isPositioned || /flex|grid/.test(getDisplay(getLayoutParent(layer) ?? layer)));
    const isStackingContext =
      hasZIndex || /fixed|sticky/.test(style.position) || style.opacity !== "1" || style.isolation === "isolate";
    if (isStackingContext || hasStackingEffect(style) || (isPositioned && layers.length === 0)) {
      layers.unshift({ layer, zIndex: hasZIndex ? Number(style.zIndex) : 0 });
    }
  }
  return layers;
}

/**
 * @param {Element} upper
 * @param {Element} lower
 */
function isPaintedAfter(upper, lower) {
  const [upperLayers, lowerLayers] = [getCached(getPaintLayers, upper), getCached(getPaintLayers, lower)];
  let depth = 0;
  while (upperLayers[depth] && upperLayers[depth].layer === lowerLayers[depth]?.layer) depth++;
  // Content with no further layer is painted between the negative `z-index` layers and the others.
  const [a, b] = [
    upperLayers[depth] ?? { layer: upper, zIndex: -0.5 },
    lowerLayers[depth] ?? { layer: lower, zIndex: -0.5 },
  ];
  if (a.zIndex !== b.zIndex) return a.zIndex > b.zIndex;
  return a.zIndex !== -0.5 && sortInTreeOrder([a.layer, b.layer])[1] === a.layer;
}

/** @param {Element} element */
function paintsOpaqueContent(element) {
  if (!isPainted(element)) return false;
  const { backgroundColor, backgroundImage, opacity } = getCachedStyle(element);
  const alpha = Number(/(?:^rgba\(.*,|\/)\s*([\d.]+)\)$/.exec(backgroundColor)?.[1] ?? 1) * Number(opacity);
  const hasText = getChildNodes(element).some((node) => isTextNode(node) && node.data.trim());
  return alpha >= MIN_OPAQUE_ALPHA || backgroundImage !== "none" || hasText || element.matches(SELF_PAINTING_SELECTOR);
}

/** @param {Document} root */
function getAllBoxes(root) {
  return queryDescendants(root).map((element) => ({ element, box: getEdges(element) }));
}

/** @param {Document} root */
function indexAllBoxes(root) {
  return buildSpatialIndex(getAllBoxes(root));
}

/**
 * Returns the elements that occlude `target` within `edges`. Call it inside `runWithQueryCache`.
 * @param {Element} target
 * @param {Edges} edges
 */
function findOccluders(target, edges) {
  const ancestors = new Set(getInclusiveAncestors(target, getLayoutParent));
  return getCached(indexAllBoxes, document)(edges)
    .filter(({ element, box }) => hasArea(intersectEdges(box, edges)) && !ancestors.has(element))
    .map(({ element }) => element)
    .filter((element) => !getInclusiveAncestors(element, getLayoutParent).includes(target))
    .filter((element) => paintsOpaqueContent(element) && isPaintedAfter(element, target))
    .filter((element) => hasArea(intersectEdges(getClippedEdges(element), edges)));
}
