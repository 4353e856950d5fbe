// The image viewer: shows the selected case in the current view.

/** @type {Record<View, string>} */
const VIEW_LABELS = {
  slider: "Slider",
  sideBySide: "Side by side",
  flip: "Flip",
  diff: "Diff",
  screenshot: "Screenshot",
  video: "Video",
};
const VIEWER_MARGIN = 40;
const MAX_ZOOM = 3;
const DIVIDER_GAP = 32;

/**
 * @param {TestCase | undefined} testCase
 * @returns {View[]}
 */
function listViews(testCase) {
  const { actual, baseline, diff, video } = testCase?.files ?? {};
  /** @type {(View | undefined | "")[]} */
  const imageViews =
    testCase?.change && baseline ? ["slider", "sideBySide", "flip", diff && "diff"] : [actual && "screenshot"];
  return filterTruthy([...imageViews, video && "video"]);
}

function getCurrentView() {
  const views = listViews(state.selectedCase);
  return views.includes(state.view) ? state.view : views.at(0);
}

/** @param {View | undefined} view */
function showView(view) {
  if (!view) return;
  // Cases without a change have only the screenshot view, so it is not stored as the preference.
  state.view = view === "screenshot" ? "slider" : view;
  renderViewer();
}

function renderViewer() {
  const testCase = state.selectedCase;
  const view = getCurrentView();
  const hadFocus = getElement("views").contains(document.activeElement);
  const buttons = listViews(testCase).map((buttonView, index) => {
    const properties = {
      title: `Key ${index + 1}`,
      ariaPressed: String(buttonView === view),
      onclick: () => showView(buttonView),
    };
    return createElement("button", properties, VIEW_LABELS[buttonView]);
  });
  getElement("views").replaceChildren(...buttons);
  if (hadFocus) buttons.find((button) => button.ariaPressed === "true")?.focus();
  getElement("tools").hidden = !view;
  Object.assign(getElement("outlines"), {
    hidden: !testCase?.change || view === "video",
    ariaPressed: String(state.showsOutlines),
  });
  Object.assign(getElement("zoom"), { hidden: view === "video", ariaPressed: String(state.isZoomed) });
  getElement("viewer").replaceChildren(
    ...(testCase && view ? createPanes(testCase, view) : [createElement("p", "empty", getEmptyMessage(testCase))]),
  );
  fitViewer();
}

/** @param {TestCase | undefined} testCase */
function getEmptyMessage(testCase) {
  if (!testCase) return allCases.length > 0 ? "Nothing matches. Esc clears the search." : "No stories were run.";
  if (testCase.status === "skipped") return "This action was not executed.";
  return testCase.status === "failed" ? "The page could not be captured." : "This action takes no screenshot.";
}

/**
 * @param {TestCase} testCase
 * @param {View} view
 */
function createPanes({ files, change, status }, view) {
  if (view === "video") {
    return [createElement("video", { src: files.video, controls: true, autoplay: true, muted: true, loop: true })];
  }
  if (!change || view === "screenshot") {
    const image = createImage(files.actual, status === "failed" ? "The page at the time of failure" : "Actual");
    image.addEventListener("load", fitViewer);
    return [createPane(createElement("div", "frame plain", image))];
  }
  const fullSize = getFullSize(change);
  /** @type {(src: string | undefined, name: string, size: Size) => HTMLElement} */
  const createLayer = (src, name, size) =>
    createElement(
      "div",
      `layer ${name.toLowerCase()}`,
      positionElement(createImage(src, name), { x: 0, y: 0, ...size }, fullSize),
    );
  const createBaselineLayer = () => createLayer(files.baseline, "Baseline", change.baselineSize);
  const createActualLayer = () => createLayer(files.actual, "Actual", change.actualSize);
  const createFrame = (/** @type {HTMLElement[]} */ ...layers) =>
    createElement("div", "frame", ...layers, ...createOutlines(change));
  if (view === "diff")
    return [createPane(createFrame(createLayer(files.diff, "Diff", fullSize)), "Red changed · blue only moved")];
  if (view === "sideBySide")
    return synchronizeScrolling([
      createPane(createFrame(createBaselineLayer()), "Baseline"),
      createPane(createFrame(createActualLayer()), "Actual"),
    ]);
  if (view === "slider")
    return [
      createPane(addSlider(createFrame(createActualLayer(), createBaselineLayer()), change), "Baseline", "Actual"),
    ];
  const flipPane = createPane(createFrame(createActualLayer(), createBaselineLayer()), "Baseline", "Actual");
  flipPane.classList.add("flip");
  flipPane.title = "Click or press Space to flip";
  flipPane.addEventListener("click", flipImages);
  return [flipPane];
}

