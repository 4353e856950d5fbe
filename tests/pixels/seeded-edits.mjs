// Generates seeded edits to two real apps, and prints them as JSON.
//
// Each has the `html` of a page in the app's directory that loads `edit-N.css` and `edit-N.js`, the
// contents of those two files after the edit, and the substrings that a correct cause must contain.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "@playwright/test";
import { LOOPBACK_ONLY } from "../apps/loopback-only.mjs";

const [modulesDirectory, executablePath, seed, editCount] = process.argv.slice(2);

const ADMIN_PAGES = ["cards", "buttons", "tables", "login", "register", "404", "utilities-color", "utilities-other"];
const PAGES = [
  ...ADMIN_PAGES.map((name) => ["startbootstrap-sb-admin-2", `${name}.html`]),
  ["todomvc/examples/react", "index.html"],
];
const KINDS = ["text", "color", "size", "spacing", "added", "removed", "hidden"];
const BREAKPOINTS = { desktop: { width: 1280, height: 800 }, mobile: { width: 375, height: 667 } };

const todos = ["Water plants", "Pay rent", "Call home"].map((title, id) => ({ id, title, completed: id === 1 }));
/** Blocks requests for the apps' external fonts and photos, and adds items to the todo list. */
const HEAD_HTML = `<meta http-equiv="Content-Security-Policy" content="${LOOPBACK_ONLY}">
<script>localStorage["react-todos"] = ${JSON.stringify(JSON.stringify(todos))}</script>`;

/** Evaluated in the page. Each of `randomNumbers` is in [0, 1). */
function generateEdit([kind, randomNumbers]) {
  const pickRandom = (list) => list[Math.floor(randomNumbers.pop() * list.length)];
  const findTextNode = (element) => [...element.childNodes].find((node) => node.nodeType === 3 && node.data.trim());
  const isInView = (element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return width > 4 && height > 4 && element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  };
  const buildSelector = (element) =>
    element === document.body
      ? "body"
      : `${buildSelector(element.parentElement)} > :nth-child(${[...element.parentElement.children].indexOf(element) + 1})`;

  const visibleElements = [...document.body.querySelectorAll("*")].filter(isInView);
  const property = pickRandom(
    {
      color: ["color", "background-color"],
      size: ["font-size", "height", "width"],
      spacing: ["margin-bottom", "margin-left", "padding-top", "padding-left", "letter-spacing"],
      hidden: ["display", "visibility"],
    }[kind] ?? [kind],
  );
  const needsText = [
    "text",
    "color",
    "font-size",
    "letter-spacing",
    "added",
    "removed",
    "display",
    "visibility",
  ].includes(property);
  const element = pickRandom(
    visibleElements.filter((candidate) =>
      needsText ? findTextNode(candidate) : getComputedStyle(candidate).display !== "inline",
    ),
  );
  const words = element.innerText?.trim().split(/\s+/) ?? [];
  const elementExpression = `document.querySelector(${JSON.stringify(buildSelector(element))})`;

  if (kind === "text") {
    const { data } = findTextNode(element);
    const [word] = data.trim().split(/\s+/);
    const editedWord = /\d/.test(word) ? word.replace(/\d/, (digit) => (Number(digit) + 1) % 10) : `${word}s`;
    const nodeIndex = [...element.childNodes].indexOf(findTextNode(element));
    return {
      js: `${elementExpression}.childNodes[${nodeIndex}].data = ${JSON.stringify(data.replace(word, () => editedWord))}`,
      expectedSubstrings: ["text", editedWord],
    };
  }
  if (kind === "added") {
    return {
      js: `${elementExpression}.after(Object.assign(${elementExpression}.cloneNode(), { textContent: "Free delivery" }))`,
      expectedSubstrings: ["added", "Free delivery"],
    };
  }
  if (kind === "removed") return { js: `${elementExpression}.remove()`, expectedSubstrings: ["removed", words[0]] };

  const increasedLength = `${Math.round(parseFloat(getComputedStyle(element).getPropertyValue(property)) || 0) + pickRandom([2, 4, 8, 12])}px`;
  const value =
    {
      color: pickRandom(["#d63384", "#20c997", "#7a7c8d", "#f4f4f8"]),
      hidden: property === "display" ? "none" : "hidden",
    }[kind] ?? increasedLength;
  // Half of the style edits target a class, as they do in real stylesheets.
  const targetsClass = kind !== "hidden" && element.classList.length > 0 && randomNumbers.pop() < 0.5;
  const selector = targetsClass ? `.${CSS.escape(pickRandom([...element.classList]))}` : buildSelector(element);
  const elementNames = [...document.querySelectorAll(selector)].flatMap((match) => [
    ...[...match.classList].map((name) => `.${name}`),
    `#${match.id || "no id"}`,
    `"${match.innerText?.trim().split(/\s+/)[0] || match.ariaLabel || match.placeholder}`,
    `${match.localName}:`,
  ]);
  return {
    css: `/* An edit. */\n${selector}:not(#a#b#c) { ${property}: ${value} !important; transition: none !important }`,
    expectedSubstrings: [`${property} `, `→ ${value}`],
    elementNames,
  };
}

let randomState = Number(seed);
const nextRandom = () => (randomState = (Math.imul(randomState, 1664525) + 1013904223) >>> 0) / 2 ** 32;

const browser = await chromium.launch({ executablePath });
const page = await browser.newPage();
await page.route(/^https?:/, (route) => route.abort());
await page.addInitScript((list) => (localStorage["react-todos"] = JSON.stringify(list)), todos);
const edits = [];
for (const [pageIndex, [directory, file]] of PAGES.entries()) {
  await page.goto(pathToFileURL(join(modulesDirectory, directory, file)).href);
  for (let editIndex = pageIndex; editIndex < Number(editCount); editIndex += PAGES.length) {
    const [kind, breakpoint] = [KINDS[editIndex % KINDS.length], nextRandom() < 0.6 ? "desktop" : "mobile"];
    await page.setViewportSize(BREAKPOINTS[breakpoint]);
    const edit = await page.evaluate(generateEdit, [kind, Array.from({ length: 8 }, nextRandom)]);
    const html = readFileSync(join(modulesDirectory, directory, file), "utf8")
      .replace("<head>", `<head>${HEAD_HTML}`)
      .replace(
        "</head>",
        `<link rel="stylesheet" href="edit-${editIndex}.css"><script src="edit-${editIndex}.js"></script></head>`,
      );
    edits.push({
      name: `edit-${editIndex}`,
      directory,
      html,
      breakpoint,
      ...edit,
      js: edit.js && `addEventListener("load", () => { ${edit.js} })`,
    });
  }
}
await browser.close();
console.log(JSON.stringify(edits));
