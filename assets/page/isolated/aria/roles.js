// Computes an element's ARIA role, and whether it is exposed to assistive technology.
//
// Chromium's accessibility tree differs from Playwright's in roles, names and hidden nodes, and stories are written
// against Playwright's. These are therefore computed from the DOM.

const ARIA_ROLES = parseWordSet(`
  alert alertdialog application article banner blockquote button caption cell checkbox code columnheader combobox
  complementary contentinfo definition deletion dialog directory document emphasis feed figure form generic grid
  gridcell group heading img insertion link list listbox listitem log main mark marquee math menu menubar menuitem
  menuitemcheckbox menuitemradio meter navigation none note option paragraph presentation progressbar radio radiogroup
  region row rowgroup rowheader scrollbar search searchbox separator slider spinbutton status strong subscript
  superscript switch tab table tablist tabpanel term textbox time timer toolbar tooltip tree treegrid treeitem`);

/**
 * Inverts a record from values to space-separated keys into a map from each key to its value.
 * @param {Record<string, string>} keysByValue
 */
function invertWordMap(keysByValue) {
  const entries = Object.entries(keysByValue).flatMap(([value, keys]) =>
    keys.split(" ").map((key) => /** @type {const} */ ([key, value])),
  );
  return new Map(entries);
}

const TAG_ROLES = invertWordMap({
  article: "article",
  blockquote: "blockquote",
  button: "button",
  caption: "caption",
  code: "code",
  complementary: "aside",
  definition: "dd",
  deletion: "del",
  dialog: "dialog",
  document: "html",
  emphasis: "em",
  figure: "figure",
  group: "details fieldset optgroup",
  heading: "h1 h2 h3 h4 h5 h6",
  img: "svg",
  insertion: "ins",
  list: "menu ol ul",
  listbox: "datalist",
  listitem: "li",
  main: "main",
  mark: "mark",
  math: "math",
  meter: "meter",
  navigation: "nav",
  option: "option",
  paragraph: "p",
  progressbar: "progress",
  row: "tr",
  rowgroup: "tbody tfoot thead",
  search: "search",
  separator: "hr",
  status: "output",
  strong: "strong",
  subscript: "sub",
  superscript: "sup",
  table: "table",
  term: "dfn dt",
  textbox: "textarea",
  time: "time",
});

const INPUT_ROLES = invertWordMap({
  button: "button file image reset submit",
  checkbox: "checkbox",
  radio: "radio",
  searchbox: "search",
  slider: "range",
  spinbutton: "number",
});

/** Maps list and table tags to a selector for their owner, from which they inherit a presentational role. */
const OWNER_SELECTORS = invertWordMap({
  "ol,ul": "li",
  "dl,div": "dd dt",
  dl: "div",
  table: "tbody tfoot thead",
  "table,tbody,tfoot,thead": "tr",
  tr: "td th",
});

const SECTIONING_SELECTOR =
  ":is(article,aside,main,nav,section):not([role])," +
  "[role=article],[role=complementary],[role=main],[role=navigation],[role=region]";
const ARIA_LABEL_SELECTOR = "[aria-label],[aria-labelledby]";
const GLOBAL_ARIA_SELECTOR =
  "[aria-atomic],[aria-busy],[aria-controls],[aria-current],[aria-describedby],[aria-details],[aria-dropeffect]," +
  "[aria-flowto],[aria-grabbed],[aria-hidden],[aria-keyshortcuts],[aria-live],[aria-owns]," +
  "[aria-relevant],[aria-roledescription]";
const LABEL_PROHIBITED_ROLES = parseWordSet(
  "caption code deletion emphasis generic insertion paragraph presentation strong subscript superscript",
);

/**
 * Returns the role of `element`, or "" if it has none.
 * @param {Element} element
 * @returns {string}
 */
function getRole(element) {
  return getCached(computeRole, element);
}

/** @param {string} role */
function isPresentational(role) {
  return role === "none" || role === "presentation";
}

/** @param {Element} element */
function computeRole(element) {
  const explicitRole = getExplicitRole(element);
  if (explicitRole && !isPresentational(explicitRole)) return explicitRole;
  const implicitRole = getImplicitRole(element);
  const role = implicitRole && (getInheritedPresentation(element) || implicitRole);
  return explicitRole && !hasPresentationConflict(element, role) ? explicitRole : role;
}

/** @param {Element} element */
function getExplicitRole(element) {
  const roleAttribute = element.getAttribute("role");
  return (roleAttribute && roleAttribute.toLowerCase().split(/\s+/).find((role) => ARIA_ROLES.has(role))) || "";
}

/**
 * ARIA ignores `role="none"` on an element that is focusable or has a global ARIA attribute.
 * @param {Element} element
 * @param {string} role
 */
