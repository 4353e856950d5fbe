// Serializes the page's accessibility tree in the format of Playwright's ARIA snapshots.

/**
 * `states` is formatted text: ` [checked]`. `property` is a link's `url` or a text box's `placeholder`.
 * @typedef {object} AriaNode
 * @property {string} role
 * @property {string} name
 * @property {string} states
 * @property {[key: string, value: string]} [property]
 * @property {(AriaNode | string)[]} content
 */

/** YAML limits a key to 1024 characters. */
const MAX_ARIA_NAME_LENGTH = 900;

/**
 * Returns the snapshot of the body. A masked element keeps its role, its states and any label outside the mask.
 * @param {Hint[]} masks
 */
function takeAriaSnapshot(masks) {
  return runWithQueryCache(() => {
    /** @type {AriaNode} */
    const root = { role: "", name: "", states: "", content: [] };
    if (document.body) new AriaTreeBuilder(findMaskedElements(masks)).addElement(document.body, root);
    /** @type {string[]} */
    const lines = [];
    writeAriaContent(joinAriaText(root.content), "", lines);
    return lines.join("\n").toWellFormed();
  });
}

class AriaTreeBuilder {
  /**
   * With `aria-owns`, an element can be visited twice, or from its own descendant.
   * @type {Set<Element>}
   */
  #visited = new Set();
  #maskedElements;

  /** @param {ReadonlySet<Element>} maskedElements */
  constructor(maskedElements) {
    this.#maskedElements = maskedElements;
  }

