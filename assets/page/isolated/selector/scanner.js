// Scans selector source text, and reports the position of syntax errors.

/** An invalid selector. The message is shown to the selector's author. */
class SelectorError extends Error {}

const MAX_SELECTOR_LENGTH = 10_000;
const MAX_SELECTOR_DEPTH = 32;
const QUOTED_STRING = /"((?:\\[^]|[^"\\])*)"|'((?:\\[^]|[^'\\])*)'/y;

class Scanner {
  position = 0;

  /** @param {string} source */
  constructor(source) {
    this.source = source;
  }

  /**
   * Consumes `pattern` and returns the match, or `null` if it does not match at `position`.
   * @param {RegExp} pattern Must have the sticky flag.
   */
  consumePattern(pattern) {
    pattern.lastIndex = this.position;
    const match = pattern.exec(this.source);
    if (match) this.position = pattern.lastIndex;
    return match;
  }

  /**
   * @param {RegExp} pattern
   * @param {string} expected
   */
  expectPattern(pattern, expected) {
    return this.consumePattern(pattern) ?? this.throwExpected(expected);
  }

  /** Consumes a quoted string, if one is next, and returns its contents with escapes intact. */
  consumeQuotedString() {
    const match = this.consumePattern(QUOTED_STRING);
    return match ? (match[1] ?? match[2]) : undefined;
  }

  /**
   * @param {string} expected
   * @returns {never}
   */
  throwExpected(expected) {
    const remaining = this.source.slice(this.position);
    throw new SelectorError(
      `expected ${expected} ${remaining ? `at \`${truncateText(remaining, 24)}\`` : "at the end"}`,
    );
  }
}

/** @param {number} depth */
function checkNestingDepth(depth) {
  if (depth > MAX_SELECTOR_DEPTH) throw new SelectorError(`it is nested more than ${MAX_SELECTOR_DEPTH} deep`);
}

/**
 * Runs a built-in parser on part of a selector. If it fails, throws a `SelectorError` with `errorMessage`.
 * @template T
 * @param {() => T} parse
 * @param {string} errorMessage
 */
function runNativeParser(parse, errorMessage) {
  try {
    return parse();
  } catch {
    throw new SelectorError(errorMessage);
  }
}

/**
 * @param {string} source
 * @param {string} flags
 * @returns {(text: string) => boolean}
 */
function createRegexMatcher(source, flags = "") {
  const pattern = runNativeParser(() => new RegExp(source, flags), `/${source}/${flags} is not a regular expression`);
  return (text) => text.search(pattern) >= 0;
}

/** @param {string} text */
function unescapeCss(text) {
  return text.replace(/\\(?:([\da-f]{1,6})\s?|\n|([^]))/gi, (_, hex, character) => {
    if (hex === undefined) return character ?? "";
    const codePoint = parseInt(hex, 16);
    return codePoint === 0 || codePoint > 0x10ffff ? "\ufffd" : String.fromCodePoint(codePoint);
  });
}

/** @param {string} text */
function removeBackslashes(text) {
  return text.replace(/\\([^])/g, "$1");
}
