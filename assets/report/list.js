// The list of cases. It is virtualized: only the visible rows are in the DOM.

const ROW_HEIGHT = 64;
const OVERSCAN_ROW_COUNT = 4;

/** Sorted by severity. A capture whose aria snapshot changed comes before the other passing ones. */
const allCases = run.cases.toSorted(
  (a, b) =>
    STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status) ||
    Number(!a.approve) - Number(!b.approve) ||
    (a.story < b.story ? -1 : Number(a.story > b.story)),
);
const searchTextByCase = new Map(allCases.map((testCase) => [testCase, buildSearchText(testCase)]));
const searchField = /** @type {HTMLInputElement} */ (getElement("search"));
let filteredCases = allCases;
/** @type {Status | undefined} */
let statusFilter;
/** @type {Map<TestCase, HTMLElement>} */
let visibleRows = new Map();

/** @param {TestCase} testCase */
function buildSearchText({ id, title, status, failure, change }) {
  const causes = change?.causes.flatMap(({ message, source }) => [message, source]) ?? [];
  return [id, title, status, failure?.failureMessage, ...causes].join(" ").toLowerCase();
}

function initializeList() {
  const casesByStatus = Map.groupBy(allCases, (testCase) => testCase.status);
  for (const status of STATUSES) {
    const count = casesByStatus.get(status)?.length;
    if (!count) continue;
    const segment = createElement("span", status);
    segment.style.flexGrow = String(count);
    getElement("meter").append(segment);
    const onclick = () => {
      statusFilter = statusFilter === status ? undefined : status;
      filterList();
    };
    const properties = { className: `chip ${status}`, value: status, ariaPressed: "false", onclick };
    getElement("filters").append(
      createElement("button", properties, createElement("b", "", count.toLocaleString("en")), ` ${status}`),
    );
  }
  searchField.addEventListener("input", filterList);
  getElement("list").addEventListener("scroll", renderRows, { passive: true });
  new ResizeObserver(renderRows).observe(getElement("list"));
}

function filterList() {
  const searchTerms = searchField.value.toLowerCase().split(/\s+/);
  filteredCases = allCases.filter(
    (testCase) =>
      (!statusFilter || testCase.status === statusFilter) &&
      searchTerms.every((term) => searchTextByCase.get(testCase)?.includes(term)),
  );
  for (const chip of getElement("filters").querySelectorAll("button"))
    chip.ariaPressed = String(chip.value === statusFilter);
  selectCase(state.selectedCase && filteredCases.includes(state.selectedCase) ? state.selectedCase : filteredCases[0]);
}

function clearFilters() {
  searchField.value = "";
  statusFilter = undefined;
  filterList();
}

function scrollToSelectedRow() {
  const list = getElement("list");
  getElement("rows").style.height = `${filteredCases.length * ROW_HEIGHT}px`;
  const top = state.selectedCase ? filteredCases.indexOf(state.selectedCase) * ROW_HEIGHT : 0;
  list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight));
  renderRows();
}

function renderRows() {
  const list = getElement("list");
  const firstIndex = Math.max(0, Math.floor(list.scrollTop / ROW_HEIGHT) - OVERSCAN_ROW_COUNT);
  const visibleCases = filteredCases.slice(
    firstIndex,
    firstIndex + Math.ceil(list.clientHeight / ROW_HEIGHT) + 2 * OVERSCAN_ROW_COUNT,
  );
  visibleRows = new Map(visibleCases.map((testCase) => [testCase, visibleRows.get(testCase) ?? createRow(testCase)]));
  list.removeAttribute("aria-activedescendant");
  for (const [offset, [testCase, row]] of [...visibleRows].entries()) {
    const index = firstIndex + offset;
    row.style.top = `${index * ROW_HEIGHT}px`;
    Object.assign(row, {
      id: `row-${index}`,
      ariaPosInSet: String(index + 1),
      ariaSetSize: String(filteredCases.length),
      ariaSelected: String(testCase === state.selectedCase),
    });
    if (testCase === state.selectedCase) list.setAttribute("aria-activedescendant", row.id);
  }
  getElement("rows").replaceChildren(...visibleRows.values());
}

/** @param {TestCase} testCase */
function createRow(testCase) {
  const { actual } = testCase.files;
  const annotation =
    testCase.review?.decision ?? (testCase.change?.flake ? "flaky" : testCase.aria && !testCase.change && "aria");
  return createElement(
    "div",
    { className: `row ${testCase.status}`, role: "option", title: testCase.id, onclick: () => selectCase(testCase) },
    createElement(
      "span",
      "thumbnail",
      actual && createElement("img", { src: actual, alt: "", loading: "lazy", decoding: "async" }),
    ),
    createElement(
      "span",
      "row-text",
      createElement("span", "name", testCase.title),
      createElement(
        "span",
        "subtitle",
        `${testCase.action} · ${testCase.breakpoint}`,
        annotation && createElement("i", "", annotation),
      ),
    ),
    createElement(
      "span",
      { className: "status-icon", role: "img", ariaLabel: testCase.status },
      STATUS_SYMBOLS[testCase.status],
    ),
  );
}
