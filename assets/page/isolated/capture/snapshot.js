// Builds the page snapshot: the elements in and near a capture, with their text, boxes and styles.
// src/model/page_snapshot.rs describes the format.

/** @typedef {{x: number, y: number, width: number, height: number}} SnapshotRect */

/**
 * An element included in the snapshot. `cut` is set if children far from the capture were omitted.
 * @typedef {{
 *   element: Element, rect: SnapshotRect, children: RetainedElement[],
 *   hidden?: true, masked?: true, cut?: true, scroll?: string,
 * }} RetainedElement
 */

/** Elements within this distance of the capture are included, so that one that shifts into view is not seen as new. */
const SNAPSHOT_MARGIN = 400;
const MAX_SNAPSHOT_ELEMENTS = 10_000;
const MAX_HIDDEN_SIBLINGS = 100;
const UNRENDERED_TAGS = parseWordSet(
  "head script style link meta title template noscript source track wbr defs desc metadata",
);
const LEAF_TAGS = parseWordSet("select textarea canvas video audio iframe object");
const SNAPSHOT_ROLES =
  parseWordSet(`button checkbox combobox dialog heading img link menuitem option radio searchbox slider
  spinbutton switch tab textbox`);
const SHAPE_ATTRIBUTES = "d points x y x1 y1 x2 y2 cx cy r rx ry viewBox href xlink:href".split(" ");

/**
 * The elements of the latest snapshot, by node index.
 * @type {Element[]}
 */
let snapshotElements = [];

/** @param {number} index */
function getSnapshotElement(index) {
  return snapshotElements[index];
}

/**
 * @param {Hint[]} masks
 * @param {Hint | null} targetHint The captured element, for an element capture.
 * @param {boolean} fullPage
 * @returns {string} JSON text, which transfers to Retake much faster than an object.
 */
function takePageSnapshot(masks, targetHint, fullPage) {
  const maskedElements = findMaskedElements(masks);
  // Boxes are measured with the page prepared for the capture. Styles are read after it is restored.
  let area, bounds, root;
  try {
    if (targetHint) prepareElement(targetHint);
    else if (fullPage) preparePage();
    const { left = 0, top = 0, right = 0, bottom = 0 } = getCaptureArea([], targetHint, fullPage)?.edges ?? {};
    area = new DOMRect(Math.floor(left), Math.floor(top), right - left, bottom - top);
    bounds = new DOMRect(
      area.x - SNAPSHOT_MARGIN,
      area.y - SNAPSHOT_MARGIN,
      area.width + 2 * SNAPSHOT_MARGIN,
      area.height + 2 * SNAPSHOT_MARGIN,
    );
    root = collectRetainedElements(bounds, maskedElements);
  } finally {
    restorePage();
  }
  return runWithQueryCache(() => {
    const writer = new SnapshotWriter(maskedElements);
    if (root) writer.addElement(root, 0, area, {});
    snapshotElements = writer.elements;
    return JSON.stringify({
      reach: [bounds.left - area.x, bounds.top - area.y, bounds.right - area.x, bounds.bottom - area.y].map(Math.round),
      usual: Object.assign({}, ...STYLE_GROUPS.map((group) => group.defaults)),
      inherited: STYLE_GROUPS.filter((group) => group.isInherited).flatMap((group) => Object.keys(group.defaults)),
      variables: getRootVariables(),
      styles: Object.fromEntries(writer.styles),
      nodes: writer.nodes,
    });
  });
}

/**
 * @param {DOMRect} bounds The area whose elements are included. Its height is reduced at `MAX_SNAPSHOT_ELEMENTS`.
 * @param {ReadonlySet<Element>} maskedElements
 */
