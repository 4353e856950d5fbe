// Describes an element for error messages.

/**
 * Truncates `text` to at most `maxLength` characters.
 * @param {string} text
 * @param {number} maxLength
 */
function truncateText(text, maxLength) {
  const characters = Array.from(text.slice(0, 2 * maxLength + 1).toWellFormed());
  return characters.length > maxLength
    ? `${characters
        .slice(0, maxLength - 1)
        .join("")
        .trimEnd()}…`
    : characters.join("");
}

/** Roles whose tag name is more familiar than the role name. */
const TAG_NAMED_ROLES = parseWordSet("cell columnheader row rowheader");

/**
 * Returns a short description of `element`: `link "Docs"`, `p "Free delivery"`, `.card`.
 * @param {Element} element
 * @param {ReadonlySet<Element>} [maskedElements] Elements whose text must not appear in the description.
 * @returns {string}
 */
function describeElement(element, maskedElements = getMaskedElements()) {
  return runWithQueryCache(() => {
    const tag = element.localName;
    const role = isPresentational(getRole(element)) ? "" : getRole(element);
    const name = role && getAccessibleName(element, { maskedElements, includeHidden: !isExposed(element) });
    if (name)
      return `${TAG_NAMED_ROLES.has(role) && !getExplicitRole(element) ? tag : role} "${truncateText(name, 40)}"`;

    const hasOwnText = !isFormField(element) && getTextRuns(element).some((run) => run.trim());
    const text =
      hasOwnText && !isMasked(element, maskedElements) && normalizeWhitespace(getUnmaskedText(element, maskedElements));
    if (text) return `${tag} "${truncateText(text, 40)}"`;

    const id = element.getAttribute("id");
    const [firstClass] = element.classList;
    if (tag === "html" || tag === "body") return tag;
    if (id) return `#${truncateText(id, 40)}`;
    return firstClass ? `.${truncateText(firstClass, 40)}` : getExplicitRole(element) || tag;
  });
}

/**
 * @param {Node} node
 * @param {ReadonlySet<Element>} maskedElements
 * @returns {string}
 */
function getUnmaskedText(node, maskedElements) {
  if (isTextNode(node)) return node.data;
  if (!isElementNode(node) || maskedElements.has(node) || isNonContentElement(node) || isFormField(node)) return "";
  const text = getComposedChildren(node).map((child) => getUnmaskedText(child, maskedElements)).join("");
  return isTextBoundary(node) ? ` ${text} ` : text;
}
