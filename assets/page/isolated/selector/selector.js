// Parses Playwright selectors: stages such as CSS, `text=` and `nth=`, joined by `>>`.

/**
 * A stage maps the previous stage's matches to new matches. `origin` is the scope of the entire selector.
 * @typedef {(matches: Scope[], origin: Scope) => Element[]} SelectorStage
 * @typedef {(body: string, depth: number) => SelectorStage} StageParser
 */

/**
 * Creates a stage that searches inside each previous match.
 * @param {(scope: Scope) => Element[]} findMatches
 * @returns {SelectorStage}
 */
function createSearchStage(findMatches) {
  return (matches) => [...new Set(matches.flatMap((scope) => findMatches(scope)))];
}

/**
 * Creates a stage that filters the previous matches by `predicate`.
 * @param {(element: Element) => boolean} predicate
 * @returns {SelectorStage}
 */
function createFilterStage(predicate) {
  return (matches) => matches.filter(isElementNode).filter((element) => predicate(element));
}

/** @type {Map<string, StageParser>} */
const STAGE_PARSERS = new Map(
  Object.entries(
    /** @satisfies {Record<string, StageParser>} */ ({
      css: parseCssStage,
      "css:light": (body) => parseCssStage(`:light(${body})`),
      xpath: parseXpathStage,
      text: parseTextStage,
      role: (body) => createSearchStage(parseRoleSelector(body, false)),
      id: createAttributeParser("id"),
      "data-test": createAttributeParser("data-test"),
      "data-testid": createAttributeParser("data-testid"),
      "data-test-id": createAttributeParser("data-test-id"),
      nth: parseNthStage,
      visible: (body) => createFilterStage((element) => isVisible(element) === (body === "true")),

      // The engines that Playwright's `getBy…` and `filter` calls compile to, as printed in its traces and messages.
      "internal:role": (body) => createSearchStage(parseRoleSelector(body, true)),
      "internal:attr": parseConditionStage,
      "internal:testid": parseConditionStage,
      "internal:label": parseLabelStage,
      "internal:text": (body) => createInnermostStage(createFullTextPredicate(parseTextMatcher(body))),
      "internal:has-text": (body) => createFilterStage(createFullTextPredicate(parseTextMatcher(body))),
      "internal:has-not-text": (body) => {
        const matchesText = parseTextMatcher(body);
        return createFilterStage((element) => !matchesText(getTextContent(element)));
      },
      "internal:has": createNestedParser((findMatches) =>
        createFilterStage((element) => findMatches(element).length > 0),
      ),
      "internal:has-not": createNestedParser((findMatches) =>
        createFilterStage((element) => findMatches(element).length === 0),
      ),
      "internal:chain": createNestedParser(createSearchStage),
      "internal:and": createNestedParser((findMatches) => (matches, origin) => [
        ...new Set(findMatches(origin)).intersection(new Set(matches)),
      ]),
      "internal:or": createNestedParser(
        (findMatches) => (matches, origin) =>
          sortInTreeOrder([...matches.filter(isElementNode), ...findMatches(origin)]),
      ),
    }),
  ),
);

/**
 * @param {string} source
 * @param {number} depth
 * @returns {(origin: Scope) => Element[]}
 */
function parseSelector(source, depth = 0) {
  checkNestingDepth(depth);
  if (source.length > MAX_SELECTOR_LENGTH) throw new SelectorError(`it is over ${MAX_SELECTOR_LENGTH} characters long`);
  const parts = splitStages(source).map(classifyStage);
  const stages = parts.map(({ engine, body }) => {
    const parseStage = STAGE_PARSERS.get(engine);
    if (!parseStage)
      throw new SelectorError(`\`${engine}=\` is not a selector engine; try css, text, role, xpath or nth`);
    return parseStage(body, depth);
  });

  // The stages after one prefixed with `*` only filter that stage's matches.
  const targetIndex = parts.findIndex((part) => part.isTarget);
  if (targetIndex < 0) return chainStages(stages);
  if (parts.filter((part) => part.isTarget).length > 1) throw new SelectorError("only one part may start with `*`");
  const findRemaining = chainStages(stages.slice(targetIndex + 1));
  return chainStages([
    ...stages.slice(0, targetIndex + 1),
    createFilterStage((element) => findRemaining(element).length > 0),
  ]);
}

/**
 * @param {SelectorStage[]} stages
 * @returns {(origin: Scope) => Element[]}
 */
function chainStages(stages) {
  return (origin) =>
    stages.reduce((matches, stage) => stage(matches, origin), /** @type {Scope[]} */ ([origin])).filter(isElementNode);
}

