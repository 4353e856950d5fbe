// DOM traversal through open shadow roots, and visibility checks.
//
// A form's fields shadow its properties by name, so these scripts avoid the properties that are likely field names,
// such as `id`, `style` and `children`, on elements that may be forms.

/** @typedef {Document | Element} Scope */

/** @type {Map<Function, Map<unknown, any>> | null} */
let queryCache = null;

/**
 * Runs `query` with the `getCached` cache enabled. `query` must not mutate the page.
 * @template T
 * @param {() => T} query
 * @returns {T}
 */
function runWithQueryCache(query) {
  if (queryCache) return query();
  queryCache = new Map();
  try {
    return query();
  } finally {
    queryCache = null;
  }
}

/**
 * Returns `compute(key)`, memoized until the outermost `runWithQueryCache` call returns.
 * @template K, V
 * @param {(key: K) => V} compute
 * @param {K} key
 * @returns {V}
 */
function getCached(compute, key) {
  if (!queryCache) return compute(key);
  let cache = queryCache.get(compute);
  if (!cache) queryCache.set(compute, (cache = new Map()));
  let value = cache.get(key);
  if (value === undefined) cache.set(key, (value = compute(key)));
  return value;
}

/** @param {string} words Separated by whitespace. */
function parseWordSet(words) {
  return new Set(words.trim().split(/\s+/));
}

/**
 * @param {Node} node
 * @returns {node is Element}
 */
function isElementNode(node) {
  return node.nodeType === Node.ELEMENT_NODE;
}

/**
 * @param {Node} node
 * @returns {node is Text}
 */
function isTextNode(node) {
  return node.nodeType === Node.TEXT_NODE;
}

/**
 * Returns the parent element, or the shadow host if `node` is a child of a shadow root.
 * @param {Node} node
 * @returns {Element | null}
 */
function getParentOrHost(node) {
  return node.parentElement ?? (node.parentNode instanceof ShadowRoot ? node.parentNode.host : null);
}

/**
 * Returns the element in which `element` is laid out: its assigned slot, if it has one.
 * @param {Element} element
 */
function getLayoutParent(element) {
  return element.assignedSlot ?? getParentOrHost(element);
}

/**
 * Returns `element` followed by its ancestors, innermost first.
 * @param {Element | null} element
 * @param {(element: Element) => Element | null} getParent
 */
function getInclusiveAncestors(element, getParent = getParentOrHost) {
  const ancestors = [];
  for (let current = element; current; current = getParent(current)) ancestors.push(current);
  return ancestors;
}

/**
 * Returns the nearest inclusive ancestor that matches `css`. Unlike `closest`, it crosses shadow boundaries.
 * @param {Element} element
 * @param {string} css
 */
function findClosest(element, css) {
  return getInclusiveAncestors(element).find((ancestor) => ancestor.matches(css));
}

/** @param {Node} node */
function getChildNodes(node) {
  /** @type {Node[]} */
  const nodes = [];
  for (let child = node.firstChild; child; child = child.nextSibling) nodes.push(child);
  return nodes;
}

/**
 * Returns the child nodes of `element` after slot assignment.
 * @param {Element} element
 */
function getComposedChildren(element) {
  const assignedNodes = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  if (assignedNodes.length > 0) return assignedNodes;
  if (!element.shadowRoot) return getChildNodes(element);
  const unslottedNodes = getChildNodes(element).filter((node) => !(/** @type {Text} */ (node).assignedSlot));
  return unslottedNodes.concat(getChildNodes(element.shadowRoot));
}

/**
 * Returns `scope` and every open shadow root inside it, in search order.
 * @param {Scope | ShadowRoot} scope
 * @returns {(Scope | ShadowRoot)[]}
 */
function collectTreeRoots(scope) {
  const shadowRoots = isElementNode(scope) && scope.shadowRoot ? [scope.shadowRoot] : [];
  const walker = document.createTreeWalker(scope, NodeFilter.SHOW_ELEMENT);
  while (walker.nextNode()) {
    const { shadowRoot } = /** @type {Element} */ (walker.currentNode);
    if (shadowRoot) shadowRoots.push(shadowRoot);
  }
  return [scope, ...shadowRoots.flatMap(collectTreeRoots)];
}

