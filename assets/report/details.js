// The heading and the details panel of the selected case: its failure or change, and the command that approves it.

const CLOSE_UP = { minWidth: 150, minHeight: 56, margin: 12, minHeightRatio: 0.25, maxHeightRatio: 0.6 };

function renderHeading() {
  const testCase = state.selectedCase;
  if (!testCase) return getElement("subject").replaceChildren();
  const metadata = [
    testCase.action,
    `${testCase.breakpoint} ${formatSize(testCase.viewport)}`,
    `${testCase.story}.json`,
  ];
  getElement("subject").replaceChildren(
    createElement(
      "h2",
      { title: testCase.title },
      createElement("span", `badge ${testCase.status}`, testCase.status),
      testCase.title,
    ),
    createElement("p", "", [...metadata, formatDuration(testCase.durationMs)].join("  ·  ")),
  );
}

function renderDetails() {
  const testCase = state.selectedCase;
  const sections = testCase
    ? [
        testCase.review &&
          createSection(`This was ${testCase.review.decision}`, createElement("p", "", testCase.review.note)),
        ...(testCase.failure ? createFailureSections(testCase, testCase.failure) : []),
        ...(testCase.change ? createChangeSections(testCase, testCase.change) : []),
        testCase.status === "pass" &&
          testCase.refused &&
          createSection("Refused as declared", createElement("code", "", testCase.refused)),
        testCase.aria &&
          createSection("Aria snapshot", createElement("pre", "lines", ...testCase.aria.map(createAriaLine))),
        testCase.approve && createApprovalSection(testCase, testCase.approve),
        testCase.files.trace && createTraceSection(testCase.files.trace),
      ]
    : [];
  getElement("details").replaceChildren(...filterTruthy(sections));
}

/**
 * @param {string} heading
 * @param {...(Node | false | undefined)} children
 */
function createSection(heading, ...children) {
  return createElement("section", "", createElement("h3", "", heading), ...children);
}

/** @param {string} line */
function createAriaLine(line) {
  return createElement(line.startsWith("+") ? "ins" : "del", "", `${line[0]} ${line.slice(1)}`);
}

/**
 * @param {TestCase} testCase
 * @param {Failure} failure
 */
function createFailureSections({ status }, failure) {
  const { failureMessage, failedStep, failedStepIndex = 0 } = failure;
  const createLinesSection = (/** @type {string} */ heading, /** @type {string[] | undefined} */ texts) =>
    texts &&
    createSection(heading, createElement("pre", "lines", ...texts.map((text) => createElement("span", "", text))));
  return [
    createSection(
      status === "skipped" ? "Skipped" : "Failure",
      createElement("p", `message ${status}`, failureMessage),
      !!failedStep &&
        createElement("p", "muted", `Step ${failedStepIndex + 1}: `, createElement("code", "", failedStep)),
    ),
    createLinesSection("Near matches", failure.nearMatches),
    createLinesSection("Console", failure.consoleErrors),
    createLinesSection("Network", failure.networkErrors),
  ];
}

/**
 * @param {TestCase} testCase
 * @param {Change} change
 */
function createChangeSections(testCase, change) {
  const { baselineSize, actualSize, metrics, regions, causes, flake } = change;
  const [before, after] = [baselineSize, actualSize].map(formatSize);
  const summary = metrics ? formatMetrics(metrics) : `The size changed from ${before} to ${after}.`;
  const region = regions.at(state.regionIndex);
  return [
    flake && createSection("Flaky", createElement("p", "message changed", flake)),
    createSection("What changed", ...causes.map(createCauseButton), createElement("p", "muted", summary)),
    region && testCase.files.baseline && createCloseUpSection(testCase, change, region),
  ];
}

/**
 * Formats the metrics so that rounding never displays a change as 0% or as an SSIM of 1.
 * @param {NonNullable<Change["metrics"]>} metrics
 */
function formatMetrics({ diffPixels, diffRatio, ssimScore }) {
  const percentage = diffRatio < 1e-4 ? "under 0.01" : (100 * diffRatio).toFixed(2);
  return `${formatCount(diffPixels, "pixel")} · ${percentage}% · SSIM ${Math.min(ssimScore, 0.9999).toFixed(4)}`;
}

/** @param {Cause} cause */
function createCauseButton({ message, element, property, before, after, source, regions = [] }) {
  const edit =
    element && property && before !== undefined && after !== undefined
      ? [
          createElement("b", "", element),
          createElement("span", "edit", `${property} `, createValue("del", before), " → ", createValue("ins", after)),
        ]
      : [createElement("span", "", message)];
  const onclick = () => regions.length > 0 && showRegion(regions[0]);
  const properties = {
    className: "cause",
    title: message,
    ariaCurrent: String(regions.includes(state.regionIndex)),
    onclick,
  };
  return createElement("button", properties, ...edit, source && createElement("code", "source", source));
}