/** @param {string} source */
function splitStages(source) {
  const scanner = new Scanner(source);
  const parts = [];
  do {
    // In `text=it's here`, the quote is a literal character.
    const part =
      scanner.consumePattern(/\s*text\s*=(?!["'`])(?:\\[^]?|(?!>>)[^])*/y) ??
      scanner.expectPattern(/(?:\\[^]?|(["'`])(?:\\[^]?|(?!\1)[^])*\1?|(?!>>)[^])*/y, "a selector");
    parts.push(part[0].trim());
  } while (scanner.consumePattern(/>>/y));
  return parts;
}

/** @param {string} part */
function classifyStage(part) {
  const engineMatch = part.match(/^(\*?)([\w:+-]+)\s*=([^]*)$/);
  if (engineMatch) return { engine: engineMatch[2], body: engineMatch[3], isTarget: engineMatch[1] === "*" };
  const engine = isQuoted(part) ? "text" : /^(?:\(*\/\/|\.\.)/.test(part) ? "xpath" : "css";
  return { engine, body: part, isTarget: false };
}

/** @param {string} text */
function isQuoted(text) {
  return /^(["'])[^]*\1$/.test(text);
}

/** @param {string} body */
function parseCssStage(body) {
  const selectors = parseCss(body);
  return createSearchStage((scope) => new CssSearch(scope).findMatches(selectors));
}

/** @param {string} body */
function parseXpathStage(body) {
  /** @param {string} xpath */
  const compileXpath = (xpath) =>
    runNativeParser(() => {
      const expression = document.createExpression(xpath);
      // Only evaluation shows whether the expression returns nodes.
      expression.evaluate(document.createElement("p"), XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
      return expression;
    }, `\`${body}\` is not an XPath that finds elements`);
  const documentExpression = compileXpath(body);
  const elementExpression = body.startsWith("/") && body.trim() !== "/" ? compileXpath(`.${body}`) : documentExpression;
  return createSearchStage((scope) => {
    const expression = isElementNode(scope) ? elementExpression : documentExpression;
    const result = expression.evaluate(scope, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
    const nodes = Array.from({ length: result.snapshotLength }, (_, index) => result.snapshotItem(index));
    return nodes.filter((node) => node instanceof Element);
  });
}

/** @param {string} body */
function parseRegexLiteral(body) {
  const parts = body.match(/^\/([^]*)\/([^/]*)$/);
  return parts ? createRegexMatcher(parts[1], parts[2]) : undefined;
}

/** @param {TextPredicate} predicate */
function createInnermostStage(predicate) {
  return createSearchStage((scope) => getInclusiveDescendants(scope).filter(restrictToInnermost(predicate)));
}

/** @param {string} body */
function parseTextStage(body) {
  const regexMatcher = parseRegexLiteral(body);
  if (regexMatcher) return createInnermostStage(createFullTextPredicate(regexMatcher));
  if (!isQuoted(body)) return createSearchStage((scope) => findByText(scope, body));
  const predicate = createOwnTextPredicate(removeBackslashes(body.slice(1, -1)));
  return createSearchStage((scope) => getInclusiveDescendants(scope).filter(predicate));
}

/** @param {string} text */
function parseJsonString(text) {
  const value = runNativeParser(() => JSON.parse(text), `\`${text}\` is not a JSON string`);
  if (typeof value !== "string") throw new SelectorError(`\`${text}\` is not a JSON string`);
  return value;
}

/**
 * Parses `"substring"i`, `"exact"s` or `/pattern/`.
 * @param {string} body
 * @returns {(text: string) => boolean}
 */
function parseTextMatcher(body) {
  const quoted = body.match(/^("[^]*")([is]?)$/);
  if (!quoted) return parseRegexLiteral(body) ?? createSubstringMatcher(body);
  const text = parseJsonString(quoted[1]);
  return quoted[2] === "i" ? createSubstringMatcher(text) : createOperatorMatcher("=", text, false);
}

/** @param {string} body */
function parseLabelStage(body) {
  const matchesText = parseTextMatcher(body);
  /** @param {Element} element */
  const getLabelTexts = (element) => {
    const references = getLabelledByElements(element);
    if (references.length > 0) return references.map(getTextContent);
    const ariaLabel = getFirstAttribute(element, "aria-label");
    return ariaLabel ? [ariaLabel] : getLabels(element).map(getTextContent);
  };
  return createSearchStage((scope) =>
    queryDescendants(scope).filter((element) => getLabelTexts(element).some(matchesText)),
  );
}

/**
 * @param {string} name
 * @returns {StageParser}
 */
function createAttributeParser(name) {
  return (body) => createSearchStage((scope) => queryDescendants(scope, `[${name}="${CSS.escape(body)}"]`));
}

/** @param {string} body */
function parseConditionStage(body) {
  const [{ name, matchesText } = { name: "", matchesText: undefined }, ...extraConditions] = parseConditions(
    new Scanner(body),
    true,
  );
  if (!matchesText || extraConditions.length > 0)
    throw new SelectorError('expected one condition such as `[title="Save"i]`');
  return createSearchStage((scope) =>
    queryDescendants(scope, `[${CSS.escape(name)}]`).filter((element) => matchesText(element.getAttribute(name) ?? "")),
  );
}

/**
 * @param {string} body
 * @returns {SelectorStage}
 */
function parseNthStage(body) {
  const index = Number(body);
  if (!Number.isInteger(index)) throw new SelectorError("`nth=` takes a 0-based integer index");
  return (matches) => {
    const match = matches.at(index);
    return match && isElementNode(match) ? [match] : [];
  };
}

/**
 * Creates the parser for a stage whose body is another selector, encoded as a JSON string.
 * @param {(findMatches: (origin: Scope) => Element[]) => SelectorStage} createStage
 * @returns {StageParser}
 */
function createNestedParser(createStage) {
  return (body, depth) => {
    const findMatches = parseSelector(parseJsonString(body), depth + 1);
    return createStage((origin) => getCached(findMatches, origin));
  };
}
