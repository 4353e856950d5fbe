// Computes accessible names, following Playwright's interpretation of the W3C's "Accessible Name and Description
// Computation".

/**
 * How the computation reached an element: it is the element being named, a descendant of it, inside a label or caption,
 * or inside an `aria-labelledby` target.
 * @typedef {"self" | "content" | "label" | "reference"} NameTraversal
 */

/**
 * `isInHiddenLabel` is set inside a label that is itself hidden, where hidden text is included.
 * @typedef {{traversal: NameTraversal, isInHiddenLabel: boolean}} NameContext
 */

/** @typedef {{includeHidden?: boolean, maskedElements?: ReadonlySet<Element>}} NameOptions */

const NAME_PROHIBITED_ROLES =
  parseWordSet(`caption code definition deletion emphasis generic insertion mark paragraph presentation
  strong subscript superscript term time`);
const NAME_FROM_CONTENT_ROLES =
  parseWordSet(`button cell checkbox columnheader gridcell heading link menuitem menuitemcheckbox
  menuitemradio option radio row rowheader switch tab tooltip treeitem`);
/** Roles that are not named from their content, but whose content contributes to an ancestor's name. */
const DESCENDANT_CONTENT_ROLES =
  parseWordSet(`caption code contentinfo definition deletion emphasis insertion list listitem mark none
  paragraph presentation region rowgroup strong subscript superscript table term time`);
const RANGE_ROLES = parseWordSet("meter progressbar scrollbar slider spinbutton");
const PLACEHOLDER_TYPES = parseWordSet("email number password search tel text textarea url");

/**
 * @param {Element} element
 * @param {NameOptions} options
 */
function getAccessibleName(element, options = {}) {
  if (NAME_PROHIBITED_ROLES.has(getRole(element))) return "";
  return normalizeWhitespace(
    new NameComputation(options).computeText(element, { traversal: "self", isInHiddenLabel: false }),
  );
}

/**
 * @param {Element} element
 * @param {NameOptions} options
 */
function getAccessibleDescription(element, options) {
  if (!element.hasAttribute("aria-describedby")) {
    return normalizeWhitespace(element.getAttribute("aria-description") ?? element.getAttribute("title") ?? "");
  }
  const parts = resolveIdReferences(element, "aria-describedby").map((reference) =>
    new NameComputation(options).computeLabelText(reference, "label"),
  );
  return normalizeWhitespace(parts.join(" "));
}

/**
 * Returns the value of the first attribute in `names` that is not blank.
 * @param {Element} element
 * @param {string[]} names
 */
function getFirstAttribute(element, ...names) {
  return names.map((name) => element.getAttribute(name)).find((value) => value?.trim()) ?? undefined;
}

/**
 * Groups the labels in `tree` by control. The `labels` property would search the tree again for each control.
 * @param {Node} tree
 */
function indexLabels(tree) {
  return Map.groupBy(/** @type {ParentNode} */ (tree).querySelectorAll("label"), (label) => label.control);
}

/** @param {Element} element */
function getLabels(element) {
  return getCached(indexLabels, element.getRootNode()).get(/** @type {HTMLElement} */ (element)) ?? [];
}

/** @param {Element} element */
function getLabelledByElements(element) {
  return element.ariaLabelledByElements ?? resolveIdReferences(element, "aria-labelledby");
}

/**
 * Whether the text of `element` is separated from adjacent text by whitespace.
 * @param {Element} element
 */
function isTextBoundary(element) {
  return getDisplay(element) !== "inline" || element.localName === "br";
}

