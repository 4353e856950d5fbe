// The entry point: renders the run's summary, and handles key bindings and the selection.

const PAGE_ROW_COUNT = 10;

/** @type {{keys: string[], labels?: string[], description: string, handler: (key: string) => void}[]} */
const KEY_BINDINGS = [
  { keys: ["j", "ArrowDown"], labels: ["j", "↓"], description: "Next capture", handler: () => moveSelection(1) },
  { keys: ["k", "ArrowUp"], labels: ["k", "↑"], description: "Previous capture", handler: () => moveSelection(-1) },
  {
    keys: ["PageDown", "PageUp"],
    description: "Forward or back ten captures",
    handler: (key) => moveSelection(key === "PageUp" ? -PAGE_ROW_COUNT : PAGE_ROW_COUNT),
  },
  {
    keys: ["Home", "End"],
    description: "First, last",
    handler: (key) => moveSelection(key === "Home" ? -Infinity : Infinity),
  },
  {
    keys: [..."12345"],
    labels: ["1–5"],
    description: "Select a view",
    handler: (key) => showView(listViews(state.selectedCase)[Number(key) - 1]),
  },
  { keys: ["v"], description: "Next view", handler: showNextView },
  { keys: [" ", "f"], labels: ["Space", "f"], description: "Flip between baseline and actual", handler: flipImages },
  {
    keys: ["ArrowLeft", "ArrowRight"],
    labels: ["←", "→"],
    description: "Move the slider",
    handler: (key) => moveSlider(key === "ArrowLeft" ? -4 : 4),
  },
  {
    keys: ["n", "p"],
    description: "Next, previous region",
    handler: (key) => moveRegionSelection(key === "n" ? 1 : -1),
  },
  { keys: ["z"], description: "Zoom in on the change", handler: () => toggleSetting("isZoomed") },
  { keys: ["b"], description: "Outlines", handler: () => toggleSetting("showsOutlines") },
  {
    keys: ["c"],
    description: "Copy the command",
    handler: () => getElement("details").querySelector(".command")?.querySelector("button")?.click(),
  },
  { keys: ["/"], description: "Search", handler: () => searchField.select() },
  { keys: ["Escape"], labels: ["Esc"], description: "Clear the search and filter", handler: clearFilters },
  { keys: ["t"], description: "Light or dark", handler: toggleTheme },
  { keys: ["?"], description: "Show the key bindings", handler: () => helpDialog.showModal() },
];
const helpDialog = /** @type {HTMLDialogElement} */ (getElement("help"));

/** @param {TestCase | undefined} testCase */
function selectCase(testCase) {
  const needsRender = testCase !== state.selectedCase || !testCase;
  state.selectedCase = testCase;
  scrollToSelectedRow();
  if (!needsRender) return;
  state.regionIndex = testCase?.change?.causes.at(0)?.regions?.at(0) ?? 0;
  renderHeading();
  renderDetails();
  renderViewer();
  if (testCase) history.replaceState(null, "", `#${encodeURI(testCase.id)}`);
}

function selectCaseFromUrl() {
  const linkedCase = allCases.find((testCase) => `#${encodeURI(testCase.id)}` === location.hash);
  if (linkedCase && !filteredCases.includes(linkedCase)) clearFilters();
  selectCase(linkedCase ?? filteredCases[0]);
}

/** @param {number} delta */
function moveSelection(delta) {
  if (state.selectedCase)
    selectCase(
      filteredCases[Math.max(0, Math.min(filteredCases.length - 1, filteredCases.indexOf(state.selectedCase) + delta))],
    );
}

/** @param {number} delta */
function moveRegionSelection(delta) {
  const count = state.selectedCase?.change?.regions.length;
  if (count) showRegion((state.regionIndex + delta + count) % count);
}

/** @param {number} index */
function showRegion(index) {
  state.regionIndex = index;
  renderDetails();
  renderViewer();
}