function collectRetainedElements(bounds, maskedElements) {
  const findNearbyMasks = buildSpatialIndex(
    Array.from(maskedElements, (element) => ({ box: getEdges(element) })).filter(({ box }) => box.right > box.left),
  );
  const maskAncestors = new Set(
    [...maskedElements].flatMap((element) => getInclusiveAncestors(element, getLayoutParent)),
  );
  /** @param {DOMRect} rect */
  const isInsideMask = (rect) =>
    maskedElements.size > 0 &&
    rect.width > 0 &&
    findNearbyMasks(rect).some(
      ({ box }) => box.left <= rect.left && box.top <= rect.top && box.right >= rect.right && box.bottom >= rect.bottom,
    );
  /** @param {SnapshotRect} rect */
  const intersectsBounds = ({ x, y, width, height }) =>
    x + width > bounds.left && x < bounds.right && y + height > bounds.top && y < bounds.bottom;
  let remainingCount = MAX_SNAPSHOT_ELEMENTS;

  /**
   * @param {Element} element
   * @param {SnapshotRect} parentRect
   * @returns {RetainedElement | undefined}
   */
  const visitElement = (element, parentRect) => {
    if (remainingCount <= 0) return undefined;
    const ownRect = element.getBoundingClientRect();
    const display = ownRect.width === 0 && ownRect.height === 0 ? getDisplay(element) : "";
    const hasNoBox = display === "none" || display === "contents";
    /** @type {RetainedElement} */
    const retained = { element, rect: hasNoBox ? parentRect : ownRect, children: [] };
    if (maskedElements.has(element) || (isInsideMask(ownRect) && !maskAncestors.has(element))) retained.masked = true;
    if (display === "none") retained.hidden = true;
    else if (!retained.masked) {
      let hiddenCount = 0;
      for (const child of getRenderedChildren(element)) {
        if (!isElementNode(child) || UNRENDERED_TAGS.has(child.localName)) continue;
        const retainedChild = visitElement(child, retained.rect);
        if (!retainedChild) retained.cut = true;
        else if (!retainedChild.hidden || hiddenCount++ < MAX_HIDDEN_SIBLINGS) retained.children.push(retainedChild);
      }
    }
    if (retained.children.length === 0 && !intersectsBounds(retained.rect)) return undefined;
    if (element.scrollTop || element.scrollLeft)
      retained.scroll = `${Math.round(element.scrollLeft)}, ${Math.round(element.scrollTop)}`;
    if (!retained.hidden && --remainingCount === 0) bounds.height = Math.max(0, retained.rect.y - bounds.top);
    return retained;
  };
  return visitElement(document.documentElement, bounds);
}

/** @param {Element} element */
function getRenderedChildren(element) {
  if (LEAF_TAGS.has(element.localName)) return [];
  if (element instanceof HTMLDetailsElement && !element.open)
    return Array.from(element.querySelectorAll(":scope > summary"));
  return element.shadowRoot ? getChildNodes(element.shadowRoot) : getComposedChildren(element);
}

class SnapshotWriter {
  /** @type {object[]} */
  nodes = [];
  /** @type {Element[]} */
  elements = [];
  /** @type {Map<string, StyleValues>} */
  styles = new Map();
  #maskedElements;

  /** @param {ReadonlySet<Element>} maskedElements */
  constructor(maskedElements) {
    this.#maskedElements = maskedElements;
  }

  /**
   * @param {RetainedElement} retained
   * @param {number} depth
   * @param {SnapshotRect} parentRect
   * @param {StyleValues} inheritedStyles
   */
  addElement({ element, rect, children, hidden, masked, cut, scroll }, depth, parentRect, inheritedStyles) {
    // A transform can move a box beyond the range of the stored integer type.
    const roundLength = (/** @type {number} */ length) => Math.round(Math.max(-1e9, Math.min(length || 0, 1e9)));
    const box = [
      roundLength(rect.x) - roundLength(parentRect.x),
      roundLength(rect.y) - roundLength(parentRect.y),
      roundLength(rect.width),
      roundLength(rect.height),
    ];
    const node = { depth, tag: element.localName.toWellFormed(), box, hidden, masked, cut };
    if (masked) return this.#pushNode(element, node);
    const identifiers = {
      id: normalizeSnapshotText(element.getAttribute("id")),
      class: normalizeSnapshotText(element.getAttribute("class")),
    };
    if (hidden) return this.#pushNode(element, { ...node, ...identifiers });

    const style = getCachedStyle(element);
    const { ownStyles, inheritableStyles } = readStyles(element, style, false, inheritedStyles);
    const content = style.visibility === "visible" ? this.#readContent(element, scroll) : {};
    this.#pushNode(element, { ...node, ...identifiers, ...content, style: this.#internStyle(ownStyles) });
    const pseudoGeometry = { depth: depth + 1, box: [0, 0, box[2], box[3]] };
    this.#addPseudoElement(element, "::before", pseudoGeometry, inheritableStyles);
    for (const child of children) this.addElement(child, depth + 1, rect, inheritableStyles);
    this.#addPseudoElement(element, "::after", pseudoGeometry, inheritableStyles);
    if (element.matches(":placeholder-shown"))
      this.#addPseudoElement(element, "::placeholder", pseudoGeometry, inheritableStyles);
    if (element.matches(":modal")) this.#addPseudoElement(element, "::backdrop", pseudoGeometry, inheritableStyles);
  }

