// Matches parsed CSS selectors. Unlike in native matching, every combinator crosses open shadow roots.

/**
 * @typedef {(element: Element, search: CssSearch) => boolean} PseudoPredicate
 * @typedef {{selectors: ComplexSelector[], strings: string[], number: number | undefined}} PseudoArguments
 * @typedef {{
 *   signature: {typePattern: RegExp, description: string},
 *   createPredicate: (args: PseudoArguments) => PseudoPredicate,
 * }} PseudoClass
 */

/** Pseudo-class signatures. `typePattern` matches one letter per argument: `p` selector, `s` string, `n` number. */
const PSEUDO_SIGNATURES = {
  none: { typePattern: /^$/, description: "no arguments" },
  text: { typePattern: /^s$/, description: "one quoted string" },
  pattern: { typePattern: /^ss?$/, description: "a quoted regular expression and optional flags" },
  selectors: { typePattern: /^p+$/, description: "selectors" },
  index: { typePattern: /^p+n$/, description: "selectors followed by a 1-based index" },
  distance: { typePattern: /^p+n?$/, description: "selectors and an optional distance in pixels" },
};

/** @type {Map<string, PseudoClass>} */
const PSEUDO_CLASSES = new Map(
  Object.entries(
    /** @satisfies {Record<string, PseudoClass>} */ ({
      is: { signature: PSEUDO_SIGNATURES.selectors, createPredicate: createIsPredicate },
      where: { signature: PSEUDO_SIGNATURES.selectors, createPredicate: createIsPredicate },
      not: {
        signature: PSEUDO_SIGNATURES.selectors,
        createPredicate:
          ({ selectors }) =>
          (element, search) =>
            !search.matchesAny(element, selectors),
      },
      has: { signature: PSEUDO_SIGNATURES.selectors, createPredicate: createHasPredicate },
      light: {
        signature: PSEUDO_SIGNATURES.selectors,
        createPredicate:
          ({ selectors }) =>
          (element, search) =>
            search.getLightDomSearch().getMatchIndexes(selectors).has(element),
      },
      scope: {
        signature: PSEUDO_SIGNATURES.none,
        createPredicate:
          () =>
          (element, { scope }) =>
            element === (isElementNode(scope) ? scope : scope.documentElement),
      },
      visible: { signature: PSEUDO_SIGNATURES.none, createPredicate: () => isVisible },
      "has-text": {
        signature: PSEUDO_SIGNATURES.text,
        createPredicate: ({ strings }) => createFullTextPredicate(createSubstringMatcher(strings[0])),
      },
      text: {
        signature: PSEUDO_SIGNATURES.text,
        createPredicate: ({ strings }) =>
          restrictToInnermost(createFullTextPredicate(createSubstringMatcher(strings[0]))),
      },
      "text-is": {
        signature: PSEUDO_SIGNATURES.text,
        createPredicate: ({ strings }) => createOwnTextPredicate(strings[0]),
      },
      "text-matches": {
        signature: PSEUDO_SIGNATURES.pattern,
        createPredicate: ({ strings }) =>
          restrictToInnermost(createFullTextPredicate(createRegexMatcher(strings[0], strings[1]))),
      },
      "nth-match": { signature: PSEUDO_SIGNATURES.index, createPredicate: createNthMatchPredicate },
      "left-of": createLayoutPseudoClass((box, other) => [other.left - box.right, getVerticalOverhang(box, other)]),
      "right-of": createLayoutPseudoClass((box, other) => [box.left - other.right, getVerticalOverhang(box, other)]),
      above: createLayoutPseudoClass((box, other) => [other.top - box.bottom, getHorizontalOverhang(box, other)]),
      below: createLayoutPseudoClass((box, other) => [box.top - other.bottom, getHorizontalOverhang(box, other)]),
      near: createLayoutPseudoClass((box, other) => [getGapBetween(box, other), 0], 50),
    }),
  ),
);

/**
 * @param {PseudoArguments} args
 * @returns {PseudoPredicate}
 */
function createIsPredicate({ selectors }) {
  return (element, search) => search.matchesAny(element, selectors);
}

/**
 * Results are cached across searches. Otherwise each nested `:has` would multiply the running time.
 * @param {PseudoArguments} args
 * @returns {PseudoPredicate}
 */
