// Compares the wall-clock time of `retake diff A B --out F` with odiff's, on real screenshots.
import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "@playwright/test";
import { extractPackage } from "./lib/apps.mjs";
import { REPOSITORY_ROOT, formatDuration, computeMedian, RETAKE_BINARY, createTempDirectory } from "./lib/measure.mjs";

const PLATFORM = `${process.platform}-${process.arch}`;
/** Returns the native binary. The `odiff` wrapper of `odiff-bin` would add Node's startup time. */
const findOdiff = () => join(extractPackage(`@odiff/${PLATFORM}`, "4.5.1"), PLATFORM, "odiff");
const PAGE_PATH = join(REPOSITORY_ROOT, "node_modules/startbootstrap-sb-admin-2/cards.html");
const HEIGHTS = [800, 8000];
const ROUND_COUNT = 41;

/** Each function is evaluated in the page. @type {Record<string, () => void>} */
const EDITS = {
  "one price": () => {
    document.querySelector(".h5")?.replaceChildren("$48,000");
  },
  "inserted row": () => {
    document
      .querySelector(".container-fluid")
      ?.insertAdjacentHTML("afterbegin", "<p class='alert alert-info'>Free delivery</p>");
  },
  "whole page": () => {
    const css =
      "#content,.card,.card-header,.topbar{background:#20242c!important} .sidebar{background:#7a2048!important} *{color:#e8e0d0!important}";
    document.head.insertAdjacentHTML("beforeend", `<style>${css}</style>`);
  },
};

/**
 * Writes `HEIGHT before.png` and `HEIGHT EDIT.png` for each height and edit.
 * @param {string} directory
 */
async function takeScreenshots(directory) {
  const browser = await chromium.launch({ executablePath: process.env.RETAKE_BROWSER });
  for (const height of HEIGHTS) {
    const page = await browser.newPage({ viewport: { width: 1280, height } });
    await page.route(/^https?:/, (route) => route.abort());
    for (const [name, edit] of Object.entries({ before() {}, ...EDITS })) {
      await page.goto(pathToFileURL(PAGE_PATH).href);
      await page.evaluate(() => {
        const content = /** @type {Element} */ (document.querySelector(".container-fluid"));
        for (let copyIndex = 0; copyIndex < innerHeight / 600; copyIndex++) {
          content.parentElement?.append(
            Object.assign(content.cloneNode(), {
              innerHTML: content.innerHTML.replaceAll("Card", `Card ${copyIndex}`),
            }),
          );
        }
      });
      await page.evaluate(edit);
      await page.screenshot({ path: join(directory, `${height} ${name}.png`) });
    }
  }
  await browser.close();
}

/** @type {(program: string, args: string[], expectedExitCode: number) => number} */
function timeCommandSync(program, args, expectedExitCode) {
  const start = performance.now();
  const { status } = spawnSync(program, args, { stdio: "ignore" });
  if (status !== expectedExitCode)
    throw new Error(`${program} ${args.join(" ")} exited with ${status}, expected ${expectedExitCode}`);
  return performance.now() - start;
}

/** Both durations include Node's overhead for spawning a process. */
export async function benchmarkDiff() {
  const directory = createTempDirectory();
  const odiff = findOdiff();
  await takeScreenshots(directory);
  for (const height of HEIGHTS) {
    for (const edit of Object.keys(EDITS)) {
      const imagePaths = ["before", edit].map((name) => join(directory, `${height} ${name}.png`));
      const rounds = Array.from({ length: ROUND_COUNT }, () => [
        timeCommandSync(RETAKE_BINARY, ["diff", ...imagePaths, "--out", join(directory, "retake.png")], 1),
        timeCommandSync(odiff, [...imagePaths, join(directory, "odiff.png")], 22),
      ]);
      const [retakeMs, odiffMs] = [0, 1].map((index) => computeMedian(rounds.map((round) => round[index])));
      console.log(
        `diff, 1280×${height}, ${edit}: Retake ${formatDuration(retakeMs)}, odiff ${formatDuration(odiffMs)}: ${(odiffMs / retakeMs).toFixed(2)}×`,
      );
    }
  }
  rmSync(directory, { recursive: true });
}
