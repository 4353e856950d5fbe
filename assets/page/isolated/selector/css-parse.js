// Parses CSS selectors with Playwright's additional pseudo-classes. Parts that the browser can match natively are kept
// as text.

/**
 * A compound selector matches one element. `combinator` joins it to the compound selector on its left.
 * @typedef {{combinator: string, nativeCss: string, pseudos: PseudoSelector[]}} CompoundSelector
 * @typedef {CompoundSelector[]} ComplexSelector
 * @typedef {ComplexSelector | string | number} PseudoArgument
 * @typedef {{name: string, selectors: ComplexSelector[], predicate: PseudoPredicate}} PseudoSelector
 */

const CSS_IDENTIFIER = String.raw`(?:[\w\-\u0080-\uffff]|\\[\da-fA-F]{1,6}\s?|\\[^\n\da-fA-F])+`;
const CSS_ATTRIBUTE = /\[(?:"(?:\\[^]|[^"\\])*"|'(?:\\[^]|[^'\\])*'|\\[^]|[^\]"'\\])*\]/;
const CSS_SIMPLE_SELECTOR = new RegExp(String.raw`\*|[.#]?${CSS_IDENTIFIER}|${CSS_ATTRIBUTE.source}`, "y");
const CSS_PSEUDO = new RegExp(String.raw`:(${CSS_IDENTIFIER})(\()?`, "y");
const CSS_WHITESPACE = /(?:\s|\/\*[^]*?\*\/)*/y;

/**
 * @param {string} source
 * @returns {ComplexSelector[]}
 */
function parseCss(source) {
  const scanner = new Scanner(source);
  const selectors = parseCommaSeparated(scanner, () => parseComplexSelector(scanner, 0));
  scanner.expectPattern(/$/y, "a comma or the end");
  return selectors;
}

/**
 * @template T
 * @param {Scanner} scanner
 * @param {() => T} parseItem
 */
function parseCommaSeparated(scanner, parseItem) {
  const items = [];
  do {
    scanner.consumePattern(CSS_WHITESPACE);
    items.push(parseItem());
    scanner.consumePattern(CSS_WHITESPACE);
  } while (scanner.consumePattern(/,/y));
  return items;
}

/**
 * @param {Scanner} scanner
 * @param {number} depth
 * @returns {ComplexSelector}
 */
function parseComplexSelector(scanner, depth) {
  checkNestingDepth(depth);
  /** @type {ComplexSelector} */
  const selector = [];
  do {
    const combinator = scanner.consumePattern(/[>+~]/y)?.[0] ?? " ";
    if (combinator !== " " && selector.length === 0)
      selector.push({ combinator: " ", nativeCss: "", pseudos: [createPseudoSelector("scope", [])] });
    scanner.consumePattern(CSS_WHITESPACE);
    selector.push({ combinator, ...parseCompoundSelector(scanner, depth) });
    scanner.consumePattern(CSS_WHITESPACE);
  } while (!scanner.consumePattern(/(?=[,)]|$)/y));
  return selector;
}

/**
 * @param {Scanner} scanner
 * @param {number} depth
 */
function parseCompoundSelector(scanner, depth) {
  let nativeCss = "";
  /** @type {PseudoSelector[]} */
  const pseudos = [];
  do {
    const pseudoMatch = scanner.consumePattern(CSS_PSEUDO);
    if (!pseudoMatch) {
      nativeCss += scanner.expectPattern(CSS_SIMPLE_SELECTOR, "a tag, class, id, attribute or pseudo-class")[0];
      continue;
    }
    const name = pseudoMatch[1].toLowerCase();
    const hasArguments = pseudoMatch[2] !== undefined;
    if (PSEUDO_CLASSES.has(name))
      pseudos.push(createPseudoSelector(name, hasArguments ? parsePseudoArguments(scanner, depth) : []));
    else nativeCss += pseudoMatch[0] + (hasArguments ? consumeThroughClosingParenthesis(scanner) : "");
  } while (!scanner.consumePattern(/(?=[\s,)>+~]|\/\*|$)/y));
  if (nativeCss)
    runNativeParser(() => new DocumentFragment().querySelector(nativeCss), `\`${nativeCss}\` is not valid CSS`);
  return { nativeCss, pseudos };
}

/**
 * @param {Scanner} scanner
 * @param {number} depth
 * @returns {PseudoArgument[]}
 */
function parsePseudoArguments(scanner, depth) {
  const values = parseCommaSeparated(scanner, () => {
    const text = scanner.consumeQuotedString();
    if (text !== undefined) return unescapeCss(text);
    const number = scanner.consumePattern(/[+-]?\d*\.?\d+/y);
    return number ? Number(number[0]) : parseComplexSelector(scanner, depth + 1);
  });
  scanner.expectPattern(/\)/y, "`)`");
  return values;
}

/** @param {Scanner} scanner */
function consumeThroughClosingParenthesis(scanner) {
  const start = scanner.position;
  for (let depth = 1; depth > 0; ) {
    if (scanner.consumeQuotedString() !== undefined) continue;
    const [token] = scanner.expectPattern(/\\[^]|[^"'\\]/y, "`)`");
    if (token === "(") checkNestingDepth(++depth);
    if (token === ")") depth--;
  }
  return scanner.source.slice(start, scanner.position);
}

/**
 * @param {string} name
 * @param {PseudoArgument[]} values
 * @returns {PseudoSelector}
 */
function createPseudoSelector(name, values) {
  const { signature, createPredicate } = /** @type {PseudoClass} */ (PSEUDO_CLASSES.get(name));
  const argumentTypes = values
    .map((value) => (Array.isArray(value) ? "p" : typeof value === "string" ? "s" : "n"))
    .join("");
  if (!signature.typePattern.test(argumentTypes))
    throw new SelectorError(`\`:${name}\` takes ${signature.description}`);
  const selectors = values.filter((value) => Array.isArray(value));
  const strings = values.filter((value) => typeof value === "string");
  return {
    name,
    selectors,
    predicate: createPredicate({ selectors, strings, number: values.find((value) => typeof value === "number") }),
  };
}