function hasPresentationConflict(element, role) {
  if (
    element.matches(GLOBAL_ARIA_SELECTOR) ||
    (element.matches(ARIA_LABEL_SELECTOR) && !LABEL_PROHIBITED_ROLES.has(role))
  )
    return true;
  const isFocusable =
    element.matches("a[href],area[href],button,details,input:not([hidden]),select,textarea") ||
    !Number.isNaN(Number(element.getAttribute("tabindex") ?? NaN));
  return isFocusable && !isDisabledControl(element);
}

/**
 * @param {Element} element
 * @returns {string}
 */
function getInheritedPresentation(element) {
  const ownerSelector = OWNER_SELECTORS.get(element.localName);
  const owner = ownerSelector && getParentOrHost(element);
  if (!owner || !owner.matches(ownerSelector)) return "";
  const role = getExplicitRole(owner);
  return isPresentational(role) && !hasPresentationConflict(owner, role) ? role : getInheritedPresentation(owner);
}

/** @param {Element} element */
function getImplicitRole(element) {
  switch (element.localName) {
    case "a":
    case "area":
      return element.hasAttribute("href") ? "link" : "";
    case "header":
      return findClosest(element, SECTIONING_SELECTOR) ? "" : "banner";
    case "footer":
      return findClosest(element, SECTIONING_SELECTOR) ? "" : "contentinfo";
    case "form":
      return element.matches(ARIA_LABEL_SELECTOR) ? "form" : "";
    case "section":
      return element.matches(ARIA_LABEL_SELECTOR) ? "region" : "";
    case "img": {
      const isDecorative = element.getAttribute("alt") === "" && !element.getAttribute("title");
      return isDecorative && !hasPresentationConflict(element, "img") ? "presentation" : "img";
    }
    case "input":
      return getInputRole(/** @type {HTMLInputElement} */ (element));
    case "select": {
      const { multiple, size } = /** @type {HTMLSelectElement} */ (element);
      return multiple || size > 1 ? "listbox" : "combobox";
    }
    case "td":
      return getExplicitRole(findClosest(element, "table") ?? element).endsWith("grid") ? "gridcell" : "cell";
    case "th":
      return getHeaderCellRole(element);
    default:
      return TAG_ROLES.get(element.localName) ?? "";
  }
}

/** @param {HTMLInputElement} input */
function getInputRole(input) {
  if (input.type === "hidden") return "";
  if (input.list && ["email", "search", "tel", "text", "url"].includes(input.type)) return "combobox";
  return INPUT_ROLES.get(input.type) ?? "textbox";
}

/** @param {Element} cell */
function getHeaderCellRole(cell) {
  const scope = cell.getAttribute("scope")?.match(/^(col|row)(?:group)?$/)?.[1];
  if (scope) return scope === "row" ? "rowheader" : "columnheader";
  const siblings = [cell.previousElementSibling, cell.nextElementSibling].filter((sibling) => sibling !== null);
  if (siblings.length === 0 && cell.closest("table")?.rows.length === 1) return "";
  const hasDataSibling = siblings.some(
    (sibling) => sibling.localName === "td" && (sibling.childElementCount > 0 || sibling.textContent.trim() !== ""),
  );
  return hasDataSibling ? "rowheader" : "columnheader";
}

/** @param {Element} element */
function isNonContentElement(element) {
  return NON_TEXT_TAGS.has(element.localName) || element.localName === "template";
}

/**
 * Whether `element` is in the accessibility tree. Unlike a visible element, it may have zero size.
 * @param {Element} element
 * @returns {boolean}
 */
function isExposed(element) {
  return getCached(computeExposure, element);
}

/** @param {Element} element */
function computeExposure(element) {
  if (isNonContentElement(element)) return false;
  const isSlot = element.localName === "slot";
  if (!isSlot && getDisplay(element) === "contents") return hasVisibleChild(element, isExposed);
  // Slots and the options of a closed select have no box, but are exposed.
  return (isSlot || isRendered(element) || element.matches("select option")) && !getCached(isInHiddenSubtree, element);
}

/**
 * @param {Element} element
 * @returns {boolean}
 */
function isInHiddenSubtree(element) {
  if (getAriaAttribute(element, "hidden") === "true" || getDisplay(element) === "none" || isUnslotted(element))
    return true;
  const parent = getParentOrHost(element);
  return parent !== null && getCached(isInHiddenSubtree, parent);
}

/** @param {Element | Text} node */
function isUnslotted(node) {
  return Boolean(node.parentElement?.shadowRoot) && !node.assignedSlot;
}

/**
 * A text node can be unrendered even though its parent is rendered.
 * @param {Text} text
 */
function isTextRendered(text) {
  const parent = text.parentElement;
  if (parent instanceof HTMLDetailsElement) return parent.open;
  if (parent instanceof HTMLOptionElement) return !parent.getAttribute("label")?.trim();
  return !isUnslotted(text);
}