  /**
   * @param {Element} element
   * @param {string} tag
   * @param {object} geometry
   * @param {StyleValues} inheritedStyles
   */
  #addPseudoElement(element, tag, geometry, inheritedStyles) {
    const style = getComputedStyle(element, tag);
    const { content } = style;
    if (content === "none" || style.display === "none") return;
    const facts = content === "normal" ? undefined : { content: normalizeCssValue(content) };
    this.#pushNode(element, {
      ...geometry,
      tag,
      facts,
      style: this.#internStyle(readStyles(element, style, true, inheritedStyles).ownStyles),
    });
  }

  /**
   * @param {Element} element
   * @param {string | undefined} scroll
   */
  #readContent(element, scroll) {
    const role = getRole(element);
    const runs = getRenderedChildren(element).map((child) =>
      isTextNode(child) ? child.data : isElementNode(child) ? " " : "",
    );
    const isLabeled = isFormField(element) || element.matches("img,[aria-label],[aria-labelledby]");
    return {
      role: SNAPSHOT_ROLES.has(role) ? role : undefined,
      label: isLabeled
        ? normalizeSnapshotText(getAccessibleName(element, { maskedElements: this.#maskedElements }))
        : undefined,
      text: normalizeSnapshotText(isInputButton(element) ? element.value : runs.join("")),
      facts: { ...getRenderedState(element), scroll },
    };
  }

  /**
   * The name is a hash of `values`, so an unrelated edit does not change an element's line in the file.
   * @param {StyleValues} values
   */
  #internStyle(values) {
    const name = getCached(hashText, JSON.stringify(values));
    this.styles.set(name, values);
    return name;
  }

  /**
   * @param {Element} element
   * @param {object} node
   */
  #pushNode(element, node) {
    this.elements.push(element);
    this.nodes.push(node);
  }
}

/** @param {string | null | undefined} text */
function normalizeSnapshotText(text) {
  return (text && truncateAtWordBoundary(normalizeWhitespace(text))) || undefined;
}

/**
 * Returns the rendered state of `element` that is neither text nor style.
 * @param {Element} element
 */
function getRenderedState(element) {
  /** @type {Record<string, string | undefined>} */
  const facts = {};
  if (element instanceof HTMLInputElement && ["checkbox", "radio"].includes(element.type)) {
    facts.checked = element.indeterminate ? "mixed" : String(element.checked);
  } else if (element instanceof HTMLSelectElement) {
    facts.value = normalizeSnapshotText(Array.from(element.selectedOptions, (option) => option.label).join(", "));
  } else if (element instanceof HTMLProgressElement || element instanceof HTMLMeterElement) {
    facts.value = String(element.value);
  } else if (isFormField(element) && !isInputButton(element)) {
    facts.value = normalizeSnapshotText(getRedactedValue(element));
    facts.placeholder = normalizeSnapshotText(element.getAttribute("placeholder"));
  } else if (element instanceof HTMLImageElement) {
    facts.src = toPortableUrl(element.currentSrc) + (element.naturalWidth > 0 ? "" : " (not loaded)");
  } else if (element instanceof HTMLDetailsElement) {
    facts.open = String(element.open);
  } else if (element instanceof SVGElement) {
    facts.shape = hashText(SHAPE_ATTRIBUTES.map((name) => element.getAttribute(name)).join());
  }
  return facts;
}
