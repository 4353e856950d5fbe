// Finds elements by role, and parses the conditions in `role=button[name="Save"][pressed]`.

/**
 * One `[name=value]` condition. `matchesText` is set unless the value is absent or a Boolean.
 * @typedef {{name: string, value: string | boolean, matchesText?: (text: string) => boolean}} AttributeCondition
 */

const SELECTABLE_STATES = ["checked", "disabled", "expanded", "level", "pressed", "selected"];

/** @type {Record<string, (text: string, operand: string) => boolean>} */
const ATTRIBUTE_OPERATORS = {
  "=": (text, operand) => text === operand,
  "*=": (text, operand) => text.includes(operand),
  "^=": (text, operand) => text.startsWith(operand),
  "$=": (text, operand) => text.endsWith(operand),
  "|=": (text, operand) => `${text}-`.startsWith(`${operand}-`),
  "~=": (text, operand) => text.split(" ").includes(operand),
};

/**
 * @param {string} operator
 * @param {string} value
 * @param {boolean} ignoreCase
 * @returns {(text: string) => boolean}
 */
function createOperatorMatcher(operator, value, ignoreCase) {
  /** @param {string} text */
  const normalizeText = (text) => (ignoreCase ? normalizeWhitespace(text).toUpperCase() : normalizeWhitespace(text));
  const expected = normalizeText(value);
  return (text) => ATTRIBUTE_OPERATORS[operator](normalizeText(text), expected);
}

/**
 * Parses conditions until the end of the source.
 * @param {Scanner} scanner
 * @param {boolean} allowSubstring Whether `="text"i` matches a substring, as a hint's `text` does.
 */
function parseConditions(scanner, allowSubstring) {
  const conditions = [];
  while (!scanner.consumePattern(/\s*$/y)) {
    const name = scanner.expectPattern(/\s*\[\s*([\w-]+)\s*/y, "a condition such as `[name=\"Save\"]`")[1];
    const operator = scanner.consumePattern(/([*^$|~]?=)\s*/y)?.[1];
    conditions.push({ name, ...(operator ? parseConditionValue(scanner, operator, allowSubstring) : { value: true }) });
    scanner.expectPattern(/\s*\]/y, "`]`");
  }
  return /** @type {AttributeCondition[]} */ (conditions);
}

/**
 * @param {Scanner} scanner
 * @param {string} operator
 * @param {boolean} allowSubstring
 */
function parseConditionValue(scanner, operator, allowSubstring) {
  const pattern =
    operator === "=" && scanner.consumePattern(/\/((?:\\[^]|\[(?:\\[^]|[^\]\\])*\]|[^/\\[])*)\/([a-z]*)/y);
  if (pattern) return { value: pattern[0], matchesText: createRegexMatcher(pattern[1], pattern[2]) };

  const quoted = scanner.consumeQuotedString();
  if (quoted !== undefined) {
    const value = removeBackslashes(quoted);
    const ignoreCase = scanner.consumePattern(/\s*([is])/iy)?.[1].toLowerCase() === "i";
    return {
      value,
      matchesText: createOperatorMatcher(
        allowSubstring && ignoreCase && operator === "=" ? "*=" : operator,
        value,
        ignoreCase,
      ),
    };
  }
  const [value] = scanner.expectPattern(/[\w.+\u0080-\uffff-]*/y, "a value");
  if (value === "true" || value === "false") return { value: value === "true" };
  return { value, matchesText: createOperatorMatcher(operator, value, false) };
}

/**
 * @param {string} role
 * @param {AttributeCondition} condition
 * @param {NameOptions} options
 * @returns {(element: Element) => boolean}
 */
function createConditionPredicate(role, { name, value, matchesText }, options) {
  if (name === "name" || name === "description") {
    if (!matchesText) throw new SelectorError(`\`${name}\` requires a string or a regular expression`);
    const getText = name === "name" ? getAccessibleName : getAccessibleDescription;
    return (element) => matchesText(getText(element, options));
  }
  if (!SELECTABLE_STATES.includes(name)) {
    throw new SelectorError(`\`${name}\` is not one of name, description, ${SELECTABLE_STATES.join(", ")}`);
  }
  const { roles, getValue } = ARIA_STATES[name];
  if (name !== "disabled" && !roles.has(role)) throw new SelectorError(`the role ${role} has no \`${name}\` state`);
  const expected = name === "level" && matchesText ? Number(value) : value;
  const isMixed = value === "mixed" && (name === "checked" || name === "pressed");
  const isValid = name === "level" ? Number.isFinite(expected) : isMixed || typeof value === "boolean";
  if (!isValid) throw new SelectorError(`\`${name}\` cannot be \`${value}\``);
  return (element) => getValue(element) === expected;
}

/**
 * @param {string} role
 * @param {AttributeCondition[]} conditions
 * @returns {(scope: Scope) => Element[]}
 */
function createRoleFinder(role, conditions) {
  const includeHidden = conditions.some(({ name, value }) => name === "include-hidden" && value === true);
  const predicates = conditions
    .filter(({ name }) => name !== "include-hidden")
    .map((condition) => createConditionPredicate(role, condition, { includeHidden }));
  return (scope) =>
    queryDescendants(scope).filter(
      (element) =>
        getRole(element) === role &&
        (includeHidden || isExposed(element)) &&
        predicates.every((predicate) => predicate(element)),
    );
}

/**
 * @param {string} source
 * @param {boolean} allowSubstring
 */
function parseRoleSelector(source, allowSubstring) {
  const scanner = new Scanner(source);
  const role = scanner.expectPattern(/\s*([\w-]+)/y, "a role")[1].toLowerCase();
  return createRoleFinder(role, parseConditions(scanner, allowSubstring));
}
