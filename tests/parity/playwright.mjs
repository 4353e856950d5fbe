// Runs a table of cases with Playwright: node playwright.mjs TABLE BROWSER
//
// Prints each case with its outcome, as a line of JSON, and then an empty line. It serves the
// pages until its stdin closes, so that Retake can run the same cases.

import { chromium } from "@playwright/test";
import { createLocator } from "./locator.mjs";
import { serveCases } from "./server.mjs";

const [table, executablePath] = process.argv.slice(2);
const { default: cases } = await import(`./tables/${table}.mjs`);
const baseURL = await serveCases(cases);
process.stdin.on("end", () => process.exit()).resume();

const KEY_NAMES = { Ctrl: "Control", Cmd: "Meta", Opt: "Alt", Esc: "Escape" };

async function executeStep(page, step) {
  const target = step.hint && createLocator(page, step.hint).first();
  const position = step.hint?.point;
  switch (step.kind) {
    case "navigate":
      return page.goto(step.path, { waitUntil: step.waitUntil, timeout: 60_000 });
    case "click":
      return target.click({ position });
    case "hover":
      return target.hover({ position });
    case "input":
      return target.fill(step.value);
    case "select":
      return target.selectOption(step.value);
    case "upload":
      return target.setInputFiles(step.files);
    case "drag":
      return target.dragTo(createLocator(page, step.to).first(), { steps: 5 });
    case "waitFor":
      return target.waitFor();
    case "read":
      if ((await target.count()) === 0) throw new Error("not found");
      return undefined;
    case "type":
      return page.keyboard.press(step.value.replace(/\w+/g, (name) => KEY_NAMES[name] ?? name));
    case "scroll":
      await waitForPaint(page);
      await page.mouse.wheel(0, step.direction === "up" ? -step.amount : step.amount);
      return waitForPaint(page);
    case "intercept":
      return page.route(step.pattern, (route) => {
        if (step.method && route.request().method() !== step.method) return route.fallback();
        return route.fulfill({ status: step.respond.status, json: step.respond.body });
      });
    default:
      throw new Error(`unknown step kind: ${step.kind}`);
  }
}

const waitForPaint = (page) =>
  page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));

async function runCase(page, { steps, hints, timeoutMs }) {
  page.setDefaultTimeout(timeoutMs);
  for (const [index, step] of steps.entries()) {
    const error = await executeStep(page, step).then(() => undefined, String);
    if (error) return { failedStepIndex: index, error, state: await page.evaluate("probe()") };
  }
  const state = await page.evaluate("probe()");
  const aria = await page.locator("body").ariaSnapshot();
  const listMatchIndices = (hint) =>
    createLocator(page, hint).evaluateAll((elements) =>
      elements.map((element) => element.getAttribute("data-n")).join(),
    );
  const matches = await Promise.all(hints.map((hint) => listMatchIndices(hint).catch(() => "invalid")));
  return { state, aria, matches };
}

const browser = await chromium.launch({ executablePath });
const context = await browser.newContext({ baseURL, viewport: { width: 800, height: 600 } });
for (const [
  index,
  { name, path = `/case/${index}`, steps = [], hints = [], expectedError, expectedLog },
] of cases.entries()) {
  const page = await context.newPage();
  const testCase = { steps: [{ kind: "navigate", path }, ...steps], hints, timeoutMs: expectedError ? 400 : 30_000 };
  console.log(
    JSON.stringify({
      name,
      baseURL,
      ...testCase,
      expectedError,
      expectedLog,
      playwrightOutcome: await runCase(page, testCase),
    }),
  );
  await page.close();
}
await browser.close();
console.log();