function createHasPredicate({ selectors }) {
  const [hasPiercingMatch, hasLightMatch] = [true, false].map((piercesShadow) => (/** @type {Element} */ element) => {
    const innerSearch = new CssSearch(element, piercesShadow);
    return selectors.some((selector) => innerSearch.findSelectorMatches(selector).length > 0);
  });
  return (element, search) => getCached(search.piercesShadow ? hasPiercingMatch : hasLightMatch, element);
}

/**
 * @param {PseudoArguments} args
 * @returns {PseudoPredicate}
 */
function createNthMatchPredicate({ selectors, number = 0 }) {
  if (number < 1) throw new SelectorError("the index of `:nth-match` must be at least 1");
  return (element, search) => search.getMatchIndexes(selectors).get(element) === number - 1;
}

/** @type {(box: Edges, other: Edges) => number} */
const getVerticalOverhang = (box, other) => Math.max(0, box.top - other.top) + Math.max(0, other.bottom - box.bottom);

/** @type {(box: Edges, other: Edges) => number} */
const getHorizontalOverhang = (box, other) => Math.max(0, box.left - other.left) + Math.max(0, other.right - box.right);

/** @type {(box: Edges, other: Edges) => number} */
const getGapBetween = (box, other) =>
  Math.max(0, box.left - other.right, other.left - box.right) +
  Math.max(0, box.top - other.bottom, other.top - box.bottom);

/**
 * Creates a pseudo-class that matches by layout position. Its matches are sorted nearest first.
 * @param {(box: Edges, other: Edges) => [gap: number, misalignment: number]} measure
 * @param {number} defaultMaxDistance
 * @returns {PseudoClass}
 */
function createLayoutPseudoClass(measure, defaultMaxDistance = Infinity) {
  return {
    signature: PSEUDO_SIGNATURES.distance,
    createPredicate:
      ({ selectors, number: maxDistance = defaultMaxDistance }) =>
      (element, search) => {
        const box = getEdges(element);
        let minDistance = Infinity;
        for (const { other, edges } of getCached(measureElements, search.getMatchIndexes(selectors))) {
          const [gap, misalignment] = measure(box, edges);
          if (other !== element && gap >= 0 && gap <= maxDistance)
            minDistance = Math.min(minDistance, gap + misalignment);
        }
        if (minDistance === Infinity) return false;
        search.distances.set(element, minDistance);
        return true;
      },
  };
}

/** @param {Map<Element, number>} matchIndexes */
function measureElements(matchIndexes) {
  return Array.from(matchIndexes.keys(), (other) => ({ other, edges: getEdges(other) }));
}

/** @param {CompoundSelector} compound */
function hasScopePseudo({ pseudos }) {
  return pseudos.some(({ name }) => name === "scope");
}

/** A search within one scope, valid for one `runWithQueryCache` call. */
class CssSearch {
  /** @type {Map<Element, number>} */
  distances = new Map();
  /** @type {Map<ComplexSelector[], Map<Element, number>>} */
  #matchIndexCache = new Map();
  /**
   * Without this cache, a selector with many descendant combinators would take exponential time to fail.
   * `prefixMatches` is whether the preceding compound selectors match.
   * @type {Map<CompoundSelector, Map<Element, {prefixMatches: boolean, isMatch: boolean}>>}
   */
  #matchCache = new Map();
  /** @type {CssSearch | undefined} */
  #lightDomSearch;

  /**
   * @param {Scope} scope
   * @param {boolean} piercesShadow Whether to search inside shadow trees.
   */
  constructor(scope, piercesShadow = true) {
    this.scope = scope;
    this.piercesShadow = piercesShadow;
  }

  getLightDomSearch() {
    return (this.#lightDomSearch ??= new CssSearch(this.scope, false));
  }

  /** @param {ComplexSelector[]} selectors */
  findMatches(selectors) {
    const matches = selectors.flatMap((selector) => this.findSelectorMatches(selector));
    return selectors.length > 1 ? sortInTreeOrder(matches) : matches;
  }

  /**
   * Maps each match to its index. Cached, because pseudo-classes query it repeatedly.
   * @param {ComplexSelector[]} selectors
   */
  getMatchIndexes(selectors) {
    let matchIndexes = this.#matchIndexCache.get(selectors);
    if (!matchIndexes)
      this.#matchIndexCache.set(
        selectors,
        (matchIndexes = new Map(this.findMatches(selectors).map((element, index) => [element, index]))),
      );
    return matchIndexes;
  }