/**
 * @param {"del" | "ins"} tag
 * @param {string} text
 */
function createValue(tag, text) {
  const swatch = /^(#[\da-f]{3,8}|rgba?\([\d.,%/ ]+\))$/i.test(text) && createElement("span", "swatch");
  if (swatch) swatch.style.background = text;
  return createElement(tag, "", swatch, text);
}

/**
 * Creates a section with `region` of the baseline and of the actual image, enlarged.
 * @param {TestCase} testCase
 * @param {Change} change
 * @param {Region} region
 */
function createCloseUpSection({ files }, change, region) {
  const fullSize = getFullSize(change);
  const width = Math.min(fullSize.width, Math.max(CLOSE_UP.minWidth, region.width + 2 * CLOSE_UP.margin));
  const preferredHeight = Math.max(
    CLOSE_UP.minHeight,
    CLOSE_UP.minHeightRatio * width,
    region.height + 2 * CLOSE_UP.margin,
  );
  const height = Math.min(fullSize.height, preferredHeight, CLOSE_UP.maxHeightRatio * width);
  const clampOffset = (/** @type {number} */ start, /** @type {number} */ max) => Math.max(0, Math.min(start, max));
  const x = clampOffset(region.x + (region.width - width) / 2, fullSize.width - width);
  const y = clampOffset(region.y + Math.min(0, region.height - height) / 2, fullSize.height - height);
  /** @type {(src: string | undefined, name: string, size: Size) => HTMLElement} */
  const createCrop = (src, name, size) => {
    const view = createElement(
      "div",
      "crop",
      positionElement(createImage(src, name), { x: -x, y: -y, ...size }, { width, height }),
    );
    view.style.aspectRatio = `${width} / ${height}`;
    return createElement("figure", "", createElement("figcaption", "muted", name), view);
  };
  const count = change.regions.length;
  const createStepButton = (
    /** @type {string} */ label,
    /** @type {string} */ ariaLabel,
    /** @type {number} */ delta,
  ) => createElement("button", { className: "icon", ariaLabel, onclick: () => moveRegionSelection(delta) }, label);
  return createSection(
    count > 1 ? `Region ${state.regionIndex + 1} of ${count}` : "Close-up",
    count > 1 &&
      createElement(
        "div",
        "steppers",
        createStepButton("‹", "Previous region", -1),
        createStepButton("›", "Next region", 1),
      ),
    createCrop(files.baseline, "Baseline", change.baselineSize),
    createCrop(files.actual, "Actual", change.actualSize),
  );
}

/** Returns the report's directory if it was opened from a `file:` URL, and otherwise a placeholder. */
function getReportDirectory() {
  return location.protocol === "file:"
    ? decodeURIComponent(new URL(".", location.href).pathname).slice(0, -1)
    : "REPORT";
}

/**
 * @param {TestCase} testCase
 * @param {string[]} approveArgs
 */
function createApprovalSection({ review, change, recorded }, approveArgs) {
  const fromArgs = getReportDirectory() === run.reportDirectory ? [] : ["--from", getReportDirectory()];
  if (review || change?.flake) {
    const prefix = review ? "A rejected" : "A flaky";
    const explanation = createElement("p", "muted", `${prefix} capture can only be approved interactively.`);
    return createSection("Approve", explanation, createCommand(["retake", "review", ...fromArgs.slice(1)]));
  }
  const note =
    recorded && createElement("p", "muted", "The run recorded this as a baseline, on the machine where it ran.");
  return createSection("Approve", createCommand(["retake", "approve", ...approveArgs, ...fromArgs]), note);
}

/** @param {string} trace */
function createTraceSection(trace) {
  return createSection(
    "Trace",
    createCommand(["npx", "playwright", "show-trace", `${getReportDirectory()}/${decodeURIComponent(trace)}`]),
    createElement("a", { href: trace, download: "" }, "Download the trace"),
  );
}

/**
 * Creates a command line with a copy button. Arguments are shell-quoted where necessary.
 * @param {string[]} args
 */
function createCommand(args) {
  const quotedArgs = args.map((arg) =>
    /^[\w./=@:+-]+$/.test(arg) ? arg : `'${arg.replaceAll("'", String.raw`'\''`)}'`,
  );
  const code = createElement(
    "code",
    "",
    ...quotedArgs.flatMap((arg, index) => [index > 0 && " ", createElement("span", "", arg)]),
  );
  const button = createElement("button", { title: "Copy (c)" }, "Copy");
  button.addEventListener("click", async () => {
    // Select the text first, so that Ctrl+C works if the Clipboard API is unavailable.
    getSelection()?.selectAllChildren(code);
    await navigator.clipboard.writeText(quotedArgs.join(" "));
    button.textContent = "Copied";
  });
  return createElement("div", "command", code, button);
}
