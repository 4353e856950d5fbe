// The lower bound on a suite's duration: raw protocol calls on reused pages, with no readiness
// checks and no comparison. Usage: node lower-bound.mjs SUITE BASE_URL WORKERS
import { spawn } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";

/** @typedef {{ role?: string, text?: string, selector?: string }} Hint */

const [suiteDirectory, baseUrl, workerCount] = process.argv.slice(2);
/** @param {string} path */
const readJson = (path) => JSON.parse(readFileSync(`${suiteDirectory}/${path}`, "utf8"));
const profileDirectory = mkdtempSync(`${tmpdir()}/retake-lower-bound-`);
const flags = [
  "--remote-debugging-pipe",
  `--user-data-dir=${profileDirectory}`,
  "--hide-scrollbars",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-back-forward-cache",
  "--disable-dev-shm-usage",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
];
const browser = spawn(String(process.env.RETAKE_BROWSER), flags, {
  stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
});
const commandPipe = /** @type {import("node:stream").Writable} */ (browser.stdio[3]);
const responsePipe = /** @type {import("node:stream").Readable} */ (browser.stdio[4]);

/** @type {Map<string | number, (result: any) => void>} */
const resolvers = new Map();
let lastId = 0;
let buffer = "";
responsePipe.setEncoding("utf8").on("data", (chunk) => {
  const parts = (buffer + chunk).split("\0");
  buffer = parts.pop() ?? "";
  for (const message of parts.map((part) => JSON.parse(part))) {
    if (message.error) throw new Error(message.error.message);
    resolvers.get(message.id ?? message.sessionId + message.method)?.(message.result);
  }
});

/** @type {(key: string | number) => Promise<any>} */
const waitForMessage = (key) => new Promise((resolve) => resolvers.set(key, resolve));

/** @type {(method: string, params?: object, sessionId?: string) => Promise<any>} */
function sendCommand(method, params, sessionId) {
  commandPipe.write(`${JSON.stringify({ id: ++lastId, method, params, sessionId })}\0`);
  return waitForMessage(lastId);
}

/**
 * Evaluated in the page. Waits until `hint` matches a visible element, and returns its center.
 * @param {Hint} hint
 * @returns {Promise<{ x: number, y: number }>}
 */
async function findElementCenter({ selector, text = "", role = "" }) {
  const selectorsByRole = new Map([
    ["button", "button"],
    ["textbox", "input"],
    ["heading", "h4"],
  ]);
  /** @type {any[]} */
  const candidates = [...document.querySelectorAll(selector ?? selectorsByRole.get(role) ?? "label,div")];
  const labeledElements = candidates.map((element) => [
    element,
    (element.labels?.[0] ?? element).textContent.replace(/\s+/g, " "),
  ]);
  const element = selector
    ? candidates[0]
    : labeledElements.filter(([, label]) => label.includes(text)).toSorted((a, b) => a[1].length - b[1].length)[0]?.[0];
  if (!element?.checkVisibility())
    return new Promise((resolve) => setTimeout(() => resolve(findElementCenter({ selector, text, role })), 5));
  element.scrollIntoViewIfNeeded();
  const box = element.getBoundingClientRect();
  return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}

/** @type {(sessionId: string, file: string, size: number[]) => Promise<void>} */
async function runStory(sessionId, file, [width, height]) {
  /** @type {(method: string, params?: object) => Promise<any>} */
  const sendPageCommand = (method, params) => sendCommand(method, params, sessionId);
  /** @param {Hint} hint */
  const waitForHint = async (hint) => {
    const expression = `(${findElementCenter})(${JSON.stringify(hint)})`;
    return (await sendPageCommand("Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true })).result
      .value;
  };
  await sendPageCommand("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: 1, mobile: false });
  for (const { action: name } of readJson(`stories/${file}`).actions) {
    const action = readJson(`actions/${name}.json`);
    for (const step of action.steps) {
      if (step.kind === "navigate") {
        await Promise.all([
          waitForMessage(`${sessionId}Page.loadEventFired`),
          sendPageCommand("Page.navigate", { url: baseUrl + step.path }),
        ]);
      }
      if (step.hint) {
        const mouseEvent = { ...(await waitForHint(step.hint)), button: "left", clickCount: 1 };
        await Promise.all(
          ["mousePressed", "mouseReleased"].map((type) =>
            sendPageCommand("Input.dispatchMouseEvent", { type, ...mouseEvent }),
          ),
        );
      }
      if (step.kind === "input") await sendPageCommand("Input.insertText", { text: step.value });
      if (step.kind === "type")
        await sendPageCommand("Input.dispatchKeyEvent", {
          type: "keyDown",
          key: "Enter",
          text: "\r",
          windowsVirtualKeyCode: 13,
        });
    }
    if (action.expect) await waitForHint(action.expect.anyOf[0]);
    await sendPageCommand("Page.captureScreenshot", { optimizeForSpeed: true });
    await sendPageCommand("Accessibility.getFullAXTree");
  }
  await sendPageCommand("Storage.clearDataForOrigin", { origin: baseUrl, storageTypes: "all" });
}

const jobs = readdirSync(`${suiteDirectory}/stories`).flatMap((file) => [
  { file, size: [375, 667] },
  { file, size: [1280, 800] },
]);

async function runWorker() {
  const { browserContextId } = await sendCommand("Target.createBrowserContext");
  const { targetId } = await sendCommand("Target.createTarget", { url: "about:blank", browserContextId });
  const { sessionId } = await sendCommand("Target.attachToTarget", { targetId, flatten: true });
  await sendCommand("Page.enable", {}, sessionId);
  for (let job = jobs.shift(); job; job = jobs.shift()) await runStory(sessionId, job.file, job.size);
}

await Promise.all(Array.from({ length: Number(workerCount) }, runWorker));
sendCommand("Browser.close");
browser.on("exit", () => rmSync(profileDirectory, { recursive: true, force: true }));