  /** @param {ComplexSelector} selector */
  findSelectorMatches(selector) {
    const boundary = this.#getBoundary(selector);
    const candidates =
      this.#getScopeRelativeCandidates(selector) ?? this.#getCandidates(selector[selector.length - 1], boundary);
    const outerDistances = this.distances;
    const distances = (this.distances = new Map());
    const matches = candidates.filter((element) =>
      this.#matchesPrefix(element, selector, selector.length - 1, boundary),
    );
    this.distances = outerDistances;
    /** @param {Element} element */
    const getDistance = (element) => distances.get(element) ?? Number.MAX_VALUE;
    return distances.size > 0 ? matches.sort((a, b) => getDistance(a) - getDistance(b)) : matches;
  }

  /**
   * @param {Element} element
   * @param {ComplexSelector[]} selectors
   */
  matchesAny(element, selectors) {
    return selectors.some((selector) =>
      this.#matchesPrefix(element, selector, selector.length - 1, this.#getBoundary(selector)),
    );
  }

  /**
   * A selector such as `> a` or `+ li > a` leads to one element, and only its subtree needs to be searched. Otherwise
   * `:has` would search an entire list once for each item.
   * @param {ComplexSelector} selector
   */
  #getScopeRelativeCandidates(selector) {
    if (!hasScopePseudo(selector[0]) || !isElementNode(this.scope) || selector.length === 1) return undefined;
    /** @type {Element | null} */
    let current = this.scope;
    for (const { combinator } of selector.slice(1)) {
      if (combinator === "~") return undefined;
      if (combinator !== "+") return this.#getCandidates(selector[selector.length - 1], current);
      current = current.nextElementSibling;
      if (!current) return [];
    }
    return [current];
  }

  /**
   * Returns the candidates for a selector's last compound selector, in match order.
   * @param {CompoundSelector} compound
   * @param {Scope} boundary
   * @returns {Element[]}
   */
  #getCandidates({ nativeCss, pseudos }, boundary) {
    const css = nativeCss || "*";
    const listPseudo = pseudos.find(({ name }) => name === "is" || name === "where");
    if (listPseudo && css === "*" && boundary === this.scope) return this.findMatches(listPseudo.selectors);
    return this.piercesShadow ? queryDescendants(boundary, css) : Array.from(boundary.querySelectorAll(css));
  }

  /**
   * Returns the node that must contain every element that `selector` matches along the way. A selector with `:scope`
   * may match the scope's siblings.
   * @param {ComplexSelector} selector
   * @returns {Scope}
   */
  #getBoundary(selector) {
    return selector.some(hasScopePseudo) ? (getParentOrHost(this.scope) ?? document) : this.scope;
  }

  /**
   * Whether `selector`, up to and including the compound selector at `index`, matches `element`.
   * @param {Element} element
   * @param {ComplexSelector} selector
   * @param {number} index
   * @param {Scope} boundary
   * @returns {boolean}
   */
  #matchesPrefix(element, selector, index, boundary) {
    const compound = selector[index];
    if (element === boundary || (compound.nativeCss && !element.matches(compound.nativeCss))) return false;
    let results = this.#matchCache.get(compound);
    if (!results) this.#matchCache.set(compound, (results = new Map()));
    let result = results.get(element);
    if (!result) {
      const prefixMatches = index === 0 || this.#matchesCombinator(element, selector, index, boundary);
      result = {
        prefixMatches,
        isMatch: prefixMatches && compound.pseudos.every(({ predicate }) => predicate(element, this)),
      };
      results.set(element, result);
    }
    return result.isMatch;
  }

  /**
   * @param {Element} element
   * @param {ComplexSelector} selector
   * @param {number} index
   * @param {Scope} boundary
   */
  #matchesCombinator(element, selector, index, boundary) {
    const { combinator } = selector[index];
    /** @param {Element} current */
    const getPrevious = (current) => {
      if (combinator === "+" || combinator === "~") return current.previousElementSibling;
      return this.piercesShadow ? getParentOrHost(current) : current.parentElement;
    };
    for (let other = getPrevious(element); other && other !== boundary; other = getPrevious(other)) {
      if (this.#matchesPrefix(other, selector, index - 1, boundary)) return true;
      if (combinator === ">" || combinator === "+") break;
      // The remaining ancestors or siblings were already checked for `other`.
      const cachedResult = this.#matchCache.get(selector[index])?.get(other);
      if (cachedResult) return cachedResult.prefixMatches;
    }
    return false;
  }
}