function showNextView() {
  const views = listViews(state.selectedCase);
  showView(views[(views.findIndex((view) => view === getCurrentView()) + 1) % views.length]);
}

/** @param {"isZoomed" | "showsOutlines"} setting */
function toggleSetting(setting) {
  state[setting] = !state[setting];
  renderViewer();
}

function toggleTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

/** @param {KeyboardEvent} event */
function handleKeyDown(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || helpDialog.open) return;
  if (target === searchField) {
    if (key === "Enter" || key === "Escape") getElement("list").focus();
    if (!["Escape", "ArrowDown", "ArrowUp"].includes(key)) return;
  }
  // Space activates the focused control.
  if (key === " " && target instanceof Element && target.matches("button, summary, video")) return;
  const binding = KEY_BINDINGS.find(({ keys }) => keys.includes(key));
  if (!binding) return;
  event.preventDefault();
  binding.handler(key);
}

/** @returns {[Status, string]} */
function buildHeadline() {
  const { stories, failed, changed, new: newCount } = run.totals;
  if (run.errors.length > 0) return ["failed", "This run cannot be trusted"];
  const counts = filterTruthy([
    failed > 0 && `${failed} failed`,
    changed > 0 && `${changed} changed`,
    newCount > 0 && `${newCount} new`,
  ]);
  if (counts.length === 0)
    return [stories > 0 ? "pass" : "skipped", `${formatCount(stories, "story", "stories")} passed`];
  const worstStatus = failed > 0 ? "failed" : changed > 0 ? "changed" : "new";
  return [worstStatus, `${counts.join(", ")} of ${formatCount(stories, "story", "stories")}`];
}

function renderRunSummary() {
  const [status, headline] = buildHeadline();
  Object.assign(getElement("headline"), { className: status, textContent: headline });
  document.title = `${headline} · Retake`;
  const { browser, browserVersion, platform } = run.environment;
  getElement("metadata").textContent = filterTruthy([
    run.shard && `shard ${run.shard}`,
    run.sourceSha?.slice(0, 8),
    new Date(run.startedAt).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
    formatDuration(run.durationMs),
    `${browser} ${browserVersion.split(".")[0]} on ${platform}`,
  ]).join("  ·  ");
  getElement("errors").hidden = run.errors.length === 0;
  getElement("errors").append(...run.errors.map((error) => createElement("p", "", error)));

  /** @type {[string[], string, string][]} */
  const omissions = [
    [run.notRun, "story not run", "stories not run"],
    [run.unused, "unused baseline", "unused baselines"],
    [run.coverage.screens.missing, "screen with no baseline", "screens with no baseline"],
    [run.coverage.flows.missing, "flow with no story", "flows with no story"],
  ];
  const nonEmptyLists = omissions.filter(([names]) => names.length > 0);
  const headings = nonEmptyLists.map(([names, singular, plural]) => formatCount(names.length, singular, plural));
  getElement("omissions").hidden = nonEmptyLists.length === 0;
  getElement("omissions").append(
    createElement("summary", "", headings.join(", ")),
    ...nonEmptyLists.map(([names], index) =>
      createSection(headings[index], createElement("pre", "", names.join("\n"))),
    ),
  );
}

for (const { keys, labels = keys, description } of KEY_BINDINGS) {
  getElement("keys").append(
    createElement("dt", "", ...labels.map((key) => createElement("kbd", "", key))),
    createElement("dd", "", description),
  );
}
getElement("theme").addEventListener("click", toggleTheme);
getElement("help-button").addEventListener("click", () => helpDialog.showModal());
getElement("zoom").addEventListener("click", () => toggleSetting("isZoomed"));
getElement("outlines").addEventListener("click", () => toggleSetting("showsOutlines"));
addEventListener("keydown", handleKeyDown);
addEventListener("hashchange", selectCaseFromUrl);
new ResizeObserver(fitViewer).observe(getElement("viewer"));
renderRunSummary();
initializeList();
selectCaseFromUrl();