/**
 * @param {string | undefined} src
 * @param {string} alt
 */
function createImage(src, alt) {
  return createElement("img", { src, alt, draggable: false });
}

/**
 * @param {HTMLElement} frame
 * @param {...string} labels
 */
function createPane(frame, ...labels) {
  const tags = labels.map((label) => createElement("span", `tag ${label.toLowerCase()}`, label));
  return createElement(
    "figure",
    "pane",
    createElement("div", "scroller", frame),
    tags.length > 0 && createElement("figcaption", "", ...tags),
  );
}

/** @param {Change} change */
function createOutlines(change) {
  const createOutline = (/** @type {Region} */ region, /** @type {number} */ index) =>
    positionElement(
      createElement("div", index === state.regionIndex ? "outline current" : "outline"),
      region,
      getFullSize(change),
    );
  return state.showsOutlines ? change.regions.map(createOutline) : [];
}

/**
 * Synchronizes the scroll positions of `panes`, and returns them.
 * @param {HTMLElement[]} panes
 */
function synchronizeScrolling(panes) {
  const scrollers = panes.flatMap((pane) => [...pane.querySelectorAll(".scroller")]);
  for (const scroller of scrollers) {
    scroller.addEventListener("scroll", () => {
      for (const other of scrollers) if (other !== scroller) other.scrollTo(scroller.scrollLeft, scroller.scrollTop);
    });
  }
  return panes;
}

/**
 * Adds a slider to `frame`. Its divider starts just left of the selected region, so a small drag reveals the baseline.
 * @param {HTMLElement} frame
 * @param {Change} change
 */
function addSlider(frame, change) {
  const region = change.regions.at(state.regionIndex);
  const { width } = getFullSize(change);
  const dividerX = region
    ? Math.max(region.x - DIVIDER_GAP, Math.min(DIVIDER_GAP, region.x + region.width / 2))
    : width / 2;
  const range = createElement("input", {
    type: "range",
    step: "any",
    valueAsNumber: (100 * dividerX) / width,
    ariaLabel: "Divider position",
  });
  const updateDivider = () => frame.style.setProperty("--split", `${range.value}%`);
  range.addEventListener("input", updateDivider);
  updateDivider();
  frame.classList.add("slider");
  frame.append(createElement("div", "divider"), range);
  return frame;
}

/** @param {number} percent */
function moveSlider(percent) {
  const range = getElement("viewer").querySelector("input");
  if (!range) return;
  range.valueAsNumber += percent;
  range.dispatchEvent(new Event("input"));
}

function flipImages() {
  if (getCurrentView() !== "flip" && listViews(state.selectedCase).includes("flip")) showView("flip");
  getElement("viewer").querySelector(".flip")?.classList.toggle("flipped");
}

/** Scales the images to fit their panes, and scrolls to the selected region. */
function fitViewer() {
  const testCase = state.selectedCase;
  for (const frame of /** @type {NodeListOf<HTMLElement>} */ (getElement("viewer").querySelectorAll(".frame"))) {
    const image = frame.querySelector("img");
    const scroller = frame.parentElement;
    if (!testCase || !image || !scroller) return;
    const imageSize = image.naturalWidth
      ? { width: image.naturalWidth, height: image.naturalHeight }
      : testCase.viewport;
    const size = testCase.change ? getFullSize(testCase.change) : imageSize;
    const availableSize = {
      width: scroller.clientWidth - VIEWER_MARGIN,
      height: scroller.clientHeight - VIEWER_MARGIN,
    };
    // For a tall page, fit one viewport height and scroll the rest.
    const fitScale = Math.min(
      1,
      availableSize.width / size.width,
      availableSize.height / Math.min(size.height, testCase.viewport.height),
    );
    const region = testCase.change?.regions.at(state.regionIndex);
    const regionScale = region
      ? Math.min(MAX_ZOOM, availableSize.width / region.width, availableSize.height / region.height)
      : 1;
    const scale = state.isZoomed ? Math.max(regionScale, 1, 1.5 * fitScale) : fitScale;
    Object.assign(frame.style, { width: `${size.width * scale}px`, height: `${size.height * scale}px` });
    frame.classList.toggle("magnified", scale >= 2);
    if (!region) continue;
    const getCenteredOffset = (
      /** @type {number} */ start,
      /** @type {number} */ length,
      /** @type {number} */ availableLength,
    ) => start * scale - Math.max(0, availableLength - length * scale) / 2;
    scroller.scrollTo(
      getCenteredOffset(region.x, region.width, availableSize.width),
      getCenteredOffset(region.y, region.height, availableSize.height),
    );
  }
}