const CSS_CONTENT_TOKEN = /"(?:\\[^]|[^"\\])*"|[\w-]+\((?:"(?:\\[^]|[^"\\])*"|[^")])*\)|\S/g;

/**
 * Returns the text of a CSS `content` value: the alternative text after a slash, or else its strings.
 * @param {Element} element
 * @param {string} content
 * @param {boolean} alternativeOnly
 */
function parseCssContent(element, content, alternativeOnly) {
  if (content === "none" || content === "normal" || content === "") return undefined;
  const tokens = Array.from(content.match(CSS_CONTENT_TOKEN) ?? []);
  const startIndex = tokens.indexOf("/") + 1;
  if (alternativeOnly && startIndex === 0) return undefined;
  const parts = tokens.slice(startIndex).map((token) => {
    if (token.startsWith('"')) return unescapeCss(token.slice(1, -1));
    const attribute = token.match(/^attr\(([\w-]+)\)$/)?.[1];
    return attribute && (element.getAttribute(attribute) ?? "");
  });
  return parts.includes(undefined) ? undefined : parts.join("");
}

/**
 * Returns the text of `::before` and `::after`.
 * @param {Element} element
 */
function getPseudoElementText(element) {
  return ["::before", "::after"].map((pseudo) => {
    const style = getComputedStyle(element, pseudo);
    const text = parseCssContent(element, style.content, false);
    if (text === undefined || style.display === "none" || style.visibility === "hidden") return "";
    if (pseudo === "::before" && element.matches("option[label],optgroup[label]")) return "";
    return style.display === "inline" ? text : ` ${text} `;
  });
}

/** A single accessible name computation, which visits each element at most once. */
class NameComputation {
  /** @type {Set<Element>} */
  #visited = new Set();
  #options;

  /** @param {NameOptions} options */
  constructor(options) {
    this.#options = options;
  }

  /**
   * @param {Element} element
   * @param {NameContext} context
   * @returns {string}
   */
  computeText(element, context) {
    if (this.#visited.has(element) || !this.#shouldInclude(element, context)) return "";
    const isElementMasked = isMasked(element, this.#options.maskedElements);
    if (isElementMasked && context.traversal !== "self") return "";

    const references = getLabelledByElements(element);
    if (context.traversal !== "reference") {
      const referencedText = references.map((reference) => this.computeLabelText(reference, "reference")).join(" ");
      if (referencedText) return referencedText;
    }
    this.#visited.add(element);
    if (isElementMasked) return this.#getLabelsText(element) ?? "";

    const role = getRole(element);
    const childContext =
      context.traversal === "self" ? { ...context, traversal: /** @type {const} */ ("content") } : context;
    const isEmbedded = context.traversal !== "self" && !references.includes(element);
    return (
      (isEmbedded ? this.#getControlValue(element, role, childContext) : undefined) ??
      getFirstAttribute(element, "aria-label") ??
      (isPresentational(role) ? undefined : this.#getNativeName(element, context, references.length > 0)) ??
      this.#getContentText(element, role, context.traversal, childContext) ??
      (isPresentational(role) && element.localName !== "iframe" ? "" : (getFirstAttribute(element, "title") ?? ""))
    );
  }

  /**
   * Returns the text of `label`, an element that labels another.
   * @param {Element} label
   * @param {NameTraversal} traversal
   */
  computeLabelText(label, traversal) {
    return this.computeText(label, { traversal, isInHiddenLabel: !isExposed(label) });
  }

  /**
   * @param {Element} element
   * @param {NameContext} context
   */
  #shouldInclude(element, context) {
    return (
      this.#options.includeHidden || (context.isInHiddenLabel ? !isNonContentElement(element) : isExposed(element))
    );
  }

  /**
   * A control embedded in another element's name contributes its value.
   * @param {Element} element
   * @param {string} role
   * @param {NameContext} context
   */
  #getControlValue(element, role, context) {
    if (role === "menu") return "";
    if (role === "textbox" || role === "searchbox") return getRedactedValue(element) ?? this.#getUnmaskedText(element);
    if (RANGE_ROLES.has(role)) {
      const valueAttribute = ["aria-valuetext", "aria-valuenow", "value"].find((name) => element.hasAttribute(name));
      return (valueAttribute && element.getAttribute(valueAttribute)) ?? "";
    }
    if (role !== "combobox" && role !== "listbox") return undefined;
    const selectedOptions = getSelectedOptions(element, role);
    if (selectedOptions.length === 0 && element.localName === "input") return getRedactedValue(element);
    return selectedOptions.map((option) => this.computeText(option, context)).join(" ");
  }

  /**
   * @param {Node} node
   * @returns {string}
   */
  #getUnmaskedText(node) {
    if (isTextNode(node)) return node.data;
    if (!isElementNode(node) || this.#options.maskedElements?.has(node)) return "";
    return getChildNodes(node).map((child) => this.#getUnmaskedText(child)).join("");
  }

  /** @param {Element} element */
  #getLabelsText(element) {
    const labels = getLabels(element);
    if (labels.length === 0) return undefined;
    return labels.map((label) => this.computeLabelText(label, "label")).filter(Boolean).join(" ");
  }

  /**
   * Returns the text of the first `tag` child, which captions `element`, such as a fieldset's legend.
   * @param {Element} element
   * @param {string} tag
   * @param {NameContext} context
   */
  #getCaptionText(element, tag, context) {
    const caption = getChildNodes(element).filter(isElementNode).find((child) => child.localName === tag);
    if (!caption) return undefined;
    const traversal = context.traversal === "reference" || tag === "title" ? "reference" : "label";
    return this.computeText(caption, { traversal, isInHiddenLabel: context.isInHiddenLabel || !isExposed(caption) });
  }

  /**
   * Returns the name that HTML or SVG defines, or `undefined` to fall back to the content or the title.
   * @param {Element} element
   * @param {NameContext} context
   * @param {boolean} hasLabelledBy Whether `element` has `aria-labelledby`, which overrides its labels.
   */
  #getNativeName(element, context, hasLabelledBy) {
    const getTitle = () => element.getAttribute("title") ?? "";
    if (element instanceof SVGElement) {
      const linkTitle = element.localName === "a" ? getFirstAttribute(element, "xlink:title") : undefined;
      return this.#getCaptionText(element, "title", context) ?? linkTitle;
    }
    if (element instanceof HTMLInputElement && INPUT_ROLES.get(element.type) === "button") {
      return this.#getInputButtonName(element, context);
    }
    switch (element.localName) {
      case "img":
      case "area":
        return getFirstAttribute(element, "alt") ?? getTitle();
      case "option":
      case "optgroup":
        return getFirstAttribute(element, "label");
      case "table":
        return this.#getCaptionText(element, "caption", context) ?? (element.getAttribute("summary") || undefined);
    }
    if (hasLabelledBy) return undefined;
    switch (element.localName) {
      case "fieldset":
        return this.#getCaptionText(element, "legend", context) ?? getTitle();
      case "figure":
        return this.#getCaptionText(element, "figcaption", context) ?? getTitle();
      case "input":
      case "meter":
      case "output":
      case "progress":
      case "select":
      case "textarea": {
        const supportsPlaceholder = PLACEHOLDER_TYPES.has(/** @type {HTMLInputElement} */ (element).type);
        return (
          this.#getLabelsText(element) ??
          (getTitle() || (supportsPlaceholder && element.getAttribute("placeholder")) || "")
        );
      }
      default:
        return element.localName === "button" || element.localName.includes("-")
          ? this.#getLabelsText(element)
          : undefined;
    }
  }

  /**
   * @param {HTMLInputElement} input
   * @param {NameContext} context
   */
  #getInputButtonName(input, context) {
    if (isInputButton(input)) {
      if (input.value.trim()) return input.value;
      return input.type === "button" ? input.title : input.type === "reset" ? "Reset" : "Submit";
    }
    const labels = context.traversal === "reference" ? undefined : this.#getLabelsText(input);
    return labels ?? (input.type === "file" ? "Choose File" : (getFirstAttribute(input, "alt", "title") ?? "Submit"));
  }

  /**
   * @param {Element} element
   * @param {string} role
   * @param {NameTraversal} traversal
   * @param {NameContext} childContext
   */
  #getContentText(element, role, traversal, childContext) {
    const isNamedFromContent =
      NAME_FROM_CONTENT_ROLES.has(role) || (element.localName === "summary" && !isPresentational(role));
    const contributesContent =
      traversal === "content" ? role === "" || DESCENDANT_CONTENT_ROLES.has(role) : traversal !== "self";
    if (!isNamedFromContent && !contributesContent) return undefined;

    const [before, after] = getCached(getPseudoElementText, element);
    let content = parseCssContent(element, getCachedStyle(element).content, true);
    if (content === undefined) {
      const ownedElements = resolveIdReferences(element, "aria-owns").filter(
        (ownedElement) => !ownedElement.assignedSlot,
      );
      content = [...getComposedChildren(element), ...ownedElements]
        .map((child) => this.#getChildText(child, childContext))
        .join("");
    }
    const text = before + content + after;
    return (traversal === "self" ? text.trim() : text) || undefined;
  }

  /**
   * @param {Node} node
   * @param {NameContext} context
   */
  #getChildText(node, context) {
    if (isTextNode(node))
      return context.isInHiddenLabel || this.#options.includeHidden || isTextRendered(node) ? node.data : "";
    if (!isElementNode(node)) return "";
    const text = this.computeText(node, context);
    return isTextBoundary(node) ? ` ${text} ` : text;
  }
}

/**
 * @param {Element} control
 * @param {string} role
 * @returns {Element[]}
 */
function getSelectedOptions(control, role) {
  if (control instanceof HTMLSelectElement) {
    return control.selectedOptions.length > 0 ? [...control.selectedOptions] : [...control.options].slice(0, 1);
  }
  /** @param {Element} owner */
  const getDescendants = (owner) => [
    ...owner.querySelectorAll("*"),
    ...resolveIdReferences(owner, "aria-owns").flatMap((ownedElement) => [
      ownedElement,
      ...ownedElement.querySelectorAll("*"),
    ]),
  ];
  const listbox =
    role === "listbox" ? control : getDescendants(control).find((descendant) => getRole(descendant) === "listbox");
  if (!listbox) return [];
  return getDescendants(listbox).filter(
    (descendant) => getRole(descendant) === "option" && getAriaAttribute(descendant, "selected") === "true",
  );
}
