// The run's data, the UI state, and shared helpers. Browsers do not load modules from `file:` URLs,
// so the report's scripts share one scope.

/**
 * @typedef {"failed" | "changed" | "new" | "skipped" | "pass"} Status
 * @typedef {"slider" | "sideBySide" | "flip" | "diff" | "screenshot" | "video"} View
 * @typedef {{width: number, height: number}} Size
 * @typedef {Size & {x: number, y: number}} Region
 * @typedef {{message: string, element?: string, property?: string, before?: string, after?: string,
 *   source?: string, regions?: number[]}} Cause
 * @typedef {{baselineSize: Size, actualSize: Size, regions: Region[],
 *   metrics: {diffPixels: number, diffRatio: number, ssimScore: number} | null, causes: Cause[],
 *   flake: string | null}} Change
 * @typedef {{failureMessage: string, failedStepIndex?: number, failedStep?: string, nearMatches?: string[],
 *   consoleErrors?: string[], networkErrors?: string[]}} Failure
 * @typedef {{id: string, story: string, title: string, action: string, breakpoint: string, viewport: Size,
 *   status: Status, durationMs: number, review?: {decision: string, note?: string}, failure?: Failure,
 *   files: {actual?: string, baseline?: string, diff?: string, video?: string, trace?: string},
 *   change?: Change, aria?: string[], refused?: string, recorded?: boolean, approve?: string[]}} TestCase
 * @typedef {{total: number, covered: number, missing: string[]}} Coverage
 * @typedef {{totals: {stories: number, passed: number, new: number, changed: number, failed: number},
 *   startedAt: string, durationMs: number, sourceSha: string | null, shard: string | null, errors: string[],
 *   environment: {browser: string, browserVersion: string, platform: string}, notRun: string[],
 *   unused: string[], coverage: {screens: Coverage, flows: Coverage}, reportDirectory: string,
 *   cases: TestCase[]}} Run
 */

/** @type {Run} */
const run = JSON.parse(getElement("data").textContent);

/**
 * In list order.
 * @type {Status[]}
 */
const STATUSES = ["failed", "changed", "new", "skipped", "pass"];
const STATUS_SYMBOLS = { failed: "✕", changed: "~", new: "+", skipped: "–", pass: "✓" };

const state = {
  /** @type {TestCase | undefined} */
  selectedCase: undefined,
  /** @type {View} The preferred view, used if the selected case supports it. */
  view: "slider",
  /** An index into the selected case's regions. */
  regionIndex: 0,
  isZoomed: false,
  showsOutlines: true,
};

/** @param {string} id */
function getElement(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Creates an element. String children become text nodes, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> | string} properties A string is the `className`.
 * @param {...(Node | string | false | null | undefined)} children
 */
function createElement(tag, properties, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  element.append(...filterTruthy(children));
  return element;
}

/**
 * @template T
 * @param {(T | "" | false | null | undefined)[]} items
 */
function filterTruthy(items) {
  return /** @type {T[]} */ (items.filter(Boolean));
}

/**
 * @param {number} count
 * @param {string} singular
 */
function formatCount(count, singular, plural = `${singular}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? singular : plural}`;
}

/** @param {number} ms */
function formatDuration(ms) {
  const seconds = Math.round(ms / 1000);
  return seconds < 60 ? `${(ms / 1000).toFixed(1)} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** @param {Size} size */
function formatSize({ width, height }) {
  return `${width}×${height}`;
}

/**
 * Positions `element` over `region`, in percentages of `containerSize`, so that it scales with its container.
 * @template {HTMLElement} E
 * @param {E} element
 * @param {Region} region
 * @param {Size} containerSize
 */
function positionElement(element, { x, y, width, height }, containerSize) {
  const toPercent = (/** @type {number} */ part, /** @type {number} */ total) => `${(100 * part) / total}%`;
  Object.assign(element.style, {
    left: toPercent(x, containerSize.width),
    top: toPercent(y, containerSize.height),
    width: toPercent(width, containerSize.width),
    height: toPercent(height, containerSize.height),
  });
  return element;
}

/**
 * Returns the smallest size that contains both the baseline and the actual image.
 * @param {Change} change
 */
function getFullSize({ baselineSize, actualSize }) {
  return {
    width: Math.max(baselineSize.width, actualSize.width),
    height: Math.max(baselineSize.height, actualSize.height),
  };
}