  /**
   * Adds `element` to `parent` as a node if it has a role. Otherwise adds only its content.
   * @param {Element} element
   * @param {AriaNode} parent
   */
  addElement(element, parent) {
    if (this.#visited.has(element)) return;
    this.#visited.add(element);
    if (!isExposed(element)) return;

    const isFrame = element.localName === "iframe" || element.localName === "frame";
    const role = isFrame ? "iframe" : getRole(element);
    const isElementMasked = isMasked(element, this.#maskedElements);
    if (role && !isPresentational(role) && !isInlineTextWrapper(element, role)) {
      const name = isFrame ? "" : getAccessibleName(element, { maskedElements: this.#maskedElements });
      /** @type {AriaNode} */
      const node = { role, name, states: formatAriaStates(element, role), property: undefined, content: [] };
      if (!isElementMasked) this.#populateNode(node, element);
      if (role !== "generic" || node.content.length > 0) parent.content.push(node);
      return;
    }
    const separator = isTextBoundary(element) ? " " : "";
    parent.content.push(separator);
    if (!isElementMasked) this.#addChildren(element, parent);
    parent.content.push(separator);
  }

  /**
   * @param {AriaNode} node
   * @param {Element} element
   */
  #populateNode(node, element) {
    const value = getRedactedValue(element);
    if (value && !element.matches("input:is([type=checkbox],[type=radio],[type=file])")) node.content.push(value, " ");
    this.#addChildren(element, node);
    const content = joinAriaText(node.content);
    node.content = content.length === 1 && content[0] === node.name ? [] : content;
  }

  /**
   * @param {Element} element
   * @param {AriaNode} node The node of `element`, or of its nearest ancestor that has one.
   */
  #addChildren(element, node) {
    const [before, after] = getCached(getPseudoElementText, element);
    node.content.push(before);
    // Playwright resolves `aria-owns` in the document, even from inside a shadow tree.
    for (const child of getComposedChildren(element).concat(resolveIdReferences(element, "aria-owns", document))) {
      if (isElementNode(child)) this.addElement(child, node);
      else if (node.role !== "textbox" && isTextNode(child) && isTextRendered(child)) node.content.push(child.data);
    }
    node.content.push(after);
    node.property = getAriaProperty(element, node) ?? node.property;
  }
}

/**
 * @param {Element} element
 * @param {string} role
 */
function isInlineTextWrapper(element, role) {
  if (role !== "generic" || getDisplay(element) !== "inline") return false;
  const nodes = getChildNodes(element);
  return nodes.length === 1 && isTextNode(nodes[0]);
}

/**
 * @param {Element} element
 * @param {string} role
 */
function formatAriaStates(element, role) {
  let states = "";
  for (const name in ARIA_STATES) {
    const { roles, getValue } = ARIA_STATES[name];
    const value = roles.has(role) && getValue(element);
    if (value) states += value === true ? ` [${name}]` : ` [${name}=${value}]`;
  }
  return getAriaAttribute(element, "hidden") === "true" ? `${states} [aria-hidden]` : states;
}

/**
 * @param {Element} element
 * @param {AriaNode} node
 * @returns {AriaNode["property"]}
 */
function getAriaProperty(element, { role, name }) {
  const url = role === "link" ? element.getAttribute("href") : null;
  if (url !== null) return ["url", url.replace(/^(data:[^,]*,)[^]*/, "$1…")];
  const placeholder = role === "textbox" ? element.getAttribute("placeholder") : null;
  return placeholder !== null && placeholder !== name ? ["placeholder", placeholder] : undefined;
}

/**
 * Concatenates adjacent strings in `items`, and removes blank ones.
 * @param {(AriaNode | string)[]} items
 */
function joinAriaText(items) {
  /** @type {(AriaNode | string)[]} */
  const content = [];
  let text = "";
  for (const item of items) {
    if (typeof item === "string") {
      text += item;
    } else {
      content.push(normalizeWhitespace(text), item);
      text = "";
    }
  }
  content.push(normalizeWhitespace(text));
  return content.filter(Boolean);
}

/**
 * @param {(AriaNode | string)[]} content
 * @param {string} indent
 * @param {string[]} lines
 */
function writeAriaContent(content, indent, lines) {
  for (const item of content) {
    if (typeof item === "string") lines.push(`${indent}- text: ${formatYamlValue(item)}`);
    else writeAriaNode(item, indent, lines);
  }
}

/**
 * @param {AriaNode} node
 * @param {string} indent
 * @param {string[]} lines
 */
function writeAriaNode({ role, name, states, property, content }, indent, lines) {
  const key = role + (name && name.length <= MAX_ARIA_NAME_LENGTH ? ` ${JSON.stringify(name)}` : "") + states;
  const prefix = `${indent}- ${isPlainYaml(key) ? key : `'${key.replaceAll("'", "''")}'`}`;
  const [firstItem] = content;
  if (!property && content.length <= 1 && typeof firstItem !== "object") {
    lines.push(firstItem === undefined ? prefix : `${prefix}: ${formatYamlValue(firstItem)}`);
    return;
  }
  lines.push(`${prefix}:`);
  if (property) lines.push(`${indent}  - /${property[0]}: ${formatYamlValue(property[1])}`);
  writeAriaContent(content, `${indent}  `, lines);
}

const YAML_SYNTAX = /^[\s!"#%&'*,>?@[\]|-]|[`{}]|:(?:\s|$)|\s(?:#|$)|(?!\t)\p{Cc}/u;
const YAML_CONSTANT = /^(?:y|n|yes|no|on|off|true|false|null|~|[+-]?\.(?:inf|nan))$/i;

/**
 * Whether YAML parses `text`, unquoted, as the same string.
 * @param {string} text
 */
function isPlainYaml(text) {
  return !YAML_SYNTAX.test(text) && !YAML_CONSTANT.test(text) && Number.isNaN(Number(text));
}

/** @param {string} text */
function formatYamlValue(text) {
  if (isPlainYaml(text)) return text;
  const escaped = text.replace(/["\\\p{Cc}]/gu, (character) => {
    const jsonEscape = JSON.stringify(character).slice(1, -1);
    return jsonEscape.length === 2 ? jsonEscape : `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`;
  });
  return `"${escaped}"`;
}