/**
 * Returns the descendants that match the compound selector `css`. Matches in shadow trees come last.
 * @param {Scope} scope
 * @param {string} css
 */
function queryDescendants(scope, css = "*") {
  return getCached(collectTreeRoots, scope).flatMap((tree) => Array.from(tree.querySelectorAll(css)));
}

/**
 * Returns `scope`, if it is an element, and all its descendant elements.
 * @param {Scope} scope
 */
function getInclusiveDescendants(scope) {
  return isElementNode(scope) ? [scope, ...queryDescendants(scope)] : queryDescendants(scope);
}

/**
 * Deduplicates `elements` and sorts them in document order, with a host's shadow tree after its children.
 * @param {Element[]} elements
 */
function sortInTreeOrder(elements) {
  const included = new Set(elements);
  const ancestors = new Set(elements.flatMap((element) => getInclusiveAncestors(element)));
  /** @type {Element[]} */
  const sorted = [];
  /** @param {ParentNode} parent */
  const visitChildren = (parent) => {
    for (let child = parent.firstElementChild; child; child = child.nextElementSibling) {
      if (!ancestors.has(child)) continue;
      if (included.has(child)) sorted.push(child);
      visitChildren(child);
      if (child.shadowRoot) visitChildren(child.shadowRoot);
    }
  };
  visitChildren(document);
  return sorted;
}

/**
 * Returns the elements referenced by an ID list attribute such as `aria-owns`.
 * @param {Element} element
 * @param {string} attribute
 * @param {Document | ShadowRoot} [tree] The tree to search. Defaults to the root of `element`.
 */
function resolveIdReferences(element, attribute, tree) {
  const ids = element.getAttribute(attribute);
  if (!ids) return [];
  const root = tree ?? /** @type {Document | ShadowRoot} */ (element.getRootNode());
  return [...parseWordSet(ids)].flatMap((id) => root.getElementById(id) ?? []);
}

/** @param {Element} element */
function getCachedStyle(element) {
  return getCached(getComputedStyle, element);
}

/**
 * Returns `element.style`, even for a form that has a field named `style`.
 * @param {Element} element
 * @returns {CSSStyleDeclaration | undefined}
 */
function getInlineStyle(element) {
  return Reflect.get(Object.getPrototypeOf(element), "style", element);
}

/** @param {Element} element */
function getDisplay(element) {
  return getCached(computeDisplay, element);
}

/** @param {Element} element */
function computeDisplay(element) {
  return getCachedStyle(element).display || "inline";
}

/**
 * Whether `element` has a box, of any size, that `visibility` does not hide.
 * @param {Element} element
 */
function isRendered(element) {
  return element.checkVisibility({ visibilityProperty: true });
}

/**
 * Whether `element` is rendered and not fully transparent.
 * @param {Element} element
 */
function isPainted(element) {
  return element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
}

/** @param {Node} node */
function createContentsRange(node) {
  const range = document.createRange();
  range.selectNodeContents(node);
  return range;
}

/** @param {Element | Range} target */
function hasNonzeroSize(target) {
  const { width, height } = target.getBoundingClientRect();
  return width > 0 && height > 0;
}

/**
 * An element with `display: contents` has no box, and is visible if one of its children is.
 * @param {Element} element
 * @param {(child: Element) => boolean} isChildVisible
 */
function hasVisibleChild(element, isChildVisible) {
  return getChildNodes(element).some((child) =>
    isElementNode(child) ? isChildVisible(child) : isTextNode(child) && hasNonzeroSize(createContentsRange(child)),
  );
}

/**
 * Visibility as defined for steps and `:visible`. Opacity and scroll position are ignored.
 * @param {Element} element
 * @returns {boolean}
 */
function isVisible(element) {
  if (getDisplay(element) === "contents") return hasVisibleChild(element, isVisible);
  return isRendered(element) && hasNonzeroSize(element);
}

/**
 * Returns the topmost element at a viewport point, including elements in shadow trees.
 * @param {{x: number, y: number}} point
 */
function findElementAtPoint({ x, y }) {
  let element = document.elementFromPoint(x, y);
  while (element?.shadowRoot) {
    const shadowElement = element.shadowRoot.elementFromPoint(x, y);
    if (shadowElement?.getRootNode() !== element.shadowRoot) break;
    element = shadowElement;
  }
  return element;
}
