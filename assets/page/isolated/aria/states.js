// ARIA states, such as checked and disabled, and the roles that support each.

/** @typedef {boolean | string | number | undefined} AriaState */

/**
 * @param {Element} element
 * @param {string} name Without the `aria-` prefix.
 */
function getAriaAttribute(element, name) {
  return element.getAttribute(`aria-${name}`)?.toLowerCase();
}

/** @param {string | undefined} value */
function parseTristate(value) {
  return value === "mixed" ? value : value === "true";
}

/** @param {Element} element */
function isFormField(element) {
  return ["input", "select", "textarea"].includes(element.localName);
}

const FIELD_ROLES =
  "checkbox columnheader combobox gridcell listbox radiogroup rowheader searchbox spinbutton switch textbox";
const READ_ONLY_ROLES = parseWordSet(`${FIELD_ROLES} grid slider treegrid`);

/**
 * In the order in which an ARIA snapshot lists them.
 * @type {Record<string, {roles: Set<string>, getValue: (element: Element) => AriaState}>}
 */
const ARIA_STATES = {
  checked: {
    roles: parseWordSet("checkbox menuitemcheckbox menuitemradio option radio switch treeitem"),
    getValue(element) {
      if (element instanceof HTMLInputElement) {
        if (element.indeterminate) return "mixed";
        if (element.type === "checkbox" || element.type === "radio") return element.checked;
      }
      return parseTristate(getAriaAttribute(element, "checked"));
    },
  },
  disabled: {
    roles: parseWordSet(`${FIELD_ROLES} application button grid group link menu menubar menuitem menuitemcheckbox
      menuitemradio option radio row scrollbar separator slider tab tablist toolbar tree treegrid treeitem`),
    getValue: isDisabled,
  },
  expanded: {
    roles:
      parseWordSet(`application button checkbox columnheader combobox gridcell link listbox menuitem menuitemcheckbox
      menuitemradio row rowheader switch tab treeitem`),
    getValue(element) {
      if (element instanceof HTMLDetailsElement) return element.open;
      const value = getAriaAttribute(element, "expanded");
      return value === undefined ? undefined : value === "true";
    },
  },
  invalid: {
    roles: parseWordSet(`${FIELD_ROLES} application slider tree`),
    getValue(element) {
      const value = getAriaAttribute(element, "invalid") ?? "";
      return value === "grammar" || value === "spelling" ? value : value.trim() !== "" && value !== "false";
    },
  },
  level: {
    roles: parseWordSet("heading listitem row treeitem"),
    getValue(element) {
      const level = Number(element.localName.match(/^h([1-6])$/)?.[1] ?? getAriaAttribute(element, "level"));
      return Number.isInteger(level) && level > 0 ? level : 0;
    },
  },
  pressed: {
    roles: parseWordSet("button"),
    getValue: (element) => parseTristate(getAriaAttribute(element, "pressed")),
  },
  required: {
    roles: parseWordSet(`${FIELD_ROLES} tree treegrid`),
    getValue: (element) =>
      (isFormField(element) && element.hasAttribute("required")) || getAriaAttribute(element, "required") === "true",
  },
  selected: {
    roles: parseWordSet("columnheader gridcell option row rowheader tab treeitem"),
    getValue: (element) =>
      element instanceof HTMLOptionElement ? element.selected : getAriaAttribute(element, "selected") === "true",
  },
};

/**
 * Whether `element` is natively disabled. `:disabled` would miss the options of a select in a disabled fieldset.
 * @param {Element} element
 */
function isDisabledControl(element) {
  if (!element.matches("button,input,optgroup,option,select,textarea")) return false;
  if (element.matches("[disabled],optgroup[disabled] option")) return true;
  const fieldset = element.closest("fieldset[disabled]");
  return fieldset !== null && !fieldset.querySelector(":scope > legend")?.contains(element);
}

/**
 * @param {Element} element
 * @returns {boolean}
 */
function isDisabled(element) {
  if (isDisabledControl(element)) return true;
  if (!ARIA_STATES.disabled.roles.has(getRole(element))) return false;
  const stateSource = findClosest(element, "[aria-disabled=true i],[aria-disabled=false i]");
  return stateSource !== undefined && getAriaAttribute(stateSource, "disabled") === "true";
}

/** @param {Element} element */
function isReadOnly(element) {
  if (isFormField(element)) return element.hasAttribute("readonly");
  return READ_ONLY_ROLES.has(getRole(element)) && getAriaAttribute(element, "readonly") === "true";
}

/** @param {Element} element */
function isPasswordField(element) {
  return element instanceof HTMLInputElement && element.type === "password";
}

/**
 * Returns a field's value. A password is returned as "", so that no name, snapshot or message can contain it.
 * @param {Element} element
 * @returns {string | undefined} `undefined` if `element` is not an input or a textarea.
 */
function getRedactedValue(element) {
  if (!(element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement)) return undefined;
  return isPasswordField(element) ? "" : element.value;
}
